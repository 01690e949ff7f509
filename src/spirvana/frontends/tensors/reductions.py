"""Reductions along axes and over windows. Floats of 16 bits are accumulated in `f32`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from spirvana import ir
from spirvana.frontends.tensors.builder import Shape, Tensor, TensorBuilder, count
from spirvana.frontends.tensors.elements import is_float, limits, widened
from spirvana.frontends.tensors.loops import (
    Body,
    cast,
    elementwise,
    empty,
    full,
    generic,
    loop_index,
)
from spirvana.frontends.tensors.scalars import (
    Operand,
    Scalar,
    Size,
    is_nan,
    maximum,
    minimum,
    select,
)
from spirvana.frontends.tensors.views import pad, reshape, without
from spirvana.ir import I1, I32, I64, Type

COMBINERS: dict[str, Callable[[Any, Any], Any]] = {
    "sum": operator.add,
    "prod": operator.mul,
    "max": maximum,
    "min": minimum,
}
"""The kinds of reduction. On booleans "max" is "any", and "min" is "all". NaN wins in both."""


def identity(kind: str, element: Type) -> float:
    least, greatest = limits(element)
    return {"sum": 0, "prod": 1, "max": least, "min": greatest}[kind]


def reduce_with(
    tensors: Sequence[Tensor],
    axes: Sequence[int],
    firsts: Sequence[Scalar],
    combine: Body,
    keep_axes: bool = False,
) -> list[Tensor]:
    """`combine(*elements, *totals)` gives the next totals. See docs/linalg.md for the order."""
    builder, shape = tensors[0].builder, tensors[0].shape
    loops = range(len(shape))
    kept = [None if axis in axes else axis for axis in loops] if keep_axes else without(loops, axes)
    sizes = [1 if axis is None else shape[axis] for axis in kept]
    outputs = [(full(builder, sizes, first, first.type), kept) for first in firsts]
    return generic(len(shape), [(tensor, loops) for tensor in tensors], outputs, combine)


def reduce(
    tensor: Tensor,
    kind: str,
    axes: Sequence[int],
    keep_axes: bool = False,
    element: Type | None = None,
) -> Tensor:
    """`kind` is one of `COMBINERS`. `element` is the result's type, by default the tensor's."""
    element = element or tensor.element
    wide = widened(element)
    first = tensor.builder.scalar(identity(kind, wide), wide)

    def combine(term: Scalar, total: Scalar) -> Any:
        return COMBINERS[kind](total, term.to(wide))

    return cast(reduce_with([tensor], axes, [first], combine, keep_axes)[0], element)


def mean(
    tensor: Tensor, axes: Sequence[int], keep_axes: bool = False, element: Type | None = None
) -> Tensor:
    result = element or tensor.element
    total = reduce(tensor, "sum", axes, keep_axes, widened(result))
    terms = tensor.builder.scalar(count([tensor.shape[axis] for axis in axes]), total.element)
    return elementwise(lambda x: (x / terms).to(result), total)


def moments(tensor: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The mean and the mean squared deviation, in at least 32 bits, with the axes kept."""
    wide = widened(tensor.element)
    center = mean(tensor, axes, True, wide)

    def squared_deviation(x: Scalar, middle: Scalar) -> Any:
        deviation = x.to(wide) - middle
        return deviation * deviation

    return center, mean(elementwise(squared_deviation, tensor, center), axes, True)


def arg_reduce(
    tensor: Tensor, kind: str, axis: int, keep_axes: bool = False, last: bool = False
) -> tuple[Tensor, Tensor]:
    """The "max" or "min", and as `i64` the first or last place that has it. NaN wins."""
    builder, loops = tensor.builder, range(tensor.rank)
    best = reduce(tensor, kind, [axis], keep_axes=True)
    kept = [None if loop == axis else loop for loop in loops]
    order = "max" if last else "min"
    nowhere = identity(order, I32)

    def combine(candidate: Scalar, winner: Scalar, place: Scalar) -> Any:
        wins = candidate.eq(winner)
        if is_float(candidate.type):
            wins |= is_nan(candidate)
        return COMBINERS[order](place, select(wins, loop_index(builder, axis).to(I32), nowhere))

    output = full(builder, best.shape, nowhere, I32), kept
    (places,) = generic(tensor.rank, [(tensor, loops), (best, kept)], [output], combine)
    shape = best.shape if keep_axes else without(best.shape, [axis])
    return reshape(best, shape), reshape(cast(places, I64), shape)


def softmax(tensor: Tensor, axis: int, element: Type | None = None) -> Tensor:
    builder, wide = tensor.builder, cast(tensor, widened(tensor.element))
    operands = [wide.value, empty(builder, wide.shape, wide.element).value]
    dimension = ir.integer_attr(axis)
    value = builder.pure("linalg.softmax", operands, wide.value.type, dimension=dimension)
    return cast(Tensor(builder, value, wide.shape, wide.element), element or tensor.element)


def reduce_over(
    builder: TensorBuilder,
    shape: Shape,
    extents: Shape,
    kind: str,
    element: Type,
    term: Callable[[Sequence[Scalar], Sequence[Scalar]], Scalar],
) -> Tensor:
    """Each element combines `term(its indices, steps)` for all steps within `extents`.

    A moving sum: `reduce_over(builder, [n - 2], [3], "sum", F32, lambda i, k: x[i[0] + k[0]])`.
    """
    rank, loops, wide = len(shape), len(shape) + len(extents), widened(element)

    def combine(_: Scalar, total: Scalar) -> Any:
        indices = [loop_index(builder, loop) for loop in range(loops)]
        return COMBINERS[kind](total, term(indices[:rank], indices[rank:]).to(wide))

    # As in linalg's pooling ops, an operand that is never read gives the loops their extents.
    window = empty(builder, extents, I1), range(rank, loops)
    output = full(builder, shape, identity(kind, wide), wide), range(rank)
    return cast(generic(loops, [window], [output], combine)[0], element)


def window_count(size: Size, window: Size, stride: int, dilation: int = 1) -> Size:
    """How many windows fit into a padded size."""
    spare = size - ((window - 1) * dilation + 1)
    return max(spare // stride + 1, 0) if isinstance(spare, int) else spare // stride + 1


def reduce_window(
    tensor: Tensor,
    kind: str,
    window: Shape,
    strides: Sequence[int],
    low: Shape,
    high: Shape,
    dilations: Sequence[int] | None = None,
    element: Type | None = None,
    filler: Operand | None = None,
) -> Tensor:
    """Pools over the last `len(window)` axes, which are padded by `filler` or else the identity."""
    leading = tensor.rank - len(window)
    dilations = dilations or [1] * len(window)
    filler = identity(kind, tensor.element) if filler is None else filler
    padded = pad(tensor, [0] * leading + [*low], [0] * leading + [*high], filler)
    counts = map(window_count, padded.shape[leading:], window, strides, dilations)

    def term(indices: Sequence[Scalar], steps: Sequence[Scalar]) -> Scalar:
        axes = zip(indices[leading:], strides, steps, dilations, strict=True)
        return padded[[*indices[:leading], *(i * stride + k * d for i, stride, k, d in axes)]]

    shape = [*tensor.shape[:leading], *counts]
    return reduce_over(tensor.builder, shape, window, kind, element or tensor.element, term)
