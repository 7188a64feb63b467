"""Analyses of log events, and of their summary."""
