"""Typed scalar arithmetic on the host, with MLIR's meaning.

An integer is a Python int in its type's range: signed, but unsigned for `i1` and `uiN`. A float is
a Python float that its type holds exactly.
"""

import math
from collections.abc import Callable, Sequence
from ctypes import c_float
from fractions import Fraction
from struct import Struct
from typing import Any, TypeAlias

import numpy as np

from spirvana.errors import ExecutionError, InvalidError
from spirvana.plan import ITEM_SIZES
from spirvana.plan.operators import OPERATORS
from spirvana.runtime.dtypes import COMPLEX, FLOATS, numpy_dtype
from spirvana.scalars import floats, integers
from spirvana.scalars.dtypes import DTYPES
from spirvana.scalars.integers import signed, unsigned

Scalar: TypeAlias = int | float | complex

_WIDTHS = {name: dtype.width for name, dtype in DTYPES.items()}
_RANGES = {
    dtype: range(-(1 << _WIDTHS[dtype] - 1), 1 << _WIDTHS[dtype] - 1)
    for dtype in ("i8", "i16", "i32", "i64", "index")
}
_CODECS = {"f32": Struct("<f"), "f64": Struct("<d"), "i32": Struct("<i"), "i64": Struct("<q")}


def _round_half_away(x: float) -> float:
    fraction, whole = math.modf(x)
    return whole + math.copysign(1.0, x) if abs(fraction) >= 0.5 else whole


def _fma(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a * b + c) and a and b):
        return a * b + c
    return float(Fraction(a) * Fraction(b) + Fraction(c))


_AS_IN_NUMPY = """
    ceil floor trunc sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh isnan
    isinf isfinite copysign
"""
_INVERSES = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
_MATH: dict[str, Callable[..., Any]] = {
    "absf": abs,
    "powf": np.power,
    "fma": _fma,
    "round": _round_half_away,
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": math.erf,
    "erfc": math.erfc,
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _INVERSES},
}


def convert(value: Any, dtype: str) -> Scalar:
    """Wraps an integer, or rounds a float, to the type."""
    # Host loops spend most of their time here, so the usual cases go without NumPy.
    if type(value) is int and dtype in _RANGES and value in _RANGES[dtype]:
        return value
    if type(value) is float and dtype in ("f32", "f64"):
        return c_float(value).value if dtype == "f32" else value
    if dtype in FLOATS or dtype in COMPLEX:
        if isinstance(value, complex) and dtype in FLOATS:
            raise InvalidError(f"the complex number {value} is used as {dtype}")
        if isinstance(value, int) and not -(2**63) <= value < 2**64:
            value = float(value)
        with np.errstate(all="ignore"):
            rounded = np.array(value).astype(numpy_dtype(dtype))
        return complex(rounded) if dtype in COMPLEX else float(rounded)
    if not isinstance(value, int) and (isinstance(value, complex) or not math.isfinite(value)):
        raise ExecutionError(f"{value} cannot be converted to {dtype}")
    wrap = unsigned if dtype == "i1" or dtype[0] == "u" else signed
    return wrap(int(value), _WIDTHS[dtype])


def to_bytes(value: Scalar, dtype: str) -> bytes:
    """The value as an element in device memory."""
    value = convert(value, dtype)
    if dtype in _CODECS:
        return _CODECS[dtype].pack(value)
    if not isinstance(value, int):
        return np.array(value, numpy_dtype(dtype)).tobytes()
    if dtype == "index" and not -(2**31) <= value < 2**32:
        raise InvalidError(f"the index {value} does not fit the 32 bits that kernels have for one")
    size = ITEM_SIZES[dtype]
    return unsigned(value, 8 * size).to_bytes(size, "little")


def from_bytes(data: bytes | memoryview, dtype: str) -> Scalar:
    """Reads an element of device memory."""
    if dtype in _CODECS:
        return convert(_CODECS[dtype].unpack_from(data)[0], dtype)
    return convert(np.frombuffer(data, numpy_dtype(dtype))[0].item(), dtype)


def apply(op: str, operands: Sequence[Any], dtype: str, operand_dtype: str) -> Scalar:
    """Evaluates one operator."""
    if OPERATORS.get(op) != len(operands):
        raise InvalidError(f"the host has no operator '{op}' with {len(operands)} operands")
    if op == "select":
        return convert(operands[1] if operands[0] else operands[2], dtype)
    if op == "bitcast":
        if ITEM_SIZES[dtype] != ITEM_SIZES[operand_dtype]:
            raise InvalidError(f"bitcast from {operand_dtype} to {dtype} changes the width")
        return from_bytes(to_bytes(operands[0], operand_dtype), dtype)
    on_floats = op not in integers.OPS
    if operand_dtype in COMPLEX or on_floats != (operand_dtype in FLOATS):
        raise InvalidError(f"'{op}' does not apply to {operand_dtype}")
    if on_floats:
        return convert(_apply_to_floats(op, operands, operand_dtype), dtype)
    if not all(isinstance(operand, int) for operand in operands):
        raise InvalidError(f"'{op}' takes integers, but got {', '.join(map(str, operands))}")
    return convert(_apply_to_integers(op, operands, _WIDTHS[operand_dtype]), dtype)


def _apply_to_floats(op: str, operands: Sequence[Any], dtype: str) -> Any:
    if op in floats.OPS:
        return floats.OPS[op](*[convert(operand, dtype) for operand in operands])
    with np.errstate(all="ignore"):
        if op == "fpowi":
            return np.power(convert(operands[0], dtype), convert(operands[1], "f64"))
        return _MATH[op](*[convert(operand, dtype) for operand in operands])


def _apply_to_integers(op: str, operands: Sequence[int], width: int) -> Any:
    try:
        return integers.apply(op, operands, width)
    except ZeroDivisionError:
        raise ExecutionError(f"'{op}' divides {operands[0]} by zero") from None
