"""Thread dumps, a module a style."""
