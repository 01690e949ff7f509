"""Estimates how many operations one invocation of a kernel performs.

The runtime cuts long work into parts by this, before a display driver's watchdog resets the device.
It may be wrong by a small factor. Each loop multiplies its body's operations by its trips:

    scf.for %k = %c0 to %n step %c4 { 20 operations }    →    20 * ceildiv(n, 4)
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from spirvana import ir, target
from spirvana.dialects.gpu import build as gpu
from spirvana.lowering.entry.abi import ArgumentSlot
from spirvana.lowering.numbers.representation import scalar_of
from spirvana.plan import Apply, Expr

# With fewer operations than this in a launch, no device needs it cut.
_ALWAYS_SHORT = 2 * 10**9
# For what depends on data, or on an expression that is too deep to be worth following.
_GUESSED_TRIPS = 64
_GUESSED_SIZE = 256
_MAX_DEPTH = 8
_MAX_TERMS = 8
_MAX_FACTORS = 4
_MAX_CALL_DEPTH = 8
_HIGHEST = 2**62

_WEIGHTS = {
    "arith.constant": 0,
    "func.call": 100,
    "gpu.subgroup_mma_compute": 32,
    **dict.fromkeys(("memref.load", "memref.store"), 4),
    # Those on one address take turns.
    **dict.fromkeys(("memref.atomic_rmw", "memref.generic_atomic_rmw"), 100),
}
_MATH_WEIGHT, _F64_MATH_WEIGHT = 10, 40
# Consumer GPUs compute in f64 at a 16th to a 64th of their rate, of which we assume only a part.
_F64_FACTOR, _EMULATED_F64_FACTOR = 8, 200
# No GPU has an instruction for these.
_DIVISIONS = {
    f"arith.{name}{sign}i" for name in ("div", "rem", "ceildiv", "floordiv") for sign in "su"
}
_DIVISION_WEIGHT, _I64_DIVISION_WEIGHT = 10, 200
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
# What is known of a function's arguments.
Arguments = Mapping[ir.Value, Expr | None]


def estimate(kernel: ir.Operation) -> Expr:
    """Its variables stand for the kernel's arguments, until `in_terms_of_slots` renames them."""
    arguments = {
        value: f"scalar {value.index} 0" for value in kernel.regions[0].blocks[0].arguments
    }
    has_f64 = "Float64" in target.lookup(kernel).capabilities
    terms = _Tally(_F64_FACTOR if has_f64 else _EMULATED_F64_FACTOR).of(kernel, arguments)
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


class _Tally:
    """Counts the operations of a function, with those of the functions that it calls."""

    def __init__(self, f64_factor: int) -> None:
        self._f64_factor = f64_factor
        self._callees: dict[tuple[ir.Operation, tuple[Expr | None, ...]], Terms] = {}
        self._call_depth = 0

    def of(self, op: ir.Operation, arguments: Arguments) -> Terms:
        """One run through each of its regions."""
        terms: Terms = Counter()
        blocks = [block for region in op.regions for block in region.blocks]
        for inner in (inner for block in blocks for inner in block.ops):
            terms[()] += self._weight(inner)
            if inner.name == "func.call":
                terms.update(self._of_callee(inner, arguments))
            elif inner.regions:
                terms.update(_repeated(self.of(inner, arguments), _trips(inner, arguments)))
        return terms

    def _of_callee(self, call: ir.Operation, arguments: Arguments) -> Terms:
        callee = ir.lookup_symbol(call, call.attr("callee", ir.SymbolRefAttr))
        if not callee or not callee.regions[0].blocks or self._call_depth == _MAX_CALL_DEPTH:
            return Counter()
        given = tuple(_value(operand, arguments, 0) for operand in call.operands)
        if (callee, given) not in self._callees:
            self._call_depth += 1
            its_own = dict(zip(callee.regions[0].blocks[0].arguments, given, strict=True))
            self._callees[callee, given] = self.of(callee, its_own)
            self._call_depth -= 1
        return self._callees[callee, given]

    def _weight(self, op: ir.Operation) -> int:
        if not op.name.startswith(("arith.", "math.", "complex.", "vector.fma", "vector.load")):
            return _WEIGHTS.get(op.name, 1)
        type_, is_math = op.results[0].type, op.name.startswith(("math.", "complex."))
        element = scalar_of(type_)
        if op.name in _DIVISIONS and element is ir.I64:
            weight = _I64_DIVISION_WEIGHT
        elif op.name in _DIVISIONS and ir.constant_int(op.operands[1]) is None:
            weight = _DIVISION_WEIGHT
        elif element is ir.F64 and op.name not in ("arith.constant", "arith.select", "vector.load"):
            weight = self._f64_factor * (_F64_MATH_WEIGHT if is_math else 1)
        else:
            weight = _WEIGHTS.get(op.name, _MATH_WEIGHT if is_math else 1)
        return weight * math.prod(type_.shape) if isinstance(type_, ir.VectorType) else weight


def _repeated(body: Terms, trips: Expr) -> Terms:
    terms: Terms = Counter()
    for loops, count in body.items():
        if isinstance(trips, int) or len(loops) == _MAX_FACTORS:
            terms[loops] += count * (trips if isinstance(trips, int) else _GUESSED_TRIPS)
        else:
            terms[trips, *loops] += count
    return terms


def _trips(op: ir.Operation, arguments: Arguments) -> Expr:
    """Of the first invocation. Both arms of a branch count."""
    if op.name != "scf.for":
        return _GUESSED_TRIPS if op.name == "scf.while" else 1
    lower, upper, step = (_value(bound, arguments, 0) for bound in op.operands[:3])
    if upper is None or step is None:
        return _GUESSED_TRIPS
    return _apply("maxsi", _apply("ceildivsi", _apply("subi", upper, lower or 0), step), 1)


def _value(value: ir.Value, arguments: Arguments, depth: int) -> Expr | None:
    op = value.op
    if op is None:
        return arguments.get(value)
    if op.name in _IDS or op.name in _SIZES:
        return 0 if op.name in _IDS else _GUESSED_SIZE
    if op.name == "memref.dim" and isinstance(buffer := arguments.get(op.operands[0]), str):
        return f"size {buffer.split()[1]} {ir.constant_int(op.operands[1])}"
    if op.name in _CASTS:
        return _value(op.operands[0], arguments, depth)
    if op.name not in _OPERATORS or depth == _MAX_DEPTH:
        return ir.constant_int(value)
    left, right = (_value(operand, arguments, depth + 1) for operand in op.operands)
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
