"""Patterns for gather, scatter and sorting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spirvana import ir
from spirvana.dialects.stablehlo.attributes import DimensionNumbers, integers
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.stablehlo.context import HloLegalizer
from spirvana.frontends.stablehlo.reductions import sole_op
from spirvana.frontends.stablehlo.scalars import ELEMENTWISE, total_order_key
from spirvana.frontends.stablehlo.shapes import clamped
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor
from spirvana.ir import Operation

PATTERNS = Table("stablehlo.")


class _Windows:
    """How a gather's result, or a scatter's updates, lie in the operand.

    Their dimensions are of two kinds. Those of the `window` run along the operand's dimensions
    that are not collapsed. The others pick a row of the table, which says where the window starts.
    """

    def __init__(self, numbers: DimensionNumbers, operand: Tensor, table: Tensor) -> None:
        self.window, collapsed, self._batching, table_batching, self._indexed = numbers.lists
        vector_axis = numbers.index_vector_dim
        table = table if vector_axis < table.rank else tb.unsqueeze(table, vector_axis)
        self._table = tb.move_axis(table, vector_axis, table.rank - 1)
        self._row_of_batch = [axis - 1 if axis > vector_axis else axis for axis in table_batching]
        self.rows = self._table.shape[:-1]
        self.spanned = tb.without(range(operand.rank), collapsed + self._batching)
        """For each dimension of the window, that of the operand."""

    def is_moved(self, axis: int) -> bool:
        return axis in self._indexed

    def start(self, row: Sequence[Size], axis: int) -> Scalar:
        return self._table[*row, self._indexed.index(axis)]

    def offset(self, at: Sequence[Size], axis: int) -> Size:
        """What is added to the start, for the element with the indices `at`."""
        if axis in self._batching:
            row = tb.without(at, self.window)
            return row[self._row_of_batch[self._batching.index(axis)]]  # type: ignore[no-any-return]
        return at[self.window[self.spanned.index(axis)]] if axis in self.spanned else 0


@PATTERNS.enter("gather dynamic_gather")
def _gather(
    context: HloLegalizer, op: Operation, source: Tensor, table: Tensor, *given: Tensor
) -> Tensor:
    windows = _Windows(op.attr("dimension_numbers", DimensionNumbers), source, table)
    sizes: list[Any] = context.sizes(given[0]) if given else integers(op, "slice_sizes")
    shape, declared = list(windows.rows), op.result.type_as(ir.TensorType).shape
    for place, axis in zip(windows.window, windows.spanned, strict=True):
        sizes[axis] = declared[place] if given and declared[place] != ir.DYNAMIC else sizes[axis]
        shape.insert(place, sizes[axis])
    for size, whole in zip(sizes, source.shape, strict=True):
        context.builder.require(size <= whole, "a slice is larger than the operand")
    if 0 in source.shape:
        return tb.full(context.builder, shape, 0, source.element)

    def element(*at: Scalar) -> Scalar:
        row, indices = tb.without(at, windows.window), []
        for axis, whole in enumerate(source.shape):
            last = whole - (sizes[axis] if axis in windows.spanned else 1)
            start = clamped(windows.start(row, axis), last) if windows.is_moved(axis) else 0
            indices.append(start + windows.offset(at, axis))
        return source[indices]

    return tb.generate(context.builder, shape, element)


@PATTERNS.enter("scatter")
def _scatter(context: HloLegalizer, op: Operation, *operands: Tensor) -> list[Tensor]:
    """Scatters rows of a matrix, which has a spare last row for the updates that are out of bounds.

    A row is as long as the dimensions that every window covers whole.
    """
    builder, count = context.builder, len(op.results)
    inputs, table, updates = operands[:count], operands[count], operands[count + 1 :]
    shape, update_shape = inputs[0].shape, updates[0].shape
    windows = _Windows(op.attr("scatter_dimension_numbers", DimensionNumbers), inputs[0], table)
    whole = {
        axis: place
        for place, axis in zip(windows.window, windows.spanned, strict=True)
        if not windows.is_moved(axis) and update_shape[place] == shape[axis]
    }
    picked = tb.without(range(len(shape)), list(whole))
    listed = tb.without(range(len(update_shape)), list(whole.values()))
    sizes, row_shape = [shape[axis] for axis in picked], [shape[axis] for axis in whole]
    spare = tb.count(sizes)

    def row_number(*indices: Scalar) -> Any:
        given = dict(zip(listed, indices, strict=True))
        at = [given.get(place, 0) for place in range(len(update_shape))]
        number, is_inside = builder.scalar(0, ir.INDEX), builder.scalar(True, ir.I1)
        for axis in picked:
            index = builder.scalar(windows.offset(at, axis), ir.INDEX)
            if windows.is_moved(axis):
                index += _as_index(windows.start(tb.without(at, windows.window), axis))
            is_inside &= (index >= 0) & (index < shape[axis])
            number = number * shape[axis] + index
        return tb.select(is_inside, number, spare).to(ir.I32)

    numbers = tb.generate(builder, [update_shape[place] for place in listed], row_number)
    order, zeros, results = [*picked, *whole], [0] * len(whole), []
    for which, (target, update) in enumerate(zip(inputs, updates, strict=True)):
        element = context.element(op.results[which])
        matrix = tb.reshape(tb.transpose(tb.cast(target, element), order), [spare, *row_shape])
        rows = tb.transpose(tb.cast(update, element), [*listed, *whole.values()])
        combine, is_unique = _combiner(context, op, which), bool(integer(op, "unique_indices"))
        padded = tb.pad(matrix, [0, *zeros], [1, *zeros])
        updated = tb.narrow(
            tb.scatter(padded, [0], [numbers], rows, combine, is_unique), 0, 0, spare
        )
        restored = [order.index(axis) for axis in range(len(shape))]
        results.append(tb.transpose(tb.reshape(updated, [*sizes, *row_shape]), restored))
    return results


def _as_index(start: Scalar) -> Any:
    """A start that is far outside stays outside, though an index has only 32 bits."""
    start = start.to(ir.I32) if tb.width_of(start.type) < 32 else start
    low = 0 if tb.is_unsigned(start.type) else -(2**30)
    return tb.clamp(start, low, 2**31 - 1).to(ir.INDEX)


def _combiner(context: HloLegalizer, op: Operation, which: int) -> Any:
    """How one of the results is updated. None stands for overwriting."""
    count, body = len(op.results), op.body
    if body.terminator.operands[which] is body.arguments[count + which]:
        return None
    if name := sole_op(body, which):
        return ELEMENTWISE[name]
    if count > 1:
        raise UnsupportedError("with several inputs, each must be updated by one op of its own")
    return lambda current, update: context.region(op)(current, update)[0].to(current.type)


@PATTERNS.enter("sort")
def _sort(context: HloLegalizer, op: Operation, *inputs: Tensor) -> list[Tensor]:
    return tb.sort_with(inputs, integer(op, "dimension") % inputs[0].rank, context.region(op))


def _top_k(source: Tensor, count: Size) -> list[Tensor]:
    axis = source.rank - 1
    keys = tb.elementwise(total_order_key, source) if tb.is_float(source.element) else source
    places = tb.top_k(keys, axis, count)[1]
    return [tb.gather_elements(source, axis, places, wraps=False), tb.cast(places, ir.I32)]


def setting(op: Operation, name: str) -> Any:
    """An attribute of a CHLO op, or of the composite or custom call that stands for one."""
    found = op.attributes.get(name)
    for holder in (
        "composite_attributes",
        "mhlo.attributes",
        "mhlo.backend_config",
        "backend_config",
    ):
        dictionary = op.attributes.get(holder)
        if found is None and isinstance(dictionary, ir.DictionaryAttr):
            found = dictionary.get(name)
    if found is None:
        raise op.invalid(f"needs the attribute '{name}'")
    return getattr(found, "value", found)


@PATTERNS.enter("chlo.top_k @mhlo.topk", prefix="")
def _chlo_top_k(_: HloLegalizer, op: Operation, source: Tensor) -> list[Tensor]:
    return _top_k(source, setting(op, "k"))


@PATTERNS.enter("stablehlo.dynamic_top_k", prefix="@")
def _dynamic_top_k(_: HloLegalizer, __: Operation, source: Tensor, count: Tensor) -> list[Tensor]:
    return _top_k(source, count[()].to(ir.INDEX))


@PATTERNS.enter("ApproxTopK", prefix="@")
def _approximate_top_k(context: HloLegalizer, op: Operation, *operands: Tensor) -> list[Tensor]:
    """Exact, as on XLA's CPU and GPU."""
    (name,) = op.attr("called_computations", ir.ArrayAttr).values
    comparator = ir.lookup_symbol(op, name) if isinstance(name, ir.SymbolRefAttr) else None
    assert comparator, "its comparator is missing"
    axis = setting(op, "reduction_dim")
    ordered = tb.sort_with(
        operands[: len(op.results)], axis, lambda *x: context.call(comparator, x)
    )
    return [
        tb.narrow(each, axis, 0, op.result.type_as(ir.TensorType).shape[axis]) for each in ordered
    ]
