"""A system's state: its services, sessions, limits, statements and settings."""
