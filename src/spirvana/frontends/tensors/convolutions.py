"""Convolutions, plain and transposed. Like all products, they give their sums unrounded."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from spirvana import ir
from spirvana.frontends.tensors.builder import Shape, Tensor
from spirvana.frontends.tensors.control import when
from spirvana.frontends.tensors.loops import Access, generate
from spirvana.frontends.tensors.products import contract, sum_of_products
from spirvana.frontends.tensors.reductions import window_count
from spirvana.frontends.tensors.scalars import Scalar, Size, maximum
from spirvana.frontends.tensors.views import dilate, extract_slice, flip, pad, reshape, transpose
from spirvana.ir import Type


def convolution(
    image: Tensor,
    kernel: Tensor,
    strides: Sequence[int],
    low: Shape,
    high: Shape,
    dilations: Sequence[int],
    groups: int = 1,
    element: Type | None = None,
) -> Tensor:
    """(batch, channels, *space) and (filters, channels / groups, *window) give (batch, filters, …).

    `low` and `high` pad the space with zeros. Transposes to and from other layouts cost nothing.
    """
    batch, (filters, depth, *window) = image.shape[0], kernel.shape
    _check_channels(image, kernel, groups)
    padded = pad(image, [0, 0, *low], [0, 0, *high])
    space = list(map(window_count, padded.shape[2:], window, strides, dilations))

    # The loops are: batch, [group], filter, *space, channel, *window.
    group = [] if groups == 1 else [1]
    shape = [batch, *[groups] * len(group), filters // groups, *space]
    filter_loop, channel_loop = 1 + len(group), len(shape)
    steps = range(channel_loop + 1, channel_loop + 1 + len(window))
    places = range(filter_loop + 1, channel_loop)
    positions = list(map(_window_position, places, strides, steps, dilations))
    if group:
        padded = reshape(padded, [batch, groups, depth, *padded.shape[2:]])
        kernel = reshape(kernel, [groups, filters // groups, depth, *window])
    operands: list[tuple[Tensor, Access]] = [
        (padded, [0, *group, channel_loop, *positions]),
        (kernel, [*group, filter_loop, channel_loop, *steps]),
    ]
    result = sum_of_products(steps.stop, operands, shape, element)
    return reshape(result, [batch, filters, *space])


def _check_channels(image: Tensor, kernel: Tensor, groups: int) -> None:
    message = "a convolution's kernel must have as many channels as a group of its input"
    image.builder.same_size(image.shape[1], kernel.shape[1] * groups, message)


def _window_position(place: int, stride: int, step: int, dilation: int) -> ir.AffineExpr:
    start = ir.affine_binary("*", ir.AffineDim(place), ir.AffineConstant(stride))
    offset = ir.affine_binary("*", ir.AffineDim(step), ir.AffineConstant(dilation))
    return ir.affine_binary("+", start, offset)


def transposed_convolution(
    image: Tensor,
    kernel: Tensor,
    strides: Sequence[int],
    low: Shape,
    high: Shape,
    dilations: Sequence[int],
    groups: int = 1,
    element: Type | None = None,
) -> Tensor:
    """The kernel is (channels, filters / groups, *window). `low` and `high` crop the result."""
    channels, filters, *window = kernel.shape
    grouped = reshape(kernel, [groups, channels // groups, filters, *window])
    swapped = transpose(grouped, [0, 2, 1, *range(3, grouped.rank)])
    plain = reshape(swapped, [groups * filters, channels // groups, *window])
    reach = [(size - 1) * dilation for size, dilation in zip(window, dilations, strict=True)]
    before, after = ([r - cut for r, cut in zip(reach, cuts, strict=True)] for cuts in (low, high))
    mirrored = flip(plain, range(2, plain.rank))
    return spread_convolution(image, mirrored, strides, before, after, dilations, groups, element)


def spread_convolution(
    image: Tensor,
    kernel: Tensor,
    spacing: Sequence[int],
    low: Shape,
    high: Shape,
    dilations: Sequence[int],
    groups: int = 1,
    element: Type | None = None,
) -> Tensor:
    """A convolution of stride 1, of an image that has `spacing - 1` zeros between its elements."""
    ones, window = [1] * len(spacing), kernel.shape[2:]
    is_regular = all(isinstance(n, int) for n in (*low, *window)) and {*dilations} <= {1}
    if {*spacing} <= {1} or not is_regular or 0 in (*image.shape, *kernel.shape):
        spread = dilate(image, [1, 1, *spacing])
        return convolution(spread, kernel, ones, low, high, dilations, groups, element)
    if all(size == 1 for size in window):
        zeros = [0] * len(spacing)
        sums = convolution(image, kernel, ones, zeros, zeros, ones, groups, element)
        return pad(dilate(sums, [1, 1, *spacing]), [0, 0, *low], [0, 0, *high])
    axes = [
        _Phases(*each) for each in zip(image.shape[2:], window, spacing, low, high, strict=True)
    ]
    return _by_phases(image, kernel, axes, groups, element)


class _Phases(NamedTuple):
    """One axis of a spread convolution. Result `place * spacing + phase` meets only some weights.

    With a spacing of 2, a window of 3 and a `low` of 1, tap 0 and tap 1 of the two phases are:

        result[2 i]     = image[i] * w[1]
        result[2 i + 1] = image[i] * w[0] + image[i + 1] * w[2]
    """

    size: Size
    window: Any
    spacing: int
    low: Any
    high: Size

    @property
    def results(self) -> Size:
        spread = maximum((self.size - 1) * self.spacing + 1, 0)
        return window_count(self.low + spread + self.high, self.window, 1)

    @property
    def places(self) -> Size:
        return (self.results + (self.spacing - 1)) // self.spacing

    @property
    def taps(self) -> int:
        return int(-(-self.window // self.spacing))

    @property
    def is_even(self) -> bool:
        """Whether all phases have equally many weights."""
        return bool(self.window % self.spacing == 0)

    @property
    def image_phases(self) -> int:
        """1 if all phases read the same elements, and so are no more than further filters."""
        return 1 if self.is_even and (self.low + 1) % self.spacing == 0 else self.spacing

    def weight(self, phase: Any, tap: Any) -> Any:
        # Written so that no part is negative.
        return (self.low % self.spacing + self.spacing - phase) % self.spacing + tap * self.spacing

    def source(self, place: Any, phase: Any, tap: Any) -> Any:
        whole, rest = divmod(self.low, self.spacing)
        return place + tap + (phase + (self.spacing - 1 - rest)) // self.spacing - whole


def _by_phases(
    image: Tensor, kernel: Tensor, axes: Sequence[_Phases], groups: int, element: Type | None
) -> Tensor:
    """Skips the zeros. Each phase is a plain convolution, and all are one batch of products."""
    builder, batch, (filters, depth) = image.builder, image.shape[0], kernel.shape[:2]
    _check_channels(image, kernel, groups)

    def patch(sample: Scalar, group: Scalar, channel: Scalar, *rest: Scalar) -> Scalar:
        sources, is_inside = [], builder.scalar(True, ir.I1)
        for axis, place, phase, tap in zip(axes, rest[::3], rest[1::3], rest[2::3], strict=True):
            sources.append(axis.source(place, phase, tap))
            is_inside &= (sources[-1] >= 0) & (sources[-1] < axis.size)
            if not axis.is_even:
                is_inside &= axis.weight(phase, tap) < axis.window
        return when(is_inside, lambda: image[[sample, group * depth + channel, *sources]], 0)

    def weight(group: Scalar, number: Scalar, channel: Scalar, *rest: Scalar) -> Scalar:
        # A tap past the window's end repeats a weight, which then meets a zero.
        steps = [
            axis.weight(*at) if axis.is_even else axis.weight(*at) % axis.window
            for axis, *at in zip(axes, rest[::2], rest[1::2], strict=True)
        ]
        return kernel[[group * (filters // groups) + number, channel, *steps]]

    def labels(*names: str) -> list[Hashable]:
        return [(name, axis) for axis in range(len(axes)) for name in names]

    windows = [n for axis in axes for n in (axis.places, axis.image_phases, axis.taps)]
    taps = [n for axis in axes for n in (axis.spacing, axis.taps)]
    sums = contract(
        generate(builder, [batch, groups, depth, *windows], patch),
        ["sample", "group", "channel", *labels("place", "phase", "tap")],
        generate(builder, [groups, filters // groups, depth, *taps], weight),
        ["group", "filter", "channel", *labels("phase", "tap")],
        ["sample", "group", "filter", *labels("place", "phase")],
        element,
    )
    whole = reshape(sums, [batch, filters, *(axis.places * axis.spacing for axis in axes)])
    return extract_slice(whole, [0] * whole.rank, [batch, filters, *(a.results for a in axes)])
