"""Number functions that NumPy lacks. Integer arguments and results are unsigned."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from spirvana.runtime.sim.datatypes import BFLOAT16
from spirvana.runtime.sim.values import SIGNED, Array, DType, signed, unsigned


def bits(x: Array) -> int:
    return int(x.itemsize) * 8


def is_negative(x: Array) -> Array:
    return signed(x) < 0


def magnitude(x: Array) -> Array:
    return unsigned(np.abs(signed(x)))


def divide_signed(x: Array, y: Array) -> Array:
    quotient = magnitude(x) // magnitude(y)
    return np.where(is_negative(x ^ y), -quotient, quotient)


def division_overflows(x: Array, y: Array) -> Array:
    return (x == 1 << bits(x) - 1) & (signed(y) == -1)


def multiply_high(x: Array, y: Array) -> Array:
    half = bits(x) // 2
    low = (1 << half) - 1
    middle = (x >> half) * (y & low) + ((x & low) * (y & low) >> half)
    carry = (x & low) * (y >> half) + (middle & low)
    return (x >> half) * (y >> half) + (middle >> half) + (carry >> half)


def multiply_high_signed(x: Array, y: Array) -> Array:
    return multiply_high(x, y) - y * is_negative(x) - x * is_negative(y)


def add_saturating(x: Array, y: Array, is_signed: bool) -> Array:
    total = x + y
    if not is_signed:
        return np.where(total < x, ~x.dtype.type(0), total)
    largest = ~x.dtype.type(0) >> 1
    return np.where(is_negative((x ^ total) & (y ^ total)), largest + is_negative(x), total)


def extend(x: Array, dtype: DType, is_signed: bool) -> Array:
    return (signed(x) if is_signed else x).astype(dtype)


def count_bits(x: Array) -> Array:
    return np.bitwise_count(x).astype(x.dtype)


def reverse_bits(x: Array) -> Array:
    reversed_bits = x & 0
    for position in range(bits(x)):
        reversed_bits = reversed_bits << 1 | x >> position & 1
    return reversed_bits


def lowest_bit(x: Array) -> Array:
    """Its position, or -1 for zero."""
    return highest_bit(x & -x)


def highest_bit(x: Array) -> Array:
    """Its position, or -1 for zero."""
    for power in range(bits(x).bit_length() - 1):
        x = x | x >> (1 << power)
    return count_bits(x) - 1


def low_mask(count: Array, dtype: DType) -> Array:
    # NumPy gives 0 for a shift by the whole width, so that case comes out as all ones.
    return (dtype.type(1) << count.astype(dtype)) - 1


def extract_field(x: Array, offset: Array, count: Array) -> Array:
    return x >> offset.astype(x.dtype) & low_mask(count, x.dtype)


def extract_signed_field(x: Array, offset: Array, count: Array) -> Array:
    sign = x.dtype.type(1) << count.astype(x.dtype) - 1
    return (extract_field(x, offset, count) ^ sign) - sign


def insert_field(x: Array, field: Array, offset: Array, count: Array) -> Array:
    offset = offset.astype(x.dtype)
    mask = low_mask(count, x.dtype) << offset
    return x & ~mask | field << offset & mask


def field_overflows(x: Array, *operands: Array) -> Array:
    offset, count = (operand.astype(np.float64) for operand in operands[-2:])
    return offset + count > bits(x)


def in_double(function: Callable[..., Array]) -> Callable[..., Array]:
    """Computes in f64, so that narrower results do not depend on the host's vector units."""

    def compute(*operands: Array) -> Array:
        return function(*(x.astype(np.float64) for x in operands)).astype(operands[0].dtype)

    return compute


def _make_odd(rounded: Array, error: Array) -> Array:
    """Turns a rounding to nearest into a rounding to odd, which may be rounded again safely."""
    inexact = (error != 0) & np.isfinite(error) & (unsigned(rounded) & 1 == 0)
    return np.where(inexact, np.nextafter(rounded, np.copysign(np.inf, error)), rounded)


def to_float(x: Array, dtype: DType) -> Array:
    """Converts a float, or an integer of NumPy's signedness, with one rounding to nearest."""
    if dtype != BFLOAT16 or x.dtype == np.float32:
        return x.astype(dtype)
    if x.dtype.kind in "iu" and x.itemsize == 8:
        # Bits that f64 would drop matter only in being there.
        kept = x & ~x.dtype.type(2047)
        sticky = np.where(kept == x, x, kept | x.dtype.type(2048))
        x = np.where(np.abs(x.astype(np.float64)) >= 2.0**53, sticky, x)
    x = x.astype(np.float64)
    single = x.astype(np.float32)
    return _make_odd(single, np.sign(x - single).astype(np.float32)).astype(dtype)


def to_float_directed(x: Array, dtype: DType, mode: str) -> Array:
    """Converts a float under the FPRoundingMode RTZ, RTP or RTN."""
    nearest, x = to_float(x, dtype), x.astype(np.float64)
    goal = {"RTZ": 0.0, "RTP": np.inf, "RTN": -np.inf}[mode]
    rounded = nearest.astype(np.float64)
    overshot = ((rounded > x) & (x > goal)) | ((rounded < x) & (x < goal))
    return np.where(overshot, np.nextafter(nearest, dtype.type(goal)), nearest)


def to_integer(x: Array, dtype: DType, is_signed: bool) -> Array:
    return unsigned(x.astype(np.float64).astype(SIGNED[dtype.itemsize] if is_signed else dtype))


def outside_integers(x: Array, dtype: DType, is_signed: bool) -> Array:
    span = 2.0 ** (dtype.itemsize * 8)
    least = -span / 2 if is_signed else 0.0
    whole = np.trunc(x.astype(np.float64))
    return ~((whole >= least) & (whole < least + span))


def quantize_to_half(x: Array) -> Array:
    half = x.astype(np.float16)
    return np.where(np.abs(half) < 2.0**-14, half * 0, half).astype(x.dtype)


def _fused_in_fractions(x: float, y: float, z: float) -> float:
    if not (math.isfinite(x) and math.isfinite(y)):
        return x * y + z
    if not math.isfinite(z):
        return z
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    try:
        return float(exact) if exact else x * y + z  # The latter knows the sign of a zero.
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def fused_multiply_add(x: Array, y: Array, z: Array) -> Array:
    """With one rounding."""
    if x.dtype == np.float64:
        return np.vectorize(_fused_in_fractions, otypes=[np.float64])(x, y, z)
    # The product of narrower floats is exact in f64.
    product, addend = x.astype(np.float64) * y.astype(np.float64), z.astype(np.float64)
    total = product + addend
    from_addend = total - product
    error = (product - (total - from_addend)) + (addend - from_addend)
    return to_float(_make_odd(total, error), x.dtype)
