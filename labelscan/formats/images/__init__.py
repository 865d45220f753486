"""GIF, BMP, JPEG and WebP."""
