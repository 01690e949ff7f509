"""Arrays in device memory."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from spirvana.runtime.devices.assertions import Watch
    from spirvana.runtime.devices.device import Device
    from spirvana.runtime.devices.pool import Lease


class ArrayType(NamedTuple):
    """Where an array lives and what it holds. `key` says the same, and hashes faster."""

    device: Device
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    nbytes: int
    key: str


def array_type(device: Device, dtype: np.dtype[Any], shape: tuple[int, ...]) -> ArrayType:
    key = f"{id(device)} {dtype.num} {dtype.itemsize} {shape}"
    return ArrayType(device, dtype, shape, math.prod(shape) * dtype.itemsize, key)


class DeviceArray:
    """A row-major array on a device. `np.asarray` waits for it and copies it to the host."""

    __slots__ = ("__weakref__", "_failures", "_lease", "_type", "_watch")

    def __init__(self, type: ArrayType, lease: Lease, watch: Watch | None = None) -> None:
        self._type = type
        self._lease = lease
        # The assertions of the call that made this array.
        self._watch = watch
        self._failures = watch.failures if watch else ()

    @property
    def device(self) -> Device:
        return self._type.device

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._type.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._type.shape

    @property
    def ndim(self) -> int:
        return len(self._type.shape)

    @property
    def size(self) -> int:
        return math.prod(self._type.shape)

    @property
    def nbytes(self) -> int:
        return self._type.nbytes

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot reach the host without a copy")
        return np.asarray(self.device._download(self), dtype)

    def __reduce__(self) -> Any:
        raise TypeError("a device array cannot be pickled or copied; use np.asarray(array)")

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device.name!r})"
