"""Softmax and the norms of inference. Their statistics have at least 32 bits."""

from __future__ import annotations

import operator
from typing import Any

import torch

from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Shape,
    Tensor,
    function,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
    at_least_1d,
    axis_of,
    refuse_complex,
)
from spirvana.frontends.torch.table import OpTable
from spirvana.ir import F64

RULES = OpTable()
rule = RULES.register


@rule("aten._softmax", "aten.softmax.int")
def _softmax(call: OpCall, x: Tensor, dim: int, _: bool = False) -> Tensor:
    return tensors.softmax(tensors.cast(at_least_1d(x), call.element), axis_of(x, dim))


@rule("aten._log_softmax", "aten.log_softmax.int")
def _log_softmax(call: OpCall, x: Tensor, dim: int, _: bool = False) -> Tensor:
    axes = [axis_of(x, dim)]
    x = tensors.cast(tensors.cast(at_least_1d(x), call.element), tensors.widened(call.element))
    peak = tensors.reduce(x, "max", axes, keep_axes=True)
    powers = tensors.elementwise(lambda a, top: function("exp", a - top), x, peak)
    total = tensors.reduce(powers, "sum", axes, keep_axes=True)
    return tensors.elementwise(lambda a, top, s: a - top - function("log", s), x, peak, total)


def _inverse_deviation(variance: Tensor, eps: float) -> Tensor:
    wide = tensors.widened(variance.element)
    return tensors.elementwise(lambda v: function("rsqrt", v.to(wide) + eps), variance)


def _normalize(
    call: OpCall,
    x: Tensor,
    center: Tensor | None,
    factor: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
) -> Tensor:
    """`(x - center) × factor × weight + bias`, rounded once."""
    wide = tensors.widened(x.element)

    def body(value: Scalar, *others: Scalar | None) -> Any:
        result = value.to(wide)
        steps = (operator.sub, operator.mul, operator.mul, operator.add)
        for step, other in zip(steps, others, strict=True):
            result = result if other is None else step(result, other.to(wide))
        return result.to(call.element)

    return tensors.elementwise(body, x, center, factor, weight, bias)


@rule("aten.native_layer_norm")
def _native_layer_norm(
    call: OpCall, x: Tensor, shape: Shape, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    center, variance = tensors.moments(x, range(x.rank - len(shape), x.rank))
    if 0 in shape:
        center = tensors.full(call.builder, center.shape, 0, center.element)
    factor = _inverse_deviation(variance, eps)
    return _normalize(call, x, center, factor, weight, bias), center, factor


@rule("aten.layer_norm")
def _layer_norm(call: OpCall, *arguments: Any) -> Tensor:
    return _native_layer_norm(call, *arguments)[0]


@rule("aten.rms_norm")
def _rms_norm(
    call: OpCall, x: Tensor, shape: Shape, weight: Tensor | None, eps: float | None
) -> Tensor:
    refuse_complex(x)
    wide = tensors.widened(x.element)
    squares = tensors.elementwise(lambda a: a.to(wide) * a.to(wide), x)
    mean_square = tensors.mean(squares, range(x.rank - len(shape), x.rank), keep_axes=True)
    if eps is None:
        eps = torch.finfo(torch.float64 if wide is F64 else torch.float32).eps
    return _normalize(call, x, None, _inverse_deviation(mean_square, eps), weight, None)


@rule("aten.batch_norm")
def _batch_norm(
    call: OpCall,
    x: Tensor,
    weight: Any,
    bias: Any,
    center: Any,
    variance: Any,
    training: bool,
    _: float,
    eps: float,
) -> Tensor:
    if training:
        raise UnsupportedError("in training")
    by_channel = [x.shape[1], *[1] * (x.rank - 2)]
    weight, bias, center, variance = (
        each and tensors.reshape(each, by_channel) for each in (weight, bias, center, variance)
    )
    wide = tensors.widened(x.element)

    def scale_of(factor: Scalar, gain: Scalar | None) -> Any:
        return factor.to(wide) if gain is None else factor.to(wide) * gain.to(wide)

    def shift_of(scale: Scalar, mean: Scalar, offset: Scalar | None) -> Any:
        return scale.like(0 if offset is None else offset) - mean.to(wide) * scale

    # These two depend on weights alone, so they are computed once.
    scales = tensors.elementwise(scale_of, _inverse_deviation(variance, eps), weight)
    shifts = tensors.elementwise(shift_of, scales, center, bias)

    def body(value: Scalar, scale: Scalar, shift: Scalar) -> Any:
        return call.widened(value, x) * scale + shift

    return call.rounded(body, x, scales, shifts)


@rule("aten._native_batch_norm_legit_no_training")
def _batch_norm_no_training(
    call: OpCall,
    x: Tensor,
    weight: Any,
    bias: Any,
    center: Any,
    variance: Any,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    result = _batch_norm(call, x, weight, bias, center, variance, False, momentum, eps)
    return result, center, _inverse_deviation(variance, eps)
