"""Arguments from the command line: files of arrays, and literals."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import InvalidError
from spirvana.plan import ITEM_SIZES, Parameter
from spirvana.runtime.calling.arguments import number
from spirvana.runtime.dtypes import FLOATS, numpy_dtype
from spirvana.runtime.execution.scalars import to_bytes

_LITERAL = re.compile(r"((?:[0-9]{1,18}x)*)([a-z]+[0-9]*(?:<f[0-9]+>)?)(?:=(.*))?", re.DOTALL)
_ARGUMENT_KEY = re.compile(r"(?:arg|arr_)([0-9]{1,9})")
_BOOLEANS = {"true": True, "false": False}


def parse_number(text: str) -> complex:
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    readers: list[Callable[[str], complex]] = [int, partial(int, base=0), float, complex]
    for read in readers:
        with suppress(ValueError):
            return read(text)
    raise InvalidError(f"{text!r} is not a number")


def read_arguments(inputs: Sequence[str], parameters: Sequence[Parameter]) -> list[Any]:
    arguments = [value for text in inputs for value in _read(text)]
    for position, (value, parameter) in enumerate(zip(arguments, parameters, strict=False)):
        # NumPy's file format has no bfloat16, and stores it as two opaque bytes.
        if parameter.dtype == "bf16" and getattr(value, "dtype", None) == np.dtype("V2"):
            arguments[position] = value.view(numpy_dtype("bf16"))
    return arguments


def _read(text: str) -> list[Any]:
    if text.lower().endswith((".npy", ".npz")):
        return _read_file(text)
    literal = _LITERAL.fullmatch(text.strip())
    dtype = literal[2].removeprefix("s") if literal else None
    if literal and dtype in ITEM_SIZES:
        shape = tuple(map(int, literal[1].split("x")[:-1]))
        return [_array(text, shape, dtype, literal[3])]
    try:
        return [parse_number(text)]
    except InvalidError:
        raise InvalidError(
            f"--input {text!r} is no .npy or .npz file, no number, and no literal such as "
            f"2x2xf32=1,2,3,4; the element types are {', '.join(ITEM_SIZES)}"
        ) from None


def _array(text: str, shape: tuple[int, ...], dtype: str, values: str | None) -> NDArray[Any]:
    """One value fills the array, and none stands for zeros."""
    what = f"--input {text[:40]}{'…' * (len(text) > 40)}"
    words = ["0"] if values is None else re.findall(r"[^\s,\[\]]+", values)
    if len(words) not in (1, math.prod(shape)):
        raise InvalidError(f"{what}: expected {math.prod(shape)} values or one, got {len(words)}")
    if dtype in FLOATS:
        # Read as an integer, this would lose its sign.
        words = ["-0.0" if word == "-0" else word for word in words]
    data = b"".join(to_bytes(number(what, dtype, parse_number(word)), dtype) for word in words)
    flat = np.frombuffer(data, numpy_dtype(dtype))
    try:
        return np.full(shape, flat[0]) if len(flat) == 1 else flat.reshape(shape).copy()
    except ValueError as error:
        raise InvalidError(f"{what}: {error}") from None


def _read_file(path: str) -> list[NDArray[Any]]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return [loaded]
        with loaded:
            found = {int(m[1]): key for key in loaded if (m := _ARGUMENT_KEY.fullmatch(key))}
            arrays = [np.asarray(loaded[found[position]]) for position in sorted(found)]
            keys = ", ".join(loaded) or "nothing"
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror or error}") from None
    except Exception as error:  # NumPy lets through whatever its zip and header readers raise.
        raise InvalidError(f"{path} is not a NumPy file of plain arrays: {error}") from None
    if not found or sorted(found) != list(range(len(found))):
        raise InvalidError(f"{path} must hold arg0, arg1, … with no gap, but holds {keys}")
    return arrays
