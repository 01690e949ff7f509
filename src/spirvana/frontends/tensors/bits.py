"""Scalar operations whose every bit is defined, on every device."""

import math
from typing import Any

import ml_dtypes

from spirvana import ir
from spirvana.frontends.tensors.elements import is_unsigned, limits, widened, width_of
from spirvana.frontends.tensors.scalars import Scalar, function, minimum, select


def float_info(element: ir.Type) -> Any:
    """NumPy's `finfo`, for the narrow floats too."""
    return ml_dtypes.finfo(ir.numpy_dtype(element))  # type: ignore[no-untyped-call, unused-ignore]


def as_unsigned(value: Scalar) -> Scalar:
    return value.bitcast(ir.IntegerType(width_of(value.type), "u"))


def as_signed(value: Scalar) -> Scalar:
    return value.bitcast(ir.IntegerType(width_of(value.type)))


def shift_left(value: Scalar, amount: Scalar) -> Any:
    """An amount that is negative, or not below the width, shifts all the bits out."""
    return select(as_unsigned(amount) < width_of(value.type), value << amount.to(value.type), 0)


def shift_right(value: Scalar, amount: Scalar) -> Any:
    """As `shift_left`. A signed value is filled with its sign."""
    width, steps = width_of(value.type), as_unsigned(amount)
    if is_unsigned(value.type):
        return select(steps < width, value >> steps.to(value.type), 0)
    return value >> minimum(steps, width - 1).to(value.type)


def to_integer(narrow: Scalar, element: ir.Type) -> Any:
    """Rounds a float towards zero. One that is too large saturates, and NaN gives 0."""
    x, (low, high) = narrow.to(widened(narrow.type)), limits(element)
    inside = select((x > low) & (x < high + 1), x, 0).to(element)
    return select(x >= high + 1, high, select(x <= low, low, inside))


def exact_quotient(dividend: Scalar, divisor: Scalar) -> Any:
    """A device may divide with an error of 2.5 ulp, which shows if the result is then rounded.

    One step of Newton's method removes it.
    """
    rough = dividend / divisor
    if dividend.type is not ir.F32:
        return rough
    refined = rough + function("fma", -rough, divisor, dividend) / divisor
    return select((abs(refined) < math.inf) & rough.ne(0), refined, rough)
