"""Checks of what has changed since the baseline."""
