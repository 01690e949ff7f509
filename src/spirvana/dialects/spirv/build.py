"""Typed builders for `spirv`. A second operand may be a number, which becomes a constant."""

from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.dialects.common.building import conversion
from spirvana.dialects.spirv.types import PointerType
from spirvana.dialects.spirv.types import element_type as part_type
from spirvana.ir import Builder, Operation, Type, Value


def constant(builder: Builder, number: float, type_: Type = ir.I32) -> Value:
    """A scalar, or a vector that is filled with it."""
    scalar = ir.scalar_attr(number, ir.element_type(type_))
    value = ir.dense_attr(type_, [scalar]) if isinstance(type_, ir.VectorType) else scalar
    return builder.value("spirv.Constant", (), type_, value=value)


def _operands(builder: Builder, lhs: Value, rhs: Value | float) -> list[Value]:
    return [lhs, rhs if isinstance(rhs, Value) else constant(builder, rhs, lhs.type)]


def _binary(name: str) -> Callable[[Builder, Value, Value | float], Value]:
    return lambda builder, lhs, rhs: builder.value(name, _operands(builder, lhs, rhs), lhs.type)


def _comparison(name: str) -> Callable[[Builder, Value, Value | float], Value]:
    def build(builder: Builder, lhs: Value, rhs: Value | float) -> Value:
        return builder.value(name, _operands(builder, lhs, rhs), ir.with_element(lhs.type, ir.I1))

    return build


iadd = _binary("spirv.IAdd")
isub = _binary("spirv.ISub")
imul = _binary("spirv.IMul")
sdiv = _binary("spirv.SDiv")
smod = _binary("spirv.SMod")
udiv = _binary("spirv.UDiv")
umod = _binary("spirv.UMod")
fadd = _binary("spirv.FAdd")
fsub = _binary("spirv.FSub")
fmul = _binary("spirv.FMul")
bitwise_and = _binary("spirv.BitwiseAnd")
bitwise_or = _binary("spirv.BitwiseOr")
shift_left_logical = _binary("spirv.ShiftLeftLogical")
shift_right_logical = _binary("spirv.ShiftRightLogical")
shift_right_arithmetic = _binary("spirv.ShiftRightArithmetic")

iequal = _comparison("spirv.IEqual")
inot_equal = _comparison("spirv.INotEqual")
sless_than = _comparison("spirv.SLessThan")
uless_than = _comparison("spirv.ULessThan")
ugreater_than = _comparison("spirv.UGreaterThan")

bitcast = conversion("spirv.Bitcast")
fconvert = conversion("spirv.FConvert")


def select(builder: Builder, condition: Value, if_true: Value, if_false: Value) -> Value:
    return builder.value("spirv.Select", [condition, if_true, if_false], if_true.type)


def gl(builder: Builder, instruction: str, *operands: Value) -> Value:
    """An instruction of GLSL.std.450 that gives its first operand's type, such as "FClamp"."""
    return builder.value(f"spirv.GL.{instruction}", operands, operands[0].type)


def composite_construct(builder: Builder, parts: Sequence[Value], type_: Type) -> Value:
    return builder.value("spirv.CompositeConstruct", parts, type_)


def composite_extract(builder: Builder, composite: Value, index: int) -> Value:
    indices = ir.ArrayAttr((ir.integer_attr(index, ir.I32),))
    type_ = part_type(composite.type, index)
    return builder.value("spirv.CompositeExtract", [composite], type_, indices=indices)


def address_of(builder: Builder, variable: Operation) -> Value:
    name = ir.SymbolRefAttr(variable.attr("sym_name", ir.StringAttr).value)
    type_ = variable.attr("type", ir.TypeAttr).value
    return builder.value("spirv.mlir.addressof", (), type_, variable=name)


def access_chain(builder: Builder, base: Value, indices: Sequence[Value]) -> Value:
    """An index into a struct must be a constant."""
    pointer = base.type_as(PointerType)
    pointee = pointer.pointee
    for index in indices:
        pointee = part_type(pointee, ir.constant_int(index) or 0)
    type_ = PointerType(pointee, pointer.storage_class)
    return builder.value("spirv.AccessChain", [base, *indices], type_)


def load(builder: Builder, pointer: Value, **memory_access: ir.Attribute) -> Value:
    pointee = pointer.type_as(PointerType).pointee
    return builder.value("spirv.Load", [pointer], pointee, **memory_access)


def store(
    builder: Builder, pointer: Value, value: Value, **memory_access: ir.Attribute
) -> Operation:
    return builder.create("spirv.Store", [pointer, value], (), memory_access)
