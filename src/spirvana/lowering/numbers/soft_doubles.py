"""IEEE 754's f64 in integer instructions, for targets without Float64.

torch-mlir exports every layer norm with f64 arithmetic, so without this none would run on such a
GPU. Only the primitives are here: all that is built on `Float` then works too.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from spirvana import ir
from spirvana.lowering.numbers.components import Bool, Components, choose, loop, outline
from spirvana.lowering.numbers.conversions import encode
from spirvana.lowering.numbers.floats import Float, Real
from spirvana.lowering.numbers.integer_functions import bit_length
from spirvana.lowering.numbers.integers import Int, WideInt, from_bool, integer
from spirvana.scalars.formats import F64, Format

_INFINITY = F64.overflow_bits
_DIGITS = 56
"""Of a quotient or root: the significand's, and enough more to round by."""
_DIGITS_A_TRIP = 4
_RELATIONS = {
    "Equal": "eq",
    "NotEqual": "ne",
    "LessThan": "slt",
    "LessThanEqual": "sle",
    "GreaterThan": "sgt",
    "GreaterThanEqual": "sge",
}


def _of(bits: Int) -> SoftDouble:
    return SoftDouble(bits.registers, bits.parts, F64)


class SoftDouble(Float):
    """An f64 held as the integer of its bits."""

    __slots__ = ()
    is_emulated = True

    @staticmethod
    def constant_like(model: Components, number: float) -> SoftDouble:
        return _of(integer(model, 64, ir.float_attr(number, ir.F64).bits))

    @staticmethod
    def from_float(x: Float) -> SoftDouble:
        significand, exponent = _decompose(x)
        magnitude = _round(significand.resize(64), exponent)
        special = choose(x.is_nan(), magnitude.lift(F64.nan_bits), _INFINITY)
        magnitude = choose(x.is_finite(), magnitude, special)
        return _of(magnitude | from_bool(x.sign_bit(), 64, F64.sign_mask))

    @staticmethod
    def from_word(word: Int, signed: bool) -> SoftDouble:
        magnitude = _round((abs(word) if signed else word).resize(64), word.lift(0))
        if signed:
            magnitude |= from_bool(word.is_negative(), 64, F64.sign_mask)
        return _of(magnitude)

    def constant(self, number: float) -> Self:
        return self.with_parts(self.constant_like(self, number).parts)

    @property
    def known(self) -> float | None:
        bits = self.bits().known
        return None if bits is None else ir.FloatAttr(bits, ir.F64).value

    def bits(self) -> Int:
        return (Int if len(self.parts) == 1 else WideInt)(self.registers, self.parts, 64)

    def emit(self, name: str, *others: Any) -> Self:
        return self.with_parts(_INSTRUCTIONS[name](self, *others).parts)

    def arithmetic(self, name: str, *others: Float | float, exact: bool = True) -> Float:
        return self.emit(name, *(self.lift(other) for other in others))  # type: ignore[arg-type]

    def test(self, name: str, *others: Any) -> Bool:
        if not others:
            return self.magnitude_bits().compare("ugt" if name == "IsNan" else "eq", _INFINITY)
        (other,) = others
        relation = _RELATIONS[name.removeprefix("FOrd").removeprefix("FUnord")]
        a, b = (x.magnitude_bits().negate_if(x.sign_bit()) for x in (self, other))
        holds: Bool = a.compare(relation, b)
        is_unordered: Bool = self.is_nan() | other.is_nan()
        return holds & ~is_unordered if name.startswith("FOrd") else holds | is_unordered

    def convert(self, format: Format) -> Float:
        return self if format is F64 else Float.from_bits(encode(self, format), format)

    def to_integer(self, width: int, signed: bool = False) -> Int:
        significand, exponent = _decompose(self)
        distance = abs(exponent).extreme("ult", 63)
        whole = choose(exponent.is_negative(), significand >> distance, significand << distance)
        return whole.negate_if(self.sign_bit()).resize(width)


def _decompose(x: Float) -> tuple[Int, Int]:
    """Integers `m` and `e` such that a finite |x| = m 2^e."""
    offset = x.format.bias + x.format.mantissa_bits
    return x.significand(), x.biased_exponent().extreme("ugt", 1) - offset


def _normalize(x: Float, length: int) -> tuple[Int, Int]:
    """Like `_decompose`, with an `m` of `length` bits unless it is zero."""
    significand, exponent = _decompose(x)
    shift = length - bit_length(significand | 1)
    return significand << shift, exponent - shift


def _sticky(bits: Int, rest: Int) -> Int:
    """`bits`, with the last one set if anything was left over."""
    return bits | from_bool(rest.is_nonzero(), 64)


def _shift_out(bits: Int, distance: Int) -> Int:
    distance = distance.extreme("ult", 63)
    kept = bits >> distance
    return _sticky(kept, bits ^ kept << distance)


def _round(significand: Int, exponent: Int) -> Int:
    """The bits of the f64 nearest to significand 2^exponent, for a significand below 2^63."""

    def build(significand: Int, exponent: Int) -> Int:
        length = bit_length(significand)
        biased = exponent + length + (F64.bias - 1)
        bits = _shift_out(significand << (63 - length), (1 - biased).extreme("sgt", 0))
        spare = 63 - F64.precision
        bits = (bits + ((1 << spare - 1) - 1) + (bits >> spare & 1)) >> spare
        # The hidden bit, and any carry from rounding, add to the exponent field.
        field = (biased - 1).extreme("sgt", 0).extreme("slt", 2 * F64.bias).resize(64)
        result = ((field << F64.mantissa_bits) + bits).extreme("ult", _INFINITY)
        return choose(significand.is_nonzero(), result, 0)

    return outline("round_f64", build, significand, exponent)


