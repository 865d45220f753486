"""Pairs labels with their images."""
