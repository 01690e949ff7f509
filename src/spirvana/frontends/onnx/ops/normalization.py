"""The norms. Each works in at least 32 bits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx import files
from spirvana.frontends.onnx.node import Node, along, axis_in
from spirvana.frontends.onnx.ops.elementwise import rounding_once
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, function, select

OPS = Table()


def _reciprocal_deviation(variance: Tensor, epsilon: float) -> Tensor:
    return tb.elementwise(lambda x: function("rsqrt", x.to(tb.widened(x.type)) + epsilon), variance)


def _normalized(
    source: Tensor, center: Tensor | None, factor: Tensor, scale: Tensor, bias: Tensor | None
) -> Tensor:
    def body(x: Scalar, middle: Scalar | None, factor: Scalar, scale: Scalar, bias: Any) -> Any:
        x = (x if middle is None else x - middle) * factor * scale
        return x if bias is None else x + bias

    return tb.elementwise(rounding_once(body), source, center, factor, scale, bias)


def layer_norm(
    source: Tensor, axes: Sequence[int], epsilon: float, scale: Tensor, bias: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Also gives the mean and the reciprocal of the standard deviation."""
    center, variance = tb.moments(source, axes)
    factor = _reciprocal_deviation(variance, epsilon)
    return _normalized(source, center, factor, scale, bias), center, factor


def rms_norm(
    source: Tensor, axes: Sequence[int], epsilon: float, scale: Tensor, bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    wide = tb.cast(source, tb.widened(source.element))
    squares = tb.mean(tb.elementwise(lambda x: x * x, wide), axes, keep_axes=True)
    factor = _reciprocal_deviation(squares, epsilon)
    return tb.cast(_normalized(wide, None, factor, scale, bias), scale.element), factor


def _trailing_axes(node: Node) -> range:
    rank = node.array(0).rank
    return range(axis_in(node.get("axis", -1), rank), rank)


@OPS.enter("LayerNormalization")
def _layer_normalization(node: Node) -> tuple[Tensor, ...]:
    epsilon, stash = node.get("epsilon", 1e-5), files.element_of_code(node.get("stash_type", 1))
    result, *statistics = layer_norm(
        node.tensor(0), _trailing_axes(node), epsilon, node.tensor(1), node.optional(2)
    )
    return result, *(tb.cast(each, stash) for each in statistics)


# onnxruntime's optimizer writes the second name, without a domain of its own.
@OPS.enter("RMSNormalization SimplifiedLayerNormalization")
def _rms_normalization(node: Node) -> Tensor:
    epsilon = node.get("epsilon", 1e-5)
    return rms_norm(node.tensor(0), _trailing_axes(node), epsilon, node.tensor(1))[0]


@OPS.enter("InstanceNormalization")
def _instance_normalization(node: Node) -> Tensor:
    source, *others = node.tensors
    scale, bias = (along(each, 1, source.rank) for each in others)
    return layer_norm(source, range(2, source.rank), node["epsilon"], scale, bias)[0]


@OPS.enter("GroupNormalization")
def _group_normalization(node: Node) -> Tensor:
    source, *others = node.tensors
    (batch, channels, *space), groups = source.shape, node["num_groups"]
    grouped = tb.reshape(source, [batch, groups, channels // groups, tb.count(space)])
    members = channels // groups if node.version >= 21 else 1
    scale, bias = (tb.reshape(each, [groups, members, 1]) for each in others)
    return tb.reshape(layer_norm(grouped, [2, 3], node["epsilon"], scale, bias)[0], source.shape)


@OPS.enter("BatchNormalization")
def _batch_normalization(node: Node) -> tuple[Tensor, ...]:
    if node.get("spatial", 1) != 1 or (node.version < 14 and node.wants(1)):
        raise UnsupportedError("only operator set 14 and later are supported in this mode")
    source, *others = node.tensors
    scale, bias, center, variance = (along(x, min(1, source.rank), source.rank) for x in others)
    if not node.get("training_mode"):
        factor = _reciprocal_deviation(variance, node["epsilon"])
        return (_normalized(source, center, factor, scale, bias),)
    current = tb.moments(source, tb.without(range(source.rank), [1]))
    factor, momentum = _reciprocal_deviation(current[1], node["epsilon"]), node["momentum"]
    blend = rounding_once(lambda old, new: old * momentum + new * (1 - momentum))
    running = [
        tb.elementwise(blend, old, tb.reshape(new, old.shape))
        for old, new in zip(others[2:], current, strict=True)
    ]
    return _normalized(source, current[0], factor, scale, bias), *running


@OPS.enter("LpNormalization")
def _lp_normalization(node: Node) -> Tensor:
    source, is_euclidean = node.tensor(0), {1: False, 2: True}[node["p"]]
    wide = tb.cast(source, tb.widened(source.element))
    terms = tb.elementwise(lambda x: x * x if is_euclidean else abs(x), wide)
    total = tb.reduce(terms, "sum", [axis_in(node["axis"], source.rank)], keep_axes=True)

    def body(x: Scalar, total: Scalar) -> Any:
        return select(total.eq(0), 0, x / (function("sqrt", total) if is_euclidean else total))

    return tb.elementwise(rounding_once(body), source, total)


@OPS.enter("LRN")
def _local_response(node: Node) -> Tensor:
    source, size = node.tensor(0), node["size"]
    wide: ir.Type = tb.widened(source.element)
    squares = tb.move_axis(
        tb.elementwise(lambda x: x.to(wide) * x.to(wide), source), 1, source.rank - 1
    )
    totals = tb.reduce_window(squares, "sum", [size], [1], [(size - 1) // 2], [size // 2])

    def body(x: Scalar, total: Scalar) -> Any:
        return x / (node["bias"] + node["alpha"] / size * total) ** node["beta"]

    return tb.elementwise(rounding_once(body), source, tb.move_axis(totals, source.rank - 1, 1))
