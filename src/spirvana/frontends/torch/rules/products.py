"""Matrix products, convolutions and attention."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Tensor,
    function,
    select,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
)
from spirvana.frontends.torch.table import OpTable, aten

RULES = OpTable()
rule = RULES.register


def _plus_bias(
    call: OpCall, product: Tensor, bias: Tensor | None, beta: Any = 1, alpha: Any = 1
) -> Tensor:
    """`alpha × product + beta × bias`, rounded once. With a `beta` of 0 even NaN is ignored."""

    def body(total: Scalar, term: Scalar | None) -> Any:
        total = total if alpha == 1 else total * total.like(alpha)
        if term is not None:
            term = term.to(total.type)
            total = total + (term if beta == 1 else term * term.like(beta))
        return total

    return call.rounded(body, product, None if beta == 0 else bias, is_product=True)


@rule(*aten("mm bmm matmul mv dot _int_mm"))
def _matmul(call: OpCall, left: Tensor, right: Tensor) -> Tensor:
    return _plus_bias(call, tensors.matmul(left, right, call.element), None)


@rule(*aten("addmm baddbmm addmv"))
def _addmm(
    call: OpCall, bias: Tensor, left: Tensor, right: Tensor, beta: Any, alpha: Any
) -> Tensor:
    return _plus_bias(call, tensors.matmul(left, right), bias, beta, alpha)


@rule("aten.addbmm")
def _addbmm(
    call: OpCall, bias: Tensor, left: Tensor, right: Tensor, beta: Any, alpha: Any
) -> Tensor:
    return _plus_bias(call, tensors.contract(left, "bik", right, "bkj", "ij"), bias, beta, alpha)


def _times_transposed(x: Tensor, weight: Tensor) -> Tensor:
    rows, columns = range(x.rank - 1), ["column"] * (weight.rank - 1)
    return tensors.contract(x, [*rows, "depth"], weight, [*columns, "depth"], [*rows, *columns])


@rule("aten.linear")
def _linear(call: OpCall, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return _plus_bias(call, _times_transposed(x, weight), bias)


@rule("aten._weight_int8pack_mm")
def _weight_int8pack_mm(call: OpCall, x: Tensor, weight: Tensor, scales: Tensor) -> Tensor:
    product = _times_transposed(x, tensors.cast(weight, x.element))
    return tensors.elementwise(lambda total, scale: total * scale.to(total.type), product, scales)


def _for_each_axis(numbers: Sequence[Any], kernel: Tensor) -> list[Any]:
    return list(numbers) * (kernel.rank - 2) if len(numbers) == 1 else list(numbers)


@rule("aten.convolution")
def _convolution(
    call: OpCall,
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None,
    strides: list[int],
    padding: list[int],
    dilations: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Tensor:
    strides, low, dilations = (_for_each_axis(n, kernel) for n in (strides, padding, dilations))
    if not all(isinstance(number, int) for number in (*strides, *dilations, groups)):
        raise UnsupportedError("for symbolic strides, dilations or groups")
    if transposed:
        high = [a - b for a, b in zip(low, _for_each_axis(output_padding, kernel), strict=True)]
        product = tensors.transposed_convolution(x, kernel, strides, low, high, dilations, groups)
    else:
        product = tensors.convolution(x, kernel, strides, low, low, dilations, groups)
    by_channel = bias and tensors.reshape(bias, [bias.shape[0], *[1] * (x.rank - 2)])
    return _plus_bias(call, product, by_channel)


@rule("aten.conv1d.default", "aten.conv2d.default", "aten.conv3d.default")
def _conv(
    call: OpCall,
    x: Tensor,
    kernel: Tensor,
    bias: Any,
    strides: Any,
    padding: Any,
    dilations: Any,
    groups: int,
) -> Tensor:
    batched = x if x.rank == kernel.rank else tensors.unsqueeze(x, 0)
    return _convolution(
        call, batched, kernel, bias, strides, padding, dilations, False, [0], groups
    )


@rule("aten.convolution_backward")
def _convolution_backward(
    call: OpCall,
    gradient: Tensor,
    x: Tensor,
    kernel: Tensor,
    _: Any,
    strides: list[int],
    padding: list[int],
    dilations: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
    wanted: list[bool],
) -> list[Tensor | None]:
    strides, low, dilations = (_for_each_axis(n, kernel) for n in (strides, padding, dilations))
    # A transposed convolution is a plain one with its input and output exchanged.
    image, features = (gradient, x) if transposed else (x, gradient)
    axes = zip(features.shape[2:], strides, kernel.shape[2:], dilations, strict=True)
    spans = [(count - 1) * stride + (size - 1) * gap + 1 for count, stride, size, gap in axes]
    high = [span - size - a for span, size, a in zip(spans, image.shape[2:], low, strict=True)]

    convolve = tensors.convolution if transposed else tensors.transposed_convolution
    by_input = convolve(gradient, kernel, strides, low, high, dilations, groups)

    # The kernel's gradient is a convolution too, which sums over the batch instead of channels.
    batch, channels, *space = image.shape
    grouped = tensors.reshape(image, [batch, groups, channels // groups, *space])
    turned = tensors.transpose(grouped, [2, 1, 0, *range(3, grouped.rank)])
    turned = tensors.reshape(turned, [channels // groups, groups * batch, *space])
    filters = tensors.move_axis(features, 1, 0)
    by_kernel = tensors.convolution(turned, filters, dilations, low, high, strides, groups)

    by_bias = tensors.reduce(gradient, "sum", [0, *range(2, gradient.rank)])
    return [by_input, tensors.move_axis(by_kernel, 1, 0), by_bias]


@rule("aten.scaled_dot_product_attention")
def _attention(
    call: OpCall,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: Any,
    enable_gqa: bool = False,
) -> Tensor:
    if dropout != 0:
        raise UnsupportedError("with dropout")
    if isinstance(scale, Scalar):
        query, scale = call.map(operator.mul, query, scale), 1.0
    return tensors.attention(query, key, value, mask, scale, 0 if is_causal else None)


@rule("aten._scaled_dot_product_flash_attention_for_cpu")
def _flash_attention(
    call: OpCall,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float,
    is_causal: bool,
    attn_mask: Any,
    scale: Any,
) -> tuple[Tensor, Tensor]:
    """What AOTAutograd makes of attention. Only the backward op reads the second result."""
    result = _attention(call, query, key, value, attn_mask, dropout, is_causal, scale)
    scores = tensors.matmul(query, tensors.move_axis(tensors.repeat_heads(key, query), 3, 2))
    depth = call.builder.scalar(query.shape[3], scores.element)
    factor = function("rsqrt", depth) if scale is None else depth.like(scale)

    def masked(score: Scalar, entry: Scalar | None) -> Any:
        score = score * factor if entry is None else score * factor + entry.to(score.type)
        row, column = tensors.loop_index(call.builder, 2), tensors.loop_index(call.builder, 3)
        return select(column <= row, score, -math.inf) if is_causal else score

    scores = tensors.elementwise(masked, scores, attn_mask)
    peak = tensors.reduce(scores, "max", [3], keep_axes=True)
    powers = tensors.elementwise(lambda score, top: function("exp", score - top), scores, peak)
    total = tensors.reduce(powers, "sum", [3], keep_axes=True)

    def logarithm(top: Scalar, of_powers: Scalar) -> Any:
        return select(top.eq(-math.inf), 0, top + function("log", of_powers))

    return result, tensors.elementwise(logarithm, peak, total)
