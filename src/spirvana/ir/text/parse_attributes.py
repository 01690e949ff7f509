"""Parses types and attributes, which nest in each other."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from spirvana.ir import attributes as attrs
from spirvana.ir.attributes import Attribute, FloatAttr, IntegerAttr
from spirvana.ir.elements import DenseResourceAttr, Resource, Scalar
from spirvana.ir.floats import has_constants
from spirvana.ir.limits import ALIAS_ALLOWANCE, ALIAS_GROWTH, MAX_INTEGER_WIDTH
from spirvana.ir.registry import find_dialect, refuse_if_unsupported
from spirvana.ir.text.parse_affine import parse_affine_map, parse_integer_set
from spirvana.ir.text.parse_elements import elements_type, parse_dense
from spirvana.ir.text.parse_types import BRACKETED_TYPES
from spirvana.ir.text.scanner import Scanner
from spirvana.ir.types import (
    F64,
    FLOAT_FORMATS,
    I1,
    I64,
    INDEX,
    NONE,
    FloatType,
    FunctionType,
    IntegerType,
    OpaqueType,
    Type,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.ir.definition import Dialect
    from spirvana.ir.location import Source

PREFIXED_ID = re.compile(r"[#!]([A-Za-z_$][\w$.-]*)", re.ASCII)
_INTEGER_TYPE = re.compile(r"([su]?)i([0-9]{1,8})")
_NUMBER = re.compile(r"(-\s*)?(0x[0-9a-fA-F]+|[0-9]+(\.[0-9]*(?:[eE][-+]?[0-9]+)?)?)")
# Types that can be looked up by their text, since nothing in them depends on an alias.
_PLAIN_TYPE = re.compile(r"(?:tensor|memref|vector)<[\w?]+>|[a-z]\w*+(?![\s]*<|[$.])", re.ASCII)
_KEYWORD_TYPES: dict[str, Type] = {"index": INDEX, "none": NONE}
_KEYWORD_TYPES |= {name: FloatType(name) for name in FLOAT_FORMATS}
UNKNOWN_LOCATION = attrs.OpaqueAttr("loc(unknown)")


class _Alias(NamedTuple):
    value: Type | Attribute
    depth: int
    length: int  # Of its text, with the aliases in it written out.


class AttributeParser(Scanner):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._aliases: dict[str, _Alias] = {}  # By name, with its `!` or `#`.
        self._expanded = 0  # The characters that the uses of aliases have stood for.
        self.resources: dict[str, Resource] = {}
        self.dialect_state: dict[str, Any] = {}  # What a dialect keeps for the length of a file.
        self._plain_types = dict(_KEYWORD_TYPES)

    def at_type(self) -> bool:
        word = self.peek_keyword()
        known = word in _KEYWORD_TYPES or word in BRACKETED_TYPES or _INTEGER_TYPE.fullmatch(word)
        return bool(known) or self.at("!") or self.at("(")

    def type(self) -> Type:
        plain = _PLAIN_TYPE.match(self.text, self.position)
        if plain and (known := self._plain_types.get(plain.group())):
            self.advance(plain.end())
            return known
        self.enter()
        type_ = self._uncached_type()
        self.leave()
        if plain:
            self._plain_types[plain.group()] = type_
        return type_

    def _uncached_type(self) -> Type:
        start = self.position
        if not self.at_type():
            raise self.expected("a type")
        if self.at("("):
            return self.function_type()
        if self.at("!"):
            return self._dialect_type()
        word = self.keyword()
        if integer := _INTEGER_TYPE.fullmatch(word):
            if int(integer.group(2)) > MAX_INTEGER_WIDTH:
                raise self.error(f"integers may have at most {MAX_INTEGER_WIDTH} bits", start)
            return IntegerType(int(integer.group(2)), integer.group(1))
        if word in _KEYWORD_TYPES:
            return _KEYWORD_TYPES[word]
        self.expect("<")
        type_ = BRACKETED_TYPES[word](self)
        self.expect(">")
        return type_

    def function_type(self) -> FunctionType:
        inputs = self.delimited("(", ")", self.type)
        self.expect("->")
        return FunctionType(tuple(inputs), tuple(self.result_types()))

    def result_types(self) -> list[Type]:
        """What follows `->`: one type, or a list in parentheses."""
        return self.delimited("(", ")", self.type) if self.at("(") else [self.type()]

    def define_alias(self, name: re.Match[str]) -> None:
        if name.group() in self._aliases:
            raise self.error(f"the alias '{name.group()}' is defined twice", name.start())
        self.expect("=")
        start, self.deepest = self.position + self._expanded, 0
        value = self.type() if name.group().startswith("!") else self.attribute()
        length = self.position + self._expanded - start
        self._aliases[name.group()] = _Alias(value, self.deepest, length)

    def _use_alias(self, name: re.Match[str]) -> Type | Attribute:
        """Aliases count towards the limits as if they were written out."""
        alias = self._aliases.get(name.group())
        if alias is None:
            raise self.error(f"the alias '{name.group()}' is not defined", name.start())
        self.reach(self.depth - 1 + alias.depth)
        self._expanded += alias.length
        limit = ALIAS_ALLOWANCE + ALIAS_GROWTH * len(self.text)
        if self._expanded > limit:
            raise self.error(f"aliases expand past the limit of {limit} characters", name.start())
        return alias.value

    def written_out(self, alias: str) -> str:
        """What `#name` or `!name` stands for, if that is an alias; else the name itself."""
        found = PREFIXED_ID.fullmatch(alias)
        return str(self._use_alias(found)) if found and alias in self._aliases else alias

    def _prefixed(self, make_opaque: Callable[[str], Any]) -> Any:
        """After `#` or `!`: an alias's value, an opaque value, or a dialect and a mnemonic."""
        token = self.require(PREFIXED_ID, "a name")
        name = token.group(1)
        has_body = self.text.startswith("<", token.end())
        if "." not in name and not has_body:
            return self._use_alias(token)
        prefix, _, mnemonic = name.partition(".")
        dialect = find_dialect(prefix)
        if dialect is None:
            return make_opaque(token.group() + (self.balanced() if has_body else ""))
        return dialect, mnemonic

    def _dialect_type(self) -> Type:
        start = self.position
        found = self._prefixed(OpaqueType)
        if isinstance(found, Type):
            return found
        dialect: Dialect = found[0]
        mnemonic: str = found[1]
        if mnemonic not in dialect.types:
            dialect.define_missing_type(mnemonic)
        if mnemonic not in dialect.types:
            refuse_if_unsupported("type", f"{dialect.name}.{mnemonic}", self.location(start))
            raise self.error(f"the dialect '{dialect.name}' has no type '{mnemonic}'", start)
        return dialect.types[mnemonic](self)

    def _dialect_attribute(self) -> Attribute:
        start = self.position
        found = self._prefixed(attrs.OpaqueAttr)
        if isinstance(found, attrs.OpaqueAttr) and "<" in found.text and self.accept(":"):
            return attrs.OpaqueAttr(f"{found.text} : {self.type()}")
        if isinstance(found, Attribute):
            return found
        dialect: Dialect = found[0]
        spaced = not found[1] and self.accept("<")
        mnemonic = self.keyword() if spaced else found[1]
        if mnemonic not in dialect.attributes and mnemonic not in dialect.enums:
            dialect.define_missing_attribute(mnemonic)
        if mnemonic in dialect.attributes:
            attribute = dialect.attributes[mnemonic](self)
        elif enum := dialect.enums.get(mnemonic):
            attribute = enum.parse_angled(self) if self.at("<") else enum.parse_bare(self)
        else:
            refuse_if_unsupported("attribute", f"{dialect.name}.{mnemonic}", self.location(start))
            raise self.error(f"the dialect '{dialect.name}' has no attribute '{mnemonic}'", start)
        if spaced:
            self.expect(">")
        return attribute

    def attribute(self, type_: Type | None = None) -> Attribute:
        """With `type_` given, a number or `dense<…>` is not followed by its type."""
        self.enter()
        attribute = self._attribute(type_)
        self.leave()
        return attribute

    def _attribute(self, type_: Type | None) -> Attribute:
        if self.at("#"):
            return self._dialect_attribute()
        if self.at('"'):
            return attrs.StringAttr(self.string())
        if self.at("["):
            return attrs.ArrayAttr(tuple(self.delimited("[", "]", self.attribute)))
        if self.at("{"):
            return attrs.dictionary_attr(self.dictionary())
        if self.at("@"):
            root, nested = self.symbol_name(), []
            while self.accept("::"):
                nested.append(self.symbol_name())
            return attrs.SymbolRefAttr(root, tuple(nested))
        if number := self.match(_NUMBER):
            if type_ is None:
                type_ = self.type() if self.accept(":") else F64 if number.group(3) else I64
            return self._number(number, type_)
        if self.peek_keyword() in _KEYWORD_ATTRIBUTES:
            return _KEYWORD_ATTRIBUTES[self.keyword()](self, type_)
        if self.at_type():
            return attrs.TypeAttr(self.type())
        if self.peek_keyword() in ("sparse", "distinct"):
            raise self.unsupported(f"'{self.peek_keyword()}' attributes are not supported")
        raise self.expected("an attribute")

    def dictionary(self) -> dict[str, Attribute]:
        entries: dict[str, Attribute] = {}

        def entry() -> None:
            start, name = self.position, self.name()
            if name in entries or not name:
                raise self.error(f"the attribute name '{name}' is empty or given twice", start)
            entries[name] = self.attribute() if self.accept("=") else attrs.UNIT

        self.delimited("{", "}", entry)
        return entries

    def optional_dictionary(self) -> dict[str, Attribute]:
        return self.dictionary() if self.at("{") and not self.at("{-#") else {}

    def scalar(self, type_: Type) -> Scalar:
        """A number of a known type."""
        if type_ is I1 and self.peek_keyword() in ("true", "false"):
            return attrs.TRUE if self.keyword() == "true" else attrs.FALSE
        return self._number(self.require(_NUMBER, f"a number of type {type_}"), type_)

    def integer_of(self, type_: Type) -> IntegerAttr:
        value = self.scalar(type_)
        assert isinstance(value, IntegerAttr)
        return value

    def _number(self, number: re.Match[str], type_: Type) -> Scalar:
        minus, digits, fraction = number.groups()
        start = number.start()
        if isinstance(type_, FloatType):
            if fraction and has_constants(type_):
                return attrs.float_attr(-float(digits) if minus else float(digits), type_)
            if fraction:
                message = (
                    f"decimals of type {type_} are not supported; write the bits in hexadecimal"
                )
                raise self.unsupported(message, start)
            if not digits.startswith("0x"):
                fix = f"{digits[:20]}.0"
                raise self.error(f"this is no literal of type {type_}; write {fix}", start)
            if minus or self.to_integer(digits, start) >> type_.width:
                raise self.error(f"these bits do not fit {type_}", start)
            return FloatAttr(int(digits, 16), type_)
        if fraction or not (isinstance(type_, IntegerType) or type_ is INDEX):
            raise self.error(f"this number cannot have the type {type_}", start)
        value = self.to_integer(digits, start) * (-1 if minus else 1)
        integer = type_ if isinstance(type_, IntegerType) else IntegerType(64, "s")
        half = (1 << integer.width) // 2
        low = 0 if integer.signedness == "u" else -half
        if not low <= value < (half if integer.signedness == "s" else 1 << integer.width):
            raise self.error(f"this number is out of range for {type_}", start)
        return attrs.integer_attr(value, type_)

    def skip_location(self) -> None:
        """`loc(…)` is read and dropped: errors point into the text that was given."""
        if self.accept("loc"):
            _location(self, None)


