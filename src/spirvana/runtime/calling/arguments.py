"""Checks what a caller passes against a plan's signature."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import InvalidError
from spirvana.plan import ITEM_SIZES, Parameter, Plan
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.host_arrays import as_array
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.dtypes import COMPLEX, FLOATS, numpy_dtype, plan_dtype
from spirvana.runtime.execution import scalars
from spirvana.runtime.execution.scalars import Scalar


class ArrayArgument(NamedTuple):
    """A device array as a walk of the plan sees it. Its sizes may be symbols."""

    lease: Lease
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def spell(dtype: str, shape: Sequence[int | None]) -> str:
    """A shape and a dtype as MLIR writes them: `2x?xf32`."""
    return "x".join([*("?" if size is None else str(size) for size in shape), dtype])


def describe(parameter: Parameter) -> str:
    if parameter.kind == "raw":
        return "buffer"
    text = spell(parameter.dtype, parameter.shape)
    return text if parameter.kind == "scalar" else f"{parameter.kind}<{text}>"


def check_count(plan: Plan, count: int) -> None:
    if count != len(plan.parameters):
        expected = ", ".join(map(describe, plan.parameters))
        plural = "" if len(plan.parameters) == 1 else "s"
        raise InvalidError(
            f"'{plan.name}' takes {len(plan.parameters)} argument{plural} ({expected}), "
            f"but got {count}"
        )


def in_order(plan: Plan, values: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
    """The arguments by position, of which the first are `values` and the others `named`."""
    labels = [parameter.label or parameter.name for parameter in plan.parameters]
    for name in named:
        if name not in labels:
            raise InvalidError(
                f"'{plan.name}' has no argument {name!r}; it has {', '.join(labels) or 'none'}"
            )
        if name in labels[: len(values)]:
            raise InvalidError(f"'{plan.name}' got the argument {name!r} by position and by name")
    if missing := [label for label in labels[len(values) :] if label not in named]:
        plural = "s" if missing[1:] else ""
        raise InvalidError(f"'{plan.name}' lacks the argument{plural} {', '.join(missing)}")
    return [*values, *(named[label] for label in labels[len(values) :])]


def least_size(raw: Parameter) -> int:
    return math.prod(size or 0 for size in raw.shape) if raw.shape else 0


def check_array(position: int, parameter: Parameter, array: NDArray[Any] | DeviceArray) -> None:
    if parameter.kind == "raw":
        least = least_size(parameter)
        if array.nbytes < least:
            raise InvalidError(
                f"argument {position}: expected a buffer of at least {least} bytes, "
                f"got {array.nbytes} bytes"
            )
        return
    dtype = plan_dtype(array.dtype)
    same_shape = len(array.shape) == len(parameter.shape) and all(
        size in (None, actual) for size, actual in zip(parameter.shape, array.shape, strict=True)
    )
    if not (has_dtype(array, parameter.dtype) and same_shape):
        raise InvalidError(
            f"{_called(position, parameter)}: expected {describe(parameter)} "
            f"({numpy_dtype(parameter.dtype)}, shape {_shape_text(parameter.shape)}), "
            f"got {spell(dtype or 'struct', array.shape)} ({array.dtype}, shape {array.shape})"
        )


def _called(position: int, parameter: Parameter) -> str:
    place = f"argument {position}"
    return f"'{parameter.label}', {place}" if parameter.label else place


def has_dtype(array: NDArray[Any] | DeviceArray, dtype: str) -> bool:
    """MLIR's integers have no sign, so an unsigned array of the same width will do."""
    wanted = "i32" if dtype == "index" else dtype
    return plan_dtype(array.dtype) in (wanted, f"u{wanted}")


def _shape_text(shape: tuple[int | None, ...]) -> str:
    return str(shape).replace("None", "?")


