"""Lets the caller of a SPIR-V entry point pass all push constants as one block of bytes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from spirvana.errors import InvalidError
from spirvana.plan import ITEM_SIZES, Expr, Launch, Parameter, Plan, Query
from spirvana.runtime.devices.host_arrays import as_array, packed
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.runtime.execution.scalars import from_bytes
from spirvana.runtime.requirements import block_size


def spread(plan: Plan, values: Sequence[Any]) -> Sequence[Any]:
    """The arguments with one value per member, if the last one is a whole block."""
    if not values or not isinstance(values[-1], np.ndarray | np.void | bytes):
        return values
    position = len(values) - 1
    buffers, members = plan.parameters[:position], plan.parameters[position:]
    launches = [step for step in plan.steps if isinstance(step, Launch)]
    raw = all(each.kind == "raw" for each in buffers)
    if len(launches) != 1 or not raw or {each.kind for each in members} != {"scalar"}:
        return values
    block = as_array(values[-1], f"argument {position}")
    untyped = block.dtype.kind == "V" or block.dtype == np.uint8
    one_value = block.size == math.prod(size or 0 for size in members[0].shape)
    if len(members) == 1 and one_value and block.dtype.names is None:
        return values

    kernel = plan.kernels[launches[0].kernel]
    slots = [slot for slot in kernel.slots if slot.role == "argument"]
    needed = block_size(kernel, spilled=False)
    # Only bytes and structs have padding: an array of numbers that is too long has a wrong dtype.
    if block.nbytes < needed - 3 or (block.nbytes > needed and not untyped):
        raise InvalidError(
            f"argument {position}: expected {len(members)} push constants, or their block of "
            f"{needed} bytes, got {block.nbytes} bytes of {block.dtype}"
        )
    data = packed(block).tobytes().ljust(needed, b"\0")
    decoded = {
        _leaf(expr): from_bytes(data[slot.offset :][: ITEM_SIZES[slot.dtype]], slot.dtype)
        for expr, slot in zip(launches[0].scalars, slots, strict=True)
        if not slot.spilled
    }
    return [*values[:position], *(_member(each, decoded) for each in members)]


def _leaf(expr: Expr) -> tuple[Expr, int]:
    return (expr.name, expr.axis) if isinstance(expr, Query) else (expr, 0)


def _member(parameter: Parameter, decoded: dict[tuple[Expr, int], Any]) -> Any:
    leaves = sorted((at, value) for (name, at), value in decoded.items() if name == parameter.name)
    return np.array([value for _, value in leaves], numpy_dtype(parameter.dtype))
