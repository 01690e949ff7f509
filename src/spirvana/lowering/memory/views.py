"""What a memref becomes: a buffer known at compile time, and an offset, sizes and strides."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spirvana.errors import UnsupportedError
from spirvana.ir import (
    DYNAMIC,
    MemRefType,
    Value,
)
from spirvana.lowering.memory import addresses
from spirvana.lowering.memory.addresses import Index
from spirvana.lowering.memory.layouts import Field, extent, open_fields, strided_layout

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from spirvana.lowering.memory.buffers import KernelBuffer
    from spirvana.lowering.memory.emitter import MemoryEmitter


class MemRefView(NamedTuple):
    """A lowered memref. Its numbers count elements.

    Logical SPIR-V cannot choose between pointers. So where control flow chooses between buffers,
    all the candidates are listed, and `selector` holds the number of the right one.
    """

    buffers: tuple[KernelBuffer, ...]
    offset: Index
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]
    selector: Value | None = None
    origin: Index = 0
    """Where MLIR has the base pointer, which `memref.view` moves. It is part of `offset`."""

    def own_offset(self, ctx: MemoryEmitter) -> Index:
        """As MLIR counts it, from the base pointer."""
        return addresses.add(ctx, self.offset, addresses.multiply(ctx, self.origin, -1))

    def moved_to(self, ctx: MemoryEmitter, origin: Index) -> MemRefView:
        """For a memref whose `offset` does not include its origin yet."""
        return self._replace(offset=addresses.add(ctx, origin, self.offset), origin=origin)

    def position(self, ctx: MemoryEmitter, indices: Sequence[Index]) -> Index:
        """In elements from the start of the buffer."""
        position = self.offset
        for index, stride in zip(indices, self.strides, strict=True):
            position = addresses.add(ctx, position, addresses.multiply(ctx, index, stride))
        return position


def row_major(ctx: MemoryEmitter, sizes: Sequence[Index]) -> tuple[Index, ...]:
    strides: list[Index] = [1] * len(sizes)
    for axis in reversed(range(len(sizes) - 1)):
        strides[axis] = addresses.multiply(ctx, strides[axis + 1], sizes[axis + 1])
    return tuple(strides)


def describe(
    ctx: MemoryEmitter,
    type_: MemRefType,
    buffers: tuple[KernelBuffer, ...],
    supply: Callable[[Field, int], Index],
) -> MemRefView:
    """`supply` gives what the type leaves open: the offset, the sizes, then the strides."""
    layout = strided_layout(type_)
    if max((extent(type_) or 0, *type_.shape)) >> (ctx.index_width - 1):
        raise UnsupportedError(
            f"{type_} is too large for an index of {ctx.index_width} bits; "
            "give the kernel the attribute spirvana.index_width = 64"
        )
    offset = 0 if layout is None else layout.offset
    start = supply("offset", 0) if offset is None else offset
    sizes = tuple(supply("size", i) if n == DYNAMIC else n for i, n in enumerate(type_.shape))
    if layout is None:
        return MemRefView(buffers, start, sizes, row_major(ctx, sizes))
    strides = tuple(supply("stride", i) if n is None else n for i, n in enumerate(layout.strides))
    return MemRefView(buffers, start, sizes, strides)


def field_of(memref: MemRefView, field: Field, axis: int) -> Index:
    if field == "offset":
        return memref.offset
    return (memref.sizes if field == "size" else memref.strides)[axis]


def open_values(ctx: MemoryEmitter, type_: MemRefType, memref: MemRefView) -> list[Value]:
    return [addresses.value(ctx, field_of(memref, *field)) for field in open_fields(type_)]
