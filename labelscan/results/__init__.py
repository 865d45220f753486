"""What checks are given, and what they find."""
