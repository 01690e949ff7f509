"""`tm_tensor.scatter`: updates of a copy of a tensor, at places that another tensor lists."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana.ir import I32, I64, INDEX, IntegerAttr, Operation
from spirvana.schedule.expr.algebra import Expr, index, linearize
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import Checked, accumulator, constant, guard, substitute
from spirvana.schedule.expr.scalars import all_of, apply, compare, less, select, to_index
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, Tensor, loop_indices, variables_of
from spirvana.schedule.readers.translation import Translation


def scatter(t: Translation, op: Operation) -> Sequence[Tensor]:
    graph = t.graph
    updates, table, original = map(t.tensor, op.operands)
    axes = op.ints("dimension_map")
    graph.same(updates.shape[0], table.shape[0])
    graph.same(table.shape[1], index(len(axes)))
    row, *window = loops = loop_indices([graph.canonical(size) for size in updates.shape])
    target = [index(0)] * (len(original.shape) - len(window)) + window
    for axis, size in enumerate(updates.shape[1:], len(target) - len(window)):
        message = "a slice of {} elements does not fit in a dimension of {}"
        graph.require("sle", size, original.shape[axis], message)
    for column, axis in enumerate(axes):
        given = graph.read(table, [row, index(column)])
        target[axis] = _checked(graph, given, target[axis], original.shape[axis])

    update, current = graph.read(updates, loops), accumulator(original.element)
    (combined,) = t.body(op.body, [update, current])
    is_unique = op.attr("unique_indices", IntegerAttr).value
    if combined is update and not is_unique:
        return [_last_writes(graph, updates, original, loops, target)]
    result = memory.copy(graph, original)
    place = memory.place(result, target)
    value = substitute(combined, {current: place})
    graph.update(Job(variables_of(loops), (), (place,), (value,), serial=not is_unique))
    return [result]


def _checked(graph: Graph, given: Expr, offset: Expr, size: Expr) -> Expr:
    """`given + offset`, which must be below `size`. As in PyTorch, -1 is the last element."""

    def wide(value: Expr) -> Expr:
        return apply("arith.index_cast", [value], I64)

    size = graph.canonical(size)
    limit, start = wide(size), to_index(given)
    position = select(less(start, 0), start + size, start) + offset
    inside = compare("ult", position, size)
    if given.type is I64:
        inside = all_of(inside, less(given, limit), compare("sge", given, wide(size * -1)))
    return Checked(INDEX, (inside, position), f"{graph.subject}: an index is out of bounds")


def _last_writes(
    graph: Graph, updates: Tensor, original: Tensor, loops: Sequence[Expr], target: Sequence[Expr]
) -> Tensor:
    """Finds the last update of each element by a maximum, which can be taken in any order."""
    winners = memory.copy(graph, graph.define(original.shape, lambda _: constant(-1, I32)))
    place = memory.place(winners, target)
    number = apply("arith.index_cast", [linearize(loops, updates.shape)], I32)
    value = apply("arith.maxsi", (place, number))
    graph.update(Job(variables_of(loops), (), (place,), (value,), serial=True))

    def element(indices: Sequence[Expr]) -> Expr:
        winner = to_index(graph.read(winners, indices))
        update = memory.flat_read(graph, updates, winner)
        return guard(less(winner, 0), graph.read(original, indices), update)

    return graph.define(original.shape, element)
