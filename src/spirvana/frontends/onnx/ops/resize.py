"""`Resize` and `Upsample`, one axis after another.

For a static size, the host works out in 64 bits where each result reads and with what weights.
For a dynamic size the kernel does, in 32 bits as onnxruntime does.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spirvana import ir
from spirvana.errors import InvalidError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node, along, axes_in
from spirvana.frontends.onnx.ops.sampling import cubic_weight, neighbours
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor
from spirvana.frontends.tensors.bits import exact_quotient

OPS = Table()

_TRANSFORMS = """half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric
tf_half_pixel_for_nn tf_crop_and_resize"""
_ROUNDINGS = {
    "round_prefer_floor": ("ceil", -0.5),
    "round_prefer_ceil": ("floor", 0.5),
    "floor": ("floor", 0.0),
    "ceil": ("ceil", 0.0),
}


def _mode(node: Node) -> str:
    return node.choice("mode", "nearest linear bilinear cubic").removeprefix("bi")


def _transform(node: Node) -> str:
    return node.choice("coordinate_transformation_mode", _TRANSFORMS, "asymmetric")


def _rounding(node: Node, scale: float | None) -> tuple[str, float]:
    """Which way the nearest neighbour is rounded to, and what is added first."""
    default = "ceil" if node.version < 11 and scale and scale < 1 else "floor"
    return _ROUNDINGS[node.choice("nearest_mode", " ".join(_ROUNDINGS), default)]


class _Axis(NamedTuple):
    old: int
    new: int
    scale: float
    region: tuple[float, float]


def _coordinates(transform: str, axis: _Axis) -> NDArray[np.float64]:
    """Where each element of the result lies in the source."""
    old, new, scale, (start, end) = axis
    places = np.arange(new, dtype=np.float64)
    centers = (places + 0.5) / scale - 0.5
    spread = places * (old - 1) / max(new - 1, 1)
    cropped = spread * (end - start) if new > 1 else places + (end - start) * (old - 1) / 2
    return {
        "half_pixel": centers,
        "half_pixel_symmetric": centers + (old - new / scale) / 2,
        "pytorch_half_pixel": centers if new > 1 else places,
        "align_corners": spread,
        "asymmetric": places / scale,
        "tf_half_pixel_for_nn": (places + 0.5) / scale,
        "tf_crop_and_resize": cropped + start * (old - 1),
    }[transform]


def _weighted_places(node: Node, mode: str, axis: _Axis, where: NDArray[Any]) -> tuple[Any, Any]:
    """For each result a row of source positions, and one of their weights."""
    radius = 1 if mode == "linear" else 2
    stretch = min(axis.scale, 1) if node.get("antialias") else 1
    reach = math.ceil(radius / stretch)
    places = np.floor(where)[:, None] + np.arange(1 - reach, reach + 1)
    distances = np.minimum(np.abs(places - where[:, None]) * stretch, radius)
    weights = 1 - distances if mode == "linear" else cubic_weight(distances, node["cubic_coeff_a"])
    if node.get("exclude_outside"):
        weights = weights * ((places >= 0) & (places < axis.old))
    return places, weights / weights.sum(axis=1, keepdims=True)


def _resize_axis(node: Node, source: Tensor, which: int, axis: _Axis) -> Tensor:
    builder = node.builder
    mode, transform = _mode(node), _transform(node)
    where = _coordinates(transform, axis)
    if np.array_equal(where, np.arange(axis.old)) and axis.scale >= 1:
        return source
    if mode == "nearest":
        # A scale has only 32 bits, so 3 / 0.6 must count as 5.
        direction, shift = _rounding(node, axis.scale)
        rounded = getattr(np, direction)(where.astype(np.float32) + shift)
        places, weights = rounded[:, None], None
    else:
        places, numbers = _weighted_places(node, mode, axis, where)
        weights = builder.constant(numbers.astype(ir.numpy_dtype(source.element)))
    table = builder.constant(np.clip(places, 0, axis.old - 1).astype(np.int32))

    def term(at: Any, taps: Any) -> Any:
        entry = source[tb.replaced(at, which, table[at[which], taps[0]].to(ir.INDEX))]
        return entry if weights is None else entry * weights[at[which], taps[0]]

    shape, count = tb.replaced(source.shape, which, axis.new), places.shape[1]
    if count > 4:
        result = tb.reduce_over(builder, shape, [count], "sum", source.element, term)
    else:
        result = tb.generate(
            builder, shape, lambda *at: sum((term(at, [k]) for k in range(1, count)), term(at, [0]))
        )
    if transform != "tf_crop_and_resize":
        return result
    is_inside = along(builder.constant((where >= 0) & (where <= axis.old - 1)), which, source.rank)
    return tb.elementwise(tb.select, is_inside, result, node["extrapolation_value"])


def _resize_dynamic_axis(
    node: Node, source: Tensor, which: int, new: Size, given_scale: float | None
) -> Tensor:
    builder, old, mode = node.builder, source.shape[which], _mode(node)

    def coordinate(index: Scalar) -> Any:
        place, before, after = (builder.scalar(each, ir.F32) for each in (index, old, new))
        scale = place.like(given_scale) if given_scale else exact_quotient(after, before)
        centers = exact_quotient(place + 0.5, scale)
        return {
            "half_pixel": centers - 0.5,
            "half_pixel_symmetric": centers - 0.5 + (before - exact_quotient(after, scale)) * 0.5,
            "pytorch_half_pixel": tb.select(after > 1, centers - 0.5, 0),
            "align_corners": exact_quotient(place * (before - 1), tb.maximum(after - 1, 1)),
            "asymmetric": exact_quotient(place, scale),
            "tf_half_pixel_for_nn": centers,
        }[_transform(node)]

    def element(*at: Scalar) -> Any:
        def read(index: Scalar) -> Scalar:
            return source[tb.replaced(at, which, tb.clamp(index, 0, old - 1))]

        x = coordinate(at[which])
        if mode == "nearest":
            direction, shift = _rounding(node, given_scale)
            return read(tb.function(direction, x + shift).to(ir.INDEX))
        pairs = neighbours(x, mode, node.get("cubic_coeff_a", 0))
        terms = [read(index) * weight.to(source.element) for index, weight in pairs]
        return sum(terms[1:], terms[0])

    builder.require((old > 0) | (new <= 0), "an empty axis cannot grow")
    return tb.generate(builder, tb.replaced(source.shape, which, new), element)


def _repeats(node: Node, scale: float) -> bool:
    """Whether each element is simply repeated, which also works for a dynamic size."""
    transform = node.get("coordinate_transformation_mode", "asymmetric")
    rounding = node.get("nearest_mode", "floor")
    is_aligned = (transform, rounding) == ("asymmetric", "floor") or (
        transform == "half_pixel" and rounding.startswith("round")
    )
    return node["mode"] == "nearest" and scale % 1 == 0 and is_aligned


def _scaled_size(size: Size, scale: float) -> Any:
    """onnxruntime multiplies in 32 bits, so 10 × 0.7 gives 7 there, and models count on it."""
    if isinstance(size, int):
        return int(np.float32(size) * np.float32(scale))
    return (size.to(ir.F32) * scale).to(ir.INDEX)


def _targets(node: Node, old: list[Size]) -> list[tuple[Size | None, float | None]]:
    """For each axis, its new size or its scale, or both if they do not follow from each other."""
    position = 1 if node.version < 11 else 2
    if "scales" in node.attributes or (node.has(position) and node.array(position).shape != (0,)):
        scales = node.get("scales") or node.constant(position).tolist()
        if min(scales) <= 0:
            raise InvalidError(f"the scales must be positive, but are {scales}")
        return [(None, scale) for scale in scales]
    sizes = node.sizes(3)
    policy = node.choice("keep_aspect_ratio_policy", "stretch not_larger not_smaller", "stretch")
    if policy == "stretch":
        return [(size, None) for size in sizes]
    ratios = np.divide(node.static(sizes), node.static(old))
    common = float(ratios.min() if policy == "not_larger" else ratios.max())
    return [(int(size * common + 0.5), common) for size in node.static(old)]


@OPS.enter("Resize Upsample")
def _resize(node: Node) -> Tensor:
    source = node.tensor(0)
    axes = axes_in(node.get("axes") or range(source.rank), source.rank)
    crops = node.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    region = node.constant(1).tolist() if crops else [0] * len(axes) + [1] * len(axes)
    result = source
    if node["mode"] != "nearest":
        result = tb.cast(
            source, tb.widened(source.element) if tb.is_float(source.element) else ir.F32
        )
    targets = _targets(node, [source.shape[axis] for axis in axes])
    for number, (which, (size, scale)) in enumerate(zip(axes, targets, strict=True)):
        length, span = source.shape[which], (region[number], region[number + len(axes)])
        if span == (0, 1) and (scale == 1 or (scale is None and size == length)):
            continue
        if scale is not None and size is None and _repeats(node, scale):
            copies = tb.replaced(tb.unsqueeze(result, which + 1).shape, which + 1, int(scale))
            repeated = tb.broadcast_to(tb.unsqueeze(result, which + 1), copies)
            result = tb.reshape(repeated, tb.replaced(result.shape, which, length * int(scale)))
            continue
        if size is None:
            size = _scaled_size(length, scale or 1)
        is_dynamic = isinstance(length, Scalar) or isinstance(size, Scalar)
        if is_dynamic and not (crops or node.get("antialias") or node.get("exclude_outside")):
            result = _resize_dynamic_axis(node, result, which, size, scale)
            continue
        old, new = node.static([length, size])
        result = _resize_axis(node, result, which, _Axis(old, new, scale or new / old, span))

    def rounded(x: Scalar) -> Any:
        if tb.is_float(x.type) and tb.is_integer(source.element):
            x = tb.clamp(tb.function("roundeven", x), *tb.limits(source.element))
        return x.to(source.element)

    return tb.elementwise(rounded, result)
