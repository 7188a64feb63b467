"""Incidents with known causes, recorded from real packaged servers."""
