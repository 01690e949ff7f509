"""The `scf` dialect. Carried values are block arguments, which serialize as OpPhi."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from spirvana.errors import UnsupportedError
from spirvana.ir import (
    DYNAMIC_INDEX,
    INDEX,
    ArrayAttr,
    Attribute,
    EnumAttr,
    IntegerType,
    Operation,
    Type,
    Value,
)
from spirvana.lowering.conversion.iter_args import IterArgs
from spirvana.lowering.memory import addresses
from spirvana.lowering.patterns.gpu import ids

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from spirvana.lowering.context import ConversionPattern, Lowered, LoweringContext

    Bounds = tuple[Value, Value, Value]


def _if(ctx: LoweringContext, op: Operation) -> None:
    joined = IterArgs(ctx, op.results)
    arms = [joined.arm(partial(ctx.lower_region, r)) for r in op.regions if r.blocks]
    ctx.set_all(op.results, joined.rebuild(ctx.if_(ctx.get(op.operands[0]), *arms)))


def _index_switch(ctx: LoweringContext, op: Operation) -> None:
    joined = IterArgs(ctx, op.results)
    default, *arms = (joined.arm(partial(ctx.lower_region, region)) for region in op.regions)
    reach = 1 << (ctx.index_width - 1)
    cases = {n: arm for n, arm in zip(op.ints("cases"), arms, strict=True) if -reach <= n < reach}
    results = ctx.switch(ctx.get(op.operands[0]), {**cases}, default)
    ctx.set_all(op.results, joined.rebuild(results))


def _execute_region(ctx: LoweringContext, op: Operation) -> None:
    ctx.set_all(op.results, ctx.lower_region(op.regions[0]))


def _advance(ctx: LoweringContext, counter: Value, bounds: Bounds, type_: Type) -> Value:
    """The next value of a counter, which stops at the bound where the step would wrap it around."""
    numbers, (_, stop, step) = ctx.numbers, bounds
    following = numbers.combine("add", counter, step, type_)
    if not isinstance(type_, IntegerType) or ctx.known(step) == 1:
        return following
    known_stop, known_step = ctx.known(stop), ctx.known(step)
    room = (1 << (type_.width - 1)) - known_step if isinstance(known_step, int) else 0
    if isinstance(known_stop, int) and 0 <= known_stop < room < 1 << (type_.width - 1):
        return following
    negated = numbers.combine("mul", counter, numbers.constant(type_, -1), type_)
    fits = numbers.compare("ult", step, numbers.combine("add", stop, negated, type_), type_)
    return numbers.select(fits, following, stop, type_)


def _control(loop: Operation) -> Attribute | None:
    """MLIR allows no attribute named `spirv.loop_control`, so any name will do."""
    controls = (a for a in loop.attributes.values() if isinstance(a, EnumAttr))
    return next((control for control in controls if control.name == "spirv.loop_control"), None)


def _for(ctx: LoweringContext, op: Operation) -> None:
    start, stop, step = (ctx.get(value) for value in op.operands[:3])
    type_ = op.operands[0].type
    predicate = "ult" if "unsignedCmp" in op.attributes else "slt"
    joined = IterArgs(ctx, op.body.arguments[1:]).look_ahead()

    def test(values: list[Value]) -> tuple[Value, list[Value]]:
        return ctx.numbers.compare(predicate, values[0], stop, type_), values

    def iterate(values: list[Value]) -> list[Value]:
        yielded = ctx.lower_region(op.regions[0], [values[0], *joined.rebuild(values[1:])])
        return [_advance(ctx, values[0], (start, stop, step), type_), *joined.flatten(yielded)]

    inits = [start, *joined.flatten(ctx.get_all(op.operands[3:]))]
    with ctx.barriers.loop():
        results = ctx.loop(inits, test, iterate, _control(op))
    ctx.set_all(op.results, joined.rebuild(results[1:]))


def _while(ctx: LoweringContext, op: Operation) -> None:
    entering, leaving = IterArgs(ctx, op.body.arguments).look_ahead(), IterArgs(ctx, op.results)

    def before(values: list[Value]) -> tuple[Value, list[Value]]:
        condition, *forwarded = ctx.lower_body(op.regions[0], entering.rebuild(values)).operands
        return ctx.get(condition), leaving.flatten(ctx.get_all(forwarded))

    def after(values: list[Value]) -> list[Value]:
        return entering.flatten(ctx.lower_region(op.regions[1], leaving.rebuild(values)))

    inits = entering.flatten(ctx.get_all(op.operands))
    with ctx.barriers.loop():
        results = ctx.loop(inits, before, after, _control(op))
    ctx.set_all(op.results, leaving.rebuild(results))


def _nest(
    ctx: LoweringContext,
    bounds: Sequence[Bounds],
    inits: Sequence[Value],
    body: Callable[[list[Lowered], Sequence[Value]], Sequence[Value]],
) -> Sequence[Value]:
    def level(counters: list[Lowered], values: Sequence[Value]) -> Sequence[Value]:
        if len(counters) == len(bounds):
            return body(counters, values)
        return ctx.for_(*bounds[len(counters)], values, lambda i, v: level([*counters, i], v))

    with ctx.barriers.loop():
        return level([], inits)


def _parallel(ctx: LoweringContext, op: Operation) -> None:
    """Inside a kernel the grid is taken, so one invocation runs all the iterations."""
    rank, operands = len(op.body.arguments), ctx.operands(op)
    bounds = [(operands[i], operands[rank + i], operands[2 * rank + i]) for i in range(rank)]

    def body(counters: list[Lowered], sums: Sequence[Value]) -> list[Value]:
        reduce = ctx.lower_body(op.regions[0], counters)
        parts = zip(reduce.regions, sums, ctx.operands(reduce), strict=True)
        return [ctx.get(ctx.lower_body(region, pair).operands[0]) for region, *pair in parts]

    ctx.set_all(op.results, _nest(ctx, bounds, operands[3 * rank :], body))


def _mapping(op: Operation) -> list[str]:
    mapping = op.attributes.get("mapping")
    return [str(item) for item in mapping.values] if isinstance(mapping, ArrayAttr) else []


def _forall(ctx: LoweringContext, op: Operation) -> None:
    """A mapping shares the iterations among blocks or threads, unless an outer loop has done so."""
    if op.results:
        raise UnsupportedError("shared tensor outputs must be bufferized first")
    dynamic = iter(ctx.operands(op))
    starts, stops, steps = (
        [next(dynamic) if n == DYNAMIC_INDEX else addresses.value(ctx, n) for n in op.ints(name)]
        for name in ("staticLowerBound", "staticUpperBound", "staticStep")
    )
    bounds = list(zip(starts, stops, steps, strict=True))
    names = _mapping(op)

    def body(counters: list[Lowered], _: Sequence[Value]) -> list[Value]:
        ctx.lower_body(op.regions[0], counters)
        return []

    level, axes = ids.parse_mapping(names) if names else ("", None)
    enclosing = [o for start in (op, *ctx.calls) for o in start.ancestors() if o.name == op.name]
    taken = {ids.parse_mapping(outer)[0] for outer in map(_mapping, enclosing) if outer}
    if not level or level in taken or "thread" in taken:
        _nest(ctx, bounds, (), body)
        return
    if level == "thread":
        ctx.barriers.emit()
    if axes is None:
        _spread_linearly(ctx, bounds, ids.linear_place(ctx, level), body)
    else:
        places = [ids.place(ctx, level, axis) for axis in axes]
        shares = [_share(ctx, *pair) for pair in zip(bounds, places, strict=True)]
        # Along an axis that the mapping leaves out, only the first takes part.
        idle = [ids.place(ctx, level, axis)[0] for axis in range(3) if axis not in axes]
        active = ctx.test("spirv.IEqual", _sum(ctx, idle), addresses.value(ctx, 0))
        ctx.if_(active, lambda: _nest(ctx, shares, (), body))
    if level == "thread":
        ctx.barriers.emit()


def _sum(ctx: LoweringContext, terms: Sequence[addresses.Index]) -> Value:
    total: addresses.Index = 0
    for term in terms:
        total = addresses.add(ctx, total, term)
    return addresses.value(ctx, total)


def _share(
    ctx: LoweringContext, bounds: Bounds, place: tuple[addresses.Index, addresses.Index]
) -> Bounds:
    start, stop, step = bounds
    first = _sum(ctx, [start, addresses.multiply(ctx, place[0], step)])
    return first, stop, addresses.value(ctx, addresses.multiply(ctx, place[1], step))


def _spread_linearly(
    ctx: LoweringContext,
    bounds: Sequence[Bounds],
    place: tuple[addresses.Index, addresses.Index],
    body: Callable[[list[Lowered], Sequence[Value]], Sequence[Value]],
) -> None:
    zero, trips = addresses.value(ctx, 0), []
    for start, stop, step in bounds:
        span = addresses.binary(ctx, "spirv.ISub", stop, start)
        span = ctx.numbers.combine("maxsi", span, zero, INDEX)
        trips.append(addresses.divide(ctx, _sum(ctx, [span, step, -1]), step))

    def iterate(linear: list[Lowered], values: Sequence[Value]) -> Sequence[Value]:
        assert isinstance(linear[0], Value)
        rest: addresses.Index = linear[0]
        counters: list[Lowered] = []
        for (start, _, step), count in zip(reversed(bounds), reversed(trips), strict=True):
            trip, rest = addresses.remainder(ctx, rest, count), addresses.divide(ctx, rest, count)
            counters.insert(0, _sum(ctx, [start, addresses.multiply(ctx, trip, step)]))
        return body(counters, values)

    total = addresses.value(ctx, addresses.product(ctx, trips))
    _nest(ctx, [_share(ctx, (zero, total, addresses.value(ctx, 1)), place)], (), iterate)


PATTERNS: dict[str, ConversionPattern] = {
    "scf.execute_region": _execute_region,
    "scf.for": _for,
    "scf.forall": _forall,
    "scf.if": _if,
    "scf.index_switch": _index_switch,
    "scf.parallel": _parallel,
    "scf.while": _while,
}
