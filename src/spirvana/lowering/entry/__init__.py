"""A kernel's entry point: how its arguments arrive."""