def _location(parser: AttributeParser, _: Type | None) -> Attribute:
    if not parser.at("("):
        raise parser.expected("'('")
    parser.balanced()
    return UNKNOWN_LOCATION


def _dense_array(parser: AttributeParser, _: Type | None) -> Attribute:
    parser.expect("<")
    start, element = parser.position, parser.type()
    if not isinstance(element, IntegerType | FloatType):
        raise parser.error(f"an array holds integers or floats, not {element}", start)
    items = parser.separated(lambda: parser.scalar(element)) if parser.accept(":") else []
    parser.expect(">")
    values = (item.bits if isinstance(item, FloatAttr) else item.value for item in items)
    return attrs.DenseArrayAttr(element, tuple(values))


def _dense_resource(parser: AttributeParser, type_: Type | None) -> Attribute:
    parser.expect("<")
    name = parser.name()
    parser.expect(">")
    resource = parser.resources.setdefault(name, Resource(name))
    return DenseResourceAttr(elements_type(parser, type_), resource)


def _strided(parser: AttributeParser, _: Type | None) -> Attribute:
    def entry() -> int | None:
        return None if parser.accept("?") else parser.integer64()

    parser.expect("<")
    strides = parser.delimited("[", "]", entry)
    offset: int | None = 0
    if parser.accept(","):
        parser.expect("offset", ":")
        offset = entry()
    parser.expect(">")
    return attrs.StridedLayoutAttr(tuple(strides), offset)


_KEYWORD_ATTRIBUTES: dict[str, Callable[[AttributeParser, Type | None], Attribute]] = {
    "true": lambda *_: attrs.TRUE,
    "false": lambda *_: attrs.FALSE,
    "unit": lambda *_: attrs.UNIT,
    "affine_map": lambda parser, _: parse_affine_map(parser),
    "affine_set": lambda parser, _: parse_integer_set(parser),
    "array": _dense_array,
    "dense": parse_dense,
    "dense_resource": _dense_resource,
    "strided": _strided,
    "loc": _location,
}
