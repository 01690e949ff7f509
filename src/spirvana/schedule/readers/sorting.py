"""`tm_tensor.sort` and `tm_tensor.topk`, which are stable. Only positions are moved.

A comparison of keys gets the kernels of `sort_keys`. Any other gets a merge sort with a thread for
each element: the host loops over the passes, and in each a thread finds by bisection which element
of two sorted runs belongs at its place.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from spirvana import ir
from spirvana.ir import I1, I32, INDEX, Operation, Value
from spirvana.schedule.expr.algebra import Expr, Size, variable
from spirvana.schedule.expr.nodes import accumulator, constant, fold, guard, host
from spirvana.schedule.expr.scalars import (
    all_of,
    apply,
    compare,
    less,
    predicate_of,
    select,
    to_index,
)
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, LazyTensor, moved
from spirvana.schedule.readers.sort_keys import doublings, find_key, sorted_positions
from spirvana.schedule.readers.tensor import concatenate, same_shape
from spirvana.schedule.readers.translation import Translation
from spirvana.target import lookup

Precedes = Callable[[Sequence[Expr], Sequence[Expr]], Expr]
"""Whether one element of all the sorted tensors must come strictly before another."""


def sort(t: Translation, op: Operation) -> Sequence[LazyTensor]:
    tensors = [t.tensor(value) for value in op.operands]
    axis, shape = op.attr("dimension", ir.IntegerAttr).value, same_shape(t.graph, tensors)
    return _sorted(t, op, tensors, tensors, axis, shape)


def topk(t: Translation, op: Operation) -> Sequence[LazyTensor]:
    """What the outputs hold competes with the inputs, and wins ties."""
    graph, axis = t.graph, op.attr("dimension", ir.IntegerAttr).value
    inputs, outputs = ([t.tensor(v) for v in op.group(name)] for name in ("inputs", "outputs"))
    if len(inputs) == 1:
        inputs.append(_positions(graph, inputs[0].shape, axis, outputs[1].element))
    same_shape(graph, inputs)
    tensors = [concatenate(graph, pair, axis) for pair in zip(outputs, inputs, strict=True)]
    return _sorted(t, op, tensors, tensors[:1], axis, same_shape(graph, outputs))


def _holds(t: Translation, op: Operation, first: Sequence[Expr], second: Sequence[Expr]) -> Expr:
    return t.body(op.body, [value for pair in zip(first, second, strict=True) for value in pair])[0]


def _strictly(holds: Precedes, first: Sequence[Expr], second: Sequence[Expr]) -> Expr:
    """A comparison, which may be `<` or `<=`, as a strict order."""
    forward = holds(first, second)
    predicate = predicate_of(forward)
    if predicate[1:] in ("lt", "le", "gt", "ge") and isinstance(forward.args[0].type, ir.FloatType):
        # A NaN would leave no order to sort by. As in PyTorch, it is the greatest value.
        low, high = forward.args if predicate[1] == "l" else forward.args[::-1]
        return all_of(compare("ult", low, high), compare("ord", low, low))
    return all_of(forward, apply("arith.xori", (holds(second, first), constant(1, I1))))


def _positions(graph: Graph, shape: Sequence[Expr], axis: int, element: ir.Type) -> LazyTensor:
    return graph.define(shape, lambda i: apply("arith.index_cast", [i[axis]], element))


def _sorted(
    t: Translation,
    op: Operation,
    tensors: Sequence[LazyTensor],
    compared: Sequence[LazyTensor],
    axis: int,
    kept: Sequence[Expr],
) -> list[LazyTensor]:
    """The sorted tensors, cut to the shape `kept`."""
    graph, holds = t.graph, partial(_holds, t, op)
    key = find_key(holds, [tensor.element for tensor in compared])
    if key and graph.canonical(tensors[0].shape[axis]).constant != 0:
        order = sorted_positions(graph, lookup(op), compared, axis, key, kept[axis])
    else:
        order = _merge_sort(graph, compared, axis, partial(_strictly, holds))

    def gathered(tensor: LazyTensor) -> LazyTensor:
        return graph.define(
            kept, lambda i: memory.read(graph, tensor, _origin(graph, order, i, axis))
        )

    return [gathered(tensor) for tensor in tensors]


def _merge_sort(
    graph: Graph, tensors: Sequence[LazyTensor], axis: int, precedes: Precedes
) -> LazyTensor:
    """Where each element in sorted order comes from."""
    shape = tensors[0].shape

    def merge_pass(_: Expr, carried: Sequence[Value]) -> Sequence[Value]:
        order, run, steps = carried
        merge = _Merge(graph, tensors, graph.in_memory(shape, order), axis, precedes)
        merged = graph.define(shape, lambda i: merge.element(i, _size(run), _size(steps)))
        graph.settle()
        return [merged.storage, *map(graph.host.evaluate, (host(run) * 2, host(steps) + 1))]

    passes = doublings(graph.canonical(shape[axis]))
    start = [_positions(graph, shape, axis, I32).storage, *[graph.host.number(1)] * 2]
    graph.settle()
    return graph.in_memory(shape, graph.host.loop(passes, start, merge_pass)[0])


def _size(value: Value) -> Expr:
    return Size(INDEX, (), host(value))


def _origin(graph: Graph, order: LazyTensor, indices: Sequence[Expr], axis: int) -> Sequence[Expr]:
    return moved(indices, axis, to_index(graph.read(order, indices)))


def _least(first: Expr, second: Expr) -> Expr:
    return apply("arith.minsi", (first, second))


class _Merge:
    """One pass. `order` holds runs of positions whose elements are sorted."""

    def __init__(
        self,
        graph: Graph,
        tensors: Sequence[LazyTensor],
        order: LazyTensor,
        axis: int,
        precedes: Precedes,
    ) -> None:
        self.graph = graph
        self.tensors = tensors
        self.order = order
        self.axis = axis
        self.precedes = precedes

    def element(self, indices: Sequence[Expr], run: Expr, steps: Expr) -> Expr:
        """Bisecting a `run`, which is a power of two, takes `steps`."""
        graph, axis, length = self.graph, self.axis, self.order.shape[self.axis]
        rank = indices[axis] % (run * 2)
        start = indices[axis] - rank
        middle, end = _least(start + run, length), _least(start + run * 2, length)

        def keys(position: Expr) -> list[Expr]:
            origin = _origin(graph, self.order, moved(indices, axis, position), axis)
            return [graph.read(tensor, origin) for tensor in self.tensors]

        def overtakes(right: Expr, left: Expr) -> Expr:
            return self.precedes(keys(right), keys(left))

        # Of the `rank` elements before this one, the first run gives those before `left`.
        step, found = variable(steps), accumulator(INDEX)
        trial = found + apply("arith.shrui", (run, step))
        tried = select(overtakes(middle + indices[axis] - trial, trial - 1), found, trial)
        update = guard(less(_least(indices[axis], middle), trial), found, tried)
        least = apply("arith.maxsi", (start, indices[axis] + middle - end))
        left = fold(step, [found], [least], [update], 0)
        right = middle + indices[axis] - left
        has_left = less(left, middle)
        chosen = guard(
            all_of(has_left, less(right, end)),
            select(overtakes(right, left), right, left),
            select(has_left, left, right),
        )
        return graph.read(self.order, moved(indices, axis, chosen))
