"""Formulas for the resizing and sampling of images."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from spirvana.errors import UnsupportedError
from spirvana.frontends.torch.table import OpTable

FORMULAS = OpTable()
formula = FORMULAS.register

_NEAREST = 1
_BORDER, _REFLECTION = 1, 2


def _source_position(coordinate: Tensor, size: int, padding: int, align_corners: bool) -> Tensor:
    """Where a coordinate of a grid, which is -1 and 1 at the edges, lies among the elements."""
    first, span = (0.0, size - 1) if align_corners else (-0.5, size)
    distance = (coordinate + 1) / 2 * span
    if padding == _REFLECTION and span:
        distance = span - (distance.abs() % (2 * span) - span).abs()
    position = distance + first
    return position.clamp(0, size - 1) if padding in (_BORDER, _REFLECTION) else position


@formula("aten.grid_sampler_3d")
def _grid_sampler_3d(
    x: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool
) -> Tensor:
    wide = torch.promote_types(x.dtype, torch.float32)
    # The corners around each point are a last dimension. Bit `axis` of a corner picks its side.
    corners = torch.arange(1 if mode == _NEAREST else 8, dtype=torch.int32)
    weight: Any = 1
    is_inside: Any = True
    places = []
    for axis, size in enumerate(x.shape[2:]):
        position = _source_position(
            grid[..., 2 - axis, None].to(wide), size, padding, align_corners
        )
        place = position.round() if mode == _NEAREST else position.floor() + (corners >> axis & 1)
        if mode != _NEAREST:
            weight = weight * (1 - (position - place).abs())
        is_inside = (place >= 0) & (place < size) & is_inside
        places.append(place)
    flat = (places[0].int() * x.shape[3] + places[1].int()) * x.shape[4] + places[2].int()
    batch = torch.arange(x.shape[0]).view(-1, 1, 1, 1, 1)
    values = x.flatten(2)[batch, :, torch.where(is_inside, flat, 0)].movedim(-1, 0)
    return torch.where(is_inside, values * weight, 0).sum(-1).movedim(0, 1)


def _resampling_matrix(
    size: int, count: int, align_corners: bool, scale: float | None, is_cubic: bool
) -> Tensor:
    """Row `i` has the weights of the input's elements in element `i` of an antialiased resize."""
    if align_corners:
        ratio = (size - 1) / (count - 1) if count > 1 else 0.0
    else:
        ratio = 1 / scale if scale else size / count
    centers = (torch.arange(count) + 0.5) * ratio
    distances = ((torch.arange(size) + 0.5 - centers[:, None]) / max(ratio, 1.0)).abs()
    if is_cubic:  # Keys' kernel with a = -0.5.
        near = (1.5 * distances - 2.5) * distances * distances + 1
        far = -0.5 * (((distances - 5) * distances + 8) * distances - 4)
        weights = torch.where(distances < 1, near, torch.where(distances < 2, far, 0))
    else:
        weights = (1 - distances).clamp(min=0)
    return weights / weights.sum(1, keepdim=True)


def _antialiased(is_cubic: bool) -> Callable[..., Tensor]:
    def resize(
        x: Tensor, size: Any, align_corners: bool, scales_h: Any = None, scales_w: Any = None
    ) -> Tensor:
        if x.dtype not in (torch.float32, torch.float16, torch.bfloat16):
            raise UnsupportedError(f"for {x.dtype}")
        result = x.float()
        for axis, count, scale in ((3, size[1], scales_w), (2, size[0], scales_h)):
            if x.shape[axis] != count:
                matrix = _resampling_matrix(x.shape[axis], count, align_corners, scale, is_cubic)
                result = (result.movedim(axis, -1) @ matrix.T).movedim(-1, axis)
        return result

    return resize


formula("aten._upsample_bilinear2d_aa.default")(_antialiased(is_cubic=False))
formula("aten._upsample_bicubic2d_aa.default")(_antialiased(is_cubic=True))
