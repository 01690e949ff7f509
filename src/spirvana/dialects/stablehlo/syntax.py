"""The custom syntax of StableHLO's ops, as far as templates cannot spell it."""

import re
from collections.abc import Mapping, Sequence

from spirvana import ir
from spirvana.dialects.common.checks import types_of
from spirvana.dialects.common.syntax import declare, parse_assignments
from spirvana.dialects.stablehlo.attributes import (
    PRECISIONS,
    ConvolutionLayout,
    DimensionNumbers,
    integers,
    parse_hint,
    parse_integers,
    parse_layout,
)
from spirvana.ir import Block, Operation, Region, Type
from spirvana.ir.definition import split
from spirvana.ir.text.parser import Argument, OpState, Parser, Use
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive
from spirvana.ir.types import comma

_FORMAT = re.compile(r"e([0-9]{1,4})m([0-9]{1,4})")
_WINDOW = {
    "stride": "window_strides",
    "pad": "padding",
    "lhs_dilate": "lhs_dilation",
    "rhs_dilate": "rhs_dilation",
    "reverse": "window_reversal",
}


def set_operands(state: OpState, uses: Sequence[Use]) -> None:
    groups = split(state.definition.operands, uses)
    if groups is None:
        raise state.invalid(f"cannot take {len(uses)} operands")
    state.operands |= groups


def set_types(state: OpState, inputs: Sequence[Type], results: Sequence[Type]) -> None:
    operands = split(state.definition.operands, inputs)
    outcomes = split(state.definition.results, results)
    if operands is None or outcomes is None:
        raise state.invalid(f"does not have the type ({comma(inputs)}) -> ({comma(results)})")
    state.types |= operands | outcomes


def signature(op: Operation) -> str:
    return str(ir.FunctionType(tuple(types_of(op.operands)), tuple(types_of(op.results))))


def _parse_types(parser: Parser, state: OpState) -> None:
    """A whole signature, or one type for all values. `select` and `complex` say a little more."""
    if parser.at("("):
        type_ = parser.function_type()
        set_types(state, type_.inputs, type_.results)
        return
    first = parser.type()
    inputs, result = [first] * sum(map(len, state.operands.values())), first
    if state.definition.name == "stablehlo.select":
        parser.expect(",")
        result = parser.type()
        inputs = [first, result, result]
    elif state.definition.name == "stablehlo.complex":
        part = getattr(ir.element_type(first), "element", first)
        inputs = [ir.with_element(first, part)] * 2
    set_types(state, inputs, [result])


def _show_types(_: Printer, op: Operation) -> str:
    is_uniform = len(op.results) == 1 and {*types_of(op.operands)} <= {op.result.type}
    return str(op.result.type) if is_uniform and op.name != "stablehlo.select" else signature(op)


ALL_OPERANDS = Directive(
    lambda parser, state: set_operands(state, parser.uses()),
    lambda printer, op: printer.values(op.operands),
)
TYPES = Directive(_parse_types, _show_types)


def keywords(names: Mapping[str, str]) -> Directive:
    """`, low = [0], high = [1]`. `names` maps each keyword to the attribute that it gives."""

    def parse(parser: Parser, state: OpState) -> None:
        is_first = not any(state.operands.values()) and parser.peek_keyword() in names
        while is_first or parser.accept(","):
            is_first, name = False, names[parser.choice(names)]
            parser.expect("=")
            state.attributes[name] = state.definition.attributes[name].parse(parser)

    def show(_: Printer, op: Operation) -> str:
        kinds = op.definition.attributes
        text = "".join(
            f", {keyword} = {kinds[name].show(op.attributes[name])}"
            for keyword, name in names.items()
            if name in op.attributes
        )
        return text if op.operands else text.removeprefix(", ")

    return Directive(parse, show, tuple(names.values()))


def _parse_constant(parser: Parser, state: OpState) -> None:
    start = parser.position
    state.attributes["value"] = value = parser.attribute()
    type_ = ir.attribute_type(value)
    if type_ is None:
        raise parser.error("expected elements with their type, such as dense<1> : …", start)
    state.types["output"] = [type_]


