"""Kernels in which the order along a row matters: scans and sorts."""
