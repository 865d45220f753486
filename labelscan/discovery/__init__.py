"""Finds the files that hold labels."""
