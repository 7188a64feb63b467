"""Rules on what the logs say."""
