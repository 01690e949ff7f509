"""An image's texels: where they lie, what their bits mean, and how a sampler filters them.

This follows the chapter "Image Operations" of the Vulkan specification, for images of one level.
Coordinates are lists with an array for each axis, x first and the layer last. Texels are arrays
with a row for each of the four channels and a column for each lane.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from spirvana.plan.descriptors import Image, Sampler
from spirvana.runtime.sim.values import SIGNED, UNSIGNED, Array

# Reads the texels at integer coordinates. Those outside the image come as zeros.
Fetch = Callable[[Sequence[Array]], Array]

_WRAPS: dict[str, Callable[[Array, int], Array]] = {
    "repeat": lambda index, size: index % size,
    "mirrored_repeat": lambda index, size: np.minimum(index % (2 * size), ~index % (2 * size)),
    "clamp_to_edge": lambda index, size: np.clip(index, 0, size - 1),
    "clamp_to_border": lambda index, size: index,
}
# The order in which a gather returns the four texels around a point.
GATHER_CORNERS = ((0, 1), (1, 1), (1, 0), (0, 0))


def locate(image: Image, coordinates: Sequence[Array]) -> tuple[Array, Array]:
    """Each lane's byte offset, and whether its texel is inside the image."""
    offset, inside, stride = np.int64(0), np.True_, image.channels * image.channel_size
    for coordinate, size in zip(coordinates, image.sizes, strict=False):
        inside = inside & (coordinate >= 0) & (coordinate < size)
        offset = offset + coordinate * stride
        stride *= size
    return offset, inside


def decode(image: Image, words: Array) -> Array:
    """The values of stored channels, which come as unsigned words."""
    size = image.channel_size
    match image.numeric:
        case "unorm":
            return words / np.iinfo(words.dtype).max
        case "snorm":
            return np.maximum(words.view(SIGNED[size]) / np.iinfo(SIGNED[size]).max, -1)
        case "sfloat":
            return words.view(f"f{size}").astype(np.float64)
        case "sint":
            return words.view(SIGNED[size]).astype(np.int64)
    return words.astype(np.int64)


def encode(image: Image, values: Array) -> Array:
    size = image.channel_size
    if image.numeric == "sfloat":
        return values.astype(f"f{size}").view(UNSIGNED[size])
    if image.numeric in ("unorm", "snorm"):
        lowest, stored = (0, UNSIGNED[size]) if image.numeric == "unorm" else (-1, SIGNED[size])
        scaled = np.clip(np.nan_to_num(values.astype(np.float64)), lowest, 1) * np.iinfo(stored).max
        values = np.rint(scaled).astype(stored)
    return values.astype(UNSIGNED[size])


def overflows(image: Image, values: Array) -> Array:
    """Where integers do not fit the format, so that what is stored is undefined."""
    if image.numeric not in ("uint", "sint"):
        return np.False_
    dtypes = SIGNED if image.numeric == "sint" else UNSIGNED
    numbers = values.view(dtypes[values.itemsize])
    return (numbers.astype(dtypes[image.channel_size]) != numbers).any(axis=0)


def with_four_channels(channels: Array) -> Array:
    """Missing colours are 0, and a missing alpha is 1."""
    texels = np.zeros((4, *channels.shape[1:]), channels.dtype)
    texels[3] = 1
    texels[: len(channels)] = channels
    return texels


class Footprint:
    """The texels around the points that normalized coordinates name."""

    def __init__(
        self, image: Image, sampler: Sampler, coordinates: Sequence[Array], offsets: Sequence[Array]
    ) -> None:
        self._sampler = sampler
        self._extent = image.extent
        self._points = [
            np.nan_to_num(np.float64(coordinate)) * size + offset
            for coordinate, size, offset in zip(coordinates, image.extent, offsets, strict=False)
        ]
        self._layer = []
        if image.layers:
            layer = np.rint(np.nan_to_num(coordinates[len(image.extent)]))
            self._layer = [np.clip(layer, 0, image.layers - 1).astype(np.int64)]

    def sample(self, fetch: Fetch) -> Array:
        if self._sampler.filter == "nearest":
            return fetch(self._wrapped(self._points))
        fractions = [(point - 0.5) % 1 for point in self._points]
        total: Array = 0
        for corner in product((0, 1), repeat=len(fractions)):
            weight: Array = 1
            for fraction, is_far in zip(fractions, corner, strict=True):
                weight = weight * (fraction if is_far else 1 - fraction)
            total = total + np.where(weight == 0, 0, weight * fetch(self.corner(corner)))
        return total

    def corner(self, steps: Sequence[int]) -> list[Array]:
        """With steps of 0, the last texel whose centre is not past the point."""
        pairs = zip(self._points, steps, strict=True)
        return self._wrapped([point - 0.5 + step for point, step in pairs])

    def _wrapped(self, points: Sequence[Array]) -> list[Array]:
        wrap = _WRAPS[self._sampler.address_mode]
        indices = [np.floor(np.clip(point, -(2**40), 2**40)).astype(np.int64) for point in points]
        return [*map(wrap, indices, self._extent), *self._layer]
