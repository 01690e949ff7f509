"""Patterns for TOSA's reductions, products, pooling and resizing. Channels come last in TOSA."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor, function, select
from spirvana.frontends.tensors.fourier import fourier, resized
from spirvana.frontends.tosa.context import TosaLegalizer, ignores_nan, only_element
from spirvana.frontends.tosa.elementwise import extreme, saturated, scaled
from spirvana.ir import I32, I64, Operation

PATTERNS = Table("tosa.")

_KINDS = {"all": "min", "any": "max", "product": "prod", "sum": "sum", "max": "max", "min": "min"}


@PATTERNS.enter(" ".join(f"reduce_{name}" for name in _KINDS))
def _reduce(context: TosaLegalizer, op: Operation, source: Tensor) -> Tensor:
    kind, axes = _KINDS[op.name.rpartition("_")[2]], [integer(op, "axis")][: source.rank]
    if "nan_mode" in op.definition.attributes and ignores_nan(op) and tb.is_float(source.element):
        first = context.builder.scalar(float("nan"), source.element)
        return tb.reduce_with([source], axes, [first], partial(extreme, kind, True), True)[0]
    return tb.reduce(source, kind, axes, True, context.element(op.result))


def _without_nan(source: Tensor) -> Tensor:
    return tb.elementwise(lambda x: select(tb.is_nan(x), float("-inf"), x), source)


@PATTERNS.enter("argmax")
def _argmax(context: TosaLegalizer, op: Operation, source: Tensor) -> Tensor:
    if ignores_nan(op) and tb.is_float(source.element):
        source = _without_nan(source)
    return tb.cast(tb.arg_reduce(source, "max", integer(op, "axis"))[1], context.element(op.result))


def _centered(tensor: Tensor, zero_point: Tensor, element: ir.Type) -> Tensor:
    """Only integers have a zero point other than 0."""
    if tb.is_float(tensor.element):
        return tensor
    return tb.elementwise(
        lambda x, z: x.to(element) - z.to(element), tensor, only_element(zero_point)
    )


@PATTERNS.enter("matmul")
def _matmul(context: TosaLegalizer, op: Operation, a: Tensor, b: Tensor, *zeros: Tensor) -> Tensor:
    element = context.element(op.result)
    product = tb.matmul(_centered(a, zeros[0], element), _centered(b, zeros[1], element))
    return tb.cast(product, element)


def _channels_first(tensor: Tensor) -> Tensor:
    return tb.move_axis(tensor, tensor.rank - 1, 1)


def _channels_last(tensor: Tensor) -> Tensor:
    return tb.move_axis(tensor, 1, tensor.rank - 1)


@PATTERNS.enter("conv2d conv3d depthwise_conv2d transpose_conv2d")
def _convolution(context: TosaLegalizer, op: Operation, *operands: Tensor) -> Tensor:
    image, kernel, bias, *zeros = operands
    element, strides = context.element(op.result), op.ints("stride")
    image = _channels_first(_centered(image, zeros[0], element))
    kernel, groups = _centered(kernel, zeros[1], element), 1
    if op.name == "tosa.transpose_conv2d":
        cuts = [-amount for amount in op.ints("out_pad")]
        kernel = tb.transpose(kernel, [3, 0, 1, 2])
        sums = tb.transposed_convolution(image, kernel, strides, cuts[0::2], cuts[1::2], [1, 1])
    else:
        if op.name == "tosa.depthwise_conv2d":
            height, width, channels, multiplier = kernel.shape
            if not isinstance(channels, int):
                raise UnsupportedError("the number of channels must be static")
            kernel = tb.reshape(
                tb.transpose(kernel, [2, 3, 0, 1]), [channels * multiplier, height, width, 1]
            )
            groups = channels
        low, high = op.ints("pad")[0::2], op.ints("pad")[1::2]
        kernel = _channels_first(kernel)
        sums = tb.convolution(image, kernel, strides, low, high, op.ints("dilation"), groups)
    return tb.elementwise(lambda x, y: (x + y.to(x.type)).to(element), _channels_last(sums), bias)


def _pooled(op: Operation, image: Tensor, kind: str) -> Tensor:
    low, high = op.ints("pad")[0::2], op.ints("pad")[1::2]
    planes = _channels_first(image)
    return _channels_last(
        tb.reduce_window(planes, kind, op.ints("kernel"), op.ints("stride"), low, high)
    )


@PATTERNS.enter("max_pool2d")
def _max_pool(_: TosaLegalizer, op: Operation, image: Tensor) -> Tensor:
    if not (ignores_nan(op) and tb.is_float(image.element)):
        return _pooled(op, image, "max")
    has_number = _pooled(op, tb.elementwise(lambda x: x.eq(x), image), "max")
    return tb.elementwise(select, has_number, _pooled(op, _without_nan(image), "max"), float("nan"))


@PATTERNS.enter("avg_pool2d")
def _average_pool(context: TosaLegalizer, op: Operation, image: Tensor, *zeros: Tensor) -> Tensor:
    def average(total: Scalar, zero: Scalar) -> Any:
        count: Any = 1
        for axis, (size, stride) in enumerate(
            zip(op.ints("kernel"), op.ints("stride"), strict=True)
        ):
            start = tb.loop_index(context.builder, axis + 1) * stride - op.ints("pad")[2 * axis]
            count *= tb.minimum(start + size, image.shape[axis + 1]) - tb.maximum(start, 0)
        if tb.is_float(total.type):
            return (total / count).to(image.element)
        # The specification divides by multiplying with a reciprocal of 31 bits.
        width = (32 - function("ctlz", count.to(I32) - 1)).to(I64)
        reciprocal = ((2**30 + 1) << width) / count.to(I64)
        return saturated(scaled(total, reciprocal, width + 30) + zero.to(I64), image.element)

    terms = tb.cast(
        _centered(image, zeros[0], I32),
        tb.widened(image.element) if tb.is_float(image.element) else I32,
    )
    return tb.elementwise(average, _pooled(op, terms, "sum"), only_element(zeros[1]))


@PATTERNS.enter("fft2d rfft2d")
def _fft(
    _: TosaLegalizer, op: Operation, real: Tensor, imaginary: Tensor | None = None
) -> list[Tensor]:
    """TOSA's inverse does not divide. It is the forward transform with the two parts swapped."""
    if imaginary is None:
        half = real.shape[2] // 2 + 1
        return list(fourier(resized(fourier((real, None), 2), 2, half), 1))
    if not integer(op, "inverse"):
        return list(fourier(fourier((real, imaginary), 2), 1))
    return list(fourier(fourier((imaginary, real), 2), 1))[::-1]


