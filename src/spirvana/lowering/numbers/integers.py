"""Integers of 1 to 64 bits, on whatever integer types the target has.

An integer lives in a container at least as wide as itself, and the bits above it are zero.
Operators wrap around and treat it as unsigned; the signed forms are methods.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

from spirvana import ir
from spirvana.lowering.numbers.components import Bool, Components, choose, loop, outline
from spirvana.scalars.spirv_integers import COMPARISONS

if TYPE_CHECKING:
    from spirvana.lowering.numbers.registers import Registers

_WRAPPING = {"IAdd": operator.add, "ISub": operator.sub, "IMul": operator.mul}

# The comparison that picks the first operand: its instruction for Vulkan and for OpenCL.
_EXTREMES = {
    "slt": ("GL.SMin", "CL.s_min"),
    "sgt": ("GL.SMax", "CL.s_max"),
    "ult": ("GL.UMin", "CL.u_min"),
    "ugt": ("GL.UMax", "CL.u_max"),
}


def integer(model: Components, width: int, number: int) -> Int:
    """A constant with as many components as `model`."""
    return integer_constant(model.registers, width, [number] * model.count)


def integer_constant(registers: Registers, width: int, numbers: Sequence[int]) -> Int:
    numbers = [number % (1 << width) for number in numbers]
    capacity = registers.capacity(width)
    if registers.has_integer(capacity):
        return Int(registers, [registers.constant(ir.IntegerType(capacity), numbers)], width)
    words = [[number % 2**32 for number in numbers], [number >> 32 for number in numbers]]
    parts = [registers.constant(ir.IntegerType(32), word) for word in words]
    return WideInt(registers, parts, width)


def from_bool(condition: Bool, width: int, true: int = 1) -> Int:
    return choose(condition, integer(condition, width, true), 0)


class Int(Components):
    """An integer in one native value."""

    __slots__ = ("width",)

    def __init__(self, registers: Registers, parts: Sequence[ir.Value], width: int) -> None:
        super().__init__(registers, parts)
        self.width = width

    def with_parts(self, parts: Sequence[ir.Value]) -> Self:
        return type(self)(self.registers, parts, self.width)

    def constant(self, number: int) -> Self:
        return self.with_parts(integer(self, self.width, number).parts)

    @property
    def capacity(self) -> int:
        return 32 if self.width == 32 else self.registers.capacity(self.width)

    @property
    def known(self) -> int | None:
        """The unsigned value, if it is one constant in all components."""
        number = self.registers.uniform(self.value)
        return None if number is None else int(number) % (1 << self.width)

    # What WideInt replaces. These work on the whole container.

    def _arithmetic(self, name: str, other: Int) -> Int:
        if name in _WRAPPING and (a := self.known) is not None and (b := other.known) is not None:
            return self.constant(_WRAPPING[name](a, b))
        return self.emit(name, other)

    def _shift(self, name: str, amount: Int) -> Int:
        return self.emit(name, amount)

    def _compare(self, predicate: str, other: Int) -> Bool:
        return self.test(COMPARISONS[predicate], other)

    def _extreme(self, predicate: str, other: Int) -> Int:
        vulkan, opencl = _EXTREMES[predicate]
        return self.emit(opencl if self.registers.is_opencl else vulkan, other)

    def _contain(self, capacity: int, signed: bool) -> Int:
        registers = self.registers
        if capacity == self.capacity:
            return self
        if not registers.has_integer(capacity):
            low = self._contain(32, signed)
            high = low.shift_right_signed(31) if signed else low.constant(0)
            return WideInt.join(low, high)
        name = "SConvert" if signed else "UConvert"
        result = registers.emit(name, [self.value], registers.integer_type(capacity, self.count))
        return Int(registers, [result], capacity)

    def words(self) -> list[Int]:
        """The 32-bit pieces, lowest first."""
        if self.width <= 32:
            return [self.resize(32)]
        return [self.resize(32), (self >> 32).resize(32)]

    # Widths

    def _view(self, width: int) -> Int:
        return self if width == self.width else type(self)(self.registers, self.parts, width)

    def _truncated(self, width: int) -> Int:
        """The low `width` bits of the container, which is the one for that width."""
        if width == self.capacity:
            return self._view(width)
        return (self._view(self.capacity) & ((1 << width) - 1))._view(width)

    def _sign_extended(self) -> Int:
        spare = self.capacity - self.width
        if not spare:
            return self
        if self.known is not None:
            return self.resize(self.capacity, signed=True)
        return (self._view(self.capacity) << spare).shift_right_signed(spare)

    def resize(self, width: int, signed: bool = False) -> Int:
        if width == self.width:
            return self
        extends_sign = signed and width > self.width
        known = self.known
        if known is not None:
            negative = extends_sign and known >> (self.width - 1)
            return integer(self, width, known - (1 << self.width) if negative else known)
        whole = self._sign_extended() if extends_sign else self._view(self.capacity)
        result = whole._contain(self.registers.capacity(width), extends_sign)
        if extends_sign or width < self.width:
            return result._truncated(width)
        return result._view(width)

    # Arithmetic

    def __add__(self, other: Int | int) -> Int:
        other = self.lift(other)
        if other.known == 0:
            return self
        return self._arithmetic("IAdd", other)._truncated(self.width)

    def __sub__(self, other: Int | int) -> Int:
        return self._arithmetic("ISub", self.lift(other))._truncated(self.width)

    def __rsub__(self, other: int) -> Int:
        return self.lift(other) - self

    def __neg__(self) -> Int:
        return 0 - self

    def __mul__(self, other: Int | int) -> Int:
        return self._arithmetic("IMul", self.lift(other))._truncated(self.width)

    def __floordiv__(self, other: Int | int) -> Int:
        other = self.lift(other)
        known = other.known
        if known and known.bit_count() == 1:
            return self >> (known.bit_length() - 1)
        return self._arithmetic("UDiv", other)

    def __mod__(self, other: Int | int) -> Int:
        other = self.lift(other)
        known = other.known
        if known and known.bit_count() == 1:
            return self & (known - 1)
        return self._arithmetic("UMod", other)

    def __abs__(self) -> Int:
        known = self.known
        if known is not None:
            return self.lift(min(known, (1 << self.width) - known))
        return self.negate_if(self.is_negative())

    def negate_if(self, condition: Bool) -> Int:
        return choose(condition, -self, self)

    def divide_signed(self, other: Int) -> Int:
        quotient = self._sign_extended()._arithmetic("SDiv", other._sign_extended())
        return quotient._truncated(self.width)

    def remainder_signed(self, other: Int) -> Int:
        # Vulkan leaves OpSRem and OpSMod undefined for negative operands.
        return (abs(self) % abs(other)).negate_if(self.is_negative())

    # Bits

    def __and__(self, other: Int | int) -> Int:
        return self._arithmetic("BitwiseAnd", self.lift(other))

    def __or__(self, other: Int | int) -> Int:
        return self._arithmetic("BitwiseOr", self.lift(other))

    def __xor__(self, other: Int | int) -> Int:
        return self._arithmetic("BitwiseXor", self.lift(other))

    def __invert__(self) -> Int:
        return self ^ -1

    def _shifted(self, name: str, amount: Int | int) -> Int:
        if isinstance(amount, int):
            if amount == 0:
                return self
            amount = integer(self, 32, amount)
        # OpenCL's SPIR-V consumers are surest of operands of one type.
        return self._shift(name, amount.resize(32 if len(self.parts) > 1 else self.capacity))

    def __lshift__(self, amount: Int | int) -> Int:
        return self._shifted("ShiftLeftLogical", amount)._truncated(self.width)

    def __rshift__(self, amount: Int | int) -> Int:
        return self._shifted("ShiftRightLogical", amount)

    def shift_right_signed(self, amount: Int | int) -> Int:
        return self._sign_extended()._shifted("ShiftRightArithmetic", amount)._truncated(self.width)

    # Order

    def compare(self, predicate: str, other: Int | int) -> Bool:
        """Compares by one of `arith.cmpi`'s predicates."""
        other = self.lift(other)
        if predicate.startswith("s"):
            return self._sign_extended()._compare(predicate, other._sign_extended())
        return self._compare(predicate, other)

    def is_negative(self) -> Bool:
        return self.compare("slt", 0)

    def is_nonzero(self) -> Bool:
        return self.compare("ne", 0)

    def extreme(self, predicate: str, other: Int | int) -> Int:
        """The minimum or maximum: whichever operand is "slt", "sgt", "ult" or "ugt" the other."""
        other = self.lift(other)
        if self.width != self.capacity and predicate.startswith("s"):
            return choose(self.compare(predicate, other), self, other)
        return self._extreme(predicate, other)

    def multiply_high(self, other: Int) -> Int:
        """The upper half of the unsigned product."""
        width, capacity = self.width, self.capacity
        if width <= 16:
            return ((self.resize(32) * other.resize(32)) >> width).resize(width)
        if width < capacity:
            a, b = self._view(capacity), other._view(capacity)
            return (a.multiply_high(b) << (capacity - width) | (a * b) >> width)._view(width)
        registers = self.registers
        if width == 32 and not registers.is_opencl:
            both = registers.bundle_type([self.value.type] * 2)
            product = registers.emit("UMulExtended", [self.value, other.value], both)
            return Int(registers, [registers.extract(product, 1)], width)
        half = width // 2
        mask = (1 << half) - 1
        low, high, other_low, other_high = self & mask, self >> half, other & mask, other >> half
        middle = high * other_low + ((low * other_low) >> half)
        other_middle = low * other_high + (middle & mask)
        return high * other_high + (middle >> half) + (other_middle >> half)


