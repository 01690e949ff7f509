"""The built-in variables of compute shaders, as lists of components."""

import math
from collections.abc import Callable

import numpy as np

from spirvana.runtime.sim.grid import unflatten
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.subgroups import ballot_below
from spirvana.runtime.sim.values import Array


def _workgroup_id(machine: Batch) -> list[Array]:
    group = machine.first_group + machine.group_index
    return list(unflatten(group, machine.launch.grid))


def _local_id(machine: Batch) -> list[Array]:
    return list(unflatten(machine.local_index, machine.launch.local_size))


def _global_id(machine: Batch) -> list[Array]:
    axes = zip(_workgroup_id(machine), machine.launch.local_size, _local_id(machine), strict=True)
    return [group * size + local for group, size, local in axes]


def _subgroup_count(machine: Batch) -> list[Array]:
    return [math.ceil(math.prod(machine.launch.local_size) / machine.launch.subgroup_size)]


def _lane(machine: Batch) -> Array:
    return machine.local_index % machine.launch.subgroup_size


def _mask(start: int | None, end: int | None) -> Callable[[Batch], list[Array]]:
    """The ballot of a range of lanes. An end counts from the lane, or is the subgroup's."""

    def compute(machine: Batch) -> list[Array]:
        low = 0 if start is None else _lane(machine) + start
        high = machine.launch.subgroup_size if end is None else _lane(machine) + end
        return [a ^ b for a, b in zip(ballot_below(low), ballot_below(high), strict=True)]

    return compute


BUILTINS: dict[str, Callable[[Batch], list[Array]]] = {
    "NumWorkgroups": lambda machine: list(machine.launch.grid),
    "WorkgroupSize": lambda machine: list(machine.launch.local_size),
    "WorkgroupId": _workgroup_id,
    "LocalInvocationId": _local_id,
    "GlobalInvocationId": _global_id,
    "LocalInvocationIndex": lambda machine: [machine.local_index],
    "DeviceIndex": lambda machine: [0],
    "SubgroupSize": lambda machine: [machine.launch.subgroup_size],
    "NumSubgroups": _subgroup_count,
    "SubgroupId": lambda machine: [machine.local_index // machine.launch.subgroup_size],
    "SubgroupLocalInvocationId": lambda machine: [_lane(machine)],
    "SubgroupEqMask": _mask(0, 1),
    "SubgroupGeMask": _mask(0, None),
    "SubgroupGtMask": _mask(1, None),
    "SubgroupLeMask": _mask(None, 1),
    "SubgroupLtMask": _mask(None, 0),
}


def builtin(name: str, machine: Batch) -> list[Array]:
    """Components on which all lanes agree come as scalars, and so does what is made of them."""
    arrays = [np.array(component, np.uint32, ndmin=1) for component in BUILTINS[name](machine)]
    return [array if np.count_nonzero(array != array[0]) else array[0] for array in arrays]
