"""The product of a mixture of experts, in which each run of rows has a matrix of its own."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from spirvana.errors import UnsupportedError
from spirvana.frontends.torch.table import OpTable

FORMULAS = OpTable()

_TILE = 64
_FEW_ROWS_EACH = 2  # With no more than these for each expert, a row reads its matrix by itself.


@FORMULAS.register("aten._grouped_mm", "transformers.grouped_mm_fallback")
def _grouped_product(
    x: Tensor, matrices: Tensor, offs: Tensor | None = None, bias: Any = None, out_dtype: Any = None
) -> Tensor:
    """Run `e` ends at row `offs[e]`. Rows after the last run give zeros."""
    if offs is None or bias is not None or (x.ndim, matrices.ndim) != (2, 3):
        raise UnsupportedError("except for runs of rows, with no bias")
    rows, experts, ends = x.shape[0], matrices.shape[0], offs.long()
    row = torch.arange(rows)
    expert = _run_of(row, ends)
    if isinstance(rows, int) and rows <= _FEW_ROWS_EACH * experts:
        products = (x[:, None] @ matrices[expert])[:, 0]
    else:
        products = _in_tiles(x, matrices, ends, expert)
    return torch.where(row[:, None] < ends[-1], products, 0)


def _run_of(positions: Tensor, ends: Tensor) -> Tensor:
    return (positions[:, None] >= ends[:-1]).sum(1)


def _in_tiles(x: Tensor, matrices: Tensor, ends: Tensor, expert: Tensor) -> Tensor:
    """Pads each run to whole tiles, which makes one batch of products with no wait for the host.

    With tiles of 2 rows, the runs `a a a`, `b` become `a a`, `a -`, `b -`. No runs need more than
    one spare tile each.
    """
    rows, experts = x.shape[0], matrices.shape[0]
    starts = torch.cat([ends.new_zeros(1), ends[:-1]])
    tiles = (ends - starts + _TILE - 1) // _TILE
    tile_ends = tiles.cumsum(0)
    shifts = (tile_ends - tiles) * _TILE - starts  # How far padding moves each run.
    count = rows // _TILE + experts
    owner = _run_of(torch.arange(count), tile_ends)
    sources = torch.arange(count * _TILE).view(count, _TILE) - shifts[owner, None]
    padded = x[sources.clamp(0, rows - 1)] @ matrices[owner]
    places = (torch.arange(rows) + shifts[expert]).clamp(0, count * _TILE - 1)
    return padded.flatten(0, 1)[places]
