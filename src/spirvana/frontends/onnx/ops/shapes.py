"""Ops that read shapes, or move elements without looking at them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from spirvana.errors import InvalidError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node, axes_in, axis_in
from spirvana.frontends.onnx.ops.creation import checked_shape, is_small
from spirvana.frontends.onnx.values import (
    Array,
    Known,
    Value,
    is_nonnegative,
    known_sizes,
    note_nonnegative,
    quotient,
    reshaped,
)
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor, select
from spirvana.frontends.tensors.stretching import stretch, tile

OPS = Table()

_FAR = 2**31 - 1
"""No dimension is this long, so a slice that ends here goes to the end."""


@OPS.enter("Identity")
def _identity(node: Node) -> Value:
    return node.inputs[0]


@OPS.enter("Shape")
def _shape(node: Node) -> Known:
    shape = node.array(0).shape
    note_nonnegative(shape)
    return known_sizes(shape[node.get("start", 0) : node.get("end")])


@OPS.enter("Size")
def _size(node: Node) -> Array:
    return reshaped(known_sizes([tb.count(node.array(0).shape)]), [])


def _reshape_to(node: Node, source: Array, shape: Sequence[Size]) -> Array:
    is_static = all(isinstance(size, int) for size in shape)
    if isinstance(source, Known) and is_static and tb.count(source.shape) == tb.count(shape):
        return reshaped(source, shape)
    return tb.reshape(node.scope.model.tensor(source), shape)


@OPS.enter("Reshape")
def _reshape(node: Node) -> Array:
    source = node.array(0)
    shape: list[Any] = node.sizes(1) if node.has(1) else node["shape"]
    for axis, size in enumerate(shape):
        if node.get("allowzero"):
            break
        if size == 0:
            shape[axis] = source.shape[axis]
        elif isinstance(size, Scalar) and axis < source.rank and not is_nonnegative(size):
            shape[axis] = select(size.eq(0), source.shape[axis], size)
    if shape.count(-1) > 1 or any(isinstance(size, int) and size < -1 for size in shape):
        raise InvalidError(
            f"{shape} is no shape: only one entry may be negative, and it must be -1"
        )
    if -1 in shape:
        axis = shape.index(-1)
        shape[axis] = quotient(source.shape, tb.without(shape, [axis]))
    elif not all(map(is_nonnegative, shape)):
        rest = quotient(source.shape, [abs(size) for size in shape])
        shape = [n if is_nonnegative(n) else select(n.eq(-1), rest, n) for n in shape]
    return _reshape_to(node, source, shape)


@OPS.enter("Flatten")
def _flatten(node: Node) -> Array:
    source, axis = node.array(0), node["axis"]
    axis = axis if axis == source.rank else axis_in(axis, source.rank)
    return reshaped(source, [tb.count(source.shape[:axis]), tb.count(source.shape[axis:])])


@OPS.enter("Squeeze")
def _squeeze(node: Node) -> Array:
    source, axes = node.array(0), node.integers("axes", 1)
    if axes is None:
        axes = [axis for axis, size in enumerate(node.static(source.shape)) if size == 1]
    axes = axes_in(axes, source.rank)
    for axis in axes:
        node.builder.same_size(source.shape[axis], 1, "a squeezed size must be 1")
    return reshaped(source, tb.without(source.shape, axes))


@OPS.enter("Unsqueeze")
def _unsqueeze(node: Node) -> Array:
    source, axes = node.array(0), node.integers("axes", 1) or []
    shape = list(source.shape)
    for axis in sorted(axes_in(axes, source.rank + len(axes))):
        shape.insert(axis, 1)
    return reshaped(source, shape)


@OPS.enter("Transpose")
def _transpose(node: Node) -> Array:
    source = node.array(0)
    order = node.get("perm", range(source.rank)[::-1])
    if sorted(order) != list(range(source.rank)):
        raise InvalidError(f"{order} is no permutation of {source.rank} axes")
    if isinstance(source, Known) and source.is_small:
        return source.like(source.array.transpose(order))
    return tb.transpose(node.tensor(0), order)


@OPS.enter("Expand")
def _expand(node: Node) -> Array:
    source, wanted = node.array(0), checked_shape(node, node.sizes(1))
    rank = max(source.rank, len(wanted))
    given = [1] * (rank - source.rank) + list(source.shape)
    wanted = [1] * (rank - len(wanted)) + wanted
    pairs = list(zip(given, wanted, strict=True))
    shape = [_expanded_size(node, size, target) for size, target in pairs]
    if isinstance(source, Known) and is_small(shape):
        return source.like(np.broadcast_to(source.array, node.static(shape)))
    tensor = tb.reshape(node.tensor(0), given)
    for axis, (old, new) in enumerate(zip(given, shape, strict=True)):
        if isinstance(old, Scalar) and old is not new:
            tensor = stretch(tensor, axis, new)
    return tb.broadcast_to(tensor, shape)


def _expanded_size(node: Node, size: Size, target: Size) -> Any:
    if size == 1 or target == 1 or size == target:
        return target if size == 1 else size
    dynamic = [each for each in (size, target) if isinstance(each, Scalar)]
    if not dynamic:
        raise InvalidError(f"a size of {size} cannot be expanded to {target}")
    fits = tb.compare("eq", size, target)
    for each in dynamic:
        fits |= each.eq(1)
    node.builder.require(fits, "sizes must be equal or 1 to broadcast")
    if len(dynamic) == 1:
        return target if size is dynamic[0] else size
    return select(dynamic[0].eq(1), target, size)


@OPS.enter("Tile")
def _tile(node: Node) -> Array:
    source, counts = node.array(0), checked_shape(node, node.sizes(1))
    shape = [count * size for count, size in zip(counts, source.shape, strict=True)]
    if isinstance(source, Known) and is_small(shape):
        return source.like(np.tile(source.array, node.static(counts)))
    return tile(node.tensor(0), counts)


def concatenate(node: Node, parts: Sequence[Array], axis: int) -> Array:
    axis = axis_in(axis, parts[0].rank)
    for part in parts[1:]:
        others = (tb.without(each.shape, [axis]) for each in (parts[0], part))
        for first, second in zip(*others, strict=True):
            node.builder.same_size(
                first, second, "the parts must have equal sizes in the other axes"
            )
    known = [part for part in parts if isinstance(part, Known) and part.is_small]
    if len(known) == len(parts):
        return Known(np.concatenate([part.array for part in known], axis), parts[0].element)
    return tb.concatenate([node.scope.model.tensor(part) for part in parts], axis)


@OPS.enter("Concat")
def _concat(node: Node) -> Array:
    return concatenate(node, [node.array(i) for i in range(len(node.inputs))], node.get("axis", 1))


def narrow(node: Node, source: Array, axis: int, start: Size, size: Size, step: int = 1) -> Array:
    match source, start, size:
        case Known(is_small=True) as known, int(first), int(count):
            return known.like(known.array.take(first + step * np.arange(count), axis))
    tensor = node.scope.model.tensor(source)
    if step < 0:
        tensor, start = tb.flip(tensor, [axis]), tensor.shape[axis] - 1 - start
    return tb.narrow(tensor, axis, start, size, abs(step) if size != 1 else 1)


def split(node: Node, source: Array, axis: int, sizes: list[Size]) -> list[Array]:
    message = "the parts must add up to the size that is split"
    node.builder.same_size(sum(checked_shape(node, sizes)), source.shape[axis], message)
    starts = itertools.accumulate(sizes, initial=0)
    return [narrow(node, source, axis, *part) for part in zip(starts, sizes, strict=False)]


@OPS.enter("Split")
def _split(node: Node) -> tuple[Array, ...]:
    source, count = node.array(0), len(node.proto.output)
    axis = axis_in(node.get("axis", 0), source.rank)
    sizes = node.sizes(1) if node.has(1) else node.get("split")
    if not sizes:
        length = source.shape[axis]
        share = tb.ceil_div(length, count) if node.version >= 18 else length // count
        last = length - share * (count - 1) if node.version >= 18 else share
        sizes = [share] * (count - 1) + [last]
    if len(sizes) != count:
        raise InvalidError(f"there are {len(sizes)} sizes for {count} outputs")
    return tuple(split(node, source, axis, sizes))


def _position(index: Size, size: Size, low: int, high: Size) -> Any:
    """An index that may count from the end, clamped."""
    if isinstance(index, int) and (abs(index) >= _FAR or (index == 0 and high is size)):
        return high if index > 0 else low if index < 0 else 0
    if index is size:
        return high
    if is_nonnegative(index):
        return tb.minimum(index, high)
    return tb.clamp(select(index < 0, index + size, index), low, high)


@OPS.enter("Slice")
def _slice(node: Node) -> Array:
    result = node.array(0)
    starts, ends = (node["starts"], node["ends"]) if node.version < 10 else map(node.sizes, (1, 2))
    axes = axes_in(node.integers("axes", 3) or range(len(starts)), result.rank)
    steps = node.integers("steps", 4) or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size = result.shape[axis]
        if step == 0:
            raise InvalidError("a step must not be 0")
        if step > 0:
            first = _position(start, size, 0, size)
            span = _position(end, size, 0, size) - first
        else:
            first = _position(start, size, 0, size - 1)
            span = first - _position(end, size, -1, size - 1)
        step = max(min(step, _FAR // 2), -_FAR // 2)
        length = tb.ceil_div(span if is_nonnegative(span) else tb.maximum(span, 0), abs(step))
        result = narrow(node, result, axis, first, length, step)
    return result


@OPS.enter("Pad")
def _pad(node: Node) -> Tensor:
    source = node.tensor(0)
    amounts = node.sizes(1) if node.has(1) else node.get("pads") or node["paddings"]
    axes = axes_in(node.integers("axes", 3) or range(source.rank), source.rank)
    if len(amounts) != 2 * len(axes):
        raise InvalidError(f"{len(axes)} axes need {2 * len(axes)} pads, not {len(amounts)}")
    low: list[Size] = [0] * source.rank
    high = list(low)
    for axis, before, after in zip(axes, amounts, amounts[len(axes) :], strict=False):
        low[axis], high[axis] = before, after
    mode = node.choice("mode", "constant edge reflect wrap")
    if mode == "constant":
        return tb.pad(source, low, high, _filler(node))
    # Negative pads cut first, so that what they remove is not mirrored back in.
    cut = tb.pad(source, [tb.minimum(n, 0) for n in low], [tb.minimum(n, 0) for n in high])
    low, high = ([tb.maximum(n, 0) for n in side] for side in (low, high))
    for size, before, after in zip(cut.shape, low, high, strict=True):
        if before != 0 or after != 0:
            node.builder.require(size > 0, f"an empty axis cannot be padded in the mode '{mode}'")
    return tb.pad_from_edges(cut, low, high, mode)


def _filler(node: Node) -> Any:
    if not node.has(2):
        return node.get("value", 0)
    value = node.array(2)
    if isinstance(value, Known):
        return value.array.item() if value.array.size else 0
    return node.scalar(2)[()]


@OPS.enter("CenterCropPad")
def _center_crop_pad(node: Node) -> Tensor:
    source = node.tensor(0)
    axes = axes_in(node.get("axes", range(source.rank)), source.rank)
    low: list[Size] = [0] * source.rank
    high = list(low)
    for axis, size in zip(axes, checked_shape(node, node.sizes(1)), strict=True):
        extra = size - source.shape[axis]
        low[axis] = tb.maximum(extra, 0) // 2 - tb.maximum(0 - extra, 0) // 2
        high[axis] = extra - low[axis]
    return tb.pad(source, low, high)


@OPS.enter("DepthToSpace")
def _depth_to_space(node: Node) -> Tensor:
    source, block = node.tensor(0), node["blocksize"]
    batch, channels, height, width = source.shape
    depth = channels // block**2
    if node.choice("mode", "DCR CRD", "DCR") == "DCR":
        parts, order = [block, block, depth], [0, 3, 4, 1, 5, 2]
    else:
        parts, order = [depth, block, block], [0, 1, 4, 2, 5, 3]
    moved = tb.transpose(tb.reshape(source, [batch, *parts, height, width]), order)
    return tb.reshape(moved, [batch, depth, height * block, width * block])


@OPS.enter("SpaceToDepth")
def _space_to_depth(node: Node) -> Tensor:
    source, block = node.tensor(0), node["blocksize"]
    batch, channels, height, width = source.shape
    rows, columns = height // block, width // block
    is_depth_last = node.choice("mode", "DCR CRD", "DCR") == "DCR"
    blocks = tb.reshape(source, [batch, channels, rows, block, columns, block])
    moved = tb.transpose(blocks, [0, 3, 5, 1, 2, 4] if is_depth_last else [0, 1, 3, 5, 2, 4])
    return tb.reshape(moved, [batch, channels * block**2, rows, columns])


@OPS.enter("Trilu")
def _trilu(node: Node) -> Tensor:
    source = node.tensor(0)
    offset = node.scalar(1) if node.has(1) else 0

    def body(x: Scalar, k: Any) -> Any:
        row, column = (tb.loop_index(node.builder, axis) for axis in range(source.rank)[-2:])
        k = tb.clamp(k, -_FAR, _FAR)
        return select(column - row >= k if node["upper"] else column - row <= k, x, 0)

    return tb.elementwise(body, source, offset)


def reverse_sequences(source: Tensor, lengths: Tensor, time_axis: int, batch_axis: int) -> Tensor:
    def element(*at: Scalar) -> Scalar:
        length = tb.checked_index(lengths[at[batch_axis]], source.shape[time_axis] + 1, wraps=False)
        time = at[time_axis]
        return source[tb.replaced(at, time_axis, select(time < length, length - 1 - time, time))]

    message = "there must be a length for each sequence"
    source.builder.same_size(lengths.size, source.shape[batch_axis], message)
    return tb.generate(source.builder, source.shape, element)


@OPS.enter("ReverseSequence")
def _reverse_sequence(node: Node) -> Tensor:
    time_axis, batch_axis = axes_in([node["time_axis"], node["batch_axis"]], 2)
    return reverse_sequences(node.tensor(0), node.tensor(1), time_axis, batch_axis)
