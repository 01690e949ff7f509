"""The buffers of a running plan: allocations, and strided views of them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import InvalidError
from spirvana.plan import ITEM_SIZES
from spirvana.plan.validation import MAX_RANK
from spirvana.runtime.backend import BufferRange, Bytes, Memory
from spirvana.runtime.devices.pool import Lease, padded
from spirvana.runtime.dtypes import numpy_dtype


class Storage:
    """An allocation. Commands name it in place of a memory until it is given one."""

    __slots__ = (
        "dirty",
        "dtype",
        "exact",
        "folded_as",
        "host",
        "lease",
        "number",
        "size",
        "written",
    )

    def __init__(self, size: int, dtype: str | None, lease: Lease | None = None) -> None:
        self.size = size
        self.dtype = dtype
        self.lease = lease
        # Bound without padding, since the shader may ask for its length.
        self.exact = False
        self.written = False
        self.folded_as = ""  # The variable of its `Alloc`, if that is marked as folded.
        self.number = 0  # Given when a plan first asks for it.
        # A copy on the host, and whether the device has yet to receive it.
        self.host: Bytes | None = None
        self.dirty = False

    def whole_range(self) -> BufferRange:
        size = max(self.size, 1) if self.exact else padded(self.size)
        return BufferRange(self, size, self.size, self.dtype)


def memory_of(storage: Storage) -> Memory:
    assert storage.lease is not None
    return storage.lease.memory


def row_major(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) > MAX_RANK:
        raise InvalidError(f"a buffer has rank {len(shape)}; the limit is {MAX_RANK}")
    if any(size < 0 for size in shape) or math.prod(size or 1 for size in shape) >= 2**56:
        raise InvalidError(f"a buffer cannot have the shape {list(shape)}")


class MemRef(NamedTuple):
    """A view of a storage. Strides and the offset count elements."""

    storage: Storage
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def over(storage: Storage, dtype: str, shape: tuple[int, ...]) -> MemRef:
        return MemRef(storage, dtype, shape, row_major(shape))

    @staticmethod
    def new(dtype: str, shape: tuple[int, ...]) -> MemRef:
        check_shape(shape)
        return MemRef.over(Storage(math.prod(shape) * ITEM_SIZES[dtype], dtype), dtype, shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * ITEM_SIZES[self.dtype]

    @property
    def byte_offset(self) -> int:
        return self.offset * ITEM_SIZES[self.dtype]

    @property
    def contiguous(self) -> bool:
        axes = zip(self.shape, self.strides, row_major(self.shape), strict=True)
        return all(size == 1 or stride == dense for size, stride, dense in axes)

    def check_bounds(self) -> None:
        check_shape(self.shape)
        if len(self.strides) != len(self.shape):
            raise InvalidError(f"a view of rank {len(self.shape)} has {len(self.strides)} strides")
        spans = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        lowest = self.offset + sum(span for span in spans if span < 0)
        highest = self.offset + sum(span for span in spans if span > 0)
        count = self.storage.size // ITEM_SIZES[self.dtype]
        if self.nbytes and not 0 <= lowest <= highest < count:
            raise InvalidError(
                f"a view with sizes {list(self.shape)}, strides {list(self.strides)} and offset "
                f"{self.offset} is out of bounds of its buffer of {count} elements"
            )

    def array(self, data: Bytes) -> NDArray[Any]:
        """This view of the storage's bytes."""
        dtype = numpy_dtype(self.dtype)
        if not self.nbytes:
            return np.empty(self.shape, dtype)
        axes = zip(self.shape, self.strides, strict=True)
        strides = [stride * dtype.itemsize if size > 1 else 0 for size, stride in axes]
        return np.ndarray(self.shape, dtype, data.data, self.byte_offset, strides)
