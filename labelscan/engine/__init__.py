"""Finding files and counting them."""
