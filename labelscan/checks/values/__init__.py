"""Checks of the values that the files hold, and the causes of the bad ones."""
