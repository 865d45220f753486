"""Bounded reading of bytes and lines."""
