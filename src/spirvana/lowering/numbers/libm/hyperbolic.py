"""Hyperbolic functions and the error function, for f32 and f64.

Drivers build the hyperbolic functions from exp and log, which cancels near zero and gives NaN for
large arguments.
"""

import math

from spirvana.lowering.numbers import reciprocals
from spirvana.lowering.numbers.arithmetic import library, sqrt
from spirvana.lowering.numbers.components import choose
from spirvana.lowering.numbers.floats import Float
from spirvana.lowering.numbers.libm import polynomials
from spirvana.lowering.numbers.libm.exponential import clamp, exp_of_pair, log1p, rough_exp
from spirvana.lowering.numbers.pairs import Pair

# By width: the arguments from which erf rounds to 1 and erfc to 0.
_ERF_LIMIT = {32: 4.0, 64: 6.0}
_ERFC_LIMIT = {32: 10.5, 64: 27.5}


def odd_series(x: Float, coefficients: dict[int, tuple[float, ...]]) -> Float:
    """x + x^3 P(x^2)."""
    square = x * x
    return (square * square.polynomial(coefficients)).fma(x, x)


def _at_most(x: Float, limit: float) -> Float:
    return choose(x > limit, limit, x)


def _half_exp(x: Float) -> Float:
    return exp_of_pair(Pair.of(x), doublings=-1)


@library("sinh")
def sinh(x: Float) -> Float:
    a = abs(x)
    half = _half_exp(a)
    return choose(a < 1, odd_series(a, polynomials.SINH), half - 0.25 / half).copy_sign(x)


@library("cosh")
def cosh(x: Float) -> Float:
    half = _half_exp(abs(x))
    return half + 0.25 / half


@library("tanh", shared=False)
def tanh(x: Float) -> Float:
    a = abs(x)
    divisor = rough_exp(_at_most(a, 20) * 2) + 1
    if reciprocals.applies_to(x):
        large = reciprocals.of_positive(divisor).fma(-2, 1)
    else:
        large = 1 - 2 / divisor
    return choose(a >= 0.625, large, odd_series(a, polynomials.TANH)).copy_sign(x)


def _log1p_or_doubled(a: Float, argument: Float) -> Float:
    """log1p(argument), or log(2 a) where `a` is so large that they agree and a^2 may overflow."""
    is_large = a > 2.0**a.format.precision
    result = log1p(choose(is_large, a, argument))
    return choose(is_large, result + math.log(2), result)


@library("asinh")
def asinh(x: Float) -> Float:
    a = abs(x)
    square = a * a
    return _log1p_or_doubled(a, a + square / (1 + sqrt(1 + square))).copy_sign(x)


@library("acosh")
def acosh(x: Float) -> Float:
    t = x - 1
    return choose(x < 1, math.nan, _log1p_or_doubled(x, t + sqrt(t * (t + 2))))


@library("atanh")
def atanh(x: Float) -> Float:
    a = abs(x)
    return choose(a > 1, math.nan, (log1p(a * 2 / (1 - a)) * 0.5).copy_sign(x))


def _small_erf(x: Float) -> Float:
    """x (1 + P(x^2)). As x + x P(x^2), a device could flush the second term of a tiny x."""
    first, *others = polynomials.ERF[x.format.width]
    return (x * x).polynomial({x.format.width: (1 + first, *others)}) * x


@library("erf", shared=False)
def erf(x: Float) -> Float:
    a = abs(x)
    limited = _at_most(a, _ERF_LIMIT[x.format.width])
    large = 1 - rough_exp((limited - 1).polynomial(polynomials.LOG_ERFC))
    return choose(a >= 1, large, _small_erf(a)).copy_sign(x)


@library("erfc")
def erfc(x: Float) -> Float:
    a = clamp(abs(x), 0, _ERFC_LIMIT[x.format.width])
    factor = ((a - 2) / (a + 2)).polynomial(polynomials.ERFC) / (a + 2)
    tail = exp_of_pair(Pair.product(a, -a)) * factor
    return choose(a >= 0.5, choose(x < 0, 2 - tail, tail), 1 - _small_erf(x))
