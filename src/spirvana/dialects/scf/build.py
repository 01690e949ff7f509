"""Typed builders for `scf`.

A body is a function. While it runs the builder points into the new region, and what it returns
is yielded:

    (total,) = scf.for_(b, 0, n, 1, [zero], lambda i, carried: [arith.addi(b, carried[0], i)])
"""

from collections.abc import Callable, Sequence

from spirvana.dialects.arith.build import as_value
from spirvana.dialects.common.checks import types_of
from spirvana.ir import INDEX, Block, Builder, Operation, Region, Value

Yielded = Sequence[Value] | None


def yield_(builder: Builder, values: Sequence[Value] = ()) -> Operation:
    return builder.create("scf.yield", values)


def for_(
    builder: Builder,
    lower: Value | int,
    upper: Value | int,
    step: Value | int,
    inits: Sequence[Value],
    body: Callable[[Value, Sequence[Value]], Yielded],
) -> list[Value]:
    """`body` gets the induction variable and the `iter_args`."""
    given = [bound.type for bound in (lower, upper, step) if isinstance(bound, Value)]
    counter_type = given[0] if given else INDEX
    limits = [as_value(builder, bound, counter_type) for bound in (lower, upper, step)]
    types = types_of(inits)
    region = builder.region([counter_type, *types], "scf.yield", lambda i, *rest: body(i, rest))
    return builder.create("scf.for", [*limits, *inits], types, None, [region]).results


def bounds(loop: Operation) -> list[Value]:
    """The lower bound, upper bound and step of an `scf.for`."""
    return [loop.operand(name) for name in ("lowerBound", "upperBound", "step")]


def for_nest(
    builder: Builder,
    axes: Sequence[Sequence[Value | int]],
    inits: Sequence[Value],
    body: Callable[[list[Value], Sequence[Value]], Yielded],
) -> Sequence[Value]:
    """A loop for each (lower, upper, step), the first outermost. `body` gets all the counters."""

    def nest(counters: list[Value], carried: Sequence[Value]) -> Sequence[Value]:
        if len(counters) == len(axes):
            return body(counters, carried) or ()
        lower, upper, step = axes[len(counters)]
        return for_(
            builder, lower, upper, step, carried, lambda i, values: nest([*counters, i], values)
        )

    return nest([], inits)


def if_(
    builder: Builder,
    condition: Value,
    then: Callable[[], Yielded],
    otherwise: Callable[[], Yielded] | None = None,
) -> list[Value]:
    """The results have the types of what `then` returns."""
    then_region = builder.region((), "scf.yield", then)
    else_region = builder.region((), "scf.yield", otherwise) if otherwise else Region()
    types = types_of(then_region.blocks[0].terminator.operands)
    return builder.create("scf.if", [condition], types, None, [then_region, else_region]).results


def while_(
    builder: Builder,
    inits: Sequence[Value],
    before: Callable[[Sequence[Value]], tuple[Value, Sequence[Value]]],
    after: Callable[[Sequence[Value]], Yielded],
) -> list[Value]:
    """`before` gives the condition, and the values that go to `after` or out of the loop."""
    with builder.inside(Block(types_of(inits))) as header:
        condition, forwarded = before(header.arguments)
        builder.create("scf.condition", [condition, *forwarded])
    types = types_of(forwarded)
    regions = [Region([header]), builder.region(types, "scf.yield", lambda *values: after(values))]
    return builder.create("scf.while", inits, types, None, regions).results
