"""The parts of a report that make it a postmortem, a module each."""
