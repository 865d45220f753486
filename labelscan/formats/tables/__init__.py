"""Tables with a column of labels."""
