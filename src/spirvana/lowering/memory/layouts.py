"""What a memref's type says of its layout."""

from typing import Literal

from spirvana.dialects.memref.layouts import strides_and_offset
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    DYNAMIC,
    AffineMapAttr,
    MemRefType,
    StridedLayoutAttr,
    Type,
    UnrankedMemRefType,
)

Field = Literal["offset", "size", "stride"]


def is_memref(type_: Type) -> bool:
    return isinstance(type_, MemRefType | UnrankedMemRefType)


def ranked(type_: Type) -> MemRefType:
    if not isinstance(type_, MemRefType):
        raise UnsupportedError(f"the rank of {type_} must be known here")
    return type_


def strided_layout(type_: MemRefType) -> StridedLayoutAttr | None:
    """None for the identity layout."""
    layout = type_.layout
    if layout is None or (isinstance(layout, AffineMapAttr) and layout.is_identity):
        return None
    strided = strides_and_offset(type_)
    if strided is None:
        raise UnsupportedError(f"the layout of {type_} is not a set of strides")
    return StridedLayoutAttr(*strided)


def extent(type_: MemRefType) -> int | None:
    """The number of elements up to the last that a memref reaches, where its type says."""
    layout = strided_layout(type_)
    if not type_.is_static:
        return None
    if layout is None or not type_.count:
        return type_.count
    strides = [stride for stride in layout.strides if stride is not None]
    if layout.offset is None or len(strides) < type_.rank:
        return None
    reaches = (max(stride, 0) * (n - 1) for stride, n in zip(strides, type_.shape, strict=True))
    return layout.offset + sum(reaches) + 1


def open_fields(type_: MemRefType) -> list[tuple[Field, int]]:
    """The numbers that the type leaves open, in the order that `views.describe` asks for them."""
    layout = strided_layout(type_) or StridedLayoutAttr(())
    fields: list[tuple[Field, int]] = [("offset", 0)] if layout.offset is None else []
    fields += [("size", axis) for axis, size in enumerate(type_.shape) if size == DYNAMIC]
    return fields + [("stride", axis) for axis, n in enumerate(layout.strides) if n is None]
