"""The `vector` ops that combine components. They go in index order, so float sums are reproducible.

A `mask` is the components of the enclosing `vector.mask`, over the op's iteration space.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.lowering.context import ConversionPattern
from spirvana.lowering.numbers import operations
from spirvana.lowering.numbers.components import Components, choose
from spirvana.lowering.numbers.representation import Component, scalar_of
from spirvana.lowering.patterns.elementwise import elementwise
from spirvana.lowering.patterns.vector.dot_products import Factor, as_factor, sums_of_products
from spirvana.lowering.patterns.vector.elements import (
    Point,
    components_of,
    define,
    flat_index,
    points,
    shape_of,
)

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext

MAX_STEPS = 1 << 18
"""Of one op's iteration space, which is unrolled."""

Mask = Sequence[Component] | None
Operand = tuple[Sequence[Component], Sequence[int]]
"""Components, and the axis of the iteration space for each of their dimensions."""


def _kind(op: ir.Operation) -> str:
    return op.attr("kind", ir.EnumAttr).value


def _check_steps(space: Sequence[int]) -> None:
    if math.prod(space) > MAX_STEPS:
        raise UnsupportedError(f"it takes more than {MAX_STEPS} steps; tile it with a loop")


def _accumulate(
    ctx: LoweringContext,
    space: Sequence[int],
    kept: Sequence[int],
    inputs: Sequence[Operand],
    totals: list[Components] | None,
    step: Callable[..., Components],
    mask: Mask,
) -> list[Components]:
    """Folds `step(total, *inputs)` along the axes of `space` that are not `kept`.

    All elements of the result advance together, so that each step is a vector instruction.
    The total is None at the first step if there are no `totals` to start from.
    """
    _check_steps(space)
    reduced = [axis for axis in range(len(space)) if axis not in kept]
    result_points = list(points([space[axis] for axis in kept]))
    result_type = ir.VectorType((len(result_points),), ir.I1)
    order = [[*kept, *reduced].index(axis) for axis in range(len(space))]

    def at(operand: Operand, inner: Point) -> list[Any]:
        components, axes = operand
        shape = [space[axis] for axis in axes]
        whole = (outer + inner for outer in result_points)
        places = (flat_index((point[order[axis]] for axis in axes), shape) for point in whole)
        return ctx.numbers.collect([components[place] for place in places], result_type)

    for inner in points([space[axis] for axis in reduced]):
        columns = list(zip(*(at(operand, inner) for operand in inputs), strict=True))
        before: Sequence[Any] = totals or [None] * len(columns)
        totals = [step(total, *column) for total, column in zip(before, columns, strict=True)]
        if mask is not None:
            active = at((mask, range(len(space))), inner)
            totals = [choose(*triple) for triple in zip(active, totals, before, strict=True)]
    assert totals is not None
    return totals


def _start(
    ctx: LoweringContext, op: ir.Operation, position: int, mask: Mask
) -> list[Components] | None:
    """The optional accumulator. Under a mask there must be something to fall back on."""
    numbers, type = ctx.numbers, op.result.type
    if len(op.operands) > position:
        return ctx.chunks(op.operands[position])
    return None if mask is None else numbers.split(numbers.identity(_kind(op), type), type)


def _by_dot_products(
    ctx: LoweringContext,
    op: ir.Operation,
    factors: Sequence[Factor | None],
    space: Sequence[int],
    kept: Sequence[int],
    accumulator: Sequence[ir.Value],
) -> bool:
    """Defines the result, if `op` adds products of bytes and the target has instructions for it."""
    if _kind(op) != "add" or None in factors:
        return False
    _check_steps(space)
    sums = sums_of_products(ctx, op.result, factors, space, kept)
    if sums is None:
        return False
    for start in accumulator:
        sums = [a + b for a, b in zip(sums, ctx.chunks(start), strict=True)]
    ctx.define(op.result, sums)
    return True


