"""`NonMaxSuppression`. Each round picks the best box left, for all batches and classes at once."""

from __future__ import annotations

import math
from typing import Any

from spirvana import ir
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, maximum, minimum, select
from spirvana.frontends.tensors.bits import exact_quotient

OPS = Table()


def _extent(node: Node, boxes: Tensor, batch: Scalar, box: Scalar, axis: int) -> tuple[Any, Any]:
    first, second = boxes[batch, box, axis], boxes[batch, box, axis + 2]
    if node["center_point_box"]:
        return first - second * 0.5, first + second * 0.5
    return minimum(first, second), maximum(first, second)


def _overlap(node: Node, boxes: Tensor, batch: Scalar, one: Scalar, other: Scalar) -> Any:
    """The area that two boxes share, over the area that they cover."""
    extents = [[_extent(node, boxes, batch, box, axis) for box in (one, other)] for axis in (0, 1)]
    shared = [maximum(minimum(a[1], b[1]) - maximum(a[0], b[0]), 0) for a, b in extents]
    areas = [(x[1] - x[0]) * (y[1] - y[0]) for x, y in zip(*extents, strict=True)]
    common = shared[0] * shared[1]
    return select(common > 0, exact_quotient(common, areas[0] + areas[1] - common), 0)


@OPS.enter("NonMaxSuppression")
def _non_max_suppression(node: Node) -> Tensor:
    builder, boxes, scores = node.builder, node.tensor(0), node.tensor(1)
    batches, classes, count = scores.shape
    for found, wanted in zip(boxes.shape, (batches, count, 4), strict=True):
        builder.same_size(found, wanted, "a box needs four numbers, and a score for each class")
    rounds = tb.clamp(node.sizes(2)[0], 0, count) if node.has(2) else 0
    most_overlap = node.scalar(3) if node.has(3) else tb.full(builder, [], 0, scores.element)
    least_score = node.scalar(4) if node.has(4) else -math.inf

    def goes_on(number: Scalar, is_open: Tensor, _: Tensor) -> Any:
        return (number < rounds) & tb.reduce(is_open, "max", range(3))[()]

    def pick(number: Scalar, is_open: Tensor, picked: Tensor) -> list[Any]:
        open_scores = tb.elementwise(select, is_open, scores, -math.inf)
        best, places = tb.arg_reduce(open_scores, "max", 2, keep_axes=True)

        def stays_open(batch: Scalar, class_: Scalar, box: Scalar) -> Any:
            winner = places[batch, class_, 0].to(ir.INDEX)
            is_apart = _overlap(node, boxes, batch, winner, box) <= most_overlap[()]
            return is_open[batch, class_, box] & box.ne(winner) & is_apart

        column = tb.elementwise(lambda x, place: select(x > -math.inf, place, -1), best, places)
        remaining = tb.generate(builder, scores.shape, stays_open)
        return [number + 1, remaining, tb.insert_slice(picked, column, [0, 0, number])]

    picked = tb.full(builder, [batches, classes, rounds], -1, ir.I64)
    if rounds != 0:
        candidates = tb.elementwise(lambda x, least: x > least, scores, least_score)
        picked = tb.while_loop([builder.scalar(0, ir.INDEX), candidates, picked], goes_on, pick)[2]
    rows = tb.nonzero(tb.elementwise(lambda place: place >= 0, picked))

    def entry(row: Scalar, column: Scalar) -> Any:
        box = picked[[rows[row, axis].to(ir.INDEX) for axis in range(3)]]
        return select(column < 2, rows[row, column], box)

    return tb.generate(builder, rows.shape, entry)
