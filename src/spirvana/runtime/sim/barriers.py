"""Barriers and fences. Lanes run in lock step, so these only check and keep time."""

import math

import numpy as np

from spirvana.binary import Instruction
from spirvana.runtime.sim.builder import Handler, StepBuilder
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.ordering import Covers
from spirvana.runtime.sim.values import Fault, Registers

# Values of Scope.
_WORKGROUP = 2
SUBGROUP = 3
_INVOCATION = 4
# The Release, AcquireRelease and SequentiallyConsistent bits of MemorySemantics.
_RELEASES = 0x4 | 0x8 | 0x10
# Its bits for storage classes.
_UNIFORM_MEMORY = 0x40
_WORKGROUP_MEMORY = 0x100
_IMAGE_MEMORY = 0x800


def check_convergence(machine: Batch, width: int, expected: int, what: str) -> None:
    """Requires that `expected` lanes are active in each run of `width`, or none."""
    mask = machine.lanes.mask
    counts = np.count_nonzero(mask.reshape(-1, width), axis=1)
    partial = (counts != 0) & (counts != expected)
    if partial.any():
        start = int(partial.argmax()) * width
        run = mask[start : start + width]
        absent = machine.launch.describe(machine.first_invocation + start + int(run.argmin()))
        message = (
            f"{what} in divergent control flow: only {np.count_nonzero(run)} of {expected} "
            f"invocations reach it together, and {absent} does not"
        )
        machine.report(Fault(start + int(run.argmax()), message, "divergence"))


def _covered(scope: int, semantics: int) -> list[Covers]:
    has_buffers = semantics & (_UNIFORM_MEMORY | _IMAGE_MEMORY)
    conditions = {
        Covers.WORKGROUP_MEMORY: semantics & _WORKGROUP_MEMORY,
        Covers.BUFFERS: has_buffers,
        Covers.DEVICE: has_buffers and scope not in (_WORKGROUP, SUBGROUP),
    }
    return [row for row, holds in conditions.items() if holds and scope != _INVOCATION]


def emit_fence(builder: StepBuilder, scope: int, semantics: int) -> None:
    """If the semantics release, a later barrier or atomic can order the accesses so far."""
    covered = _covered(scope, semantics)

    def step(registers: Registers, machine: Batch) -> None:
        machine.ordering.fence(machine.lanes.mask, covered, machine.tick())

    if covered and semantics & _RELEASES:
        builder.emit(step)


def _control_barrier(builder: StepBuilder, instruction: Instruction) -> None:
    execution, scope, semantics = map(builder.integer, instruction.operands)
    covered = _covered(scope, semantics)

    def in_subgroup(registers: Registers, machine: Batch) -> None:
        width = machine.launch.subgroup_size
        machine.ordering.barrier(machine.lanes.mask, width, covered, machine.tick())

    def in_workgroup(registers: Registers, machine: Batch) -> None:
        launch, time = machine.launch, machine.tick()
        invocations = math.prod(launch.local_size)
        if machine.lanes.count != machine.groups * invocations:
            check_convergence(machine, launch.group_lanes, invocations, "barrier")
        elif Covers.WORKGROUP_MEMORY in covered:
            machine.ordering.settled = time
        machine.ordering.barrier(machine.lanes.mask, launch.group_lanes, covered, time)

    if Covers.DEVICE in covered or execution == _INVOCATION:
        emit_fence(builder, scope, semantics)
    if execution != _INVOCATION:
        builder.uses_subgroups |= execution == SUBGROUP
        builder.emit(in_subgroup if execution == SUBGROUP else in_workgroup)


def _memory_barrier(builder: StepBuilder, instruction: Instruction) -> None:
    emit_fence(builder, *map(builder.integer, instruction.operands))


HANDLERS: dict[str, Handler] = {
    "OpControlBarrier": _control_barrier,
    "OpMemoryBarrier": _memory_barrier,
}
