"""Convolutions and pooling: ops that slide a window over (batch, channels, *space)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node, along
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor, select

OPS = Table()


class Window:
    """The attributes that say how a window moves, for each axis of the space."""

    def __init__(self, node: Node, sizes: Sequence[Size]) -> None:
        count = len(sizes)
        self.sizes = node.static(sizes)
        self.strides: list[int] = node.get("strides") or [1] * count
        self.dilations: list[int] = node.get("dilations") or [1] * count
        pads: list[Any] = node.get("pads") or [0] * 2 * count
        if len(pads) != 2 * count or {len(self.strides), len(self.dilations)} != {count}:
            raise InvalidError(f"strides, dilations and pads must fit a window of {count} axes")
        if min(*self.sizes, *self.strides, *self.dilations) < 1:
            raise InvalidError("a window's sizes, strides and dilations must be positive")
        self.mode = node.choice("auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER", "NOTSET")
        pads = pads if self.mode == "NOTSET" else [0] * 2 * count
        self.low: Sequence[Size] = pads[:count]
        self.high: Sequence[Size] = pads[count:]
        self.reach = [(n - 1) * d + 1 for n, d in zip(self.sizes, self.dilations, strict=True)]

    def share_padding(self, totals: Sequence[Size]) -> None:
        smaller = [total // 2 for total in totals]
        larger = [total - half for total, half in zip(totals, smaller, strict=True)]
        self.low, self.high = (smaller, larger) if self.mode == "SAME_UPPER" else (larger, smaller)

    def fit(self, space: Sequence[Size]) -> Window:
        """Settles automatic padding, which gives a result for each started stride."""
        totals = [
            reach - 1 if stride == 1 else tb.maximum(reach - 1 - (size - 1) % stride, 0)
            for size, reach, stride in zip(space, self.reach, self.strides, strict=True)
        ]
        if self.mode.startswith("SAME"):
            self.share_padding(totals)
        return self

    def overhang(self, space: Sequence[Size]) -> list[Size]:
        """The high padding in `ceil_mode`, where a window may stick out if it starts inside."""
        highs = []
        for axis, size in enumerate(space):
            stride, reach, before = self.strides[axis], self.reach[axis], self.low[axis]
            last = tb.ceil_div(size + before + self.high[axis] - reach, stride)
            last = tb.minimum(last, (size + before - 1) // stride)
            highs.append(last * stride + reach - size - before)
        return highs

    def positions(self, places: Sequence[Scalar], steps: Sequence[Scalar]) -> list[Scalar]:
        """Where a step within a window is in the space without its padding."""
        axes = zip(places, self.strides, steps, self.dilations, self.low, strict=True)
        return [i * stride + k * dilation - before for i, stride, k, dilation, before in axes]


def convolve(node: Node, image: Tensor, kernel: Tensor) -> Tensor:
    """The sums, not rounded."""
    window, groups = Window(node, kernel.shape[2:]).fit(image.shape[2:]), node.get("group", 1)
    return tb.convolution(
        image, kernel, window.strides, window.low, window.high, window.dilations, groups
    )


def add_bias(sums: Tensor, bias: Tensor | None, element: ir.Type) -> Tensor:
    if bias is None:
        return tb.cast(sums, element)
    return tb.elementwise(
        lambda x, y: (x + y.to(x.type)).to(element), sums, along(bias, 1, sums.rank)
    )


@OPS.enter("Conv")
def _conv(node: Node) -> Tensor:
    image = node.tensor(0)
    return add_bias(convolve(node, image, node.tensor(1)), node.optional(2), image.element)


@OPS.enter("ConvTranspose")
def _conv_transpose(node: Node) -> Tensor:
    image, kernel = node.tensor(0), node.tensor(1)
    window, space = Window(node, kernel.shape[2:]), image.shape[2:]
    extras = node.get("output_padding") or [0] * len(space)
    wanted = node.get("output_shape", [])[-len(space) :]
    if not wanted and window.mode.startswith("SAME"):
        wanted = [size * stride for size, stride in zip(space, window.strides, strict=True)]
    if wanted:
        axes = zip(space, window.strides, window.reach, extras, wanted, strict=True)
        totals = [(n - 1) * stride + reach + extra - size for n, stride, reach, extra, size in axes]
        # A result that is longer than the windows reach grows at its end.
        window.share_padding([tb.maximum(total, 0) for total in totals])
        extras = [extra - tb.minimum(total, 0) for extra, total in zip(extras, totals, strict=True)]
    high = [cut - extra for cut, extra in zip(window.high, extras, strict=True)]
    sums = tb.transposed_convolution(
        image, kernel, window.strides, window.low, high, window.dilations, node["group"]
    )
    return add_bias(sums, node.optional(2), image.element)


def _pool(node: Node, terms: Tensor, kind: str) -> tuple[Tensor, Window]:
    space = terms.shape[2:]
    window = Window(node, node["kernel_shape"]).fit(space)
    rounds_up = node.get("ceil_mode") and not window.mode.startswith("SAME")
    high = window.overhang(space) if rounds_up else window.high
    pooled = tb.reduce_window(
        terms, kind, window.sizes, window.strides, window.low, high, window.dilations
    )
    return pooled, window


@OPS.enter("MaxPool")
def _max_pool(node: Node) -> tuple[Tensor, ...]:
    image = node.tensor(0)
    pooled, window = _pool(node, image, "max")
    if not node.wants(1):
        return (pooled,)
    space, nowhere = image.shape[2:], 2**31 - 1

    def place_if_greatest(at: Sequence[Scalar], steps: Sequence[Scalar]) -> Any:
        where = window.positions(at[2:], steps)
        entry = tb.read_or(image, [*at[:2], *where], 0)
        wins = entry.eq(pooled[at]) | tb.is_nan(entry)
        for position, size in zip(where, space, strict=True):
            wins &= (position >= 0) & (position < size)
        return select(wins, tb.linear_index(where, space), nowhere).to(ir.I32)

    firsts = tb.reduce_over(
        node.builder, pooled.shape, window.sizes, "min", ir.I32, place_if_greatest
    )

    def numbered(*at: Scalar) -> Any:
        place: Any = firsts[at].to(ir.INDEX)
        if node["storage_order"]:
            row_major, place = place, 0
            for size in reversed(space):
                row_major, place = row_major // size, place * size + row_major % size
        return (tb.linear_index(at[:2], image.shape[:2]) * tb.count(space) + place).to(ir.I64)

    return pooled, tb.generate(node.builder, pooled.shape, numbered)


@OPS.enter("AveragePool")
def _average_pool(node: Node) -> Tensor:
    image = node.tensor(0)
    totals, window = _pool(node, tb.cast(image, tb.widened(image.element)), "sum")
    counts_padding = bool(node.get("count_include_pad"))
    if counts_padding and node.get("ceil_mode") and max(window.dilations) > 1:
        # Undilated windows come from PyTorch, whose rule is onnxruntime's: it does not count.
        overhangs = zip(window.overhang(image.shape[2:]), window.high, strict=True)
        for needed, given in overhangs:
            if not isinstance(needed, int) or not isinstance(given, int) or needed > given:
                raise UnsupportedError(
                    "ONNX's reference and onnxruntime disagree on whether the part of a dilated "
                    "window that is past the padding counts; give it as 'pads'"
                )

    def divide(total: Scalar) -> Any:
        count: Size = 1
        for axis, size in enumerate(image.shape[2:]):
            start = tb.loop_index(node.builder, axis + 2) * window.strides[axis] - window.low[axis]
            dilation = window.dilations[axis]
            end = size + window.high[axis] if counts_padding else size
            skipped = 0 if counts_padding else tb.maximum(tb.ceil_div(-start, dilation), 0)
            reached = tb.minimum(tb.ceil_div(end - start, dilation), window.sizes[axis])
            count = count * (reached - skipped)
        return (total / total.like(count)).to(image.element)

    return tb.elementwise(divide, totals)


@OPS.enter("LpPool GlobalLpPool")
def _lp_pool(node: Node) -> Tensor:
    image, power = node.tensor(0), node["p"]
    wide = tb.cast(image, tb.widened(image.element))
    terms = tb.elementwise(lambda x: x * x if power == 2 else abs(x) ** power, wide)
    if node.op_type == "LpPool":
        totals = _pool(node, terms, "sum")[0]
    else:
        totals = tb.reduce(terms, "sum", range(2, image.rank), keep_axes=True)
    return tb.elementwise(lambda x: (x ** (1 / power)).to(image.element), totals)


@OPS.enter("GlobalAveragePool")
def _global_average_pool(node: Node) -> Tensor:
    return tb.mean(node.tensor(0), range(2, node.array(0).rank), keep_axes=True)


@OPS.enter("GlobalMaxPool")
def _global_max_pool(node: Node) -> Tensor:
    return tb.reduce(node.tensor(0), "max", range(2, node.array(0).rank), keep_axes=True)


@OPS.enter("MaxUnpool")
def _max_unpool(node: Node) -> Tensor:
    values, places, window = node.tensor(0), node.tensor(1), Window(node, node["kernel_shape"])
    axes = zip(values.shape[2:], window.strides, window.sizes, window.low, window.high, strict=True)
    space = [(n - 1) * stride + size - before - after for n, stride, size, before, after in axes]
    shape = node.sizes(2) if node.has(2) else [*values.shape[:2], *space]
    zeros = tb.full(node.builder, [tb.count(shape)], 0, values.element)
    return tb.reshape(tb.scatter(zeros, [0], [places], values), shape)


@OPS.enter("Col2Im")
def _col2im(node: Node) -> Tensor:
    """Each pixel sums what the windows that cover it hold for it."""
    columns, space = node.tensor(0), node.sizes(1)
    window = Window(node, node.sizes(2))
    padded = [a + n + b for a, n, b in zip(window.low, space, window.high, strict=True)]
    counts = list(map(tb.window_count, padded, window.sizes, window.strides, window.dilations))
    batch, channels = columns.shape[0], columns.shape[1] // math.prod(window.sizes)
    blocks = tb.reshape(columns, [batch, channels, *window.sizes, *counts])

    def term(at: Sequence[Scalar], steps: Sequence[Scalar]) -> Any:
        places = []
        for axis, (position, step) in enumerate(zip(at[2:], steps, strict=True)):
            start, stride = (
                position + window.low[axis] - step * window.dilations[axis],
                window.strides[axis],
            )
            places.append(select((start % stride).eq(0), start // stride, -1))
        return tb.read_or(blocks, [*at[:2], *steps, *places], 0)

    shape = [batch, channels, *space]
    return tb.reduce_over(node.builder, shape, window.sizes, "sum", columns.element, term)
