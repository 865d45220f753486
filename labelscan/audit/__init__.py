"""Saved censuses: caches, baselines and the parts of a shared scan."""
