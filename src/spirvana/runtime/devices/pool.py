"""Recycles device memory by size class.

The device runs work in order, so a memory can be handed out again while earlier work still uses it.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Protocol
from weakref import WeakSet, WeakValueDictionary

from spirvana.errors import DeviceError
from spirvana.runtime.backend import Backend, Memory, OutOfMemoryError, Recording
from spirvana.runtime.devices.verdicts import Holder, Verdict

_SMALLEST_CLASS = 256


def padded(size: int) -> int:
    """Rounds up to 16 bytes, so that a kernel's widest access stays inside the buffer."""
    return (size + 15) & -16 or 16


class Lease(Holder):
    """Holds a memory, and returns it to its shelf when the last reference goes."""

    __slots__ = ("__weakref__", "memory", "shelf")

    def __init__(self, memory: Memory, shelf: list[Memory]) -> None:
        self.memory = memory
        self.shelf = shelf
        # `Holder.__init__` is spelt out, since each result of each call passes here.
        self.verdict: Verdict | None = None
        self.updated_in_place = False

    def __del__(self) -> None:
        # One atomic step, since the collector may run on any thread and inside any lock.
        try:  # noqa: SIM105  (`suppress` would slow every call down)
            self.shelf.append(self.memory)
        except AttributeError:  # Ctrl-C came during `__init__`.
            pass


class Cache(Protocol):
    """Holds memory that it can do without."""

    def clear(self) -> None: ...


class Pool:
    """The memory of one device. Callers hold the device's lock."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        # These are cleared when the device is full.
        self.caches: WeakSet[Cache] = WeakSet()
        # Finalizers cannot take the lock, so they leave their recordings here.
        self.abandoned: list[Recording] = []
        self._retired: list[Memory] = []
        self._shelves: dict[tuple[int, bool], list[Memory]] = defaultdict(list)
        self._scratch: WeakValueDictionary[tuple[int, int], Lease] = WeakValueDictionary()

    def check_size(self, size: int) -> None:
        """Refuses a buffer past the limit. Callers ask before they copy that much on the host."""
        limit = self._backend.target.max_allocation_size
        if padded(size) > limit:
            raise DeviceError(
                f"a buffer of {size:,} bytes is past the limit of {self._backend.name}, "
                f"{limit:,} bytes (maxMemoryAllocationSize); split the data or use a smaller batch"
            )

    def size_class(self, size: int) -> int:
        """Rounds up by at most a quarter, within the device's limit for one binding."""
        self.check_size(size)
        limit = self._backend.target.max_buffer_size
        if padded(size) > limit:
            return padded(size)
        step = max(_SMALLEST_CLASS, 1 << max(0, size.bit_length() - 3))
        return min(limit, max(step, (size + step - 1) & -step))

    def shelf(self, size: int) -> list[Memory]:
        """The idle memories that can hold `size` bytes."""
        return self._shelves[self.size_class(size), False]

    def lease(self, size: int, *, polled: bool = False) -> Lease:
        """A memory of at least `size` bytes, with undefined contents."""
        capacity = self.size_class(size)
        shelf = self._shelves[capacity, polled]
        return Lease(shelf.pop() if shelf else self._allocate(capacity, polled), shelf)

    def sort_shelves(self) -> None:
        """The next leases then depend only on what is idle, and not on the order of its return.

        A loop whose results die in a changing order then meets its recordings again.
        """
        for shelf in self._shelves.values():
            shelf.sort(key=id)

    def scratch(self, capacity: int, number: int) -> Lease:
        """Memory for intermediate results. All programs share it, since calls never overlap."""
        lease = self._scratch.get((capacity, number))
        if lease is None:
            lease = self._scratch[capacity, number] = self.lease(capacity)
        return lease

    def lease_exactly(self, size: int) -> Lease:
        """For weights and state, which live long: it is not rounded up, and not recycled."""
        self.check_size(size)
        return Lease(self._allocate(padded(size), False), self._retired)

    def release_abandoned(self) -> None:
        """Frees what finalizers have left."""
        while self.abandoned:
            self._backend.release(self.abandoned.pop())
        while self._retired:
            self._backend.free(self._retired.pop())

    def trim(self) -> None:
        """Gives all idle memory back to the device."""
        self.release_abandoned()
        for shelf in self._shelves.values():
            while shelf:
                self._backend.free(shelf.pop())

    def _allocate(self, capacity: int, polled: bool) -> Memory:
        if self._retired:
            self.release_abandoned()
            self._backend.synchronize()  # Only then is the memory free.
        idle = sum(size * len(shelf) for (size, _), shelf in self._shelves.items())
        if idle > self._backend.memory_size // 4:
            self.trim()
        try:
            return self._backend.allocate(capacity, polled=polled)
        except OutOfMemoryError:
            for cache in list(self.caches):
                cache.clear()
            self.trim()
            self._backend.synchronize()
        return self._backend.allocate(capacity, polled=polled)
