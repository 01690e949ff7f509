"""SPIR-V binaries: words ↔ instructions ↔ the `spirv` dialect.

The first step is exported here. The second is in `binary.serializer` and `binary.deserializer`,
so that running a binary never imports the IR.
"""

from typing import TYPE_CHECKING, Any

from spirvana.binary.encoder import encode
from spirvana.binary.instructions import Header, Id, Instruction, Mask, Module, Name, Wide, enum

if TYPE_CHECKING:
    from spirvana.binary.decoder import decode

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

if not TYPE_CHECKING:  # Compiling only encodes, and need not wait for the decoder to load.

    def __getattr__(name: str) -> Any:
        if name != "decode":
            raise AttributeError(f"module 'spirvana.binary' has no attribute {name!r}")
        from spirvana.binary.decoder import decode

        return decode
