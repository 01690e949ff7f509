"""Sizes and alignments of SPIR-V types under each layout rule.

The Vulkan specification defines three alignments in "Offset and Stride Assignment": scalar, base
(std430) and extended (std140). `dx` follows HLSL's packing of constant buffers and `c` a C struct.
"""

from functools import lru_cache
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects.spirv.types import (
    ArrayType,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    StructType,
)
from spirvana.errors import InvalidError, UnsupportedError

REGISTER = 16  # The size of a vector of four floats, around which the GPU rules are built.
POINTER_SIZE = 8
MAX_OFFSET = 2**32 - 1  # Offsets and strides are one word in the binary.
_VECTOR_SHAPES = ((2,), (3,), (4,), (8,), (16,))
LAID_OUT_STORAGE = frozenset({"StorageBuffer", "Uniform", "PushConstant", "PhysicalStorageBuffer"})


class Rule(NamedTuple):
    name: str
    aligns_vectors: bool = False
    """Vectors align to their size, three lanes as four; otherwise to one lane."""
    avoids_straddling: bool = False
    """A vector starts a new register if it would cross into one."""
    aggregate_alignment: int = 1
    """The least alignment of an array, matrix or struct."""
    pads_aggregates: bool = True
    """The padding that ends an array, matrix or struct is closed to the next member."""


RULES = {
    rule.name: rule
    for rule in (
        Rule("std140", aligns_vectors=True, aggregate_alignment=REGISTER),
        Rule("std430", aligns_vectors=True),
        Rule("scalar", pads_aggregates=False),
        Rule("dx", avoids_straddling=True, aggregate_alignment=REGISTER, pads_aggregates=False),
        Rule("c"),
    )
}


def rule_for(name: str, storage_class: str) -> Rule:
    """The rule called `name`; `vulkan` is the Standard Buffer Layout of the storage class."""
    if name == "vulkan":
        return RULES["std140" if storage_class == "Uniform" else "std430"]
    if name not in RULES:
        raise InvalidError(f"unknown layout rule {name!r}; choose from vulkan, {', '.join(RULES)}")
    return RULES[name]


class MatrixLayout(NamedTuple):
    """What a struct member's decorations say of the matrices in it. A stride of 0 is not set."""

    stride: int = 0
    row_major: bool = False


NO_MATRIX = MatrixLayout()


def matrix_layout(struct: StructType, member: int) -> MatrixLayout:
    values = {decoration.name: decoration.value for decoration in struct.decorations_of(member)}
    stride = values.get("MatrixStride")
    return MatrixLayout(stride if isinstance(stride, int) else 0, "RowMajor" in values)


def matrix_vectors(matrix: MatrixType, row_major: bool) -> tuple[ir.VectorType, int]:
    """The type and number of the vectors that the matrix is stored as."""
    if row_major:
        return ir.VectorType((matrix.count,), matrix.element), matrix.rows
    return matrix.column, matrix.count


def _is_number(type: ir.Type) -> bool:
    return isinstance(type, ir.IntegerType | ir.FloatType) and type.width in (1, 8, 16, 32, 64)


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


@lru_cache(maxsize=4096)
def alignment_of(type: ir.Type, rule: Rule, matrices: MatrixLayout = NO_MATRIX) -> int:
    if isinstance(type, StructType):
        parts = [
            alignment_of(member, rule, matrix_layout(type, index))
            for index, member in enumerate(type.members)
        ]
    elif isinstance(type, ArrayType | RuntimeArrayType):
        parts = [alignment_of(type.element, rule, matrices)]
    elif isinstance(type, MatrixType):
        parts = [alignment_of(matrix_vectors(type, matrices.row_major)[0], rule)]
    elif isinstance(type, ir.VectorType):
        lane_size = size_of(type) // type.shape[0]
        lanes = type.shape[0] if rule.aligns_vectors else 1
        return lane_size * (4 if lanes == 3 else lanes)
    else:
        return size_of(type)
    return max([rule.aggregate_alignment, *parts])


@lru_cache(maxsize=4096)
def size_of(type: ir.Type, matrices: MatrixLayout = NO_MATRIX) -> int:
    """Bytes up to the end of a laid-out type's last number. A runtime array has none."""
    if _is_number(type):
        return ir.byte_size(type)
    if (
        isinstance(type, ir.VectorType)
        and type.shape in _VECTOR_SHAPES
        and _is_number(type.element)
    ):
        return type.shape[0] * size_of(type.element)
    if isinstance(type, MatrixType):
        vector, count = matrix_vectors(type, matrices.row_major)
        return (count - 1) * matrices.stride + size_of(vector)
    if isinstance(type, ArrayType):
        return (type.count - 1) * type.stride + size_of(type.element, matrices)
    if isinstance(type, RuntimeArrayType):
        return 0
    if isinstance(type, StructType):
        ends = (
            offset + size_of(member, matrix_layout(type, index))
            for index, (member, offset) in enumerate(zip(type.members, type.offsets, strict=True))
        )
        return max(ends, default=0)
    if isinstance(type, PointerType):
        if type.storage_class != "PhysicalStorageBuffer":
            raise InvalidError(
                f"a pointer to {type.storage_class} has no size, so a buffer cannot hold it; "
                "use PhysicalStorageBuffer"
            )
        return POINTER_SIZE
    raise UnsupportedError(f"{type} has no size in SPIR-V, so a buffer cannot hold it")


def is_aggregate(type: ir.Type) -> bool:
    return isinstance(type, StructType | ArrayType | RuntimeArrayType | MatrixType)


def reserved_size(type: ir.Type, rule: Rule, matrices: MatrixLayout = NO_MATRIX) -> int:
    """The size with the padding that the next member must keep clear of."""
    size = size_of(type, matrices)
    if rule.pads_aggregates and is_aggregate(type):
        return round_up(size, alignment_of(type, rule, matrices))
    return size


def stride_of(element: ir.Type, rule: Rule, matrices: MatrixLayout = NO_MATRIX) -> int:
    """The distance between the elements of an array, or the vectors of a matrix."""
    alignment = max(alignment_of(element, rule, matrices), rule.aggregate_alignment)
    return round_up(max(size_of(element, matrices), 1), alignment)


def straddles(type: ir.Type, offset: int) -> bool:
    """Whether a vector at this offset spans more registers than it must."""
    if not isinstance(type, ir.VectorType):
        return False
    return offset % REGISTER != 0 and offset % REGISTER + size_of(type) > REGISTER
