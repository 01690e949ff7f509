"""Factorizations and Fourier transforms. `linear_algebra` has the formulas that build on them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Shape,
    Tensor,
    fourier,
    is_nan,
    matrices,
    minimum,
    select,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
    axis_of,
    refuse_complex,
)
from spirvana.frontends.torch.table import OpTable
from spirvana.ir import I1, I32, INDEX

RULES = OpTable()
rule = RULES.register


def _first_failure(factors: Tensor, fails: Callable[[Scalar], Any]) -> Tensor:
    """LAPACK's `info`: the first failing place on the diagonal, counted from 1, or else 0."""
    diagonal, nowhere = matrices.diagonal(factors), tensors.identity("min", I32)
    last = diagonal.rank - 1
    steps = tensors.iota(factors.builder, diagonal.shape, last, I32)
    places = tensors.elementwise(lambda x, k: select(fails(x), k + 1, nowhere), diagonal, steps)
    first = tensors.reduce(places, "min", [last])
    return tensors.elementwise(lambda place: select(place.eq(nowhere), 0, place), first)


@rule("aten._linalg_check_errors")
def _check_errors(call: OpCall, info: Tensor, name: str, is_matrix: bool = False) -> None:
    has_failed = tensors.reduce(tensors.cast(info, I1), "max", range(info.rank))
    message = f"{name} at {call.builder.location}: a matrix is singular or not positive definite"
    call.builder.require(~has_failed[()], message)


@rule("aten.linalg_lu_factor_ex")
def _lu_factor(
    call: OpCall, x: Tensor, pivot: bool, check_errors: bool
) -> tuple[Tensor, Tensor, Tensor]:
    refuse_complex(x)  # LAPACK picks complex pivots by another measure.
    if not pivot:
        raise UnsupportedError("without pivoting")
    factors, swaps = matrices.lu(x)
    info = _first_failure(factors, lambda entry: entry.eq(0))
    if check_errors:
        _check_errors(call, info, "lu_factor")
    return factors, tensors.elementwise(lambda row: row + 1, swaps), info


@rule("aten.lu_unpack")
def _lu_unpack(
    call: OpCall, factors: Tensor, swaps: Tensor, unpack_data: bool, unpack_pivots: bool
) -> Any:
    builder, (*batch, height, width) = call.builder, factors.shape
    steps = minimum(height, width)

    def permutation(*at: Scalar) -> Scalar:
        """Follows a row through the swaps."""

        def step(k: Scalar, row: Scalar) -> list[Scalar]:
            other = swaps[[*at[:-2], k]].to(INDEX) - 1
            return [select(row.eq(k), other, select(row.eq(other), k, row))]

        return at[-1].eq(tensors.for_loop(steps, [at[-2]], step)[0])

    def lower(*at: Scalar) -> Any:
        return select(at[-2] > at[-1], factors[at], at[-2].eq(at[-1]).to(factors.element))

    return (
        tensors.generate(
            builder, [*batch, height, height], permutation if unpack_pivots else lower
        ),
        tensors.generate(builder, [*batch, height, steps], lower),
        tensors.generate(
            builder, [*batch, steps, width], lambda *at: select(at[-2] > at[-1], 0, factors[at])
        ),
    )


def _adjoint(x: Tensor) -> Tensor:
    return tensors.elementwise(matrices.conjugate, matrices.transposed(x))


@rule("aten.linalg_cholesky_ex")
def _cholesky(call: OpCall, x: Tensor, upper: bool, check_errors: bool) -> tuple[Tensor, Tensor]:
    lower = matrices.cholesky(_adjoint(x) if upper else x)
    info = _first_failure(lower, is_nan)
    if check_errors:
        _check_errors(call, info, "cholesky")
    return _adjoint(lower) if upper else lower, info


@rule("aten.linalg_solve_triangular")
def _solve_triangular(
    call: OpCall, x: Tensor, right: Tensor, upper: bool, left: bool, unitriangular: bool
) -> Tensor:
    batch = call.shape[:-2]
    x, right = (tensors.broadcast_to(each, [*batch, *each.shape[-2:]]) for each in (x, right))
    if left:
        return matrices.solve_triangular(x, right, not upper, unitriangular)
    turned = matrices.transposed(x), matrices.transposed(right)
    return matrices.transposed(matrices.solve_triangular(*turned, upper, unitriangular))


def _parts(x: Tensor) -> Any:
    if not tensors.is_complex(x.element):
        return x, None
    return tensors.elementwise(lambda z: z.real, x), tensors.elementwise(lambda z: z.imag, x)


def _scale(lengths: Shape, normalization: int, is_inverse: bool) -> float:
    """PyTorch divides by 1, the root of the length or the length. Our inverse has divided."""
    length = tensors.count(lengths)
    if not isinstance(length, int):
        raise UnsupportedError("for a dynamic length")
    divisor = float(length ** (normalization / 2))
    return length / divisor if is_inverse else 1 / divisor


@rule("aten._fft_c2c")
def _fft(call: OpCall, x: Tensor, dims: list[int], normalization: int, forward: bool) -> Tensor:
    parts, scale = _parts(x), _scale([x.shape[dim] for dim in dims], normalization, not forward)
    for dim in dims:
        parts = fourier.fourier(parts, axis_of(x, dim), not forward)
    return tensors.elementwise(lambda a, b: tensors.make_complex(a * scale, b * scale), *parts)


@rule("aten._fft_r2c")
def _fft_of_real(call: OpCall, x: Tensor, dims: list[int], normalization: int, _: bool) -> Tensor:
    spectrum = _fft(call, x, dims[::-1], normalization, forward=True)
    return tensors.extract_slice(spectrum, [0] * x.rank, call.shape)


@rule("aten._fft_c2r")
def _fft_to_real(
    call: OpCall, x: Tensor, dims: list[int], normalization: int, length: int
) -> Tensor:
    parts, scale = _parts(x), _scale([call.shape[dim] for dim in dims], normalization, True)
    for dim in dims[:-1]:
        parts = fourier.fourier(parts, axis_of(x, dim), is_inverse=True)
    return call.map(operator.mul, fourier.real_inverse(parts, axis_of(x, dims[-1]), length), scale)
