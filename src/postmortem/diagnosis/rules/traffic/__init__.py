"""Rules on the requests that each service answered."""
