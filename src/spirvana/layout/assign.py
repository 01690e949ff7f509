"""Gives types their offsets and strides."""

from functools import lru_cache

from spirvana import ir
from spirvana.dialects.spirv.types import (
    ArrayType,
    Decoration,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    StructRef,
    StructType,
    struct,
)
from spirvana.errors import InvalidError
from spirvana.layout.rules import (
    LAID_OUT_STORAGE,
    MAX_OFFSET,
    NO_MATRIX,
    REGISTER,
    MatrixLayout,
    Rule,
    alignment_of,
    matrix_layout,
    matrix_vectors,
    reserved_size,
    round_up,
    rule_for,
    straddles,
    stride_of,
)

Array = ArrayType | RuntimeArrayType


@lru_cache(maxsize=4096)
def lay_out(
    type: ir.Type, rule: Rule, pointee_rule: str = "vulkan", matrices: MatrixLayout = NO_MATRIX
) -> ir.Type:
    """`type` with every missing offset and stride filled in; those that it has are kept.

    What its pointers point to is another buffer, and follows `pointee_rule`.
    """
    if isinstance(type, StructType):
        return _lay_out_struct(type, rule, pointee_rule)
    if isinstance(type, Array):
        element = lay_out(type.element, rule, pointee_rule, matrices)
        stride = type.stride or _one_word(stride_of(element, rule, matrices))
        return type.replace(element=element, stride=stride)
    return lay_out_pointees(type, pointee_rule)


@lru_cache(maxsize=4096)
def lay_out_pointees(
    type: ir.Type, rule_name: str, enclosing: frozenset[StructType] = frozenset()
) -> ir.Type:
    """Lays out the buffers that `type` points to, but not `type` itself."""
    if isinstance(type, PointerType):
        if type.storage_class in LAID_OUT_STORAGE:
            pointee = lay_out(type.pointee, rule_for(rule_name, type.storage_class), rule_name)
        else:
            pointee = lay_out_pointees(type.pointee, rule_name, enclosing)
        return type.replace(pointee=pointee)
    if isinstance(type, Array):
        return type.replace(element=lay_out_pointees(type.element, rule_name, enclosing))
    if isinstance(type, StructType) and type not in enclosing:
        inside = enclosing | {type} if type.name else enclosing
        old = tuple(map(type.member, range(len(type.members))))
        new = tuple(lay_out_pointees(member, rule_name, inside) for member in old)
        if new != old:
            return type.replace(members=new, name=type.name and f"{type.name}.value")
    return type


def innermost(type: ir.Type) -> ir.Type:
    """The element of any nest of arrays."""
    while isinstance(type, Array):
        type = type.element
    return type


def _one_word(offset: int) -> int:
    if offset > MAX_OFFSET:
        raise InvalidError(f"an offset or stride of {offset} bytes does not fit in 32 bits")
    return offset


def _matrix_decorations(type: StructType, index: int, rule: Rule) -> list[Decoration]:
    """The member's decorations, with those that a matrix needs."""
    decorations = list(type.decorations_of(index))
    matrix, given = innermost(type.members[index]), matrix_layout(type, index)
    if isinstance(matrix, MatrixType):
        if not any(decoration.name in ("RowMajor", "ColMajor") for decoration in decorations):
            decorations.append(Decoration("ColMajor"))
        if not given.stride:
            vector, _ = matrix_vectors(matrix, given.row_major)
            decorations.append(Decoration("MatrixStride", stride_of(vector, rule)))
    return decorations


def _lay_out_member(
    type: StructType, index: int, rule: Rule, pointee_rule: str, matrices: MatrixLayout
) -> ir.Type:
    """A pointer back to the struct leads to another type if pointees follow another rule."""
    if rule is not rule_for(pointee_rule, "PhysicalStorageBuffer"):
        unfolded = type.member(index)
        laid_out = lay_out(unfolded, rule, pointee_rule, matrices)
        return type.members[index] if laid_out == unfolded else laid_out
    return lay_out(type.members[index], rule, pointee_rule, matrices)


def _lay_out_struct(type: StructType, rule: Rule, pointee_rule: str) -> StructType:
    decorated = struct(
        type.members,
        member_decorations=[_matrix_decorations(type, i, rule) for i in range(len(type.members))],
        name=type.name,
    )
    members, offsets, end = [], [], 0
    for index in range(len(type.members)):
        matrices = matrix_layout(decorated, index)
        member = _lay_out_member(type, index, rule, pointee_rule, matrices)
        offset = round_up(end, alignment_of(member, rule, matrices))
        if rule.avoids_straddling and straddles(member, offset):
            offset = round_up(offset, REGISTER)
        end = offset + reserved_size(member, rule, matrices)
        members.append(member)
        offsets.append(offset)
    result = type.replace(
        members=tuple(members),
        offsets=type.offsets or tuple(map(_one_word, offsets)),
        member_decorations=decorated.member_decorations,
    )
    return _renamed(result, type, rule.name)


def _renamed(changed: StructType, original: StructType, suffix: str) -> StructType:
    """A name stands for one body, so an identified struct whose body changed needs another."""
    if original.name is None or changed == original:
        return changed
    old, new = StructRef(original.name), StructRef(f"{original.name}.{suffix}")

    def relink(type: ir.Type) -> ir.Type:
        if isinstance(type, StructType):
            return type.replace(members=tuple(map(relink, type.members)))
        if isinstance(type, Array):
            return type.replace(element=relink(type.element))
        if isinstance(type, PointerType):
            return type.replace(pointee=relink(type.pointee))
        return new if type == old else type

    return changed.replace(members=tuple(map(relink, changed.members)), name=new.name)
