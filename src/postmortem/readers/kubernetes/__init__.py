"""What `kubectl` and `helm` print."""
