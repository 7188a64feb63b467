"""Every sampling profiler's output, as one table of stacks."""
