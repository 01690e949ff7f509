"""What the dialect's ops can ask of their operands, results and attributes."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from spirvana.dialects.spirv import types
from spirvana.dialects.spirv.enums import GrammarEnum
from spirvana.ir import (
    BF16,
    F16,
    F32,
    F64,
    I1,
    I32,
    NONE,
    ArrayAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    ShapedType,
    SymbolRefAttr,
    Type,
    VectorType,
    element_type,
)
from spirvana.ir.attribute_kinds import I32_ATTR, SYMBOL_REF, AttrKind, list_kind
from spirvana.ir.constraints import Constraint, Derived, either, instance_of

VECTOR_LENGTHS = (2, 3, 4, 8, 16)
_EIGHT_BIT_FLOATS = (FloatType("f8E4M3FN"), FloatType("f8E5M2"))


def one_of(description: str, *options: Type) -> Constraint:
    return Constraint(description, frozenset(options).__contains__)


def integers(widths: Collection[int], signed: bool = True) -> Constraint:
    signs = ("", "u", "s") if signed else ("", "u")
    description = f"a {'/'.join(map(str, widths))}-bit {'' if signed else 'unsigned '}integer"
    return one_of(description, *(IntegerType(width, sign) for width in widths for sign in signs))


def vector_of(scalar: Constraint, lengths: Collection[int] = VECTOR_LENGTHS) -> Constraint:
    def accepts(type_: Type) -> bool:
        if not isinstance(type_, VectorType) or type_.rank != 1 or type_.scalable:
            return False
        return type_.count in lengths and scalar.accepts(type_.element)

    counts = "/".join(map(str, lengths))
    return Constraint(f"a vector of {counts} components, each {scalar.description}", accepts)


def lanes_of(scalar: Constraint) -> Constraint:
    """The scalar, or a vector of it."""
    accepts = either(scalar, vector_of(scalar)).accepts
    return Constraint(f"{scalar.description}, or a vector of 2/3/4/8/16 of them", accepts)


def cooperative_of(scalar: Constraint) -> Constraint:
    return Constraint(
        "a cooperative matrix of them",
        lambda t: isinstance(t, types.CooperativeMatrixType) and scalar.accepts(t.element),
    )


def lanes_or_cooperative(scalar: Constraint) -> Constraint:
    return either(lanes_of(scalar), cooperative_of(scalar))


BOOL = one_of("a bool (i1)", I1)
INTEGER = integers((8, 16, 32, 64))
UNSIGNED = integers((8, 16, 32, 64), signed=False)
INT32 = one_of("i32", I32)
FLOAT = one_of("a float (f16, f32 or f64)", F16, F32, F64)
FLOAT32 = one_of("f32", F32)
ANY_FLOAT = one_of("a float (bf16, f16, f32 or f64)", BF16, F16, F32, F64)
NUMBER = Constraint("an integer or float", either(INTEGER, ANY_FLOAT).accepts)
SCALAR = Constraint(
    "a bool, integer or float", either(NUMBER, BOOL, one_of("", *_EIGHT_BIT_FLOATS)).accepts
)
BOOLS, INTEGERS, FLOATS = lanes_of(BOOL), lanes_of(INTEGER), lanes_of(FLOAT)
NUMBERS = lanes_of(Constraint("an integer or float", either(INTEGER, FLOAT).accepts))
SCALARS = lanes_of(SCALAR)
VECTOR = vector_of(SCALAR)
POINTER = instance_of("a pointer", types.PointerType)
STRUCT = instance_of("a struct", types.StructType)
MATRIX = instance_of("a matrix", types.MatrixType)
COOPERATIVE_MATRIX = instance_of("a cooperative matrix", types.CooperativeMatrixType)
TENSOR = instance_of("a !spirv.arm.tensor", types.TensorArmType)
_AGGREGATE = instance_of("", types.ArrayType, types.RuntimeArrayType, types.StructType)
COMPOSITE = Constraint(
    "a composite (a vector, matrix, array, struct or tensor)",
    either(VECTOR, _AGGREGATE, MATRIX, COOPERATIVE_MATRIX, TENSOR).accepts,
)
TYPE = Constraint(
    "a SPIR-V type", lambda t: isinstance(t, types.SpirvType) or t is NONE or SCALARS.accepts(t)
)


def pointee_of(group: str) -> Derived:
    return Derived(lambda known: getattr(known[group], "pointee", None))


def shape_of(type_: Type) -> tuple[int, ...]:
    return type_.shape if isinstance(type_, ShapedType) else ()


def lane_count(type_: Type) -> int:
    return type_.count if isinstance(type_, VectorType) else 1


def scalar_width(type_: Type) -> int:
    scalar = element_type(type_)
    return scalar.width if isinstance(scalar, IntegerType | FloatType) else 0


@cache
def angled(kind: str) -> AttrKind:
    """One of the grammar's enums, spelt `<Case>`."""
    return GrammarEnum(kind).angled


def quoted(kind: str) -> AttrKind:
    return GrammarEnum(kind).quoted._replace(parse=GrammarEnum(kind).parse_quoted)


def bare(kind: str) -> AttrKind:
    return GrammarEnum(kind).bare


I32_LIST = list_kind(I32_ATTR)
FLAT_SYMBOL = SYMBOL_REF._replace(
    description="a symbol such as @name",
    accepts=lambda attribute: isinstance(attribute, SymbolRefAttr) and not attribute.nested,
)
SYMBOL_LIST = list_kind(SYMBOL_REF)
ALIGNMENT = I32_ATTR._replace(
    description="a power of two of type i32",
    accepts=lambda a: I32_ATTR.accepts(a) and a.value > 0 and a.value.bit_count() == 1,  # type: ignore[attr-defined]
).optional()


def numbers_in(array: ArrayAttr) -> list[int]:
    return [item.value for item in array.values if isinstance(item, IntegerAttr)]
