"""The state of one dispatch, and how its messages name instructions and invocations."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from spirvana.binary import Instruction
from spirvana.runtime.sim.checks import Policy
from spirvana.runtime.sim.values import (
    Array,
)

Triple: TypeAlias = tuple[int, int, int]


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
class GridState:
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
    policy: Policy = field(default_factory=Policy)
    identity: Hashable = None
    """Of the kernel, for telling findings apart."""
    opaque: Sequence[tuple[Any, Any]] = ()
    """The binding and the memory of each image and sampler."""
    memory_at: Callable[[int], Any] = lambda base: None
    """Finds the memory that begins at an address."""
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
