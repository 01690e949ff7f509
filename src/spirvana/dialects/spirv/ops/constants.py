"""Constants and specialization constants."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.constraints import (
    COMPOSITE,
    FLAT_SYMBOL,
    SCALAR,
    SYMBOL_LIST,
    TYPE,
)
from spirvana.dialects.spirv.ops.branches import TERMINATOR
from spirvana.dialects.spirv.ops.common import (
    PURE,
    OpFamily,
    has_only_own_attributes,
    in_function,
    in_module,
    is_constant,
)
from spirvana.dialects.spirv.ops.composites import check_constituents
from spirvana.dialects.spirv.types import (
    ArrayType,
    CooperativeMatrixType,
    StructType,
    TensorArmType,
    element_type,
)
from spirvana.ir import (
    ArrayAttr,
    Attribute,
    Block,
    DenseElementsAttr,
    FloatAttr,
    IntegerAttr,
    Operation,
    Region,
    SymbolRefAttr,
    TensorType,
    Trait,
    Type,
    TypeAttr,
    attribute_type,
    lookup_symbol,
)
from spirvana.ir.attribute_kinds import ANY_ATTR, SYMBOL_NAME, SYMBOL_REF, TYPE_ATTR
from spirvana.ir.constraints import ANY
from spirvana.ir.text.syntax import Directive
from spirvana.ir.types import comma

if TYPE_CHECKING:
    from spirvana.ir.text.parser import OpState, Parser
    from spirvana.ir.text.printer import Printer

family = OpFamily()

SPEC_CONSTANTS = (
    "spirv.SpecConstant",
    "spirv.SpecConstantComposite",
    "spirv.EXT.SpecConstantCompositeReplicate",
)
_WRAPPABLE = frozenset(
    """SConvert UConvert FConvert SNegate Not IAdd ISub IMul UDiv SDiv UMod SRem SMod
    ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd
    VectorShuffle CompositeExtract CompositeInsert LogicalOr LogicalAnd LogicalNot LogicalEqual
    LogicalNotEqual Select IEqual INotEqual ULessThan SLessThan UGreaterThan SGreaterThan
    ULessThanEqual SLessThanEqual UGreaterThanEqual SGreaterThanEqual QuantizeToF16""".split()  # noqa: SIM905
)


def _parse_constant_type(parser: Parser, state: OpState) -> None:
    type_ = attribute_type(state.attributes["value"])
    is_open = type_ is None or isinstance(type_, TensorType)
    if is_open or (isinstance(type_, TensorArmType) and parser.at(":")):
        parser.expect(":")
        type_ = parser.type()
    assert type_
    state.types["constant"] = [type_]


def _show_constant_type(_: Printer, op: Operation) -> str:
    return f" : {op.result.type}" if isinstance(op.result.type, ArrayType) else ""


def _check_value(op: Operation, value: Attribute, type_: Type) -> None:
    if isinstance(value, ArrayAttr):
        if not isinstance(type_, ArrayType):
            raise op.invalid(f"with an array as its value must give a !spirv.array, not {type_}")
        for item in dict.fromkeys(value.values):
            _check_value(op, item, type_.element)
        if len(value.values) != type_.count:
            raise op.invalid(f"has {len(value.values)} elements, but {type_} takes {type_.count}")
    elif not isinstance(value, IntegerAttr | FloatAttr | DenseElementsAttr):
        raise op.invalid(f"cannot have the value {str(value)[:80]}")
    elif isinstance(value, DenseElementsAttr) and isinstance(type_, ArrayType):
        _check_flattened(op, value, type_)
    elif value.type is not type_:
        raise op.invalid(f"has a value of type {value.type} where {type_} is needed")
    elif isinstance(type_, CooperativeMatrixType) and not getattr(value, "is_splat", False):
        raise op.invalid("needs a splat as the value of a cooperative matrix")


def _check_flattened(op: Operation, value: DenseElementsAttr, array: ArrayType) -> None:
    count = 1
    scalar: Type = array
    while isinstance(scalar, ArrayType):
        count, scalar = count * scalar.count, scalar.element
    if not SCALAR.accepts(scalar):
        raise op.invalid(f"with dense elements must give nested arrays of scalars, not {array}")
    if scalar is not value.type.element:
        raise op.invalid(f"has elements of type {value.type.element} where {scalar} is needed")
    if count != value.type.count:
        raise op.invalid(f"has {value.type.count} elements, but {array} takes {count}")


family.define(
    "Constant",
    lambda op: _check_value(op, op.attributes["value"], op.result.type),
    results={"constant": TYPE},
    attributes={"value": ANY_ATTR},
    traits=[Trait.PURE, Trait.CONSTANT],
    syntax="{value}{type}",
    directives={"type": Directive(_parse_constant_type, _show_constant_type)},
    has_custom_form=has_only_own_attributes,
)
family.define("Undef", results={"result": TYPE}, traits=PURE, syntax="{attrs} : {result:type}")


def value_type(value: Attribute) -> Type | None:
    """The type that a constant has where none is written beside it."""
    if isinstance(value, ArrayAttr) and value.values:
        element = value_type(value.values[0])
        return element and ArrayType(element, len(value.values))
    return attribute_type(value)


def _first_part(composite: Type) -> Type | None:
    is_empty = isinstance(composite, StructType) and not composite.members
    return element_type(composite, 0) if COMPOSITE.accepts(composite) and not is_empty else None


def _check_replicated(op: Operation) -> None:
    parts = [op.result.type]
    while part := _first_part(parts[-1]):
        parts.append(part)
    given = value_type(op.attributes["value"])
    if given not in parts[1:]:
        raise op.invalid(
            f"value must have the type {' or '.join(map(str, parts[1:]))}, not {given}"
        )


family.define(
    "EXT.ConstantCompositeReplicate",
    _check_replicated,
    results={"replicated_constant": COMPOSITE},
    attributes={"value": ANY_ATTR},
    traits=PURE,
    syntax="[{value}] : {replicated_constant:type}{attrs}",
)


def _check_default(op: Operation) -> None:
    spec_id, value = op.attributes.get("spec_id"), op.attributes["default_value"]
    if isinstance(spec_id, IntegerAttr) and spec_id.value < 0:
        raise op.invalid("cannot have a negative SpecId")
    if not isinstance(value, IntegerAttr | FloatAttr):
        raise op.invalid("default value must be a bool, integer or float scalar")
    if not SCALAR.accepts(value.type):
        raise op.invalid(f"default value has a bit width that SPIR-V lacks: {value.type}")


def _parse_spec_id(parser: Parser, state: OpState) -> None:
    start, state.attributes["spec_id"] = parser.position, parser.attribute()
    if not isinstance(state.attributes["spec_id"], IntegerAttr):
        raise parser.error("expected an integer", start)


family.define(
    "SpecConstant",
    in_module,
    _check_default,
    attributes={"sym_name": SYMBOL_NAME, "default_value": ANY_ATTR},
    syntax="{sym_name}{? spec_id({id})} = {default_value}",
    directives={
        "id": Directive(
            _parse_spec_id,
            lambda _, op: op.attr("spec_id", IntegerAttr).literal(),
            present=lambda op: "spec_id" in op.attributes,
        )
    },
    has_custom_form=lambda op: (
        op.attributes.keys() <= {"sym_name", "default_value", "spec_id"}
        and isinstance(op.attributes.get("spec_id"), IntegerAttr | None)
    ),
)


def symbol_type(symbol: Operation) -> Type | None:
    """The type of the value that a module-level op defines."""
    type_ = symbol.attributes.get("type")
    default = symbol.attributes.get("default_value")
    if isinstance(type_, TypeAttr):
        return type_.value
    return attribute_type(default) if default else None


def _spec_constant_type(op: Operation, role: str, reference: Attribute) -> Type:
    assert isinstance(reference, SymbolRefAttr)
    symbol = lookup_symbol(op, reference)
    type_ = symbol_type(symbol) if symbol and symbol.name in SPEC_CONSTANTS else None
    if type_ is None:
        raise op.invalid(f"{role} {reference} names no specialization constant")
    return type_


def _composite_type(op: Operation) -> Type:
    type_ = op.attr("type", TypeAttr).value
    if not COMPOSITE.accepts(type_):
        raise op.invalid(f"type must be {COMPOSITE.description}, not {type_}")
    return type_


def _check_spec_composite(op: Operation) -> None:
    type_ = _composite_type(op)
    if isinstance(type_, CooperativeMatrixType):
        raise op.invalid("cannot make a cooperative matrix")
    references = op.attr("constituents", ArrayAttr).values
    check_constituents(op, type_, [_spec_constant_type(op, "constituent", r) for r in references])


def _check_spec_replicated(op: Operation) -> None:
    wanted = _first_part(_composite_type(op))
    given = _spec_constant_type(op, "constituent", op.attributes["constituent"])
    if given is not wanted:
        raise op.invalid(f"constituent must have the type {wanted}, not {given}")


_CONSTITUENTS = SYMBOL_LIST._replace(
    parse=lambda parser: ArrayAttr(tuple(parser.delimited("(", ")", parser.attribute))),
    show=lambda array: f"({comma(array.values)})",
)
family.define(
    "SpecConstantComposite",
    in_module,
    _check_spec_composite,
    attributes={"sym_name": SYMBOL_NAME, "type": TYPE_ATTR, "constituents": _CONSTITUENTS},
    syntax="{sym_name} {constituents} : {type}",
    has_custom_form=has_only_own_attributes,
)
family.define(
    "EXT.SpecConstantCompositeReplicate",
    in_module,
    _check_spec_replicated,
    attributes={"sym_name": SYMBOL_NAME, "type": TYPE_ATTR, "constituent": SYMBOL_REF},
    syntax="{sym_name} ({constituent}) : {type}",
    has_custom_form=has_only_own_attributes,
)


def _check_reference(op: Operation) -> None:
    wanted = _spec_constant_type(op, "symbol", op.attributes["spec_const"])
    if op.result.type is not wanted:
        raise op.invalid(f"result must have the constant's type {wanted}, not {op.result.type}")


family.define(
    "mlir.referenceof",
    _check_reference,
    results={"reference": TYPE},
    attributes={"spec_const": FLAT_SYMBOL},
    traits=PURE,
    syntax="{spec_const}{attrs} : {reference:type}",
)


def _parse_wrapped(parser: Parser, state: OpState) -> None:
    wrapped, block = parser.generic_operation(), Block()
    if len(wrapped.results) != 1:
        raise wrapped.invalid("must have one result to be a specialization constant")
    block.insert(wrapped)
    block.insert(Operation("spirv.mlir.yield", wrapped.results, location=wrapped.location))
    state.regions["body"], state.types["result"] = [Region([block])], [wrapped.result.type]


def _check_wrapped(op: Operation) -> None:
    ops = op.body.ops if op.regions[0].blocks else []
    if len(ops) != 2 or ops[1].operands != tuple(ops[0].results):
        raise op.invalid("must hold one op, and a spirv.mlir.yield of its result")
    if ops[0].name.removeprefix("spirv.").removeprefix("Op") not in _WRAPPABLE:
        raise op.invalid(f"cannot wrap '{ops[0].name}'")
    if not all(map(is_constant, ops[0].operands)):
        raise op.invalid("may use only constants as operands")
    if op.result.type is not ops[0].result.type:
        raise op.invalid(f"result must have the wrapped op's type {ops[0].result.type}")


family.define(
    "SpecConstantOperation",
    in_function,
    _check_wrapped,
    results={"result": ANY},
    regions="body",
    traits=[Trait.PURE, Trait.FIXED_REGIONS],
    terminator="spirv.mlir.yield",
    syntax="wraps {wrapped}",
    directives={
        "wrapped": Directive(_parse_wrapped, lambda out, op: out.generic_operation(op.body.ops[0]))
    },
    has_custom_form=has_only_own_attributes,
)
family.define(
    "mlir.yield",
    operands={"operand": ANY},
    traits=TERMINATOR,
    parents=["spirv.SpecConstantOperation"],
    syntax="{attrs} {operand} : {operand:type}",
)
