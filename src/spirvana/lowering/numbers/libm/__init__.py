"""The elementary functions, built from the arithmetic of `numbers`."""
