"""Passes within one level of the IR."""
