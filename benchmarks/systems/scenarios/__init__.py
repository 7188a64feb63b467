"""One module for each stack. `record` finds every function here that is marked `@case`."""
