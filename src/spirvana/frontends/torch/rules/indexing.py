"""Ops that read or write at positions which are in tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Size,
    Tensor,
    maximum,
    select,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
    at_least_1d,
    axis_of,
    flattened,
)
from spirvana.frontends.torch.table import OpTable
from spirvana.ir import I1, I32, INDEX

RULES = OpTable()
rule = RULES.register


def _is_mask(index: Tensor | None) -> bool:
    return index is not None and index.element in (I1, tensors.U8)


def _advanced(indices: Sequence[Tensor | None]) -> tuple[list[int], list[Tensor], int]:
    """The indexed axes, their positions, and where the positions' dimensions go in the result."""
    expanded: list[Tensor | None] = []
    for index in indices:
        if index is not None and _is_mask(index):
            if not index.rank:
                raise UnsupportedError("for a mask without dimensions")
            rows = tensors.nonzero(index)
            expanded += [flattened(tensors.narrow(rows, 1, axis, 1)) for axis in range(index.rank)]
        else:
            expanded.append(index)
    axes = [axis for axis, index in enumerate(expanded) if index is not None]
    are_adjacent = axes[-1] - axes[0] < len(axes)
    return axes, [index for index in expanded if index is not None], axes[0] if are_adjacent else 0


@rule("aten.index.Tensor", "aten._unsafe_index.Tensor")
def _index(call: OpCall, x: Tensor, indices: list[Tensor | None]) -> Tensor:
    return tensors.gather(x, *_advanced(indices))


@rule("aten.index_put", "aten._unsafe_index_put")
def _index_put(
    call: OpCall, x: Tensor, indices: list[Any], values: Tensor, accumulate: bool
) -> Tensor:
    values = tensors.cast(values, x.element)
    *skipped, mask = indices
    if _is_mask(mask) and values.size == 1 and not any(skipped):
        # This needs no count of the mask, for which the host would wait.
        mask = tensors.reshape(mask, [*mask.shape, *[1] * (x.rank - len(skipped) - mask.rank)])

        def choose(flag: Scalar, old: Scalar, new: Scalar) -> Any:
            return select(flag.to(I1), old + new if accumulate else new, old)

        return tensors.elementwise(choose, mask, x, tensors.reshape(values, []))
    axes, positions, place = _advanced(indices)
    rank = max(each.rank for each in positions)
    total = rank + x.rank - len(axes)
    aligned = tensors.reshape(values, [*[1] * total, *values.shape][values.rank :])
    order = [*range(place, place + rank), *range(place), *range(place + rank, total)]
    updates = tensors.transpose(aligned, order)
    return tensors.scatter(x, axes, positions, updates, operator.add if accumulate else None)


@rule("aten.embedding")
def _embedding(call: OpCall, table: Tensor, positions: Tensor, *_: Any) -> Tensor:
    return tensors.gather(table, [0], [positions], wraps=False)


@rule("aten.index_select.default")
def _index_select(call: OpCall, x: Tensor, dim: int, positions: Tensor) -> Tensor:
    axis = axis_of(x, dim)
    return tensors.gather(at_least_1d(x), [axis], [flattened(positions)], axis, wraps=False)


@rule("aten.gather.default")
def _gather(call: OpCall, x: Tensor, dim: int, positions: Tensor, sparse_grad: bool) -> Tensor:
    if 0 in positions.shape:
        return positions
    return tensors.gather_elements(at_least_1d(x), axis_of(x, dim), at_least_1d(positions), False)


@rule("aten.nonzero")
def _nonzero(call: OpCall, x: Tensor) -> Tensor:
    return tensors.nonzero(x)


def _not_negative(positions: Tensor, size: Size) -> Tensor:
    """Only `index_put` counts negative positions from the end. The other ops refuse them."""
    builder = positions.builder
    key = _not_negative, positions.value, size
    if key not in builder.known:
        builder.known[key] = tensors.elementwise(
            lambda position: tensors.checked_index(position, size, wraps=False).to(I32), positions
        )
    checked: Tensor = builder.known[key]
    return checked


_REDUCTIONS = {
    **dict.fromkeys(("add", "sum", "mean"), "sum"),
    **dict.fromkeys(("multiply", "prod"), "prod"),
    "amax": "max",
    "amin": "min",
}
Put = Callable[[Tensor, Tensor, Any], Tensor]
"""Takes a destination, updates and the function that combines them, at positions that it knows."""


