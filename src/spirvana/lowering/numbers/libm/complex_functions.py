"""Functions of complex numbers with f32 or f64 parts, with C's branch cuts."""

from __future__ import annotations

import math
from typing import NamedTuple

from spirvana.lowering.numbers import arithmetic
from spirvana.lowering.numbers.arithmetic import library
from spirvana.lowering.numbers.components import Bool, choose
from spirvana.lowering.numbers.floats import Float
from spirvana.lowering.numbers.libm import exponential, hyperbolic, trigonometric
from spirvana.lowering.numbers.pairs import Pair


class Complex(NamedTuple):
    re: Float
    im: Float

    def like(self, re: float, im: float = 0) -> Complex:
        return Complex(self.re.lift(re), self.re.lift(im))

    def is_zero(self) -> Bool:
        return self.re.equals(0) & self.im.equals(0)

    def is_infinite(self) -> Bool:
        return self.re.is_infinite() | self.im.is_infinite()

    def scaled(self, factor: Float | float) -> Complex:
        return Complex(self.re * factor, self.im * factor)

    def times_i(self) -> Complex:
        return Complex(-self.im, self.re)

    def over_i(self) -> Complex:
        return Complex(self.im, -self.re)


def _choose(condition: Bool, a: Complex, b: Complex) -> Complex:
    return Complex(choose(condition, a.re, b.re), choose(condition, a.im, b.im))


def _times(factor: Float, x: Float) -> Float:
    """The product, in which a zero `x` wins over an infinite factor."""
    return choose(x.equals(0) & ~factor.is_finite(), x, factor * x)


def _moderating_scale(z: Complex) -> Float:
    """An even power of two that keeps the squares of the parts from overflow and underflow."""
    bias = z.re.format.bias
    size = abs(z.re) + abs(z.im)
    limit, scale = 2.0 ** (bias // 3), 2.0 ** (bias // 3 * 2)
    return choose(size > limit, 1 / scale, choose(size < 1 / limit, size.lift(scale), 1))


def multiply(a: Complex, b: Complex) -> Complex:
    return Complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)


def divide(a: Complex, b: Complex) -> Complex:
    # Smith's method: divide through by the larger part, so that nothing is squared.
    is_steep = abs(b.im) > abs(b.re)
    top, bottom = _choose(is_steep, a.over_i(), a), _choose(is_steep, b.over_i(), b)
    ratio = arithmetic.divide(bottom.im, bottom.re)
    denominator = bottom.re + bottom.im * ratio
    numerators = top.re + top.im * ratio, top.im - top.re * ratio
    result = Complex(*(arithmetic.divide(part, denominator) for part in numerators))
    vanishes = b.is_infinite() & a.re.is_finite() & a.im.is_finite()
    result = _choose(vanishes & result.re.is_nan(), a.like(0), result)
    return _choose(b.is_zero(), a.scaled(a.re.lift(math.inf).copy_sign(b.re)), result)


@library("hypot")
def _hypot(x: Float, y: Float) -> Float:
    z = Complex(x, y)
    scale = _moderating_scale(z)
    x, y = z.scaled(scale)
    return choose(z.is_infinite(), math.inf, arithmetic.sqrt(x.fma(x, y * y)) / scale)


def magnitude(z: Complex) -> Float:
    return _hypot(z.re, z.im)


def angle(z: Complex) -> Float:
    return trigonometric.atan2(z.im, z.re)


def sign(z: Complex) -> Complex:
    moderate = z.scaled(_moderating_scale(z))
    size = magnitude(moderate)
    return _choose(z.is_zero(), z, Complex(*(arithmetic.divide(part, size) for part in moderate)))


def sqrt(z: Complex) -> Complex:
    scale = _moderating_scale(z)
    moderate = z.scaled(scale)
    larger = arithmetic.sqrt((magnitude(moderate) + abs(moderate.re)) * 0.5)
    larger = arithmetic.divide(larger, arithmetic.sqrt(scale))
    smaller = choose(z.is_zero(), 0, arithmetic.divide(abs(z.im), larger * 2))
    result = _choose(z.re < 0, Complex(smaller, larger), Complex(larger, smaller))
    result = _choose(z.im.is_infinite(), z.like(math.inf, math.inf), result)
    return Complex(result.re, result.im.copy_sign(z.im))


