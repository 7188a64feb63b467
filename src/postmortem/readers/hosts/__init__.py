"""What a host's own tools print."""
