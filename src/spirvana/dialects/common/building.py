"""What the typed builders of several dialects share."""

from collections.abc import Callable, Iterable, Sequence

from spirvana import ir
from spirvana.ir import DYNAMIC, DYNAMIC_INDEX, Attribute, Builder, Value

Mixed = Sequence[int | Value]
"""Sizes, offsets or positions, each a number or an `index` value: MLIR's `[4, %n]`."""


def unary(name: str) -> Callable[[Builder, Value], Value]:
    """The builder of an op whose result has the type of its operand."""
    return lambda builder, operand: builder.value(name, [operand], operand.type)


def binary(name: str) -> Callable[[Builder, Value, Value], Value]:
    """The builder of an op whose result has the type of its first operand."""
    return lambda builder, lhs, rhs: builder.value(name, [lhs, rhs], lhs.type)


def conversion(name: str) -> Callable[[Builder, Value, ir.Type], Value]:
    """The builder of an op that is told the whole type of its result."""
    return lambda builder, source, type_: builder.value(name, [source], type_)


def dynamic_entries(entries: Mixed) -> list[Value]:
    return [entry for entry in entries if isinstance(entry, Value)]


def static_entries(entries: Mixed) -> ir.DenseArrayAttr:
    return ir.i64_array(DYNAMIC_INDEX if isinstance(entry, Value) else entry for entry in entries)


def shape_of_sizes(sizes: Mixed) -> tuple[int, ...]:
    return tuple(DYNAMIC if isinstance(size, Value) else size for size in sizes)


def slice_parts(
    offsets: Mixed, sizes: Mixed, strides: Mixed | None
) -> tuple[list[list[Value]], dict[str, Attribute]]:
    """The operand groups and the attributes of a slice. Strides default to 1."""
    lists = {"offsets": offsets, "sizes": sizes, "strides": strides or [1] * len(sizes)}
    groups = [dynamic_entries(entries) for entries in lists.values()]
    return groups, {f"static_{name}": static_entries(entries) for name, entries in lists.items()}


def reassociation_attr(groups: Iterable[Iterable[int]]) -> ir.ArrayAttr:
    return ir.ArrayAttr(tuple(ir.ArrayAttr(tuple(map(ir.integer_attr, g))) for g in groups))


def flags(**wanted: bool) -> dict[str, Attribute]:
    """A unit attribute for each flag that is set."""
    return {name: ir.UNIT for name, is_set in wanted.items() if is_set}
