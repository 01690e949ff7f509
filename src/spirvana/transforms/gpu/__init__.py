"""Passes that move parallel work into kernels."""
