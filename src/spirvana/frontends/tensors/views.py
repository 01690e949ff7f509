"""Ops that only move elements. The scheduler turns them into index arithmetic.

Axes count from 0 here: a front end resolves negative ones.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spirvana import ir
from spirvana.frontends.tensors.builder import (
    Shape,
    Tensor,
    count,
    dynamic_sizes,
    tensor_type,
)
from spirvana.frontends.tensors.control import when
from spirvana.frontends.tensors.loops import (
    broadcast_access,
    build_body,
    empty,
    from_scalars,
    full,
    generate,
    generic,
)
from spirvana.frontends.tensors.scalars import (
    Operand,
    Scalar,
    Size,
    clamp,
    maximum,
    minimum,
    select,
)
from spirvana.ir import DYNAMIC_INDEX, INDEX


def replaced(items: Sequence[Any], axis: int, item: Any) -> list[Any]:
    """A shape or a list of indices, with another entry at `axis`."""
    return [*items[:axis], item, *items[axis + 1 :]]


def without(items: Sequence[Any], axes: Sequence[int]) -> list[Any]:
    return [item for axis, item in enumerate(items) if axis not in axes]


def linear_index(indices: Sequence[Size], shape: Shape) -> Size:
    """The row-major position of an element."""
    position: Size = 0
    for index, size in zip(indices, shape, strict=True):
        position = index if position == 0 else position * size + index
    return position


def reshape(tensor: Tensor, shape: Shape) -> Tensor:
    builder, source, shape = tensor.builder, tensor.value, tuple(shape)
    if shape == tensor.shape:
        return tensor
    if all(isinstance(size, int) for size in (*shape, *tensor.shape)):
        builder.same_size(tensor.size, count(shape), "a reshape must keep the number of elements")
    if source.op and source.op.name == "tensor.reshape":
        source = source.op.operands[0]
    operands = [source, from_scalars(builder, shape, INDEX).value]
    value = builder.pure("tensor.reshape", operands, tensor_type(shape, tensor.element))
    return Tensor(builder, value, shape, tensor.element)


def unsqueeze(tensor: Tensor, axis: int) -> Tensor:
    return reshape(tensor, [*tensor.shape[:axis], 1, *tensor.shape[axis:]])


def transpose(tensor: Tensor, order: Sequence[int]) -> Tensor:
    """Dimension `i` of the result is dimension `order[i]` of the tensor."""
    if list(order) == list(range(tensor.rank)):
        return tensor
    access = [list(order).index(axis) for axis in range(tensor.rank)]
    return _copy(tensor, access, [tensor.shape[axis] for axis in order])


def move_axis(tensor: Tensor, source: int, destination: int) -> Tensor:
    order = without(range(tensor.rank), [source])
    order.insert(destination, source)
    return transpose(tensor, order)


def broadcast_to(tensor: Tensor, shape: Shape) -> Tensor:
    if tuple(shape) == tensor.shape:
        return tensor
    return _copy(tensor, broadcast_access(tensor.shape, shape), shape)


def _copy(tensor: Tensor, access: Sequence[int | None], shape: Shape) -> Tensor:
    output = empty(tensor.builder, shape, tensor.element), range(len(shape))
    return generic(len(shape), [(tensor, access)], [output], lambda element, _: element)[0]


def flip(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    def element(*indices: Scalar) -> Scalar:
        pairs = enumerate(zip(indices, tensor.shape, strict=True))
        return tensor[[size - 1 - i if axis in axes else i for axis, (i, size) in pairs]]

    return generate(tensor.builder, tensor.shape, element) if axes else tensor


def _static_entries(sizes: Shape) -> ir.Attribute:
    return ir.i64_array(size if isinstance(size, int) else DYNAMIC_INDEX for size in sizes)


def _slice_op(name: str, tensors: Sequence[Tensor], lists: Sequence[Shape], shape: Shape) -> Tensor:
    builder, element = tensors[0].builder, tensors[0].element
    groups = [*([tensor.value] for tensor in tensors), *map(dynamic_sizes, lists)]
    names = ("static_offsets", "static_sizes", "static_strides")
    attributes = dict(zip(names, map(_static_entries, lists), strict=True))
    op = builder.ops.create_segmented(name, groups, [tensor_type(shape, element)], attributes)
    return Tensor(builder, op.result, shape, element)


def extract_slice(
    tensor: Tensor, starts: Shape, sizes: Shape, steps: Shape | None = None
) -> Tensor:
    """The slice must lie inside the tensor, which is checked. Steps are positive."""
    steps = steps or [1] * tensor.rank
    if 0 in sizes:
        return empty(tensor.builder, sizes, tensor.element)
    if tuple(sizes) == tensor.shape and {*starts} <= {0} and {*steps} <= {1}:
        return tensor
    return _slice_op("tensor.extract_slice", [tensor], (starts, sizes, steps), sizes)


def narrow(tensor: Tensor, axis: int, start: Size, size: Size, step: Size = 1) -> Tensor:
    """A slice along one axis."""
    starts, steps = (
        replaced([0] * tensor.rank, axis, start),
        replaced([1] * tensor.rank, axis, step),
    )
    return extract_slice(tensor, starts, replaced(tensor.shape, axis, size), steps)


def insert_slice(whole: Tensor, part: Tensor, starts: Shape, steps: Shape | None = None) -> Tensor:
    """`whole` with a slice replaced. This is in place if nothing reads `whole` later."""
    if 0 in part.shape:
        return whole
    lists = starts, part.shape, steps or [1] * whole.rank
    return _slice_op("tensor.insert_slice", [part, whole], lists, whole.shape)


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    parts = [part for part in parts if part.shape[axis] != 0] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    builder, element = parts[0].builder, parts[0].element
    shape = [
        next((size for size in sizes if isinstance(size, int)), sizes[0])
        for sizes in zip(*(part.shape for part in parts), strict=True)
    ]
    shape[axis] = sum(part.shape[axis] for part in parts)
    values, type_ = [part.value for part in parts], tensor_type(shape, element)
    value = builder.pure("tensor.concat", values, type_, dim=ir.integer_attr(axis))
    return Tensor(builder, value, shape, element)


def stack(parts: Sequence[Tensor], axis: int) -> Tensor:
    return concatenate([unsqueeze(part, axis) for part in parts], axis)


def pad(tensor: Tensor, low: Shape, high: Shape, filler: Operand = 0) -> Tensor:
    """Negative amounts cut elements off."""
    if all(amount == 0 for amount in (*low, *high)):
        return tensor
    builder = tensor.builder
    shape = [a + size + b for a, size, b in zip(low, tensor.shape, high, strict=True)]
    filler = builder.scalar(filler, tensor.element)
    if 0 in tensor.shape:
        return full(builder, shape, filler, tensor.element)
    if not all(isinstance(amount, int) and amount >= 0 for amount in (*low, *high)):

        def element(*indices: Scalar) -> Scalar:
            inner = [index - amount for index, amount in zip(indices, low, strict=True)]
            return read_or(tensor, inner, filler)

        return generate(builder, shape, element)
    region, _ = build_body(builder, [INDEX] * tensor.rank, lambda *_: filler, "tensor.yield")
    attributes = {"static_low": _static_entries(low), "static_high": _static_entries(high)}
    types = [tensor_type(shape, tensor.element)]
    op = builder.ops.create_segmented(
        "tensor.pad", [[tensor.value], [], []], types, attributes, [region]
    )
    return Tensor(builder, op.result, shape, tensor.element)


def read_or(tensor: Tensor, indices: Sequence[Scalar], filler: Operand) -> Scalar:
    """An element, or `filler` for indices outside the tensor."""
    inside: Any = True
    for index, size in zip(indices, tensor.shape, strict=True):
        inside = (index >= 0) & (index < size) & inside
    return when(inside, lambda: tensor[indices], filler)


def pad_from_edges(tensor: Tensor, low: Shape, high: Shape, mode: str) -> Tensor:
    """Pads 1 2 3 by two in front, to: "edge" 1 1 1 2 3, "reflect" 3 2 1 2 3, "wrap" 2 3 1 2 3."""

    def source(index: Scalar, size: Size) -> Any:
        if mode == "edge":
            return clamp(index, 0, size - 1)
        if mode == "wrap":
            return index % size
        period = maximum(2 * (size - 1), 1)
        return minimum(index % period, period - index % period)

    def element(*indices: Scalar) -> Scalar:
        axes = zip(indices, tensor.shape, low, high, strict=True)
        return tensor[[i if a == 0 and b == 0 else source(i - a, size) for i, size, a, b in axes]]

    shape = [a + size + b for a, size, b in zip(low, tensor.shape, high, strict=True)]
    return generate(tensor.builder, shape, element)


def dilate(tensor: Tensor, factors: Sequence[int], filler: Operand = 0) -> Tensor:
    """Puts `factor - 1` fillers between neighbours."""
    if all(factor == 1 for factor in factors):
        return tensor
    pairs = zip(tensor.shape, factors, strict=True)
    shape = [size if f == 1 else maximum((size - 1) * f + 1, 0) for size, f in pairs]

    def element(*indices: Scalar) -> Any:
        on_grid: Any = True
        for index, factor in zip(indices, factors, strict=True):
            if factor != 1:
                on_grid = (index % factor).eq(0) & on_grid
        source = [index // factor for index, factor in zip(indices, factors, strict=True)]
        return select(on_grid, tensor[source], filler)

    return generate(tensor.builder, shape, element)
