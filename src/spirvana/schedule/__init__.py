"""Turns `linalg` and `tensor` ops into fused `gpu.func` kernels and the host code to launch them.

`readers` turn a function into a `graph` of lazy tensors, each an `expr` of its indices. Fusion
inlines those into one job for each kernel, and `dispatch` picks one of the `kernels` for it.
"""
