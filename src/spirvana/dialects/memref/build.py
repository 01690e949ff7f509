"""Typed builders for `memref`."""

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.arith.build import as_value
from spirvana.dialects.arith.ops import ATOMIC_KINDS
from spirvana.dialects.common.building import Mixed, conversion, flags, slice_parts
from spirvana.ir import Builder, MemRefType, Operation, Value

cast = conversion("memref.cast")


def alloc(builder: Builder, type_: MemRefType, dynamic_sizes: Sequence[Value] = ()) -> Value:
    return builder.create_segmented("memref.alloc", [dynamic_sizes, ()], [type_]).result


def alloca(builder: Builder, type_: MemRefType, dynamic_sizes: Sequence[Value] = ()) -> Value:
    return builder.create_segmented("memref.alloca", [dynamic_sizes, ()], [type_]).result


def dealloc(builder: Builder, memref: Value) -> Operation:
    return builder.create("memref.dealloc", [memref])


def load(builder: Builder, memref: Value, indices: Sequence[Value]) -> Value:
    return builder.value("memref.load", [memref, *indices], ir.element_type(memref.type))


def store(builder: Builder, value: Value, memref: Value, indices: Sequence[Value]) -> Operation:
    return builder.create("memref.store", [value, memref, *indices])


def atomic_rmw(
    builder: Builder, kind: str, value: Value, memref: Value, indices: Sequence[Value]
) -> Value:
    """`kind` is spelt as in MLIR: "addf", "maxs", "assign"…"""
    number = ir.integer_attr(ATOMIC_KINDS.index(kind))
    return builder.value("memref.atomic_rmw", [value, memref, *indices], value.type, kind=number)


def copy(builder: Builder, source: Value, target: Value) -> Operation:
    return builder.create("memref.copy", [source, target])


def dim(builder: Builder, memref: Value, axis: Value | int) -> Value:
    return builder.value("memref.dim", [memref, as_value(builder, axis)], ir.INDEX)


def subview(
    builder: Builder,
    source: Value,
    type_: MemRefType,
    offsets: Mixed,
    sizes: Mixed,
    strides: Mixed | None = None,
) -> Value:
    groups, attributes = slice_parts(offsets, sizes, strides)
    op = builder.create_segmented("memref.subview", [[source], *groups], [type_], attributes)
    return op.result


def reinterpret_cast(
    builder: Builder,
    source: Value,
    type_: MemRefType,
    offset: int | Value,
    sizes: Mixed,
    strides: Mixed,
) -> Value:
    groups, attributes = slice_parts([offset], sizes, strides)
    name = "memref.reinterpret_cast"
    return builder.create_segmented(name, [[source], *groups], [type_], attributes).result


def global_(
    builder: Builder,
    name: str,
    type_: MemRefType,
    initial_value: ir.Attribute = ir.UNIT,
    constant: bool = False,
) -> Operation:
    """A private global. `UNIT` leaves it uninitialized."""
    attributes = {
        "sym_name": ir.StringAttr(name),
        "sym_visibility": ir.StringAttr("private"),
        "type": ir.TypeAttr(type_),
        "initial_value": initial_value,
        **flags(constant=constant),
    }
    return builder.create("memref.global", attributes=attributes)


def get_global(builder: Builder, variable: Operation) -> Value:
    name = ir.SymbolRefAttr(variable.attr("sym_name", ir.StringAttr).value)
    type_ = variable.attr("type", ir.TypeAttr).value
    return builder.value("memref.get_global", (), type_, name=name)
