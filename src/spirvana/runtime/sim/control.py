"""Runs a function's blocks for all lanes at once.

Blocks are numbered so that every construct comes before its merge block, and the earliest block
at which any lanes wait runs next. So lanes that part at a branch meet again at its merge.

Steps set registers in all lanes, active or not. That can only harm a lane that has left a loop
while others go round again, so its values are set aside at the back edge and restored at the merge.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from spirvana.errors import ExecutionError, UnsupportedError
from spirvana.runtime.sim.builder import LoopRange, Slots
from spirvana.runtime.sim.checks import Finding
from spirvana.runtime.sim.grid import Site
from spirvana.runtime.sim.machine import Batch, Step
from spirvana.runtime.sim.module import MALFORMED, located
from spirvana.runtime.sim.values import Array, Component, Fault, Lanes, Registers, choose

Terminator: TypeAlias = Callable[[Registers, Batch, "Frame"], None]


@dataclass(eq=False)
class StepBlock:
    """`sites` has an entry for each step and one for the terminator."""

    steps: list[Step]
    terminator: Terminator
    sites: list[Site]
    instruction_count: int
    is_loop_header: bool


@dataclass(eq=False)
class StepFunction:
    blocks: dict[int, StepBlock]
    parameters: Slots
    results: Slots


class BranchEdge(NamedTuple):
    """A branch, with the moves that its target's OpPhi instructions make."""

    target: int
    phis: Slots
    sources: Slots
    repeats: LoopRange | None


class Frame:
    """One call of a function."""

    def __init__(self, machine: Batch) -> None:
        self.waiting = {0: machine.lanes}
        self.alone = machine.alone
        self.has_returned = False
        self.entered: dict[int, Lanes] = {}  # By loop header, the lanes in the current trip.
        self.set_aside: dict[int, tuple[Array, dict[int, Component]]] = {}  # By merge block.

    def follow(self, edge: BranchEdge, lanes: Lanes, registers: Registers) -> None:
        target, phis, sources, loop = edge
        if loop and loop.escaping and lanes.count != self.entered[target].count:
            self._set_aside(loop, self.entered[target].mask & ~lanes.mask, registers)
        earlier = self.waiting.get(target)
        if phis:
            values = [registers[source] for source in sources]
            for phi, value in zip(phis, values, strict=True):
                registers[phi] = choose(lanes.mask, value, registers[phi]) if earlier else value
        self.waiting[target] = Lanes(earlier.mask | lanes.mask) if earlier else lanes

    def _set_aside(self, loop: LoopRange, leaving: Array, registers: Registers) -> None:
        left, values = self.set_aside.get(loop.end, (leaving, {}))
        for slot in loop.escaping:
            values[slot] = choose(leaving, registers[slot], values.get(slot))
        self.set_aside[loop.end] = (left | leaving, values)

    def restore(self, position: int, registers: Registers) -> None:
        left, values = self.set_aside.pop(position)
        for slot, value in values.items():
            registers[slot] = choose(left, value, registers[slot])


def run(function: StepFunction, registers: Registers, machine: Batch) -> None:
    callers, frame = machine.lanes, Frame(machine)
    was_alone, waiting = machine.alone, frame.waiting
    while waiting:
        position = min(waiting)
        block = function.blocks[position]
        machine.lanes = waiting.pop(position)
        machine.alone = frame.alone and not waiting
        machine.steps_left -= block.instruction_count
        if block.is_loop_header:
            frame.entered[position] = machine.lanes
        done = 0
        try:
            if position in frame.set_aside:
                frame.restore(position, registers)
            for step in block.steps:
                step(registers, machine)
                if machine.tolerated:
                    _collect(machine, block.sites[done])
                done += 1
            if machine.steps_left < 0:
                raise Fault(machine.lanes.first, _out_of_steps(machine.launch.step_limit))
            block.terminator(registers, machine, frame)
            if machine.tolerated:
                _collect(machine, block.sites[done])
        except Fault as fault:
            raise ExecutionError(_describe(machine, fault, block.sites[done])) from None
        except (*MALFORMED, UnsupportedError) as error:
            raise located(error, block.sites[done]) from error
    machine.lanes, machine.alone = callers, was_alone


def _describe(machine: Batch, fault: Fault, site: Site) -> str:
    who = machine.launch.describe(machine.first_invocation + fault.lane)
    return f"kernel '{machine.launch.name}', {who}, at {site}: {fault}"


def _collect(machine: Batch, site: Site) -> None:
    launch = machine.launch
    for fault in machine.tolerated:
        place = (launch.identity, site.instruction.offset, fault.check, fault.origin)
        launch.policy.collect(Finding(fault.check, _describe(machine, fault, site), place))
    machine.tolerated.clear()


def _out_of_steps(limit: int) -> str:
    return (
        f"still running at the step limit of {limit} instructions; if its loops do end, "
        f"raise the limit, as in the device 'sim:steps={limit * 10}'"
    )


def jump(edge: BranchEdge) -> Terminator:
    return lambda registers, machine, frame: frame.follow(edge, machine.lanes, registers)


def branch(condition: int, if_true: BranchEdge, if_false: BranchEdge) -> Terminator:
    def terminator(registers: Registers, machine: Batch, frame: Frame) -> None:
        holds, lanes = machine.require(registers[condition], "a branch"), machine.lanes
        if not holds.ndim:
            frame.follow(if_true if holds else if_false, lanes, registers)
        else:
            _part([(if_true, holds)], if_false, registers, machine, frame)

    return terminator


def switch(selector: int, cases: dict[int, BranchEdge], default: BranchEdge) -> Terminator:
    def terminator(registers: Registers, machine: Batch, frame: Frame) -> None:
        value = machine.require(registers[selector], "a branch")
        if not value.ndim:
            frame.follow(cases.get(int(value), default), machine.lanes, registers)
            return
        present = [case for case in np.unique(machine.lanes.pick(value)).tolist() if case in cases]
        _part(
            [(cases[case], value == case) for case in present], default, registers, machine, frame
        )

    return terminator


def _part(
    choices: Sequence[tuple[BranchEdge, Array]],
    default: BranchEdge,
    registers: Registers,
    machine: Batch,
    frame: Frame,
) -> None:
    """Sends the lanes along the edges whose masks, which do not overlap, hold them."""
    lanes, moves = machine.lanes, []
    rest, count = lanes.mask, lanes.count
    for edge, mask in choices:
        taken = Lanes(mask & lanes.mask)
        if taken.count == lanes.count:
            frame.follow(edge, lanes, registers)
            return
        if taken.count:
            moves.append((edge, taken))
            rest, count = rest ^ taken.mask, count - taken.count
    if count:
        moves.append((default, Lanes(rest) if moves else lanes))
    # A back edge goes last, because it overwrites values that the other edges read.
    for edge, taken in sorted(moves, key=lambda move: -move[0].target):
        frame.follow(edge, taken, registers)


def finish(registers: Registers, machine: Batch, frame: Frame) -> None:
    """Returns from the entry point."""


def give_back(results: Slots, values: Slots) -> Terminator:
    moves = list(zip(results, values, strict=True))

    def terminator(registers: Registers, machine: Batch, frame: Frame) -> None:
        for result, value in moves:
            earlier = registers[result] if frame.has_returned else None
            registers[result] = choose(machine.lanes.mask, registers[value], earlier)
        frame.has_returned, frame.alone = True, False

    return terminator


def unreachable(registers: Registers, machine: Batch, frame: Frame) -> None:
    raise Fault(machine.lanes.first, "the behaviour is undefined: unreachable code is reached")
