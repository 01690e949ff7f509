"""What the integer ops of `arith` and `math` compute, on Python's integers.

MLIR's integers have no sign: each op says how it reads their bits. So an operand may be given in
either reading, and the caller wraps the result to its type. `is_defined` tells where MLIR promises
no result, and each caller decides what to do there: a folder leaves the op, the host computes on.
"""

import operator
from collections.abc import Callable, Sequence

from spirvana.scalars.predicates import INTEGER_PREDICATES, RELATIONS


def unsigned(value: int, width: int) -> int:
    """The low `width` bits of `value`, as a number that is not negative."""
    return value & ((1 << width) - 1)


def signed(value: int, width: int) -> int:
    """The low `width` bits of `value`, as a number in two's complement."""
    half = (1 << width) >> 1
    return unsigned(value + half, width) - half


def divide_toward_zero(a: int, b: int) -> int:
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def _divide_up(a: int, b: int) -> int:
    return -(-a // b)


def _count(amount: int) -> int:
    """Of a shift. One past the width is undefined, and must only not exhaust the memory."""
    return amount if 0 <= amount < 1 << 16 else amount & 63


_ON_SIGNED: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": divide_toward_zero,
    "ceildivsi": _divide_up,
    "floordivsi": operator.floordiv,
    "remsi": lambda a, b: a - b * divide_toward_zero(a, b),
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": lambda a, b: a << _count(b),
    "shrsi": lambda a, b: a >> _count(b),
    "maxsi": max,
    "minsi": min,
    "absi": abs,
    **dict.fromkeys(("extsi", "trunci", "index_cast", "sitofp"), int),
    **{f"cmpi.{name}": RELATIONS[name[-2:]] for name in INTEGER_PREDICATES if name[0] != "u"},
}
_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    "divui": operator.floordiv,
    "ceildivui": _divide_up,
    "remui": operator.mod,
    "shrui": lambda a, b: a >> _count(b),
    "maxui": max,
    "minui": min,
    "ctpop": int.bit_count,
    **dict.fromkeys(("extui", "index_castui", "uitofp"), int),
    **{f"cmpi.{name}": RELATIONS[name[-2:]] for name in INTEGER_PREDICATES if name[0] == "u"},
}
_ON_BITS: dict[str, Callable[[int, int], int]] = {
    "ctlz": lambda bits, width: width - bits.bit_length(),
    "cttz": lambda bits, width: (bits & -bits).bit_length() - 1 if bits else width,
}

OPS = frozenset({*_ON_SIGNED, *_ON_UNSIGNED, *_ON_BITS})
"""Names without the dialect. A comparison has its predicate after a dot: `cmpi.slt`."""

_SHIFTS = ("shli", "shrsi", "shrui")
_SIGNED_QUOTIENTS = ("divsi", "ceildivsi", "floordivsi")
_DIVISIONS = (*_SIGNED_QUOTIENTS, "remsi", "divui", "ceildivui", "remui")


def apply(op: str, operands: Sequence[int], width: int) -> int:
    """The result, not yet wrapped, for operands of `width` bits. May raise ZeroDivisionError."""
    if op in _ON_SIGNED:
        return _ON_SIGNED[op](*[signed(operand, width) for operand in operands])
    if op in _ON_UNSIGNED:
        return _ON_UNSIGNED[op](*[unsigned(operand, width) for operand in operands])
    return _ON_BITS[op](unsigned(operands[0], width), width)


def is_defined(op: str, operands: Sequence[int], width: int) -> bool:
    """False for a division by zero, a quotient that overflows, and a shift by the width or more."""
    if op in _SHIFTS:
        return unsigned(operands[1], width) < width
    if op in _DIVISIONS and unsigned(operands[1], width) == 0:
        return False
    return op not in _SIGNED_QUOTIENTS or apply(op, operands, width) < 1 << (width - 1)
