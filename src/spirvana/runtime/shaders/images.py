"""Reads an array as the image that a shader declares.

An image is an array of shape (height, width, channels), with depth or layers in front. One channel
may go without its axis.
"""

import re
from typing import Any

import numpy as np

from spirvana.binary.reflection import DeclaredImage
from spirvana.errors import InvalidError
from spirvana.plan.descriptors import Image, Numeric

# The names of the axes, outermost first.
_AXES = {
    "Buffer": ("texels",),
    "1D": ("width",),
    "2D": ("height", "width"),
    "3D": ("depth", "height", "width"),
}
_CHANNEL_COUNTS = (1, 2, 4)
# For what a shader reads (f32, i32 or ui32): the arrays that can hold it, and in which way.
_NUMERICS: dict[str, dict[str, Numeric]] = {
    "f32": {
        "uint8": "unorm",
        "uint16": "unorm",
        "int8": "snorm",
        "int16": "snorm",
        "float16": "sfloat",
        "float32": "sfloat",
    },
    "i32": {"int8": "sint", "int16": "sint", "int32": "sint"},
    "ui32": {"uint8": "uint", "uint16": "uint", "uint32": "uint"},
}
_FORMAT = re.compile(r"(R|Rg|Rgba)(8|16|32)(|Snorm|f|i|ui)")
_DTYPE_PREFIXES = {"": "uint", "Snorm": "int", "f": "float", "i": "int", "ui": "uint"}


def declared_texel(declared: DeclaredImage) -> tuple[np.dtype[Any], int] | None:
    """The dtype and the number of channels, unless the shader leaves the format open."""
    found = _FORMAT.fullmatch(declared.format)
    return (np.dtype(_DTYPE_PREFIXES[found[3]] + found[2]), len(found[1])) if found else None


def axis_names(declared: DeclaredImage) -> tuple[str, ...]:
    axes = _AXES.get(declared.dim, ())
    return ("layers", *axes) if declared.arrayed else axes


def image_of(
    what: str, declared: DeclaredImage, dtype: np.dtype[Any], shape: tuple[int, ...]
) -> Image:
    axes, texel = axis_names(declared), declared_texel(declared)
    numerics = _NUMERICS["f32" if "f" in declared.dtype else declared.dtype]
    dtypes = [texel[0].name] if texel else list(numerics)
    counts = (texel[1],) if texel else _CHANNEL_COUNTS
    sizes, channels = shape[: len(axes)], shape[len(axes) :] or (1,)
    has_shape = len(sizes) == len(axes) and all(sizes) and channels in [(n,) for n in counts]
    if not has_shape or dtype.name not in dtypes or dtype.name not in numerics:
        raise InvalidError(
            f"{what}: expected an image of shape ({', '.join(axes)}, {_one_of(counts)}) and dtype "
            f"{_one_of(dtypes)}, got an array of shape {shape} and dtype {dtype}"
        )
    layers, extent = (sizes[0], sizes[1:]) if declared.arrayed else (0, sizes)
    numeric, is_buffer = numerics[dtype.name], declared.dim == "Buffer"
    return Image(extent[::-1], layers, channels[0], dtype.itemsize, numeric, is_buffer)


def _one_of(choices: Any) -> str:
    return " or ".join(map(str, choices))
