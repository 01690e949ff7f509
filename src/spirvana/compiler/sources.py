"""Reads whatever a user gives as a program: text, a path, a binary, or an object that prints."""

import os
import re
from typing import NamedTuple

import spirvana.dialects  # noqa: F401  (lets the parser find the dialects)
from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.legacy import modernize

_SPIRV_MAGICS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
_BYTECODE_MAGIC = b"ML\xefR"
_LONGEST_PATH = 4096
_RETIRED_OPS = r"vector\.(?:splat|extractelement|insertelement)"


class Input(NamedTuple):
    """MLIR text or a SPIR-V binary, and what messages call it."""

    name: str
    content: str | bytes


def read(source: object) -> Input:
    if isinstance(source, Input):
        return source
    if isinstance(source, os.PathLike) or _names_a_file(source):
        return read_file(os.fsdecode(source))  # type: ignore[arg-type]
    if isinstance(source, bytes | bytearray | memoryview):
        return Input("<bytes>", bytes(source))
    return Input("<input>", str(source))


def _names_a_file(source: object) -> bool:
    """No MLIR is a single line with such an ending, unless that is a comment."""
    if not isinstance(source, str) or len(source) > _LONGEST_PATH:
        return False
    return source.endswith((".mlir", ".spv")) and "\n" not in source and "//" not in source


def read_file(path: str) -> Input:
    try:
        with open(path, "rb") as file:
            return decode(path, file.read())
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from None


def decode(name: str, data: bytes) -> Input:
    """Tells a binary from text by its name or its first word."""
    if name.endswith(".spv") or data.startswith(_SPIRV_MAGICS):
        return Input(name, data)
    if data.startswith(_BYTECODE_MAGIC):
        raise UnsupportedError(f"{name} is MLIR bytecode; turn it into text with mlir-opt")
    try:
        return Input(name, data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidError(
            f"{name}:{line}: error: this is not UTF-8 text, nor a SPIR-V binary"
        ) from None


def to_module(source: Input, first_line: int = 1) -> ir.Operation:
    """The verified `builtin.module` of text or of a binary."""
    if isinstance(source.content, bytes):
        from spirvana.binary.deserializer import deserialize

        try:
            module = deserialize(source.content)
        except (InvalidError, UnsupportedError) as error:
            kind = InvalidError if isinstance(error, InvalidError) else UnsupportedError
            raise kind(f"{source.name}: {error}") from None
    else:
        module = ir.parse_module(modernize(source.content), source.name, first_line)
    ir.verify(module)
    if isinstance(source.content, str) and re.search(_RETIRED_OPS, source.content):
        from spirvana.dialects.vector.retired import upgrade

        upgrade(module)
    return module
