"""Which memory can change, and when it does. A lazy tensor must be computed before then."""

from __future__ import annotations

import math
from bisect import bisect_right, insort
from collections import defaultdict
from enum import Enum, auto


class Owner(Enum):
    SCHEDULER = auto()  # The program sees it only as tensors.
    PROGRAM = auto()  # A `memref.alloc` or a global.
    CALLER = auto()  # An argument. The caller may pass one array twice.
    UNKNOWN = auto()  # Any of the last two, such as a memref that a loop carries.


class Memory:
    """One allocation, whatever views there are of it."""

    def __init__(self, owner: Owner, is_restrict: bool = False) -> None:
        self.owner = owner
        self.is_restrict = is_restrict  # The program promises that no other such one is the same.

    def may_alias(self, other: Memory) -> bool:
        owners = {self.owner, other.owner}
        if self is other:
            return True
        if Owner.SCHEDULER in owners or (self.is_restrict and other.is_restrict):
            return False
        return Owner.UNKNOWN in owners or owners == {Owner.CALLER}


class Writes:
    """Times count the tensors of the graph. What the host does falls between two of them."""

    def __init__(self) -> None:
        self.log: list[Memory] = []
        self._times: dict[Memory, list[float]] = defaultdict(list)
        self._shared: dict[Memory, None] = {}  # Those that are not the scheduler's own.

    def record(self, memory: Memory, time: float) -> None:
        self.log.append(memory)
        insort(self._times[memory], time)
        if memory.owner is not Owner.SCHEDULER:
            self._shared[memory] = None

    def next(self, memory: Memory, time: float) -> float:
        """When the memory may first change after `time`; infinity if never."""
        first = math.inf
        for written in [memory] if memory.owner is Owner.SCHEDULER else self._shared:
            if memory.may_alias(written):
                times = self._times[written]
                position = bisect_right(times, time)
                if position < len(times):
                    first = min(first, times[position])
        return first
