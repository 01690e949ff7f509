"""Reads a model's file, and the arrays in it or beside it."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from numpy.typing import NDArray

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends.tensors import element_of

_NARROW_INTEGERS = {
    f"{sign}int{width}": ir.IntegerType(width, sign) for sign in ("", "u") for width in (2, 4)
}
_CODES = {name: code for name, code in onnx.TensorProto.DataType.items() if code}


def read_model(path: str) -> onnx.ModelProto:
    """External data stays where it is, until `array_of` asks for it."""
    try:
        return onnx.load_model(path, format="protobuf", load_external_data=False)
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from None
    except DecodeError:
        raise InvalidError(f"{path} is not an ONNX model, or is cut short") from None


def dtype_of(code: int) -> np.dtype[Any]:
    """`code` is a `TensorProto.DataType`."""
    if code not in _CODES.values():
        raise InvalidError(f"{code} is not the number of an element type")
    if code == onnx.TensorProto.STRING:
        raise UnsupportedError("strings are not supported")
    dtype: np.dtype[Any] = onnx.helper.tensor_dtype_to_np_dtype(code)
    return dtype


def element_of_dtype(dtype: np.dtype[Any]) -> ir.Type:
    return _NARROW_INTEGERS.get(dtype.name) or element_of(dtype)


def element_of_code(code: int) -> ir.Type:
    return element_of_dtype(dtype_of(code))


def code_of(element: ir.Type) -> int:
    narrow = [name for name, each in _NARROW_INTEGERS.items() if each is element]
    dtype = np.dtype(narrow[0]) if narrow else ir.numpy_dtype(element)
    return int(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def array_of(tensor: onnx.TensorProto, model_path: str | None) -> NDArray[Any]:
    dtype = dtype_of(tensor.data_type)
    if any(size < 0 for size in tensor.dims):
        raise InvalidError(f"the tensor '{tensor.name}' has a negative size")
    try:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            return _external_array(tensor, dtype, model_path)
        return np.asarray(onnx.numpy_helper.to_array(tensor))
    except (ValueError, TypeError) as error:
        shape = list(tensor.dims)
        message = f"the data of '{tensor.name}' are not {shape} elements of {dtype}: {error}"
        raise InvalidError(message) from None


def sparse_array_of(tensor: onnx.SparseTensorProto, model_path: str | None) -> NDArray[Any]:
    values, places = (array_of(part, model_path) for part in (tensor.values, tensor.indices))
    dense = np.zeros(tuple(tensor.dims), values.dtype)
    try:
        if places.ndim == 1:
            dense.reshape(-1)[places] = values
        else:
            dense[tuple(places.T)] = values
    except (IndexError, ValueError):
        raise InvalidError(f"the indices of '{tensor.values.name}' do not fit it") from None
    return dense


def _external_array(
    tensor: onnx.TensorProto, dtype: np.dtype[Any], model_path: str | None
) -> NDArray[Any]:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    path = _beside(model_path, entries.get("location", ""), tensor.name)
    bits = getattr(element_of_dtype(dtype), "width", 0)
    is_packed = 1 < bits < 8
    count = math.prod(tensor.dims)
    length = -(-count * bits // 8) if is_packed else count * dtype.itemsize
    offset = int(entries.get("offset", 0))
    if offset < 0 or int(entries.get("length", length)) != length:
        raise ValueError(f"they need {length} bytes, and the model says {entries}")
    try:
        if offset + length > path.stat().st_size:
            raise ValueError(f"{path} ends before byte {offset + length}")
        data = np.fromfile(path, np.uint8, length, offset=offset)
    except OSError as error:
        raise InvalidError(f"cannot read '{tensor.name}' from {path}: {error.strerror}") from None
    if is_packed:
        inline = onnx.TensorProto(data_type=tensor.data_type, dims=tensor.dims)
        inline.raw_data = data.tobytes()
        return np.asarray(onnx.numpy_helper.to_array(inline))
    return data.view(dtype).reshape(tuple(tensor.dims))


def _beside(model_path: str | None, location: str, name: str) -> Path:
    """A model must not be able to read other files of its user as its weights.

    A download cache keeps the model and its data as links into one other folder, so where the
    model's own link leads counts as its folder too.
    """
    if model_path is None:
        raise InvalidError(
            f"the data of '{name}' are in the file '{location}', and a ModelProto has no folder; "
            "give the model's path, or load it with its external data"
        )
    folder = Path(os.path.abspath(model_path)).parent
    path = Path(os.path.realpath(folder / location))
    folders = os.path.realpath(folder), os.path.dirname(os.path.realpath(model_path))
    if os.path.isabs(location) or not any(map(path.is_relative_to, folders)):
        raise InvalidError(f"the data of '{name}' are at '{location}', outside the model's folder")
    return path
