"""Labels held in memory: NumPy arrays, and tensors on the host or on a GPU."""