CONSTANT = Directive(_parse_constant, lambda _, op: str(op.attributes["value"]), ("value",))
_SLICE_LISTS = ("start_indices", "limit_indices", "strides")


def _parse_ranges(parser: Parser, state: OpState) -> None:
    def one() -> tuple[int, int, int]:
        start = parser.integer64()
        parser.expect(":")
        limit = parser.integer64()
        return start, limit, parser.integer64() if parser.accept(":") else 1

    ranges = parser.delimited("[", "]", one)
    for position, name in enumerate(_SLICE_LISTS):
        state.attributes[name] = ir.i64_array(each[position] for each in ranges)


def _show_ranges(_: Printer, op: Operation) -> str:
    ranges = zip(*(integers(op, name) for name in _SLICE_LISTS), strict=False)
    texts = [f"{start}:{limit}:{step}".removesuffix(":1") for start, limit, step in ranges]
    return f"[{comma(texts)}]"


RANGES = Directive(_parse_ranges, _show_ranges, _SLICE_LISTS)
_FORMAT_FIELDS = ("exponent_bits", "mantissa_bits")


def _parse_format(parser: Parser, state: OpState) -> None:
    widths = parser.require(_FORMAT, "a format such as e5m10").groups()
    for name, width in zip(_FORMAT_FIELDS, widths, strict=True):
        state.attributes[name] = ir.integer_attr(int(width), ir.I32)


def _show_format(_: Printer, op: Operation) -> str:
    exponent, mantissa = (op.attr(name, ir.IntegerAttr).value for name in _FORMAT_FIELDS)
    return f"e{exponent}m{mantissa}"


FORMAT = Directive(_parse_format, _show_format, _FORMAT_FIELDS)


def _parse_dot(parser: Parser, state: OpState) -> None:
    pairs = dict.fromkeys(["batching_dims", "contracting_dims"], (tuple[int, ...](),) * 2)
    while parser.accept(","):
        keyword = parser.choice([*pairs, "precision", "algorithm"])
        parser.expect("=")
        if keyword == "precision":
            state.attributes["precision_config"] = PRECISIONS.parse(parser)
        elif keyword == "algorithm":
            state.attributes["algorithm"] = parse_hint("dot_algorithm", parser)
        else:
            left = parse_integers(parser)
            parser.expect("x")
            pairs[keyword] = left, parse_integers(parser)
    lists = (*pairs["batching_dims"], *pairs["contracting_dims"])
    state.attributes["dot_dimension_numbers"] = DimensionNumbers("dot", lists)


def _show_dot(_: Printer, op: Operation) -> str:
    lists = [list(axes) for axes in op.attr("dot_dimension_numbers", DimensionNumbers).lists]
    text = f", batching_dims = {lists[0]} x {lists[1]}" if lists[0] else ""
    text += f", contracting_dims = {lists[2]} x {lists[3]}"
    if "precision_config" in op.attributes:
        text += f", precision = {PRECISIONS.show(op.attributes['precision_config'])}"
    if "algorithm" in op.attributes:
        algorithm = str(op.attributes["algorithm"]).removeprefix("#stablehlo.dot_algorithm")
        text += f", algorithm = {algorithm}"
    return text


DOT = Directive(_parse_dot, _show_dot, ("dot_dimension_numbers", "precision_config", "algorithm"))


def _parse_window(parser: Parser, state: OpState) -> None:
    def entry() -> None:
        start, name = parser.position, _WINDOW[parser.choice(_WINDOW)]
        parser.expect("=")
        if name == "padding":
            pairs = parser.delimited("[", "]", lambda: parse_integers(parser))
            if any(len(pair) != 2 for pair in pairs):
                raise parser.error("a padding is a list of pairs", start)
            numbers = [ir.integer_attr(number) for pair in pairs for number in pair]
            state.attributes[name] = ir.dense_attr(ir.TensorType((len(pairs), 2), ir.I64), numbers)
        elif name == "window_reversal":
            flags = parser.delimited("[", "]", lambda: parser.integer_of(ir.I1).value)
            state.attributes[name] = ir.DenseArrayAttr(ir.I1, tuple(flags))
        else:
            state.attributes[name] = ir.i64_array(parse_integers(parser))

    parser.expect("dim_numbers", "=")
    state.attributes["dimension_numbers"] = parse_layout(parser)
    parser.expect(",", "window", "=")
    parser.delimited("{", "}", entry)


