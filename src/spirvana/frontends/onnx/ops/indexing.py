"""Gathers, scatters, and the ops whose results are as long as the data say."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node, axis_in
from spirvana.frontends.onnx.ops.shapes import narrow
from spirvana.frontends.onnx.values import Array, Known, reshaped
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, select

OPS = Table()

_REDUCTIONS = {
    "none": None,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "max": tb.maximum,
    "min": tb.minimum,
}


@OPS.enter("Gather")
def _gather(node: Node) -> Array:
    source, places = node.array(0), node.array(1)
    axis = axis_in(node["axis"], source.rank)
    size = source.shape[axis]
    if isinstance(places, Known) and places.is_constant and isinstance(size, int):
        if ((places.array < -size) | (places.array >= size)).any():
            raise InvalidError(f"an index is out of bounds for a size of {size}")
        if isinstance(source, Known) and source.is_small and places.is_small:
            return source.like(source.array.take(places.array, axis))
        if not places.rank:
            row = narrow(node, source, axis, int(places.array) % size, 1)
            return reshaped(row, tb.without(source.shape, [axis]))
    return tb.gather(node.tensor(0), [axis], [node.tensor(1)], place=axis)


@OPS.enter("GatherElements")
def _gather_elements(node: Node) -> Tensor:
    source = node.tensor(0)
    return tb.gather_elements(source, axis_in(node["axis"], source.rank), node.tensor(1))


def _columns(node: Node, table: Tensor) -> list[Tensor]:
    """One tensor for each entry along the last axis."""
    *rows, length = table.shape
    (count,) = node.static([length])
    return [tb.reshape(tb.narrow(table, len(rows), i, 1), rows) for i in range(count)]


@OPS.enter("GatherND")
def _gather_nd(node: Node) -> Tensor:
    source, table = node.tensors
    batch = range(node.get("batch_dims", 0))
    for axis in batch:
        node.builder.same_size(source.shape[axis], table.shape[axis], "the batches must be equal")
    places = [tb.iota(node.builder, table.shape[:-1], axis, ir.I32) for axis in batch]
    places += _columns(node, table)
    return tb.gather(source, range(len(places)), places)


def _scattered(node: Node, scatter: Callable[[Tensor, Tensor, Any], Tensor]) -> Tensor:
    """`scatter` takes the data, the updates, and how to combine them."""
    source, _, updates = node.tensors
    reduction = node.choice("reduction", " ".join([*_REDUCTIONS, "mean"]), "none")
    if reduction != "mean":
        return scatter(source, updates, _REDUCTIONS[reduction])
    ones = [tb.full(node.builder, each.shape, 1, ir.I32) for each in (source, updates)]
    counts = scatter(ones[0], ones[1], operator.add)
    if tb.is_float(source.element):
        # The terms are halved often enough that their sum cannot overflow.
        wide, room = ir.F64, 2.0**-32 if source.element is ir.F64 else 1
        terms = [tb.elementwise(lambda x: x.to(wide) * room, each) for each in (source, updates)]

        def mean(total: Scalar, count: Scalar, old: Scalar) -> Any:
            return select(count > 1, (total / count.to(wide) / room).to(old.type), old)

        return tb.elementwise(mean, scatter(terms[0], terms[1], operator.add), counts, source)
    if tb.width_of(source.element) > 32:
        raise UnsupportedError("the mean of 64-bit integers is not supported")
    totals = scatter(tb.cast(source, ir.I64), tb.cast(updates, ir.I64), operator.add)
    return tb.elementwise(lambda x, n: (x // n.to(ir.I64)).to(source.element), totals, counts)


@OPS.enter("ScatterND")
def _scatter_nd(node: Node) -> Tensor:
    # With an axis in front, even a table without columns names a place.
    table = node.tensor(1)
    places = _columns(node, table) or [tb.full(node.builder, table.shape[:-1], 0, ir.I32)]

    def scatter(source: Tensor, updates: Tensor, combine: Any) -> Tensor:
        whole = source if table.shape[-1] != 0 else tb.unsqueeze(source, 0)
        result = tb.scatter(whole, range(len(places)), places, updates, combine)
        return tb.reshape(result, source.shape)

    return _scattered(node, scatter)


@OPS.enter("Scatter ScatterElements")
def _scatter_elements(node: Node) -> Tensor:
    axis, places = axis_in(node["axis"], node.array(0).rank), node.tensor(1)
    return _scattered(node, lambda data, *rest: tb.scatter_elements(data, axis, places, *rest))


@OPS.enter("TensorScatter")
def _tensor_scatter(node: Node) -> Tensor:
    cache, update, starts = node.tensor(0), node.tensor(1), node.optional(2)
    axis = axis_in(node["axis"], cache.rank)
    starts = starts and tb.reshape(starts, cache.shape[:1])
    is_circular = node.choice("mode", "linear circular") == "circular"

    def place(*at: Scalar) -> Any:
        position = at[axis].to(ir.I64) + (0 if starts is None else starts[at[0]])
        return position % cache.shape[axis] if is_circular else position

    rows = update.shape[: axis + 1]
    places = [tb.iota(node.builder, rows, each, ir.I32) for each in range(axis)]
    places.append(tb.generate(node.builder, rows, place))
    return tb.scatter(cache, range(axis + 1), places, update, is_unique=True)


@OPS.enter("NonZero")
def _non_zero(node: Node) -> Tensor:
    return tb.transpose(tb.nonzero(node.tensor(0)), [1, 0])


def places_of(flags: Tensor) -> Tensor:
    """Where a vector is true."""
    rows = tb.nonzero(flags)
    return tb.reshape(rows, rows.shape[:1])


def _flat_or_along(node: Node) -> tuple[Tensor, int]:
    source = node.tensor(0)
    if node.get("axis") is None:
        return tb.reshape(source, [source.size]), 0
    return source, axis_in(node["axis"], source.rank)


@OPS.enter("Compress")
def _compress(node: Node) -> Tensor:
    source, axis = _flat_or_along(node)
    return tb.gather(source, [axis], [places_of(node.tensor(1))], place=axis)


@OPS.enter("TopK")
def _top_k(node: Node) -> tuple[Tensor, Tensor]:
    source = node.tensor(0)
    (count,) = node.sizes(1) if node.has(1) else [node["k"]]
    node.builder.require(count >= 0, "k must not be negative")
    return tb.top_k(source, axis_in(node["axis"], source.rank), count, node.get("largest", 1))


def _take(vector: Tensor, places: Tensor) -> Tensor:
    return tb.gather(vector, [0], [places])


@OPS.enter("Unique")
def _unique(node: Node) -> tuple[Tensor, ...]:
    """Sorts the slices, so that equal ones form runs, whose first members are kept."""
    source, axis = _flat_or_along(node)
    builder, length = node.builder, source.shape[axis]
    (width,) = node.static([tb.count(tb.without(source.shape, [axis]))])
    if width > 64:
        raise UnsupportedError("slices of more than 64 elements cannot be compared")
    rows = tb.reshape(tb.move_axis(source, axis, 0), [length, width])
    order = tb.iota(builder, [length], 0, ir.I64)
    for column in reversed(range(width)):
        keys = tb.reshape(tb.narrow(rows, 1, column, 1), [length])
        order = _take(order, tb.sort(_take(keys, order), 0)[1])

    def starts_run(i: Scalar) -> Any:
        this, before = order[i].to(ir.INDEX), order[tb.maximum(i - 1, 0)].to(ir.INDEX)
        differs = i.eq(0)
        for a, b in ((rows[this, column], rows[before, column]) for column in range(width)):
            differs |= a.ne(b) & ~(tb.is_nan(a) & tb.is_nan(b))
        return differs

    flags = tb.generate(builder, [length], starts_run)
    starts = places_of(flags)
    ends = tb.narrow(tb.pad(starts, [0], [1], length), 0, 1, starts.shape[0])
    firsts, counts = _take(order, starts), tb.elementwise(operator.sub, ends, starts)
    runs = tb.elementwise(lambda n: n.to(ir.I64) - 1, tb.scan(tb.cast(flags, ir.I32), 0, "sum"))
    inverse = _take(runs, tb.sort(order, 0)[1])
    if not node["sorted"]:
        firsts, moves = tb.sort(firsts, 0)
        counts, inverse = _take(counts, moves), _take(tb.sort(moves, 0)[1], inverse)
    return tb.gather(source, [axis], [firsts], place=axis), firsts, inverse, counts


@OPS.enter("ArrayFeatureExtractor", "ai.onnx.ml.")
def _array_feature_extractor(node: Node) -> Tensor:
    source, places = node.tensors
    source = tb.unsqueeze(source, 0) if source.rank == 1 else source
    last = source.rank - 1
    return tb.gather(source, [last], [tb.reshape(places, [places.size])], last, wraps=False)


@OPS.enter("Binarizer", "ai.onnx.ml.")
def _binarizer(node: Node) -> Tensor:
    def body(x: Scalar) -> Any:
        wide = x if tb.is_float(x.type) else x.to(ir.F64)
        return select(wide > node["threshold"], x.like(1), 0)

    return tb.elementwise(body, node.tensor(0))
