"""Calls of SPIR-V entry points, whose arguments may be images, samplers, lists and addresses."""
