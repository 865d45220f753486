"""Turns a listing into a census, on all cores and GPUs."""
