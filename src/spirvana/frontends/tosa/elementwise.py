"""Patterns for TOSA's elementwise ops. Those on integers give exactly the specified bits."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from spirvana import ir
from spirvana.errors import InvalidError
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, bits, function, select
from spirvana.frontends.tosa.context import TosaLegalizer, ignores_nan, only_element
from spirvana.ir import I32, I64, Operation

PATTERNS = Table("tosa.")


def _sigmoid(narrow: Scalar) -> Any:
    return (1 / (1 + function("exp", -narrow.to(tb.widened(narrow.type))))).to(narrow.type)


_PLAIN: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "add": operator.add,
    "sub": operator.sub,
    "intdiv": operator.truediv,
    "pow": operator.pow,
    "reciprocal": lambda x: 1 / x,
    "sigmoid": _sigmoid,
    "clz": partial(function, "ctlz"),
    "logical_left_shift": bits.shift_left,
    "logical_right_shift": lambda a, b: bits.shift_right(bits.as_unsigned(a), b).to(a.type),
    "equal": Scalar.eq,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "select": select,
    "identity": lambda x: x,
}
for _name in ("and", "or", "xor", "not"):
    _operator = getattr(operator, {"and": "and_", "or": "or_", "not": "invert"}.get(_name, _name))
    _PLAIN[f"logical_{_name}"] = _PLAIN[f"bitwise_{_name}"] = _operator
for _name in ("ceil", "cos", "erf", "exp", "floor", "log", "rsqrt", "sin", "tanh"):
    _PLAIN[_name] = partial(function, _name)


def _plain(
    body: Callable[..., Any], context: TosaLegalizer, _: Operation, *operands: Tensor
) -> Tensor:
    return context.broadcasting(body, *operands)


for _name, _body in _PLAIN.items():
    PATTERNS[f"tosa.{_name}"] = partial(_plain, _body)


def extreme(kind: str, skips_nan: bool, a: Scalar, b: Scalar) -> Any:
    """`kind` is "max" or "min"."""
    if skips_nan and tb.is_float(a.type):
        return a.builder.scalar_op(f"arith.{kind}numf", [a, b], a.type)
    return tb.COMBINERS[kind](a, b)


@PATTERNS.enter("maximum minimum")
def _extreme(context: TosaLegalizer, op: Operation, a: Tensor, b: Tensor) -> Tensor:
    return context.broadcasting(partial(extreme, op.name[5:8], ignores_nan(op)), a, b)


@PATTERNS.enter("clamp")
def _clamp(_: TosaLegalizer, op: Operation, source: Tensor) -> Tensor:
    low, high = (getattr(op.attributes[name], "value") for name in ("min_val", "max_val"))  # noqa: B009

    def body(x: Scalar) -> Any:
        raised = extreme("max", ignores_nan(op), x, x.like(low))
        return extreme("min", ignores_nan(op), raised, x.like(high))

    return tb.elementwise(body, source)


@PATTERNS.enter("arithmetic_right_shift")
def _arithmetic_right_shift(context: TosaLegalizer, op: Operation, a: Tensor, b: Tensor) -> Tensor:
    def body(x: Scalar, amount: Scalar) -> Any:
        shifted = bits.shift_right(x, amount)
        if not integer(op, "round"):
            return shifted
        return shifted + select(amount > 0, bits.shift_right(x, amount - 1) & 1, 0)

    return context.broadcasting(body, a, b)


def _is_zero(value: ir.Value) -> bool:
    constant = value.defined_by("tosa.const")
    elements = constant.attributes["values"] if constant else None
    return isinstance(elements, ir.DenseElementsAttr) and not any(elements.data)


@PATTERNS.enter("mul")
def _mul(context: TosaLegalizer, op: Operation, a: Tensor, b: Tensor, shift: Tensor) -> Tensor:
    element = context.element(op.result)
    if a.element is not I32 or _is_zero(op.operands[2]):
        return context.broadcasting(lambda x, y: x.to(element) * y.to(element), a, b)

    def body(x: Scalar, y: Scalar, amount: Scalar) -> Any:
        product, steps = x.to(I64) * y.to(I64), amount.to(I64)
        return ((product + ((1 << steps) >> 1)) >> steps).to(element)

    return context.broadcasting(body, a, b, only_element(shift))


def saturated(x: Scalar, element: ir.Type) -> Any:
    return tb.clamp(x, *tb.limits(element)).to(element)


@PATTERNS.enter("negate")
def _negate(_: TosaLegalizer, __: Operation, source: Tensor, *zero_points: Tensor) -> Tensor:
    def body(x: Scalar, before: Scalar, after: Scalar) -> Any:
        if tb.is_float(x.type) or tb.width_of(x.type) >= 32:
            return -x
        return saturated(before.to(I32) - x.to(I32) + after.to(I32), x.type)

    return tb.elementwise(body, source, *map(only_element, zero_points))


@PATTERNS.enter("cast")
def _cast(context: TosaLegalizer, op: Operation, source: Tensor) -> Tensor:
    element = context.element(op.result)
    if tb.is_float(source.element) and tb.is_integer(element) and element is not ir.I1:
        wide = tb.widened(source.element)
        return tb.elementwise(
            lambda x: bits.to_integer(function("roundeven", x.to(wide)), element), source
        )
    return tb.cast(source, element)


@PATTERNS.enter("table")
def _table(context: TosaLegalizer, _: Operation, source: Tensor, table: Tensor) -> Tensor:
    """A 16-bit input interpolates between 513 entries, and gives 7 more bits."""
    lengths = {8: 256, 16: 513}
    if tb.width_of(source.element) not in lengths:
        raise InvalidError(f"it needs 8 or 16 bits, not {source.element}")
    length = lengths[tb.width_of(source.element)]
    context.builder.same_size(table.shape[0], length, "the table has the wrong length")

    def body(narrow: Scalar) -> Any:
        x = bits.as_signed(narrow).to(I32)
        if length == 256:
            return table[(x + 128).to(ir.INDEX)]
        place = ((x + 32768) >> 7).to(ir.INDEX)
        base, following = table[place].to(I32), table[place + 1].to(I32)
        return (base << 7) + (following - base) * (x & 127)

    return tb.elementwise(body, source)


def scaled(value: Scalar, multiplier: Scalar, shift: Scalar, rounds_twice: bool = False) -> Any:
    """`value × multiplier / 2^shift`, rounded half up, in 64 bits.

    Rounding twice repeats what TensorFlow Lite does: first to 31 bits, then the rest of the way.
    """
    wide, steps = value.to(I64), shift.to(I64)
    half = (1 << steps) >> 1
    if rounds_twice:
        half += select(steps > 31, select(wide >= 0, wide.like(2**30), -(2**30)), 0)
    return (wide * multiplier.to(I64) + half) >> steps


def _rounds_twice(op: Operation) -> bool:
    return op.attr("rounding_mode", ir.EnumAttr).value == "DOUBLE_ROUND"


@PATTERNS.enter("apply_scale")
def _apply_scale(_: TosaLegalizer, op: Operation, *operands: Tensor) -> Tensor:
    body = partial(scaled, rounds_twice=_rounds_twice(op))
    return tb.cast(tb.elementwise(body, *operands), I32)


@PATTERNS.enter("rescale")
def _rescale(context: TosaLegalizer, op: Operation, *operands: Tensor) -> Tensor:
    source, multipliers, shifts, *zero_points = operands
    element = context.element(op.result)
    if not integer(op, "per_channel"):
        multipliers, shifts = only_element(multipliers), only_element(shifts)

    def widened(x: Scalar, flag: str) -> Scalar:
        return (bits.as_unsigned(x) if integer(op, flag) else x).to(I64)

    def body(x: Scalar, multiplier: Scalar, shift: Scalar, before: Scalar, after: Scalar) -> Any:
        centered = widened(x, "input_unsigned") - widened(before, "input_unsigned")
        result = scaled(
            centered, multiplier, shift, _rounds_twice(op) and bool(integer(op, "scale32"))
        )
        range_ = (
            ir.IntegerType(tb.width_of(element), "u") if integer(op, "output_unsigned") else element
        )
        return saturated(result + widened(after, "output_unsigned"), range_).to(element)

    return tb.elementwise(body, source, multipliers, shifts, *map(only_element, zero_points))
