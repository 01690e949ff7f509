"""Keeps parameters and buffers on the device between calls, and notices when they change.

A tensor's version counter is not enough for that: `weight.data.mul_(2)` does not advance it.
PyTorch's copy-on-write mark is. It sits on the storage, any write through any tensor clears it,
and with no second owner of the memory that copies nothing. Handing out a NumPy or DLPack view
clears it too, but writing through an older view does not. So the mark is set only while nothing
else refers to the memory. Without a mark the checksum decides, at each call.
"""

from __future__ import annotations

import threading
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch

from spirvana.frontends.torch.arrays import as_array
from spirvana.frontends.torch.checksum import checksum
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.device import Device

_OWN_STORAGE_REFERENCES = 2  # That of the tensor, and that of the storage's Python object.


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


class Residence(NamedTuple):
    """How one program finds its weights on its device."""

    device: Device
    checksums_shared: bool  # Otherwise, nothing is taken to write to memory that is shared.
    caller_references: int  # How many references to an argument PyTorch holds during a call.

    def copy_of(
        self, tensor: torch.Tensor, order: list[int] | None, is_weight: bool
    ) -> DeviceArray | None:
        """The tensor with its axes in `order`.

        None unless it is a weight, or shares its memory with one that was seen before.
        """
        storage = tensor.untyped_storage()
        if not (is_weight or storage in _storages) or tensor.is_conj() or tensor.is_neg():
            return None
        may_mark = not self.checksums_shared or self._is_only_holder(tensor, storage)
        stored = tensor.permute(order) if order else tensor
        if not stored.is_contiguous():
            return None
        with _lock:
            known = _storages.setdefault(storage, _Storage())
            if not (_is_marked(tensor) and torch._C._data_address(tensor) == known.address):
                known.current.clear()
            key = self.device, stored.storage_offset(), stored.numel(), stored.dtype
            if key not in known.current:
                can_be_marked = may_mark and _mark(tensor)
                self._refresh(known.copies, key, stored, can_be_marked)
                # Reading the memory has cleared the mark again.
                if can_be_marked and _mark(tensor):
                    known.current.add(key)
                    known.address = torch._C._data_address(tensor)
            array = known.copies[key].array
        return array if array.shape == stored.shape else array.reshape(tuple(stored.shape))

    def _is_only_holder(self, tensor: torch.Tensor, storage: torch.UntypedStorage) -> bool:
        """A DLPack view holds an alias of the tensor, or the tensor if that wants no gradient."""
        if torch._C._storage_Use_Count(storage._cdata) > _OWN_STORAGE_REFERENCES:
            return False
        return bool(tensor.requires_grad or tensor._use_count() <= 1 + self.caller_references)

    def _refresh(
        self,
        copies: dict[Hashable, _Copy],
        key: Hashable,
        tensor: torch.Tensor,
        can_be_marked: bool,
    ) -> None:
        version = torch._C._data_address(tensor), None if tensor.is_inference() else tensor._version
        is_being_trained = key in copies and copies[key].version != version
        array = as_array(tensor)
        contents: Hashable = None  # One that is trained will change again: its checksum is no use.
        if not (can_be_marked and is_being_trained):
            # Some of PyTorch's kernels clear the mark although they only read.
            contents = checksum(array) if can_be_marked or self.checksums_shared else "unread"
            if key in copies and (copies[key].version, copies[key].checksum) == (version, contents):
                return
        # The old copy goes first, so that the new one gets its memory, which recordings name.
        copies.pop(key, None)
        copies[key] = _Copy(self.device.upload(array), version, contents)


@cache
def references_of_autograd() -> int:
    """How many references to an argument autograd holds while it calls a forward graph."""
    counts = []

    class Probe(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(_: Any, frozen: torch.Tensor) -> None:
            counts.append(frozen._use_count())

    Probe.apply(torch.empty(0, device="cpu"))
    return int(counts[0] - 1)


def _mark(tensor: torch.Tensor) -> bool:
    if tensor.untyped_storage().resizable():
        with suppress(RuntimeError):  # The memory is not from PyTorch's own allocator.
            torch._lazy_clone(tensor.detach())
    return _is_marked(tensor)


def _is_marked(tensor: torch.Tensor) -> bool:
    # PyTorch fixes the size of a storage once NumPy has a view of it.
    return bool(tensor.untyped_storage().resizable() and torch._C._is_cow_tensor(tensor))
