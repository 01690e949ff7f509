"""MLIR's builtin attributes, apart from element arrays and affine maps."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from spirvana.ir.floats import bits_to_float, float_to_bits, spell_float
from spirvana.ir.interning import Interned
from spirvana.ir.types import F64, I1, I32, I64, FloatType, IntegerType, Type, comma

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

DYNAMIC_INDEX = -(2**63)
"""In `static_offsets` and its kin, the entry that an operand supplies."""

_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")


def quote(text: str) -> str:
    data = text.encode("utf-8", "surrogateescape")
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data)
    return f'"{"".join(plain)}"'


def spell_name(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else quote(name)


def spell_dictionary(entries: Iterable[tuple[str, Attribute]]) -> str:
    ordered = sorted(entries, key=lambda entry: entry[0])
    items = (spell_name(k) if v is UNIT else f"{spell_name(k)} = {v}" for k, v in ordered)
    return f"{{{comma(items)}}}"


class Attribute(Interned):
    """`str` gives the MLIR spelling."""

    def without_default_type(self) -> str:
        """The spelling inside arrays and types, where `: i64` and `: f64` are left out."""
        return str(self)


class UnitAttr(Attribute):
    def __str__(self) -> str:
        return "unit"


class IntegerAttr(Attribute):
    """Make one with `integer_attr`. Signless values are held signed, but `i1` as 0 or 1."""

    value: int
    type: Type

    def literal(self) -> str:
        return ("false", "true")[self.value] if self.type is I1 else str(self.value)

    def without_default_type(self) -> str:
        return self.literal() if self.type is I64 else str(self)

    def __str__(self) -> str:
        return self.literal() if self.type is I1 else f"{self.value} : {self.type}"


class FloatAttr(Attribute):
    """Make one with `float_attr`."""

    bits: int
    type: FloatType

    @property
    def value(self) -> float:
        return bits_to_float(self.bits, self.type)

    def literal(self) -> str:
        return spell_float(self.bits, self.type)

    def without_default_type(self) -> str:
        text = self.literal()
        return text if self.type is F64 and not text.startswith("0x") else str(self)

    def __str__(self) -> str:
        return f"{self.literal()} : {self.type}"


class StringAttr(Attribute):
    value: str

    def __str__(self) -> str:
        return quote(self.value)


class TypeAttr(Attribute):
    value: Type

    def __str__(self) -> str:
        return str(self.value)


class ArrayAttr(Attribute):
    values: tuple[Attribute, ...]

    def __str__(self) -> str:
        return f"[{comma([value.without_default_type() for value in self.values])}]"


class DictionaryAttr(Attribute):
    """Make one with `dictionary_attr`, which sorts the entries."""

    entries: tuple[tuple[str, Attribute], ...]

    def get(self, name: str) -> Attribute | None:
        return dict(self.entries).get(name)

    def __str__(self) -> str:
        return spell_dictionary(self.entries)


class SymbolRefAttr(Attribute):
    root: str
    nested: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "::".join(f"@{spell_name(name)}" for name in (self.root, *self.nested))


class DenseArrayAttr(Attribute):
    """`array<i32: 1, 2>`. Floats are held as their bits."""

    element: Type
    values: tuple[int, ...]

    def __str__(self) -> str:
        items = comma(scalar_from_bits(value, self.element).literal() for value in self.values)
        return f"array<{self.element}: {items}>" if items else f"array<{self.element}>"


class StridedLayoutAttr(Attribute):
    """None stands for `?`."""

    strides: tuple[int | None, ...]
    offset: int | None = 0

    def __str__(self) -> str:
        strides = comma("?" if stride is None else stride for stride in self.strides)
        offset = f", offset: {'?' if self.offset is None else self.offset}"
        return f"strided<[{strides}]{'' if self.offset == 0 else offset}>"


class EnumAttr(Attribute):
    """A case, or a set of flags, of a dialect's enum: `#arith.fastmath<nnan,ninf>`."""

    name: str  # "arith.fastmath"
    value: str  # "nnan,ninf"
    spaced: bool = False  # Spelt `#gpu<dim x>` rather than `#gpu.dim<x>`.

    @property
    def flags(self) -> list[str]:
        return re.split(r"[,|] ?", self.value)

    def __str__(self) -> str:
        if self.spaced:
            return f"#{self.name.replace('.', '<', 1)} {self.value}>"
        return f"#{self.name}<{self.value}>"


class OpaqueAttr(Attribute):
    """An attribute of a dialect that we do not know, kept as it was written."""

    text: str

    def __str__(self) -> str:
        return self.text


def integer_attr(value: int, type_: Type = I64) -> IntegerAttr:
    """Wraps `value` around to the type's width."""
    width, signedness = 64, ""
    if isinstance(type_, IntegerType):
        width, signedness = type_.width, type_.signedness
    value = int(value) & ((1 << width) - 1)
    if signedness != "u" and type_ is not I1 and width and value >> (width - 1):
        value -= 1 << width
    return IntegerAttr(value, type_)


def float_attr(value: float, type_: FloatType) -> FloatAttr:
    return FloatAttr(float_to_bits(value, type_), type_)


def scalar_attr(value: float, type_: Type) -> IntegerAttr | FloatAttr:
    if isinstance(type_, FloatType):
        return float_attr(value, type_)
    return integer_attr(int(value), type_)


def scalar_from_bits(bits: int, type_: Type) -> IntegerAttr | FloatAttr:
    return FloatAttr(bits, type_) if isinstance(type_, FloatType) else integer_attr(bits, type_)


def dictionary_attr(entries: Mapping[str, Attribute]) -> DictionaryAttr:
    return DictionaryAttr(tuple((name, entries[name]) for name in sorted(entries)))


def i32_array(values: Iterable[int]) -> DenseArrayAttr:
    return DenseArrayAttr(I32, tuple(values))


def i64_array(values: Iterable[int]) -> DenseArrayAttr:
    return DenseArrayAttr(I64, tuple(values))


UNIT = UnitAttr()
FALSE, TRUE = integer_attr(0, I1), integer_attr(1, I1)
