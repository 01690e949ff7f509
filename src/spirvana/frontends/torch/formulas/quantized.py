"""Formulas for the ops that PyTorch 2's quantization leaves in an exported program.

Spelt out, a weight's dequantization joins the product that reads it, so the weight stays packed.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from spirvana.frontends.torch.table import OpTable

FORMULAS = OpTable()
formula = FORMULAS.register


def _along(axis: int, x: Tensor, vector: Tensor) -> Tensor:
    return vector.reshape(-1, *[1] * (x.dim() - 1 - axis % x.dim()))


@formula("quantized_decomposed.quantize_per_tensor.default")
def _quantize(x: Tensor, scale: Any, zero: Any, low: int, high: int, dtype: torch.dtype) -> Tensor:
    steps = (x.float() * (1 / scale)).round()  # A quotient would round some ties the other way.
    return (steps + zero).clamp(low, high).to(dtype)


@formula("quantized_decomposed.quantize_per_channel.default")
def _quantize_channels(x: Tensor, scales: Tensor, zeros: Tensor, axis: int, *rest: Any) -> Tensor:
    return _quantize(x, _along(axis, x, scales), _along(axis, x, zeros), *rest)


@formula("quantized_decomposed.dequantize_per_tensor.default")
def _dequantize(
    x: Tensor, scale: float, zero: int, *_: Any, out_dtype: torch.dtype | None = None
) -> Tensor:
    return (x.to(out_dtype or torch.float32) - zero) * scale


@formula("quantized_decomposed.dequantize_per_channel.default")
def _dequantize_channels(
    x: Tensor, scales: Tensor, zeros: Tensor | None, axis: int, *_: Any, **__: Any
) -> Tensor:
    return (x if zeros is None else x - _along(axis, x, zeros)) * _along(axis, x, scales)


@formula("quantized_decomposed.dequantize_per_channel_group.default")
def _dequantize_groups(x: Tensor, scales: Tensor, zeros: Tensor | None, *_: Any) -> Tensor:
    groups = x.reshape(scales.numel(), -1)
    return _dequantize_channels(groups, scales, zeros, 0).reshape(x.shape)
