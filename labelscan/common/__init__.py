"""Errors, phrases and patterns, which every layer uses."""
