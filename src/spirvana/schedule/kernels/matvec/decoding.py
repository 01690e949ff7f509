"""Turns quantized weights into floats with two instructions each.

However a model spells it with shifts, masks and casts, a weight is a few bits of a loaded word.
Those bits, set into the mantissa of a large float, need only a subtraction:

    sitofp((byte >> 4) - 8)    is    bitcast(word & 0xF0 | bits_of(2**19)) - (2**19 + 8)

GPUs convert integers to floats at a quarter of the rate of such ops, or less.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import permutations
from typing import NamedTuple

from spirvana.ir import BF16, F16, F32, I32, IntegerType, Type
from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.nodes import constant, number_of, rewrite
from spirvana.schedule.expr.scalars import ScalarOp, apply, is_op

_MANTISSA, _EXPONENT_BIAS = 23, 127
_WIDEST = 16
_EXACT: dict[Type, int] = {F32: 2**16, F16: 2**11, BF16: 2**8}
"""Each holds all integers up to this, and so does the large float with one added."""


class BitField(NamedTuple):
    """The integer `(b << padding) + bias`, where `b` is `bits` bits of `word` from `shift` on."""

    word: Expr
    shift: int
    bits: int
    is_signed: bool
    padding: int = 0
    bias: int = 0

    @property
    def range(self) -> tuple[int, int]:
        least = -(1 << self.bits - 1) if self.is_signed else 0
        greatest = least + (1 << self.bits) - 1
        return (least << self.padding) + self.bias, (greatest << self.padding) + self.bias

    def fits(self, width: int) -> bool:
        return -(1 << width - 1) <= self.range[0] and self.range[1] < 1 << width - 1

    def unsigned(self, width: int) -> BitField | None:
        """The same `width` bits, read without a sign."""
        if self.range[0] >= 0:
            return self
        is_whole = self.padding + self.bits == width and not self.bias
        return self._replace(is_signed=False) if is_whole else None

    def truncated(self, width: int) -> BitField | None:
        if self.fits(width):
            return self
        if self.bias or self.padding >= width:
            return None
        return self._replace(bits=width - self.padding, is_signed=True)

    def shifted_right(self, amount: int) -> BitField | None:
        dropped = max(amount - self.padding, 0)
        if self.bias or dropped >= self.bits:
            return None
        padding = self.padding - (amount - dropped)
        return self._replace(shift=self.shift + dropped, bits=self.bits - dropped, padding=padding)

    def masked(self, mask: int) -> BitField | None:
        """For a mask that is not negative, and whose ones are adjacent."""
        low, high = (mask & -mask).bit_length() - 1, mask.bit_length()
        if mask <= 0 or mask != (1 << high) - (1 << low) or self.bias or self.padding:
            return None
        if low >= self.bits or (high > self.bits and self.is_signed):
            return None
        return BitField(self.word, self.shift + low, min(high, self.bits) - low, False, padding=low)


class Decoder:
    def __init__(self, loaded: Mapping[Expr, BitField]) -> None:
        self._loaded = loaded
        self._resolved: dict[Expr, Expr] = {}

    def resolved(self, value: Expr) -> Expr:
        """Takes from their words the integers that are still read as they are."""

        def extracted(read: Expr) -> Expr | None:
            field = self._loaded.get(read)
            if field is None or read.type is I32:
                return field.word if field else None
            shifted = apply("arith.shrui", (field.word, constant(field.shift, I32)))
            return apply("arith.trunci", [shifted], read.type)

        return rewrite(value, extracted, self._resolved)

    def as_f32(self, value: Expr) -> Expr:
        """A float in 32 bits. What comes from integers is no longer rounded to 16 on its way."""
        if is_op(value, "arith.extf") or (
            is_op(value, "arith.truncf") and value.args[0].type is F32
        ):
            if self._has_field(value.args[0]):
                return self.as_f32(value.args[0])
        elif field := self._converted(value):
            return _as_float(field)
        elif is_op(value, "arith.mulf", "arith.addf", "arith.subf") and self._has_field(value):
            return apply(value.data.name, [self.as_f32(arg) for arg in value.args])
        return value if value.type is F32 else apply("arith.extf", [value], F32)

    def unscaled(self, weight: Expr) -> tuple[Expr, Expr | None]:
        """An `f32` weight as a product of its decoded integer part and its scale, if it has one."""
        core = weight
        while is_op(core, "arith.extf", "arith.truncf") and core.args[0].type in _EXACT:
            core = core.args[0]
        if is_op(core, "arith.mulf"):
            for value, scale in permutations(core.args):
                if self._has_field(value) and not self._has_field(scale):
                    return self.as_f32(value), self.as_f32(scale)
        return self.as_f32(weight), None

    def _has_field(self, value: Expr) -> bool:
        if value.type not in _EXACT or not isinstance(value, ScalarOp):
            return False
        return bool(self._converted(value)) or any(map(self._has_field, value.args))

    def _converted(self, value: Expr) -> BitField | None:
        """The integer that `value` is exactly, as a float."""
        field = None
        if is_op(value, "arith.sitofp", "arith.uitofp"):
            field = self.field(value.args[0])
            if field and is_op(value, "arith.uitofp"):
                field = field.unsigned(_width(value.args[0]))
        elif is_op(value, "arith.extf", "arith.truncf"):
            field = self._converted(value.args[0])
        elif is_op(value, "arith.addf", "arith.subf"):
            field, number = self._converted(value.args[0]), number_of(value.args[1])
            if field is None or number is None or not float(number).is_integer():
                return None
            sign = 1 if is_op(value, "arith.addf") else -1
            field = field._replace(bias=field.bias + sign * int(number))
        if field is None or field.padding or field.bits > _WIDEST:
            return None
        return field if max(map(abs, field.range)) <= _EXACT.get(value.type, 0) else None

    def field(self, value: Expr) -> BitField | None:
        """An integer, read with its sign."""
        if value in self._loaded:
            return self._loaded[value]
        if not isinstance(value, ScalarOp) or not isinstance(value.type, IntegerType):
            return None
        name, args = value.data.name.removeprefix("arith."), value.args
        if name in ("addi", "andi", "xori") and args[0].constant is not None:
            args = args[::-1]
        field = self.field(args[0]) if args else None
        number = args[-1].constant if len(args) == 2 else 0
        if field is None or number is None:
            return None
        result = _applied(name, field, number, _width(args[0]))
        return result.truncated(value.type.width) if result else None


def _width(value: Expr) -> int:
    assert isinstance(value.type, IntegerType)
    return value.type.width


def _applied(name: str, field: BitField, number: int, width: int) -> BitField | None:
    """The op's result before it wraps. `number` is its second operand."""
    unsigned, is_power = field.unsigned(width), number > 0 and number.bit_count() == 1
    is_plain = not (field.bias or field.padding)
    match name:
        case "extsi" | "trunci":
            return field
        case "extui":
            return unsigned
        case "addi" | "subi":
            return field._replace(bias=field.bias + (number if name == "addi" else -number))
        case "andi":
            return field.masked(number % (1 << width))
        case "shli" if not field.bias and 0 <= number < width:
            return field._replace(padding=field.padding + number)
        case "shrsi" if number >= 0:
            return field.shifted_right(number)
        case "shrui" if unsigned and number >= 0:
            return unsigned.shifted_right(number)
        case "divui" if unsigned and is_power:
            return unsigned.shifted_right(number.bit_length() - 1)
        case "remui" if is_power:
            return field.masked(number - 1)
        case "xori" if is_plain and not field.is_signed and number == 1 << field.bits - 1:
            return field._replace(is_signed=True, bias=number)  # As in `(b ^ 8) - 8`.
    return None


def _as_float(field: BitField) -> Expr:
    word, shift = field.word, field.shift
    if shift + field.bits > _MANTISSA:
        moved = 16 if shift >= 16 else shift  # All the fields of the upper half share one shift.
        word, shift = apply("arith.shrui", (word, constant(moved, I32))), shift - moved
    # Flipping a sign bit adds its worth. One op flips those of all the word's fields.
    sign = 1 << field.bits - 1 if field.is_signed else 0
    if sign:
        signs = sum(sign << at for at in range(shift % field.bits, _MANTISSA, field.bits))
        word = apply("arith.xori", (word, constant(signs, I32)))
    # With all exponent bits set, one mask keeps the field and leaves the exponent at which its
    # lowest bit is worth 1.
    word, exponent = apply("arith.ori", (word, constant(0xFF << _MANTISSA, I32))), _MANTISSA - shift
    mask = (_EXPONENT_BIAS + exponent) << _MANTISSA | (1 << field.bits) - 1 << shift
    large = apply("arith.bitcast", [apply("arith.andi", (word, constant(mask, I32)))], F32)
    return apply("arith.subf", (large, constant(2**exponent + sign - field.bias, F32)))
