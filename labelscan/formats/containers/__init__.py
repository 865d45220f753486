"""Files that hold many samples."""
