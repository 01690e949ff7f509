"""Arrays in device memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spirvana.errors import InvalidError
from spirvana.runtime.devices.engine import Engine
from spirvana.runtime.devices.host_arrays import DLPACK_HOST, bytes_of, to_dlpack
from spirvana.runtime.devices.pool import Lease


class ArrayHome(Protocol):
    """What an array knows of its `Device`."""

    engine: Engine

    @property
    def name(self) -> str: ...

    def synchronize(self) -> None: ...


class DeviceArrayType(NamedTuple):
    """Where an array lives and what it holds. `key` says the same, and hashes faster.

    `kind` is like `key`, but has only the shape's rank.
    """

    device: ArrayHome
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    nbytes: int
    key: str
    kind: str

    def resized(self, shape: tuple[int, ...]) -> DeviceArrayType:
        """With other sizes, of the same rank."""
        device, dtype, _, _, _, kind = self
        nbytes = math.prod(shape) * dtype.itemsize
        return DeviceArrayType(device, dtype, shape, nbytes, f"{kind} {shape}", kind)


def array_type(device: ArrayHome, dtype: np.dtype[Any], shape: tuple[int, ...]) -> DeviceArrayType:
    kind = f"{id(device)} {dtype.num} {dtype.itemsize} {len(shape)}"
    return DeviceArrayType(
        device, dtype, shape, math.prod(shape) * dtype.itemsize, f"{kind} {shape}", kind
    )


class DeviceArray:
    """A row-major array on a device. `np.asarray` waits for it and copies it to the host.

    `array_type`, `lease` and `byte_offset` are for the rest of the runtime.
    """

    __slots__ = ("__weakref__", "array_type", "lease")
    byte_offset = 0

    def __init__(self, array_type: DeviceArrayType, lease: Lease) -> None:
        self.array_type = array_type
        self.lease = lease

    @property
    def device(self) -> ArrayHome:
        return self.array_type.device

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.array_type.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array_type.shape

    @property
    def ndim(self) -> int:
        return len(self.array_type.shape)

    @property
    def size(self) -> int:
        return math.prod(self.array_type.shape)

    @property
    def nbytes(self) -> int:
        return self.array_type.nbytes

    @property
    def address(self) -> int:
        """The buffer device address of the first element. It is good while the array lives."""
        engine = self.device.engine
        with engine.lock:
            end = self.byte_offset + self.nbytes
            return engine.backend.address(self.lease.memory, end) + self.byte_offset

    def reshape(self, *shape: int | Sequence[int]) -> DeviceArray:
        """The same memory in another shape, in which one size may be -1."""
        try:
            # An array without memory lets NumPy apply its rules.
            sizes = np.broadcast_to(False, self.size).reshape(*shape).shape  # type: ignore[arg-type]
        except (TypeError, ValueError) as error:
            raise InvalidError(f"cannot reshape an array of shape {self.shape}: {error}") from None
        return self._view(sizes, 0)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a device array of rank 0 has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        """True whatever its length, as for any object. Its values are not on the host."""
        return True

    def __getitem__(self, rows: int | slice) -> DeviceArray:
        """A view of one row, or of consecutive rows."""
        if not self.shape:
            raise IndexError("a device array of rank 0 has no rows")
        count, row_shape = self.shape[0], self.shape[1:]
        row_size = math.prod(row_shape) * self.dtype.itemsize
        if isinstance(rows, slice) and rows.step in (None, 1):
            chosen = range(count)[rows]
            return self._view((len(chosen), *row_shape), chosen.start * row_size)
        if not isinstance(rows, int | np.integer) or isinstance(rows, bool):
            raise InvalidError(
                f"a device array takes an integer, or a slice of step 1, but got {rows!r:.80}"
            )
        if not -count <= rows < count:
            raise IndexError(f"row {rows} is out of bounds of a device array of {count} rows")
        return self._view(row_shape, operator.index(rows) % count * row_size)

    def _view(self, shape: tuple[int, ...], offset: int) -> DeviceArray:
        view_type = array_type(self.device, self.dtype, shape)
        if type(self) is DeviceArray and view_type.nbytes == self.nbytes:
            return DeviceArray(view_type, self.lease)
        return DeviceSlice(view_type, self.lease, self.byte_offset + offset)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot reach the host without a copy")
        host, engine = np.empty(self.shape, self.dtype), self.device.engine
        with engine.lock:
            engine.download(self.lease, self.byte_offset, host)
        return np.asarray(host, dtype)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        """Exports a copy on the host."""
        if copy is False:
            raise BufferError("a device array cannot reach the host without a copy")
        return to_dlpack(np.asarray(self), options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_HOST

    def __reduce__(self) -> Any:
        raise TypeError("a device array cannot be pickled or copied; use np.asarray(array)")

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device.name!r})"


def download_all(arrays: Sequence[DeviceArray]) -> list[NDArray[Any]]:
    """As `np.asarray` of each, but with few waits. They must be on one device."""
    hosts = [np.empty(array.shape, array.dtype) for array in arrays]
    if arrays:
        engine = arrays[0].device.engine
        pairs = [(array, host) for array, host in zip(arrays, hosts, strict=True) if host.nbytes]
        with engine.lock:
            engine.backend.read_all(
                [(a.lease.memory, a.byte_offset, bytes_of(h)) for a, h in pairs]
            )
            for array in arrays:
                engine.assertions.check(array.lease.doubt())
    return hosts


class DeviceSlice(DeviceArray):
    """A part of another array's memory. Kernels bind whole memories, so calls treat it apart."""

    __slots__ = ("byte_offset",)

    def __init__(self, array_type: DeviceArrayType, lease: Lease, byte_offset: int) -> None:
        super().__init__(array_type, lease)
        self.byte_offset = byte_offset
