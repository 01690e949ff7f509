"""A memref outside a kernel's own code: a pointer, and the numbers that its type leaves open.

`memref<?x4xf32, strided<[?, 1]>>` is a pointer, one size and one stride.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.errors import UnsupportedError
from spirvana.ir import MemRefType, Type, UnrankedMemRefType, Value
from spirvana.lowering.memory import buffers, layouts, views

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from spirvana.lowering.memory.emitter import MemoryEmitter
    from spirvana.lowering.memory.views import MemRefView


def flat_types(ctx: MemoryEmitter, types: Iterable[Type]) -> list[Type]:
    flat: list[Type] = []
    for type_ in types:
        if isinstance(type_, MemRefType | UnrankedMemRefType):
            flat.append(buffers.pointer_type(ctx, layouts.ranked(type_)))
            flat += [ctx.index_type for _ in layouts.open_fields(layouts.ranked(type_))]
        else:
            flat.append(ctx.convert_type(type_))
    return flat


def flatten(ctx: MemoryEmitter, type_: Type, view: MemRefView) -> list[Value]:
    if len(view.buffers) != 1:
        raise UnsupportedError("a memref that is chosen at run time cannot become a pointer")
    if view.origin != 0:
        raise UnsupportedError("a view at a byte shift cannot become a pointer")
    [buffer] = view.buffers
    # What happens through the pointer cannot be seen from here.
    ctx.barriers.escape(buffer)
    pointer = buffer.pointer(ctx, buffer.unit)
    return [pointer, *views.open_values(ctx, layouts.ranked(type_), view)]


def flatten_exactly(ctx: MemoryEmitter, type_: Type, view: MemRefView) -> list[Value]:
    """In the types that `flat_types` names."""
    pointer, *numbers = flatten(ctx, type_, view)
    wanted = buffers.pointer_type(ctx, layouts.ranked(type_))
    if pointer.type is not wanted:
        if not ctx.is_opencl:
            raise UnsupportedError(
                f"{pointer.type} cannot be passed as {wanted}; "
                "convert-gpu-to-spirv lowers such views as part of their kernel"
            )
        pointer = ctx.emit("spirv.Bitcast", (pointer,), wanted)
    return [pointer, *numbers]


def rebuild(ctx: MemoryEmitter, type_: Type, parts: Iterator[Value]) -> MemRefView:
    buffer = buffers.PointerBuffer(ctx, next(parts))
    return views.describe(ctx, layouts.ranked(type_), (buffer,), lambda *_: next(parts))
