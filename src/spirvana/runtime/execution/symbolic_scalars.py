"""The host's typed arithmetic on operands that may be symbols.

The usual operators on sizes go on the tape as Python's own, with the ranges in which the two agree.
Any other goes there as a call of `scalars.apply`, which is exact but slow.
"""

import operator
import struct
from collections.abc import Sequence
from functools import cache
from typing import Any

from spirvana.plan import ITEM_SIZES
from spirvana.runtime.execution import scalars
from spirvana.runtime.execution.scalars import Scalar
from spirvana.runtime.execution.symbols import Function, Symbol, sample

_RANGES = {
    "i1": (0, 1),
    "i32": (-(2**31), 2**31 - 1),
    "i64": (-(2**63), 2**63 - 1),
    "index": (-(2**63), 2**63 - 1),
}
_ORDERS = ("lt", "le", "gt", "ge")


def _divide_up(a: int, b: int) -> int:
    return -(-a // b)


# Right unless the result wraps around. A cast adds 0.
_ON_ANY_SIGN: dict[str, Function] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "maxsi": max,
    "minsi": min,
    "floordivsi": operator.floordiv,
    "ceildivsi": _divide_up,
    "cmpi.eq": operator.eq,
    "cmpi.ne": operator.ne,
    **{f"cmpi.s{order}": getattr(operator, order) for order in _ORDERS},
    **dict.fromkeys(("index_cast", "extsi", "trunci"), operator.add),
}
# Right if also no operand is negative. An `i1` is 0 or 1 here, so it has only these.
_ON_NATURALS: dict[str, Function] = {
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "maxui": max,
    "minui": min,
    "divui": operator.floordiv,
    "ceildivui": _divide_up,
    "remui": operator.mod,
    **{f"cmpi.u{order}": getattr(operator, order) for order in _ORDERS},
    **dict.fromkeys(("index_castui", "extui"), operator.add),
}
_UNSIGNED_TWINS = {"divsi": "divui", "remsi": "remui"}


def apply(op: str, operands: Sequence[Any], dtype: str, operand_dtype: str) -> Any:
    """`scalars.apply`, which gives a symbol if an operand is one."""
    if Symbol not in map(type, operands):
        return scalars.apply(op, operands, dtype, operand_dtype)
    result = scalars.apply(op, [sample(each) for each in operands], dtype, operand_dtype)
    if op == "select":
        return _select(*operands, dtype=dtype)
    if len(operands) > 2 or isinstance(result, complex):
        return scalars.apply(op, [fixed(each) for each in operands], dtype, operand_dtype)
    tape = next(each.tape for each in operands if type(each) is Symbol)
    left, right = (*operands, 0)[:2]
    function = _plain_function(op, operands, dtype, operand_dtype)
    if function is None or function(sample(left), sample(right)) != result:
        return tape.compute(_exact_function(op, len(operands), dtype, operand_dtype), left, right)
    is_cast = len(operands) == 1
    symbol: Any = left if is_cast else tape.compute(function, left, right)
    symbol.keep_within(*_RANGES[dtype])
    return symbol


def _plain_function(
    op: str, operands: Sequence[Any], dtype: str, operand_dtype: str
) -> Function | None:
    """Python's operator, if it can stand in. The operands are then held to where it can."""
    if dtype not in _RANGES or operand_dtype not in _RANGES:
        return None
    lowest, highest = _RANGES[operand_dtype]
    if operand_dtype == "i1":
        function = _ON_NATURALS.get(op)
    elif op in _ON_ANY_SIGN:
        function = _ON_ANY_SIGN[op]
    else:
        function, lowest = _ON_NATURALS.get(_UNSIGNED_TWINS.get(op, op)), 0
    if function is None or not all(lowest <= sample(each) <= highest for each in operands):
        return None
    for operand in operands:
        if type(operand) is Symbol:
            operand.keep_within(lowest, highest)
    return function


@cache
def _exact_function(op: str, arity: int, dtype: str, operand_dtype: str) -> Function:
    return lambda *operands: scalars.apply(op, operands[:arity], dtype, operand_dtype)


def _select(condition: Any, then: Any, otherwise: Any, *, dtype: str) -> Any:
    """Between integers it is arithmetic, so that one trace serves both outcomes."""
    if type(condition) is Symbol and dtype in _RANGES and is_integer(condition):
        then, otherwise = convert(then, dtype), convert(otherwise, dtype)
        one_or_zero = condition.tape.compute(operator.ne, condition, 0)
        return otherwise + one_or_zero * (then - otherwise)
    return convert(then if is_true_now(condition) else otherwise, dtype)


def is_integer(value: Any) -> bool:
    return isinstance(sample(value), int)


def is_true_now(condition: Any) -> bool:
    """Limits the trace to this outcome."""
    return bool(condition if is_integer(condition) else fixed(condition))


def convert(value: Any, dtype: str) -> Any:
    """`scalars.convert`, which gives a symbol for a symbol."""
    if type(value) is not Symbol:
        return scalars.convert(value, dtype)
    lowest, highest = _RANGES.get(dtype, (0, -1))
    if is_integer(value) and lowest <= value.value <= highest:
        value.keep_within(lowest, highest)
        return value
    if dtype.startswith("complex"):
        return scalars.convert(fixed(value), dtype)
    return value.tape.compute(scalars.convert, _as_number(value), dtype)


def _as_number(value: Symbol) -> Symbol:
    """Comparisons leave Python's booleans on the tape."""
    return value.tape.compute(operator.add, value, 0) if is_integer(value) else value


def fixed(value: Any) -> Scalar:
    """A plain number. This limits the trace to calls that have the same one here."""
    if type(value) is not Symbol:
        return value  # type: ignore[no-any-return]
    if is_integer(value):
        return int(value)
    int(value.tape.compute(_bits, value, "f64"))
    return float(value.value)


def words(value: Symbol, dtype: str) -> list[Any]:
    """The unsigned 32-bit words of a value whose dtype has 4 or 8 bytes."""
    count = ITEM_SIZES[dtype] // 4
    if dtype in _RANGES and is_integer(value) and 0 <= value.value < 2**31:
        value.keep_within(0, 2**31 - 1)
        return [value, 0][:count]
    bits = value.tape.compute(_bits, _as_number(value), dtype)
    return [bits] if count == 1 else [bits % 2**32, bits // 2**32]


def _bits(value: Scalar, dtype: str) -> int:
    return int.from_bytes(scalars.to_bytes(value, dtype), "little")


def pack_words(values: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)
