"""Configuration and environment files."""
