"""Lets the tensors that a forward graph saves for its backward graph stay on the device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _pytree as pytree

from spirvana.errors import UnsupportedError
from spirvana.runtime.devices.arrays import DeviceArray


class SavedActivation(torch.Tensor):  # type: ignore[misc]
    """A tensor without host memory. Any op of PyTorch's on it, as in a hook, downloads it."""

    array: DeviceArray
    order: list[int] | None
    """The tensor's axes in the order that the array has them, unless that is the same."""
    download: Callable[[], torch.Tensor]

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def of(
        array: DeviceArray,
        order: list[int] | None,
        dtype: torch.dtype,
        device: torch.device,
        download: Callable[[], torch.Tensor],
    ) -> SavedActivation:
        shape = (
            [array.shape[order.index(axis)] for axis in range(array.ndim)] if order else array.shape
        )
        tensor: SavedActivation = torch.Tensor._make_wrapper_subclass(
            SavedActivation, shape, dtype=dtype, device=device
        )
        tensor.array, tensor.order, tensor.download = array, order, download
        return tensor

    @classmethod
    def __torch_dispatch__(cls, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op is torch.ops.aten.detach.default:
            (saved,) = args
            return cls.of(saved.array, saved.order, saved.dtype, saved.device, saved.download)
        if op._schema.is_mutable and isinstance(args[0], cls):
            raise UnsupportedError(f"{op} cannot change a tensor that is saved on the device")
        args, kwargs = pytree.tree_map_only(cls, lambda x: x.download(), (args, kwargs or {}))
        return op(*args, **kwargs)

    def __repr__(self) -> str:
        return repr(self.download())
