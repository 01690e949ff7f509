"""`tensor.scatter` and `tm_tensor.scatter`: updates at places that another tensor lists.

The work is in proportion to the updates, apart from a copy of a tensor that must not change.
"""

from __future__ import annotations

from collections.abc import Sequence

from spirvana.ir import I32, IntegerAttr, Operation
from spirvana.schedule.expr.algebra import Expr, index
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import accumulator, constant, guard, substitute
from spirvana.schedule.expr.scalars import apply, compare, less, select, to_index
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, LazyTensor, loop_indices, tensor_of, variables_of
from spirvana.schedule.readers.tensor import checked_index, coordinates, reshaped
from spirvana.schedule.readers.translation import Translation
from spirvana.schedule.readers.updates import writable


def unique_scatter(t: Translation, op: Operation) -> LazyTensor:
    """`tensor.scatter`, whose places all differ."""
    graph = t.graph
    source, original, table = map(t.tensor, op.operands)
    axes, rows = op.ints("scatter_dims"), table.shape[:-1]
    rest = [index(1) if axis in axes else size for axis, size in enumerate(original.shape)]
    updates = reshaped(graph, source, [*rows, *rest])
    loops = loop_indices(updates.shape)
    target = loops[len(rows) :]
    for axis, given in coordinates(t, table, loops[: len(rows)], axes).items():
        target[axis] = checked_index(graph, compare("ult", given, original.shape[axis]), given)
    result = writable(t, op.operands[1], op.result)
    place, value = memory.place(result, target), graph.read(updates, loops)
    return _run(graph, result, Job(variables_of(loops), (), (place,), (value,)))


def scatter(t: Translation, op: Operation) -> Sequence[LazyTensor]:
    graph = t.graph
    updates, table, original = map(t.tensor, op.operands)
    axes = op.ints("dimension_map")
    rows = graph.same(updates.shape[0], table.shape[0])
    graph.same(table.shape[1], index(len(axes)))
    row, *window = loops = loop_indices([graph.canonical(size) for size in updates.shape])
    target = [index(0)] * (len(original.shape) - len(window)) + window
    for axis, size in enumerate(updates.shape[1:], len(target) - len(window)):
        message = "a slice of {} elements does not fit in a dimension of {}"
        graph.require("sle", size, original.shape[axis], message)
    for column, axis in enumerate(axes):
        given = to_index(graph.read(table, [row, index(column)]))
        size = graph.canonical(original.shape[axis])
        # As in PyTorch, -1 is the last element.
        position = select(less(given, 0), given + size, given) + target[axis]
        target[axis] = checked_index(graph, compare("ult", position, size), position)

    update, current = graph.read(updates, loops), accumulator(original.element)
    (combined,) = t.body(op.body, [update, current])
    is_unique = op.attr("unique_indices", IntegerAttr).value or rows.constant == 1
    if combined is update and not is_unique:
        positions, sizes = ([part[axis] for axis in axes] for part in (target, original.shape))
        is_last = _is_last_write(graph, loops, positions, sizes)
        combined, is_unique = guard(is_last, update, current), True
    result = writable(t, op.operands[2], op.result)
    place = memory.place(result, target)
    value = substitute(combined, {current: place})
    job = Job(variables_of(loops), (), (place,), (value,), serial=not is_unique)
    return [_run(graph, result, job)]


def _run(graph: Graph, result: LazyTensor, job: Job) -> LazyTensor:
    # Updates and places that come from the same memory are computed before it changes.
    changed = tensor_of(job.place).memory
    assert changed
    graph.writes.record(changed, graph.now)
    graph.update(job)
    return memory.renewed(graph, result)


def _is_last_write(
    graph: Graph, loops: Sequence[Expr], positions: Sequence[Expr], sizes: Sequence[Expr]
) -> Expr:
    """Whether no later row has the same place. That is a maximum, which can be taken in any order.

    Only the entries of the places in use are ever set, so a large tensor costs no more.
    """
    winners = memory.allocate(graph, sizes, I32)
    place = memory.place(winners, positions)
    row = apply("arith.index_cast", [loops[0]], I32)
    needed = tuple(var for var in variables_of(loops) if var in place.free or var is loops[0])
    for value in (constant(0, I32), apply("arith.maxsi", (place, row))):
        graph.update(Job(needed, (), (place,), (value,), serial=True))
    return compare("eq", place, row)
