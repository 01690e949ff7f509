"""Pieces of custom syntax that templates cannot spell."""

from collections.abc import Iterable, Sequence

from spirvana import ir
from spirvana.ir import DYNAMIC_INDEX, Operation, Type, Value, i64_array
from spirvana.ir.attribute_kinds import I32_ATTR, keyword_kind
from spirvana.ir.text.parser import Argument, OpState, Parser, Use
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive
from spirvana.ir.types import comma

ITERATORS = ("parallel", "reduction")
CAST = "{source}{attrs} : {source:type} to {result:type}"
PREFETCH_ATTRIBUTES = {
    "isWrite": keyword_kind(["read", "write"], ir.I1),
    "localityHint": I32_ATTR,
    "isDataCache": keyword_kind(["instr", "data"], ir.I1),
}
PREFETCH_SYNTAX = ", {isWrite}, locality<{localityHint}>, {isDataCache}{attrs} : {memref:type}"


def mixed(op: Operation, dynamic: str, static: str) -> list[int | Value]:
    """The entries of the array `static`, with operands of the group `dynamic` in its gaps."""
    values = iter(op.group(dynamic))
    return [next(values) if entry == DYNAMIC_INDEX else entry for entry in op.ints(static)]


def mixed_list(dynamic: str, static: str, brackets: str = "[]") -> Directive:
    """`[4, %n]`."""

    def parse(parser: Parser, state: OpState) -> None:
        def entry() -> int | Use:
            return parser.use() if parser.at("%") else parser.integer64()

        entries = parser.delimited(brackets[0], brackets[1], entry)
        state.operands[dynamic] = [use for use in entries if isinstance(use, Use)]
        state.attributes[static] = i64_array(
            DYNAMIC_INDEX if isinstance(entry, Use) else entry for entry in entries
        )

    def show(printer: Printer, op: Operation) -> str:
        entries = mixed(op, dynamic, static)
        texts = (printer.value(entry) if isinstance(entry, Value) else entry for entry in entries)
        return f"{brackets[0]}{comma(texts)}{brackets[1]}"

    return Directive(parse, show, (static,))


def parse_assignments(parser: Parser) -> tuple[list[Use], list[Use]]:
    """`(%a = %x, %b = %y)`: the names declared, and their values."""

    def assignment() -> tuple[Use, Use]:
        name = parser.use()
        parser.expect("=")
        return name, parser.use()

    pairs = parser.delimited("(", ")", assignment)
    return [name for name, _ in pairs], [value for _, value in pairs]


def show_assignments(printer: Printer, names: Iterable[Value], values: Iterable[Value]) -> str:
    pairs = zip(names, values, strict=True)
    return f"({comma(f'{printer.value(name)} = {printer.value(value)}' for name, value in pairs)})"


def declare(state: OpState, names: Sequence[Use], types: Sequence[Type]) -> list[Argument]:
    if len(names) != len(types):
        raise state.invalid(f"declares {len(names)} values, but gives {len(types)} types")
    return [Argument(name, type_) for name, type_ in zip(names, types, strict=True)]


def parse_carried(parser: Parser, state: OpState, keyword: str, group: str) -> list[Argument]:
    """`keyword(%a = %x) -> (types)`, which may be absent. The results have the same types."""
    names: list[Use] = []
    if parser.accept(keyword):
        names, state.operands[group] = parse_assignments(parser)
    state.types[group] = state.types["results"] = parse_arrow(parser)
    return declare(state, names, state.types[group])


def show_carried(printer: Printer, op: Operation, keyword: str, group: str) -> str:
    initial = op.group(group)
    if not initial:
        return ""
    assignments = show_assignments(printer, op.body.arguments[-len(initial) :], initial)
    return f" {keyword}{assignments}{show_arrow(op)}"


def parse_arrow(parser: Parser) -> list[Type]:
    return parser.result_types() if parser.accept("->") else []


def show_arrow(op: Operation) -> str:
    return f" -> ({comma(result.type for result in op.results)})" if op.results else ""


def parse_traits(parser: Parser, state: OpState) -> None:
    """The dictionary that opens a generic or a contraction. It spells iterator types as strings."""
    start, traits = parser.position, parser.attribute()
    if not isinstance(traits, ir.DictionaryAttr):
        raise parser.error("expected a dictionary with indexing_maps and iterator_types", start)
    state.attributes |= traits.entries
    kinds = traits.get("iterator_types")
    if isinstance(kinds, ir.ArrayAttr):
        enum = state.definition.name.partition(".")[0] + ".iterator_type"
        cases: dict[ir.Attribute, ir.Attribute] = {
            ir.StringAttr(case): ir.EnumAttr(enum, case) for case in ITERATORS
        }
        state.attributes["iterator_types"] = ir.ArrayAttr(
            tuple(cases.get(kind, kind) for kind in kinds.values)
        )


def iterator_types(op: Operation) -> list[str]:
    kinds = op.attr("iterator_types", ir.ArrayAttr).values
    return [kind.value for kind in kinds if isinstance(kind, ir.EnumAttr)]


def show_traits(op: Operation, names: Iterable[str]) -> str:
    traits = {name: op.attributes[name] for name in names if name in op.attributes}
    traits["iterator_types"] = ir.ArrayAttr(tuple(map(ir.StringAttr, iterator_types(op))))
    return str(ir.dictionary_attr(traits))
