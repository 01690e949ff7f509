"""Keeps parameters and buffers on the device between calls, and notices when they change.

A tensor's version counter is not enough for that: `weight.data.mul_(2)` does not advance it.
PyTorch's copy-on-write mark is. It sits on the storage, any write through any tensor clears it,
and with no second owner of the memory that copies nothing. Memory that NumPy, a mapped file or
another process can reach takes no mark, so its checksum is taken at each call.
"""

from __future__ import annotations

import threading
from collections.abc import Hashable
from weakref import WeakKeyDictionary

import numpy as np
import torch

from spirvana.frontends.torch.arrays import as_array
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.device import Device

_CHECKSUM_COLUMNS = 509
"""A prime, so that exchanging rows or columns of a weight changes the sums too."""


class _Copies:
    """The device's copies of tensors in one storage."""

    def __init__(self) -> None:
        self.is_marked = False
        self.address = 0
        self.arrays: dict[Hashable, tuple[DeviceArray, Hashable]] = {}


_copies: WeakKeyDictionary[torch.UntypedStorage, _Copies] = WeakKeyDictionary()
_lock = threading.Lock()


def resident_copy(
    tensor: torch.Tensor, device: Device, is_weight: bool, reads_contents: bool
) -> DeviceArray | None:
    """None unless the tensor is a weight, or shares its memory with one that was seen before.

    Without `reads_contents`, memory that takes no mark is judged by its version counter alone.
    """
    storage = tensor.untyped_storage()
    with _lock:
        copies = _copies.get(storage)
        if copies is None:
            if not is_weight:
                return None
            copies = _copies[storage] = _Copies()
        if not tensor.is_contiguous():
            return None
        if copies.is_marked and not _is_still_marked(tensor, storage, copies.address):
            copies.arrays.clear()
            copies.is_marked = False
        key = device, tensor.storage_offset(), tensor.numel(), tensor.dtype
        array, checksum = copies.arrays.get(key, (None, None))
        if array is None or not (copies.is_marked or checksum == _checksum(tensor, reads_contents)):
            array = device.upload(as_array(tensor))
            # Reading the memory for the upload has cleared the mark, though nothing was written.
            was_marked, copies.is_marked = copies.is_marked, _mark(tensor, storage)
            if was_marked != copies.is_marked:
                copies.arrays.clear()
            copies.address = torch._C._data_address(tensor)
            copies.arrays[key] = (
                array,
                None if copies.is_marked else _checksum(tensor, reads_contents),
            )
    return array if array.shape == tensor.shape else array.reshape(tuple(tensor.shape))


def _mark(tensor: torch.Tensor, storage: torch.UntypedStorage) -> bool:
    # PyTorch fixes the size of a storage once NumPy has a view of it.
    if not storage.resizable():
        return False
    try:
        torch._lazy_clone(tensor.detach())
    except RuntimeError:  # The memory is not from PyTorch's own allocator.
        return False
    return bool(torch._C._is_cow_tensor(tensor))


def _is_still_marked(tensor: torch.Tensor, storage: torch.UntypedStorage, address: int) -> bool:
    is_marked = torch._C._is_cow_tensor(tensor) and storage.resizable()
    return bool(is_marked and torch._C._data_address(tensor) == address)


def _checksum(tensor: torch.Tensor, reads_contents: bool) -> Hashable:
    version = None if tensor.is_inference() else tensor._version
    if not reads_contents:
        return version, torch._C._data_address(tensor)
    data = as_array(tensor).reshape(-1).view(np.uint8)
    whole = len(data) - len(data) % (8 * _CHECKSUM_COLUMNS)
    sums = data[:whole].view(np.uint64).reshape(-1, _CHECKSUM_COLUMNS).sum(axis=0)
    return version, sums.tobytes(), data[whole:].tobytes()
