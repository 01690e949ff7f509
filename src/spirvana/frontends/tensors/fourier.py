"""Discrete Fourier transforms, as matrix products on the real and imaginary parts."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends.tensors.builder import Tensor, TensorBuilder
from spirvana.frontends.tensors.loops import elementwise, generate
from spirvana.frontends.tensors.products import contract
from spirvana.frontends.tensors.scalars import Scalar, select
from spirvana.frontends.tensors.views import move_axis, pad, replaced, reshape, transpose

Parts: TypeAlias = tuple[Tensor, "Tensor | None"]
"""The real parts of a signal, and the imaginary ones unless they are all 0."""

_LONGEST_DIRECT = 64
_LONGEST_PRIME = math.isqrt(2**31 - 1)


def resized(parts: Parts, axis: int, length: int) -> Any:
    """Cut off, or filled up with zeros."""
    zeros = [0] * parts[0].rank
    extras = replaced(zeros, axis, length - parts[0].shape[axis])
    return tuple(part and pad(part, zeros, extras) for part in parts)


def fourier(parts: Parts, axis: int, is_inverse: bool = False) -> tuple[Tensor, Tensor]:
    """The length must be static. The inverse divides by it."""
    length, last = parts[0].shape[axis], parts[0].rank - 1
    if not isinstance(length, int):
        raise UnsupportedError("the length of a Fourier transform must be static")
    moved: Any = tuple(part and move_axis(part, axis, last) for part in parts)
    real, imaginary = (move_axis(x, last, axis) for x in _transform(moved, length, is_inverse))
    if is_inverse:
        real, imaginary = (elementwise(lambda x: x / length, part) for part in (real, imaginary))
    return real, imaginary


def real_inverse(parts: Parts, axis: int, length: int) -> Tensor:
    """The real signal whose spectrum starts with `parts`."""

    # The other half mirrors this one, so each entry with a mirror image counts twice.
    def doubled(half: Tensor) -> Tensor:
        def element(*at: Scalar) -> Any:
            is_alone = at[axis].eq(0) | (at[axis] * 2).eq(length)
            return select(is_alone, half[at], half[at] * 2)

        return generate(half.builder, half.shape, element)

    halves: Any = tuple(x and doubled(x) for x in resized(parts, axis, length // 2 + 1))
    return fourier(resized(halves, axis, length), axis, is_inverse=True)[0]


def _roots(
    builder: TensorBuilder, shape: tuple[int, int], length: int, is_inverse: bool, element: ir.Type
) -> list[Tensor]:
    """The parts of `exp(∓2πi × row × column / length)`, read from a table of all such roots."""
    turns = np.arange(length) / max(length, 1)
    roots = np.exp((2j if is_inverse else -2j) * np.pi * turns)
    roots = np.where(turns * 4 % 1 == 0, np.round(roots), roots)

    def matrix(numbers: Any) -> Tensor:
        table = builder.constant(numbers.astype(ir.numpy_dtype(element)))
        return generate(builder, shape, lambda row, column: table[row * column % max(length, 1)])

    return [matrix(roots.real), matrix(roots.imag)]


def _transform(parts: Parts, length: int, is_inverse: bool) -> tuple[Tensor, Tensor]:
    """Along the last axis. A long one is split as Cooley and Tukey do.

    A signal of 6 = 2 × 3 is laid out as 2 rows of 3. The columns are transformed, each entry is
    turned by a root of unity, the rows are transformed, and the result is read by columns.
    """
    real, imaginary = parts
    builder, batch = real.builder, real.shape[:-1]
    rows = max(n for n in range(1, math.isqrt(length) + 1) if length % n == 0) if length else 1
    if length <= _LONGEST_DIRECT or rows == 1:
        if length > _LONGEST_PRIME:
            raise UnsupportedError(f"a transform's length has the large prime factor {length}")
        cos, sin = _roots(builder, (length, length), length, is_inverse, real.element)
        labels = list(range(len(batch)))

        def times(part: Tensor, matrix: Tensor) -> Tensor:
            return contract(part, [*labels, "n"], matrix, "nk", [*labels, "k"])

        if imaginary is None:
            return times(real, cos), times(real, sin)
        return (
            elementwise(lambda a, b: a - b, times(real, cos), times(imaginary, sin)),
            elementwise(lambda a, b: a + b, times(real, sin), times(imaginary, cos)),
        )

    def swapped(part: Tensor) -> Tensor:
        return transpose(part, [*range(len(batch)), len(batch) + 1, len(batch)])

    columns = length // rows
    grid: Any = tuple(part and swapped(reshape(part, [*batch, rows, columns])) for part in parts)
    factors = (
        *_transform(grid, rows, is_inverse),
        *_roots(builder, (columns, rows), length, is_inverse, real.element),
    )
    turned = (
        swapped(elementwise(lambda a, b, cos, sin: a * cos - b * sin, *factors)),
        swapped(elementwise(lambda a, b, cos, sin: a * sin + b * cos, *factors)),
    )
    first, second = _transform(turned, columns, is_inverse)
    return reshape(swapped(first), real.shape), reshape(swapped(second), real.shape)
