"""Turns `linalg` and `tensor` ops into fused `gpu.func` kernels and the host code to launch them.

`host` reads a function into a `graph` of lazy tensors, each an expression of its indices.
`fusion` inlines those into one `job` for each kernel, and `dispatch` picks a generator for it.
"""
