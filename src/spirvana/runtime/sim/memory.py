"""Memory: what the invocations share, in bytes, and what each has to itself, in components."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spirvana.runtime.sim.datatypes import round_up
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.races import Kind, MemoryAccess, RaceDetector, Span
from spirvana.runtime.sim.values import (
    UNSIGNED,
    Array,
    Component,
    Fault,
    Poisoned,
    choose,
    join,
    split,
)

# Fresh memory holds NaNs, or -1, so that a result that nothing wrote stands out.
_GARBAGE = 0xFF


class ByteStore:
    """Bytes. `unknown` has a bit set for each bit that was never written; None means no such."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.data: Array = np.empty(round_up(size, 16), np.uint8)
        self.unknown: Array | None = None
        self.discard()

    def discard(self) -> None:
        self.address = 0  # Until somebody asks for one.
        self.addressable = 0  # The bytes that may be reached through it.
        self.data.fill(_GARBAGE)
        self.unknown = np.full(len(self.data), 0xFF, np.uint8)

    def write(self, offset: int, data: Array, unknown: Array | None = None) -> None:
        span = slice(offset, offset + len(data))
        self.data[span] = data
        if self.unknown is None and unknown is not None:
            self.unknown = np.zeros(len(self.data), np.uint8)
        if self.unknown is not None:
            self.unknown[span] = 0 if unknown is None else unknown

    def is_initialized(self, start: int, size: int) -> bool:
        return self.unknown is None or not self.unknown[start : start + size].any()


def is_unwritten(unknown: Array) -> Array:
    """Whether no byte of each scalar is known.

    An integer with some known bytes passes: narrow elements are often read as part of one.
    """
    ones = unknown.dtype.type(int.from_bytes(b"\1" * unknown.itemsize))
    return (unknown - ones) & ~unknown & ones << 7 == 0


@dataclass(eq=False)
class SharedMemory:
    """A buffer's binding, or a workgroup variable.

    An access must start within `used` bytes and end within `size`. `origin` is where each lane's
    copy of a workgroup variable starts, and `start` where a binding does in its allocation. Memory
    that is reached through a buffer address has that `address`.
    """

    name: str
    allocation: ByteStore
    size: int
    used: int
    races: RaceDetector | None = None
    writable: bool = True
    origin: Array | None = None
    initialized: bool = False
    start: int = 0
    address: int = 0

    def locate(
        self,
        machine: Batch,
        kind: Kind,
        offsets: Array,
        size: int,
        note: Array,
        collective: bool = False,
    ) -> tuple[Array, MemoryAccess]:
        """Checks offsets, a row for each scalar of `size` bytes, and returns their addresses.

        A `collective` access is made by the subgroup, and counts as its first lane's.
        """
        lanes = machine.lanes
        active = lanes.pick(offsets) if offsets.shape[1] > 1 else offsets
        span = Span(int(active.min()), int(active.max()) + size)
        if span.start < 0 or span.end > self.used:
            self._check_bounds(machine, kind, lanes.pick(offsets), size, collective)
        if not self.writable and kind not in (Kind.READ, Kind.ATOMIC_READ):
            raise Fault(lanes.first, f"a {kind.value} of {self.name}, which is bound read-only")
        if self.address and np.count_nonzero(active % size):
            lane = int(lanes.indices[(lanes.pick(offsets) % size).any(axis=0).argmax()])
            raise Fault(lane, f"the behaviour is undefined: a misaligned address in {self.name}")
        addresses = offsets if self.origin is None else offsets + self.origin
        if self.start:
            addresses = addresses + self.start
            span = Span(span.start + self.start, span.end + self.start)
        who = lanes.pick(machine.subgroup_start) if collective else lanes.indices
        time = machine.launch.clock
        return addresses, MemoryAccess(
            machine, kind, lanes.pick(addresses), size, span, who, time, note
        )

    def _check_bounds(
        self, machine: Batch, kind: Kind, offsets: Array, size: int, collective: bool
    ) -> None:
        starts = offsets if collective else offsets.min(axis=0)
        outside = (offsets < 0) | (offsets + size > self.size) | (starts >= self.used)
        if outside.any():
            column, row = np.argwhere(outside.T)[0]
            start = int(offsets[row, column])
            strays = np.zeros(machine.size, bool)
            strays[machine.lanes.indices] = outside.any(axis=0)
            raise Fault(
                int(machine.lanes.indices[column]),
                f"{kind.value} out of bounds: {self.name} has {self.used} bytes, "
                f"and this touches bytes {start} to {start + size - 1}",
                "bounds",
                lanes=None if collective else strays,
            )

    def load(
        self, machine: Batch, offsets: Array, size: int, note: Array, collective: bool = False
    ) -> tuple[Array, Array | None]:
        """Returns the scalars as unsigned words and, if any, their bits that nothing wrote."""
        addresses, access = self.locate(machine, Kind.READ, offsets, size, note, collective)
        if self.races:
            self.races.check(access, self.name)
        indices, allocation = addresses // size, self.allocation
        # Clipping keeps the inactive lanes harmless.
        words = allocation.data.view(UNSIGNED[size]).take(indices, mode="clip")
        if self.initialized or allocation.unknown is None:
            return words, None
        unknown = allocation.unknown.view(UNSIGNED[size]).take(indices, mode="clip")
        return words, unknown if np.count_nonzero(unknown) else None

    def store(
        self, machine: Batch, offsets: Array, words: Array, note: Array, collective: bool = False
    ) -> None:
        size = words.itemsize
        _, access = self.locate(machine, Kind.WRITE, offsets, size, note, collective)
        indices, words = access.addresses // size, machine.lanes.pick(words)
        data = self.allocation.data.view(words.dtype)
        if self.races:
            self.races.check(access, self.name)
        data[indices] = words
        if self.allocation.unknown is not None:
            self.allocation.unknown.view(words.dtype)[indices] = 0
        if collective and np.count_nonzero(data.take(indices) != words):
            message = f"race on {self.name}: the stride makes the rows of this matrix overlap"
            machine.report(Fault(machine.lanes.first, message, "race"))


