"""Repeating a tensor: by tiling, or by broadcasting a dynamic size that turns out to be 1."""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence

from spirvana.frontends.tensors.builder import Shape, Tensor
from spirvana.frontends.tensors.loops import generate
from spirvana.frontends.tensors.scalars import Scalar, Size, minimum, select
from spirvana.frontends.tensors.views import broadcast_to, replaced, reshape


def tile(tensor: Tensor, counts: Shape) -> Tensor:
    pairs = list(zip(counts, tensor.shape, strict=True))
    spaced = reshape(tensor, [n for size in tensor.shape for n in (1, size)])
    repeated = broadcast_to(spaced, [n for pair in pairs for n in pair])
    return reshape(repeated, [count * size for count, size in pairs])


def stretch_together(operands: Sequence[Tensor], free: Collection[Scalar]) -> list[Tensor]:
    """Lets a `free` size, such as an argument's, be 1 at run time where it meets another size.

    `elementwise` requires dynamic sizes to be equal. That stays so for the sizes that a model
    computes: they are almost always equal by design, and kernels are faster if they count on it.
    """
    builder, operands = operands[0].builder, list(operands)
    for back in range(1, max(operand.rank for operand in operands) + 1):
        met = dict.fromkeys(x.shape[-back] for x in operands if x.rank >= back)
        sizes = [size for size in met if size != 1]
        dynamic = [size for size in sizes if isinstance(size, Scalar)]
        loose = [
            size
            for size in dynamic
            if size in free and not any(n is not size and _is_made_from(n, size) for n in dynamic)
        ]
        if len(sizes) < 2 or not loose:
            continue
        fixed = [size for size in sizes if size not in loose]
        whole = fixed[0] if fixed else functools.reduce(lambda a, b: select(a.eq(1), b, a), loose)
        for size in loose:
            builder.require(size.eq(whole) | size.eq(1), "sizes must be equal or 1 to broadcast")
        operands = [
            stretch(x, x.rank - back, whole) if x.rank >= back and x.shape[-back] in loose else x
            for x in operands
        ]
    return operands


def stretch(tensor: Tensor, axis: int, size: Size) -> Tensor:
    """The tensor's own size along the axis must be `size` or 1."""
    stride = minimum(tensor.shape[axis] - 1, 1)
    shape = replaced(tensor.shape, axis, size)
    return generate(
        tensor.builder, shape, lambda *at: tensor[replaced(at, axis, at[axis] * stride)]
    )


def _is_made_from(size: Scalar, source: Scalar, depth: int = 8) -> bool:
    op = size.value.op
    if size is source or not (op and depth and op.name.startswith("arith.")):
        return size is source
    parts = [size.builder.wrap_scalar(value) for value in op.operands]
    return any(_is_made_from(part, source, depth - 1) for part in parts)
