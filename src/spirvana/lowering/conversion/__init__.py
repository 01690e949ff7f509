"""What the patterns of several dialects share: allocations, `iter_args` and materializations."""
