"""Planning a fix, writing it safely, and undoing it."""
