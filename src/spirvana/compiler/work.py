"""Estimates how many operations one invocation of a kernel performs.

The runtime cuts long work into parts by this, before a display driver's watchdog resets the device.
It may be wrong by a small factor. Each loop multiplies its body's operations by its trips:

    scf.for %k = %c0 to %n step %c4 { 20 operations }    →    20 * ceildiv(n, 4)
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from spirvana import ir
from spirvana.dialects.gpu import build as gpu
from spirvana.lowering.entry.abi import ArgumentSlot
from spirvana.plan import Apply, Expr

# With fewer operations than this in a launch, no device needs it cut.
_ALWAYS_SHORT = 2 * 10**9
# For what depends on data, or on an expression that is too deep to be worth following.
_GUESSED_TRIPS = 64
_GUESSED_SIZE = 256
_MAX_DEPTH = 8
_MAX_TERMS = 8
_MAX_FACTORS = 4
_HIGHEST = 2**62

_WEIGHTS = {
    "arith.constant": 0,
    "func.call": 100,
    "gpu.subgroup_mma_compute": 32,
    **dict.fromkeys(("memref.load", "memref.store"), 4),
}
_MATH_WEIGHT = 10
_CASTS = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui")
_IDS = ("gpu.thread_id", "gpu.block_id", "gpu.global_id", "gpu.subgroup_id", "gpu.lane_id")
_SIZES = ("gpu.block_dim", "gpu.grid_dim", "gpu.subgroup_size")
# Bounds are taken as signed, which they are unless they are enormous.
_OPERATORS = {
    **{f"arith.{name}": name for name in ("addi", "subi", "muli")},
    **{
        f"arith.{name}{sign}i": f"{name}si"
        for name in ("min", "max", "div", "ceildiv")
        for sign in "su"
    },
}
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "addi": int.__add__,
    "subi": int.__sub__,
    "muli": int.__mul__,
    "minsi": min,
    "maxsi": max,
    "divsi": int.__floordiv__,
    "ceildivsi": lambda a, b: -(-a // b),
}

# The operations that run once for each trip of some loops, by those loops' trips that vary.
Terms = Counter[tuple[Expr, ...]]


def estimate(kernel: ir.Operation) -> Expr:
    """Its variables stand for the kernel's arguments, until `in_terms_of_slots` renames them."""
    terms: Terms = Counter()
    _count(kernel.regions[0], (), 1, terms)
    total: Expr = 0
    for loops, count in terms.most_common(_MAX_TERMS):
        term: Expr = min(count, _HIGHEST)
        for trips in loops:
            term = _apply("muli", term, trips)
        total = _apply("addi", total, term)
    return total


def may_be_long(work: Expr, launches: Sequence[ir.Operation]) -> bool:
    if not launches or not isinstance(work, int):
        return True
    for launch in launches:
        sizes = [ir.constant_int(x) for x in (*gpu.grid_sizes(launch), *gpu.block_sizes(launch))]
        if None in sizes or work * math.prod(filter(None, sizes)) > _ALWAYS_SHORT:
            return True
    return False


def in_terms_of_slots(work: Expr, slots: Sequence[ArgumentSlot]) -> Expr:
    """Calls each variable by its number among the scalars that a launch gives."""
    given = [slot for slot in slots if slot.argument is not None]
    names = {f"{x.role} {x.argument} {x.axis}": str(number) for number, x in enumerate(given)}
    return _renamed(work, names)


def _renamed(expr: Expr, names: Mapping[str, str]) -> Expr:
    if isinstance(expr, Apply):
        return _apply(expr.op, *(_renamed(operand, names) for operand in expr.operands))
    return names.get(expr, _GUESSED_SIZE) if isinstance(expr, str) else expr


def _count(region: ir.Region, varying: tuple[Expr, ...], times: int, terms: Terms) -> None:
    total = 0
    for op in (op for block in region.blocks for op in block.ops):
        total += _weight(op)
        if not op.regions:
            continue
        trips = _trips(op)
        if not isinstance(trips, int) and len(varying) == _MAX_FACTORS:
            trips = _GUESSED_TRIPS
        for inner in op.regions:
            if isinstance(trips, int):
                _count(inner, varying, times * trips, terms)
            else:
                _count(inner, (*varying, trips), times, terms)
    terms[varying] += total * times


def _weight(op: ir.Operation) -> int:
    weight = _WEIGHTS.get(op.name, _MATH_WEIGHT if op.name.startswith("math.") else 1)
    is_arithmetic = op.name.startswith(("arith.", "math.", "vector.fma", "vector.load"))
    type_ = op.results[0].type if is_arithmetic else None
    return weight * math.prod(type_.shape) if isinstance(type_, ir.VectorType) else weight


def _trips(op: ir.Operation) -> Expr:
    """Of the first invocation. Both arms of a branch count."""
    if op.name != "scf.for":
        return _GUESSED_TRIPS if op.name == "scf.while" else 1
    lower, upper, step = (_value(bound, 0) for bound in op.operands[:3])
    if upper is None or step is None:
        return _GUESSED_TRIPS
    return _apply("maxsi", _apply("ceildivsi", _apply("subi", upper, lower or 0), step), 1)


def _value(value: ir.Value, depth: int) -> Expr | None:
    op = value.op
    if op is None:
        owner = value.owner.op if isinstance(value.owner, ir.Block) else None
        return f"scalar {value.index} 0" if owner and owner.name == "gpu.func" else None
    if op.name in _IDS or op.name in _SIZES:
        return 0 if op.name in _IDS else _GUESSED_SIZE
    if op.name == "memref.dim" and op.operands[0].op is None:
        return f"size {op.operands[0].index} {ir.constant_int(op.operands[1])}"
    if op.name in _CASTS:
        return _value(op.operands[0], depth)
    if op.name not in _OPERATORS or depth == _MAX_DEPTH:
        return ir.constant_int(value)
    left, right = (_value(operand, depth + 1) for operand in op.operands)
    if left is not None and right is not None:
        return _apply(_OPERATORS[op.name], left, right)
    # One side of a minimum still bounds it.
    return (right if left is None else left) if _OPERATORS[op.name] == "minsi" else None


def _apply(op: str, left: Expr, right: Expr) -> Expr:
    if "div" in op:
        right = _apply("maxsi", right, 1)
    if isinstance(left, int) and isinstance(right, int):
        return max(-_HIGHEST, min(_FOLDS[op](left, right), _HIGHEST))
    if right == (1 if op in ("muli", "divsi", "ceildivsi") else 0) and op not in ("minsi", "maxsi"):
        return left
    return right if left == 0 and op == "addi" else Apply(op, (left, right))
