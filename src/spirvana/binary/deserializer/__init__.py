"""Reads a binary into the `spirv` dialect."""

from spirvana.binary.deserializer.module import deserialize

__all__ = ["deserialize"]
