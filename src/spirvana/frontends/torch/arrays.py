"""PyTorch's dtypes and tensors as `ir` types and NumPy arrays, and back."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.torch.checksum import checksum

_SAME_WIDTH = {1: torch.uint8, 2: torch.int16}


@cache
def element_of(dtype: torch.dtype) -> ir.Type:
    return tensors.element_of(str(dtype).removeprefix("torch."))


def as_array(tensor: torch.Tensor) -> NDArray[Any]:
    """The tensor's own memory, if it is on the CPU."""
    if tensor.layout is not torch.strided or tensor.is_meta or tensor.is_quantized:
        raise UnsupportedError("a tensor must be dense and have data")
    dtype = ir.numpy_dtype(element_of(tensor.dtype))
    plain = tensor.detach().cpu().resolve_conj().resolve_neg()
    # NumPy itself has no bf16 and no 8-bit floats, so those cross as integers.
    # `Tensor.numpy` would forbid the user to resize the tensor ever after.
    array: NDArray[Any] = np.from_dlpack(plain.view(_SAME_WIDTH.get(dtype.itemsize, plain.dtype)))
    return array.view(dtype)


def as_tensor(array: NDArray[Any], dtype: torch.dtype) -> torch.Tensor:
    """The same memory, whose elements have the width of `dtype`."""
    carrier = {1: np.uint8, 2: np.int16}.get(array.itemsize, array.dtype)
    return torch.from_numpy(array.view(carrier)).view(dtype)


class BorrowedArray(np.ndarray[Any, Any]):
    """A weight in its module's own memory. The runtime checks it before it reads it."""

    check_unchanged: Callable[[], None]

    def __array_finalize__(self, source: Any) -> None:
        if hasattr(source, "check_unchanged"):
            self.check_unchanged = source.check_unchanged


def borrow(name: str, tensor: torch.Tensor) -> BorrowedArray:
    """Writes through `.data` or NumPy do not count as a version, so only a checksum can tell."""
    array = as_array(tensor)

    def check_unchanged() -> None:
        if checksum(array) != first:
            raise InvalidError(
                f"the weight '{name}' has changed since the model was compiled, and is read from "
                "the model's memory; compile again, or compile a copy.deepcopy of the model"
            )

    first, borrowed = checksum(array), array.view(BorrowedArray)
    borrowed.check_unchanged = check_unchanged
    return borrowed
