"""How the bytes of a buffer are seen as an image, and how an image is sampled."""

from typing import Literal, get_args

from spirvana.errors import InvalidError
from spirvana.records import Record

Filter = Literal["linear", "nearest"]
AddressMode = Literal["clamp_to_edge", "clamp_to_border", "repeat", "mirrored_repeat"]
Numeric = Literal["unorm", "snorm", "uint", "sint", "sfloat"]


class Sampler(Record):
    """How a shader samples an image. Coordinates are normalized, and the border is zero."""

    filter: Filter = "linear"
    address_mode: AddressMode = "clamp_to_edge"

    def check(self) -> None:
        for name, choices in (("filter", Filter), ("address_mode", AddressMode)):
            if getattr(self, name) not in get_args(choices):
                raise InvalidError(
                    f"a sampler's {name} is one of {', '.join(get_args(choices))}, "
                    f"but got {getattr(self, name)!r}"
                )


class Image(Record):
    """Texels that are packed in row-major order, of an image or of a texel buffer."""

    extent: tuple[int, ...]
    """The width, and the height and the depth if it has them."""
    layers: int
    """0 if it is not arrayed."""
    channels: int
    channel_size: int
    """In bytes."""
    numeric: Numeric
    is_buffer: bool = False

    @property
    def sizes(self) -> tuple[int, ...]:
        """The range of each coordinate, the layer included."""
        return (*self.extent, self.layers) if self.layers else self.extent
