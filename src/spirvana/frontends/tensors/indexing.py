"""Gathers and scatters, whose positions are the elements of other tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from spirvana import ir
from spirvana.frontends.tensors.builder import Tensor, count
from spirvana.frontends.tensors.elements import is_unsigned, widened, width_of
from spirvana.frontends.tensors.loops import (
    broadcast_shape,
    build_body,
    cast,
    empty,
    full,
    generate,
    iota,
)
from spirvana.frontends.tensors.ordering import scan
from spirvana.frontends.tensors.scalars import Scalar, Size, maximum, select
from spirvana.frontends.tensors.views import (
    broadcast_to,
    narrow,
    pad,
    replaced,
    reshape,
    stack,
    without,
)
from spirvana.ir import I1, I32, I64, INDEX

Combine = Callable[[Scalar, Scalar], Any]
"""Takes the element that is there and an update, and gives the new element."""


def checked_index(position: Scalar, size: Size, wraps: bool = True) -> Scalar:
    """An integer as an index. One outside `size` fails the call. If it `wraps`, -1 is the last."""
    builder = position.builder
    if position.type is not INDEX and (width_of(position.type) < 32 or is_unsigned(position.type)):
        wraps = wraps and not is_unsigned(position.type)
        position = position.to(I32 if width_of(position.type) < 32 else I64)
    is_inside = (position >= (-size if wraps else 0)) & (position < size)
    builder.require(is_inside, f"an index is out of bounds at {builder.location}")
    index = position.to(INDEX)
    wrapped: Scalar = select(index < 0, index + size, index) if wraps else index
    return wrapped


def gather(
    tensor: Tensor,
    axes: Sequence[int],
    positions: Sequence[Tensor],
    place: int = 0,
    wraps: bool = True,
) -> Tensor:
    """NumPy's advanced indexing, with one tensor of positions for each of the axes.

    The positions are broadcast, and their dimensions stand at `place` among the other ones. So
    `take` along an axis is `gather(tensor, [axis], [positions], place=axis)`.
    """
    rows = broadcast_shape(tensor.builder, [each.shape for each in positions])
    rest = without(tensor.shape, axes)

    def element(*indices: Scalar) -> Scalar:
        row = indices[place : place + len(rows)]
        others = iter(indices[:place] + indices[place + len(rows) :])
        chosen = {
            axis: checked_index(read_broadcast(each, row), tensor.shape[axis], wraps)
            for axis, each in zip(axes, positions, strict=True)
        }
        return tensor[[chosen[a] if a in chosen else next(others) for a in range(tensor.rank)]]

    return generate(tensor.builder, [*rest[:place], *rows, *rest[place:]], element)


def read_broadcast(tensor: Tensor, indices: Sequence[Size]) -> Scalar:
    """The element at indices of a shape that the tensor is broadcast to."""
    own = indices[len(indices) - tensor.rank :]
    return tensor[[0 if size == 1 else i for i, size in zip(own, tensor.shape, strict=True)]]


def gather_elements(tensor: Tensor, axis: int, positions: Tensor, wraps: bool = True) -> Tensor:
    """NumPy's `take_along_axis`. In the other axes `positions` may be smaller than the tensor."""

    def element(*indices: Scalar) -> Scalar:
        index = checked_index(positions[indices], tensor.shape[axis], wraps)
        return tensor[replaced(indices, axis, index)]

    for size, limit in zip(
        without(positions.shape, [axis]), without(tensor.shape, [axis]), strict=True
    ):
        if size is not limit:
            tensor.builder.require(size <= limit, "the indices are larger than what they index")
    return generate(tensor.builder, positions.shape, element)


