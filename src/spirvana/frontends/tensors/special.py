"""Special functions of one scalar, from series whose coefficients are worked out here.

Each takes `f32` or `f64`. `f64` gets more terms.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from spirvana import ir
from spirvana.frontends.tensors.control import for_loop
from spirvana.frontends.tensors.elements import width_of
from spirvana.frontends.tensors.scalars import Scalar, function, is_nan, maximum, minimum, select

_EULER = 0.5772156649015329


@cache
def _bernoulli(n: int) -> Fraction:
    earlier = sum(math.comb(n + 1, k) * _bernoulli(k) for k in range(n))
    return Fraction(1) if n == 0 else -Fraction(earlier) / (n + 1)


def _polynomial(x: Scalar, coefficients: Sequence[Any]) -> Any:
    """The constant term comes first."""
    total = x.like(float(coefficients[-1]))
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + float(coefficient)
    return total


def _precise(x: Scalar, single: int, double: int) -> int:
    return double if x.type is ir.F64 else single


def _from_integer(x: Scalar) -> Any:
    """The signed distance from the nearest integer, which makes sin(πx) exact in its zeros."""
    return x - function("roundeven", x)


def _zeta_less_one(s: int) -> float:
    """ζ(s) - 1, by 29 terms and the Euler–Maclaurin formula for the rest."""
    head: float = math.fsum(k**-s for k in range(2, 30)) + 30 ** (1 - s) / (s - 1) + 30**-s / 2
    return head + math.fsum(
        _bernoulli(2 * j) * math.comb(s + 2 * j - 2, s - 1) / (2 * j) * 30.0 ** (1 - s - 2 * j)
        for j in range(1, 8)
    )


def lgamma(x: Scalar) -> Any:
    """log |Γ(x)|: Taylor's series at 2 and the recurrence for small x, Stirling's for large."""
    size, limit = abs(x), _precise(x, 6, 10)
    whole = function("roundeven", minimum(size, limit))
    t = minimum(size, limit) - whole
    taylor = [(-1) ** k * _zeta_less_one(k) / k for k in range(2, _precise(x, 13, 28))]
    near_two = t * _polynomial(t, [1 - _EULER, *taylor])
    product = x.like(1)
    for k in range(2, limit):
        product = select(whole > k, product * (t + k), product)
    below = -function("log1p", t) - select(whole < 1, function("log", size), 0)
    small = near_two + select(whole < 2, below, function("log", product))

    stirling = [_bernoulli(2 * j) / (2 * j * (2 * j - 1)) for j in range(1, _precise(x, 4, 9))]
    tail = _polynomial(1 / (size * size), stirling) / size + (math.log(2 * math.pi) - 1) / 2
    positive = select(size < limit, small, (size - 0.5) * (function("log", size) - 1) + tail)

    # Γ(x) Γ(-x) = -π / (x sin πx). The logarithms are apart so that tiny x do not underflow.
    sine = abs(function("sin", math.pi * _from_integer(x)))
    negative = math.log(math.pi) - function("log", sine) - function("log", size) - positive
    return select(size.eq(math.inf), math.inf, select(x < 0, negative, positive))


def digamma(x: Scalar) -> Any:
    """Γ'(x) / Γ(x), which is NaN at its poles."""
    y, shift = select(x < 0, 1 - x, x), _precise(x, 6, 12)
    far = y + shift
    series = [_bernoulli(2 * j) / (2 * j) for j in range(1, _precise(x, 4, 8))]
    inverse_square = 1 / (far * far)
    total = function("log", far) - 0.5 / far - inverse_square * _polynomial(inverse_square, series)
    for k in reversed(range(shift)):
        total -= 1 / (y + k)
    angle = math.pi * _from_integer(x)
    mirrored = total - math.pi * function("cos", angle) / function("sin", angle)
    return select((x <= 0) & angle.eq(0), math.nan, select(x < 0, mirrored, total))


