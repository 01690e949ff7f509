"""SPIR-V binaries: words ↔ instructions ↔ the `spirv` dialect.

The first step is exported here. The second is in `binary.serializer` and `binary.deserializer`,
so that running a binary never imports the IR.
"""

from spirvana.binary.decoder import decode
from spirvana.binary.encoder import encode
from spirvana.binary.instructions import Header, Id, Instruction, Mask, Module, Name, Wide, enum

__all__ = [
    "Header",
    "Id",
    "Instruction",
    "Mask",
    "Module",
    "Name",
    "Wide",
    "decode",
    "encode",
    "enum",
]
