"""`arith` to `spirv`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.lowering.context import ConversionPattern
from spirvana.lowering.numbers import arithmetic, integer_functions, operations
from spirvana.lowering.numbers.components import Bool, Components, choose
from spirvana.lowering.numbers.conversions import ROUNDING_MODES, widen
from spirvana.lowering.numbers.floats import Float, Real
from spirvana.lowering.numbers.integers import Int
from spirvana.lowering.numbers.representation import SCALE, scalar_of
from spirvana.lowering.patterns.elementwise import (
    combining_pattern,
    elementwise,
    float_pattern,
    integer_pattern,
    map_chunks,
)
from spirvana.scalars.predicates import FLOAT_PREDICATES, INTEGER_PREDICATES

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext

_RELATIONS = {
    "eq": "Equal",
    "ne": "NotEqual",
    "lt": "LessThan",
    "le": "LessThanEqual",
    "gt": "GreaterThan",
    "ge": "GreaterThanEqual",
}
_FLOAT_COMPARISONS = {
    **{f"o{relation}": f"FOrd{name}" for relation, name in _RELATIONS.items()},
    **{f"u{relation}": f"FUnord{name}" for relation, name in _RELATIONS.items()},
}


def _folded_truncation(op: ir.Operation) -> ir.FloatAttr | None:
    """The constant that `op` narrows to nearest, if that is what it does.

    PyTorch's scalars arrive as truncated f64 constants, which should not cost Float64.
    """
    if op.name != "arith.truncf" or "roundingmode" in op.attributes or op.result.type is SCALE:
        return None
    source = op.operands[0].op
    value = source.attributes["value"] if source and source.name == "arith.constant" else None
    return value if isinstance(value, ir.FloatAttr) else None


def _constant(ctx: LoweringContext, op: ir.Operation) -> None:
    result, value = op.result, op.attributes["value"]
    if result.type is ir.F64 and result.users and all(map(_folded_truncation, result.users)):
        return
    scalars: list[Any] = [value]
    if isinstance(value, ir.DenseResourceAttr):
        value = value.elements(op.location)
    if isinstance(value, ir.DenseElementsAttr):
        ctx.numbers.convert_type(result.type)
        scalars = value.scalars()
    elif not isinstance(value, ir.IntegerAttr | ir.FloatAttr):
        raise op.unsupported("has no elements to make a constant of")
    if scalar_of(result.type) is ir.INDEX:
        _check_indices(ctx, op, [scalar.value for scalar in scalars])
    if isinstance(result.type, ir.TensorType):
        from spirvana.lowering.patterns.tensor import constant_array

        ctx.set(result, constant_array(ctx, result.type, scalars))
    else:
        ctx.set(result, ctx.numbers.from_scalars(result.type, scalars))


def _check_indices(ctx: LoweringContext, op: ir.Operation, indices: list[int]) -> None:
    width = ctx.index_width
    for index in indices:
        if not -(1 << width - 1) <= index < 1 << width:
            raise op.unsupported(f"is {index}, too large for an index of {width} bits; use i64")


def _compare_integers(ctx: LoweringContext, op: ir.Operation) -> None:
    predicate = INTEGER_PREDICATES[op.attr("predicate", ir.IntegerAttr).value]
    map_chunks(ctx, op, partial(operations.compare_integers, predicate))


def _compare_floats(ctx: LoweringContext, op: ir.Operation) -> None:
    predicate = FLOAT_PREDICATES[op.attr("predicate", ir.IntegerAttr).value]
    has_no_nans = "nnan" in operations.fastmath(op)

    def compare(*operands: Real) -> Bool:
        a, b = (x if isinstance(x, Float) else widen(x) for x in operands)
        if predicate in _FLOAT_COMPARISONS:
            return a.compare(_FLOAT_COMPARISONS[predicate], b)
        if predicate in ("false", "true") or has_no_nans:
            registers = a.registers
            truth = [predicate in ("true", "ord")] * a.count
            return Bool(registers, [registers.constant(ir.I1, truth)])
        is_unordered = a.is_nan() | b.is_nan()
        return is_unordered if predicate == "uno" else ~is_unordered

    map_chunks(ctx, op, compare)


def _select(ctx: LoweringContext, op: ir.Operation) -> None:
    if op.operands[0].type is ir.I1:
        condition, a, b = ctx.operands(op)
        ctx.set(op.result, ctx.numbers.select(condition, a, b, op.result.type))
    else:
        map_chunks(ctx, op, choose)


def _subtract_integers(a: Any, b: Any) -> Any:
    return a ^ b if isinstance(a, Bool) else a - b


def _subtract_floats(ctx: LoweringContext, op: ir.Operation) -> None:
    flags = operations.fastmath(op)
    map_chunks(ctx, op, partial(operations.float_arithmetic, "FSub", flags=flags))


def _divide_floats(ctx: LoweringContext, op: ir.Operation) -> None:
    flags = operations.fastmath(op)
    is_rough = not flags.isdisjoint(("arcp", "afn"))

    def divide(a: Float, b: Float) -> Float:
        if is_rough:
            return arithmetic.divide_roughly(a, b, is_approximate="afn" in flags)
        return arithmetic.divide(a, b, is_from_f16=scalar_of(op.result.type) is ir.F16)

    map_chunks(ctx, op, partial(operations.in_working_precision, divide))


def _rounding(op: ir.Operation) -> str:
    mode = op.attributes.get("roundingmode")
    return ROUNDING_MODES[mode.value if isinstance(mode, ir.IntegerAttr) else 0]


def cast_pattern(signed: bool) -> ConversionPattern:
    def lower(ctx: LoweringContext, op: ir.Operation) -> None:
        numbers, type = ctx.numbers, op.result.type
        numbers.convert_type(type)
        constant = _folded_truncation(op)
        if constant is not None:
            ctx.set(op.result, numbers.constant(type, constant.value))
            return
        elements = scalar_of(op.operands[0].type), scalar_of(type)
        rounding = _rounding(op)
        map_chunks(ctx, op, lambda x: operations.cast(numbers, x, *elements, signed, rounding))

    return lower


def _scaling_pattern(apply: Callable[[Float, Float], Float]) -> ConversionPattern:
    """For the casts of microscaling formats, whose scale counts only by its exponent."""

    def lower(ctx: LoweringContext, op: ir.Operation) -> None:
        cast = partial(operations.cast, ctx.numbers)
        source, scale_type = (scalar_of(value.type) for value in op.operands)
        element = scalar_of(op.result.type)
        working = ir.F64 if ir.F64 in (source, element) else ir.F32

        def convert(x: Components, scale: Components) -> Components:
            factor: Any = cast(cast(scale, scale_type, SCALE), SCALE, working)
            number: Any = cast(x, source, working)
            return cast(apply(number, factor), working, element, rounding=_rounding(op))

        map_chunks(ctx, op, convert)

    return lower


def bitcast(ctx: LoweringContext, op: ir.Operation) -> None:
    (source,) = op.operands
    if isinstance(source.type, ir.TensorType):
        raise op.unsupported("works on a tensor inside a kernel; use a vector or a memref")
    value = ctx.numbers.bitcast(ctx.get(source), source.type, op.result.type)
    ctx.set(op.result, value)


_COMBINING_KINDS = {
    "addi": "add",
    "addf": "add",
    "muli": "mul",
    "mulf": "mul",
    "andi": "and",
    "ori": "or",
    "xori": "xor",
    **{kind: kind for kind in ("minsi", "maxsi", "minui", "maxui")},
    **{kind: kind for kind in ("minimumf", "maximumf", "minnumf", "maxnumf")},
}
_INTEGER_FUNCTIONS: dict[str, Callable[[Int, Int], Any]] = {
    "divui": operator.floordiv,
    "divsi": Int.divide_signed,
    "remui": operator.mod,
    "remsi": Int.remainder_signed,
    "ceildivui": integer_functions.ceiling_divide_unsigned,
    "ceildivsi": integer_functions.ceiling_divide_signed,
    "floordivsi": integer_functions.floor_divide_signed,
    "shli": operator.lshift,
    "shrui": operator.rshift,
    "shrsi": Int.shift_right_signed,
    "addui_extended": integer_functions.add_extended,
    "mului_extended": integer_functions.multiply_extended_unsigned,
    "mulsi_extended": integer_functions.multiply_extended_signed,
}
_SIGNED_CASTS = ("extsi", "trunci", "sitofp", "fptosi", "index_cast", "extf", "truncf")
_UNSIGNED_CASTS = ("extui", "uitofp", "fptoui", "index_castui")

PATTERNS: dict[str, ConversionPattern] = {
    **{f"arith.{name}": combining_pattern(kind) for name, kind in _COMBINING_KINDS.items()},
    **{f"arith.{name}": integer_pattern(function) for name, function in _INTEGER_FUNCTIONS.items()},
    **{f"arith.{name}": cast_pattern(signed=True) for name in _SIGNED_CASTS},
    **{f"arith.{name}": cast_pattern(signed=False) for name in _UNSIGNED_CASTS},
    "arith.bitcast": bitcast,
    "arith.cmpf": _compare_floats,
    "arith.cmpi": _compare_integers,
    "arith.constant": _constant,
    "arith.divf": _divide_floats,
    "arith.negf": elementwise(operator.neg),
    "arith.remf": float_pattern(arithmetic.remainder),
    "arith.scaling_extf": _scaling_pattern(operator.mul),
    "arith.scaling_truncf": _scaling_pattern(arithmetic.divide),
    "arith.select": _select,
    "arith.subf": _subtract_floats,
    "arith.subi": elementwise(_subtract_integers),
}
