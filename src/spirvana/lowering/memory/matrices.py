"""Where a cooperative matrix is loaded from and stored to."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spirvana.dialects.spirv.enums import enum
from spirvana.errors import UnsupportedError
from spirvana.ir import I32, Operation, Type, Value
from spirvana.lowering.memory import access, addresses, buffers

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.lowering.emitter import Attributes
    from spirvana.lowering.memory.addresses import Index
    from spirvana.lowering.memory.emitter import MemoryEmitter
    from spirvana.lowering.memory.views import MemRefView


class StoredMatrix(NamedTuple):
    """Where a matrix is in memory. `start` and `stride` count elements of the memref."""

    view: MemRefView
    element: Type
    start: Index
    stride: int
    layout: str = "RowMajor"


def access_matrix(
    ctx: MemoryEmitter, stored: StoredMatrix, emit: Callable[[Value, Value, Attributes], Operation]
) -> list[Value]:
    def in_buffer(buffer: buffers.KernelBuffer) -> list[Value]:
        if buffer.storage not in ("StorageBuffer", "Workgroup", "PhysicalStorageBuffer"):
            raise UnsupportedError(f"a matrix cannot be in {buffer.storage} memory")
        unit = buffers.natural_unit(ctx, stored.element) if buffer.any_unit else buffer.unit
        size, unit_size = buffers.stored_size(ctx, stored.element), buffers.unit_size(unit)
        if size != unit_size and not buffer.packed:
            raise UnsupportedError(f"workgroup memory of {stored.element} cannot hold a matrix")
        if stored.stride * size % unit_size:
            ctx.require(f"StorageBuffer{8 * size}BitAccess", "a row that is not whole words")
        # The pointer need not have the matrix's element type, and Vulkan demands its alignment.
        position = access.safe_position(ctx, buffer, stored.start)
        position = addresses.multiply(ctx, position, max(size // unit_size, 1))
        position = addresses.shift_down(ctx, position, max(unit_size // size, 1))
        stride = ctx.constant(I32, stored.stride * size // unit_size)
        attrs: Attributes = {"matrix_layout": enum("CooperativeMatrixLayout", stored.layout)}
        lowered = emit(buffer.address(ctx, unit, position), stride, attrs)
        ctx.barriers.note(buffer, lowered, bool(lowered.results), not lowered.results)
        return lowered.results

    return access.in_buffer(ctx, stored.view, in_buffer)


def load_matrix(ctx: MemoryEmitter, stored: StoredMatrix, type_: Type) -> Value:
    def emit(pointer: Value, stride: Value, attrs: Attributes) -> Operation:
        return ctx.emit_effect("spirv.KHR.CooperativeMatrixLoad", (pointer, stride), [type_], attrs)

    return access_matrix(ctx, stored, emit)[0]
