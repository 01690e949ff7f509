"""Passes between tensors and the memrefs of the host code.

A *view* is the lazy tensor of what some memory holds at one time. It costs nothing while that
memory stays as it is. `fusion` sees to it that its readers run before the next write.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.memref import build
from spirvana.ir import DYNAMIC, DYNAMIC_INDEX, INDEX, MemRefType, Value
from spirvana.schedule.expr.algebra import Expr, Size, delinearize, index, linearize, product
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import Access, FlatRead, Read, from_attribute, host
from spirvana.schedule.expr.scalars import apply
from spirvana.schedule.graph.tensors import (
    Graph,
    LazyTensor,
    flat_memref,
    loop_indices,
    tensor_of,
    variables_of,
)
from spirvana.schedule.graph.writes import Memory, Owner

_MOST_FOLDED_BYTES = 256


def _reinterpret(graph: Graph, source: Value, type_: MemRefType, shape: Sequence[Expr]) -> Value:
    """Another shape for the same contiguous elements."""
    sizes: list[Value] = []
    strides: list[Value] = []
    static_sizes, static_strides = [], []
    for axis, size in enumerate(type_.shape):
        static_sizes.append(DYNAMIC_INDEX if size == DYNAMIC else size)
        if size == DYNAMIC:
            sizes.append(graph.host.evaluate(graph.canonical(shape[axis])))
        inner = type_.replace(shape=type_.shape[axis + 1 :])
        static_strides.append(inner.count if inner.is_static and inner.count else DYNAMIC_INDEX)
        if static_strides[-1] == DYNAMIC_INDEX:
            strides.append(graph.host.evaluate(graph.canonical(product(shape[axis + 1 :]))))
    attributes: dict[str, ir.Attribute] = {
        "static_offsets": ir.i64_array([0]),
        "static_sizes": ir.i64_array(static_sizes),
        "static_strides": ir.i64_array(static_strides),
    }
    groups = [[source], [], sizes, strides]
    name = "memref.reinterpret_cast"
    return graph.host.builder.create_segmented(name, groups, [type_], attributes).result


def flatten(graph: Graph, memref: Value, size: Expr) -> Value:
    type_ = memref.type_as(MemRefType)
    flat = flat_memref(type_.element).replace(memory_space=type_.memory_space)
    return _reinterpret(graph, memref, flat, [size])


def _shape(graph: Graph, memref: Value) -> list[Expr]:
    def size(axis: int) -> Expr:
        value = graph.host.pure("memref.dim", [memref, graph.host.number(axis)], INDEX)
        dynamic = Size(INDEX, (), host(value))
        if host(memref) in graph.names:
            graph.names[dynamic] = f"dimension {axis} of {graph.names[host(memref)]}"
        return dynamic

    static = memref.type_as(MemRefType).shape
    return [
        size(axis) if extent == DYNAMIC else index(extent) for axis, extent in enumerate(static)
    ]


def buffer_type(type_: ir.Type) -> ir.Type:
    return MemRefType(type_.shape, type_.element) if isinstance(type_, ir.TensorType) else type_


def as_memref(graph: Graph, tensor: LazyTensor, type_: ir.Type) -> Value:
    """Makes the tensor exist in memory."""
    shaped = buffer_type(type_)
    assert isinstance(shaped, MemRefType)
    graph.settle()
    return _reinterpret(graph, tensor.storage, shaped, tensor.shape)


def as_tensor(graph: Graph, memref: Value) -> LazyTensor:
    """For a contiguous memref that nothing writes any more."""
    shape = _shape(graph, memref)
    return graph.in_memory(shape, flatten(graph, memref, product(shape)))


def view(graph: Graph, memref: Value, memory: Memory) -> LazyTensor:
    """What a memref, which is a part of `memory`, holds now."""
    type_, shape = memref.type_as(MemRefType), _shape(graph, memref)
    layout = type_.layout
    if layout is None:
        buffer = graph.in_memory([product(shape)], flatten(graph, memref, product(shape)))
        buffer.memory = memory
        return graph.define(
            shape, lambda i: FlatRead(type_.element, (linearize(i, shape),), buffer)
        )
    from spirvana.dialects.memref import strides_and_offset

    static = strides_and_offset(type_)
    if static is None:
        message = f"{graph.subject} needs a strided layout, not {layout}"
        raise ir.UnsupportedIRError(graph.host.builder.location, message)
    types = [type_.replace(shape=(), layout=None), *[INDEX] * (1 + 2 * type_.rank)]
    base, *numbers = graph.host.create("memref.extract_strided_metadata", [memref], types)
    given = zip((static[1], *static[0]), numbers[:1] + numbers[1 + type_.rank :], strict=True)
    offset, *strides = (host(value) if known is None else index(known) for known, value in given)

    def position(indices: Sequence[Expr]) -> Expr:
        return sum((i * stride for i, stride in zip(indices, strides, strict=True)), offset)

    span = apply("arith.maxsi", (position([size - 1 for size in shape]) + 1, index(0)))
    buffer = graph.in_memory([span], flatten(graph, base, span))
    buffer.memory = memory
    return graph.define(
        shape, lambda indices: FlatRead(type_.element, (position(indices),), buffer)
    )


def _stored_in(tensor: LazyTensor) -> LazyTensor | None:
    """The view that `tensor` only selects from or rearranges, if there is one."""
    while tensor.job and not tensor.pinned and isinstance(tensor.job.value, Access):
        source = tensor_of(tensor.job.value)
        if source.memory:
            return tensor
        tensor = source
    return None


def memory_of(tensor: LazyTensor) -> Memory | None:
    """The memory that holds the elements of a view, or of a slice or reshape of one."""
    seen = _stored_in(tensor)
    return tensor_of(seen.job.value).memory if seen and seen.job else None


def is_current(graph: Graph, tensor: LazyTensor) -> bool:
    """Whether its memory still holds it. A view from outside a loop may be a step behind."""
    seen, memory = _stored_in(tensor), memory_of(tensor)
    if seen is None or memory is None or seen.marker.block is not graph.host.builder.block:
        return False
    return graph.writes.next(memory, seen.time) == math.inf


def place(destination: LazyTensor, indices: Sequence[Expr]) -> Expr:
    """Where an element is: of a tensor in memory, of a view, or of a slice or reshape of one."""
    if destination.job is None:
        return FlatRead(destination.element, (linearize(indices, destination.shape),), destination)
    access = destination.at(destination.job.value, indices)
    source = tensor_of(access)
    if isinstance(access, Read):
        return place(source, access.args)
    return place(source, delinearize(access.args[0], source.shape)) if source.job else access


def renewed(graph: Graph, destination: LazyTensor) -> LazyTensor:
    """A view of what the place of `destination` holds now."""
    result = graph.define(destination.shape, lambda i: graph.canonical(place(destination, i)))
    assert result.job
    buffer = tensor_of(result.job.value)
    is_whole = result.job.value.args == result.job.place.args and result.size is buffer.size
    if is_whole and buffer.memory and buffer.memory.owner is Owner.SCHEDULER:
        result.reshapes = buffer
    return result


def writable_copy(graph: Graph, source: LazyTensor) -> LazyTensor:
    """A view of a new buffer that holds `source`."""
    return writable_view(graph, copy(graph, source))


def writable_view(graph: Graph, buffer: LazyTensor) -> LazyTensor:
    """For a buffer that nothing else has seen."""
    buffer.memory = Memory(Owner.SCHEDULER)
    return renewed(graph, buffer)


def allocate(graph: Graph, shape: Sequence[Expr], element: ir.Type) -> LazyTensor:
    """A tensor in memory whose elements are not set yet."""
    size = graph.host.evaluate(graph.canonical(product(shape)))
    return graph.in_memory(shape, build.alloc(graph.host.builder, flat_memref(element), [size]))


def flat_read(graph: Graph, tensor: LazyTensor, offset: Expr) -> Expr:
    """The element at a row-major offset."""
    if tensor.job and not tensor.job.value.free:
        return graph.read(tensor, delinearize(offset, tensor.shape))
    return FlatRead(tensor.element, (offset,), tensor)


def has_same_place(graph: Graph, first: LazyTensor, second: LazyTensor) -> bool:
    if memory_of(first) is None or memory_of(first) is not memory_of(second):
        return False
    indices = loop_indices([graph.canonical(size) for size in first.shape])
    offsets = {graph.canonical(place(tensor, indices).args[0]) for tensor in (first, second)}
    return len(offsets) == 1


def assign(graph: Graph, destination: LazyTensor, source: LazyTensor) -> None:
    """Writes `source` to the place of `destination`, unless it is there already."""
    if is_current(graph, source) and has_same_place(graph, source, destination):
        return
    indices = loop_indices([graph.canonical(size) for size in destination.shape])
    target, value = place(destination, indices), graph.read(source, indices)
    graph.update(Job(variables_of(indices), (), (target,), (value,)))


def copy(graph: Graph, source: LazyTensor) -> LazyTensor:
    """A tensor in a new buffer, filled at this point of the host code."""
    result = graph.define(source.shape, lambda indices: graph.read(source, indices))
    result.pinned = True
    return graph.in_memory(source.shape, result.storage)


def read(graph: Graph, tensor: LazyTensor, indices: Sequence[Expr]) -> Expr:
    """As `Graph.read`, and a small constant, such as a shape, is read at once."""
    contents = tensor.contents
    offset = linearize(indices, tensor.shape).constant if contents else None
    if contents and offset is not None and len(contents.data) <= _MOST_FOLDED_BYTES:
        scalars = contents.scalars()
        if len(scalars) == contents.type.count and 0 <= offset < len(scalars):
            tensor.contents_were_read = True
            return from_attribute(scalars[offset])
    return graph.read(tensor, indices)
