"""Formulas for selections, order statistics, histograms, windows and other single ops."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from spirvana.errors import UnsupportedError
from spirvana.frontends.torch.table import OpTable

FORMULAS = OpTable()
formula = FORMULAS.register


@formula("aten.masked_select")
def _masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    return x.reshape(-1)[mask.reshape(-1)]


@formula("aten.nonzero_static")
def _nonzero_static(x: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    flags = x.reshape(-1) != 0
    places = torch.where(flags, flags.cumsum(0) - 1, size).clamp(max=size)
    ranges = [torch.arange(extent) for extent in x.shape]
    rows = torch.stack(torch.meshgrid(*ranges, indexing="ij"), -1) if ranges else x.new_zeros(0)
    filled = torch.full((size + 1, x.ndim), fill_value)
    return filled.index_copy(0, places, rows.reshape(x.numel(), x.ndim).long())[:size]


@formula("aten.take")
def _take(x: Tensor, positions: Tensor) -> Tensor:
    return x.reshape(-1)[positions.reshape(-1)].reshape(positions.shape)


@formula("aten.put")
def _put(x: Tensor, positions: Tensor, values: Tensor, accumulate: bool = False) -> Tensor:
    flat = x.reshape(-1).index_put((positions.reshape(-1),), values.reshape(-1), accumulate)
    return flat.reshape(x.shape)


@formula("aten.diagonal_scatter")
def _diagonal_scatter(
    x: Tensor, values: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    places = torch.arange(x.numel()).reshape(x.shape).diagonal(offset, dim1, dim2)
    return _put(x, places, values.to(x.dtype))


@formula("aten._trilinear")
def _trilinear(
    first: Tensor,
    second: Tensor,
    third: Tensor,
    at1: Any,
    at2: Any,
    at3: Any,
    summed: Any,
    _: int = 1,
) -> Tensor:
    product: Any = 1
    for factor, axes in ((first, at1), (second, at2), (third, at3)):
        for axis in sorted(axes):
            factor = factor.unsqueeze(axis)
        product = product * factor
    return product.sum(summed) if summed else product


@formula("aten._cdist_forward")
def _cdist(first: Tensor, second: Tensor, p: float, _: int | None) -> Tensor:
    differences = first.unsqueeze(-2) - second.unsqueeze(-3)
    return torch.linalg.vector_norm(differences, p if differences.numel() else 1, dim=-1)


@formula("aten._pdist_forward")
def _pdist(x: Tensor, p: float = 2) -> Tensor:
    rows, columns = torch.triu_indices(len(x), len(x), 1)
    return torch.linalg.vector_norm(x[rows] - x[columns], p, dim=-1)


@formula("aten.triu_indices")
def _triu_indices(rows: int, columns: int, offset: int = 0, **options: Any) -> Tensor:
    """PyTorch's decomposition takes roots in f64."""
    size = sum(min(max(columns - row - offset, 0), columns) for row in range(rows))
    kept = torch.ones(rows, columns, dtype=torch.bool).triu(offset)
    return _nonzero_static(kept, size=size).T


@formula("aten.tril_indices")
def _tril_indices(rows: int, columns: int, offset: int = 0, **options: Any) -> Tensor:
    size = sum(min(max(row + offset + 1, 0), columns) for row in range(rows))
    kept = torch.ones(rows, columns, dtype=torch.bool).tril(offset)
    return _nonzero_static(kept, size=size).T


@formula("aten._embedding_bag", "aten._embedding_bag_forward_only")
def _embedding_bag(
    table: Tensor,
    positions: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Tensor, None, None, None]:
    """Only the backward op reads the other results, whose layout is PyTorch's own business."""
    bags = offsets.shape[0] - include_last_offset
    bag_of = torch.searchsorted(offsets.long(), torch.arange(positions.shape[0]), right=True) - 1
    # What belongs to no bag goes to a spare one.
    bag_of = torch.where(positions == padding_idx, bags, bag_of)
    rows = torch.embedding(table, positions)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights[:, None]
    reduce = ("sum", "mean", "amax")[mode]
    places = bag_of[:, None].expand_as(rows)
    zeros = table.new_zeros(bags + 1, table.shape[1])
    return (
        zeros.scatter_reduce(0, places, rows, reduce, include_self=False)[:bags],
        None,
        None,
        None,
    )


