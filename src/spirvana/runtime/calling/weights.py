"""A plan's weights as arrays, and the same plan with other weights."""

import difflib
import os
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import InvalidError
from spirvana.plan import BuiltIn, Constant, Plan
from spirvana.plan.effects import state_of
from spirvana.runtime.calling.arguments import has_dtype, spell
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.host_arrays import as_array, bytes_of, packed
from spirvana.runtime.dtypes import numpy_dtype, plan_dtype

Weights: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]


def weights_of(plan: Plan) -> dict[str, NDArray[Any]]:
    """Read-only views of the constants that can be swapped and are not state, by every name."""
    state = {constant.name for constant in state_of(plan)}
    weights = [each for each in plan.constants if each.name not in state]
    fixed = {each.name for each in plan.built_in}
    return {name: _as_array(x) for x in weights for name in _names(x) if name not in fixed}


def _names(constant: Constant) -> tuple[str, ...]:
    return constant.label, *constant.aliases


def _as_array(constant: Constant) -> NDArray[Any]:
    """In the shape that it has in its model."""
    elements = np.frombuffer(constant.data, numpy_dtype(constant.dtype))
    shaped = elements.reshape(() if len(elements) == 1 else constant.shape)
    stored = np.broadcast_to(shaped, constant.shape)
    return stored.transpose(np.argsort(constant.axes)) if constant.axes else stored


def with_weights(plan: Plan, weights: Weights) -> Plan:
    """Keeps the constants that are not named. A file may hold more than the plan needs."""
    is_file = isinstance(weights, str | os.PathLike)
    if isinstance(weights, str | os.PathLike):
        weights = _read_file(weights, plan)
    if not isinstance(weights, Mapping):
        raise InvalidError(
            "weights are a mapping from names to arrays, or the path of a safetensors file, "
            f"but got {type(weights).__name__}"
        )
    labels = dict.fromkeys(name for constant in plan.constants for name in _names(constant))
    fixed = {each.name: each for each in plan.built_in}
    unknown = [name for name in weights if name not in labels and name not in fixed]
    if unknown and (not is_file or len(unknown) == len(weights)):
        raise unknown_name("weight", unknown[0], labels)
    if changed := [x for x in weights if x in fixed and not _is_same(fixed[x], weights[x])]:
        others = f" and {len(changed) - 1} more" if changed[1:] else ""
        raise InvalidError(
            f"another value was given for the weight '{changed[0]}'{others}, which the program's "
            "kernels or shapes were compiled for; compile the model with the new weights"
        )
    rest = {name: weights[name] for name in labels if name in weights and name not in fixed}
    return plan.replace(constants=tuple(_replaced(each, rest) for each in plan.constants))


def _is_same(weight: BuiltIn, value: Any) -> bool:
    array = _given(weight.name, value)
    return BuiltIn.of(weight.name, array.shape, array.tobytes(), array.itemsize) == weight


def _given(name: str, value: Any) -> NDArray[Any]:
    # PyTorch does not export a parameter that wants gradients.
    return as_array(value.detach() if hasattr(value, "detach") else value, f"the weight '{name}'")


def _replaced(constant: Constant, weights: Mapping[str, Any]) -> Constant:
    given = {x: _checked(constant, x, weights[x]) for x in _names(constant) if x in weights}
    if not given:
        return constant
    (first, array), *others = given.items()
    for name, other in others:
        if not _is_equal(array, other):
            raise InvalidError(f"the weights '{first}' and '{name}' are tied, but got two values")
    if array.size and not any(array.strides):
        array = array.reshape(-1)[:1]
    elif constant.axes:
        array = array.transpose(constant.axes)
    return constant.replace(data=bytes_of(packed(array)).data.toreadonly())


def _is_equal(first: NDArray[Any], second: NDArray[Any]) -> bool:
    if (first.ctypes.data, first.strides) == (second.ctypes.data, second.strides):
        return True
    return bytes_of(packed(first)).data == bytes_of(packed(second)).data


def _checked(constant: Constant, name: str, value: Any) -> NDArray[Any]:
    array = _given(name, value)
    if constant.axes:
        shape = tuple(constant.shape[axis] for axis in np.argsort(constant.axes))
        constant = constant.replace(shape=shape)
    check_fits(constant, array, f"the weight '{name}'")
    return array


def _read_file(path: str | os.PathLike[str], plan: Plan) -> dict[str, NDArray[Any]]:
    from spirvana.plan import safetensors

    constants = {constant.stored_name: constant for constant in plan.constants}
    arrays = {}
    for name, (dtype, shape, data) in safetensors.read(path).items():
        constant = constants.get(name)
        # A saved program holds a repeated element once, and the rarer dtypes as bytes.
        if constant and (dtype, shape) in (
            safetensors.stored_type(constant.dtype, constant.shape),
            safetensors.stored_type(constant.dtype, ()),
        ):
            arrays[constant.label] = _as_array(constant.replace(data=data))
        else:
            arrays[name] = np.frombuffer(data, numpy_dtype(dtype)).reshape(shape)
    return arrays


def check_fits(constant: Constant, array: NDArray[Any] | DeviceArray, what: str) -> None:
    if not has_dtype(array, constant.dtype) or array.shape != constant.shape:
        given = spell(plan_dtype(array.dtype) or "struct", array.shape)
        raise InvalidError(f"{what} is {spell(constant.dtype, constant.shape)}, but got {given}")


def unknown_name(kind: str, name: object, known: Collection[str]) -> InvalidError:
    nearest = difflib.get_close_matches(str(name), known, cutoff=0)
    hint = f"the nearest are {', '.join(nearest)}" if nearest else "it has none"
    return InvalidError(f"the program has no {kind} {name!r}; {hint}")
