"""The ops that change a part of a tensor. Where `destinations` allows it they write only that."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana.ir import Operation, TensorType, Value
from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import guard
from spirvana.schedule.expr.scalars import all_of, apply, compare, select
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import LazyTensor
from spirvana.schedule.readers.tensor import Slice, checked_index, require_element, within
from spirvana.schedule.readers.translation import Translation

_MOST_LAZY_UPDATES = 8
"""A longer chain gets a buffer, since every reader would test for each of its updates."""


def is_writable(t: Translation, old: Value, result: Value) -> bool:
    """Whether the op of `result` can make it in the memory that holds `old`."""
    tensor = t.tensor(old)
    found = memory.memory_of(tensor)
    if found is None or not memory.is_current(t.graph, tensor):
        return False
    if t.destinations.is_free(result):
        return True
    assert result.op
    is_own_buffer = tensor.reshapes is not None and tensor.reshapes.memory is found
    return is_own_buffer and t.destinations.is_last_use(old, result.op)


def writable(t: Translation, old: Value, result: Value) -> LazyTensor:
    """A view of memory that holds `old`, and in which `result` can be made."""
    tensor = t.tensor(old)
    if old.defined_by("tensor.empty") and result.defined_by("tm_tensor.scatter"):
        # A large table of which a few entries are used costs only those.
        return memory.writable_view(t.graph, memory.allocate(t.graph, tensor.shape, tensor.element))
    return tensor if is_writable(t, old, result) else memory.writable_copy(t.graph, tensor)


def _stays_lazy(t: Translation, op: Operation) -> bool:
    is_short = t.destinations.chain(op.result).updates <= _MOST_LAZY_UPDATES
    is_free = t.destinations.is_free(op.result)
    return is_short and not is_free and not is_writable(t, op.operands[1], op.result)


def insert_slice(t: Translation, op: Operation) -> LazyTensor:
    graph = t.graph
    source, destination = map(t.tensor, op.operands[:2])
    window = Slice(t, op, destination, op.operands[0].type_as(TensorType))
    for axis, size in zip(window.kept, source.shape, strict=True):
        graph.same(size, window.sizes[axis], ("the source's size", "that of the slice"))
    is_in_place = memory.memory_of(source) is memory.memory_of(destination)
    is_back = t.destinations.is_free(op.result) and t.destinations.rejoins(op)
    if is_back and is_in_place and memory.is_current(graph, source):
        return memory.renewed(graph, destination)
    if not _stays_lazy(t, op):
        destination = writable(t, op.operands[1], op.result)
        memory.assign(graph, window.of(graph, destination), source)
        return memory.renewed(graph, destination)

    def element(indices: Sequence[Expr]) -> Expr:
        positions, on_grid = [], []
        for position, offset, stride in zip(indices, window.offsets, window.strides, strict=True):
            positions.append(apply("arith.floordivsi", (position - offset, stride)))
            on_grid.append(compare("eq", positions[-1] * stride, position - offset))
        inside = all_of(within(positions, window.sizes), *on_grid)
        inserted = graph.read(source, [positions[axis] for axis in window.kept])
        return guard(inside, inserted, graph.read(destination, indices))

    return graph.define(destination.shape, element)


def insert(t: Translation, op: Operation) -> LazyTensor:
    graph, value, destination = t.graph, t.scalar(op.operands[0]), t.tensor(op.operands[1])
    require_element(t, op.operands[1], op.operands[2:])
    at = [
        position
        if position.on_host
        else checked_index(graph, compare("ult", position, size), position)
        for position, size in zip(t.scalars(op.operands[2:]), destination.shape, strict=True)
    ]
    if not _stays_lazy(t, op):
        destination = writable(t, op.operands[1], op.result)
        graph.update(Job((), (), (memory.place(destination, at),), (value,)))
        return memory.renewed(graph, destination)

    def element(indices: Sequence[Expr]) -> Expr:
        is_hit = all_of(*(compare("eq", a, b) for a, b in zip(indices, at, strict=True)))
        return select(is_hit, value, graph.read(destination, indices))

    return graph.define(destination.shape, element)
