"""Folds ops on constants, and identities. What SPIR-V leaves undefined is left as it is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.constraints import SCALARS, numbers_in, scalar_width
from spirvana.dialects.spirv.types import ArrayType, CooperativeMatrixType, element_count
from spirvana.ir import (
    I1,
    ArrayAttr,
    Attribute,
    DenseElementsAttr,
    IntegerAttr,
    IntegerType,
    Operation,
    TensorType,
    Trait,
    Type,
    Value,
    VectorType,
    byte_size,
    dense_attr,
    element_type,
    integer_attr,
)
from spirvana.scalars import spirv_integers

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from spirvana.ir.definition import Folder

    Constants = Sequence[Attribute | None]
    Folded = Value | Attribute | None
    Lanes = list[int]


def lanes_in(constant: Attribute | None) -> Lanes | None:
    """The unsigned bits of each component of an integer or bool constant."""
    if isinstance(constant, IntegerAttr):
        numbers = [constant.value]
    elif isinstance(constant, DenseElementsAttr) and isinstance(constant.type, VectorType):
        if not isinstance(constant.type.element, IntegerType):
            return None
        numbers = [int(scalar.value) for scalar in constant.scalars()]
        numbers *= constant.type.count // len(numbers)
    else:
        return None
    return [number & (1 << scalar_width(constant.type)) - 1 for number in numbers]


def constant_of(type_: Type, lanes: Sequence[int]) -> Attribute:
    """Each lane wraps around; a single one fills a vector."""
    scalars = [integer_attr(lane, element_type(type_)) for lane in lanes]
    return dense_attr(type_, scalars) if isinstance(type_, VectorType) else scalars[0]


_ALL_ONES = -1
# The right operand with which an op gives its left one.
_NEUTRAL = {
    **dict.fromkeys(("IAdd", "ISub", "BitwiseOr", "BitwiseXor", "LogicalOr", "LogicalNotEqual"), 0),
    **dict.fromkeys(("ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"), 0),
    **dict.fromkeys(("IMul", "SDiv", "UDiv"), 1),
    **dict.fromkeys(("BitwiseAnd", "LogicalAnd", "LogicalEqual"), _ALL_ONES),
}
# The right operand with which the left one does not matter, and the result.
_ABSORBING = {
    **dict.fromkeys(("IMul", "BitwiseAnd", "LogicalAnd"), (0, 0)),
    **dict.fromkeys(("BitwiseOr", "LogicalOr"), (_ALL_ONES, _ALL_ONES)),
    **dict.fromkeys(("SMod", "SRem", "UMod"), (1, 0)),
}
_IDEMPOTENT = ("BitwiseAnd", "BitwiseOr", "LogicalAnd", "LogicalOr")
_INVOLUTIONS = ("SNegate", "Not", "LogicalNot")


def _fold_integers(op: Operation, constants: Constants) -> Folded:
    name, type_ = op.name.removeprefix("spirv."), op.result.type
    if not SCALARS.accepts(type_):
        return None
    for operand in op.operands:
        if operand.type is type_ and operand.op and operand.op.name == "ub.poison":
            return operand
    known, width = [lanes_in(constant) for constant in constants], scalar_width(op.operands[0].type)
    if all(known):
        columns = zip(*filter(None, known), strict=True)
        lanes = [spirv_integers.apply(name, operands, width) for operands in columns]
        defined = [lane for lane in lanes if lane is not None]
        return constant_of(type_, defined) if len(defined) == len(lanes) else None
    if name in _INVOLUTIONS:
        inner = op.operands[0].op
        return inner.operands[0] if inner and inner.name == op.name else None
    left, right = op.operands
    if left is right:
        return _fold_same_operands(op, name)
    folded = _fold_with_constant(name, left, known[1], type_)
    if folded is None and Trait.COMMUTATIVE in op.definition.traits:
        return _fold_with_constant(name, right, known[0], type_)
    return folded


def _fold_same_operands(op: Operation, name: str) -> Folded:
    if name in _IDEMPOTENT:
        return op.operands[0]
    if name in ("ISub", "BitwiseXor") or element_type(op.result.type) is I1:
        return constant_of(op.result.type, [spirv_integers.apply(name, (0, 0), 1) or 0])
    return None


def _fold_with_constant(name: str, other: Value, lanes: Lanes | None, type_: Type) -> Folded:
    if not lanes or len(set(lanes)) > 1:
        return None
    mask = (1 << scalar_width(other.type)) - 1
    if name in _NEUTRAL and lanes[0] == _NEUTRAL[name] & mask:
        return other
    if name in _ABSORBING and lanes[0] == _ABSORBING[name][0] & mask:
        return constant_of(type_, [_ABSORBING[name][1]])
    if name == "BitwiseAnd" and other.op and other.op.name == "spirv.UConvert":
        source_bits = (1 << scalar_width(other.op.operands[0].type)) - 1
        return other if lanes[0] & source_bits == source_bits else None
    return None


def _fold_select(op: Operation, constants: Constants) -> Folded:
    _, if_true, if_false = op.operands
    condition = lanes_in(constants[0])
    if if_true is if_false or (condition and all(condition)):
        return if_true
    if condition and not any(condition):
        return if_false
    options = [c for c in constants[1:] if isinstance(c, DenseElementsAttr)]
    if not condition or len(options) != 2:
        return None
    trues, falses = (c.scalars() * (len(condition) if c.is_splat else 1) for c in options)
    chosen = [a if lane else b for lane, a, b in zip(condition, trues, falses, strict=True)]
    return dense_attr(options[0].type, chosen)


def _fold_bitcast(op: Operation, _: Constants) -> Folded:
    inner = op.operands[0].op
    is_undone = inner and inner.name == op.name and inner.operands[0].type is op.result.type
    return inner.operands[0] if inner and is_undone else None


def _fold_extract(op: Operation, _: Constants) -> Folded:
    indices = numbers_in(op.attr("indices", ArrayAttr))
    source = op.operands[0].op
    while source and source.name == "spirv.CompositeInsert":
        written = numbers_in(source.attr("indices", ArrayAttr))
        if written == indices:
            return source.operands[0]
        if all(a == b for a, b in zip(written, indices, strict=False)):
            return None  # One part lies inside the other.
        source = source.operands[1].op
    if source and source.name == "spirv.CompositeConstruct" and len(indices) == 1:
        is_one_each = len(source.operands) == element_count(source.result.type)
        return source.operands[indices[0]] if is_one_each else None
    if source and source.name == "spirv.Constant":
        return _part_of(source.attributes["value"], source.result.type, indices)
    return None


def _part_of(value: Attribute, type_: Type, indices: Sequence[int]) -> Attribute | None:
    if not indices:
        return value
    if isinstance(value, ArrayAttr) and isinstance(type_, ArrayType):
        return _part_of(value.values[indices[0]], type_.element, indices[1:])
    if not isinstance(value, DenseElementsAttr):
        return None
    if isinstance(type_, CooperativeMatrixType):
        return value.scalars()[0]
    if not isinstance(type_, ArrayType | VectorType):
        return None
    count = value.type.count // type_.count
    size = count * byte_size(value.type.element)
    data = value.data if value.is_splat else value.data[indices[0] * size :][:size]
    part = DenseElementsAttr(TensorType((count,), value.type.element), data)
    if isinstance(type_.element, ArrayType):
        return _part_of(part, type_.element, indices[1:])
    return part.scalars()[0]


def must_stay(op: Operation) -> bool:
    """A wrapped op is its wrapper's meaning, and NonUniform must stay on the value that is used."""
    is_wrapped = op.parent is not None and op.parent.name == "spirv.SpecConstantOperation"
    return is_wrapped or "non_uniform" in op.attributes


_FOLDERS: dict[str, Callable[[Operation, Constants], Folded]] = {
    **dict.fromkeys(spirv_integers.INSTRUCTIONS, _fold_integers),
    "Bitcast": _fold_bitcast,
    "CompositeExtract": _fold_extract,
    "Select": _fold_select,
}


def find_folder(mnemonic: str) -> Folder | None:
    def fold(op: Operation, constants: Constants) -> Sequence[Value | Attribute] | None:
        folded = None if must_stay(op) else _FOLDERS[mnemonic](op, constants)
        return None if folded is None else [folded]

    return fold if mnemonic in _FOLDERS else None
