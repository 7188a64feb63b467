"""Whose each file is, what it runs, and who calls whom."""
