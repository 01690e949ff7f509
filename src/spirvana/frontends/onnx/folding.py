"""Arithmetic on small tensors that the host knows. Ops that only move elements fold themselves."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spirvana import ir
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.values import MOST_FOLDED, Known, is_nonnegative, quotient
from spirvana.frontends.tensors import Scalar

_FOLDED_TYPES = (ir.I1, ir.I32, ir.I64, ir.F32, ir.F64)
_GREATEST_INDEX = 2**31 - 1


def _divide(a: Any, b: Any) -> Any:
    """Integers round towards zero."""
    if isinstance(a, float):
        return np.float64(a) / b
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    if is_nonnegative(a) and is_nonnegative(b):
        return quotient([a], [b])
    return a / b


def _equal(a: Any, b: Any) -> Any:
    if not isinstance(a, Scalar) and not isinstance(b, Scalar):
        return a == b
    for size, number in ((a, b), (b, a)):
        if isinstance(number, int) and number < 0 and is_nonnegative(size):
            return False
    return a is b or tb.compare("eq", a, b)


def _extreme(choose: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def fold(*terms: Any) -> Any:
        has_nan = any(isinstance(term, float) and math.isnan(term) for term in terms)
        return math.nan if has_nan else functools.reduce(choose, terms)

    return fold


# Each takes Python numbers, and sizes that are known only at run time.
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": _divide,
    "Neg": operator.neg,
    "Abs": abs,
    "Min": _extreme(tb.minimum),
    "Max": _extreme(tb.maximum),
    "And": operator.and_,
    "Or": operator.or_,
    "Not": lambda a: a ^ True,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Sqrt": np.sqrt,
    "Reciprocal": lambda a: _divide(1.0, a),
    "Where": tb.select,
}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    "Equal": _equal,
    "Less": operator.lt,
    "LessOrEqual": operator.le,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
}


def can_fold(operands: Sequence[Any]) -> bool:
    if not all(isinstance(x, Known) and x.is_small for x in operands):
        return False
    if not all(operand.element in _FOLDED_TYPES for operand in operands):
        return False
    if all(operand.is_constant for operand in operands):
        return True
    # A size that is not constant has only 32 bits in a kernel, and meets no floats.
    numbers = [x for operand in operands for x in operand.array.ravel().tolist()]
    return all(
        isinstance(x, Scalar) or (isinstance(x, int) and abs(x) <= _GREATEST_INDEX) for x in numbers
    )


def apply(function: Callable[..., Any], operands: Sequence[Known], element: ir.Type) -> Known:
    """`function` on the broadcast elements. Constant integers wrap around, as on a device."""
    arrays = np.broadcast_arrays(*(operand.array for operand in operands))
    results = list(map(function, *(array.ravel().tolist() for array in arrays)))
    if element in (ir.I32, ir.I64):
        results = [
            x if isinstance(x, Scalar) else ir.integer_attr(x, element).value for x in results
        ]
    return Known(np.array(results, object).reshape(arrays[0].shape), element)


def fold(op_type: str, operands: Sequence[Any]) -> Known | None:
    """The result of an elementwise op, if the host can and should find it."""
    function = _ARITHMETIC.get(op_type) or _COMPARISONS.get(op_type)
    if function is None or not can_fold(operands):
        return None
    if math.prod(np.broadcast_shapes(*(operand.shape for operand in operands))) > MOST_FOLDED:
        return None
    element = ir.I1 if op_type in _COMPARISONS else operands[-1].element
    if op_type == "Where" and element is ir.I1 and not operands[0].is_constant:
        return None
    if op_type == "Div" and 0 in operands[1].array.ravel().tolist():
        return None
    with np.errstate(all="ignore"):
        return apply(function, operands, element)
