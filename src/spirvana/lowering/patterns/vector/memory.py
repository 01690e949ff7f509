"""The `vector` ops on memory. A component that is masked off or out of bounds is never touched.

A `mask` is the components of the enclosing `vector.mask`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from spirvana import ir
from spirvana.lowering.context import ConversionPattern
from spirvana.lowering.memory import access, addresses
from spirvana.lowering.numbers.components import Bool
from spirvana.lowering.numbers.integers import Int, from_bool
from spirvana.lowering.numbers.operations import cast
from spirvana.lowering.numbers.representation import Component, component_count, scalar_of
from spirvana.lowering.patterns.vector.elements import (
    both,
    components_of,
    define,
    extracted,
    flat_index,
    points,
    shape_of,
)

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext

Mask = Sequence[Component] | None


class VectorPiece(NamedTuple):
    """Some consecutive components of the vector, and where and when they meet memory."""

    indices: Sequence[Int]
    type: ir.Type
    condition: Bool | None = None
    alignment: int = 0


def _memref(op: ir.Operation, source: ir.Value) -> ir.MemRefType:
    if not isinstance(source.type, ir.MemRefType):
        raise op.unsupported("works on a tensor inside a kernel; use a memref")
    return source.type


def _when(ctx: LoweringContext, condition: Bool | None) -> bool | ir.Value:
    if condition is None:
        return True
    known = ctx.known(condition.value)
    return condition.value if known is None else bool(known)


def _read(
    ctx: LoweringContext, memref: ir.Value, place: VectorPiece, fallback: Sequence[Component]
) -> list[Component]:
    numbers = ctx.numbers
    indices = [index.value for index in place.indices]

    def load() -> list[ir.Value]:
        return [
            access.load(
                ctx,
                ctx.memref(memref),
                ir.element_type(memref.type),
                indices,
                place.type,
                place.alignment,
            )
        ]

    condition = _when(ctx, place.condition)
    if condition is False:
        return list(fallback)
    if condition is True:
        (value,) = load()
    else:
        other = numbers.join(numbers.collect(fallback, place.type))
        (value,) = ctx.if_(condition, load, lambda: [other])
    return numbers.refer(numbers.split(value, place.type))


def _write(
    ctx: LoweringContext, memref: ir.Value, place: VectorPiece, components: Sequence[Component]
) -> None:
    value = ctx.numbers.join(ctx.numbers.collect(components, place.type))
    indices = [index.value for index in place.indices]

    def store() -> None:
        access.store(
            ctx,
            ctx.memref(memref),
            ir.element_type(memref.type),
            indices,
            value,
            place.type,
            place.alignment,
        )

    condition = _when(ctx, place.condition)
    if condition is True:
        store()
    elif condition is not False:
        ctx.if_(condition, store)


def _read_all(
    ctx: LoweringContext,
    op: ir.Operation,
    memref: ir.Value,
    places: Iterator[VectorPiece],
    fallback: Sequence[Component] = (),
) -> None:
    ctx.numbers.convert_type(op.result.type)
    components: list[Component] = []
    for place in places:
        start = len(components)
        components += _read(
            ctx, memref, place, fallback[start : start + component_count(place.type)]
        )
    define(ctx, op.result, components)


def _write_all(
    ctx: LoweringContext, memref: ir.Value, places: Iterator[VectorPiece], source: ir.Value
) -> None:
    components, start = components_of(ctx, source), 0
    for place in places:
        end = start + component_count(place.type)
        _write(ctx, memref, place, components[start:end])
        start = end


def _indices(ctx: LoweringContext, op: ir.Operation, position: int) -> list[Int]:
    """The indices that follow the memref operand at `position`."""
    rank = _memref(op, op.operands[position]).rank
    return [ctx.scalar(index) for index in op.operands[position + 1 :][:rank]]


def _moved(indices: Sequence[Int], steps: Sequence[Int | int]) -> list[Int]:
    """Adds `steps` to the last indices."""
    fixed = len(indices) - len(steps)
    return [*indices[:fixed], *(i + step for i, step in zip(indices[fixed:], steps, strict=True))]


def _spanned_shape(op: ir.Operation, type: ir.Type, rank: int) -> tuple[int, ...]:
    """The shape without leading dimensions of size 1 that the memref lacks."""
    shape = shape_of(type)
    extra = max(len(shape) - rank, 0)
    if any(size > 1 for size in shape[:extra]):
        raise op.unsupported(f"spans more dimensions than its memref, of rank {rank}, has")
    return shape[extra:]


def _rows(
    ctx: LoweringContext, op: ir.Operation, position: int, type: ir.Type
) -> Iterator[VectorPiece]:
    indices, element = _indices(ctx, op, position), _memref(op, op.operands[position]).element
    attribute = op.attributes.get("alignment")
    alignment = attribute.value if isinstance(attribute, ir.IntegerAttr) else 0
    shape = () if type is element else _spanned_shape(op, type, len(indices))
    if not shape:
        yield VectorPiece(indices, element, None, alignment)
        return
    for point in points(shape[:-1]):
        row = ir.VectorType(shape[-1:], element)
        yield VectorPiece(_moved(indices, (*point, 0)), row, None, 0 if any(point) else alignment)


def _load(ctx: LoweringContext, op: ir.Operation) -> None:
    _read_all(ctx, op, op.operands[0], _rows(ctx, op, 0, op.result.type))


def _store(ctx: LoweringContext, op: ir.Operation) -> None:
    source, memref = op.operands[:2]
    _write_all(ctx, memref, _rows(ctx, op, 1, source.type), source)


def _masked_components(
    ctx: LoweringContext, op: ir.Operation, outer_mask: Mask
) -> Iterator[VectorPiece]:
    """The components of an op whose operands end with a mask and a vector."""
    numbers = ctx.numbers
    indices, vector = _indices(ctx, op, 0), op.operands[-1].type
    mask = [extracted(component) for component in components_of(ctx, op.operands[-2])]
    if outer_mask is not None:
        mask = [
            test & extracted(component) for test, component in zip(mask, outer_mask, strict=True)
        ]
    steps: list[Sequence[Any]]
    if op.name in ("vector.gather", "vector.scatter"):
        offsets = op.operands[-3]
        steps = [
            [cast(numbers, extracted(component), scalar_of(offsets.type), ir.INDEX)]
            for component in components_of(ctx, offsets)
        ]
    elif op.name in ("vector.expandload", "vector.compressstore"):
        steps = [[0]]
        for test in mask[:-1]:
            steps.append([from_bool(test, ctx.index_width) + steps[-1][0]])
    else:
        steps = list(points(_spanned_shape(op, vector, len(indices))))
    if len(steps[0]) > len(indices):
        raise op.unsupported("needs a memref of rank 1 or more")
    is_indexed = op.name in ("vector.gather", "vector.scatter")
    has_gaps = _memref(op, op.operands[0]).layout is not None
    for step, test in zip(steps, mask, strict=True):
        place = _moved(indices, step)
        if is_indexed and has_gaps:
            place = _carried_over(ctx, op.operands[0], place)
        yield VectorPiece(place, scalar_of(vector), test)


def _carried_over(ctx: LoweringContext, memref: ir.Value, indices: list[Int]) -> list[Int]:
    """The element that `indices` name if the last may run on into other rows.

    The offsets of a gather count elements in row-major order, whatever the strides are. In a 4x2
    view, [0, 6] is the element [3, 0].
    """
    sizes = [
        ctx.numbers.wrap(ir.INDEX, [addresses.value(ctx, n)]) for n in ctx.memref(memref).sizes
    ]
    # An empty view has no component that is not masked off, but must not divide by zero.
    sizes = [size if size.known else size.extreme("sgt", 1) for size in sizes]
    position = indices[0]
    for index, size in zip(indices[1:], sizes[1:], strict=True):
        position = position * size + index
    inner: list[Int] = []
    for size in reversed(sizes[1:]):
        inner.insert(0, position % size)
        position //= size
    return [position, *inner]


def _masked_read(ctx: LoweringContext, op: ir.Operation, mask: Mask = None) -> None:
    fallback = components_of(ctx, op.operands[-1])
    _read_all(ctx, op, op.operands[0], _masked_components(ctx, op, mask), fallback)


def _masked_write(ctx: LoweringContext, op: ir.Operation, mask: Mask = None) -> None:
    _write_all(ctx, op.operands[0], _masked_components(ctx, op, mask), op.operands[-1])


def _transfer(
    ctx: LoweringContext, op: ir.Operation, position: int, type: ir.Type, mask: Mask
) -> Iterator[VectorPiece]:
    numbers = ctx.numbers
    memref, indices = op.operands[position], _indices(ctx, op, position)
    element = _memref(op, memref).element
    if scalar_of(element) is not scalar_of(type):
        raise op.unsupported(f"changes the element type from {element}; use vector.bitcast")
    # The memref's dimension for each of the vector's; None where that one is a broadcast.
    results = op.attr("permutation_map", ir.AffineMapAttr).results
    axes = [each.position if isinstance(each, ir.AffineDim) else None for each in results]
    shape = shape_of(type)[: len(axes)]
    flags: Sequence[Any] = op.attr("in_bounds", ir.ArrayAttr).values
    if op.ints("operandSegmentSizes")[-1]:
        mask = components_of(ctx, op.operands[-1])

    # For each dimension of the memref that is crossed: each index, and whether it is inside.
    crossed: dict[int, list[tuple[Int, Bool | None]]] = {}
    for axis, size, in_bounds in zip(axes, shape, flags, strict=True):
        if axis is None:
            continue
        along = [indices[axis] + step for step in range(size)]
        crossed[axis] = [(index, None) for index in along]
        if not in_bounds.value:
            limit = numbers.wrap(ir.INDEX, [addresses.value(ctx, ctx.memref(memref).sizes[axis])])
            crossed[axis] = [(index, index.compare("ult", limit)) for index in along]

    unit = element
    is_contiguous = bool(axes) and axes[-1] == len(indices) - 1 and _has_unit_stride(memref)
    if is_contiguous and mask is None and flags[-1].value and element is scalar_of(element):
        unit, shape = ir.VectorType(shape[-1:], element), (*shape[:-1], 1)
    # A mask has the memref's order of dimensions, and none for broadcasts.
    mask_axes = sorted(crossed)
    mask_shape = [len(crossed[axis]) for axis in mask_axes]
    for point in points(shape):
        steps = dict(zip(axes, point, strict=True))
        place, condition = list(indices), None
        for axis, along_axis in crossed.items():
            place[axis], is_inside = along_axis[steps[axis]]
            condition = both(condition, is_inside)
        if mask is not None:
            component = mask[flat_index((steps[axis] for axis in mask_axes), mask_shape)]
            condition = (
                extracted(component) if condition is None else condition & extracted(component)
            )
        yield VectorPiece(place, unit, condition)


def _has_unit_stride(memref: ir.Value) -> bool:
    layout = memref.type_as(ir.MemRefType).layout
    return layout is None or (isinstance(layout, ir.StridedLayoutAttr) and layout.strides[-1] == 1)


def _transfer_read(ctx: LoweringContext, op: ir.Operation, mask: Mask = None) -> None:
    memref, type = op.operands[0], op.result.type
    ctx.numbers.convert_type(type)
    padding = components_of(ctx, op.operands[1 + _memref(op, memref).rank])
    fallback = padding * (component_count(type) // len(padding))
    _read_all(ctx, op, memref, _transfer(ctx, op, 0, type, mask), fallback)


def _transfer_write(ctx: LoweringContext, op: ir.Operation, mask: Mask = None) -> None:
    source, memref = op.operands[:2]
    _write_all(ctx, memref, _transfer(ctx, op, 1, source.type, mask), source)


MASKABLE = {
    "vector.gather": _masked_read,
    "vector.transfer_read": _transfer_read,
    "vector.transfer_write": _transfer_write,
}

PATTERNS: dict[str, ConversionPattern] = {
    **MASKABLE,
    "vector.compressstore": _masked_write,
    "vector.expandload": _masked_read,
    "vector.load": _load,
    "vector.maskedload": _masked_read,
    "vector.maskedstore": _masked_write,
    "vector.scatter": _masked_write,
    "vector.store": _store,
}
