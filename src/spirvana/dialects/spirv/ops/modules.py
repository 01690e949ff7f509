"""Modules, and the variables, entry points and execution modes in them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.attributes import LinkageAttr, VceAttr
from spirvana.dialects.spirv.constraints import (
    FLAT_SYMBOL,
    I32_LIST,
    POINTER,
    SYMBOL_LIST,
    bare,
    numbers_in,
    quoted,
)
from spirvana.dialects.spirv.ops.common import (
    PURE,
    OpFamily,
    has_only_own_attributes,
    in_function,
    in_module,
)
from spirvana.dialects.spirv.ops.constants import SPEC_CONSTANTS, symbol_type
from spirvana.dialects.spirv.ops.memory import INTERFACE, parse_pointer_type
from spirvana.dialects.spirv.types import PointerType
from spirvana.ir import (
    I32,
    ArrayAttr,
    Attribute,
    IntegerAttr,
    Operation,
    StringAttr,
    SymbolRefAttr,
    Trait,
    TypeAttr,
    integer_attr,
    lookup_symbol,
)
from spirvana.ir.attribute_kinds import I32_ATTR, STRING_ATTR, SYMBOL_NAME, TYPE_ATTR, attr_of

if TYPE_CHECKING:
    from spirvana.ir.text.parse_attributes import AttributeParser

family = OpFamily()

LINKAGE = attr_of("a #spirv.linkage_attributes", LinkageAttr).optional()
_VARIABLES = ("spirv.GlobalVariable", "spirv.mlir.instruction")


def _find(op: Operation, reference: Attribute, *names: str) -> Operation | None:
    symbol = lookup_symbol(op, reference) if isinstance(reference, SymbolRefAttr) else None
    return symbol if symbol and symbol.name in names else None


def _check_module(module: Operation) -> None:
    if not module.regions[0].blocks or module.body.arguments:
        raise module.invalid("needs one block, without arguments")
    entry_points: dict[tuple[Attribute, Attribute], Operation] = {}
    for op in module.body.ops:
        _check_dialect(op)
        if op.name == "spirv.EntryPoint":
            _check_entry_point(op)
            name = op.attributes.get("spirvana.name", StringAttr(op.attr("fn", SymbolRefAttr).root))
            key = (op.attributes["execution_model"], name)
            if entry_points.setdefault(key, op) is not op:
                raise op.invalid(f"repeats the entry point of {entry_points[key].location}")
        elif op.name == "spirv.func":
            _check_function(op)


def _check_dialect(op: Operation) -> None:
    if not op.name.startswith("spirv."):
        raise op.invalid("cannot be in a spirv.module, which holds only spirv ops")


def _check_function(function: Operation) -> None:
    blocks, linkage = function.regions[0].blocks, function.attributes.get("linkage_attributes")
    if not blocks and getattr(linkage, "linkage_type", None) != "Import":
        raise function.invalid("has no body, so it needs linkage_attributes of the type Import")
    for block in blocks:
        for op in block.ops:
            _check_dialect(op)


def _check_entry_point(op: Operation) -> None:
    if not _find(op, op.attributes["fn"], "spirv.func"):
        raise op.invalid(f"names the function {op.attributes['fn']}, which is not in its module")
    for reference in op.attr("interface", ArrayAttr).values:
        if not _find(op, reference, *_VARIABLES):
            raise op.invalid(f"has {reference} in its interface, which is no global variable")


family.define(
    "module",
    _check_module,
    attributes={
        "addressing_model": bare("AddressingModel"),
        "memory_model": bare("MemoryModel"),
        "vce_triple": attr_of("a #spirv.vce", VceAttr).optional(),
        "sym_name": SYMBOL_NAME.optional(),
    },
    regions="body",
    traits=[Trait.ISOLATED, Trait.NO_TERMINATOR, Trait.SINGLE_BLOCK, Trait.SYMBOL_TABLE],
    syntax="{? {sym_name}} {addressing_model} {memory_model}{? requires {vce_triple}}{attributes}"
    " {body}",
)


def _check_global(op: Operation) -> None:
    pointer = op.attr("type", TypeAttr).value
    if not isinstance(pointer, PointerType):
        raise op.invalid(f"must have a pointer type, not {pointer}")
    if pointer.storage_class in ("Function", "Generic"):
        raise op.invalid(f"cannot have the storage class {pointer.storage_class}")
    initializer = op.attributes.get("initializer")
    if initializer and not _find(op, initializer, *SPEC_CONSTANTS):
        raise op.invalid(f"initializer {initializer} names no specialization constant")


family.define(
    "GlobalVariable",
    in_module,
    _check_global,
    attributes={
        "type": TYPE_ATTR._replace(parse=lambda parser: TypeAttr(parse_pointer_type(parser))),
        "sym_name": SYMBOL_NAME,
        "initializer": FLAT_SYMBOL.optional(),
        **dict.fromkeys(("location", "binding", "descriptor_set"), I32_ATTR.optional()),
        "built_in": STRING_ATTR.optional(),
        "linkage_attributes": LINKAGE,
    },
    syntax="{sym_name}{? initializer({initializer})}{interface} : {type}",
    directives={"interface": INTERFACE},
)


def _check_address(op: Operation) -> None:
    variable = _find(op, op.attributes["variable"], "spirv.GlobalVariable")
    if variable is None:
        raise op.invalid(f"symbol {op.attributes['variable']} names no spirv.GlobalVariable")
    wanted = symbol_type(variable)
    if op.result.type is not wanted:
        raise op.invalid(f"result must have the variable's type {wanted}, not {op.result.type}")


family.define(
    "mlir.addressof",
    in_function,
    _check_address,
    results={"pointer": POINTER},
    attributes={"variable": FLAT_SYMBOL},
    traits=PURE,
    syntax="{variable}{attrs} : {pointer:type}",
)


def _after_commas(parser: AttributeParser) -> ArrayAttr:
    return ArrayAttr(tuple(parser.separated(parser.attribute)) if parser.accept(",") else ())


def _mode_values(parser: AttributeParser) -> ArrayAttr:
    start, values = parser.position, _after_commas(parser).values
    numbers = [value.value for value in values if isinstance(value, IntegerAttr)]
    if len(numbers) != len(values) or not all(-(1 << 31) <= n < 1 << 32 for n in numbers):
        raise parser.error("expected 32-bit integers", start)
    return ArrayAttr(tuple(integer_attr(number, I32) for number in numbers))


_INTERFACE_LIST = SYMBOL_LIST._replace(
    parse=_after_commas, show=lambda array: "".join(f", {symbol}" for symbol in array.values)
)
family.define(
    "EntryPoint",
    in_module,
    attributes={
        "execution_model": quoted("ExecutionModel"),
        "fn": FLAT_SYMBOL,
        "interface": _INTERFACE_LIST,
    },
    syntax="{execution_model} {fn}{interface}",
    has_custom_form=has_only_own_attributes,
)
family.define(
    "ARM.GraphEntryPoint",
    in_module,
    attributes={"fn": FLAT_SYMBOL, "interface": _INTERFACE_LIST},
    syntax="{fn}{interface}",
    has_custom_form=has_only_own_attributes,
)
family.define(
    "ExecutionMode",
    in_module,
    attributes={
        "fn": FLAT_SYMBOL,
        "execution_mode": quoted("ExecutionMode"),
        "values": I32_LIST._replace(
            parse=_mode_values, show=lambda array: "".join(f", {n}" for n in numbers_in(array))
        ),
    },
    syntax="{fn} {execution_mode}{values}",
    has_custom_form=has_only_own_attributes,
)
