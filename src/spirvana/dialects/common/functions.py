"""What function-like ops share: the signature's syntax, and its rules."""

from collections.abc import Sequence

from spirvana.dialects.common.checks import check_count, check_types
from spirvana.ir import (
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    FunctionType,
    Operation,
    StringAttr,
    Type,
    TypeAttr,
    Value,
    dictionary_attr,
)
from spirvana.ir.attribute_kinds import SYMBOL_NAME, TYPE_ATTR, AttrKind, attr_of, list_kind
from spirvana.ir.registry import find_dialect
from spirvana.ir.text.parser import Argument, OpState, Parser, Use
from spirvana.ir.text.printer import Printer
from spirvana.ir.types import comma, result_list

_VISIBILITIES = ("public", "private", "nested")
VISIBILITY = AttrKind(
    "public, private or nested",
    lambda attribute: isinstance(attribute, StringAttr) and attribute.value in _VISIBILITIES,
    lambda parser: StringAttr(parser.choice(_VISIBILITIES)),
    lambda attribute: attribute.value,
    r"(?:public|private|nested)\b",
).optional()
DICTIONARIES = list_kind(attr_of("a dictionary", DictionaryAttr)).optional()
SIGNATURE_ATTRIBUTES = {
    "function_type": TYPE_ATTR._replace(
        description="a function type",
        accepts=lambda a: isinstance(a, TypeAttr) and isinstance(a.value, FunctionType),
    ),
    "arg_attrs": DICTIONARIES,
    "res_attrs": DICTIONARIES,
}
SIGNATURE_SHOWN = ("sym_name", *SIGNATURE_ATTRIBUTES)


def signature(function: Operation) -> FunctionType:
    type_ = function.attr("function_type", TypeAttr).value
    assert isinstance(type_, FunctionType)
    return type_


def argument_attributes(function: Operation, index: int) -> dict[str, Attribute]:
    given = function.attributes.get("arg_attrs")
    own = given.values[index] if isinstance(given, ArrayAttr) else None
    return dict(own.entries) if isinstance(own, DictionaryAttr) else {}


def parse_parameters(
    parser: Parser, state: OpState, attribute: str
) -> tuple[list[Type], list[Argument]]:
    """`(%a: i32 {…}, f32)`: all the types, and the parameters that have names."""

    def parameter() -> tuple[Use | None, Type, DictionaryAttr]:
        name = parser.use() if parser.at("%") else None
        if name:
            parser.expect(":")
        type_, attributes = parser.type(), dictionary_attr(parser.optional_dictionary())
        parser.skip_location()
        return name, type_, attributes

    parameters = parser.delimited("(", ")", parameter)
    if any(attributes.entries for *_, attributes in parameters):
        state.attributes[attribute] = ArrayAttr(tuple(attributes for *_, attributes in parameters))
    named = [Argument(name, type_) for name, type_, _ in parameters if name]
    return [type_ for _, type_, _ in parameters], named


def show_parameters(
    printer: Printer, parameters: Sequence[Value | Type], attributes: Attribute | None
) -> str:
    texts = [printer.arguments([p]) if isinstance(p, Value) else str(p) for p in parameters]
    entries = attributes.values if isinstance(attributes, ArrayAttr) else ()
    for index, entry in enumerate(entries):
        if isinstance(entry, DictionaryAttr) and entry.entries and index < len(texts):
            texts[index] += f" {entry}"
    return f"({comma(texts)})"


def parse_signature(parser: Parser, state: OpState) -> list[Argument]:
    """`@name(%a: i32) -> f32`."""
    state.attributes["sym_name"] = SYMBOL_NAME.parse(parser)
    inputs, arguments = parse_parameters(parser, state, "arg_attrs")
    if arguments and len(arguments) != len(inputs):
        raise state.invalid("must name all of its arguments, or none")
    results: list[Type] = []
    if parser.accept("->"):
        listed = parser.at("(")
        results = parse_parameters(parser, state, "res_attrs")[0] if listed else [parser.type()]
    state.attributes["function_type"] = TypeAttr(FunctionType(tuple(inputs), tuple(results)))
    return arguments


def show_signature(printer: Printer, op: Operation) -> str:
    type_ = signature(op)
    inputs = op.body.arguments[: len(type_.inputs)] if op.regions[0].blocks else type_.inputs
    text = SYMBOL_NAME.show(op.attributes["sym_name"])
    text += show_parameters(printer, inputs, op.attributes.get("arg_attrs"))
    if "res_attrs" in op.attributes:
        return f"{text} -> {show_parameters(printer, type_.results, op.attributes['res_attrs'])}"
    return f"{text} -> {result_list(type_.results)}" if type_.results else text


def check_signature(op: Operation) -> None:
    """Checks the attributes of the arguments and results."""
    type_ = signature(op)
    for list_name, types in (("arg_attrs", type_.inputs), ("res_attrs", type_.results)):
        if list_name not in op.attributes:
            continue
        dictionaries = op.attr(list_name, ArrayAttr).values
        check_count(op, f"entries in '{list_name}'", len(dictionaries), len(types))
        for parameter, dictionary in zip(types, dictionaries, strict=True):
            assert isinstance(dictionary, DictionaryAttr)
            for name, attribute in dictionary.entries:
                _check_parameter(op, parameter, name, attribute, list_name == "arg_attrs")


def _check_parameter(
    op: Operation, type_: Type, name: str, attribute: Attribute, is_argument: bool
) -> None:
    prefix, dot, _ = name.partition(".")
    if not dot:
        role = "arguments" if is_argument else "results"
        raise op.invalid(f"{role} may only have attributes named 'dialect.name', not '{name}'")
    if dialect := find_dialect(prefix):
        check = (
            dialect.verify_argument_attribute if is_argument else dialect.verify_result_attribute
        )
        if check:
            check(op, type_, name, attribute)


def check_return(op: Operation) -> None:
    assert op.parent
    what = f"operands, being the results of @{op.parent.symbol_name},"
    check_types(op, what, op.operands, signature(op.parent).results)
