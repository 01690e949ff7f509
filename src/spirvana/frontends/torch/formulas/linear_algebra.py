"""Formulas for `torch.linalg`, in terms of LU and Cholesky factors and of triangular solves."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, linalg

from spirvana.frontends.torch.table import OpTable

FORMULAS = OpTable()
formula = FORMULAS.register


def _identity(x: Tensor) -> Tensor:
    return torch.eye(x.shape[-1], dtype=x.dtype).expand_as(x)


def _signed_diagonal(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The numbers whose product is the determinant, and the factorization that they come from."""
    factors, swaps, _ = linalg.lu_factor_ex(x)
    diagonal = factors.diagonal(0, -2, -1)
    return (
        torch.where(swaps == torch.arange(1, x.shape[-1] + 1), diagonal, -diagonal),
        factors,
        swaps,
    )


@formula("aten._linalg_det")
def _det(x: Tensor) -> Any:
    diagonal, factors, swaps = _signed_diagonal(x)
    return diagonal.prod(-1), factors, swaps


@formula("aten._linalg_slogdet")
def _slogdet(x: Tensor) -> Any:
    diagonal, factors, swaps = _signed_diagonal(x)
    return diagonal.sgn().prod(-1), diagonal.abs().log().sum(-1), factors, swaps


@formula("aten.linalg_lu")
def _lu(x: Tensor, *, pivot: bool = True) -> Any:
    return torch.lu_unpack(*linalg.lu_factor_ex(x, pivot=pivot)[:2])


@formula("aten.linalg_lu_solve")
def _lu_solve(
    factors: Tensor, swaps: Tensor, right: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    if not left:
        return _lu_solve(factors, swaps, right.mH, adjoint=not adjoint).mH
    permutation = torch.lu_unpack(factors, swaps)[0]
    if adjoint:
        halfway = linalg.solve_triangular(factors.mH, right, upper=False)
        return permutation @ linalg.solve_triangular(
            factors.mH, halfway, upper=True, unitriangular=True
        )
    halfway = linalg.solve_triangular(
        factors, permutation.mT @ right, upper=False, unitriangular=True
    )
    return linalg.solve_triangular(factors, halfway, upper=True)


@formula("aten._linalg_solve_ex")
def _solve(x: Tensor, right: Tensor, *, left: bool = True, check_errors: bool = False) -> Any:
    factors, swaps, info = linalg.lu_factor_ex(x, check_errors=check_errors)
    is_vector = right.ndim == 1 or right.shape == x.shape[:-1]
    solution = _lu_solve(factors, swaps, right[..., None] if is_vector else right, left=left)
    return solution, factors, swaps, info


@formula("aten.linalg_inv_ex")
def _inverse(x: Tensor, *, check_errors: bool = False) -> Any:
    factors, swaps, info = linalg.lu_factor_ex(x, check_errors=check_errors)
    return _lu_solve(factors, swaps, _identity(x)), info


@formula("aten.triangular_solve")
def _triangular_solve(
    right: Tensor,
    x: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
) -> Any:
    matrices = x.mT if transpose else x
    solution = linalg.solve_triangular(
        matrices, right, upper=upper != transpose, unitriangular=unitriangular
    )
    return solution, x.expand(*solution.shape[:-2], -1, -1)


@formula("aten.cholesky")
def _cholesky(x: Tensor, upper: bool = False) -> Tensor:
    return linalg.cholesky_ex(x, upper=upper, check_errors=True)[0]


@formula("aten.cholesky_solve")
def _cholesky_solve(right: Tensor, factor: Tensor, upper: bool = False) -> Tensor:
    lower = factor.mH if upper else factor
    halfway = linalg.solve_triangular(lower, right, upper=False)
    return linalg.solve_triangular(lower.mH, halfway, upper=True)


@formula("aten.cholesky_inverse")
def _cholesky_inverse(factor: Tensor, upper: bool = False) -> Tensor:
    return _cholesky_solve(_identity(factor), factor, upper)
