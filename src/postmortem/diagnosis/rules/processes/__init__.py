"""Rules on one process: its profiles, its threads and its heap."""
