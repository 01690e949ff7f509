"""Floating-point constants as bit patterns, which keeps NaN payloads and signed zeros."""

import math
import struct

from spirvana.ir.types import BF16, FloatType, byte_size, dtype_name, numpy_dtype

_STRUCT_CODES = {"f16": "<e", "f32": "<f", "f64": "<d"}
_BF16_PRECISION = 8
_BF16_LEAST_EXPONENT = -133


def has_constants(type_: FloatType) -> bool:
    return bool(dtype_name(type_))


def float_to_bits(value: float, type_: FloatType) -> int:
    """Rounds to nearest, ties to even, once."""
    if type_ is BF16:
        if math.isfinite(value) and abs(value) < 2.0**128:
            step = 2.0 ** max(math.frexp(value)[1] - _BF16_PRECISION, _BF16_LEAST_EXPONENT)
            value = math.copysign(round(value / step) * step, value)
        return float_to_bits(value, FloatType("f32")) >> 16
    code = _STRUCT_CODES.get(type_.name)
    if code is None:
        return int.from_bytes(numpy_dtype(type_).type(value).tobytes(), "little")
    try:
        return int.from_bytes(struct.pack(code, value), "little")
    except OverflowError:
        return float_to_bits(math.copysign(math.inf, value), type_)


def bits_to_float(bits: int, type_: FloatType) -> float:
    if type_ is BF16:
        return bits_to_float(bits << 16, FloatType("f32"))
    data = bits.to_bytes(byte_size(type_), "little")
    code = _STRUCT_CODES.get(type_.name)
    if code is None:
        import numpy as np

        return float(np.frombuffer(data, numpy_dtype(type_))[0])
    return float(struct.unpack(code, data)[0])


def spell_float(bits: int, type_: FloatType) -> str:
    """A literal that reads back as the same bits."""
    value = bits_to_float(bits, type_) if has_constants(type_) else math.nan
    if math.isfinite(value):
        for digits in (6, 8, 16):
            text = f"{value:.{digits}e}"
            if float_to_bits(float(text), type_) == bits:
                return text
    return f"0x{bits:0{type_.width // 4}X}"
