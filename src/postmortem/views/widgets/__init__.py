"""Views that run a script of their own in the browser."""
