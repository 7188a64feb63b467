"""Analyses of the requests that services answered."""
