"""Formulas for the backward ops that PyTorch does not decompose."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._decomp import decomposition_table

from spirvana.errors import UnsupportedError
from spirvana.frontends.torch.formulas import general, resampling
from spirvana.frontends.torch.table import OpTable

FORMULAS = OpTable()
formula = FORMULAS.register


def _pull_back(
    function: Callable[..., Tensor], gradient: Tensor, *inputs: Tensor
) -> Sequence[Tensor]:
    """The gradients of the inputs, by autograd on the simpler ops that `function` consists of."""
    with torch.enable_grad():
        leaves = [x.detach().requires_grad_() for x in inputs]
        result = function(*leaves)
        gradients: Sequence[Tensor] = torch.autograd.grad(
            result, leaves, gradient.to(result.dtype), allow_unused=True, materialize_grads=True
        )
    return gradients


def _forward(name: str) -> Any:
    op = getattr(torch.ops.aten, name).default
    ours = general.FORMULAS.find(op) or resampling.FORMULAS.find(op)
    return ours or decomposition_table.get(op) or op.decompose


def _upsample_backward(
    name: str, gradient: Tensor, size: Any, input_size: Any, *rest: Any
) -> Tensor:
    """Resizing is linear, so its gradient is the same at any input."""
    zeros = gradient.new_zeros(input_size)
    return _pull_back(lambda x: _forward(name)(x, size, *rest), gradient, zeros)[0]


for _name in (
    *(f"upsample_nearest{rank}d" for rank in (1, 2, 3)),
    *(f"_upsample_nearest_exact{rank}d" for rank in (1, 2, 3)),
    "upsample_linear1d",
    "upsample_bilinear2d",
    "upsample_trilinear3d",
    "upsample_bicubic2d",
    "_upsample_bilinear2d_aa",
    "_upsample_bicubic2d_aa",
):
    formula(f"aten.{_name}_backward")(partial(_upsample_backward, _name))


@formula(*(f"aten.replication_pad{rank}d_backward" for rank in (1, 2, 3)))
def _replication_pad_backward(gradient: Tensor, x: Tensor, amounts: Sequence[int]) -> Tensor:
    for axis, low in zip(range(x.ndim - 1, -1, -1), amounts[::2], strict=False):
        sources = (torch.arange(gradient.shape[axis]) - low).clamp(0, x.shape[axis] - 1)
        zeros = gradient.new_zeros(*gradient.shape[:axis], *x.shape[axis:])
        gradient = zeros.index_add(axis, sources, gradient)
    return gradient


@formula("aten.grid_sampler_2d_backward", "aten.grid_sampler_3d_backward")
def _grid_sampler_backward(
    gradient: Tensor, x: Tensor, grid: Tensor, *modes: Any
) -> Sequence[Tensor]:
    sample = _forward(f"grid_sampler_{x.ndim - 2}d")
    return _pull_back(lambda a, b: sample(a, b, *modes[:3]), gradient, x, grid)


# These two say that they consist of other ops, but when traced they give themselves.
for _op in (torch.ops.aten.silu_backward.default, torch.ops.aten.mish_backward.default):
    formula(str(_op))(decomposition_table[_op])


@formula("aten._cdist_backward")
def _cdist_backward(gradient: Tensor, first: Tensor, second: Tensor, p: float, _: Tensor) -> Tensor:
    return _pull_back(lambda x: _forward("_cdist_forward")(x, second, p, None), gradient, first)[0]


def _max_pool_backward(rank: int, gradient: Tensor, x: Tensor, *rest: Any) -> Tensor:
    places = rest[-1].flatten(-rank)
    return (
        torch.zeros_like(x)
        .flatten(-rank)
        .scatter_add(-1, places, gradient.flatten(-rank))
        .reshape(x.shape)
    )


for _rank in (2, 3):
    formula(f"aten.adaptive_max_pool{_rank}d_backward")(partial(_max_pool_backward, _rank))


@formula("aten.hardshrink_backward", "aten.softshrink_backward")
def _shrink_backward(gradient: Tensor, x: Tensor, threshold: float) -> Tensor:
    return torch.where(x.abs() <= threshold, 0, gradient)


@formula("aten.masked_scatter_backward")
def _masked_scatter_backward(gradient: Tensor, mask: Tensor, shape: Sequence[int]) -> Tensor:
    size, flags = math.prod(shape), mask.expand_as(gradient).reshape(-1)
    places = torch.where(flags, flags.cumsum(0) - 1, size)
    return (
        gradient.new_zeros(size + 1)
        .index_copy(0, places, gradient.reshape(-1))[:size]
        .reshape(shape)
    )


@formula("aten._weight_norm_interface_backward")
def _weight_norm_backward(
    gradient: Tensor, v: Tensor, g: Tensor, norms: Tensor, dim: int
) -> Sequence[Tensor]:
    others = [axis for axis in range(v.ndim) if axis != dim]
    along = (gradient * v).sum(others, keepdim=True) / norms
    return g / norms * (gradient - v * along / norms), along


@formula("aten._scaled_dot_product_flash_attention_for_cpu_backward")
def _attention_backward(
    gradient: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    result: Tensor,
    log_sums: Tensor,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Computes the shares again, from the logarithms of their denominators."""
    if dropout_p:
        raise UnsupportedError("with dropout")
    narrow, wide, heads = query.dtype, log_sums.dtype, key.shape[1]
    gradient, query, result = gradient.to(wide), query.to(wide), result.to(wide)
    key, value = (x.to(wide).repeat_interleave(query.shape[1] // heads, 1) for x in (key, value))
    factor = 1 / torch.sym_sqrt(query.shape[-1]) if scale is None else scale
    scores = query @ key.mT * factor
    if attn_mask is not None:
        scores = scores + attn_mask
    shares = (scores - log_sums[..., None]).exp()
    if is_causal:
        shares = shares.tril()
    by_score = shares * (gradient @ value.mT - (gradient * result).sum(-1, keepdim=True)) * factor
    # As in PyTorch's fused kernels, all factors have the inputs' type. So matrix units take them.
    shares, by_score = (x.to(narrow).to(wide) for x in (shares, by_score))

    def of_shared_heads(x: Tensor) -> Tensor:
        return x.unflatten(1, (heads, -1)).sum(2)

    return (
        by_score @ key,
        of_shared_heads(by_score.mT @ query),
        of_shared_heads(shares.mT @ gradient),
    )
