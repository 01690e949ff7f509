"""The `vector` ops that only move components. Most cost no instruction."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.lowering.context import ConversionPattern
from spirvana.lowering.numbers.components import Bool, choose
from spirvana.lowering.numbers.representation import Component
from spirvana.lowering.patterns import arith

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext

Point = tuple[int, ...]
_POISON_INDEX = -1


def shape_of(type: ir.Type) -> tuple[int, ...]:
    return type.shape if isinstance(type, ir.VectorType) else ()


def points(shape: Sequence[int]) -> Iterator[Point]:
    """All positions, in row-major order."""
    return itertools.product(*map(range, shape))


def flat_index(point: Iterable[int], shape: Sequence[int]) -> int:
    index = 0
    for position, size in zip(point, shape, strict=True):
        index = index * size + position
    return index


def components_of(ctx: LoweringContext, source: ir.Value) -> list[Component]:
    return ctx.numbers.refer(ctx.chunks(source))


def extracted(component: Component) -> Any:
    chunk, index = component
    return chunk.component(index)


def define(ctx: LoweringContext, result: ir.Value, components: Sequence[Component]) -> None:
    ctx.numbers.convert_type(result.type)
    ctx.define(result, ctx.numbers.collect(components, result.type))


def _poison(ctx: LoweringContext, type: ir.Type) -> Component:
    element = ir.element_type(type)
    value = ctx.undef(ctx.numbers.convert_type(element))
    return ctx.numbers.split(value, element)[0], 0


def _integers(op: ir.Operation, name: str) -> list[int]:
    items: Sequence[Any] = op.attr(name, ir.ArrayAttr).values
    return [item.value for item in items]


def _rearrange(
    ctx: LoweringContext, op: ir.Operation, source_points: Iterable[Iterable[int]]
) -> None:
    """Defines the result from these positions of the first operand."""
    components, shape = components_of(ctx, op.operands[0]), shape_of(op.operands[0].type)
    define(ctx, op.result, [components[flat_index(point, shape)] for point in source_points])


def _broadcast(ctx: LoweringContext, op: ir.Operation) -> None:
    ctx.numbers.convert_type(op.result.type)
    shape, new_shape = shape_of(op.operands[0].type), shape_of(op.result.type)
    leading = len(new_shape) - len(shape)
    _rearrange(
        ctx,
        op,
        (map(int.__mod__, point[leading:], shape) for point in points(new_shape)),
    )


def _transpose(ctx: LoweringContext, op: ir.Operation) -> None:
    permutation = op.ints("permutation")
    inverse = [permutation.index(axis) for axis in range(len(permutation))]
    new_points = points(shape_of(op.result.type))
    _rearrange(ctx, op, ([point[axis] for axis in inverse] for point in new_points))


def _extract_strided_slice(ctx: LoweringContext, op: ir.Operation) -> None:
    shape = shape_of(op.result.type)
    offsets = _integers(op, "offsets")
    offsets += [0] * (len(shape) - len(offsets))
    _rearrange(ctx, op, (map(int.__add__, point, offsets) for point in points(shape)))


def _insert_strided_slice(ctx: LoweringContext, op: ir.Operation) -> None:
    source, destination = op.operands
    shape, offsets = shape_of(destination.type), _integers(op, "offsets")
    source_shape = shape_of(source.type)
    source_shape = (1,) * (len(shape) - len(source_shape)) + source_shape
    components = components_of(ctx, destination)
    for point, component in zip(points(source_shape), components_of(ctx, source), strict=True):
        components[flat_index(map(int.__add__, point, offsets), shape)] = component
    define(ctx, op.result, components)


def _candidates(
    ctx: LoweringContext, op: ir.Operation, shape: Sequence[int], dynamic: Sequence[ir.Value]
) -> list[tuple[int, Bool | None]]:
    """Where the addressed part may start, each with the condition that it does, if any."""
    remaining = iter(dynamic)
    candidates: list[tuple[int, Bool | None]] = [(0, None)]
    for axis, position in enumerate(op.ints("static_position")):
        stride = math.prod(shape[axis + 1 :])
        options: list[tuple[int, Bool | None]] = [(position, None)]
        if position == ir.DYNAMIC_INDEX:
            index = ctx.scalar(next(remaining))
            if index.known is None:
                options = [(each, index.compare("eq", each)) for each in range(shape[axis])]
            else:
                options = [(index.known, None)]
        candidates = [
            (start + each * stride, both(condition, test))
            for start, condition in candidates
            for each, test in options
            if 0 <= each < shape[axis]
        ]
    return candidates


def both(a: Bool | None, b: Bool | None) -> Bool | None:
    """The conjunction, where None is true."""
    return b if a is None else a if b is None else a & b


def _choose_components(
    ctx: LoweringContext,
    condition: Bool | None,
    a: list[Component],
    b: list[Component],
    type: ir.Type,
) -> list[Component]:
    if condition is None:
        return a
    numbers = ctx.numbers
    pairs = zip(numbers.collect(a, type), numbers.collect(b, type), strict=True)
    return numbers.refer([choose(condition, x, y) for x, y in pairs])


def _extract(ctx: LoweringContext, op: ir.Operation) -> None:
    source, *dynamic = op.operands
    type, components = op.result.type, components_of(ctx, source)
    size = math.prod(shape_of(type))
    result = None
    for start, condition in _candidates(ctx, op, shape_of(source.type), dynamic):
        part = components[start : start + size]
        result = part if result is None else _choose_components(ctx, condition, part, result, type)
    define(ctx, op.result, result or [_poison(ctx, type)] * size)


def _insert(ctx: LoweringContext, op: ir.Operation) -> None:
    source, destination, *dynamic = op.operands
    part, components = components_of(ctx, source), components_of(ctx, destination)
    for start, condition in _candidates(ctx, op, shape_of(destination.type), dynamic):
        place = slice(start, start + len(part))
        components[place] = _choose_components(ctx, condition, part, components[place], source.type)
    define(ctx, op.result, components)


def _shuffle(ctx: LoweringContext, op: ir.Operation) -> None:
    components = [component for source in op.operands for component in components_of(ctx, source)]
    size = math.prod(shape_of(op.result.type)[1:])
    result: list[Component] = []
    for row in op.ints("mask"):
        if row == _POISON_INDEX:
            result += [_poison(ctx, op.result.type)] * size
        else:
            result += components[row * size : (row + 1) * size]
    define(ctx, op.result, result)


def _interleave(ctx: LoweringContext, op: ir.Operation) -> None:
    pairs = zip(*(components_of(ctx, source) for source in op.operands), strict=True)
    define(ctx, op.result, [component for pair in pairs for component in pair])


def _deinterleave(ctx: LoweringContext, op: ir.Operation) -> None:
    components = components_of(ctx, op.operands[0])
    for start, result in enumerate(op.results):
        define(ctx, result, components[start::2])


def _from_elements(ctx: LoweringContext, op: ir.Operation) -> None:
    define(ctx, op.result, [components_of(ctx, element)[0] for element in op.operands])


def _to_elements(ctx: LoweringContext, op: ir.Operation) -> None:
    for result, component in zip(op.results, components_of(ctx, op.operands[0]), strict=True):
        define(ctx, result, [component])


def _shape_cast(ctx: LoweringContext, op: ir.Operation) -> None:
    ctx.set(op.result, ctx.get(op.operands[0]))


def _define_constant(ctx: LoweringContext, op: ir.Operation, numbers: Iterable[int]) -> None:
    type = op.result.type
    ctx.numbers.convert_type(type)
    scalars = [ir.integer_attr(number, ir.element_type(type)) for number in numbers]
    ctx.set(op.result, ctx.numbers.from_scalars(type, scalars))


def _step(ctx: LoweringContext, op: ir.Operation) -> None:
    _define_constant(ctx, op, range(shape_of(op.result.type)[0]))


def _constant_mask(ctx: LoweringContext, op: ir.Operation) -> None:
    ctx.numbers.convert_type(op.result.type)
    limits, shape = op.ints("mask_dim_sizes"), shape_of(op.result.type) or (1,)
    _define_constant(ctx, op, (all(map(int.__lt__, point, limits)) for point in points(shape)))


def _create_mask(ctx: LoweringContext, op: ir.Operation) -> None:
    ctx.numbers.convert_type(op.result.type)
    tests: list[Any] = [None]
    for size, operand in zip(shape_of(op.result.type) or (1,), op.operands, strict=True):
        limit = ctx.scalar(operand)
        inside = [limit.compare("sgt", position) for position in range(size)]
        tests = [both(outer, test) for outer in tests for test in inside]
    define(ctx, op.result, ctx.numbers.refer(tests))


PATTERNS: dict[str, ConversionPattern] = {
    "vector.bitcast": arith.bitcast,
    "vector.broadcast": _broadcast,
    "vector.constant_mask": _constant_mask,
    "vector.create_mask": _create_mask,
    "vector.deinterleave": _deinterleave,
    "vector.extract": _extract,
    "vector.extract_strided_slice": _extract_strided_slice,
    "vector.from_elements": _from_elements,
    "vector.insert": _insert,
    "vector.insert_strided_slice": _insert_strided_slice,
    "vector.interleave": _interleave,
    "vector.shape_cast": _shape_cast,
    "vector.shuffle": _shuffle,
    "vector.step": _step,
    "vector.to_elements": _to_elements,
    "vector.transpose": _transpose,
}
