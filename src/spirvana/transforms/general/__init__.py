"""Passes that work on every dialect."""
