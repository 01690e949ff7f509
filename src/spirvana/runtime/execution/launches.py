"""Turns one launch into dispatches: packs its scalars, and splits it if it is too large or long."""

import itertools
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from spirvana.errors import InvalidError, UnsupportedError
from spirvana.plan import ITEM_SIZES, Apply, Expr, Kernel, ScalarSlot
from spirvana.runtime.backend import Backend, Dispatch
from spirvana.runtime.execution.buffers import Storage
from spirvana.runtime.execution.scalars import Scalar, to_bytes
from spirvana.runtime.execution.symbolic_scalars import apply, fixed, is_integer, words
from spirvana.runtime.execution.symbols import Symbol
from spirvana.runtime.requirements import block_size, check_workgroup_size, workgroup_size

_MAX_GRID = 2**32 - 1
_MAX_PIECES = 2**16
_MAX_TIMED_PIECES = 2**10
_NEGLIGIBLE_SHARE = 2**10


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
    group_work = _work_of_a_workgroup(kernel, scalars, backend)
    for base, (x, y, z) in _pieces(kernel, backend, grid, group_work):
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
        if backend.max_work:
            work = _at_most(group_work * x * y * z, backend.max_work // _NEGLIGIBLE_SHARE)
            dispatch = dispatch._replace(work=work)
        if any(bound.size > backend.target.max_buffer_size for bound in ranges):
            from spirvana.runtime.execution.oversized import adapt

            dispatch = adapt(dispatch, backend)
        yield dispatch


def _work_of_a_workgroup(kernel: Kernel, scalars: Sequence[Scalar], backend: Backend) -> int:
    """0 where nobody needs to know."""

    def value(expr: Expr) -> Any:
        if isinstance(expr, Apply):
            return apply(expr.op, [*map(value, expr.operands)], "index", "index")
        number = variables.get(expr) if isinstance(expr, str) else expr
        return number if is_integer(number) else 1

    if backend.max_work is None:
        return 0
    variables = {str(position): scalar for position, scalar in enumerate(scalars)}
    work: int = value(kernel.work)
    return work * math.prod(kernel.workgroup_size)


def _at_most(number: Any, negligible: int) -> int:
    """A bound on a symbol, with room to grow. A trace then serves only calls that keep to it."""
    if type(number) is not Symbol:
        return int(number)
    bound: int = max(4 * number.value, negligible)
    number.keep_within(highest=bound)
    return bound


def _pieces(
    kernel: Kernel, backend: Backend, grid: tuple[int, ...], group_work: int
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The base and the size of each part of the grid."""
    if 0 in grid:
        return
    movable = {slot.axis for slot in kernel.slots if slot.role == "grid_base"}
    limits = list(backend.target.max_workgroup_count)
    if backend.max_work and movable and group_work * math.prod(grid) > backend.max_work:
        # The watchdog's limit is only an estimate, so it never asks for more pieces than may be.
        room = max(
            backend.max_work // int(group_work), int(math.prod(grid)) // _MAX_TIMED_PIECES, 1
        )
        for axis in sorted(range(3), key=movable.__contains__):
            if axis in movable:
                limits[axis] = min(limits[axis], room)
            room = max(1, room // min(int(grid[axis]), limits[axis]))
    if all(size <= limit for size, limit in zip(grid, limits, strict=True)):
        yield (0, 0, 0), grid
        return
    starts = [range(0, size, limit) for size, limit in zip(grid, limits, strict=True)]
    stuck = any(len(starts[axis]) > 1 and axis not in movable for axis in range(3))
    if stuck or len(starts[0]) * len(starts[1]) * len(starts[2]) > _MAX_PIECES:
        raise UnsupportedError(
            f"kernel '{kernel.name}' is launched on a grid of {list(grid)}, past the limit of "
            f"{backend.name}, {list(backend.target.max_workgroup_count)} "
            "(maxComputeWorkGroupCount), and cannot be split"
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
