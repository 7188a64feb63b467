"""What every set shares: starting services, loading them and capturing their evidence."""
