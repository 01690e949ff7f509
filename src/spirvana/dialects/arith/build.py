"""Typed builders for `arith`. A second operand may be a number, which becomes a constant."""

from collections.abc import Callable, Iterable

from spirvana import ir
from spirvana.dialects.common.building import unary
from spirvana.ir import Attribute, Builder, Type, Value
from spirvana.scalars.predicates import FLOAT_PREDICATES, INTEGER_PREDICATES


def constant(builder: Builder, value: float | Attribute, type_: Type = ir.INDEX) -> Value:
    """A number of `type_`, which fills a vector or tensor; or an attribute, which has its type."""
    if not isinstance(value, Attribute):
        scalar = ir.scalar_attr(value, ir.element_type(type_))
        value = ir.dense_attr(type_, [scalar]) if isinstance(type_, ir.ShapedType) else scalar
    return builder.value("arith.constant", (), ir.attribute_type(value) or type_, value=value)


def as_value(builder: Builder, value: Value | float, type_: Type = ir.INDEX) -> Value:
    """The value itself, or a constant for a number."""
    return value if isinstance(value, Value) else constant(builder, value, type_)


def _binary(name: str) -> Callable[[Builder, Value, Value | float], Value]:
    def build(builder: Builder, lhs: Value, rhs: Value | float) -> Value:
        return builder.value(name, [lhs, as_value(builder, rhs, lhs.type)], lhs.type)

    return build


def _cast(name: str) -> Callable[[Builder, Value, Type], Value]:
    def build(builder: Builder, source: Value, element: Type) -> Value:
        type_ = ir.with_element(source.type, ir.element_type(element))
        return builder.value(name, [source], type_)

    return build


addi = _binary("arith.addi")
subi = _binary("arith.subi")
muli = _binary("arith.muli")
divsi = _binary("arith.divsi")
divui = _binary("arith.divui")
ceildivsi = _binary("arith.ceildivsi")
ceildivui = _binary("arith.ceildivui")
floordivsi = _binary("arith.floordivsi")
remsi = _binary("arith.remsi")
remui = _binary("arith.remui")
andi = _binary("arith.andi")
ori = _binary("arith.ori")
xori = _binary("arith.xori")
shli = _binary("arith.shli")
shrsi = _binary("arith.shrsi")
shrui = _binary("arith.shrui")
maxsi = _binary("arith.maxsi")
maxui = _binary("arith.maxui")
minsi = _binary("arith.minsi")
minui = _binary("arith.minui")

addf = _binary("arith.addf")
subf = _binary("arith.subf")
mulf = _binary("arith.mulf")
divf = _binary("arith.divf")
remf = _binary("arith.remf")
maximumf = _binary("arith.maximumf")
minimumf = _binary("arith.minimumf")
maxnumf = _binary("arith.maxnumf")
minnumf = _binary("arith.minnumf")
negf = unary("arith.negf")

# A cast is told the new element type, and keeps the shape.
extsi = _cast("arith.extsi")
extui = _cast("arith.extui")
trunci = _cast("arith.trunci")
extf = _cast("arith.extf")
truncf = _cast("arith.truncf")
sitofp = _cast("arith.sitofp")
uitofp = _cast("arith.uitofp")
fptosi = _cast("arith.fptosi")
fptoui = _cast("arith.fptoui")
index_cast = _cast("arith.index_cast")
index_castui = _cast("arith.index_castui")
bitcast = _cast("arith.bitcast")


def _compare(builder: Builder, name: str, predicate: int, lhs: Value, rhs: Value | float) -> Value:
    operands = [lhs, as_value(builder, rhs, lhs.type)]
    type_ = ir.with_element(lhs.type, ir.I1)
    return builder.value(name, operands, type_, predicate=ir.integer_attr(predicate))


def cmpi(builder: Builder, predicate: str, lhs: Value, rhs: Value | int) -> Value:
    """`predicate` is spelt as in MLIR: "eq", "slt", "uge"…"""
    return _compare(builder, "arith.cmpi", INTEGER_PREDICATES.index(predicate), lhs, rhs)


def cmpf(builder: Builder, predicate: str, lhs: Value, rhs: Value | float) -> Value:
    """`predicate` is spelt as in MLIR: "oeq", "olt", "une"…"""
    return _compare(builder, "arith.cmpf", FLOAT_PREDICATES.index(predicate), lhs, rhs)


def select(builder: Builder, condition: Value, if_true: Value, if_false: Value) -> Value:
    return builder.value("arith.select", [condition, if_true, if_false], if_true.type)


def fold_left(
    builder: Builder, combine: Callable[[Builder, Value, Value], Value], values: Iterable[Value]
) -> Value:
    """`fold_left(builder, addi, [a, b, c])` builds `(a + b) + c`."""
    result, *others = values
    for value in others:
        result = combine(builder, result, value)
    return result