@PATTERNS.enter("resize")
def _resize(
    context: TosaLegalizer, op: Operation, image: Tensor, *settings: Sequence[Size]
) -> Tensor:
    """A result's coordinate is `(index × denominator + offset) / numerator` in the image."""
    scale, offsets, borders = settings
    numerators, denominators = scale[0::2], scale[1::2]
    element, space = context.element(op.result), image.shape[1:3]
    wide, is_nearest = tb.widened(element), op.attr("mode", ir.EnumAttr).value != "BILINEAR"

    def taps(axis: int, index: Scalar) -> list[tuple[Scalar, Any]]:
        unit, position = numerators[axis], index * denominators[axis] + offsets[axis]
        below, rest = position // unit, position % unit
        if is_nearest:
            return [(tb.clamp(select(2 * rest >= unit, below + 1, below), 0, space[axis] - 1), 1)]
        weights = [(unit - rest).to(wide), rest.to(wide)]
        if tb.is_float(wide):  # Integers keep the weights' scale, and leave it to a rescale.
            weights = [weight / unit for weight in weights]
        return [(tb.clamp(below + k, 0, space[axis] - 1), weights[k]) for k in range(2)]

    def pixel(batch: Scalar, row: Scalar, column: Scalar, channel: Scalar) -> Any:
        terms = [
            image[batch, y, x, channel].to(wide) * a * b
            for y, a in taps(0, row)
            for x, b in taps(1, column)
        ]
        return sum(terms[1:], terms[0]).to(element)

    axes = zip(space, numerators, denominators, offsets, borders, strict=True)
    sizes = [((n - 1) * up - offset + border) // down + 1 for n, up, down, offset, border in axes]
    return tb.generate(context.builder, [image.shape[0], *sizes, image.shape[3]], pixel)
