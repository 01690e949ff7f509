"""Finds accesses to shared memory that nothing orders.

Each cell of a memory remembers, for each kind of access, the range of invocations that made the
latest such accesses and when. Subgroups and workgroups are ranges of invocations too, so the two
ends of that range tell which barrier would order those accesses before a new one.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

import numpy as np

from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.ordering import Covers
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
_UNCOVERED = {
    Covers.WORKGROUP_MEMORY: "lacks the memory semantics WorkgroupMemory",
    Covers.BUFFERS: "lacks the memory semantics UniformMemory (in GLSL, call "
    "memoryBarrierBuffer() before it, or memoryBarrierImage() for an image)",
}


class Span(NamedTuple):
    """Bounds some accesses by their byte offsets. Most checks end at finding two spans apart."""

    start: int
    end: int

    def overlaps(self, other: Span) -> bool:
        return self.start < other.end and other.start < self.end

    def union(self, other: Span) -> Span:
        return Span(min(self.start, other.start), max(self.end, other.end))


class MemoryAccess(NamedTuple):
    """`size` bytes at each address. Both arrays have a column for each active lane."""

    machine: Batch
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

    def may_concern(self, access: MemoryAccess, settled: int) -> bool:
        return self.latest > settled and self.span.overlaps(access.span)

    def unordered(
        self, access: MemoryAccess, cells: Array, covers: Covers, at_barriers: Covers
    ) -> Array | None:
        """Which cells have accesses that are not ordered before their lane's. None if none."""
        machine, lanes = access.machine, access.lanes
        time = self.time.take(cells)
        if not np.count_nonzero(time):
            return None
        first, last = self.first.take(cells), self.last.take(cells)
        own = machine.invocations.take(lanes)
        unordered = (time != 0) & ((first != own) | (last != own))
        for width, times in machine.ordering.barriers.items():
            if not np.count_nonzero(unordered):
                return None
            start, barrier = own - own % width, times[at_barriers].take(lanes)
            unordered &= (first < start) | (last >= start + width) | (time > barrier)
        if machine.launch.released is not None:
            unordered &= ~machine.ordering.handed_over(covers, first, last, time, lanes)
        return unordered if np.count_nonzero(unordered) else None

    def record(self, access: MemoryAccess, cells: Array, concurrent: Array | None) -> None:
        """Keeps the `concurrent` accesses beside the new ones, and forgets the others."""
        own = np.broadcast_to(access.machine.invocations.take(access.lanes), cells.shape)
        first = last = own
        if concurrent is not None:
            first = np.where(concurrent, np.minimum(own, self.first.take(cells)), own)
            last = np.where(concurrent, np.maximum(own, self.last.take(cells)), own)
        cells, first, last = cells.ravel(), first.ravel(), last.ravel()
        self.first[cells], self.last[cells] = first, last
        if access.kind is not Kind.WRITE:  # Lanes may share a cell.
            np.minimum.at(self.first, cells, first)
            np.maximum.at(self.last, cells, last)
        self.time[cells] = self.latest = access.time
        self.note[cells] = access.note


