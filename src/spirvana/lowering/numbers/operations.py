"""Operations on chunks of any element type, as MLIR defines them. They serve several dialects."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.lowering.numbers import arithmetic
from spirvana.lowering.numbers.bits import from_integer, to_integer
from spirvana.lowering.numbers.components import Bool, Components
from spirvana.lowering.numbers.conversions import (
    convert_float,
    float_to_integer,
    integer_to_float,
    scale_factor,
    widen,
)
from spirvana.lowering.numbers.floats import Encoded, Float, Real
from spirvana.lowering.numbers.integers import Int
from spirvana.lowering.numbers.representation import SCALE, format_of
from spirvana.scalars.formats import F32

if TYPE_CHECKING:
    from spirvana.lowering.numbers.representation import Representation

Flags = frozenset[str]
NO_FLAGS: Flags = frozenset()
_ALL_FLAGS = frozenset({"reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"})


def fastmath(op: ir.Operation) -> Flags:
    attribute = op.attributes.get("fastmath")
    if not isinstance(attribute, ir.EnumAttr) or attribute.value == "none":
        return NO_FLAGS
    return _ALL_FLAGS if attribute.value == "fast" else frozenset(attribute.flags)


def is_exact(flags: Flags) -> bool:
    """Whether the driver must keep the op apart from its neighbours."""
    return flags.isdisjoint(("contract", "reassoc"))


def on_integers(function: Callable[..., Any], *operands: Components) -> Any:
    """Applies a function of integers; i1, which is held as a bool, passes as one."""
    if not isinstance(operands[0], Bool):
        return function(*operands)
    result = function(*map(to_integer, operands))
    return tuple(map(_as_bool, result)) if isinstance(result, tuple) else _as_bool(result)


def _as_bool(number: Bool | Int) -> Bool:
    return number if isinstance(number, Bool) else number.is_nonzero()


def in_working_precision(function: Callable[..., Float], x: Real, *others: Any) -> Real:
    """Applies a function of f32 or f64, and rounds back. Integer operands pass as they are."""
    widened = [widen(other) if isinstance(other, Real) else other for other in others]
    return convert_float(function(widen(x), *widened), x.format)


def natively(function: Callable[..., Float], x: Real, *others: Real) -> Real:
    """Like `in_working_precision`, for a function that is right on the target's own f16 too."""
    if isinstance(x, Encoded):
        return in_working_precision(function, x, *others)
    return function(x, *others)


def float_arithmetic(name: str, a: Real, b: Real, flags: Flags = NO_FLAGS) -> Real:
    """FAdd, FSub or FMul."""
    # f32 has over twice the digits of the narrow formats, so rounding in it first does no harm.
    return natively(lambda x, y: x.arithmetic(name, y, exact=is_exact(flags)), a, b)


def multiply_add(a: Any, b: Any, c: Any, exact: bool = False) -> Components:
    if isinstance(a, Real):
        return natively(partial(Float.fma, exact=exact), a, b, c)
    return combine("add", combine("mul", a, b), c)


def _float_extreme(kind: str, a: Real, b: Real, flags: Flags) -> Real:
    largest = kind.startswith("max")
    if kind.endswith("numf"):
        if {"nnan", "nsz"} <= flags and isinstance(a, Float) and a.format is F32:
            # As cheap as FMax, and still defined for a NaN. Fused attention counts on that.
            vulkan, opencl = ("GL.NMax", "CL.fmax") if largest else ("GL.NMin", "CL.fmin")
            return a.emit(opencl if a.registers.is_opencl else vulkan, b)
        return natively(partial(arithmetic.extreme_number, largest=largest), a, b)
    if {"nnan", "nsz"} <= flags:
        vulkan, opencl = ("GL.FMax", "CL.fmax") if largest else ("GL.FMin", "CL.fmin")
        name = opencl if a.registers.is_opencl else vulkan
        return natively(lambda x, y: x.emit(name, y), a, b)
    extreme = partial(arithmetic.extreme, largest=largest, orders_zeros="nsz" not in flags)
    return natively(extreme, a, b)


_FLOAT_KINDS = {"add": "FAdd", "mul": "FMul"}
_INTEGER_KINDS: dict[str, Callable[[Any, Any], Components]] = {
    "add": operator.add,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "minsi": lambda a, b: a.extreme("slt", b),
    "maxsi": lambda a, b: a.extreme("sgt", b),
    "minui": lambda a, b: a.extreme("ult", b),
    "maxui": lambda a, b: a.extreme("ugt", b),
}
# True is 1 unsigned, and -1 signed.
_LOGICAL_KINDS = {
    "add": "xor",
    "mul": "and",
    "minui": "and",
    "maxui": "or",
    "minsi": "or",
    "maxsi": "and",
}


def combine(kind: str, a: Any, b: Any, flags: Flags = NO_FLAGS) -> Components:
    """Applies one of the `vector` dialect's combining kinds."""
    if isinstance(a, Real):
        if kind in _FLOAT_KINDS:
            return float_arithmetic(_FLOAT_KINDS[kind], a, b, flags)
        return _float_extreme(kind, a, b, flags)
    if isinstance(a, Bool):
        kind = _LOGICAL_KINDS.get(kind, kind)
    return _INTEGER_KINDS[kind](a, b)


def identity(kind: str, width: int, is_float: bool) -> float:
    """The number that `combine` leaves the other operand unchanged by."""
    if is_float:
        extremes = {"minimumf": math.inf, "maximumf": -math.inf}
        return {"add": -0.0, "mul": 1.0, **extremes}.get(kind, math.nan)
    sign = 1 << (width - 1)
    return {"mul": 1, "and": -1, "minui": -1, "minsi": sign - 1, "maxsi": sign}.get(kind, 0)


def compare_integers(predicate: str, a: Any, b: Any) -> Bool:
    result: Bool
    if isinstance(a, Bool) and predicate in ("eq", "ne"):
        result = a.emit("LogicalEqual" if predicate == "eq" else "LogicalNotEqual", b)
    else:
        result = on_integers(lambda x, y: x.compare(predicate, y), a, b)
    return result


def cast(
    numbers: Representation,
    chunk: Any,
    source: ir.Type,
    element: ir.Type,
    signed: bool = True,
    rounding: str = "to_nearest_even",
) -> Components:
    """Converts a chunk of `source` to the nearest, or the wrapped, number of `element`."""
    if source is element:
        same: Components = chunk
        return same
    if source is SCALE:
        chunk = scale_factor(chunk)
    if element is SCALE:
        # As MLIR does it: the exponent is kept, and the rest dropped.
        real = (
            chunk if isinstance(chunk, Real) else integer_to_float(to_integer(chunk), F32, signed)
        )
        return widen(convert_float(real, F32)).biased_exponent().resize(8)
    width = numbers.width(element)
    if isinstance(element, ir.FloatType):
        numbers.convert_type(element)
        if isinstance(chunk, Real):
            return convert_float(chunk, format_of(element), rounding)
        return integer_to_float(to_integer(chunk), format_of(element), signed)
    if isinstance(chunk, Real):
        return from_integer(float_to_integer(chunk, width, signed), element)
    return from_integer(to_integer(chunk).resize(width, signed), element)
