"""MLIR to SPIR-V to any Vulkan GPU."""
