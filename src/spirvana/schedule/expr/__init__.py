"""The expressions that tensors and kernels are made of, and the algebra of their indices."""
