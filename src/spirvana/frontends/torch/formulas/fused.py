"""Formulas for ops that stand for many: the fast paths of `nn.Transformer`, and `_foreach` ops."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from spirvana.frontends.torch.table import OpTable

FORMULAS = OpTable()
formula = FORMULAS.register

_PADDING_MASK = 1  # The `mask_type` of a mask with a row of keys for each batch.


@formula("aten._native_multi_head_attention.default")
def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Here a mask is true, or not zero, where a key is hidden."""
    projections = zip((query, key, value), in_weight.chunk(3), in_bias.chunk(3), strict=True)
    query, key, value = (
        functional.linear(*each).unflatten(2, (heads, -1)).transpose(1, 2) for each in projections
    )
    if mask is not None:
        mask = (mask[:, None, None] if mask_type == _PADDING_MASK else mask).bool()
    if need_weights:
        scores = query @ key.mT * (width // heads) ** -0.5
        shares = (scores if mask is None else scores.masked_fill(mask, -torch.inf)).softmax(-1)
        mixed, weights = shares @ value, shares.mean(1) if average_weights else shares
    else:
        is_seen = None if mask is None else ~mask
        mixed, weights = functional.scaled_dot_product_attention(query, key, value, is_seen), None
    return functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias), weights


@formula("aten._transformer_encoder_layer_fwd.default")
def _encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:
    projections, (uses_gelu, normalizes_first, eps) = rest[:4], rest[4:7]
    first_norm, second_norm, widening, narrowing = rest[7:9], rest[9:11], rest[11:13], rest[13:15]
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attend(y: Tensor) -> Tensor:
        return _multi_head_attention(
            y, y, y, width, heads, *projections, mask, False, False, mask_type
        )[0]  # type: ignore[call-arg]

    def feed_forward(y: Tensor) -> Tensor:
        activation = functional.gelu if uses_gelu else functional.relu
        return functional.linear(activation(functional.linear(y, *widening)), *narrowing)

    for block, norm in ((attend, first_norm), (feed_forward, second_norm)):
        if normalizes_first:
            x = x + block(functional.layer_norm(x, [width], *norm, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], *norm, eps)
    return x


def _for_each(function: Callable[..., Tensor], *operands: Any, **options: Any) -> list[Tensor]:
    """Applies an op to the items of lists, as optimizers do. Other operands serve all items."""
    count = next(len(operand) for operand in operands if isinstance(operand, list))
    columns = [each if isinstance(each, list) else [each] * count for each in operands]
    return [function(*row, **options) for row in zip(*columns, strict=True)]


_FOR_EACH: dict[str, Callable[..., Tensor]] = {
    "addcmul.Scalar": lambda x, a, b, value=1: x + a * b * value,
    "addcdiv.Scalar": lambda x, a, b, value=1: x + a / b * value,
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "norm": torch.linalg.vector_norm,
    "copy": lambda x, source, _=False: torch.ops.aten.copy(x, source),
}
for _name in (
    "add",
    "sub",
    "mul",
    "div",
    "pow",
    "lerp",
    "neg",
    "abs",
    "sign",
    "sqrt",
    "rsqrt",
    "reciprocal",
    "clamp_min",
    "clamp_max",
):
    _FOR_EACH[_name] = getattr(torch, _name)
for _name, _function in _FOR_EACH.items():
    formula(f"aten._foreach_{_name}")(partial(_for_each, _function))
