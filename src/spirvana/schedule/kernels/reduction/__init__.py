"""Kernels in which a team of threads reduces each row."""
