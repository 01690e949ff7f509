"""Turns one launch into dispatches: packs its scalars, and splits a grid that is too large."""

import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from spirvana.errors import InvalidError, UnsupportedError
from spirvana.plan import ITEM_SIZES, Kernel, ScalarSlot
from spirvana.runtime.backend import Backend, Dispatch
from spirvana.runtime.execution.buffers import Storage
from spirvana.runtime.execution.scalars import Scalar, to_bytes
from spirvana.runtime.execution.symbolic_scalars import fixed, words
from spirvana.runtime.execution.symbols import Symbol
from spirvana.runtime.requirements import block_size, check_workgroup_size, workgroup_size

_MAX_GRID = 2**32 - 1
_MAX_PIECES = 2**16


def dispatches(
    kernel: Kernel,
    backend: Backend,
    grid: tuple[int, ...],
    storages: Sequence[Storage],
    scalars: Sequence[Scalar],
    constants: Mapping[int, Scalar],
    status: Storage | None,
) -> Iterator[Dispatch]:
    if not all(0 <= size <= _MAX_GRID for size in grid):
        raise InvalidError(f"kernel '{kernel.name}' cannot run on a grid of {list(grid)}")
    specialization = tuple(
        (constant.id, _encode(constants[constant.id], constant.dtype))
        for constant in kernel.spec_constants
        if constant.id in constants
    )
    check_workgroup_size(kernel, workgroup_size(kernel, specialization), backend)
    for base, (x, y, z) in _pieces(kernel, backend, grid):
        values = _slot_values(kernel, scalars, base, grid)
        arguments = iter(storages)
        ranges = []
        for binding in kernel.bindings:
            if binding.role == "spill":
                storage = _holding(_pack(kernel, values, spilled=True))
            else:
                storage = status if status and binding.role == "status" else next(arguments)
            ranges.append(storage.whole_range())
        push_constants = _push_constants(kernel, values)
        dispatch = Dispatch(
            kernel, tuple(ranges), push_constants, (x, y, z), specialization, not any(base)
        )
        if any(bound.size > backend.target.max_buffer_size for bound in ranges):
            from spirvana.runtime.execution.oversized import adapt

            dispatch = adapt(dispatch, backend)
        yield dispatch


def _pieces(
    kernel: Kernel, backend: Backend, grid: tuple[int, ...]
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The base and the size of each part of the grid."""
    if 0 in grid:
        return
    limits = backend.target.max_workgroup_count
    if all(size <= limit for size, limit in zip(grid, limits, strict=True)):
        yield (0, 0, 0), grid
        return
    starts = [range(0, size, limit) for size, limit in zip(grid, limits, strict=True)]
    movable = {slot.axis for slot in kernel.slots if slot.role == "grid_base"}
    stuck = any(len(starts[axis]) > 1 and axis not in movable for axis in range(3))
    if stuck or len(starts[0]) * len(starts[1]) * len(starts[2]) > _MAX_PIECES:
        raise UnsupportedError(
            f"kernel '{kernel.name}' is launched on a grid of {list(grid)}, past the limit of "
            f"{backend.name}, {list(limits)} (maxComputeWorkGroupCount), and cannot be split"
        )
    for base in itertools.product(*starts):
        yield base, tuple(min(grid[axis] - base[axis], limits[axis]) for axis in range(3))


def _slot_values(
    kernel: Kernel, scalars: Sequence[Scalar], base: tuple[int, ...], grid: tuple[int, ...]
) -> list[tuple[ScalarSlot, Scalar]]:
    arguments = iter(scalars)
    by_role = {"grid_base": base, "grid_size": grid}
    return [
        (slot, next(arguments) if slot.role == "argument" else by_role[slot.role][slot.axis])
        for slot in kernel.slots
    ]


def _encode(value: Scalar, dtype: str) -> bytes:
    # Vulkan passes a boolean in 32 bits.
    return to_bytes(int(bool(value)), "i32") if dtype == "i1" else to_bytes(value, dtype)


def _pack(kernel: Kernel, values: list[tuple[ScalarSlot, Scalar]], *, spilled: bool) -> bytes:
    block = bytearray(block_size(kernel, spilled=spilled))
    for slot, value in values:
        if slot.spilled == spilled:
            data = _encode(fixed(value), slot.dtype)
            block[slot.offset : slot.offset + len(data)] = data
    return bytes(block)


def _push_constants(kernel: Kernel, values: list[tuple[ScalarSlot, Any]]) -> Any:
    """Bytes, or a tuple of 32-bit words if some of them are symbols."""
    if not any(type(value) is Symbol for _, value in values):
        return _pack(kernel, values, spilled=False)
    varying = {
        slot: value
        for slot, value in values
        if type(value) is Symbol and not slot.spilled and _is_whole_words(slot)
    }
    data = _pack(kernel, [pair for pair in values if pair[0] not in varying], spilled=False)
    if not varying:
        return data
    block = np.frombuffer(data, "<u4").tolist()
    for slot, value in varying.items():
        if slot.dtype == "i1":
            its_words = [value.tape.compute(operator.ne, value, 0)]
        else:
            its_words = words(value, slot.dtype)
        block[slot.offset // 4 : slot.offset // 4 + len(its_words)] = its_words
    return tuple(block)


def _is_whole_words(slot: ScalarSlot) -> bool:
    return slot.offset % 4 == 0 and (slot.dtype == "i1" or ITEM_SIZES[slot.dtype] in (4, 8))


def _holding(data: bytes) -> Storage:
    storage = Storage(len(data), None)
    storage.host = np.frombuffer(data, np.uint8)
    storage.dirty = True
    return storage
