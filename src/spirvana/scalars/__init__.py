"""Scalar types and the meaning of scalar ops, with no need of the IR."""
