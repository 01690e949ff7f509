"""A SPIR-V module as plain records. They hold any well-formed stream of words, valid or not.

Operands are a flat tuple in binary order: an enumerant's parameters follow it, and pairs are
not grouped. Each operand's Python type says what it is, so encoding needs no grammar.
"""

from functools import cache
from typing import Any, NamedTuple, Self

from spirvana import spec
from spirvana.errors import InvalidError

MAGIC = 0x07230203
HEADER_WORDS = 5
MAX_WORD_COUNT = 0xFFFF
MAX_ID_BOUND = 0x3FFFFF  # The specification's universal limit.


class Id(int):
    """A reference to a result. Literal numbers are plain `int`s, holding the unsigned bits."""

    __slots__ = ()


class Wide(int):
    """The unsigned bits of a literal of several words."""

    words: int

    def __new__(cls, bits: int, words: int = 2) -> Self:
        literal = super().__new__(cls, bits)
        literal.words = words
        return literal


class Name(str):
    """An enumerant, or the instruction in OpExtInst or OpSpecConstantOp, by its canonical name."""

    value: int

    def __new__(cls, name: str, value: int = 0) -> Self:
        named = super().__new__(cls, name)
        named.value = value
        return named


class Mask(int):
    """The value of a bit enum. `"Aligned" in mask` tests a bit."""

    names: tuple[str, ...]

    def __new__(cls, bits: int, names: tuple[str, ...] = ()) -> Self:
        mask = super().__new__(cls, bits)
        mask.names = names
        return mask

    def __contains__(self, name: str) -> bool:
        return name in self.names


@cache
def enum(kind: str, name: str) -> Name:
    """The operand for an enumerant of a core value enum."""
    enumerant = spec.enumerant(kind, name)
    return Name(enumerant.name, enumerant.value)


class Header(NamedTuple):
    version: spec.Version
    generator: int
    bound: int
    big_endian: bool = False


class Instruction(NamedTuple):
    name: str  # The canonical one, such as "OpLoad".
    type: int | None
    result: int | None
    operands: tuple[Any, ...]  # Of Id, int, Wide, str, Name and Mask.
    offset: int = 0  # In words from the start of the binary.

    def where(self) -> str:
        return f"word {self.offset}: {self.name}"

    def invalid(self, message: str) -> InvalidError:
        return InvalidError(f"{self.where()}: {message}")


class Module(NamedTuple):
    header: Header
    instructions: list[Instruction]
