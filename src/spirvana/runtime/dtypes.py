"""The plan's element types as NumPy dtypes."""

from functools import cache
from typing import Any

import numpy as np

from spirvana.scalars.dtypes import DTYPES, needs_ml_dtypes

FLOATS = frozenset(name for name, dtype in DTYPES.items() if dtype.kind == "float")
COMPLEX = frozenset(name for name, dtype in DTYPES.items() if dtype.kind == "complex")

_PLAN_NAMES = {dtype.numpy: name for name, dtype in DTYPES.items() if name != "index"}


@cache
def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """How elements of this type lie in device memory."""
    if needs_ml_dtypes(DTYPES[dtype]):
        import ml_dtypes  # noqa: F401 (It teaches NumPy the name.)
    return np.dtype(DTYPES[dtype].numpy)


@cache
def plan_dtype(dtype: np.dtype[Any]) -> str | None:
    """The plan's name for a NumPy dtype, if it has one."""
    return _PLAN_NAMES.get(dtype.name)
