"""A kernel's entry point: its ABI, and what must be known before its body is lowered."""
