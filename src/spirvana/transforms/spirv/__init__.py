"""Passes on the `spirv` dialect."""