def host_array(position: int, parameter: Parameter, value: Any) -> NDArray[Any]:
    """The argument as an array. Python's own numbers and lists take the parameter's dtype."""
    what = _called(position, parameter)
    array = as_array(value, what)
    plain = type(value) in (list, tuple, bool, int, float, complex)
    if plain and parameter.kind == "raw":
        raise InvalidError(f"{what}: expected an array, got {type(value).__name__}")
    if plain:
        items = [number(what, parameter.dtype, item) for item in array.flat]
        data = b"".join(scalars.to_bytes(item, parameter.dtype) for item in items)
        return np.frombuffer(data, numpy_dtype(parameter.dtype)).reshape(array.shape)
    return array


def narrowed(position: int, parameter: Parameter, array: NDArray[Any]) -> NDArray[Any]:
    """An `index` has 64 bits on the host and 32 on the device."""
    if parameter.dtype != "index" or array.dtype != np.int64:
        return array
    narrow = array.astype(np.int32)
    if not np.array_equal(narrow, array):
        raise InvalidError(f"argument {position}: an index does not fit in 32 bits")
    return narrow


def scalar(position: int, parameter: Parameter, value: Any) -> Scalar | list[Scalar]:
    is_wide_integer = parameter.dtype in ("index", "i64", "i32") and not parameter.shape
    if is_wide_integer and type(value) is int and 0 <= value < 2**31:
        return value  # A position or a length, which is new in each step of a loop.
    what = _called(position, parameter)
    if not parameter.shape and type(value) in (bool, int, float, complex):
        return number(what, parameter.dtype, value)
    array = as_array(value, what)
    count = math.prod(size or 0 for size in parameter.shape)
    if array.shape not in (parameter.shape, (count,)):
        raise InvalidError(
            f"{what}: expected {describe(parameter)}, got an array of shape {array.shape}"
        )
    items = [number(what, parameter.dtype, item) for item in array.flat]
    return items if parameter.shape else items[0]


def number(what: str, dtype: str, value: Any) -> Scalar:
    """Rounds to a float type, but changes no integer."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int):
        bits = {"i1": 1, "index": 64}.get(dtype, 8 * ITEM_SIZES[dtype])
        lowest = 0 if dtype[0] == "u" else -(2 ** (bits - 1))
        if dtype in FLOATS | COMPLEX:
            fits = value.bit_length() < 1024
        else:
            fits = lowest <= value < 2**bits
        if not fits:
            shown = value if value.bit_length() < 128 else "the integer"
            raise InvalidError(f"{what}: {shown} is out of range for {dtype}")
    elif dtype not in {float: FLOATS | COMPLEX, complex: COMPLEX}.get(type(value), ()):
        raise InvalidError(f"{what}: expected {dtype}, got {type(value).__name__} {value!r}")
    return scalars.convert(value, dtype)


def grid_size(plan: Plan, grid: Any) -> tuple[int, ...]:
    if not plan.takes_grid:
        if grid is not None:
            raise InvalidError(f"'{plan.name}' launches its own kernels, so it takes no grid")
        return ()
    if grid is None:
        raise InvalidError(f"'{plan.name}' is a kernel: give its grid, in workgroups, as (x, y, z)")
    try:
        sizes = tuple(map(operator.index, grid if np.iterable(grid) else [grid]))
    except TypeError:
        sizes = ()
    if not 1 <= len(sizes) <= 3 or min(sizes) < 0:
        raise InvalidError(f"a grid is one to three integers, none negative, but got {grid!r}")
    return (*sizes, 1, 1)[:3]


def specialization_values(plan: Plan, given: Any) -> dict[int, Scalar]:
    """Values by constant id, from values by id or by name."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InvalidError(f"specialization maps ids or names to values, but got {given!r}")
    constants = [constant for kernel in plan.kernels for constant in kernel.spec_constants]
    values = {}
    for key, value in given.items():
        matches = [each for each in constants if key in (each.id, str(each.id), each.name)]
        if not matches:
            known = ", ".join(f"{each.id} {each.name}".strip() for each in constants) or "none"
            raise InvalidError(f"there is no specialization constant {key!r}; there are: {known}")
        for each in matches:
            values[each.id] = number(f"specialization constant {key!r}", each.dtype, value)
    return values
