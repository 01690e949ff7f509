"""TOSA's types and attributes, and the syntax that most of its ops share."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.dialects.common.checks import types_of
from spirvana.dialects.common.syntax import declare, parse_assignments, show_assignments
from spirvana.ir import Dialect, Operation
from spirvana.ir.text.syntax import Directive
from spirvana.ir.types import comma, result_list

if TYPE_CHECKING:
    from spirvana.ir.text.parse_attributes import AttributeParser
    from spirvana.ir.text.parser import OpState, Parser
    from spirvana.ir.text.printer import Printer

dialect = Dialect("tosa")

ENUMS = {
    "nan_mode": dialect.enum("nan_mode", ["PROPAGATE", "IGNORE"]),
    "mode": dialect.enum("resize_mode", ["NEAREST_NEIGHBOR", "BILINEAR"]),
    "rounding_mode": dialect.enum(
        "rounding_mode", ["SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"]
    ),
    "block_size": dialect.enum("block_size", ["BLOCK_SIZE_32"]),
}
"""By the name of the attribute that holds one."""


class ShapeType(ir.Type):
    """A list of sizes that is known when compiling."""

    rank: int

    def __str__(self) -> str:
        return f"!tosa.shape<{self.rank}>"


def _parse_shape_type(parser: AttributeParser) -> ir.Type:
    parser.expect("<")
    start, rank = parser.position, parser.integer64()
    if rank < 0:
        raise parser.error("a shape cannot have a negative rank", start)
    parser.expect(">")
    return ShapeType(rank)


def _parse_hint(mnemonic: str, parser: AttributeParser) -> ir.Attribute:
    if not parser.at("<"):
        raise parser.expected("'<'")
    return ir.OpaqueAttr(f"#tosa.{mnemonic}{parser.balanced()}")


dialect.types["shape"] = _parse_shape_type
dialect.attributes["target_env"] = partial(_parse_hint, "target_env")


def _parse_dictionary(parser: Parser, state: OpState) -> None:
    """An enum's case stands bare in it, as in `{mode = BILINEAR}`. MLIR 21 put it in quotes."""

    def entry() -> None:
        name = parser.name()
        if not parser.accept("="):
            state.attributes[name] = ir.UNIT
        elif name in ENUMS and not parser.at("#"):
            state.attributes[name] = ENUMS[name].parse_bare(parser)
        else:
            state.attributes[name] = parser.attribute()

    if parser.at("{"):
        parser.delimited("{", "}", entry)


def _show_dictionary(_: Printer, op: Operation) -> str:
    entries = [
        f"{name} = {value.value if isinstance(value, ir.EnumAttr) and name in ENUMS else value}"
        for name, value in sorted(op.attributes.items())
        if value != op.definition.defaults.get(name)
    ]
    return f" {{{comma(entries)}}}" if entries else ""


def _parse_operands(parser: Parser, state: OpState) -> None:
    uses, groups = parser.uses(), state.definition.operands
    if groups and groups[0].arity:
        state.operands[groups[0].name] = uses
    elif len(uses) == len(groups):
        state.operands |= {group.name: [use] for group, use in zip(groups, uses, strict=True)}
    else:
        names = comma(group.name for group in groups)
        raise state.invalid(f"has {len(uses)} operands, but in TOSA 1.0 it takes ({names})")


DIRECTIVES = {
    "all": Directive(_parse_operands, lambda printer, op: printer.values(op.operands)),
    "dictionary": Directive(_parse_dictionary, _show_dictionary),
}


def _parse_if(parser: Parser, state: OpState) -> None:
    state.operands["condition"] = [parser.use()]
    has_inputs = parser.at("(")
    if has_inputs:
        state.operands["input_list"] = parse_assignments(parser)[1]
    parser.expect(":")
    state.types["condition"] = [parser.type()]
    if has_inputs:
        type_ = parser.function_type()
        state.types["input_list"], state.types["output_list"] = type_.inputs, type_.results
    else:
        state.types["output_list"] = parser.result_types() if parser.accept("->") else []
    state.regions["then_graph"] = [parser.region()]
    parser.expect("else")
    state.regions["else_graph"] = [parser.region()]
    state.attributes |= parser.optional_dictionary()


def _show_if(printer: Printer, op: Operation) -> str:
    condition, *inputs = op.operands
    names = f" {show_assignments(printer, op.body.arguments, inputs)}" if inputs else ""
    types = f" ({comma(types_of(inputs))})" if inputs else ""
    then, otherwise = map(printer.region, op.regions)
    return (
        f"{printer.value(condition)}{names} : {condition.type}{types} -> "
        f"{result_list(types_of(op.results))} {then} else {otherwise}{printer.attributes(op)}"
    )


IF = Directive(_parse_if, _show_if)


def _parse_while(parser: Parser, state: OpState) -> None:
    names, state.operands["input_list"] = parse_assignments(parser) if parser.at("(") else ([], [])
    parser.expect(":")
    type_ = parser.function_type()
    state.types["input_list"], state.types["output_list"] = type_.inputs, type_.results
    state.regions["cond_graph"] = [parser.region(declare(state, names, type_.inputs))]
    parser.expect("do")
    state.regions["body_graph"] = [parser.region()]
    if parser.accept("attributes"):
        state.attributes |= parser.dictionary()


def _show_while(printer: Printer, op: Operation) -> str:
    return (
        f" {show_assignments(printer, op.body.arguments, op.operands)} : "
        f"({comma(types_of(op.operands))}) -> {result_list(types_of(op.results))} "
        f"{printer.region(op.regions[0], entry_arguments=False)} "
        f"do {printer.region(op.regions[1])}{printer.attributes(op, keyword=True)}"
    )


WHILE = Directive(_parse_while, _show_while)
_VARIABLE_FIELDS = ("var_shape", "type", "initial_value")


def _parse_variable(parser: Parser, state: OpState) -> None:
    start = parser.position
    if parser.accept("="):
        state.attributes["initial_value"] = value = parser.attribute()
        type_ = ir.attribute_type(value)
    else:
        parser.expect(":")
        type_ = parser.type()
    if not isinstance(type_, ir.TensorType):
        raise parser.error("a variable needs the type of a ranked tensor", start)
    sizes = [ir.integer_attr(size, ir.INDEX) for size in type_.shape]
    state.attributes["var_shape"] = ir.dense_attr(ir.TensorType((type_.rank,), ir.INDEX), sizes)
    state.attributes["type"] = ir.TypeAttr(type_.element)


def variable_type(op: Operation) -> ir.TensorType:
    shape = op.attr("var_shape", ir.DenseElementsAttr).integers()
    return ir.TensorType(tuple(shape), op.attr("type", ir.TypeAttr).value)


def _show_variable(_: Printer, op: Operation) -> str:
    value = op.attributes.get("initial_value")
    return f": {variable_type(op)}" if value is None else f"= {value}"


VARIABLE = Directive(_parse_variable, _show_variable, _VARIABLE_FIELDS)
