"""The custom syntax of the structured ops."""

from collections.abc import Callable

from spirvana import ir
from spirvana.dialects.common.checks import types_of
from spirvana.dialects.common.syntax import parse_arrow, parse_traits, show_traits
from spirvana.dialects.linalg.bodies import implied_region
from spirvana.ir import Operation, Value
from spirvana.ir.registry import find_op
from spirvana.ir.text.parser import OpState, Parser
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive
from spirvana.ir.types import result_list

_GROUPS = {"ins": "inputs", "outs": "outputs"}
_GENERIC_ATTRIBUTES = ("doc", "indexing_maps", "iterator_types", "library_call")
_MEMOIZED = "linalg.memoized_indexing_maps"


def _parse_operands(parser: Parser, state: OpState) -> None:
    for keyword, group in _GROUPS.items():
        state.operands[group] = []
        if parser.accept(keyword):
            parser.expect("(")
            state.operands[group] = parser.typed_values()
            parser.expect(")")


def _show_operands(printer: Printer, op: Operation) -> str:
    groups = {keyword: op.group(group) for keyword, group in _GROUPS.items()}
    return "".join(
        f" {word}({printer.typed_values(part)})" for word, part in groups.items() if part
    )


def operand_types(state: OpState, *groups: str) -> list[ir.Type]:
    values = (value for group in groups or _GROUPS.values() for value in state.operands[group])
    return [value.type for value in values if isinstance(value, Value)]


def _show_arrow(op: Operation) -> str:
    return f" -> {result_list(types_of(op.results))}" if op.results else ""


def named(kind: str, complete: Callable[[OpState], None] = lambda _: None) -> Directive:
    """`{…} ins(…) outs(…) -> type`. The body follows from `kind`, or from the attribute `kind`."""

    def parse(parser: Parser, state: OpState) -> None:
        if parser.accept("<"):
            state.attributes |= parser.dictionary()
            parser.expect(">")
        state.attributes |= parser.optional_dictionary()
        _parse_operands(parser, state)
        state.attributes |= parser.optional_dictionary()
        state.types["results"] = parse_arrow(parser)
        function = kind or getattr(state.attributes["kind"], "value", "")
        unsigned = getattr(state.attributes.get("cast"), "value", "") == "cast_unsigned"
        name, types = state.definition.name, operand_types(state)
        state.regions["region"] = [implied_region(name, function, types, unsigned, state.location)]
        complete(state)

    def show(printer: Printer, op: Operation) -> str:
        shown = {_MEMOIZED, "kind", "indexing_maps"} & {_MEMOIZED, *op.definition.attributes}
        return printer.attributes(op, shown) + _show_operands(printer, op) + _show_arrow(op)

    return Directive(parse, show)


def _parse_generic(parser: Parser, state: OpState) -> None:
    parse_traits(parser, state)
    _parse_operands(parser, state)
    if parser.accept("attrs"):
        parser.expect("=")
        state.attributes |= parser.dictionary()
    state.regions["region"] = [parser.region()]
    state.types["results"] = parse_arrow(parser)


def _show_generic(printer: Printer, op: Operation) -> str:
    others = printer.attributes(op, _GENERIC_ATTRIBUTES)
    return (
        show_traits(op, _GENERIC_ATTRIBUTES)
        + _show_operands(printer, op)
        + (f" attrs ={others}" if others else "")
        + f" {printer.region(op.regions[0], terminator=True)}{_show_arrow(op)}"
    )


def _parse_payload(parser: Parser, state: OpState) -> Operation | None:
    """`{ arith.addf {…} }`, which stands for a body of that one op."""
    if not parser.accept("{"):
        return None
    name = parser.name()
    definition = find_op(name)
    if definition is None:
        raise state.invalid(f"has the unknown op '{name}' as its body")
    attributes = definition.defaults | parser.optional_dictionary()
    parser.expect("}")
    return Operation(name, attributes=attributes)


def _payload_region(state: OpState, payload: Operation) -> ir.Region:
    block = ir.Block(map(ir.element_type, operand_types(state)))
    if not state.operands["outputs"]:
        raise state.invalid("needs an output")
    *inputs, output = block.arguments
    operands = [output, *inputs] if state.definition.name == "linalg.reduce" else inputs
    builder = ir.Builder(block, location=state.location)
    result = builder.create(payload.name, operands, [output.type], payload.attributes).result
    builder.create("linalg.yield", [result])
    return ir.Region([block])


def destination_style(attribute: str = "", has_body: bool = True) -> Directive:
    """`ins(…) outs(…) attribute = […] (%a: f32) {…}`; the results are the tensor outputs."""

    def parse(parser: Parser, state: OpState) -> None:
        payload = _parse_payload(parser, state) if has_body else None
        _parse_operands(parser, state)
        outputs = operand_types(state, "outputs")
        state.types["results"] = [type_ for type_ in outputs if isinstance(type_, ir.TensorType)]
        if attribute:
            parser.expect(attribute, "=")
            state.attributes[attribute] = state.definition.attributes[attribute].parse(parser)
        state.attributes |= parser.optional_dictionary()
        if payload:
            region = _payload_region(state, payload)
        elif has_body:
            region = parser.region(parser.delimited("(", ")", parser.argument))
            body, types = region.blocks[0], operand_types(state)
            if not attribute and len(body.arguments) == len(types) - 1:
                # Before MLIR 22, the body of a map had no argument for the output.
                body.add_argument(ir.element_type(types[-1]))
        else:
            name = state.definition.name
            region = implied_region(name, "copy", operand_types(state), False, state.location)
        state.regions["region"] = [region]

    def show(printer: Printer, op: Operation) -> str:
        text = _show_operands(printer, op)
        if attribute:
            text += f" {attribute} = {list(op.ints(attribute))}"
        text += printer.attributes(op, [attribute])
        if has_body:
            text += f" ({printer.arguments(op.body.arguments)})"
            text += f" {printer.region(op.regions[0], entry_arguments=False)}"
        return text

    return Directive(parse, show)


GENERIC = Directive(_parse_generic, _show_generic)
