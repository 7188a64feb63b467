"""Spans as trees, as requests and as stacks."""
