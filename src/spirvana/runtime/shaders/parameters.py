"""What a program tells of its parameters and its specialization constants."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from spirvana.binary.reflection import DeclaredBinding, reflect
from spirvana.errors import UnsupportedError
from spirvana.plan import Launch, Parameter, Plan
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.runtime.shaders.images import axis_names, declared_texel


class ParameterInfo(NamedTuple):
    """One argument of a call. What does not apply to it, or is left open, is None."""

    name: str
    set: int | None
    binding: int | None
    kind: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | None, ...] | None
    length: int | None = None
    """Of the list for an array of descriptors; 0 if any length will do."""


class SpecializationInfo(NamedTuple):
    name: str
    id: int
    dtype: np.dtype[Any]
    default: bool | int | float


def parameters_of(plan: Plan) -> tuple[ParameterInfo, ...]:
    if not plan.is_shader:
        return tuple(_plain(plan, parameter) for parameter in plan.parameters)
    kernel = plan.kernels[0]
    entry_point = reflect(kernel.spirv).compute_entry_point(kernel.entry_point)
    blocks = _block_dtypes(kernel.spirv)
    descriptors = [
        _descriptor(parameter.label, binding, blocks)
        for parameter, binding in zip(plan.parameters, entry_point.bindings, strict=False)
    ]
    # The plan forgets which integers are unsigned.
    dtypes = {field.name: field.dtype for field in entry_point.push_constants}
    constants = [
        ParameterInfo(
            x.label, None, None, "push_constant", numpy_dtype(dtypes.get(x.label, x.dtype)), x.shape
        )
        for x in plan.parameters[len(descriptors) :]
    ]
    return (*descriptors, *constants)


def specialization_constants_of(plan: Plan) -> tuple[SpecializationInfo, ...]:
    found = {
        each.id: SpecializationInfo(each.name, each.id, numpy_dtype(each.dtype), each.default)
        for kernel in plan.kernels
        if kernel.spec_constants
        for each in reflect(kernel.spirv).spec_constants
    }
    return tuple(found[number] for number in sorted(found))


def _plain(plan: Plan, parameter: Parameter) -> ParameterInfo:
    """Only the arguments of a bare kernel have one binding."""
    place: tuple[int | None, int | None] = (None, None)
    launch = next((step for step in plan.steps if isinstance(step, Launch)), None)
    if plan.takes_grid and launch and parameter.name in launch.buffers:
        bindings = [each for each in plan.kernels[0].bindings if each.role == "argument"]
        binding = bindings[launch.buffers.index(parameter.name)]
        place = binding.set, binding.binding
    name, dtype = parameter.label or parameter.name, numpy_dtype(parameter.dtype)
    return ParameterInfo(name, *place, parameter.kind, dtype, parameter.shape)


def _descriptor(
    name: str, binding: DeclaredBinding, blocks: dict[Any, np.dtype[Any]]
) -> ParameterInfo:
    dtype: np.dtype[Any] | None = None
    shape: tuple[int | None, ...] | None = None
    if binding.image:
        dtype, channels = declared_texel(binding.image) or (None, None)
        shape = (*(None for _ in axis_names(binding.image)), channels)
    elif (binding.set, binding.binding) in blocks:
        dtype, shape = _elements(blocks[binding.set, binding.binding])
    kind = binding.descriptor_kind
    length = binding.count if binding.is_array else None
    spelt = f"{kind}_buffer" if kind in ("storage", "uniform") else kind
    return ParameterInfo(name, binding.set, binding.binding, spelt, dtype, shape, length)


def _elements(block: np.dtype[Any]) -> tuple[np.dtype[Any], tuple[int | None, ...]]:
    """A block that is nothing but one array is told as that array."""
    members = list((block.fields or {}).values())
    if len(members) != 1 or members[0][1] != 0 or not members[0][0].shape:
        return block, ()
    array = members[0][0]
    return array.base, (array.shape[0] or None, *array.shape[1:])


def _block_dtypes(spirv: bytes) -> dict[Any, np.dtype[Any]]:
    """By (set, binding), with runtime arrays empty."""
    from spirvana.binary.deserializer import deserialize
    from spirvana.layout.blocks import find_blocks
    from spirvana.layout.dtypes import numpy_dtype as block_dtype

    dtypes: dict[Any, np.dtype[Any]] = {}
    # A binary may run although the dialect, or NumPy, cannot describe all of it.
    with suppress(UnsupportedError):
        for block in find_blocks(deserialize(spirv).body.ops[0]):
            dtypes.setdefault(block.binding, block_dtype(block.type, 0, block.member_names))
    return dtypes