class WideInt(Int):
    """An integer of 33 to 64 bits as two 32-bit words, for targets without Int64."""

    __slots__ = ()

    @staticmethod
    def join(low: Int, high: Int, width: int = 64) -> WideInt:
        return WideInt(low.registers, [low.value, high.value], width)

    def words(self) -> list[Int]:
        return [Int(self.registers, [part], 32) for part in self.parts]

    @property
    def known(self) -> int | None:
        low, high = (word.known for word in self.words())
        return None if low is None or high is None else high << 32 | low

    def _arithmetic(self, name: str, other: Int) -> Int:
        if name in _DIVISIONS:
            result = outline(f"{name.lower()}64", _DIVISIONS[name], self._view(64), other._view(64))
            return result._view(self.width)
        (a_low, a_high), (b_low, b_high) = self.words(), other.words()
        low = a_low.emit(name, b_low)
        if name == "IAdd":
            high = a_high + b_high + from_bool(low.compare("ult", a_low), 32)
        elif name == "ISub":
            high = a_high - b_high - from_bool(a_low.compare("ult", b_low), 32)
        elif name == "IMul":
            high = a_low.multiply_high(b_low) + a_low * b_high + a_high * b_low
        else:
            high = a_high.emit(name, b_high)
        return self.join(low, high, self.width)

    def _shift(self, name: str, amount: Int) -> Int:
        leftwards = name == "ShiftLeftLogical"
        # Bits move from the source word into the sink word.
        source, sink = self.words() if leftwards else reversed(self.words())
        known = amount.known
        within: Int | int = amount & 31 if known is None else known & 31
        moved = source._shifted(name, within)
        # In two steps, as a shift by 32 is undefined.
        if leftwards:
            filled = sink << within | source >> 1 >> (31 - within)
        else:
            filled = sink >> within | source << 1 << (31 - within)
        keeps_sign = name == "ShiftRightArithmetic"
        vacated = source.shift_right_signed(31) if keeps_sign else source.lift(0)
        if known is None:
            far = amount.compare("uge", 32)
            source, sink = choose(far, vacated, moved), choose(far, moved, filled)
        else:
            source, sink = (vacated, moved) if known >= 32 else (moved, filled)
        low, high = (source, sink) if leftwards else (sink, source)
        return self.join(low, high, self.width)

    def _compare(self, predicate: str, other: Int) -> Bool:
        (a_low, a_high), (b_low, b_high) = self.words(), other.words()
        by_low = a_low.compare(predicate.replace("s", "u"), b_low)
        return choose(a_high.compare("eq", b_high), by_low, a_high.compare(predicate, b_high))

    def _extreme(self, predicate: str, other: Int) -> Int:
        return choose(self.compare(predicate, other), self, other)

    def _contain(self, capacity: int, signed: bool) -> Int:
        return self if capacity == 64 else self.words()[0]._contain(capacity, signed)


def long_division(dividend: Int, divisor: Int) -> Int:
    """The unsigned quotient of 64-bit integers, by one step for each bit."""

    def step(count: Int, quotient: Int, remainder: Int) -> list[Int]:
        # The quotient's bits enter from the right as the dividend's leave to the left.
        extended = remainder << 1 | quotient >> 63
        fits = remainder.is_negative() | extended.compare("uge", divisor)
        quotient = quotient << 1 | from_bool(fits, 64)
        return [count - 1, quotient, choose(fits, extended - divisor, extended)]

    state = [integer(dividend, 32, 64), dividend, dividend.lift(0)]
    quotient: Int = loop(state, lambda count, *_: count.is_nonzero(), step)[1]
    return quotient


_DIVISIONS: dict[str, Callable[[Int, Int], Int]] = {
    "UDiv": long_division,
    "UMod": lambda a, b: a - a // b * b,
    "SDiv": lambda a, b: (abs(a) // abs(b)).negate_if((a ^ b).is_negative()),
}
