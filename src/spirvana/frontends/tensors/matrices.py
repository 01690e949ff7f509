"""Factorizations of batches of square matrices, and solving with them.

The host loops over the columns, and each step updates all the matrices in parallel.
"""

from __future__ import annotations

import math
from typing import Any

from spirvana.frontends.tensors.builder import Tensor
from spirvana.frontends.tensors.control import for_loop
from spirvana.frontends.tensors.elements import is_complex
from spirvana.frontends.tensors.loops import elementwise, generate, iota
from spirvana.frontends.tensors.reductions import arg_reduce, reduce
from spirvana.frontends.tensors.scalars import Scalar, function, minimum, select
from spirvana.frontends.tensors.views import flip, move_axis, reshape
from spirvana.ir import I32, INDEX


def conjugate(x: Scalar) -> Scalar:
    return function("conj", x) if is_complex(x.type) else x


def transposed(matrices: Tensor) -> Tensor:
    return move_axis(matrices, matrices.rank - 1, matrices.rank - 2)


def solve_triangular(
    matrices: Tensor, right: Tensor, is_lower: bool, has_unit_diagonal: bool = False
) -> Tensor:
    """The X with `matrices × X = right`. The other triangle is never read."""
    rows = matrices.rank - 2
    if not is_lower:
        mirrored = flip(matrices, [rows, rows + 1])
        return flip(
            solve_triangular(mirrored, flip(right, [rows]), True, has_unit_diagonal), [rows]
        )

    def step(k: Scalar, rest: Tensor) -> list[Tensor]:
        def element(*at: Scalar) -> Any:
            *batch, row, column = at
            solved = rest[*batch, k, column]
            solved = solved if has_unit_diagonal else solved / matrices[*batch, k, k]
            below = rest[at] - matrices[*batch, row, k] * solved
            return select(row < k, rest[at], select(row > k, below, solved))

        return [generate(rest.builder, right.shape, element)]

    return reshape(for_loop(matrices.shape[-1], [right], step)[0], right.shape)


def cholesky(matrices: Tensor) -> Tensor:
    """The lower L with `L × Lᴴ = matrices`, of which only the lower triangle is read.

    It has NaN on its diagonal if a matrix is not positive definite.
    """

    def step(k: Scalar, rest: Tensor) -> list[Tensor]:
        def element(*at: Scalar) -> Any:
            *batch, row, column = at
            square = rest[*batch, k, k].real
            root = function("sqrt", select(square > 0, square, math.nan)).to(rest.element)
            own, other = rest[*batch, row, k] / root, rest[*batch, column, k] / root
            updated = select(column > k, rest[at] - own * conjugate(other), own)
            return select(row < column, 0, select(column < k, rest[at], updated))

        return [generate(rest.builder, matrices.shape, element)]

    return reshape(for_loop(matrices.shape[-1], [matrices], step)[0], matrices.shape)


def lu(matrices: Tensor) -> tuple[Tensor, Tensor]:
    """L below the diagonal and U from it on, as one matrix, by partial pivoting.

    The second result says, for each step k, which row was swapped with row k.
    """
    builder, (*batch_shape, height, width) = matrices.builder, matrices.shape
    steps, last = minimum(height, width), len(batch_shape)

    def step(k: Scalar, rest: Tensor, swaps: Tensor) -> list[Tensor]:
        def size(*at: Scalar) -> Any:
            return select(at[-1] < k, -1, abs(rest[*at, k]))

        pivots = arg_reduce(generate(builder, [*batch_shape, height], size), "max", last)[1]

        def element(*at: Scalar) -> Any:
            *batch, row, column = at
            pivot = pivots[batch].to(INDEX)
            source = select(row.eq(k), pivot, select(row.eq(pivot), k, row))
            own, head = rest[*batch, source, column], rest[*batch, pivot, k]
            factor = select(head.eq(0), 0, rest[*batch, source, k] / head)
            updated = select(column > k, own - factor * rest[*batch, pivot, column], factor)
            return select((row > k) & (column >= k), updated, own)

        def swap(*at: Scalar) -> Any:
            return select(at[-1].eq(k), pivots[at[:-1]].to(I32), swaps[at])

        return [generate(builder, matrices.shape, element), generate(builder, swaps.shape, swap)]

    unswapped = iota(builder, [*batch_shape, steps], last, I32)
    factors, swaps = for_loop(steps, [matrices, unswapped], step)
    return reshape(factors, matrices.shape), reshape(swaps, unswapped.shape)


def diagonal(matrices: Tensor) -> Tensor:
    shape = [*matrices.shape[:-2], minimum(*matrices.shape[-2:])]
    return generate(matrices.builder, shape, lambda *at: matrices[*at, at[-1]])


def determinant(matrices: Tensor) -> Tensor:
    factors, swaps = lu(matrices)
    last = swaps.rank - 1
    rows = iota(swaps.builder, swaps.shape, last, I32)
    signed = elementwise(lambda x, a, b: select(a.eq(b), x, -x), diagonal(factors), swaps, rows)
    return reduce(signed, "prod", [last])
