"""Streams a plan's constants to the device, where programs share those that are equal."""

import math
from collections.abc import Callable, Sequence
from weakref import WeakValueDictionary

import numpy as np

from spirvana.plan import ITEM_SIZES, Constant
from spirvana.runtime.backend import Backend, Bytes, FillWords
from spirvana.runtime.devices.pool import Lease, Pool, padded
from spirvana.runtime.progress import progress

_PIECE_SIZE = 16 << 20
_SAMPLE_SIZE = 1024

Advance = Callable[[float], None]


def size_of(constant: Constant) -> int:
    return math.prod(constant.shape) * ITEM_SIZES[constant.dtype]


def write_constant(backend: Backend, lease: Lease, constant: Constant, advance: Advance) -> None:
    """Needs no more host memory than one piece, also for an element that is repeated."""
    size, data = size_of(constant), np.frombuffer(constant.data, np.uint8)
    is_splat = len(data) < size
    if is_splat and size > _SAMPLE_SIZE and len(data) <= 4:
        word = int.from_bytes(np.resize(data, 4).tobytes(), "little")
        backend.run([FillWords(lease.memory, 0, padded(size), word)])
        advance(size)
        return
    repeated = np.resize(data, min(size, _PIECE_SIZE)) if is_splat else None
    for start in range(0, size, _PIECE_SIZE):
        length = min(_PIECE_SIZE, size - start)
        piece = data[start:] if repeated is None else repeated
        backend.write(lease.memory, start, piece[:length])
        advance(length)


class SharedConstants:
    """The constants on one device that no program changes. Each lives as long as a user of it.

    They are found by content and not by address, since a framework may have changed its weights in
    place between two compilations. A sample of the bytes picks the one candidate, which is then
    compared in full. So weights that are not shared are read only once, to upload them.
    """

    def __init__(self, backend: Backend, pool: Pool) -> None:
        self._backend = backend
        self._pool = pool
        self._by_sample: WeakValueDictionary[tuple[int, int, bytes], Lease] = WeakValueDictionary()

    def place(self, constants: Sequence[Constant]) -> dict[str, Lease]:
        total = sum(map(size_of, constants))
        with progress(f"Uploading {total / 1e6:,.0f} MB of weights", total) as advance:
            return {each.name: self._place(each, advance) for each in constants}

    def _place(self, constant: Constant, advance: Advance) -> Lease:
        size, data = size_of(constant), np.frombuffer(constant.data, np.uint8)
        # An odd step meets each byte of an element in turn.
        sample = data[:: len(data) // _SAMPLE_SIZE | 1].tobytes()
        key = size, len(data), sample
        lease = self._by_sample.get(key)
        if lease and (len(sample) == len(data) or self._holds(lease, data)):
            advance(size)
            return lease
        lease = self._pool.lease_exactly(size)
        write_constant(self._backend, lease, constant, advance)
        self._by_sample[key] = lease
        return lease

    def _holds(self, lease: Lease, data: Bytes) -> bool:
        for start in range(0, len(data), _PIECE_SIZE):
            piece = data[start : start + _PIECE_SIZE]
            held = np.empty_like(piece)
            self._backend.read(lease.memory, start, held)
            if not np.array_equal(held, piece):
                return False
        return True
