"""What orders the accesses of different invocations: barriers, and fences with atomics.

All of it is kept as times, with a column for each lane and a row for each `Covers`.
"""

from __future__ import annotations

import math
from enum import IntEnum

import numpy as np

from spirvana.runtime.sim.grid import GridState
from spirvana.runtime.sim.values import Array


class Covers(IntEnum):
    EXECUTION = 0
    WORKGROUP_MEMORY = 1
    BUFFERS = 2  # For the rest of the workgroup.
    DEVICE = 3  # Buffers, for other workgroups too.


def _latest_in_run(times: Array, width: int) -> Array:
    """Gives each run of `width` lanes its latest time."""
    runs = times.reshape(*times.shape[:-1], -1, width)
    return runs.max(axis=-1).repeat(width, axis=-1)


class Ordering:
    """The state of one batch."""

    def __init__(self, launch: GridState, first_invocation: int, size: int) -> None:
        self._launch = launch
        self._invocations = slice(first_invocation, first_invocation + size)
        self._shape = (len(Covers), size)
        # By the number of lanes that meet at them: up to when barriers order earlier accesses.
        self.barriers: dict[int, Array] = {}
        # Up to when they order workgroup memory for the whole batch.
        self.settled = 0
        self._fenced: Array | None = None
        # Up to when a lane's accesses were fenced and then announced by an atomic update.
        self._released: Array | None = None
        # When a lane last read such an announcement, or learnt of one at a barrier.
        self._acquired: Array | None = None

    def fence(self, mask: Array, covered: list[Covers], time: int) -> None:
        if self._fenced is None:
            self._fenced = np.zeros(self._shape, np.int32)
        for row in covered:
            self._fenced[row][mask] = time

    def barrier(self, mask: Array, width: int, covered: list[Covers], time: int) -> None:
        """Orders what it covers itself, and what was fenced before it."""
        if width not in self.barriers:
            self.barriers[width] = np.zeros(self._shape, np.int32)
        times = self.barriers[width]
        if self._fenced is not None:
            np.maximum(times, _latest_in_run(self._fenced * mask, width) * mask, out=times)
        for row in (Covers.EXECUTION, *covered):
            times[row][mask] = time
        if self._acquired is not None:
            shared = _latest_in_run(self._acquired * mask, width) * mask
            np.maximum(self._acquired, shared, out=self._acquired)

    def release(self, mask: Array) -> Array | None:
        """At an atomic update. Returns which lanes have something to announce, if any may."""
        if self._fenced is None:
            return None
        announced = self._fenced * mask
        for width, times in self.barriers.items():
            # A lane also passes on what its neighbours did before their barrier.
            passed = times * mask
            refenced = self._fenced[Covers.DEVICE] >= passed[Covers.BUFFERS]
            passed[Covers.DEVICE] = np.maximum(
                passed[Covers.DEVICE], passed[Covers.BUFFERS] * refenced
            )
            announced = np.maximum(announced, _latest_in_run(passed, width))
        announced[Covers.EXECUTION] = 0
        earlier = 0 if self._released is None else self._released
        self._released = np.maximum(earlier, announced)
        launch = self._launch
        if launch.released is None:
            launch.released = np.zeros(math.prod(launch.grid) * launch.group_lanes, np.int32)
        launch.released[self._invocations] = self._released[Covers.DEVICE]
        launch.latest_release = max(launch.latest_release, int(announced.max()))
        return announced.any(axis=0)

    def acquire(self, lanes: Array) -> None:
        if self._acquired is None:
            self._acquired = np.zeros(self._shape[1], np.int32)
        self._acquired[lanes] = self._launch.clock

    def handed_over(
        self, covers: Covers, first: Array, last: Array, time: Array, lanes: Array
    ) -> Array:
        """Which accesses, by the invocations `first` to `last`, atomics order before `lanes`."""
        launch, start = self._launch, self._invocations.start
        if self._acquired is None:
            return np.False_
        released = launch.released.take(first)
        if self._released is not None:
            together = first // launch.group_lanes == (start + lanes) // launch.group_lanes
            nearby = self._released[covers].take(first - start, mode="clip")
            released = np.where(together, nearby, released)
        # Of several invocations, it is not known which made the latest access.
        released = np.where(first == last, released, launch.latest_release)
        return (time <= released) & (time < self._acquired.take(lanes))
