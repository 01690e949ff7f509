"""What a memref becomes in SPIR-V, and how its elements are reached."""
