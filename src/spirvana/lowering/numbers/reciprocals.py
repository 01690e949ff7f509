"""f32 quotients and roots without OpFDiv, for GPUs.

Where NaN and infinities are to be preserved, NVIDIA makes each OpFDiv a long routine with a branch,
which a dividend of zero takes. What is here has no branch, and its part that depends only on the
divisor is shared by a row of quotients. It starts from InverseSqrt, the only other reciprocal that
SPIR-V has, and refines that by `fma`, which GPUs do not round twice.
"""

import math

from spirvana.lowering.numbers.components import choose
from spirvana.lowering.numbers.floats import Float
from spirvana.scalars.formats import F32

_LARGEST_DIVISOR = 2.0**125
"""Whose reciprocal is safely a normal number."""


def applies_to(x: Float) -> bool:
    """Subgroups of 32 or more mean a GPU. Only speed and the last bit depend on that being true."""
    target = x.registers.emitter.target
    return x.format is F32 and not target.is_opencl and (target.subgroup_size or 0) >= 32


def _estimate(magnitude: Float) -> Float:
    root = magnitude.emit("GL.InverseSqrt")
    return root * root


def _corrected(estimate: Float, residual: Float, slope: Float, bound: Float | float) -> Float:
    """One Newton step. At zeros, infinities and NaN the residual is not small, and none is made."""
    return choose(abs(residual) < bound, residual.fma(slope, estimate), estimate)


def of_positive(b: Float) -> Float:
    """1 / b for a positive `b` far from the ends of the range."""
    estimate = _estimate(b)
    return (-b).fma(estimate, 1).fma(estimate, estimate)


def reciprocal(b: Float, is_rough: bool = False) -> Float:
    """1 / b, to little over half an ULP, or if `is_rough` to about 8.

    `b` may be zero, infinite or NaN, but not subnormal, and not between 2^125 and infinity.
    """
    if b.known is not None and F32.smallest_normal <= abs(b.known):
        return b.lift(1 / b.known)
    magnitude = abs(b)
    result = _estimate(magnitude)
    if not is_rough:
        result = _corrected(result, (-magnitude).fma(result, 1), result, 1)
    # InverseSqrt is undefined at zero.
    return choose(b.equals(0), math.inf, result).times_sign(b)


def divide(a: Float, b: Float) -> Float:
    """a / b, correctly rounded but for about one quotient in a million."""
    if b.known is None or not F32.smallest_normal <= abs(b.known) <= _LARGEST_DIVISOR:
        magnitude = abs(b)
        scale = choose(magnitude > _LARGEST_DIVISOR, b.lift(0.125), 1)
        scale = choose(magnitude < F32.smallest_normal, 2.0**F32.precision, scale)
        if a.known == 1:
            return reciprocal(b * scale) * scale
        a, b = a * scale, b * scale
    inverse = reciprocal(b)
    quotient = a * inverse
    return _corrected(quotient, (-quotient).fma(b, a), inverse, abs(a))


def square_root(x: Float) -> Float:
    """Of an `x` that is not negative."""
    root = x.emit("GL.Sqrt")
    return _corrected(root, (-root).fma(root, x), x.emit("GL.InverseSqrt") * 0.5, abs(x))
