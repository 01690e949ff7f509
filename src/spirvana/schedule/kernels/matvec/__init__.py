"""The kernel for matrix-vector products, which streams its weights and decodes them in registers."""
