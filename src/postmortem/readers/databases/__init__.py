"""What databases report in a shape of their own."""
