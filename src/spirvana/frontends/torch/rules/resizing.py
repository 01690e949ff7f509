"""`interpolate`, one axis at a time, without the bounds checks of its decompositions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Size,
    Tensor,
    function,
    maximum,
    select,
)
from spirvana.frontends.torch.rules.call import OpCall
from spirvana.frontends.torch.table import OpTable, aten
from spirvana.ir import F32, F64, I32, INDEX

RULES = OpTable()
rule = RULES.register

Read = Callable[[Scalar], Scalar]
"""Gives the element at an `i32` position along the axis, or at the nearest end of it."""


def _nearest(read: Read, place: Scalar, ratio: Scalar, _: bool) -> Any:
    return read((place * ratio).to(I32))


def _nearest_exact(read: Read, place: Scalar, ratio: Scalar, _: bool) -> Any:
    return read(((place + 0.5) * ratio).to(I32))


def _source(place: Scalar, ratio: Scalar, align_corners: bool) -> Any:
    return place * ratio if align_corners else (place + 0.5) * ratio - 0.5


def _linear(read: Read, place: Scalar, ratio: Scalar, align_corners: bool) -> Any:
    source = maximum(_source(place, ratio, align_corners), 0)
    first = source.to(I32)
    share = source - first.to(source.type)
    return read(first) * (1 - share) + read(first + 1) * share


def _cubic(read: Read, place: Scalar, ratio: Scalar, align_corners: bool) -> Any:
    """Keys' kernel with a = -0.75."""

    def near(distance: Scalar) -> Any:
        return (1.25 * distance - 2.25) * distance * distance + 1

    def far(distance: Scalar) -> Any:
        return ((-0.75 * distance + 3.75) * distance - 6) * distance + 3

    source = _source(place, ratio, align_corners)
    whole = function("floor", source)
    t, second = source - whole, whole.to(I32)
    outer = read(second - 1) * far(t + 1) + read(second + 2) * far(2 - t)
    return outer + read(second) * near(t) + read(second + 1) * near(1 - t)


def _along(
    x: Tensor, axis: int, count: Size, factor: Any, sample: Callable[..., Any], align_corners: bool
) -> Tensor:
    builder, size = x.builder, x.shape[axis]
    shape, is_nearest = tensors.replaced(x.shape, axis, count), sample in (_nearest, _nearest_exact)
    if is_nearest and factor in (1, 2, 4, 8):
        return tensors.generate(
            builder, shape, lambda *i: x[tensors.replaced(i, axis, i[axis] // int(factor))]
        )

    # The ratio is rounded as in PyTorch, since its last digit can decide which element is nearest.
    real = F64 if x.element is F64 else F32
    if align_corners:
        ratio = builder.scalar(size - 1, real) / builder.scalar(maximum(count - 1, 1), real)
    elif factor is not None:
        ratio = builder.scalar(1 / factor, real)
    else:
        ratio = builder.scalar(size, real) / builder.scalar(count, real)
    if sample is _linear:
        ratio = select(builder.scalar(size, INDEX).eq(count), 1, ratio)

    def element(*indices: Scalar) -> Any:
        def read(position: Scalar) -> Scalar:
            inside = tensors.clamp(position, 0, size - 1).to(INDEX)
            return x[tensors.replaced(indices, axis, inside)]

        return sample(read, indices[axis].to(real), ratio, align_corners)

    return tensors.generate(builder, shape, element)


def _resize(sample: Callable[..., Any], call: OpCall, x: Tensor, _: Any, *rest: Any) -> Tensor:
    """`rest` is `align_corners` unless the mode is nearest, and the factors or a list of them."""
    align_corners = False
    if sample in (_linear, _cubic):
        if not tensors.is_float(x.element):
            raise UnsupportedError(f"for {x.element}")
        x, align_corners, rest = tensors.cast(x, tensors.widened(x.element)), rest[0], rest[1:]
    factors = rest[0] if isinstance(rest[0], list | tuple) else [*rest, None, None]
    for axis in reversed(range(2, x.rank)):
        x = _along(x, axis, call.shape[axis], factors[axis - 2], sample, align_corners)
    return x


rule(*aten("upsample_nearest1d upsample_nearest2d upsample_nearest3d"))(partial(_resize, _nearest))
rule(*(f"aten._upsample_nearest_exact{rank}d" for rank in (1, 2, 3)))(
    partial(_resize, _nearest_exact)
)
rule(*aten("upsample_linear1d upsample_bilinear2d upsample_trilinear3d"))(partial(_resize, _linear))
rule("aten.upsample_bicubic2d")(partial(_resize, _cubic))
