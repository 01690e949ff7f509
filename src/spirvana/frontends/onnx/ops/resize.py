"""`Resize` and `Upsample`, one axis after another.

Where each result reads, and with what weights, is worked out on the host in 64 bits. A device's
division is not exact, and would pick the wrong neighbour wherever a coordinate is a tie.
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
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor

OPS = Table()

_TRANSFORMS = """half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric
tf_half_pixel_for_nn tf_crop_and_resize"""
_ROUNDINGS: dict[str, Any] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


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


def cubic_weight(distance: Any, a: float, choose: Any = np.where) -> Any:
    """Keys's kernel, for a distance from 0 to 2."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a
    return choose(distance <= 1, near, far)


def _taps(node: Node, mode: str, axis: _Axis, where: NDArray[Any]) -> tuple[Any, Any]:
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
    mode = node.choice("mode", "nearest linear bilinear cubic").removeprefix("bi")
    transform = node.choice("coordinate_transformation_mode", _TRANSFORMS, "asymmetric")
    where = _coordinates(transform, axis)
    if np.array_equal(where, np.arange(axis.old)) and axis.scale >= 1:
        return source
    if mode == "nearest":
        rounding = "ceil" if node.version < 11 and axis.scale < 1 else "floor"
        # A scale has only 32 bits, so 3 / 0.6 must count as 5.
        nearest = _ROUNDINGS[node.choice("nearest_mode", " ".join(_ROUNDINGS), rounding)]
        rounded = nearest(where.astype(np.float32))
        places, weights = rounded[:, None], None
    else:
        places, numbers = _taps(node, mode, axis, where)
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


def _repeats(node: Node, scale: float) -> bool:
    """Whether each element is simply repeated, which also works for a dynamic size."""
    transform = node.get("coordinate_transformation_mode", "asymmetric")
    rounding = node.get("nearest_mode", "floor")
    is_aligned = (transform, rounding) == ("asymmetric", "floor") or (
        transform == "half_pixel" and rounding.startswith("round")
    )
    return node["mode"] == "nearest" and scale % 1 == 0 and is_aligned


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
        (old,) = node.static([length])
        # onnxruntime multiplies in 32 bits, so 10 × 0.7 gives 7 there, and models count on it.
        new = int(np.float32(old) * np.float32(scale)) if size is None else node.static([size])[0]
        result = _resize_axis(node, result, which, _Axis(old, new, scale or new / old, span))

    def rounded(x: Scalar) -> Any:
        if tb.is_float(x.type) and tb.is_integer(source.element):
            x = tb.clamp(tb.function("roundeven", x), *tb.limits(source.element))
        return x.to(source.element)

    return tb.elementwise(rounded, result)
