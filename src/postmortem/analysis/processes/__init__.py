"""Analyses of a process's profiles and dumps."""
