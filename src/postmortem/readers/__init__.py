"""File to DataFrame."""