class RaceDetector:
    """Watches one memory for one dispatch, or for one batch if each workgroup has its own."""

    def __init__(self, size: int, cell_size: int, per_workgroup: bool) -> None:
        self.writes_may_overlap = False
        self._cell_size = cell_size
        self._cell_count = -(-size // cell_size)
        self._covers = Covers.WORKGROUP_MEMORY if per_workgroup else Covers.BUFFERS
        # The cells that an atomic updated after a fence.
        self._announcing: Array | None = None
        self._histories: dict[Kind, _History] = {}
        # Reads matter only to a later write, and a barrier usually comes first.
        self._backlog: list[MemoryAccess] = []
        self._backlog_cells = 0
        self._backlog_span = Span(0, 0)

    def synchronize(self, access: MemoryAccess, reads: bool) -> None:
        """Passes fenced accesses on through the cells of an atomic operation."""
        ordering, cells = access.machine.ordering, access.addresses[0] // self._cell_size
        if access.kind is not Kind.ATOMIC_READ:
            announces = ordering.release(access.machine.lanes.mask)
            if announces is not None:
                if self._announcing is None:
                    self._announcing = np.zeros(self._cell_count, bool)
                self._announcing[cells[announces[access.lanes]]] = True
        if reads and self._announcing is not None:
            ordering.acquire(access.lanes[self._announcing[cells]])

    def check(self, access: MemoryAccess, name: str) -> None:
        """Reports the access if it races, and remembers it."""
        machine = access.machine
        settled = machine.ordering.settled if self._covers is Covers.WORKGROUP_MEMORY else 0
        if self._backlog and self._backlog[-1].time <= settled:
            self._backlog, self._backlog_cells = [], 0
        if Kind.READ in _CONFLICTS[access.kind] and self._backlog_span.overlaps(access.span):
            self._catch_up(settled)
        for kind in _CONFLICTS[access.kind]:
            if self.writes_may_overlap and kind is access.kind:
                continue
            history = self._histories.get(kind)
            if history and history.may_concern(access, settled):
                self._check_against(access, name, kind)
        if access.kind is not Kind.READ:
            cells = self._record(access, settled)
            if access.kind is Kind.WRITE and not self.writes_may_overlap:
                self._check_own_lanes(access, name, cells)
            return
        self._backlog_span = self._backlog_span.union(access.span) if self._backlog else access.span
        self._backlog.append(access)
        self._backlog_cells += access.addresses.size + machine.size
        if self._backlog_cells > _BACKLOG_CELLS or len(self._backlog) > _BACKLOG_LENGTH:
            self._catch_up(settled)

    def _cells(self, access: MemoryAccess) -> Array:
        cells = access.addresses // self._cell_size
        if access.size <= self._cell_size:
            return cells
        return np.concatenate([cells + i for i in range(access.size // self._cell_size)])

    def _catch_up(self, settled: int) -> None:
        for access in self._backlog:
            self._record(access, settled)
        self._backlog, self._backlog_cells = [], 0

    def _record(self, access: MemoryAccess, settled: int) -> Array:
        if access.kind not in self._histories:
            self._histories[access.kind] = _History(self._cell_count)
        history, cells = self._histories[access.kind], self._cells(access)
        concurrent = None
        if access.kind is not Kind.WRITE and history.may_concern(access, settled):
            concurrent = self._unordered(access, access.kind, cells)
        history.span = history.span.union(access.span) if history.latest > settled else access.span
        history.record(access, cells, concurrent)
        return cells

    def _unordered(self, access: MemoryAccess, earlier: Kind, cells: Array) -> Array | None:
        # A read leaves nothing to make visible, so any barrier orders it.
        is_read = earlier in (Kind.READ, Kind.ATOMIC_READ)
        at_barriers = Covers.EXECUTION if is_read else self._covers
        return self._histories[earlier].unordered(access, cells, self._covers, at_barriers)

    def _check_against(self, access: MemoryAccess, name: str, earlier: Kind) -> None:
        cells = self._cells(access)
        racing = self._unordered(access, earlier, cells)
        if racing is not None:
            access.machine.report(self._race(access, name, earlier, cells, racing))

    def _check_own_lanes(self, access: MemoryAccess, name: str, cells: Array) -> None:
        """After a write is recorded, each of its cells names just one of the lanes."""
        own = access.machine.invocations.take(access.lanes)
        racing = self._histories[Kind.WRITE].first.take(cells) != own
        if np.count_nonzero(racing):
            access.machine.report(self._race(access, name, Kind.WRITE, cells, racing))

    def _race(
        self, access: MemoryAccess, name: str, earlier: Kind, cells: Array, racing: Array
    ) -> Fault:
        machine, history = access.machine, self._histories[earlier]
        launch = machine.launch
        column, row = np.argwhere(racing.T)[0]
        cell, lane = cells[row, column], int(access.lanes[column])
        own, ends = machine.first_invocation + lane, (history.first[cell], history.last[cell])
        other = max(map(int, ends), key=lambda end: abs(end - own))
        barrier = machine.ordering.barriers.get(launch.group_lanes)
        if own // launch.group_lanes != other // launch.group_lanes:
            reason = "workgroups run in no set order"
        elif barrier is not None and history.time[cell] <= barrier[Covers.EXECUTION, lane]:
            reason = f"the barrier between them {_UNCOVERED[self._covers]}"
        else:
            reason = "no barrier lies between them"
        site = launch.notes[history.note[cell] - 1].site
        return Fault(
            lane,
            f"race on {name}: this {access.kind.value} conflicts with the {earlier.value} at "
            f"{site} by {launch.describe(other)}, and {reason}",
            "race",
            site.instruction.offset,
        )
