"""Sequences and optionals inside a graph. Their lengths, and whether they are there, are static."""

from __future__ import annotations

import numpy as np

from spirvana.errors import InvalidError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node, axis_in
from spirvana.frontends.onnx.ops.shapes import concatenate, split
from spirvana.frontends.onnx.values import Array, Known, Value, reshaped
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Size

OPS = Table()


def _sequence(node: Node) -> list[Array]:
    if not isinstance(node.inputs[0], list):
        raise InvalidError("input 0 must be a sequence")
    return list(node.inputs[0])


def _position(node: Node, which: int, length: int, last: int) -> int:
    position = int(node.constant(which).item()) if node.has(which) else last
    if not -length <= position <= last or last < 0:
        raise InvalidError(f"a sequence of {length} tensors has no position {position}")
    return position + length if position < 0 else position


@OPS.enter("SequenceEmpty SequenceConstruct")
def _sequence_construct(node: Node) -> list[Array]:
    return [node.array(position) for position in range(len(node.inputs))]


@OPS.enter("SequenceLength")
def _sequence_length(node: Node) -> Known:
    return Known(np.int64(len(_sequence(node))))


@OPS.enter("SequenceAt")
def _sequence_at(node: Node) -> Array:
    items = _sequence(node)
    return items[_position(node, 1, len(items), len(items) - 1)]


@OPS.enter("SequenceErase")
def _sequence_erase(node: Node) -> list[Array]:
    items = _sequence(node)
    del items[_position(node, 1, len(items), len(items) - 1)]
    return items


@OPS.enter("SequenceInsert")
def _sequence_insert(node: Node) -> list[Array]:
    items = _sequence(node)
    items.insert(_position(node, 2, len(items), len(items)), node.array(1))
    return items


@OPS.enter("ConcatFromSequence")
def _concat_from_sequence(node: Node) -> Array:
    items, axis = _sequence(node), node["axis"]
    if node["new_axis"]:
        axis = axis_in(axis, items[0].rank + 1)
        items = [reshaped(x, [*x.shape[:axis], 1, *x.shape[axis:]]) for x in items]
    return concatenate(node, items, axis)


@OPS.enter("SplitToSequence")
def _split_to_sequence(node: Node) -> list[Array]:
    source = node.array(0)
    axis = axis_in(node["axis"], source.rank)
    if node.has(1) and node.array(1).rank:
        return split(node, source, axis, node.sizes(1))
    (length,) = node.static([source.shape[axis]])
    share = node.constant(1).item() if node.has(1) else 1
    sizes: list[Size] = [min(share, length - start) for start in range(0, length, share)]
    parts = split(node, source, axis, sizes)
    if node.has(1) or node["keepdims"]:
        return parts
    return [reshaped(part, tb.without(part.shape, [axis])) for part in parts]


@OPS.enter("Optional")
def _optional(node: Node) -> Value:
    return node.inputs[0] if node.has(0) else None


@OPS.enter("OptionalHasElement")
def _optional_has_element(node: Node) -> Known:
    return Known(np.array(node.has(0)))


@OPS.enter("OptionalGetElement")
def _optional_get_element(node: Node) -> Value:
    if not node.has(0):
        raise InvalidError("the optional is empty")
    return node.inputs[0]