def _reduce(ctx: LoweringContext, op: ir.Operation, mask: Mask = None) -> None:
    source, kind, flags = op.operands[0], _kind(op), operations.fastmath(op)
    space = shape_of(source.type)
    reduced = op.ints("reduction_dims") if "reduction_dims" in op.attributes else (0,)
    kept = [axis for axis in range(len(space)) if axis not in reduced]
    if mask is None and (product := source.defined_by("arith.muli")):
        factors = [as_factor(operand, range(len(space))) for operand in product.operands]
        if _by_dot_products(ctx, op, factors, space, kept, op.operands[1:]):
            return

    def step(total: Components | None, component: Components) -> Components:
        return component if total is None else operations.combine(kind, total, component, flags)

    inputs = [(components_of(ctx, source), range(len(space)))]
    totals = _accumulate(ctx, space, kept, inputs, _start(ctx, op, 1, mask), step, mask)
    ctx.define(op.result, totals)


def _product_step(kind: str, total: Components | None, a: Components, b: Components) -> Components:
    if total is not None and kind == "add":
        return operations.multiply_add(a, b, total)
    product = operations.combine("mul", a, b)
    return product if total is None else operations.combine(kind, total, product)


def _contract(ctx: LoweringContext, op: ir.Operation, mask: Mask = None) -> None:
    numbers = ctx.numbers
    maps: Sequence[Any] = op.attr("indexing_maps", ir.ArrayAttr).values
    *input_axes, kept = ([result.position for result in each.results] for each in maps)
    space = [1] * maps[0].dims
    sources = list(zip(op.operands[:2], input_axes, strict=True))
    for source, axes in sources:
        for axis, size in zip(axes, shape_of(source.type), strict=True):
            space[axis] = size
    factors = [as_factor(source, axes) for source, axes in sources]
    if mask is None and _by_dot_products(ctx, op, factors, space, kept, op.operands[2:]):
        return
    inputs = []
    for source, axes in sources:
        # Narrower inputs are first promoted to the accumulator's type.
        elements = scalar_of(source.type), scalar_of(op.result.type)
        chunks = [operations.cast(numbers, chunk, *elements) for chunk in ctx.chunks(source)]
        inputs.append((numbers.refer(chunks), axes))
    step = partial(_product_step, _kind(op))
    totals = _accumulate(ctx, space, kept, inputs, _start(ctx, op, 2, mask), step, mask)
    ctx.define(op.result, totals)


def _outer_product(ctx: LoweringContext, op: ir.Operation, mask: Mask = None) -> None:
    space = shape_of(op.result.type)
    ctx.numbers.convert_type(op.result.type)
    axes = range(len(space))
    inputs = [(components_of(ctx, op.operands[i]), axes[i : i + 1]) for i in (0, 1)]
    step = partial(_product_step, _kind(op))
    totals = _accumulate(ctx, space, axes, inputs, _start(ctx, op, 2, mask), step, mask)
    ctx.define(op.result, totals)


def _scan(ctx: LoweringContext, op: ir.Operation) -> None:
    numbers = ctx.numbers
    source, initial = op.operands
    shape, components = shape_of(source.type), components_of(ctx, source)
    axis = op.attr("reduction_dim", ir.IntegerAttr).value
    is_inclusive = op.attr("inclusive", ir.IntegerAttr).value
    slices: list[list[int]] = [[] for _ in range(shape[axis])]
    for place, point in enumerate(points(shape)):
        slices[point[axis]].append(place)
    # An inclusive scan ignores the initial value, and an exclusive one the last slice.
    terms = [
        numbers.collect([components[place] for place in each], initial.type) for each in slices
    ]
    if not is_inclusive:
        terms = [ctx.chunks(initial), *terms[:-1]]
    totals = None
    for places, term in zip(slices, terms, strict=True):
        if totals is not None:
            term = [operations.combine(_kind(op), *pair) for pair in zip(totals, term, strict=True)]
        totals = term
        for place, component in zip(places, numbers.refer(totals), strict=True):
            components[place] = component
    assert totals is not None
    define(ctx, op.results[0], components)
    ctx.define(op.results[1], totals)


MASKABLE = {
    "vector.contract": _contract,
    "vector.multi_reduction": _reduce,
    "vector.outerproduct": _outer_product,
    "vector.reduction": _reduce,
}

PATTERNS: dict[str, ConversionPattern] = {
    **MASKABLE,
    "vector.fma": elementwise(operations.multiply_add),
    "vector.scan": _scan,
}