def _order_statistic(
    x: Tensor, dim: int, rank_of: Callable[[Tensor], Tensor]
) -> tuple[Tensor, Tensor]:
    """`rank_of` takes the sorted elements, along the last axis, and says which to take."""
    values, places = torch.atleast_1d(x).movedim(dim, -1).sort(stable=True)
    rank = rank_of(values)
    return values.gather(-1, rank).movedim(-1, dim), places.gather(-1, rank).movedim(-1, dim)


def _numbers_in(values: Tensor) -> Tensor:
    return (values == values).sum(-1, keepdim=True)


@formula("aten.kthvalue.default")
def _kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    return _order_statistic(x, dim, lambda values: torch.full((*values.shape[:-1], 1), k - 1))


@formula("aten.median.dim")
def _median(x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    def middle_or_first_nan(values: Tensor) -> Tensor:
        length, numbers = values.shape[-1], _numbers_in(values)
        return torch.where(numbers < length, numbers, (length - 1) // 2)

    return _order_statistic(x, dim, middle_or_first_nan)


@formula("aten.nanmedian.dim")
def _nanmedian(x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    return _order_statistic(x, dim, lambda values: (_numbers_in(values) - 1).clamp(min=0) // 2)


@formula("aten.median.default")
def _median_of_all(x: Tensor) -> Tensor:
    return _median(x.reshape(-1), 0)[0] if x.numel() else x.new_full((), math.nan)


@formula("aten.nanmedian.default")
def _nanmedian_of_all(x: Tensor) -> Tensor:
    return _nanmedian(x.reshape(-1), 0)[0] if x.numel() else x.new_full((), math.nan)


@formula("aten.mode.default")
def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    def end_of_longest_run(values: Tensor) -> Tensor:
        steps = torch.arange(values.shape[-1])
        starts = torch.where(values != values.roll(1, -1), steps, 0).cummax(-1).values
        return (steps - starts).argmax(-1, keepdim=True)

    return _order_statistic(x, dim, end_of_longest_run)


@formula("aten.histc")
def _histc(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    x = x.reshape(-1)
    low, high = x.new_full((), min), x.new_full((), max)
    if min == max and x.numel():
        low, high = x.min(), x.max()
    low, high = torch.where(low == high, low - 1, low), torch.where(low == high, high + 1, high)
    is_counted = (x >= low) & (x <= high)
    places = torch.where(is_counted, (x - low) * bins / (high - low), 0).long().clamp(max=bins - 1)
    return torch.zeros(bins, dtype=torch.int32).index_add(0, places, is_counted.int())


@formula("aten.bincount")
def _bincount(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    size = torch.cat([x.long() + 1, torch.full((1,), minlength)]).max().item()
    torch._check(size >= 0)
    terms = torch.ones_like(x, dtype=torch.int32) if weights is None else weights
    if weights is not None and weights.dtype != torch.float32:
        terms = weights.double()
    return terms.new_zeros(size).index_add(0, x.long(), terms)


@formula("aten.allclose")
def _allclose(*args: Any, **kwargs: Any) -> Any:
    return torch.isclose(*args, **kwargs).all().item()


@formula("prims.frexp")
def _frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    """In f64, every narrower number is normal, so its exponent is in the bits."""
    if x.dtype == torch.float64:
        raise UnsupportedError("for f64")
    bits = x.double().view(torch.int64)
    is_proper = x.isfinite() & (x != 0)
    fraction = (bits & ~(0x7FF << 52) | 1022 << 52).view(torch.float64).to(x.dtype)
    return torch.where(is_proper, fraction, x), torch.where(
        is_proper, (bits >> 52 & 0x7FF) - 1022, 0
    )


@formula("aten.hamming_window")
def _hamming_window(
    size: int, periodic: bool = True, alpha: float = 0.54, beta: float = 0.46, **options: Any
) -> Tensor:
    if size == 1:
        return torch.ones(1)
    return alpha - beta * torch.cos(_window_steps(size, periodic, options) * (2 * math.pi))


@formula("aten.blackman_window")
def _blackman_window(size: int, periodic: bool = True, **options: Any) -> Tensor:
    angles = _window_steps(size, periodic, options) * (2 * math.pi)
    return torch.ones(1) if size == 1 else 0.42 - 0.5 * angles.cos() + 0.08 * (2 * angles).cos()


@formula("aten.bartlett_window")
def _bartlett_window(size: int, periodic: bool = True, **options: Any) -> Tensor:
    return (
        torch.ones(1) if size == 1 else 1 - (2 * _window_steps(size, periodic, options) - 1).abs()
    )


def _window_steps(size: int, periodic: bool, options: dict[str, Any]) -> Tensor:
    dtype = torch.promote_types(options.get("dtype") or torch.float32, torch.float32)
    return torch.arange(size, dtype=dtype) / max(size if periodic else size - 1, 1)


@formula("aten.fft_fftfreq")
def _fftfreq(size: int, d: float = 1.0, **options: Any) -> Tensor:
    steps = (torch.arange(size) + size // 2) % size - size // 2
    return steps.to(options.get("dtype") or torch.float32) / (size * d)


@formula("aten.fft_rfftfreq")
def _rfftfreq(size: int, d: float = 1.0, **options: Any) -> Tensor:
    return torch.arange(size // 2 + 1, dtype=options.get("dtype") or torch.float32) / (size * d)


@formula("aten.embedding_renorm")
def _embedding_renorm(
    table: Tensor, positions: Tensor, max_norm: float, norm_type: float
) -> Tensor:
    rows = table[positions.reshape(-1)]
    norms = torch.linalg.vector_norm(rows, norm_type, dim=1, keepdim=True)
    shortened = torch.where(norms > max_norm, rows * (max_norm / (norms + 1e-7)), rows)
    return table.index_put((positions.reshape(-1),), shortened)


@formula("aten.bucketize.Tensor", "aten.bucketize.Scalar")
def _bucketize(x: Any, boundaries: Tensor, **options: Any) -> Tensor:
    return torch.searchsorted(boundaries, x, **options)


@formula("aten.rrelu_with_noise_functional")
def _rrelu(
    x: Tensor,
    noise: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: None = None,
) -> tuple[Tensor, Tensor]:
    if not training:
        return torch.nn.functional.leaky_relu(x, (lower + upper) / 2), noise
    slopes = torch.where(x <= 0, torch.ops.aten.uniform(x, lower, upper, generator=generator), 1)
    return x * slopes, slopes


@formula("aten.unique_consecutive")
def _unique_consecutive(
    x: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    if dim is not None or not x.ndim:
        raise UnsupportedError("along a dimension, or for a tensor without any")
    flat = x.reshape(-1)
    is_first = (flat != flat.roll(1)) | (torch.arange(len(flat)) == 0)
    starts = is_first.nonzero().squeeze(1)
    runs = is_first.cumsum(0) - 1
    lengths = torch.zeros_like(runs, dtype=torch.int32).index_add(
        0, runs, torch.ones_like(runs).int()
    )
    nothing = starts.new_zeros(0)
    inverse = runs.reshape(x.shape) if return_inverse else nothing
    return flat[starts], inverse, lengths[runs[starts]] if return_counts else nothing


@formula("aten._unique2")
def _unique(
    x: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    if not x.ndim:
        raise UnsupportedError("for a tensor without dimensions")
    ordered, places = x.reshape(-1).sort()
    values, inverse, counts = _unique_consecutive(ordered, return_inverse, return_counts)
    return (
        values,
        inverse.scatter(0, places, inverse).reshape(x.shape) if return_inverse else inverse,
        counts,
    )
