"""Instructions to bytes."""

import struct
from collections.abc import Iterable, Sequence
from functools import cache

from spirvana import spec
from spirvana.binary.instructions import MAGIC, MAX_WORD_COUNT, Header, Module, Name, Wide
from spirvana.errors import InvalidError, UnsupportedError


def string_words(text: str) -> tuple[int, ...]:
    if "\0" in text:
        raise InvalidError(f"a SPIR-V string cannot hold a NUL character: {text[:60]!r}")
    data = text.encode("utf-8", "surrogateescape")
    count = len(data) // 4 + 1
    return struct.unpack(f"<{count}I", data.ljust(4 * count, b"\0"))


def operand_words(operands: Iterable[int | str]) -> list[int]:
    words: list[int] = []
    for operand in operands:
        if isinstance(operand, Wide):
            words += [operand >> 32 * i & 0xFFFFFFFF for i in range(operand.words)]
        elif isinstance(operand, int):
            words.append(operand)
        elif isinstance(operand, Name):
            words.append(operand.value)
        else:
            words += string_words(operand)
    return words


@cache
def _opcode(name: str) -> int:
    return spec.instruction(name).opcode


def append_instruction(section: list[int], name: str, words: Sequence[int]) -> None:
    """Appends an instruction, given all its words but the first."""
    count = len(words) + 1
    if count > MAX_WORD_COUNT:
        raise UnsupportedError(
            f"{name} would take {count} words, and SPIR-V allows {MAX_WORD_COUNT} in an instruction"
        )
    section.append(count << 16 | _opcode(name))
    section += words


def pack(header: Header, words: Sequence[int]) -> bytes:
    major, minor = header.version
    start = (MAGIC, major << 16 | minor << 8, header.generator, header.bound, 0)
    order = ">" if header.big_endian else "<"
    return struct.pack(f"{order}{len(start) + len(words)}I", *start, *words)


def encode(module: Module) -> bytes:
    """The inverse of `decode`, in the byte order that the header names."""
    words: list[int] = []
    for name, result_type, result, operands, _ in module.instructions:
        ids = [number for number in (result_type, result) if number is not None]
        append_instruction(words, name, ids + operand_words(operands))
    return pack(module.header, words)