def zeta(s: Scalar, q: Scalar) -> Any:
    """Hurwitz's Σ (q + k)^-s, by some terms and the Euler–Maclaurin formula for the rest."""

    def positive(q: Scalar) -> Any:
        far = q + 9
        power, rising, tail = far**-s, s / far, s.like(0.5) + far / (s - 1)
        for j in range(1, _precise(s, 6, 12)):
            tail += rising * float(_bernoulli(2 * j) / math.factorial(2 * j))
            rising = rising * ((s + (2 * j - 1)) / far) * ((s + 2 * j) / far)
        head = select(power.eq(0), 0, power * tail)
        # Drivers take seconds to compile this many powers if they are spelt out.
        return for_loop(9, [head], lambda k, total: [total + (q + (8 - k).to(q.type)) ** -s])[0]

    # For q < 0 and a whole s, the negative bases are a stretch of the same series, mirrored.
    fraction = q - function("floor", q)
    is_whole, is_odd = _from_integer(s).eq(0), _from_integer(s * 0.5).ne(0)
    mirrored = positive(1 - fraction) - positive(1 - q)
    total = positive(select(q < 0, fraction, q)) + select(
        q < 0, select(is_odd, -mirrored, mirrored), 0
    )
    at_pole = select(is_whole & ~is_odd, s.like(math.inf), math.nan)
    total = select(
        q <= 0, select(fraction.eq(0), at_pole, select(is_whole, total, math.nan)), total
    )
    return select(s.eq(1), math.inf, select(s < 1, math.nan, total))


def polygamma(order: Scalar, x: Scalar) -> Any:
    """The derivative of `digamma` of that order."""
    size = function("exp", lgamma(order + 1)) * zeta(order + 1, x)
    signed = select(_from_integer(order * 0.5).eq(0), -size, size)
    is_valid = _from_integer(order).eq(0) & (order >= 0)
    return select(is_valid, select(order.eq(0), digamma(x), signed), math.nan)


def erf_inv(y: Scalar) -> Any:
    """Winitzki's approximation, which is good to 0.2%, and then Halley's method."""
    size, a = abs(y), 0.147
    w = -function("log", (1 - size) * (1 + size))
    b = 2 / (math.pi * a) - w * 0.5
    x = function("sqrt", maximum(function("sqrt", b * b + w / a) - b, 0))
    x = select(size < 0.1, size * (math.sqrt(math.pi) / 2), x)
    for _ in range(_precise(y, 2, 3)):
        excess = select(size < 0.5, function("erf", x) - size, (1 - size) - function("erfc", x))
        step = excess * (math.sqrt(math.pi) / 2) * function("exp", x * x)
        x -= step / (1 + x * step)
    return function("copysign", select(size.eq(1), math.inf, x), y)


def scaled_bessel(order: int, x: Scalar) -> Any:
    """exp(-|x|) × Iₙ(x) for an order of 0 or 1: the power series, or the asymptotic one."""
    size, limit = abs(x), _precise(x, 9, 19)
    near = minimum(size, limit)
    powers = [
        Fraction(limit, 2) ** (2 * k) / (math.factorial(k) * math.factorial(k + order))
        for k in range(_precise(x, 17, 38))
    ]
    small = _polynomial(near * near * (1 / limit**2), powers) * function("exp", -near)
    asymptotic = [Fraction(1)]
    for k in range(1, _precise(x, 12, 30)):
        asymptotic.append(asymptotic[-1] * ((2 * k - 1) ** 2 - 4 * order**2) / (8 * k * limit))
    large = _polynomial(limit / size, asymptotic) * function("rsqrt", size) / math.sqrt(2 * math.pi)
    value = select(size < limit, small * near * 0.5 if order else small, large)
    return function("copysign", value, x) if order else value


def next_after(x: Scalar, target: Scalar) -> Any:
    """Works on any float with a sign bit. It compares bits, since devices flush tiny numbers."""
    integer = ir.IntegerType(width_of(x.type))
    sign = -(2 ** (integer.width - 1))
    bits, target_bits = x.bitcast(integer), target.bitcast(integer)
    size, target_size = bits & ~sign, target_bits & ~sign
    shrinks = ((bits ^ target_bits) < 0) | (target_size < size)
    stepped = select(size.eq(0), (target_bits & sign) | 1, select(shrinks, bits - 1, bits + 1))
    is_there = bits.eq(target_bits) | (size | target_size).eq(0)
    result = select(is_there, target_bits, stepped).bitcast(x.type)
    return select(is_nan(x) | is_nan(target), math.nan, result)
