"""Typed builders for `vector`. A position is a number or an `index` value for each axis."""

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.common.building import Mixed, conversion, dynamic_entries, static_entries
from spirvana.ir import Builder, Operation, Value, VectorType

broadcast = conversion("vector.broadcast")
shape_cast = conversion("vector.shape_cast")
bitcast = conversion("vector.bitcast")


def extract(builder: Builder, source: Value, position: Mixed) -> Value:
    whole = source.type_as(VectorType)
    rest = whole.shape[len(position) :]
    return builder.value(
        "vector.extract",
        [source, *dynamic_entries(position)],
        VectorType(rest, whole.element) if rest else whole.element,
        static_position=static_entries(position),
    )


def insert(builder: Builder, value: Value, dest: Value, position: Mixed) -> Value:
    operands = [value, dest, *dynamic_entries(position)]
    static = static_entries(position)
    return builder.value("vector.insert", operands, dest.type, static_position=static)


def from_elements(builder: Builder, elements: Sequence[Value]) -> Value:
    type_ = VectorType((len(elements),), elements[0].type)
    return builder.value("vector.from_elements", elements, type_)


def shuffle(builder: Builder, first: Value, second: Value, mask: Sequence[int]) -> Value:
    source = first.type_as(VectorType)
    type_ = VectorType((len(mask), *source.shape[1:]), source.element)
    return builder.value("vector.shuffle", [first, second], type_, mask=ir.i64_array(mask))


def fma(builder: Builder, lhs: Value, rhs: Value, acc: Value) -> Value:
    return builder.value("vector.fma", [lhs, rhs, acc], lhs.type)


def reduction(builder: Builder, kind: str, vector: Value, acc: Value | None = None) -> Value:
    """`kind` is spelt as in MLIR: "add", "maximumf", "minsi"…"""
    operands = [vector, acc] if acc else [vector]
    combiner = ir.EnumAttr("vector.kind", kind)
    return builder.value("vector.reduction", operands, ir.element_type(vector.type), kind=combiner)


def load(builder: Builder, base: Value, indices: Sequence[Value], type_: VectorType) -> Value:
    return builder.value("vector.load", [base, *indices], type_)


def store(builder: Builder, value: Value, base: Value, indices: Sequence[Value]) -> Operation:
    return builder.create("vector.store", [value, base, *indices])
