"""Trigonometric functions for f32 and f64.

Vulkan promises 2^-11 for sin and cos between -π and π, nothing outside, and 4096 ULP for atan.
"""

import math

from spirvana.lowering.numbers.arithmetic import divide, library, sqrt
from spirvana.lowering.numbers.components import choose
from spirvana.lowering.numbers.floats import Float
from spirvana.lowering.numbers.integer_functions import multiply_words
from spirvana.lowering.numbers.integers import Int, integer
from spirvana.lowering.numbers.libm import polynomials
from spirvana.lowering.numbers.libm.hyperbolic import odd_series

_TABLE_PLACES = 1280


def _digits_of_two_over_pi(x: Float, count: int) -> list[Int]:
    """The `count` words of 2/π, lowest first, that decide x (2/π) modulo 4, for |x| ≥ 1.

    Earlier digits only add multiples of 4. Selects stand in for a table in memory.
    """
    format = x.format
    offset = (x.biased_exponent() - format.bias) & format.bias
    skippable = (format.bias + 1) // 32
    total = count + skippable
    digits = polynomials.TWO_OVER_PI >> (_TABLE_PLACES - 32 * total + format.mantissa_bits + 2)
    words = [integer(x, 32, digits >> 32 * index) for index in reversed(range(total))]
    while skippable := skippable // 2:
        skips = (offset & 32 * skippable).is_nonzero()
        words = [choose(skips, words[i + skippable], words[i]) for i in range(count + skippable)]
    shift = offset & 31
    rest = 31 - shift
    return [words[i] << shift | words[i + 1] >> 1 >> rest for i in reversed(range(count))]


def _reduce(a: Float) -> tuple[Float, Int]:
    """`r` in (-1, 1) and `q` such that a = r + q π/2 modulo 2π (Payne and Hanek's method)."""
    count = 3 * a.format.width // 32
    *words, top = multiply_words(_digits_of_two_over_pi(a, count), a.significand().words())
    # The product has two bits before the point. Round it, and sum the fraction's magnitude.
    quadrant = (top + (1 << 29)) >> 30
    top = (top << 2).shift_right_signed(2)
    sign = top.shift_right_signed(31)
    fraction = Float.from_integer(words[0] ^ sign, a.format)
    for word in (*words[1:], top):
        fraction = fraction.fma(2.0**-32, Float.from_integer(word ^ sign, a.format))
    r = fraction * (math.pi / 2**31)
    r = choose(a.is_finite(), choose(top.is_negative(), -r, r), math.nan)
    return choose(a < 1, a, r), choose(a < 1, 0, quadrant)


def _sine_and_cosine(r: Float) -> tuple[Float, Float]:
    square = r * r
    return odd_series(r, polynomials.SIN), square.fma(square.polynomial(polynomials.COS), 1)


def _sine_in_quadrant(r: Float, quadrant: Int) -> Float:
    sine, cosine = _sine_and_cosine(r)
    result = choose((quadrant & 1).is_nonzero(), cosine, sine)
    return choose((quadrant & 2).is_nonzero(), -result, result)


@library("sin")
def sin(x: Float) -> Float:
    return _sine_in_quadrant(*_reduce(abs(x))).times_sign(x)


@library("cos")
def cos(x: Float) -> Float:
    r, quadrant = _reduce(abs(x))
    return _sine_in_quadrant(r, quadrant + 1)


@library("tan")
def tan(x: Float) -> Float:
    r, quadrant = _reduce(abs(x))
    sine, cosine = _sine_and_cosine(r)
    is_odd = (quadrant & 1).is_nonzero()
    return divide(choose(is_odd, -cosine, sine), choose(is_odd, sine, cosine)).times_sign(x)


@library("atan2")
def atan2(y: Float, x: Float) -> Float:
    rise, run = abs(y), abs(x)
    is_steep = rise > run
    slope = divide(choose(is_steep, run, rise), choose(is_steep, rise, run))
    # Two zeros lie on the axis, and two infinities on the diagonal.
    slope = choose(rise.equals(run), choose(run.equals(0), run, 1), slope)
    angle = odd_series(slope, polynomials.ATAN)
    angle = choose(is_steep, math.pi / 2 - angle, angle)
    return choose(x.sign_bit(), math.pi - angle, angle).copy_sign(y)


@library("atan", shared=False)
def atan(x: Float) -> Float:
    return atan2(x, x.lift(1))


@library("asin", shared=False)
def asin(x: Float) -> Float:
    return atan2(x, sqrt((1 - x) * (1 + x)))


@library("acos", shared=False)
def acos(x: Float) -> Float:
    return atan2(sqrt((1 - x) * (1 + x)), x)
