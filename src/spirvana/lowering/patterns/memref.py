"""The `memref` dialect. Views only compute a new offset, sizes and strides."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.types import PointerType
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    DYNAMIC,
    DYNAMIC_INDEX,
    I32,
    INDEX,
    AffineDim,
    AffineMapAttr,
    ArrayAttr,
    IntegerAttr,
    MemRefType,
    Operation,
    Value,
    element_type,
)
from spirvana.lowering.conversion import allocations
from spirvana.lowering.memory import access, addresses, buffers, layouts, views
from spirvana.lowering.memory.views import MemRefView

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from spirvana.lowering.context import ConversionPattern, LoweringContext
    from spirvana.lowering.memory.addresses import Index


def _load(ctx: LoweringContext, op: Operation) -> None:
    memref, *indices = op.operands
    type_, lowered = op.result.type, [ctx.get(index) for index in indices]
    ctx.set(op.result, access.load(ctx, ctx.memref(memref), type_, lowered, type_))


def _store(ctx: LoweringContext, op: Operation) -> None:
    value, memref, *indices = op.operands
    lowered, stored = [ctx.get(index) for index in indices], ctx.get(value)
    access.store(ctx, ctx.memref(memref), value.type, lowered, stored, value.type)


def _dim(ctx: LoweringContext, op: Operation) -> None:
    sizes = ctx.memref(op.operands[0]).sizes
    axis = addresses.fold(ctx, ctx.get(op.operands[1]))
    result = addresses.value(ctx, 0)
    for candidate, size in enumerate(sizes):
        if isinstance(axis, Value):
            chosen = ctx.test("spirv.IEqual", axis, addresses.value(ctx, candidate))
            result = ctx.select(chosen, addresses.value(ctx, size), result)
        elif axis == candidate:
            result = addresses.value(ctx, size)
    ctx.set(op.result, result)


def _rank(ctx: LoweringContext, op: Operation) -> None:
    ctx.set(op.result, addresses.value(ctx, len(ctx.memref(op.operands[0]).sizes)))


def _copy(ctx: LoweringContext, op: Operation) -> None:
    source, target = (ctx.memref(value) for value in op.operands)
    element = element_type(op.operands[0].type)
    if len(source.sizes) != len(target.sizes):
        raise op.invalid("copies between memrefs of different ranks")

    def nest(indices: list[Index]) -> None:
        if len(indices) == len(source.sizes):
            value = access.read(ctx, source, source.position(ctx, indices), element)
            access.write(ctx, target, target.position(ctx, indices), value, element)
        else:
            bounds = [addresses.value(ctx, n) for n in (0, source.sizes[len(indices)], 1)]
            ctx.for_(bounds[0], bounds[1], bounds[2], (), lambda i, _: nest([*indices, i]))

    nest([])


def _extract_strided_metadata(ctx: LoweringContext, op: Operation) -> None:
    view = ctx.memref(op.operands[0])
    fields = (view.own_offset(ctx), *view.sizes, *view.strides)
    numbers = [addresses.value(ctx, n) for n in fields]
    ctx.set_all(op.results, [view._replace(offset=view.origin, sizes=(), strides=()), *numbers])


def _extract_aligned_pointer(ctx: LoweringContext, op: Operation) -> None:
    ctx.require("Addresses", "the address of a memref")

    def address(buffer: buffers.KernelBuffer) -> list[Value]:
        base = buffer.pointer(ctx, buffer.unit)
        return [ctx.emit("spirv.ConvertPtrToU", (base,), ctx.index_type)]

    ctx.set(op.result, access.in_buffer(ctx, ctx.memref(op.operands[0]), address)[0])


def _mixed(ctx: LoweringContext, op: Operation, *names: str) -> Iterator[tuple[Index, ...]]:
    """Each list of numbers, with the operands after the first in its gaps."""
    dynamic = iter(op.operands[1:])
    for name in names:
        yield tuple(ctx.get(next(dynamic)) if n == DYNAMIC_INDEX else n for n in op.ints(name))


def _groups(op: Operation) -> list[list[int]]:
    groups = op.attr("reassociation", ArrayAttr).values
    return [
        [axis.value for axis in group.values if isinstance(axis, IntegerAttr)]
        for group in groups
        if isinstance(group, ArrayAttr)
    ]


def _reinterpret_cast(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    offset, sizes, strides = _mixed(ctx, op, "static_offsets", "static_sizes", "static_strides")
    view = source._replace(offset=offset[0], sizes=sizes, strides=strides)
    return view.moved_to(ctx, source.origin)


def _subview(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    offsets, sizes, steps = _mixed(ctx, op, "static_offsets", "static_sizes", "static_strides")
    strides = [addresses.multiply(ctx, a, b) for a, b in zip(source.strides, steps, strict=True)]
    # A dropped dimension has size 1. Which of several was dropped changes no address.
    kept, wanted = [], list(op.result.type_as(MemRefType).shape)
    for axis, size in enumerate(op.ints("static_sizes")):
        if wanted and wanted[0] == (DYNAMIC if size == DYNAMIC_INDEX else size):
            kept.append(axis)
            wanted.pop(0)
    return source._replace(
        offset=source.position(ctx, offsets),
        sizes=tuple(sizes[axis] for axis in kept),
        strides=tuple(strides[axis] for axis in kept),
    )


def _expand_shape(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    [sizes] = _mixed(ctx, op, "static_output_shape")
    strides: list[Index] = [1] * len(sizes)
    for group, stride in zip(_groups(op), source.strides, strict=True):
        for axis in reversed(group):
            strides[axis], stride = stride, addresses.multiply(ctx, stride, sizes[axis])
    return source._replace(sizes=sizes, strides=tuple(strides))


def _collapse_shape(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    sizes, strides = [], []
    for group in _groups(op):
        sizes.append(addresses.product(ctx, (source.sizes[axis] for axis in group)))
        # The stride is that of the innermost dimension whose size is not 1.
        stride = source.strides[group[0]]
        for axis in group[1:]:
            size, inner = addresses.fold(ctx, source.sizes[axis]), source.strides[axis]
            if isinstance(size, Value):
                is_unit = ctx.test("spirv.IEqual", size, addresses.value(ctx, 1))
                stride = ctx.select(is_unit, *(addresses.value(ctx, n) for n in (stride, inner)))
            elif size != 1:
                stride = inner
        strides.append(stride)
    return source._replace(sizes=tuple(sizes), strides=tuple(strides))


def _transpose(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    results = op.attr("permutation", AffineMapAttr).results
    order = [result.position for result in results if isinstance(result, AffineDim)]
    return source._replace(
        sizes=tuple(source.sizes[axis] for axis in order),
        strides=tuple(source.strides[axis] for axis in order),
    )


def _reshape(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    shape = op.operands[1]
    element = shape.type_as(MemRefType).element
    sizes = tuple(
        ctx.numbers.cast(
            access.load(ctx, ctx.memref(shape), element, [axis], element), element, INDEX, True
        )
        for axis in range(layouts.ranked(op.result.type).rank)
    )
    return source._replace(sizes=sizes, strides=views.row_major(ctx, sizes))


def _view(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    if not all(b.any_unit or (b.packed and b.unit is I32) for b in source.buffers):
        raise UnsupportedError(
            "only buffers and workgroup memory can be viewed as another element type"
        )
    type_ = op.result.type_as(MemRefType)
    shift, *sizes = (ctx.get(value) for value in op.operands[1:])
    view = views.describe(ctx, type_, source.buffers, lambda *_: sizes.pop(0))
    start, size = addresses.add(ctx, source.offset, shift), buffers.stored_size(ctx, type_.element)
    if isinstance(start, int) and start % size:
        raise UnsupportedError(f"byte {start} is no multiple of the size of {type_.element}")
    return view.moved_to(ctx, addresses.divide(ctx, start, size))._replace(selector=source.selector)


def _type_cast(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    """Groups the same scalars into other vectors."""
    if not (ctx.interface or all(buffer.packed for buffer in source.buffers)):
        raise UnsupportedError("only a kernel can regroup the vectors of its own memory")
    old, new = (value.type_as(MemRefType) for value in (op.operands[0], op.result))
    start = addresses.multiply(ctx, source.offset, buffers.stored_size(ctx, old.element))
    origin = addresses.divide(ctx, start, buffers.stored_size(ctx, new.element))
    view = views.describe(ctx, new, source.buffers, lambda *_: 0)
    return view.moved_to(ctx, origin)._replace(selector=source.selector)


def _memory_space_cast(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    """Inside a kernel the buffer is known, so the space in the type does not matter."""
    if ctx.interface:
        return source
    ctx.require("GenericPointer", "a pointer that changes its storage class")
    [buffer] = source.buffers
    pointer = buffer.pointer(ctx, buffer.unit)
    pointee = pointer.type_as(PointerType).pointee
    space = layouts.ranked(op.result.type).memory_space
    storage = buffers.storage_class(space, ctx.is_opencl)
    if buffer.storage != "Generic":
        pointer = ctx.emit("spirv.PtrCastToGeneric", (pointer,), PointerType(pointee, "Generic"))
    if storage != "Generic":
        pointer = ctx.emit("spirv.GenericCastToPtr", (pointer,), PointerType(pointee, storage))
    return source._replace(buffers=(buffers.PointerBuffer(ctx, pointer),))


def _same(ctx: LoweringContext, op: Operation, source: MemRefView) -> MemRefView:
    return source


def _view_pattern(
    build: Callable[[LoweringContext, Operation, MemRefView], MemRefView],
) -> ConversionPattern:
    def pattern(ctx: LoweringContext, op: Operation) -> None:
        view, type_ = build(ctx, op, ctx.memref(op.operands[0])), op.result.type
        if isinstance(type_, MemRefType):
            if type_.rank != len(view.sizes):
                raise UnsupportedError(f"a memref of rank {len(view.sizes)} cannot become {type_}")
            # The type may know sizes and strides that the source did not.
            typed = views.describe(
                ctx, type_, view.buffers, lambda *field: views.field_of(view, *field)
            )
            view = view._replace(sizes=typed.sizes, strides=typed.strides)
        ctx.memrefs[op.result] = view

    return pattern


def _nothing(ctx: LoweringContext, op: Operation) -> None:
    """Variables need no freeing, and prefetching is a hint."""


_VIEWS = {
    "memref.assume_alignment": _same,
    "memref.cast": _same,
    "memref.collapse_shape": _collapse_shape,
    "memref.expand_shape": _expand_shape,
    "memref.memory_space_cast": _memory_space_cast,
    "memref.reinterpret_cast": _reinterpret_cast,
    "memref.reshape": _reshape,
    "memref.subview": _subview,
    "memref.transpose": _transpose,
    "memref.view": _view,
    "vector.type_cast": _type_cast,
}

PATTERNS: dict[str, ConversionPattern] = {
    **{name: _view_pattern(build) for name, build in _VIEWS.items()},
    **dict.fromkeys(allocations.ALLOCATING_OPS, allocations.allocate),
    "memref.alloca_scope": lambda ctx, op: ctx.set_all(op.results, ctx.lower_region(op.regions[0])),
    "memref.copy": _copy,
    "memref.dealloc": _nothing,
    "memref.dim": _dim,
    "memref.distinct_objects": lambda ctx, op: ctx.set_all(op.results, ctx.get_all(op.operands)),
    "memref.extract_aligned_pointer_as_index": _extract_aligned_pointer,
    "memref.extract_strided_metadata": _extract_strided_metadata,
    "memref.load": _load,
    "memref.prefetch": _nothing,
    "memref.rank": _rank,
    "memref.store": _store,
}