def _put_reduced(
    put: Put, x: Tensor, updates: Tensor, reduce: str | None, include_self: bool
) -> Tensor:
    if reduce is None:
        return put(x, updates, None)
    builder, kind = x.builder, _REDUCTIONS[reduce]
    if not include_self:
        x = put(
            x,
            tensors.full(builder, updates.shape, tensors.identity(kind, x.element), x.element),
            None,
        )
    result = put(x, updates, tensors.COMBINERS[kind])
    if reduce != "mean":
        return result
    start, ones = (
        tensors.full(builder, x.shape, include_self, I32),
        tensors.full(builder, updates.shape, 1, I32),
    )
    divide = operator.floordiv if tensors.is_integer(x.element) else operator.truediv
    counts = put(start, ones, operator.add)
    return tensors.elementwise(lambda a, n: divide(a, maximum(n, 1).to(a.type)), result, counts)


@rule("aten.scatter", "aten.scatter_reduce")
def _scatter(
    call: OpCall,
    x: Tensor,
    dim: int,
    positions: Tensor,
    source: Any,
    reduce: str | None = None,
    include_self: bool = True,
) -> Tensor:
    if 0 in positions.shape:
        return x
    x, axis = at_least_1d(x), axis_of(x, dim)
    positions = _not_negative(at_least_1d(positions), x.shape[axis])
    if isinstance(source, Tensor):
        updates = tensors.extract_slice(at_least_1d(source), [0] * x.rank, positions.shape)
    else:
        updates = tensors.full(call.builder, positions.shape, source, x.element)

    def put(destination: Tensor, values: Tensor, combine: Any) -> Tensor:
        return tensors.scatter_elements(destination, axis, positions, values, combine)

    return _put_reduced(put, x, updates, reduce, include_self)


@rule("aten.scatter_add")
def _scatter_add(call: OpCall, x: Tensor, dim: int, positions: Tensor, source: Tensor) -> Tensor:
    return _scatter(call, x, dim, positions, source, "sum")


@rule("aten.index_copy.default", "aten.index_reduce")
def _index_copy(
    call: OpCall,
    x: Tensor,
    dim: int,
    positions: Tensor,
    source: Tensor,
    reduce: str | None = None,
    include_self: bool = True,
) -> Tensor:
    x, axis = at_least_1d(x), axis_of(x, dim)
    positions = _not_negative(flattened(positions), x.shape[axis])
    source = tensors.reshape(source, tensors.replaced(x.shape, axis, positions.shape[0]))

    def put(destination: Tensor, values: Tensor, combine: Any) -> Tensor:
        return tensors.scatter(destination, [axis], [positions], values, combine)

    return _put_reduced(put, x, tensors.move_axis(source, axis, 0), reduce, include_self)


@rule("aten.index_add.default")
def _index_add(
    call: OpCall, x: Tensor, dim: int, positions: Tensor, source: Tensor, alpha: Any
) -> Tensor:
    scaled = source if alpha == 1 else call.map(operator.mul, source, alpha)
    return _index_copy(call, x, dim, positions, scaled, "sum")


@rule("aten.masked_scatter")
def _masked_scatter(call: OpCall, x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    shape, flat = call.shape, flattened(source)
    flags = flattened(tensors.broadcast_to(mask, shape))
    ranks = tensors.scan(tensors.cast(flags, I32), 0, "sum", inclusive=False)
    old = flattened(tensors.broadcast_to(x, shape))

    def element(i: Scalar) -> Scalar:
        return tensors.when(
            flags[i], lambda: flat[tensors.checked_index(ranks[i], flat.size)], old[i]
        )

    return tensors.reshape(tensors.generate(call.builder, flags.shape, element), shape)


@rule("aten.repeat_interleave.Tensor")
def _repeat_interleave(call: OpCall, repeats: Tensor, output_size: Size | None) -> Tensor:
    """For 2, 0, 1 this gives 0, 0, 2: the number of runs that have ended before each place."""
    builder, runs = call.builder, repeats.shape[0]
    counts = tensors.elementwise(
        lambda n: tensors.checked_index(n, 2**31 - 1, False).to(I32), repeats
    )
    ends = tensors.scan(counts, 0, "sum")
    total = tensors.pad(ends, [1], [0])[runs].to(INDEX) if output_size is None else output_size
    zeros, ones = tensors.full(builder, [total + 1], 0, I32), tensors.full(builder, [runs], 1, I32)
    endings = tensors.scatter(zeros, [0], [ends], ones, operator.add)
    return tensors.scan(tensors.narrow(endings, 0, 0, total), 0, "sum")
