"""What earlier fixes did, and how to undo it."""
