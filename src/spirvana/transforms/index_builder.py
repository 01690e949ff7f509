"""Builds the `arith` and `scf` ops that several transforms need."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.arith.folds import INTEGER_PREDICATES
from spirvana.dialects.common.folding import constant_int
from spirvana.ir import (
    I1,
    INDEX,
    Block,
    Builder,
    Operation,
    Region,
    Type,
    Value,
    integer_attr,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

_BOUNDED_OPS = (
    *("arith.minsi", "index.mins", "arith.maxsi", "index.maxs"),
    *("arith.select", "arith.addi", "arith.muli"),
)
_BOUND_DEPTH = 8


def constant(builder: Builder, number: int, type_: Type = INDEX) -> Value:
    return builder.value("arith.constant", (), type_, value=integer_attr(number, type_))


def arith(builder: Builder, name: str, a: Value, b: Value | int) -> Value:
    operands = (a, constant(builder, b, a.type) if isinstance(b, int) else b)
    return builder.value(f"arith.{name}", operands, a.type)


def fold_left(builder: Builder, name: str, values: Iterable[Value]) -> Value:
    result, *others = values
    for value in others:
        result = arith(builder, name, result, value)
    return result


def compare(builder: Builder, predicate: str, a: Value, b: Value | int) -> Value:
    operands = (a, constant(builder, b, a.type) if isinstance(b, int) else b)
    return builder.value(
        "arith.cmpi", operands, I1, predicate=integer_attr(INTEGER_PREDICATES.index(predicate))
    )


def select(builder: Builder, condition: Value, a: Value, b: Value) -> Value:
    return a if a is b else builder.value("arith.select", (condition, a, b), a.type)


def upper_bound(
    value: Value, scope: Operation | None = None, depth: int = _BOUND_DEPTH
) -> int | None:
    """A constant that an integer never exceeds, as a tile's size has. Only ops in `scope` count."""
    op = value.op
    if op is None or not depth:
        return None
    if not op.operands:
        return constant_int(value)
    if op.name not in _BOUNDED_OPS or (scope and scope not in op.ancestors()):
        return None
    bounds = [upper_bound(operand, scope, depth - 1) for operand in op.operands[-2:]]
    known = [bound for bound in bounds if bound is not None]
    if op.name in ("arith.minsi", "index.mins"):
        return min(known, default=None)
    if len(known) < len(bounds):
        return None
    if op.name == "arith.muli":
        is_scaling = any((constant_int(operand) or 0) > 0 for operand in op.operands)
        return known[0] * known[1] if is_scaling else None
    return sum(known) if op.name == "arith.addi" else max(known)


def inline_copy(builder: Builder, source: Block, arguments: Sequence[Value]) -> list[Value]:
    """Copies all of a block but its terminator, and gives the copies of what that takes."""
    values = dict(zip(source.arguments, arguments, strict=True))
    for op in source.ops[:-1]:
        builder.insert(op.clone(values))
    return [values.get(value, value) for value in source.terminator.operands]


def for_loop(
    builder: Builder,
    bounds: Sequence[Value],
    inits: Sequence[Value],
    body: Callable[[Value, Sequence[Value]], Sequence[Value]],
) -> Sequence[Value]:
    types = [value.type for value in inits]
    with builder.inside(Block([INDEX, *types])) as block:
        builder.create("scf.yield", body(block.arguments[0], block.arguments[1:]))
    return builder.create("scf.for", [*bounds, *inits], types, None, [Region([block])]).results


def for_nest(
    builder: Builder,
    axes: Sequence[Sequence[Value]],
    inits: Sequence[Value],
    body: Callable[[list[Value], Sequence[Value]], Sequence[Value]],
) -> Sequence[Value]:
    """An `scf.for` for each axis, the first outermost. `body` gets all the counters."""

    def nest(counters: list[Value], carried: Sequence[Value]) -> Sequence[Value]:
        if len(counters) == len(axes):
            return body(counters, carried)
        bounds = axes[len(counters)]
        return for_loop(builder, bounds, carried, lambda i, values: nest([*counters, i], values))

    return nest([], inits)


def if_then(builder: Builder, condition: Value, body: Callable[[], object]) -> None:
    with builder.inside(Block()) as block:
        body()
        builder.create("scf.yield")
    builder.create("scf.if", [condition], (), None, [Region([block]), Region()])


def take_region(region: Region) -> Region:
    blocks, region.blocks = region.blocks, []
    return Region(blocks)