def _show_window(_: Printer, op: Operation) -> str:
    entries = []
    for keyword, name in _WINDOW.items():
        if name not in op.attributes:
            continue
        numbers = integers(op, name)
        items: Sequence[object] = numbers
        if name == "padding":
            items = [numbers[i : i + 2] for i in range(0, len(numbers), 2)]
        elif name == "window_reversal":
            items = ["true" if flag else "false" for flag in numbers]
        entries.append(f"{keyword} = [{comma(items)}]")
    layout = op.attr("dimension_numbers", ConvolutionLayout).literal()
    return f"dim_numbers = {layout}, window = {{{comma(entries)}}}"


WINDOW = Directive(_parse_window, _show_window, ("dimension_numbers", *_WINDOW.values()))


def _parse_reduce(parser: Parser, state: OpState) -> None:
    def pair() -> tuple[Use, Use]:
        parser.expect("(")
        operand = parser.use()
        parser.expect("init", ":")
        initial = parser.use()
        parser.expect(")")
        return operand, initial

    pairs = parser.separated(pair)
    set_operands(state, [each[0] for each in pairs] + [each[1] for each in pairs])
    applied = parser.keyword() if parser.accept("applies") else ""
    parser.expect("across", "dimensions", "=")
    state.attributes["dimensions"] = ir.i64_array(parse_integers(parser))
    state.attributes |= parser.optional_dictionary()
    parser.expect(":")
    type_ = parser.function_type()
    set_types(state, type_.inputs, type_.results)
    if applied:
        scalar = ir.TensorType((), ir.element_type(type_.inputs[-1]))
        builder = ir.Builder(Block([scalar, scalar]), location=state.location)
        combined = builder.value(applied, builder.block.arguments, scalar)
        builder.create("stablehlo.return", [combined])
        state.regions["body"] = [Region([builder.block])]
        return
    parser.expect("reducer")
    declared: list[list[Argument]] = []
    while parser.at("("):
        declared.append(parser.delimited("(", ")", parser.argument))
    if any(len(each) != 2 for each in declared):
        raise state.invalid("needs its reducer's arguments in pairs")
    arguments = [each[0] for each in declared] + [each[1] for each in declared]
    state.regions["body"] = [parser.region(arguments)]


def _show_reduce(printer: Printer, op: Operation) -> str:
    count, arguments = len(op.results), op.body.arguments
    pairs = zip(op.group("inputs"), op.group("init_values"), strict=True)
    head = comma(f"({printer.value(each)} init: {printer.value(first)})" for each, first in pairs)
    declared = " ".join(f"({printer.arguments(arguments[i::count])})" for i in range(count))
    return (
        f"{head} across dimensions = {integers(op, 'dimensions')}"
        f"{printer.attributes(op, ['dimensions'])} : {signature(op)} "
        f"reducer{declared} {printer.region(op.regions[0], entry_arguments=False)}"
    )


REDUCE = Directive(_parse_reduce, _show_reduce)


def _parse_while(parser: Parser, state: OpState) -> None:
    names, state.operands["operand"] = parse_assignments(parser)
    types = parser.separated(parser.type) if parser.accept(":") else []
    set_types(state, types, types)
    if parser.accept("attributes"):
        state.attributes |= parser.dictionary()
    for keyword, region in (("cond", "cond"), ("do", "body")):
        parser.expect(keyword)
        state.regions[region] = [parser.region(declare(state, names, types))]


WHILE = Directive(_parse_while, lambda printer, op: printer.generic_operation(op))
"""Only read: it gives two regions' arguments the same names, which our printer never does."""


def _parse_pairwise(parser: Parser, state: OpState) -> None:
    if parser.accept("("):
        parser.expect(")")
    state.operands["operand"] = values = parser.typed_values()
    state.types["result"] = types_of(values)


PAIRWISE = Directive(_parse_pairwise, lambda printer, op: printer.typed_values(op.operands) or "()")
