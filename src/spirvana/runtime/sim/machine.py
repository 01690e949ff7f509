"""The state of a dispatch, and of the batch of workgroups that runs in lock step."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from spirvana.binary import Instruction
from spirvana.runtime.sim.ordering import Ordering
from spirvana.runtime.sim.values import (
    Array,
    Component,
    Fault,
    Lanes,
    Poisoned,
    Registers,
    at,
)

Triple: TypeAlias = tuple[int, int, int]
Step: TypeAlias = Callable[[Registers, "Machine"], None]


class Site(NamedTuple):
    """An instruction, with its source position if the module has one."""

    instruction: Instruction
    source: str = ""

    def __str__(self) -> str:
        name = self.instruction.name
        if name == "OpExtInst":
            name = self.instruction.operands[1]
        if self.source:
            return f"{self.source} ({name})"
        return f"word {self.instruction.offset} ({name})"


class Note(NamedTuple):
    """What a message says about an instruction. Poison and access histories hold its number."""

    text: str
    site: Site


@dataclass
class Launch:
    """What the batches of one dispatch share.

    Invocations are numbered through the grid, `group_lanes` to a workgroup. That exceeds the
    workgroup's size where the last subgroup is padded with lanes that never run.
    """

    name: str
    grid: Triple
    local_size: Triple
    subgroup_size: int
    group_lanes: int
    notes: list[Note]
    step_limit: int
    clock: int = 1
    """Stamps accesses. It advances at each barrier."""
    released: Array = field(default=None, init=False)
    """Per invocation, up to when its accesses were announced to other workgroups."""
    latest_release: int = 0

    def describe(self, invocation: int) -> str:
        group, local = divmod(invocation, self.group_lanes)
        return (
            f"invocation {unflatten(local, self.local_size)} "
            f"of workgroup {unflatten(group, self.grid)}"
        )


def unflatten(index: Array, sizes: Triple) -> tuple[Array, Array, Array]:
    width, height, _ = sizes
    return index % width, index // width % height, index // (width * height)


class Machine:
    """A batch of whole workgroups. Steps compute in all lanes, but only `lanes` are active."""

    def __init__(self, launch: Launch, first_group: int, groups: int) -> None:
        self.launch = launch
        self.first_group = first_group
        self.groups = groups
        self.size = groups * launch.group_lanes
        self.first_invocation = first_group * launch.group_lanes
        self.invocations = np.arange(self.size, dtype=np.int32) + self.first_invocation
        self.local_index = self.invocations % launch.group_lanes
        self.lanes = Lanes(self.local_index < math.prod(launch.local_size))
        # Whether the inactive lanes have all finished, so that a variable's old value is dead.
        self.alone = True
        self.steps_left = launch.step_limit
        self.ordering = Ordering(launch, self.first_invocation, self.size)

    @cached_property
    def group_index(self) -> Array:
        """Each lane's workgroup, counted within the batch."""
        return np.arange(self.size) // self.launch.group_lanes

    @cached_property
    def subgroup_lane(self) -> Array:
        return np.arange(self.size) % self.launch.subgroup_size

    @cached_property
    def subgroup_start(self) -> Array:
        return np.arange(self.size) - self.subgroup_lane

    def by_subgroup(self, data: Array) -> Array:
        """A row for each subgroup."""
        return self.spread(data).reshape(-1, self.launch.subgroup_size)

    def spread(self, data: Array) -> Array:
        return data if data.ndim else np.full(self.size, data)

    def tick(self) -> int:
        """Ends the current time, and returns it."""
        self.launch.clock += 1
        return self.launch.clock - 1

    def require(self, component: Component, use: str) -> Array:
        """The data of a component, which `use` needs to be defined in the active lanes."""
        if type(component) is not Poisoned:
            return component
        lane = self.lanes.find(component.cause != 0)
        if lane is not None:
            text, site = self.launch.notes[at(component.cause, lane) - 1]
            raise Fault(lane, f"an undefined value reaches {use}: {text} at {site}")
        return component.data

    def poison(self, data: Array, cause: Array) -> Component:
        """Makes a result. Only the active lanes matter in one."""
        if self.lanes.find(cause != 0) is None:
            return data
        return Poisoned(data, cause)
