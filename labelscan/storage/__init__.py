"""Where label files lie, and how they are listed and opened."""
