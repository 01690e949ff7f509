"""The element types that front ends compute with.

They are `ir` types. An unsigned integer keeps its sign here, so that operators can choose between
`divsi` and `divui`, and loses it in the IR, because `arith` takes only signless integers.
"""

import math
from typing import Any

import numpy as np

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.ir import BF16, F16, F32, F64, I1, I8, I16, I32, I64, INDEX, Type
from spirvana.ir.types import FLOAT_FORMATS

U8, U16, U32, U64 = (ir.IntegerType(width, "u") for width in (8, 16, 32, 64))
C64, C128 = ir.ComplexType(F32), ir.ComplexType(F64)

_BY_DTYPE_NAME: dict[str, Type] = {
    ir.dtype_name(element): element
    for element in (
        *(I1, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, C64, C128),
        *(ir.FloatType(name) for name, (_, dtype) in FLOAT_FORMATS.items() if dtype),
    )
}


def element_of(dtype: np.dtype[Any] | str) -> Type:
    """The element type of a NumPy dtype, or of its name."""
    name = dtype if isinstance(dtype, str) else dtype.name
    if name not in _BY_DTYPE_NAME:
        raise UnsupportedError(f"elements of type {name} are not supported")
    return _BY_DTYPE_NAME[name]


def is_float(element: Type) -> bool:
    return isinstance(element, ir.FloatType)


def is_complex(element: Type) -> bool:
    return isinstance(element, ir.ComplexType)


def is_integer(element: Type) -> bool:
    """Booleans and indices count as integers."""
    return isinstance(element, ir.IntegerType | ir.IndexType)


def is_unsigned(element: Type) -> bool:
    """Booleans count as unsigned: true is 1, not -1."""
    return element is I1 or (isinstance(element, ir.IntegerType) and element.signedness == "u")


def width_of(element: Type) -> int:
    if isinstance(element, ir.IntegerType | ir.FloatType):
        return element.width
    return 8 * ir.byte_size(element)


def signless(element: Type) -> Type:
    """The type that stands in the IR."""
    if isinstance(element, ir.IntegerType) and element.signedness:
        return ir.IntegerType(element.width)
    return element


def widened(element: Type) -> Type:
    """The type to compute in: `f32` for narrower floats, and any other type itself."""
    return F32 if is_float(element) and width_of(element) < 32 else element


def limits(element: Type) -> tuple[float, float]:
    """The least and the greatest value, which for floats are the infinities."""
    if not is_integer(element):
        return -math.inf, math.inf
    width = 32 if element is INDEX else width_of(element)
    if is_unsigned(element):
        return 0, 2**width - 1
    return -(2 ** (width - 1)), 2 ** (width - 1) - 1
