"""Runs a shader's grid in batches of workgroups."""

import math

import numpy as np

from spirvana.errors import UnsupportedError
from spirvana.runtime.backend import Dispatch
from spirvana.runtime.sim import control
from spirvana.runtime.sim.addresses import AddressSpace
from spirvana.runtime.sim.binding import BoundMemories, cell_size
from spirvana.runtime.sim.builder import Variable
from spirvana.runtime.sim.checks import Policy
from spirvana.runtime.sim.datatypes import round_up
from spirvana.runtime.sim.grid import GridState
from spirvana.runtime.sim.inputs import builtin
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.memory import ByteStore, PrivateMemory, SharedMemory
from spirvana.runtime.sim.races import RaceDetector
from spirvana.runtime.sim.shader import Shader
from spirvana.runtime.sim.values import Pointer

_MAX_INVOCATIONS = 2**31 - 1
_BATCH_BYTES = 1 << 28
# Beyond this, NumPy's cost per call no longer shows and arrays start to leave the cache.
_BATCH_LANES = 1 << 14
# A large grid starts with a small batch, where an endless loop meets the step limit sooner. So run
# all batches of compare-exchange loops, whose trips can grow with the number of lanes.
_SMALL_BATCH_LANES = 1 << 9
# The data, its unknown bits, and the histories of reads and writes.
_COST_OF_WORKGROUP_BYTE = 18


def run_dispatch(
    shader: Shader, dispatch: Dispatch, step_limit: int, policy: Policy, addresses: AddressSpace
) -> None:
    groups = math.prod(dispatch.grid)
    if groups * shader.group_lanes > _MAX_INVOCATIONS:
        raise UnsupportedError(
            f"the grid {dispatch.grid} is past the simulator's {_MAX_INVOCATIONS} invocations"
        )
    bound = BoundMemories(shader, dispatch, addresses, finds_races="race" not in policy.ignored)
    launch = GridState(
        dispatch.kernel.name,
        dispatch.grid,
        shader.local_size,
        shader.subgroup_size,
        shader.group_lanes,
        shader.notes,
        step_limit,
        policy,
        (dispatch.kernel.spirv, dispatch.kernel.entry_point),
        bound.opaque,
        bound.at_address,
    )
    usual, small = (_batch_size(shader, lanes) for lanes in (_BATCH_LANES, _SMALL_BATCH_LANES))
    done = 0
    while done < groups:
        is_small = shader.uses_compare_exchange or (done == 0 and groups > 8 * small)
        count = min(small if is_small else usual, groups - done)
        _run_batch(shader, bound, Batch(launch, done, count))
        done += count


def _batch_size(shader: Shader, lanes: int) -> int:
    """In workgroups."""
    components = shader.live_registers + sum(len(each.initializer) for each in shader.variables)
    cost = shader.group_lanes * components * 8 + shader.workgroup_memory * _COST_OF_WORKGROUP_BYTE
    return max(1, min(lanes // shader.group_lanes, _BATCH_BYTES // max(cost, 1)))


def _workgroup_memory(variables: list[Variable], machine: Batch) -> SharedMemory:
    """One memory for all of the variables, with a copy for each workgroup of the batch."""
    size = max(variable.placement.size for variable in variables)
    pitch = round_up(size, 16)
    allocation = ByteStore(pitch * machine.groups)
    if any(variable.initializer for variable in variables):  # It can only be OpConstantNull.
        allocation.write(0, np.zeros(allocation.size, np.uint8))
    races = None
    if "race" not in machine.launch.policy.ignored:
        races = RaceDetector(allocation.size, cell_size(variables), per_workgroup=True)
    return SharedMemory(
        f"the workgroup variable '{variables[0].name}'",
        allocation,
        size,
        size,
        races,
        origin=machine.group_index * pitch if machine.groups > 1 else None,
    )


def _run_batch(shader: Shader, bound: BoundMemories, machine: Batch) -> None:
    registers = shader.registers.copy()
    memories = dict(bound.of_variable)
    blocks = []
    for variable in shader.variables:
        name = f"the variable '{variable.name}'"
        if variable.storage == "Input":
            components = builtin(variable.decorations["BuiltIn"][0], machine)
            memories[variable] = PrivateMemory(name, components)
        elif variable.storage in ("Function", "Private"):
            components = [registers[slot] for slot in variable.initializer]
            memories[variable] = PrivateMemory(name, components)
        elif variable.storage == "Workgroup" and "Block" in variable.placement.type.decorations:
            blocks.append(variable)
        elif variable.storage == "Workgroup":
            memories[variable] = _workgroup_memory([variable], machine)
    if blocks:
        memories |= dict.fromkeys(blocks, _workgroup_memory(blocks, machine))
    for variable, memory in memories.items():
        registers[variable.slot] = Pointer(memory, 0)
    control.run(shader.function, registers, machine)
