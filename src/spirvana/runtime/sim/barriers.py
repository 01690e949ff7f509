"""Barriers and fences. Lanes run in lock step, so these only check and keep time."""

import math

import numpy as np

from spirvana.binary import Instruction
from spirvana.runtime.sim.builder import Builder, Handler
from spirvana.runtime.sim.machine import Machine
from spirvana.runtime.sim.values import Fault, Registers

# Values of Scope.
_WORKGROUP = 2
SUBGROUP = 3
_INVOCATION = 4
# The Release, AcquireRelease and SequentiallyConsistent bits of MemorySemantics.
RELEASES = 0x4 | 0x8 | 0x10


def check_convergence(machine: Machine, width: int, expected: int, what: str) -> None:
    """Requires that `expected` lanes are active in each run of `width`, or none."""
    mask = machine.lanes.mask
    counts = np.count_nonzero(mask.reshape(-1, width), axis=1)
    partial = (counts != 0) & (counts != expected)
    if partial.any():
        start = int(partial.argmax()) * width
        run = mask[start : start + width]
        absent = machine.launch.describe(machine.first_invocation + start + int(run.argmin()))
        raise Fault(
            start + int(run.argmax()),
            f"{what} in divergent control flow: only {np.count_nonzero(run)} of {expected} "
            f"invocations reach it together, and {absent} does not",
        )


def fence(registers: Registers, machine: Machine) -> None:
    """Lets the workgroup's next atomic operation publish its accesses so far."""
    machine.fenced[machine.lanes.pick(machine.group_index)] = machine.tick()


def synchronize_atomically(machine: Machine) -> None:
    """Publishes what was fenced, and takes in what others have published."""
    launch, groups = machine.launch, machine.lanes.pick(machine.group_index)
    machine.acquired[groups] = launch.clock
    if np.count_nonzero(machine.fenced):
        if launch.released is None:
            launch.released = np.zeros(math.prod(launch.grid), np.int32)
        launch.released[machine.first_group + groups] = machine.fenced[groups]


def _workgroup_barrier(registers: Registers, machine: Machine) -> None:
    launch, time = machine.launch, machine.tick()
    invocations = math.prod(launch.local_size)
    if machine.lanes.count == machine.groups * invocations:
        machine.settled = time
    else:
        check_convergence(machine, launch.group_lanes, invocations, "barrier")
    machine.workgroup_barrier[machine.lanes.mask] = time


def _subgroup_barrier(registers: Registers, machine: Machine) -> None:
    machine.subgroup_barrier[machine.lanes.mask] = machine.tick()


def _control_barrier(builder: Builder, instruction: Instruction) -> None:
    execution, memory = map(builder.integer, instruction.operands[:2])
    if execution == SUBGROUP:
        builder.uses_subgroups = True
        builder.emit(_subgroup_barrier)
    elif execution != _INVOCATION:
        builder.emit(_workgroup_barrier)
    if memory not in (_WORKGROUP, SUBGROUP, _INVOCATION):
        builder.emit(fence)


HANDLERS: dict[str, Handler] = {
    "OpControlBarrier": _control_barrier,
    "OpMemoryBarrier": lambda builder, instruction: builder.emit(fence),
}