def rsqrt(z: Complex) -> Complex:
    return divide(z.like(1), sqrt(z))


def exp(z: Complex) -> Complex:
    # In two factors, as exp(re) may overflow where its product with a cosine does not.
    root = exponential.exp(z.re * 0.5)
    cosine, sine = trigonometric.cos(z.im), trigonometric.sin(z.im)
    result = Complex(root * cosine * root, _times(root, _times(root, sine)))
    return _choose(z.re.equals(-math.inf) & cosine.is_nan(), z.like(0), result)


def expm1(z: Complex) -> Complex:
    whole = exp(z)
    half_sine = trigonometric.sin(z.im * 0.5)
    small = exponential.expm1(z.re) * trigonometric.cos(z.im) - half_sine * half_sine * 2
    return Complex(choose(abs(z.re) < 1, small, whole.re - 1), whole.im)


def _log_magnitude(z: Complex, excess: Float) -> Float:
    """log |z|, given |z|^2 - 1, which is the better argument near the unit circle."""
    scale = _moderating_scale(z)
    far = exponential.log(magnitude(z.scaled(scale))) - exponential.log(scale)
    return choose(abs(excess) < 0.75, exponential.log1p(excess) * 0.5, far)


def log(z: Complex) -> Complex:
    is_steep = abs(z.im) > abs(z.re)
    larger, smaller = _choose(is_steep, z.over_i(), z)
    square = Pair.product(larger, larger)
    excess = Pair.sum(square.high - 1, square.low) + Pair.product(smaller, smaller)
    return Complex(_log_magnitude(z, excess.rounded()), angle(z))


def log1p(z: Complex) -> Complex:
    whole = Complex(z.re + 1, z.im)
    return Complex(_log_magnitude(whole, z.re * (z.re + 2) + z.im * z.im), angle(whole))


def sin(z: Complex) -> Complex:
    re = _times(hyperbolic.cosh(z.im), trigonometric.sin(z.re))
    return Complex(re, _times(trigonometric.cos(z.re), hyperbolic.sinh(z.im)))


def cos(z: Complex) -> Complex:
    sine, sinh = trigonometric.sin(z.re), hyperbolic.sinh(z.im)
    im = choose(sinh.equals(0), _times(sine, sinh), _times(sinh, sine))
    return Complex(trigonometric.cos(z.re) * hyperbolic.cosh(z.im), -im)


def tanh(z: Complex) -> Complex:
    # Kahan's form, which has no cancellation.
    tangent, sinh = trigonometric.tan(z.im), hyperbolic.sinh(z.re)
    secant_squared = tangent.fma(tangent, 1)
    denominator = (secant_squared * sinh).fma(sinh, 1)
    numerators = secant_squared * hyperbolic.cosh(z.re) * sinh, tangent
    near = Complex(*(arithmetic.divide(part, denominator) for part in numerators))
    decay = exponential.exp(abs(z.re) * -2) * 4
    far_im = choose(tangent.is_nan(), 0, tangent / secant_squared * decay)
    far = Complex(z.re.lift(1).copy_sign(z.re), far_im)
    is_far = abs(z.re) > z.re.format.precision * 0.4
    return _choose(is_far, far, near)


def tan(z: Complex) -> Complex:
    return tanh(z.times_i()).over_i()


def power(base: Complex, exponent: Complex) -> Complex:
    result = exp(multiply(exponent, log(base)))
    result = _choose(base.is_zero() & (exponent.re > 0), base.like(0), result)
    return _choose(exponent.is_zero(), base.like(1), result)


def atan2(y: Complex, x: Complex) -> Complex:
    """-i log((x + i y) / sqrt(x^2 + y^2))."""
    x_squared, y_squared = multiply(x, x), multiply(y, y)
    norm = sqrt(Complex(x_squared.re + y_squared.re, x_squared.im + y_squared.im))
    return log(divide(Complex(x.re - y.im, x.im + y.re), norm)).over_i()
