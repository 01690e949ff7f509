"""What a definition can say about an attribute: its check, and its spelling in custom syntax."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from spirvana.ir.attributes import (
    UNIT,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    EnumAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    quote,
    spell_name,
)
from spirvana.ir.types import I1, I32, I64, Type, comma

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from spirvana.ir.text.parse_attributes import AttributeParser


class AttrKind(NamedTuple):
    description: str  # Completes "must be …".
    accepts: Callable[[Attribute], bool]
    parse: Callable[[AttributeParser], Attribute] = lambda parser: parser.attribute()
    show: Callable[[Any], str] = str
    first: str = ""  # A regular expression for how it starts, if it can open an optional group.
    required: bool = True
    default: Attribute | None = None

    def optional(self, default: Attribute | None = None) -> AttrKind:
        return self._replace(required=False, default=default)


def attr_of(description: str, *kinds: type[Attribute]) -> AttrKind:
    return AttrKind(description, lambda attribute: isinstance(attribute, kinds))


def integer_kind(type_: Type) -> AttrKind:
    """Spelt without its type."""
    return AttrKind(
        f"an integer of type {type_}",
        lambda attribute: isinstance(attribute, IntegerAttr) and attribute.type is type_,
        lambda parser: parser.scalar(type_),
        IntegerAttr.literal,
        r"-?\d|true\b|false\b",
    )


def array_kind(element: Type) -> AttrKind:
    """An `array<i64: …>`, spelt `[1, 2]`."""

    def parse(parser: AttributeParser) -> Attribute:
        items = parser.delimited("[", "]", lambda: parser.integer_of(element).value)
        return DenseArrayAttr(element, tuple(items))

    return AttrKind(
        f"an array<{element}>",
        lambda attribute: isinstance(attribute, DenseArrayAttr) and attribute.element is element,
        parse,
        lambda array: f"[{comma(IntegerAttr(v, element).literal() for v in array.values)}]",
        r"\[",
    )


def list_kind(item: AttrKind) -> AttrKind:
    return AttrKind(
        f"an array in which each item is {item.description}",
        lambda attribute: (
            isinstance(attribute, ArrayAttr) and all(map(item.accepts, attribute.values))
        ),
        first=r"\[",
    )


def keyword_kind(cases: Iterable[str], type_: Type = I64) -> AttrKind:
    """A keyword that is held as its position in `cases`, as `arith.cmpi`'s predicate is."""
    names = list(cases)

    def accepts(attribute: Attribute) -> bool:
        is_number = isinstance(attribute, IntegerAttr) and attribute.type is type_
        return is_number and attribute.value in range(len(names))  # type: ignore[attr-defined]

    return AttrKind(
        f"one of {comma(names)}",
        accepts,
        lambda parser: IntegerAttr(names.index(parser.choice(names)), type_),
        lambda attribute: names[attribute.value],
        rf"(?:{'|'.join(names)})\b",
    )


class Enum:
    """A dialect's enum. Give a `separator` for flags; the first case then means none."""

    def __init__(
        self, name: str, cases: Iterable[str], separator: str = "", spaced: bool = False
    ) -> None:
        self.name = name
        self.cases = list(cases)
        self.separator = separator
        self.spaced = spaced

    def __call__(self, *cases: str) -> EnumAttr:
        if self.separator:
            chosen = [case for case in self.cases[1:] if case in cases]
            return EnumAttr(self.name, self.separator.join(chosen) or self.cases[0], self.spaced)
        return EnumAttr(self.name, cases[0], self.spaced)

    def parse_bare(self, parser: AttributeParser) -> EnumAttr:
        cases = [parser.choice(self.cases)]
        while self.separator and parser.accept(self.separator.strip()):
            cases.append(parser.choice(self.cases))
        return self(*cases)

    def parse_angled(self, parser: AttributeParser) -> Attribute:
        if parser.at("#"):
            return parser.attribute()
        parser.expect("<")
        value = self.parse_bare(parser)
        parser.expect(">")
        return value

    def accepts(self, attribute: Attribute) -> bool:
        return isinstance(attribute, EnumAttr) and attribute.name == self.name

    @property
    def bare(self) -> AttrKind:
        """Spelt `x`."""
        first = rf"(?:{'|'.join(self.cases)})\b"
        return AttrKind(f"a #{self.name}", self.accepts, self.parse_bare, lambda a: a.value, first)

    @property
    def quoted(self) -> AttrKind:
        """Spelt `"x"`."""

        def parse(parser: AttributeParser) -> Attribute:
            start = parser.position
            text = parser.string()
            cases = (
                text.replace(" ", "").split(self.separator.strip()) if self.separator else [text]
            )
            if not set(cases) <= set(self.cases):
                raise parser.error(f"{quote(text)} is no case of #{self.name}", start)
            return self(*cases)

        return AttrKind(f"a #{self.name}", self.accepts, parse, lambda a: quote(a.value), '"')

    @property
    def angled(self) -> AttrKind:
        """Spelt `<x>`."""
        description = f"a #{self.name}"
        return AttrKind(description, self.accepts, self.parse_angled, lambda a: f"<{a.value}>", "<")


ANY_ATTR = AttrKind("an attribute", lambda _: True)
BOOL_ATTR = integer_kind(I1)
I32_ATTR = integer_kind(I32)
I64_ATTR = integer_kind(I64)
I32_ARRAY = array_kind(I32)
I64_ARRAY = array_kind(I64)
STRING_ATTR = attr_of("a string", StringAttr)._replace(
    parse=lambda parser: StringAttr(parser.string()), first='"'
)
SYMBOL_NAME = STRING_ATTR._replace(
    parse=lambda parser: StringAttr(parser.symbol_name()),
    show=lambda name: f"@{spell_name(name.value)}",
    first="@",
)
SYMBOL_REF = attr_of("a symbol reference", SymbolRefAttr)._replace(first="@")
TYPE_ATTR = attr_of("a type", TypeAttr)._replace(parse=lambda parser: TypeAttr(parser.type()))
FLAG = AttrKind("a unit attribute", lambda a: a is UNIT, lambda _: UNIT, lambda _: "").optional()
"""Spelt as nothing: put it in an optional group after its keyword, `{? nontemporal{flag}}`."""
