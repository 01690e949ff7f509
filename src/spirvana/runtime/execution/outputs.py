"""Gives each call of a trace new arrays for its results. A model's caches make dozens of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spirvana.runtime.backend import Memory
from spirvana.runtime.devices.arrays import ArrayHome, DeviceArray, array_type
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.execution.buffers import Storage
from spirvana.runtime.execution.symbols import Symbol, identity, sample

GENEROUS_UP_TO = 16 << 20
"""Up to this size, a buffer whose size varies gets much room to grow."""


class ArrayResult(NamedTuple):
    storage: Storage
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class _Kind:
    """What results of one dtype and shape share: their type, and where their memory comes from."""

    def __init__(self, device: ArrayHome, result: ArrayResult) -> None:
        self._pool = device.engine.pool
        self._most_doubled = min(GENEROUS_UP_TO, device.engine.backend.target.max_buffer_size // 2)
        sizes: Sequence[Any] = result.shape
        self.symbols = [(axis, x.place) for axis, x in enumerate(sizes) if type(x) is Symbol]
        self.type = array_type(device, result.dtype, tuple(map(sample, sizes)))
        self.capacity = -1
        self._find_shelf()

    def resize(self, values: Sequence[Any]) -> None:
        shape = list(self.type.shape)
        for axis, place in self.symbols:
            shape[axis] = values[place]
        self.type = self.type.resized(tuple(shape))
        self._find_shelf()

    def _find_shelf(self) -> None:
        capacity = self.type.nbytes
        # A result that keeps growing needs a new recording whenever it leaves its size class.
        if self.symbols and capacity <= self._most_doubled:
            capacity = 1 << (capacity - 1).bit_length()
        if capacity != self.capacity:
            self.shelf, self.capacity = self._pool.shelf(capacity), capacity


class Outputs:
    def __init__(self, device: ArrayHome, results: Sequence[ArrayResult]) -> None:
        keys = [(result.dtype, *map(identity, result.shape)) for result in results]
        kinds = {key: _Kind(device, x) for key, x in dict(zip(keys, results, strict=True)).items()}
        self._pool = device.engine.pool
        self._kinds = [kinds[key] for key in keys]
        self._varying = [kind for kind in kinds.values() if kind.symbols]
        self._to_sort = list(kinds.values()) if len(results) > 1 else []

    def take(self, values: Sequence[Any], memories: list[Memory]) -> list[DeviceArray]:
        """The arrays for a call with these values of the symbols. Appends their memories."""
        for kind in self._varying:
            kind.resize(values)
        # Then the same idle memories go to the same results, and a recording is found again.
        for kind in self._to_sort:
            kind.shelf.sort(key=id)
        arrays = []
        for kind in self._kinds:
            shelf = kind.shelf
            lease = Lease(shelf.pop(), shelf) if shelf else self._pool.lease(kind.capacity)
            memories.append(lease.memory)
            arrays.append(DeviceArray(kind.type, lease))
        return arrays
