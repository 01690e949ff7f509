"""Custom syntax from a template, which drives both the parser and the printer.

A template is what follows the op's name. Its text is printed as it stands, and parsed token by
token. Braces hold the variable parts:

| Part | Stands for |
| --- | --- |
| `{name}` | The operands, attribute, region or successors of that name, or a `Directive` |
| `{name:type}` | The types of an operand or result group |
| `{a,b:type}` | One type that all values of these groups have |
| `{name:typed}` | `%a, %b : i32, f32`, or nothing for an empty group |
| `{name:results}` | Types as after `->`: in parentheses unless there is just one |
| `{signature}` | `(operand types) -> result types` |
| `{attrs}` | ` {…}` with the attributes that no other part shows, if there are any |
| `{attributes}` | The same after the keyword `attributes` |
| `{? …}` | Optional: printed if its first variable part is present, parsed if its start is next |
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from spirvana.ir.definition import SEGMENT_SIZES, NamedGroup, OpDefinition, split
from spirvana.ir.types import FunctionType, Type, comma, result_list

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from spirvana.ir.core import Operation, Region
    from spirvana.ir.text.parser import OpState, Parser
    from spirvana.ir.text.printer import Printer

_PIECE = re.compile(r"\{\?|\{[\w,:]+\}|\}|[^{}]+")
_TOKEN = re.compile(r"[A-Za-z_][\w.]*|->|\S")


class Directive(NamedTuple):
    """A part of a template, or a whole syntax, that is written as code."""

    parse: Callable[[Parser, OpState], object]
    show: Callable[[Printer, Operation], str]
    shows: tuple[str, ...] = ()  # The attributes that `{attrs}` must then leave out.
    present: Callable[[Operation], bool] | None = None  # Needed to govern an optional group.
    ahead: Callable[[Parser], bool] | None = None  # Needed to open an optional group.


class Syntax:
    def __init__(self, definition: OpDefinition, template: str | Directive) -> None:
        self._definition = definition
        self._shown = {SEGMENT_SIZES}
        if isinstance(template, str):
            template = _sequence(self._parts(iter(_PIECE.findall(template))))
        self.parse, self.show = template.parse, template.show

    def _parts(self, pieces: Iterator[str]) -> list[Directive]:
        parts = []
        for piece in pieces:
            if piece == "}":
                break
            if piece == "{?":
                parts.append(_optional(self._parts(pieces)))
            elif piece.startswith("{"):
                parts.append(self._variable(*piece[1:-1].split(":")))
                self._shown.update(parts[-1].shows)
            else:
                parts.append(_literal(piece))
        return parts

    def _variable(self, name: str, aspect: str = "") -> Directive:
        definition = self._definition
        values = {group.name: group for group in definition.values}
        if "," in name:
            return _shared_type([values[part] for part in name.split(",")])
        if aspect:
            return {"type": _types, "typed": _typed, "results": _results}[aspect](values[name])
        if name in definition.directives:
            return definition.directives[name]
        if name in definition.attributes:
            return _attribute(definition, name)
        if name in ("attrs", "attributes"):
            return _dictionary(self._shown, keyword=name == "attributes")
        if name == "signature":
            return _signature(definition)
        if name in values:
            return _operands(values[name])
        if any(group.name == name for group in definition.regions):
            return _regions(definition.regions, name)
        return _successors(definition.successors, name)


def _literal(text: str) -> Directive:
    tokens = _TOKEN.findall(text)
    ahead = (lambda parser: parser.at(tokens[0])) if tokens else None
    return Directive(lambda parser, _: parser.expect(*tokens), lambda *_: text, ahead=ahead)


def _sequence(parts: Sequence[Directive]) -> Directive:
    def parse(parser: Parser, state: OpState) -> None:
        for part in parts:
            part.parse(parser, state)

    return Directive(parse, lambda printer, op: "".join([p.show(printer, op) for p in parts]))


def _optional(parts: Sequence[Directive]) -> Directive:
    whole = _sequence(parts)
    ahead = next(part.ahead for part in parts if part.ahead)
    present = next(part.present for part in parts if part.present)
    return Directive(
        lambda parser, state: ahead(parser) and whole.parse(parser, state),
        lambda printer, op: whole.show(printer, op) if present(op) else "",
    )


def _at_operand(parser: Parser) -> bool:
    return parser.at("%")


def _operands(group: NamedGroup) -> Directive:
    def parse(parser: Parser, state: OpState) -> None:
        if group.arity == "*":
            state.operands[group.name] = parser.uses()
        elif not group.arity or parser.at("%"):
            state.operands[group.name] = [parser.use()]

    return Directive(
        parse,
        lambda printer, op: printer.values(op.group(group.name)),
        present=lambda op: bool(op.group(group.name)),
        ahead=_at_operand,
    )


def _typed(group: NamedGroup) -> Directive:
    def parse(parser: Parser, state: OpState) -> None:
        state.operands[group.name] = parser.typed_values()

    return _operands(group)._replace(
        parse=parse, show=lambda printer, op: printer.typed_values(op.group(group.name))
    )


def _types_of(op: Operation, group: NamedGroup) -> list[Type]:
    return [value.type for value in op.group(group.name)]


def _types(group: NamedGroup) -> Directive:
    def parse(parser: Parser, state: OpState) -> None:
        operands = state.operands.get(group.name)
        if group.arity and (operands == [] or not parser.at_type()):
            state.types[group.name] = []
        elif group.arity != "*":
            state.types[group.name] = [parser.type()]
        else:
            state.types[group.name] = types = [parser.type()]
            while (operands is None or len(types) < len(operands)) and parser.accept(","):
                types.append(parser.type())

    return Directive(
        parse,
        lambda _, op: comma(_types_of(op, group)),
        present=lambda op: bool(op.group(group.name)),
        ahead=lambda parser: parser.at_type(),
    )


def _results(group: NamedGroup) -> Directive:
    def parse(parser: Parser, state: OpState) -> None:
        state.types[group.name] = parser.result_types()

    return _types(group)._replace(parse=parse, show=lambda _, op: result_list(_types_of(op, group)))


def _shared_type(groups: Sequence[NamedGroup]) -> Directive:
    def parse(parser: Parser, state: OpState) -> None:
        type_ = parser.type()
        for name, arity, _ in groups:
            state.types[name] = [type_] * (len(state.operands.get(name, ())) if arity else 1)

    return Directive(parse, lambda _, op: str(next(t for g in groups for t in _types_of(op, g))))


def _signature(definition: OpDefinition) -> Directive:
    def parse(parser: Parser, state: OpState) -> None:
        signature = parser.function_type()
        sizes = [len(state.operands.get(group.name, ())) for group in definition.operands]
        inputs = split(definition.operands, signature.inputs, sizes)
        results = split(definition.results, signature.results)
        if inputs is None or results is None:
            raise state.invalid(f"does not have the operands and results of {signature}")
        state.types |= inputs | results

    def show(_: Printer, op: Operation) -> str:
        inputs, results = (
            tuple(value.type for value in part) for part in (op.operands, op.results)
        )
        return str(FunctionType(inputs, results))

    return Directive(parse, show)


def _attribute(definition: OpDefinition, name: str) -> Directive:
    kind = definition.attributes[name]

    def parse(parser: Parser, state: OpState) -> None:
        state.attributes[name] = kind.parse(parser)

    def ahead(parser: Parser) -> bool:
        return bool(re.compile(kind.first).match(parser.text, parser.position))

    return Directive(
        parse,
        lambda _, op: kind.show(op.attributes.get(name, kind.default)),
        (name,),
        lambda op: op.attributes.get(name, kind.default) != kind.default,
        ahead if kind.first else None,
    )


def _dictionary(shown: set[str], keyword: bool) -> Directive:
    def parse(parser: Parser, state: OpState) -> None:
        if not keyword:
            state.attributes |= parser.optional_dictionary()
        elif parser.accept("attributes"):
            state.attributes |= parser.dictionary()

    return Directive(parse, lambda printer, op: printer.attributes(op, shown, keyword))


def _regions(groups: Sequence[NamedGroup], name: str) -> Directive:
    variadic = any(group.name == name and group.arity for group in groups)

    def parse(parser: Parser, state: OpState) -> None:
        if not variadic:
            state.regions[name] = [parser.region()]
        elif parser.at("{"):
            state.regions[name] = parser.separated(parser.region)

    def chosen(op: Operation) -> Sequence[Region]:
        return (split(groups, op.regions) or {})[name]

    return Directive(
        parse,
        lambda printer, op: comma([printer.region(region) for region in chosen(op)]),
        present=lambda op: any(region.blocks for region in chosen(op)),
        ahead=lambda parser: parser.at("{"),
    )


def _successors(groups: Sequence[NamedGroup], name: str) -> Directive:
    (group,) = (group for group in groups if group.name == name)

    def parse(parser: Parser, state: OpState) -> None:
        many = group.arity == "*"
        state.successors[name] = (
            parser.separated(parser.successor) if many else [parser.successor()]
        )

    def show(printer: Printer, op: Operation) -> str:
        return comma(map(printer.label, (split(groups, op.successors) or {})[name]))

    return Directive(parse, show)