def scatter(
    tensor: Tensor,
    axes: Sequence[int],
    positions: Sequence[Tensor],
    updates: Tensor,
    combine: Combine | None = None,
    is_unique: bool = False,
) -> Tensor:
    """The inverse of `gather` at place 0: `updates` broadcasts to the shape which that gives.

    Without `combine` the last update of an element wins. Negative positions count from the end,
    and one out of bounds fails the call. It is in place if nothing reads `tensor` later.
    """
    builder = tensor.builder
    rows = broadcast_shape(builder, [each.shape for each in positions])
    updates = broadcast_to(updates, [*rows, *without(tensor.shape, axes)])
    if 0 in updates.shape:
        return tensor
    row_count = count(rows)
    is_unique = is_unique or row_count == 1
    wide = widened(tensor.element)
    if combine and not is_unique and wide is not tensor.element:
        result = scatter(cast(tensor, wide), axes, positions, cast(updates, wide), combine)
        return cast(result, tensor.element)

    window = [1 if axis in axes else size for axis, size in enumerate(tensor.shape)]
    updates = reshape(updates, [row_count, *window])
    if not combine and not is_unique and count(window) != 1:
        last = _last_rows([tensor.shape[axis] for axis in axes], positions)
        given = updates
        updates = generate(builder, given.shape, lambda i, *rest: given[last[i].to(INDEX), *rest])
        is_unique = True  # Updates of one place are now equal, so their order does not matter.

    position_type = I32 if all(each.element is I32 for each in positions) else I64
    columns = [cast(broadcast_to(each, rows), position_type) for each in positions]
    table = stack([reshape(column, [row_count]) for column in columns], 1)

    def body(update: Scalar, current: Scalar) -> Any:
        return combine(current, update) if combine else update

    region, _ = build_body(builder, [tensor.element] * 2, body, "tm_tensor.yield")
    attributes = {
        "dimension_map": ir.i64_array(axes),
        "unique_indices": ir.TRUE if is_unique else ir.FALSE,
    }
    groups = [[updates.value, table.value], [tensor.value]]
    types = [tensor.value.type]
    op = builder.ops.create_segmented("tm_tensor.scatter", groups, types, attributes, [region])
    return Tensor(builder, op.result, tensor.shape, tensor.element)


def _last_rows(sizes: Sequence[Size], positions: Sequence[Tensor]) -> Tensor:
    """For each row of positions, the number of the last row that is equal to it.

    The layers of a model that update their caches at the same positions share this.
    """
    builder = positions[0].builder
    key = _last_rows, *sizes, *(each.value for each in positions)
    if key not in builder.known:
        rows = broadcast_shape(builder, [each.shape for each in positions])
        numbers = reshape(iota(builder, [count(rows)], 0, I32), rows)
        axes = range(len(sizes))
        # Only the entries in use are set, so that a long cache costs no more than a short one.
        zeros = full(builder, rows, 0, I32)
        cleared = scatter(empty(builder, sizes, I32), axes, positions, zeros, is_unique=True)
        winners = scatter(cleared, axes, positions, numbers, maximum)
        builder.known[key] = reshape(gather(winners, axes, positions), [count(rows)])
    last: Tensor = builder.known[key]
    return last


def scatter_elements(
    tensor: Tensor, axis: int, positions: Tensor, updates: Tensor, combine: Combine | None = None
) -> Tensor:
    """The inverse of `gather_elements`."""
    builder, shape = tensor.builder, positions.shape
    all_positions = [
        positions if other == axis else iota(builder, shape, other, I32)
        for other in range(len(shape))
    ]
    return scatter(tensor, range(tensor.rank), all_positions, updates, combine, shape[axis] == 1)


def nonzero(tensor: Tensor) -> Tensor:
    """The indices of the nonzero elements, as rows of `i64`. The host waits for their count."""
    builder, size = tensor.builder, tensor.size
    flags = reshape(cast(tensor, I1), [size])
    # ranks[i] is the number of such elements before element i.
    ranks = pad(scan(cast(flags, I32), 0, "sum"), [1], [0])
    found = ranks[size].to(INDEX)
    # Zeros all go to a spare place at the end.
    places = generate(builder, [size], lambda i: select(flags[i], ranks[i], size))
    numbers = iota(builder, [size], 0, I32)
    packed = scatter(full(builder, [size + 1], 0, I32), [0], [places], numbers, is_unique=True)
    flat = narrow(packed, 0, 0, found)

    def element(row: Scalar, column: Scalar) -> Any:
        number, result = flat[row].to(INDEX), builder.scalar(0, INDEX)
        for axis, extent in reversed(list(enumerate(tensor.shape))):
            divisor = maximum(extent, 1)
            result = select(column.eq(axis), number % divisor, result)
            number = number // divisor
        return result.to(I64)

    return generate(builder, [found, tensor.rank], element)
