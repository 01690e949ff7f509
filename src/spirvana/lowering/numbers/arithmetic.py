"""Float operations with an exact answer that Vulkan's instructions do not promise."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from spirvana.lowering.numbers import reciprocals
from spirvana.lowering.numbers.components import choose, loop, outline
from spirvana.lowering.numbers.conversions import integer_to_float, widen
from spirvana.lowering.numbers.floats import Float
from spirvana.lowering.numbers.integers import Int
from spirvana.scalars.formats import F32

Function = TypeVar("Function", bound=Callable[..., Float])


def library(name: str, shared: bool = True) -> Callable[[Function], Function]:
    """Marks Vulkan's version of the function that OpenCL.std has as `name`.

    It is emitted once as a `spirv.func` if `shared`, and else in place.
    """

    def decorate(function: Function) -> Function:
        @wraps(function)
        def dispatch(x: Float, *others: Any) -> Float:
            if x.registers.is_opencl:
                return x.emit(f"CL.{name}", *others)
            return outline(name, function, x, *others) if shared else function(x, *others)

        return cast(Function, dispatch)

    return decorate


def _is_power_of_two(number: float | None, x: Float) -> bool:
    if number is None or not x.format.smallest_normal <= abs(number) <= 2.0 ** (x.format.bias - 1):
        return False
    return abs(math.frexp(number)[0]) == 0.5


def _corrected(estimate: Float, factor: Float, product: Float, slope: Float) -> Float:
    """One Newton step toward `estimate * factor == product`, on devices that fuse `fma`.

    GPUs divide and take roots by approximate reciprocals, so that 6 / 3 may come out below 2.
    The exact residual mends that. A device that rounds inside `fma` has no exact residual and
    would be harmed, so a probe asks for the rounding error of a product, which is zero there.
    The estimate also stands for zeros, infinities and NaN.
    """
    nudge = 1 + 2.0**-estimate.format.mantissa_bits
    is_fused = estimate.fma(nudge, estimate * -nudge).compare("FOrdNotEqual", 0)
    residual = (-estimate).fma(factor, product)
    step = residual.arithmetic("FDiv", slope, exact=False)
    better = estimate.arithmetic("FAdd", step, exact=False)
    return choose(is_fused & (abs(residual) < abs(product)), better, estimate)


def divide(a: Float, b: Float, is_from_f16: bool = False) -> Float:
    divisor = b.known
    if divisor is not None and _is_power_of_two(divisor, b):
        return a * (1 / divisor)
    if reciprocals.applies_to(a) and 0 not in (a.known, divisor):
        if is_from_f16:  # Rounding to f16 then hides the error.
            return a * reciprocals.reciprocal(b, is_rough=True)
        return reciprocals.divide(a, b)
    if a.registers.is_opencl or is_from_f16 or a.is_emulated or 0 in (a.known, divisor):
        return a / b
    # Vulkan promises nothing for a divisor whose reciprocal is subnormal.
    limit = 2.0 ** (b.format.bias - 1)
    if divisor is None or abs(divisor) > limit or b.format is not F32:
        is_huge = abs(b) > limit
        if b.format is not F32:  # Such an f64 dividend may overflow on the way, too.
            is_huge |= abs(a) > limit
        scale = choose(is_huge, b.lift(0.25), 1)
        a, b = a * scale, b * scale
    return _corrected(a / b, b, a, b)


def divide_roughly(a: Float, b: Float, is_approximate: bool) -> Float:
    """For `arcp`, which allows a product with the reciprocal, or `afn`, which allows more."""
    if reciprocals.applies_to(a):
        return a.arithmetic("FMul", reciprocals.reciprocal(b, is_approximate), exact=False)
    return a.arithmetic("FDiv", b, exact=False)


@library("sqrt", shared=False)
def sqrt(x: Float) -> Float:
    if reciprocals.applies_to(x):
        return choose(x < 0, math.nan, reciprocals.square_root(x))
    root = x.emit("GL.Sqrt")
    if not x.is_emulated:
        root = _corrected(root, root, x, root + root)
    return choose(x < 0, math.nan, root)


@library("rsqrt", shared=False)
def rsqrt(x: Float) -> Float:
    # InverseSqrt is undefined at and below zero.
    pole = x.lift(math.inf).copy_sign(x)
    return choose(x > 0, x.emit("GL.InverseSqrt"), choose(x.equals(0), pole, math.nan))


@library("fmod")
def remainder(x: Float, y: Float) -> Float:
    """C's `fmod`, by long division of the significands. OpFRem is wrong for large quotients."""
    format = x.format
    is_smaller = x.magnitude_bits().compare("ult", y.magnitude_bits())
    is_valid = x.is_finite() & y.magnitude_bits().is_nonzero() & ~y.is_nan()
    x_exponent, y_exponent = (z.biased_exponent().extreme("ugt", 1) for z in (x, y))
    divisor = y.significand().extreme("ugt", 1)

    def step(rest: Int, places: Int) -> list[Int]:
        shift = places.extreme("ult", format.width - format.precision)
        return [(rest << shift) % divisor, places - shift]

    places: Int = choose(is_valid & ~is_smaller, x_exponent - y_exponent, 0)
    rest, _ = loop([x.significand() % divisor, places], lambda _, left: left.is_nonzero(), step)
    magnitude = widen(integer_to_float(rest, format, signed=False))
    result = magnitude.scale(y_exponent - (format.bias + format.mantissa_bits)).copy_sign(x)
    return choose(is_valid, choose(is_smaller, x, result), math.nan)


def extreme(a: Float, b: Float, largest: bool, orders_zeros: bool = True) -> Float:
    """IEEE 754's `maximum` or `minimum`: NaN wins, and -0 is less than +0."""
    if a.known is not None:
        a, b = b, a
    bound = b.known
    if bound is not None and not math.isnan(bound):
        # Only among zeros does a tie matter, and the constant's sign settles it.
        wins_ties = (math.copysign(1, bound) > 0) == largest
        if wins_ties:
            return choose(a <= b if largest else a >= b, b, a)
        return choose(a < b if largest else a > b, b, a)
    result = choose((a > b if largest else a < b) | a.is_nan(), a, b)
    if not orders_zeros:
        return result
    tie = a.with_bits(a.bits().extreme("sgt" if largest else "slt", b.bits()))
    return choose(a.equals(b), tie, result)


def extreme_number(a: Float, b: Float, largest: bool) -> Float:
    """C's `fmax` or `fmin`: NaN loses, and either zero will do."""
    return choose((a > b if largest else a < b) | b.is_nan(), a, b)


@library("trunc", shared=False)
def truncate(x: Float) -> Float:
    return abs(x).floor().copy_sign(x)


@library("rint", shared=False)
def round_to_even(x: Float) -> Float:
    return round_to_even_by_floor(x) if x.is_emulated else x.emit("GL.RoundEven")


def round_to_even_by_floor(x: Float) -> Float:
    magnitude = abs(x)
    whole = magnitude.floor()
    is_odd = (whole * 0.5).floor() * 2 < whole
    rises = choose(is_odd, magnitude - whole >= 0.5, magnitude - whole > 0.5)
    return choose(rises, whole + 1, whole).copy_sign(x)


@library("round", shared=False)
def round_away(x: Float) -> Float:
    # GLSL's Round may take halves either way, and floor(x + 0.5) rounds twice.
    magnitude = abs(x)
    whole = magnitude.floor()
    return choose(magnitude - whole >= 0.5, whole + 1, whole).copy_sign(x)
