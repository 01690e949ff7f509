"""Passes that turn other control flow into `scf`."""
