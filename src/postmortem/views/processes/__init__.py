"""Views of a process's profiles and dumps."""
