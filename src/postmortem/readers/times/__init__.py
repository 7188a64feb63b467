"""Times as files write them, to UTC."""
