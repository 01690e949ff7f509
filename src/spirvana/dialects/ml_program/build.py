"""Typed builders for `ml_program`. The loads and the store take the global's op."""

from spirvana import ir
from spirvana.dialects.common.building import flags
from spirvana.ir import Builder, Operation, Value


def global_(
    builder: Builder,
    name: str,
    value: ir.DenseElementsAttr | ir.DenseResourceAttr,
    mutable: bool = False,
) -> Operation:
    """A private global: a weight, or with `mutable` a state and its first value."""
    attributes = {
        "sym_name": ir.StringAttr(name),
        "sym_visibility": ir.StringAttr("private"),
        "type": ir.TypeAttr(value.type),
        "value": value,
        **flags(is_mutable=mutable),
    }
    return builder.create("ml_program.global", attributes=attributes)


def _reference(variable: Operation) -> dict[str, ir.Attribute]:
    return {"global": ir.SymbolRefAttr(variable.attr("sym_name", ir.StringAttr).value)}


def global_load(builder: Builder, variable: Operation) -> Value:
    """Makes a `global_load_const` if the global is not mutable."""
    is_mutable = "is_mutable" in variable.attributes
    name = "ml_program.global_load" if is_mutable else "ml_program.global_load_const"
    return builder.value(name, (), variable.attr("type", ir.TypeAttr).value, **_reference(variable))


def global_store(builder: Builder, variable: Operation, value: Value) -> Operation:
    return builder.create("ml_program.global_store", [value], (), _reference(variable))
