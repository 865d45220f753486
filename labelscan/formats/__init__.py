"""The readers and rewriters of label files. format.py says what a format is, and registry.py finds them."""
