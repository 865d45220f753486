"""Decides what a fix will write."""
