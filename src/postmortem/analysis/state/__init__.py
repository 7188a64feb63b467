"""What a system's state comes to: waits, costs, limits and settings."""
