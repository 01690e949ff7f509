"""Floating-point numbers: the formats that the target computes in, and those held as bits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self, cast

from spirvana import ir
from spirvana.lowering.numbers.components import Bool, Components, choose, merge
from spirvana.lowering.numbers.integers import Int, WideInt, integer
from spirvana.lowering.numbers.registers import Registers
from spirvana.scalars.formats import F64, Format

# Instructions of GLSL.std.450 and OpenCL.std that are exact in both.
_EXTENDED = {
    "abs": ("GL.FAbs", "CL.fabs"),
    "floor": ("GL.Floor", "CL.floor"),
    "ceil": ("GL.Ceil", "CL.ceil"),
    "fma": ("GL.Fma", "CL.fma"),
}


def floating(model: Components, format: Format, number: float) -> Float:
    """A constant with as many components as `model`."""
    registers = model.registers
    if not registers.has_float(format):
        return cast(Float, registers.soft_double.constant_like(model, number))
    value = registers.emitter.constant(registers.float_type(format, model.count), float(number))
    return Float(registers, [value], format)


def from_bits(bits: Int, format: Format) -> Real:
    """The numbers that `bits` encode."""
    if format is F64 or bits.registers.has_float(format):
        return Float.from_bits(bits, format)
    return Encoded(bits.registers, bits.parts, format)


class Real(Components):
    """Numbers of any floating-point format, with what can be done on their bits."""

    __slots__ = ("format",)

    def __init__(self, registers: Registers, parts: Sequence[ir.Value], format: Format) -> None:
        super().__init__(registers, parts)
        self.format = format

    def with_parts(self, parts: Sequence[ir.Value]) -> Self:
        return type(self)(self.registers, parts, self.format)

    def bits(self) -> Int:
        raise NotImplementedError

    def with_bits(self, bits: Int) -> Self:
        return self.with_parts(from_bits(bits, self.format).parts)

    def magnitude_bits(self) -> Int:
        return self.bits() & self.format.magnitude_mask

    def sign_bit(self) -> Bool:
        return self.bits().is_negative()

    def _with_new_sign(self, bits: Int) -> Self:
        if self.format.specials == "fnuz":  # Its zero and its NaN differ only in the sign bit.
            bits = choose(self.magnitude_bits().is_nonzero(), bits, self.bits())
        return self.with_bits(bits)

    def __neg__(self) -> Real:
        return self._with_new_sign(self.bits() ^ self.format.sign_mask)

    def __abs__(self) -> Real:
        return self._with_new_sign(self.magnitude_bits())

    def copy_sign(self, source: Real) -> Self:
        return self._with_new_sign(self.magnitude_bits() | source.bits() & self.format.sign_mask)

    def times_sign(self, source: Real) -> Self:
        """Negated where the sign bit of `source` is set."""
        return self.with_bits(self.bits() ^ source.bits() & self.format.sign_mask)


class Encoded(Real):
    """A format that the target lacks, held as the integer of its bits."""

    __slots__ = ()

    def bits(self) -> Int:
        return Int(self.registers, self.parts, self.format.width)


class Float(Real):
    """A format that the target has. Operators round once each: drivers may not rearrange them."""

    __slots__ = ()
    is_emulated = False

    @property
    def known(self) -> float | None:
        """The value, if it is one constant in all components."""
        number: float | None = self.registers.uniform(self.value)
        return number

    # Where the target has no integer of a float's width, a component crosses as a pair: two words
    # for one f64, or two f16 for one word.

    def bits(self) -> Int:
        registers, width = self.registers, self.format.width
        if registers.has_integer(width):
            type = registers.integer_type(width, self.count)
            return Int(registers, [registers.bitcast(self.value, type)], width)
        if self.count > 1:
            return merge([component.bits() for component in self.components()])
        if width == 64:
            words = registers.bitcast(self.value, registers.integer_type(32, 2))
            return WideInt(registers, [registers.extract(words, index) for index in (0, 1)], width)
        pair = merge([self, self.lift(0)])
        return Int(registers, [registers.bitcast(pair.value, registers.integer_type(32))], width)

    @staticmethod
    def from_bits(bits: Int, format: Format) -> Float:
        registers = bits.registers
        if not registers.has_float(format):
            return cast(Float, registers.soft_double(registers, bits.parts, format))
        if registers.has_integer(format.width):
            value = registers.bitcast(bits.value, registers.float_type(format, bits.count))
        elif bits.count > 1:
            return merge([Float.from_bits(component, format) for component in bits.components()])
        elif format.width == 64:
            value = registers.bitcast(registers.vector(bits.parts), registers.float_type(format))
        else:
            pair = registers.bitcast(bits.value, registers.float_type(format, 2))
            value = registers.extract(pair, 0)
        return Float(registers, [value], format)

    def arithmetic(self, name: str, *others: Float | float, exact: bool = True) -> Float:
        """Applies an op that rounds. Unless `exact`, the driver may fuse and reorder it."""
        registers = self.registers
        registers.note_arithmetic(self.format, exact)
        operands = [self.value, *(self.lift(other).value for other in others)]
        result = registers.emit(name, operands, self.value.type, exact=exact)
        return Float(registers, [result], self.format)

    def _instruction(self, name: str) -> str:
        vulkan, opencl = _EXTENDED[name]
        return opencl if self.registers.is_opencl else vulkan

    def extended(self, name: str) -> Float:
        self.registers.preserve_specials(self.format)
        return self.emit(self._instruction(name))

    def __add__(self, other: Float | float) -> Float:
        return self.arithmetic("FAdd", other)

    def __sub__(self, other: Float | float) -> Float:
        return self.arithmetic("FSub", other)

    def __mul__(self, other: Float | float) -> Float:
        return self.arithmetic("FMul", other)

    def __truediv__(self, other: Float | float) -> Float:
        """The device's division: 2.5 ULP, for divisors whose reciprocal is a normal number."""
        return self.arithmetic("FDiv", other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: float) -> Float:
        return self.lift(other) - self

    def __rtruediv__(self, other: float) -> Float:
        return self.lift(other) / self

    def __neg__(self) -> Float:
        return self.arithmetic("FNegate")

    def __abs__(self) -> Float:
        return self.extended("abs")

    def fma(self, factor: Float | float, addend: Float | float, exact: bool = True) -> Float:
        """`self * factor + addend`. Vulkan lets a device round the product too."""
        return self.arithmetic(self._instruction("fma"), factor, addend, exact=exact)

    def floor(self) -> Float:
        return self.extended("floor")

    def polynomial(self, coefficients: dict[int, tuple[float, ...]]) -> Float:
        """Evaluates, by Horner's rule, a polynomial of `polynomials`."""
        *lower, highest = coefficients[self.format.width]
        result = self.lift(highest)
        for coefficient in reversed(lower):
            result = result.fma(self, coefficient)
        return result

    def compare(self, name: str, other: Float | float) -> Bool:
        self.registers.preserve_specials(self.format)
        return self.test(name, self.lift(other))

    def __lt__(self, other: Float | float) -> Bool:
        return self.compare("FOrdLessThan", other)

    def __le__(self, other: Float | float) -> Bool:
        return self.compare("FOrdLessThanEqual", other)

    def __gt__(self, other: Float | float) -> Bool:
        return self.compare("FOrdGreaterThan", other)

    def __ge__(self, other: Float | float) -> Bool:
        return self.compare("FOrdGreaterThanEqual", other)

    def equals(self, other: Float | float) -> Bool:
        return self.compare("FOrdEqual", other)

    def is_nan(self) -> Bool:
        self.registers.preserve_specials(self.format)
        return self.test("IsNan")

    def is_infinite(self) -> Bool:
        self.registers.preserve_specials(self.format)
        return self.test("IsInf")

    def is_finite(self) -> Bool:
        return abs(self) < math.inf

    def biased_exponent(self) -> Int:
        """The exponent field, as a 32-bit integer."""
        top = self.magnitude_bits().words()[-1]
        return top >> (self.format.mantissa_bits % 32)

    def power_of_two(self, exponent: Int) -> Float:
        """2 to a signed 32-bit `exponent`, which must give a normal number of this format."""
        format = self.format
        biased = (exponent + format.bias).resize(format.width)
        return Float.from_bits(biased << format.mantissa_bits, format)

    def scale(self, exponent: Int) -> Float:
        """Multiplies by 2 to `exponent`, which may be twice as large as a normal number's."""
        half = exponent.shift_right_signed(1)
        return self * self.power_of_two(half) * self.power_of_two(exponent - half)

    def convert(self, format: Format) -> Float:
        """The device's conversion to another format that it has."""
        if format is self.format:
            return self
        registers = self.registers
        if not registers.has_float(format):
            return cast(Float, registers.soft_double.from_float(self))
        registers.note_arithmetic(format, exact=False)
        registers.preserve_specials(self.format)
        type = registers.float_type(format, self.count)
        narrows = format.width < self.format.width
        result = registers.emit("FConvert", [self.value], type, exact=narrows)
        return Float(registers, [result], format)

    @staticmethod
    def from_integer(number: Int, format: Format, signed: bool = False) -> Float:
        """The device's conversion of an integer that fills a native container."""
        registers = number.registers
        if not registers.has_float(format):
            return cast(Float, registers.soft_double.from_word(number, signed))
        if format is F64:
            registers.preserve_specials(format)
        name = "ConvertSToF" if signed else "ConvertUToF"
        result = registers.emit(name, [number.value], registers.float_type(format, number.count))
        return Float(registers, [result], format)

    def to_integer(self, width: int, signed: bool = False) -> Int:
        """The device's conversion to one of its integer types, toward zero."""
        registers = self.registers
        name = "ConvertFToS" if signed else "ConvertFToU"
        result = registers.emit(name, [self.value], registers.integer_type(width, self.count))
        return Int(registers, [result], width)

    def significand(self) -> Int:
        """The mantissa with its hidden bit."""
        format = self.format
        magnitude = self.magnitude_bits()
        hidden = integer(self, format.width, 1 << format.mantissa_bits)
        return magnitude.extreme("ult", magnitude & format.mantissa_mask | hidden)
