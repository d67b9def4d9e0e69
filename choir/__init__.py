"""CHOIR: one canonical pose for every shape of a category."""
