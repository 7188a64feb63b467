"""A diagnosis as words and cards, which the sections, the desk and the terminal share."""