def _is_zero(x: Float) -> Bool:
    return x.magnitude_bits().compare("eq", 0)


def _add(a: Float, b: Float) -> Float:
    is_ordered = a.magnitude_bits().compare("uge", b.magnitude_bits())
    large, small = choose(is_ordered, a, b), choose(is_ordered, b, a)
    (large_bits, exponent), (small_bits, small_exponent) = _decompose(large), _decompose(small)
    guard = 9  # The sum must stay below 2^63.
    subtracts = a.sign_bit() ^ b.sign_bit()
    addend = _shift_out(small_bits << guard, exponent - small_exponent).negate_if(subtracts)
    total = (large_bits << guard) + addend
    sign = choose(total.is_nonzero(), large.bits(), a.bits() & b.bits()) & F64.sign_mask
    result = _of(_round(total, exponent - guard) | sign)
    special = choose(small.is_infinite() & subtracts, _of(total.lift(F64.nan_bits)), large)
    return choose(large.is_finite(), result, special)


def _signed_result(magnitude: Int, is_invalid: Bool, a: Float, b: Float) -> Float:
    magnitude = choose(is_invalid | a.is_nan() | b.is_nan(), F64.nan_bits, magnitude)
    return _of(magnitude).times_sign(a).times_sign(b)


def _multiply(a: Float, b: Float) -> Float:
    (a_bits, a_exponent), (b_bits, b_exponent) = _normalize(a, 63), _normalize(b, 64)
    product = _sticky(a_bits.multiply_high(b_bits), a_bits * b_bits)
    is_infinite = a.is_infinite() | b.is_infinite()
    magnitude = choose(is_infinite, _INFINITY, _round(product, a_exponent + b_exponent + 64))
    return _signed_result(magnitude, is_infinite & (_is_zero(a) | _is_zero(b)), a, b)


def _digits(step: Callable[..., list[Int]], *state: Int) -> Int:
    """Runs `step(digits, rest, ...)` for each digit, and appends whether a rest remains."""

    def trip(count: Int, *state: Int) -> list[Int]:
        for _ in range(_DIGITS_A_TRIP):
            state = tuple(step(*state))
        return [count - 1, *state]

    start = [integer(state[0], 32, _DIGITS // _DIGITS_A_TRIP), state[0].lift(0), *state]
    _, digits, rest, *_ = loop(start, lambda count, *_: count.is_nonzero(), trip)
    return _sticky(digits << 1, rest)


def _next_digit(digits: Int, rest: Int, trial: Int) -> tuple[Int, Int]:
    fits = rest.compare("uge", trial)
    return digits << 1 | from_bool(fits, 64), choose(fits, rest - trial, rest)


def _divide(a: Float, b: Float) -> Float:
    dividend, a_exponent = _normalize(a, F64.precision)
    divisor, b_exponent = _normalize(b, F64.precision)

    def step(digits: Int, rest: Int) -> list[Int]:
        digits, rest = _next_digit(digits, rest, divisor)
        return [digits, rest << 1]

    magnitude = _round(_digits(step, dividend), a_exponent - b_exponent - _DIGITS)
    magnitude = choose(b.is_infinite(), 0, magnitude)
    magnitude = choose(a.is_infinite() | _is_zero(b), _INFINITY, magnitude)
    is_invalid = _is_zero(a) & _is_zero(b) | a.is_infinite() & b.is_infinite()
    return _signed_result(magnitude, is_invalid, a, b)


def _square_root(x: Float) -> Float:
    """Of a positive `x`, or -0."""
    significand, exponent = _normalize(x, 63)
    is_odd = exponent & 1

    def step(digits: Int, rest: Int, radicand: Int) -> list[Int]:
        return [*_next_digit(digits, rest << 2 | radicand >> 62, digits << 2 | 1), radicand << 2]

    root = _digits(step, significand.lift(0), significand << is_odd)
    result = _of(_round(root, exponent.shift_right_signed(1) + (32 - _DIGITS - 1)))
    return choose(x.is_finite() & ~_is_zero(x), result, x)


def _floor(x: Float) -> Float:
    exponent = x.biased_exponent() - F64.bias
    fraction = x.bits().lift(F64.mantissa_mask) >> exponent.extreme("ult", F64.mantissa_bits)
    whole = (x.bits() + choose(x.sign_bit(), fraction, 0)) & ~fraction
    below_one = choose(_is_zero(x), x, choose(x.sign_bit(), x.lift(-1), 0))
    return choose(exponent.is_negative(), below_one, _of(whole))


def _shared(name: str, function: Callable[..., Float]) -> Callable[..., Float]:
    return lambda *operands: outline(f"{name}_f64", function, *operands)


_INSTRUCTIONS: dict[str, Callable[..., Real]] = {
    "FAdd": _shared("add", _add),
    "FSub": lambda a, b: a + -b,
    "FMul": _shared("multiply", _multiply),
    "FDiv": _shared("divide", _divide),
    "FNegate": Real.__neg__,
    "GL.FAbs": Real.__abs__,
    "GL.Fma": lambda a, b, c: a * b + c,
    "GL.Floor": _shared("floor", _floor),
    "GL.Ceil": lambda x: -(-x).floor(),
    "GL.Sqrt": _shared("sqrt", _square_root),
    "GL.InverseSqrt": lambda x: 1 / x.emit("GL.Sqrt"),
    "GL.FMin": lambda a, b: choose(a < b, a, b),
    "GL.FMax": lambda a, b: choose(a > b, a, b),
}
