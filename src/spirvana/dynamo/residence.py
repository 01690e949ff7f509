"""Keeps parameters and buffers on the device between calls, and notices when they change.

A tensor's version counter is not enough for that: `weight.data.mul_(2)` does not advance it.
PyTorch's copy-on-write mark is. It sits on the storage, any write through any tensor clears it,
and with no second owner of the memory that copies nothing. Memory that NumPy, a mapped file or
another process can reach takes no mark, so its checksum is taken at each call. Some of PyTorch's
kernels clear the mark although they only read, and then the checksum decides too.
"""

from __future__ import annotations

import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch

from spirvana.frontends.torch.arrays import as_array
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.device import Device

_CHECKSUM_COLUMNS = 509
"""A prime, so that exchanging rows or columns of a weight changes the sums too."""


class _Copy(NamedTuple):
    array: DeviceArray
    version: Hashable
    checksum: Hashable | None


class _Storage:
    """The device's copies of the tensors in one storage."""

    def __init__(self) -> None:
        self.copies: dict[Hashable, _Copy] = {}
        self.current: set[Hashable] = set()  # The copies that were right when the mark was set.
        self.address = 0


_storages: WeakKeyDictionary[torch.UntypedStorage, _Storage] = WeakKeyDictionary()
_lock = threading.Lock()


def resident_copy(
    tensor: torch.Tensor, device: Device, is_weight: bool, reads_contents: bool
) -> DeviceArray | None:
    """None unless the tensor is a weight, or shares its memory with one that was seen before.

    Without `reads_contents`, memory that takes no mark is judged by its version counter alone.
    """
    storage = tensor.untyped_storage()
    with _lock:
        known = _storages.get(storage)
        if (known is None and not is_weight) or not tensor.is_contiguous():
            return None
        if known is None:
            known = _storages[storage] = _Storage()
        if not (_is_marked(tensor, storage) and torch._C._data_address(tensor) == known.address):
            known.current.clear()
        key = device, tensor.storage_offset(), tensor.numel(), tensor.dtype
        if key not in known.current:
            can_be_marked = _mark(tensor, storage)
            copy = known.copies.get(key)
            known.copies[key] = _refreshed(copy, tensor, device, can_be_marked, reads_contents)
            # Reading the memory has cleared the mark again.
            if can_be_marked and _mark(tensor, storage):
                known.current.add(key)
                known.address = torch._C._data_address(tensor)
        array = known.copies[key].array
    return array if array.shape == tensor.shape else array.reshape(tuple(tensor.shape))


def _refreshed(
    copy: _Copy | None,
    tensor: torch.Tensor,
    device: Device,
    can_be_marked: bool,
    reads_contents: bool,
) -> _Copy:
    version = torch._C._data_address(tensor), None if tensor.is_inference() else tensor._version
    is_being_trained = copy is not None and copy.version != version
    if can_be_marked and is_being_trained:
        return _Copy(device.upload(as_array(tensor)), version, None)  # It will change again.
    checksum = _checksum(tensor) if can_be_marked or reads_contents else "unread"
    if copy is not None and (copy.version, copy.checksum) == (version, checksum):
        return copy
    return _Copy(device.upload(as_array(tensor)), version, checksum)


def _mark(tensor: torch.Tensor, storage: torch.UntypedStorage) -> bool:
    if storage.resizable():
        with suppress(RuntimeError):  # The memory is not from PyTorch's own allocator.
            torch._lazy_clone(tensor.detach())
    return _is_marked(tensor, storage)


def _is_marked(tensor: torch.Tensor, storage: torch.UntypedStorage) -> bool:
    # PyTorch fixes the size of a storage once NumPy has a view of it.
    return bool(storage.resizable() and torch._C._is_cow_tensor(tensor))


def _checksum(tensor: torch.Tensor) -> Hashable:
    """The sums of 64-bit words by column and by row. Changes rarely cancel in both."""
    data = as_array(tensor).reshape(-1).view(np.uint8)
    whole = len(data) - len(data) % (8 * _CHECKSUM_COLUMNS)
    words = data[:whole].view(np.uint64).reshape(-1, _CHECKSUM_COLUMNS)
    return words.sum(axis=0).tobytes(), words.sum(axis=1).tobytes(), data[whole:].tobytes()
