"""The plan's element types as NumPy dtypes."""

from functools import cache
from typing import Any

import numpy as np

_NUMPY_NAMES = {
    "i1": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "ui8": "uint8",
    "ui16": "uint16",
    "ui32": "uint32",
    "ui64": "uint64",
    "index": "int32",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}
_PLAN_NAMES = {numpy: plan for plan, numpy in _NUMPY_NAMES.items() if plan != "index"}

FLOATS = frozenset({"f16", "bf16", "f32", "f64"})
COMPLEX = frozenset({"complex<f32>", "complex<f64>"})


@cache
def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """How elements of this type lie in device memory."""
    if dtype == "bf16":
        import ml_dtypes  # noqa: F401 (It teaches NumPy the name.)
    return np.dtype(_NUMPY_NAMES[dtype])


@cache
def plan_dtype(dtype: np.dtype[Any]) -> str | None:
    """The plan's name for a NumPy dtype, if it has one."""
    return _PLAN_NAMES.get(dtype.name)
