"""Checks the offsets and strides that a type already has."""

from functools import lru_cache
from itertools import pairwise

from spirvana import ir
from spirvana.dialects.spirv.types import (
    ArrayType,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    StructType,
)
from spirvana.errors import InvalidError
from spirvana.layout.rules import (
    MAX_OFFSET,
    NO_MATRIX,
    RULES,
    MatrixLayout,
    Rule,
    alignment_of,
    matrix_layout,
    matrix_vectors,
    reserved_size,
    size_of,
    straddles,
)


@lru_cache(maxsize=4096)
def check_layout(type: ir.Type, rule: Rule, matrices: MatrixLayout = NO_MATRIX) -> None:
    """Refuses a laid-out type whose parts overlap or are misaligned under `rule`.

    As in Vulkan 1.1, a vector member may sit at any multiple of its lanes' size that does not
    make it straddle 16 bytes.
    """
    if isinstance(type, StructType):
        _check_struct(type, rule)
    elif isinstance(type, ArrayType | RuntimeArrayType):
        check_layout(type.element, rule, matrices)
        _check_stride(type, type.stride, type.element, rule, matrices)
    elif isinstance(type, MatrixType) and matrices.stride:
        vector, _ = matrix_vectors(type, matrices.row_major)
        _check_stride(type, matrices.stride, vector, rule, NO_MATRIX)
    elif isinstance(type, PointerType):
        # It leads to no Uniform buffer, the only kind that must keep std140.
        check_layout(type.pointee, RULES["std430"] if rule.name == "std140" else rule)


def _check_stride(
    type: ir.Type, stride: int, element: ir.Type, rule: Rule, matrices: MatrixLayout
) -> None:
    size = size_of(element, matrices)
    alignment = max(alignment_of(element, rule, matrices), rule.aggregate_alignment)
    if stride < size:
        raise InvalidError(f"the stride of {type} is {stride}, so elements of {size} bytes overlap")
    if stride % alignment:
        raise InvalidError(f"the stride {stride} of {type} is not aligned to {alignment} bytes")


def _check_struct(type: StructType, rule: Rule) -> None:
    spans = []
    for index, (member, offset) in enumerate(zip(type.members, type.offsets, strict=True)):
        matrices = matrix_layout(type, index)
        check_layout(member, rule, matrices)
        is_unbounded = isinstance(member, RuntimeArrayType)
        if is_unbounded and index != len(type.members) - 1:
            raise InvalidError(f"member {index} of {type} is a runtime array, but not the last")
        size = MAX_OFFSET if is_unbounded else reserved_size(member, rule, matrices)
        if isinstance(member, MatrixType):  # DXC fills its end padding, and spirv-val agrees.
            size = size_of(member, matrices)
        spans.append((offset, offset + size, index))
    for (start, end, first), (offset, _, second) in pairwise(sorted(spans)):
        if offset < end:
            raise InvalidError(
                f"members {first} and {second} of {type} overlap: "
                f"one starts at byte {start} and is not over at byte {offset}"
            )
    for index, (member, offset) in enumerate(zip(type.members, type.offsets, strict=True)):
        is_relaxed = isinstance(member, ir.VectorType) and not straddles(member, offset)
        aligned = ir.element_type(member) if is_relaxed else member
        alignment = alignment_of(aligned, rule, matrix_layout(type, index))
        if offset % alignment:
            raise InvalidError(
                f"the offset {offset} of member {index} of {type} "
                f"is not aligned to {alignment} bytes"
            )
