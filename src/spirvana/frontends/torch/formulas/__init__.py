"""Decompositions, written in PyTorch, of ops for which PyTorch has none that we can trace.

Each is traced with fake tensors, so it may branch on shapes but not on values. Its results are
converted as those of a rule are. `tracing` merges the modules' tables.
"""