@dataclass(eq=False)
class DescriptorArray:
    """Buffers at one binding, among which the first index of an access chain chooses."""

    elements: list[SharedMemory]


@dataclass(eq=False)
class PrivateMemory:
    """A Function, Private, Input or UniformConstant variable. It holds poison like a register."""

    name: str
    components: list[Component]

    @property
    def used(self) -> int:
        """What bounds a runtime array, as it does in shared memory."""
        return len(self.components)

    def load(self, machine: Batch, offset: Array, count: int) -> list[Component]:
        if not isinstance(offset, np.ndarray) or not offset.ndim:
            return self.components[offset : offset + count]
        groups = _group_lanes(machine, offset)
        if len(groups) == 1:
            return self.load(machine, groups[0][0], count)
        return [self._gather(machine, groups, position) for position in range(count)]

    def _gather(self, machine: Batch, groups: list[tuple[int, Array]], shift: int) -> Component:
        sample, _ = split(self.components[groups[0][0] + shift])
        data, causes = np.zeros(machine.size, sample.dtype), np.zeros(machine.size, np.int32)
        for start, lanes in groups:
            source = self.components[start + shift]
            if type(source) is Poisoned:
                causes[lanes] = source.cause[lanes] if source.cause.ndim else source.cause
                source = source.data
            data[lanes] = source[lanes] if source.ndim else source
        return join(data, causes)

    def store(self, machine: Batch, offset: Array, values: Sequence[Component]) -> None:
        if isinstance(offset, np.ndarray) and offset.ndim:
            groups = _group_lanes(machine, offset)
            if len(groups) > 1:
                for start, _ in groups:
                    self._merge(machine.lanes.mask & (offset == start), start, values)
                return
            offset = groups[0][0]
        if machine.alone:
            self.components[offset : offset + len(values)] = values
        else:
            self._merge(machine.lanes.mask, offset, values)

    def _merge(self, mask: Array, start: int, values: Sequence[Component]) -> None:
        for position, value in enumerate(values, start):
            self.components[position] = choose(mask, value, self.components[position])


def _group_lanes(machine: Batch, offset: Array) -> list[tuple[int, Array]]:
    """Each offset that an active lane has, with those lanes."""
    offsets, lanes = machine.lanes.pick(offset), machine.lanes.indices
    if not np.count_nonzero(offsets != offsets[0]):
        return [(int(offsets[0]), lanes)]
    order = np.argsort(offsets)
    distinct, starts = np.unique(offsets[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(lanes[order], starts[1:]), strict=True))
