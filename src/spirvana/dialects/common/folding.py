"""Builds folders from functions of numbers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from spirvana import ir
from spirvana.ir.folding import constant_int as constant_int
from spirvana.ir.folding import constant_of as constant_of
from spirvana.ir.folding import splat_value as splat_value

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from spirvana.ir.definition import Folder
    from spirvana.ir.elements import Scalar

    Constants = Sequence[ir.Attribute | None]
    Folded = Sequence[ir.Value | ir.Attribute] | None

_MOST_ELEMENTS = 256
_FOLDED_FLOATS = (ir.F16, ir.BF16, ir.F32, ir.F64)


class Bits(NamedTuple):
    """An integer operand, read both ways."""

    signed: int
    unsigned: int
    width: int


def _bits(value: int, type_: ir.Type, index_width: int) -> Bits:
    width = type_.width if isinstance(type_, ir.IntegerType) else index_width
    unsigned = value & ((1 << width) - 1)
    negative = width and unsigned >> (width - 1)
    return Bits(unsigned - (1 << width) if negative else unsigned, unsigned, width)


def _evaluate(
    function: Callable[..., float | None], operands: Sequence[Scalar], type_: ir.Type
) -> Scalar | None:
    """`index` has 64 bits on the host and 32 in kernels, so a result must be right for both."""
    types = [type_, *(operand.type for operand in operands)]
    if any(isinstance(t, ir.FloatType) and t not in _FOLDED_FLOATS for t in types):
        return None
    results = []
    for width in (64, 32) if ir.INDEX in types else (64,):
        arguments = [
            scalar.value
            if isinstance(scalar, ir.FloatAttr)
            else _bits(scalar.value, scalar.type, width)
            for scalar in operands
        ]
        try:
            result = function(*arguments)
        except (ArithmeticError, ValueError):
            return None
        if result is None or (isinstance(result, float) and math.isnan(result)):
            return None
        results.append(result)
    compared_as = ir.I32 if type_ is ir.INDEX else type_
    if len({ir.scalar_attr(result, compared_as) for result in results}) > 1:
        return None
    return ir.scalar_attr(results[0], type_)


def fold_elements(
    function: Callable[..., float | None], constants: Constants, type_: ir.Type
) -> list[ir.Attribute] | None:
    """Applies `function`, which takes floats and `Bits`, to scalars or to small arrays of them.

    It returns None, or raises an arithmetic error, to leave the op as it is.
    """
    columns: list[Sequence[Scalar]] = []
    for constant in constants:
        if isinstance(constant, ir.IntegerAttr | ir.FloatAttr):
            columns.append([constant])
        elif isinstance(constant, ir.DenseElementsAttr) and (
            constant.is_splat or 0 < constant.type.count <= _MOST_ELEMENTS
        ):
            columns.append(constant.scalars())
        else:
            return None
    results = []
    for index in range(max(map(len, columns), default=1)):
        operands = [column[index % len(column)] for column in columns]
        result = _evaluate(function, operands, ir.element_type(type_))
        if result is None:
            return None
        results.append(result)
    if isinstance(type_, ir.ShapedType):
        return [ir.dense_attr(type_, results)] if type_.is_static else None
    return [results[0]] if results[0].type is type_ else None


def folder(function: Callable[..., float | None] | None, simplify: Folder | None = None) -> Folder:
    """Folds constants by `function`, and anything else by `simplify`."""

    def fold(op: ir.Operation, constants: Constants) -> Folded:
        folded = fold_elements(function, constants, op.result.type) if function else None
        return folded or (simplify(op, constants) if simplify else None)

    return fold


def filled(value: Scalar, type_: ir.Type) -> list[ir.Attribute] | None:
    """A folder's result that has `value` in each element of `type_`."""
    if isinstance(type_, ir.ShapedType):
        return [ir.dense_attr(type_, [value])] if type_.is_static else None
    return [value] if value.type is type_ else None


def fold_identity(op: ir.Operation, _: Constants) -> Folded:
    """For a cast or a reshape that changes nothing."""
    return op.operands[:1] if op.operands[0].type is op.result.type else None


def undoes(*names: str) -> Folder:
    """For an op that gives back the operand of one of `names`."""

    def fold(op: ir.Operation, constants: Constants) -> Folded:
        inner = op.operands[0].op
        if inner and inner.name in names and inner.operands[0].type is op.result.type:
            return inner.operands[:1]
        return None

    return fold
