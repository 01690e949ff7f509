"""Conversion of the source dialects to the `spirv` dialect."""
