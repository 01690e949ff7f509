"""The state of the batch of workgroups that runs in lock step."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from spirvana.runtime.sim.grid import GridState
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

Step: TypeAlias = Callable[[Registers, "Batch"], None]


class Batch:
    """A batch of whole workgroups. Steps compute in all lanes, but only `lanes` are active."""

    def __init__(self, launch: GridState, first_group: int, groups: int) -> None:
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
        self.tolerated: list[Fault] = []  # The current step's faults that do not end the run.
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
        unreported = component.cause != 0
        while (lane := self.lanes.find(unreported)) is not None:
            cause = at(component.cause, lane)
            text, site = self.launch.notes[cause - 1]
            check = "uninitialized" if "uninitialized" in text else "undefined"
            message = f"an undefined value reaches {use}: {text} at {site}"
            self.report(Fault(lane, message, check, site.instruction.offset))
            unreported = unreported & (component.cause != cause)
        return component.data

    def report(self, fault: Fault) -> None:
        """Raises the fault, unless the run is to go on after it."""
        if not self.launch.policy.tolerates(fault.check):
            raise fault
        self.tolerated.append(fault)

    def poison(self, data: Array, cause: Array) -> Component:
        """Makes a result. Only the active lanes matter in one."""
        if self.lanes.find(cause != 0) is None:
            return data
        return Poisoned(data, cause)
