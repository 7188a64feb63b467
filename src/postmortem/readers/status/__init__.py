"""What servers and tools print of their state: tables, and lines of `key: value`."""
