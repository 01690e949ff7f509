"""Reads the ops of `linalg`, `tensor` and their kin into the graph of lazy tensors."""
