"""The kernel for matrix-vector products, which streams weights and decodes them in registers."""
