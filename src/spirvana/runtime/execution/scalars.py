"""Typed scalar arithmetic on the host, with MLIR's meaning.

An integer is a Python int in its type's range: signed, but unsigned for `i1` and `uiN`. A float is
a Python float that its type holds exactly.
"""

import math
import operator
from collections.abc import Callable, Sequence
from ctypes import c_float
from fractions import Fraction
from functools import partial
from struct import Struct
from typing import Any, TypeAlias

import numpy as np

from spirvana.errors import ExecutionError, InvalidError
from spirvana.plan import ITEM_SIZES
from spirvana.plan.operators import FLOAT_RELATIONS, OPERATORS
from spirvana.runtime.dtypes import COMPLEX, FLOATS, numpy_dtype

Scalar: TypeAlias = int | float | complex

_WIDTHS = {dtype: 8 * size for dtype, size in ITEM_SIZES.items()} | {"i1": 1, "index": 64}
_RANGES = {
    dtype: range(-(1 << _WIDTHS[dtype] - 1), 1 << _WIDTHS[dtype] - 1)
    for dtype in ("i8", "i16", "i32", "i64", "index")
}
_CODECS = {"f32": Struct("<f"), "f64": Struct("<d"), "i32": Struct("<i"), "i64": Struct("<q")}
# Python computes these as IEEE 754 does, with no warning.
_QUIET = ("addf", "subf", "mulf", "negf")


def _divide_to_zero(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _divide_up(a: int, b: int) -> int:
    return -(-a // b)


def _round_half_away(x: float) -> float:
    fraction, whole = math.modf(x)
    return whole + math.copysign(1.0, x) if abs(fraction) >= 0.5 else whole


def _extreme(pick: Callable[..., float], keeps_nan: bool, a: float, b: float) -> float:
    if math.isnan(a) or math.isnan(b):
        return math.nan if keeps_nan else (b if math.isnan(a) else a)
    return pick(a, b, key=lambda x: (x, math.copysign(1.0, x)))


def _fma(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a * b + c) and a and b):
        return a * b + c
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def _compare_floats(relation: str, unordered: bool, a: float, b: float) -> bool:
    return unordered if math.isnan(a) or math.isnan(b) else getattr(operator, relation)(a, b)


_ORDERS = ("lt", "le", "gt", "ge")
_ON_SIGNED: dict[str, Callable[..., Any]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": _divide_to_zero,
    "ceildivsi": _divide_up,
    "floordivsi": operator.floordiv,
    "remsi": lambda a, b: a - b * _divide_to_zero(a, b),
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": lambda a, b: a << (b & 63),
    "shrsi": lambda a, b: a >> (b & 63),
    "maxsi": max,
    "minsi": min,
    "absi": abs,
    "cmpi.eq": operator.eq,
    "cmpi.ne": operator.ne,
    **{f"cmpi.s{order}": getattr(operator, order) for order in _ORDERS},
    **dict.fromkeys(("extsi", "trunci", "index_cast", "sitofp"), int),
}
_ON_UNSIGNED: dict[str, Callable[..., Any]] = {
    "divui": operator.floordiv,
    "ceildivui": _divide_up,
    "remui": operator.mod,
    "shrui": lambda a, b: a >> (b & 63),
    "maxui": max,
    "minui": min,
    "ctpop": int.bit_count,
    **{f"cmpi.u{order}": getattr(operator, order) for order in _ORDERS},
    **dict.fromkeys(("extui", "index_castui", "uitofp"), int),
}
_ON_BITS: dict[str, Callable[[int, int], int]] = {
    "ctlz": lambda bits, width: width - bits.bit_length(),
    "cttz": lambda bits, width: (bits & -bits).bit_length() - 1 if bits else width,
}
_AS_IN_NUMPY = """
    ceil floor trunc sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh isnan
    isinf isfinite copysign
"""
_INVERSES = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": np.divide,
    "remf": np.fmod,
    "negf": operator.neg,
    "absf": abs,
    "powf": np.power,
    "fma": _fma,
    "maximumf": partial(_extreme, max, True),
    "minimumf": partial(_extreme, min, True),
    "maxnumf": partial(_extreme, max, False),
    "minnumf": partial(_extreme, min, False),
    "round": _round_half_away,
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": math.erf,
    "erfc": math.erfc,
    "cmpf.true": lambda a, b: True,
    "cmpf.false": lambda a, b: False,
    "cmpf.ord": lambda a, b: not (math.isnan(a) or math.isnan(b)),
    "cmpf.uno": lambda a, b: math.isnan(a) or math.isnan(b),
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _INVERSES},
    **{f"cmpf.o{name}": partial(_compare_floats, name, False) for name in FLOAT_RELATIONS},
    **{f"cmpf.u{name}": partial(_compare_floats, name, True) for name in FLOAT_RELATIONS},
    **dict.fromkeys(("extf", "truncf", "fptosi", "fptoui"), float),
}


def _unsigned(value: int, width: int) -> int:
    return value & ((1 << width) - 1)


def _signed(value: int, width: int) -> int:
    half = 1 << (width - 1)
    return _unsigned(value + half, width) - half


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
    wrap = _unsigned if dtype == "i1" or dtype[0] == "u" else _signed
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
    return _unsigned(value, 8 * size).to_bytes(size, "little")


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
    on_floats = op in _ON_FLOATS or op == "fpowi"
    if operand_dtype in COMPLEX or on_floats != (operand_dtype in FLOATS):
        raise InvalidError(f"'{op}' does not apply to {operand_dtype}")
    if on_floats:
        return convert(_apply_to_floats(op, operands, operand_dtype), dtype)
    if not all(isinstance(operand, int) for operand in operands):
        raise InvalidError(f"'{op}' takes integers, but got {', '.join(map(str, operands))}")
    return convert(_apply_to_integers(op, operands, _WIDTHS[operand_dtype]), dtype)


def _apply_to_floats(op: str, operands: Sequence[Any], dtype: str) -> Any:
    if op in _QUIET:
        return _ON_FLOATS[op](*[convert(operand, dtype) for operand in operands])
    with np.errstate(all="ignore"):
        if op == "fpowi":
            return np.power(convert(operands[0], dtype), convert(operands[1], "f64"))
        return _ON_FLOATS[op](*[convert(operand, dtype) for operand in operands])


def _apply_to_integers(op: str, operands: Sequence[int], width: int) -> Any:
    if op in _ON_BITS:
        return _ON_BITS[op](_unsigned(operands[0], width), width)
    try:
        if op in _ON_SIGNED:
            return _ON_SIGNED[op](*[_signed(operand, width) for operand in operands])
        return _ON_UNSIGNED[op](*[_unsigned(operand, width) for operand in operands])
    except ZeroDivisionError:
        raise ExecutionError(f"'{op}' divides {operands[0]} by zero") from None
