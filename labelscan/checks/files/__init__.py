"""Checks of how the files are stored, and of how they fit each other and their images."""
