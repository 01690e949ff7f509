"""Writes a `spirv.module` as a binary."""

from spirvana.binary.serializer.module import serialize

__all__ = ["serialize"]
