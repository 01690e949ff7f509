"""Vulkan's descriptor types, for which binaries and plans have the same names."""

from typing import Literal

# The first two are buffers.
DescriptorKind = Literal[
    "storage",
    "uniform",
    "storage_image",
    "sampled_image",
    "combined_image_sampler",
    "sampler",
    "storage_texel_buffer",
    "uniform_texel_buffer",
]
