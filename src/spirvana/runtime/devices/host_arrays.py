"""Sees the caller's arrays, from NumPy or through DLPack, as NumPy arrays without a copy."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import InvalidError
from spirvana.runtime.backend import Bytes
from spirvana.runtime.dtypes import numpy_dtype

DLPACK_HOST = (1, 0)
_DL_UINT, _DL_BFLOAT = 1, 4
# Where DLDataType.code lies in each kind of capsule, on a 64-bit host.
_TYPE_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def type_code(capsule: object) -> ctypes.c_uint8:
    """The type code inside a DLPack capsule."""
    name = _capsule_name(capsule)
    return ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _TYPE_CODE_OFFSETS[name])


class _Exporter:
    """Passes a tensor on, with bfloat16 labelled as uint16 because NumPy refuses the former."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self.relabelled = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._tensor.__dlpack__(**options)
        code = type_code(capsule)
        if code.value == _DL_BFLOAT:
            code.value = _DL_UINT
            self.relabelled = True
        return capsule


def to_dlpack(array: NDArray[Any], options: dict[str, Any]) -> Any:
    """The array's DLPack capsule. NumPy makes none for bfloat16, so that goes as uint16."""
    if array.dtype.name != "bfloat16":
        return array.__dlpack__(**options)
    capsule = array.view(np.uint16).__dlpack__(**options)
    type_code(capsule).value = _DL_BFLOAT
    return capsule


def as_array(value: Any, what: str) -> NDArray[Any]:
    """The value as an array, which shares its memory where it has any."""
    try:
        if hasattr(value, "__dlpack__") and not _converts_itself(value):
            exporter = _Exporter(value)
            array = np.from_dlpack(exporter)
            return array.view(numpy_dtype("bf16")) if exporter.relabelled else array
        array = np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidError(f"{what} cannot be read as an array on the host: {error}") from None
    if array.dtype.hasobject or array.dtype.kind in "SUMm":
        raise InvalidError(f"{what} must be an array of numbers, but got {type(value).__name__}")
    return array


def _converts_itself(value: Any) -> bool:
    """NumPy's arrays and ours may have dtypes that DLPack lacks."""
    return isinstance(value, np.ndarray) or hasattr(value, "array_type")


def packed(array: NDArray[Any]) -> NDArray[Any]:
    """The array in row-major order and native byte order."""
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    return np.asarray(array, dtype, order="C")


def bytes_of(array: NDArray[Any]) -> Bytes:
    """The memory of a packed array."""
    return array.reshape(-1).view(np.uint8)
