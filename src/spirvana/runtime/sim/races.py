"""Finds accesses to shared memory that nothing orders.

Each cell of a memory remembers, for each kind of access, the range of invocations that made the
latest such accesses and when. Subgroups and workgroups are ranges of invocations too, so the two
ends of that range tell which barrier would order those accesses before a new one.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

import numpy as np

from spirvana.runtime.sim.machine import Machine
from spirvana.runtime.sim.values import Array, Fault

# Bounds the reads that wait to be recorded, in cells and in accesses.
_BACKLOG_CELLS = 1 << 22
_BACKLOG_LENGTH = 1 << 12


class Kind(Enum):
    READ = "read"
    WRITE = "write"
    ATOMIC_READ = "atomic read"
    ATOMIC_WRITE = "atomic update"
    # And, or and compare-exchange. Shaders use them to update part of a word, or after a plain
    # read that is only a first guess, so they are not held against plain reads.
    ATOMIC_MERGE = "atomic merge"


_CONFLICTS = {
    Kind.READ: (Kind.WRITE, Kind.ATOMIC_WRITE),
    Kind.WRITE: tuple(Kind),
    Kind.ATOMIC_READ: (Kind.WRITE,),
    Kind.ATOMIC_WRITE: (Kind.READ, Kind.WRITE),
    Kind.ATOMIC_MERGE: (Kind.WRITE,),
}


class Span(NamedTuple):
    """Bounds some accesses by their byte offsets. Most checks end at finding two spans apart."""

    start: int
    end: int

    def overlaps(self, other: Span) -> bool:
        return self.start < other.end and other.start < self.end

    def union(self, other: Span) -> Span:
        return Span(min(self.start, other.start), max(self.end, other.end))


class Access(NamedTuple):
    """`size` bytes at each address. Both arrays have a column for each active lane."""

    machine: Machine
    kind: Kind
    addresses: Array
    size: int
    span: Span
    lanes: Array
    time: int
    note: Array


class _History:
    def __init__(self, cells: int) -> None:
        self.first, self.last, self.time, self.note = np.zeros((4, cells), np.int32)
        self.latest = 0
        self.span = Span(0, 0)  # Of the accesses since the memory last settled.

    def may_concern(self, access: Access, settled: int) -> bool:
        return self.latest > settled and self.span.overlaps(access.span)

    def unordered(self, machine: Machine, cells: Array, lanes: Array) -> Array | None:
        """Which cells have accesses that are not ordered before their lane's. None if none."""
        time = self.time.take(cells)
        if not np.count_nonzero(time):
            return None
        first, last = self.first.take(cells), self.last.take(cells)
        own = machine.invocations.take(lanes)
        unordered = (time != 0) & ((first != own) | (last != own))
        scopes = (
            (machine.launch.group_lanes, machine.workgroup_barrier),
            (machine.launch.subgroup_size, machine.subgroup_barrier),
        )
        for width, barrier in scopes:
            if not np.count_nonzero(unordered):
                return None
            start = own - own % width
            unordered &= (first < start) | (last >= start + width) | (time > barrier.take(lanes))
        return unordered if np.count_nonzero(unordered) else None

    def published(self, machine: Machine, cells: Array, lanes: Array) -> Array:
        """Which cells' accesses were followed by a fence and an atomic, and then by the lane's."""
        launch, time = machine.launch, self.time.take(cells)
        published = time < machine.acquired[machine.group_index[lanes]]
        for end in (self.first, self.last):
            published &= time <= launch.released[end.take(cells) // launch.group_lanes]
        return published

    def record(self, access: Access, cells: Array, concurrent: Array | None) -> None:
        """Keeps the `concurrent` accesses beside the new ones, and forgets the others."""
        own = np.broadcast_to(access.machine.invocations.take(access.lanes), cells.shape)
        first = last = own
        if concurrent is not None:
            first = np.where(concurrent, np.minimum(own, self.first.take(cells)), own)
            last = np.where(concurrent, np.maximum(own, self.last.take(cells)), own)
        cells, first, last = cells.ravel(), first.ravel(), last.ravel()
        self.first[cells], self.last[cells] = first, last
        # Lanes may share a cell.
        np.minimum.at(self.first, cells, first)
        np.maximum.at(self.last, cells, last)
        self.time[cells] = self.latest = access.time
        self.note[cells] = access.note


class RaceDetector:
    """Watches one memory for one dispatch, or for one batch if each workgroup has its own."""

    def __init__(self, size: int, cell_size: int, per_workgroup: bool) -> None:
        self._cell_size = cell_size
        self._cell_count = -(-size // cell_size)
        self._per_workgroup = per_workgroup
        self._histories: dict[Kind, _History] = {}
        # Reads matter only to a later write, and a barrier usually comes first.
        self._backlog: list[Access] = []
        self._backlog_cells = 0
        self._backlog_span = Span(0, 0)

    def check(self, access: Access, name: str, changed: Array | None = None) -> None:
        """Raises if the access races, and remembers it.

        `changed` tells where a write changes memory: writes of one value may overlap.
        """
        machine = access.machine
        settled = machine.settled if self._per_workgroup else 0
        if self._backlog and self._backlog[-1].time <= settled:
            self._backlog, self._backlog_cells = [], 0
        if Kind.READ in _CONFLICTS[access.kind] and self._backlog_span.overlaps(access.span):
            self._catch_up(settled)
        for kind in _CONFLICTS[access.kind]:
            history = self._histories.get(kind)
            if history and history.may_concern(access, settled):
                relevant = changed if kind is Kind.WRITE else None
                self._check_against(access, name, kind, history, relevant)
        if access.kind is not Kind.READ:
            self._record(access, settled)
            return
        self._backlog_span = self._backlog_span.union(access.span) if self._backlog else access.span
        self._backlog.append(access)
        self._backlog_cells += access.addresses.size + machine.size
        if self._backlog_cells > _BACKLOG_CELLS or len(self._backlog) > _BACKLOG_LENGTH:
            self._catch_up(settled)

    def _cells(self, access: Access) -> Array:
        cells = access.addresses // self._cell_size
        if access.size <= self._cell_size:
            return cells
        return np.concatenate([cells + i for i in range(access.size // self._cell_size)])

    def _catch_up(self, settled: int) -> None:
        for access in self._backlog:
            self._record(access, settled)
        self._backlog, self._backlog_cells = [], 0

    def _record(self, access: Access, settled: int) -> None:
        if access.kind not in self._histories:
            self._histories[access.kind] = _History(self._cell_count)
        history, cells = self._histories[access.kind], self._cells(access)
        concurrent = None
        if history.may_concern(access, settled):
            concurrent = self._unordered(access, history, cells)
        history.span = history.span.union(access.span) if history.latest > settled else access.span
        history.record(access, cells, concurrent)

    def _unordered(self, access: Access, history: _History, cells: Array) -> Array | None:
        machine = access.machine
        unordered = history.unordered(machine, cells, access.lanes)
        if unordered is not None and machine.launch.released is not None:
            unordered &= ~history.published(machine, cells, access.lanes)
        return unordered

    def _check_against(
        self, access: Access, name: str, kind: Kind, history: _History, relevant: Array | None
    ) -> None:
        cells = self._cells(access)
        racing = self._unordered(access, history, cells)
        if racing is None:
            return
        if relevant is not None:
            racing &= np.tile(relevant, (len(cells) // len(relevant), 1))
        if not np.count_nonzero(racing):
            return
        column, row = np.argwhere(racing.T)[0]
        cell, lane, machine = cells[row, column], int(access.lanes[column]), access.machine
        ends = (int(history.first[cell]), int(history.last[cell]))
        other = max(ends, key=lambda end: abs(end - machine.first_invocation - lane))
        site = machine.launch.notes[history.note[cell] - 1].site
        raise race(machine, lane, other, name, access.kind, f"the {kind.value} at {site}")


def race(machine: Machine, lane: int, other: int, name: str, kind: Kind, earlier: str) -> Fault:
    launch = machine.launch
    together = (
        machine.first_invocation + lane
    ) // launch.group_lanes == other // launch.group_lanes
    return Fault(
        lane,
        f"race on {name}: this {kind.value} conflicts with {earlier} by {launch.describe(other)}, "
        f"and {'no barrier lies between them' if together else 'workgroups run in no set order'}",
    )
