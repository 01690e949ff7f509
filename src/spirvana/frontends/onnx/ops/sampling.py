"""Ops that read an image between its pixels, at places that another tensor gives."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from spirvana import ir
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node
from spirvana.frontends.onnx.ops.windows import Window, add_bias
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor, function, select

OPS = Table()

Tap = tuple[Scalar, Any]
"""A pixel's index along one axis, and its weight."""

_FAR = 2.0**30
"""Coordinates are cut off here, so that they can be converted to indices."""


def cubic_weight(distance: Any, a: float, choose: Any = np.where) -> Any:
    """Keys's kernel, for a distance from 0 to 2."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a
    return choose(distance <= 1, near, far)


def neighbours(x: Scalar, mode: str, cubic_a: float = -0.75) -> list[Tap]:
    x = select(tb.is_nan(x), -_FAR, tb.clamp(x, -_FAR, _FAR))
    if mode == "nearest":
        return [(function("roundeven", x).to(ir.INDEX), 1)]
    below = function("floor", x)
    index, fraction = below.to(ir.INDEX), x - below
    if mode == "linear":
        return [(index, 1 - fraction), (index + 1, fraction)]
    return [(index + k, cubic_weight(abs(fraction - k), cubic_a, select)) for k in range(-1, 3)]


def _terms(
    image: Tensor, leading: Sequence[Scalar], taps: Sequence[Sequence[Tap]], element: ir.Type
) -> list[Scalar]:
    """The weighted pixels, of which those outside the image are 0."""
    terms = []
    for corner in itertools.product(*taps):
        pixel = tb.read_or(image, [*leading, *(index for index, _ in corner)], 0).to(element)
        terms.append(math.prod((weight for _, weight in corner), start=pixel))
    return terms


def _reflected(x: Scalar, low: Any, high: Any) -> Any:
    span = high - low
    folded = tb.binary("fmod", abs(x - low), 2 * span)
    return select(span > 0, low + tb.minimum(folded, 2 * span - folded), low)


@OPS.enter("GridSample")
def _grid_sample(node: Node) -> Tensor:
    image, grid = node.tensors
    mode = node.choice("mode", "nearest linear bilinear cubic bicubic").removeprefix("bi")
    padding = node.choice("padding_mode", "zeros border reflection")
    wide, space = tb.widened(grid.element), image.shape[2:]
    margin = 0 if node["align_corners"] else 0.5
    node.builder.same_size(grid.shape[-1], len(space), "the grid needs a coordinate for each axis")

    def taps(normalized: Scalar, size: Size) -> list[Tap]:
        low, high = normalized.like(-margin), normalized.like(size - 1) + margin
        x = (normalized + 1) * 0.5 * (high - low) + low
        if padding == "zeros":
            return neighbours(x, mode)
        if mode != "cubic":
            x = _reflected(x, low, high) if padding == "reflection" else x
            return neighbours(tb.clamp(x, 0, x.like(size - 1)), mode)
        placed = []
        for index, weight in neighbours(x, mode):
            if padding == "reflection":
                index = function("roundeven", _reflected(index.to(wide), low, high)).to(ir.INDEX)
            placed.append((tb.clamp(index, 0, size - 1), weight))
        return placed

    def element(batch: Scalar, channel: Scalar, *place: Scalar) -> Any:
        last = len(space) - 1  # The grid lists the innermost axis first.
        axes = [taps(grid[batch, *place, last - a].to(wide), size) for a, size in enumerate(space)]
        terms = _terms(image, [batch, channel], axes, wide)
        return functools.reduce(operator.add, terms).to(image.element)

    batch = node.builder.same_size(image.shape[0], grid.shape[0], "the batches must be equal")
    return tb.generate(node.builder, [batch, image.shape[1], *grid.shape[1:-1]], element)


@OPS.enter("DeformConv")
def _deform_conv(node: Node) -> Tensor:
    image, kernel, offsets = (node.tensor(position) for position in range(3))
    window, wide = Window(node, kernel.shape[2:]), tb.widened(image.element)
    (batch, channels, *_), places = image.shape, offsets.shape[2:]
    groups, offset_groups, rank = node["group"], node["offset_group"], len(places)
    offsets = tb.reshape(offsets, [batch, offset_groups, *window.sizes, rank, *places])
    mask = node.optional(4)
    mask = mask and tb.reshape(mask, [batch, offset_groups, *window.sizes, *places])

    def sample(member: Scalar, channel: Scalar, *rest: Scalar) -> Any:
        steps, place = rest[:rank], rest[rank:]
        row = [member, channel // (channels // offset_groups), *steps]
        axes = [
            neighbours(position.to(wide) + offsets[*row, axis, *place].to(wide), "linear")
            for axis, position in enumerate(window.positions(place, steps))
        ]
        total = functools.reduce(operator.add, _terms(image, [member, channel], axes, wide))
        return total if mask is None else total * mask[*row, *place].to(wide)

    samples = tb.generate(node.builder, [batch, channels, *window.sizes, *places], sample)
    depth = tb.count(kernel.shape[1:])
    columns = tb.reshape(samples, [batch, groups, depth, tb.count(places)])
    filters = tb.reshape(kernel, [groups, kernel.shape[0] // groups, depth])
    sums = tb.contract(columns, "ngkp", filters, "gfk", "ngfp")
    return add_bias(
        tb.reshape(sums, [batch, kernel.shape[0], *places]), node.optional(3), image.element
    )


@OPS.enter("RoiAlign")
def _roi_align(node: Node) -> Tensor:
    image, boxes, members = node.tensors
    wide, is_mean = tb.widened(image.element), node.choice("mode", "avg max") == "avg"
    transform = node.choice(
        "coordinate_transformation_mode", "half_pixel output_half_pixel", "output_half_pixel"
    )
    boxes = tb.reshape(boxes, [members.size, 4])
    bins = node["output_height"], node["output_width"]

    def layout(box: Scalar, axis: int) -> tuple[Scalar, Scalar, Scalar]:
        """Along one axis: where the box starts, how long a bin is, and how many samples it has."""
        start, end = (boxes[box, k - axis].to(wide) * node["spatial_scale"] for k in (1, 3))
        length = end - start
        if transform == "half_pixel":
            start -= 0.5
        else:
            length = tb.maximum(length, 1)
        width = length / bins[axis]
        # A quotient that should be whole may come out a little more on a device.
        fewer = function("ceil", width) - 1
        fitting = select(fewer * bins[axis] >= length, fewer, fewer + 1)
        return start, width, width.like(node["sampling_ratio"] or tb.maximum(fitting, 0))

    def element(box: Scalar, channel: Scalar, *bin_: Scalar) -> Any:
        member = tb.checked_index(members[box], image.shape[0], wraps=False)
        layouts = [layout(box, axis) for axis in range(2)]
        rows, columns = (samples.to(ir.INDEX) for *_, samples in layouts)

        def accumulate(number: Scalar, total: Scalar) -> list[Any]:
            axes, steps = [], (number // tb.maximum(columns, 1), number % tb.maximum(columns, 1))
            for axis, (start, width, samples) in enumerate(layouts):
                x = start + (bin_[axis].to(wide) + (steps[axis].to(wide) + 0.5) / samples) * width
                size = x.like(image.shape[axis + 2])
                inside = select((x < -1) | (x > size), -_FAR, tb.clamp(x, 0, size - 1))
                axes.append(neighbours(inside, "linear"))
            terms = _terms(image, [member, channel], axes, wide)
            return [functools.reduce(operator.add if is_mean else tb.maximum, terms, total)]

        count = rows * columns
        first = node.builder.scalar(0 if is_mean else -math.inf, wide)
        (total,) = tb.for_loop(count, [first], accumulate)
        return select(count > 0, total / count.to(wide) if is_mean else total, 0).to(image.element)

    return tb.generate(node.builder, [boxes.shape[0], image.shape[1], *bins], element)
