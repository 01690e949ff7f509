"""Parses `dense<…> : type`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.ir.elements import DenseElementsAttr, Scalar, dense_attr, scalar_part
from spirvana.ir.types import (
    I1,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    ShapedType,
    Type,
    byte_size,
)

if TYPE_CHECKING:
    from spirvana.ir.text.parse_attributes import AttributeParser

_LONG_LITERAL = 200  # Characters.


def elements_type(parser: AttributeParser, given: Type | None) -> ShapedType:
    start = parser.position
    if given is None:
        parser.expect(":")
        start, given = parser.position, parser.type()
    if not (isinstance(given, ShapedType) and given.is_static):
        raise parser.error(f"elements need a type with a static shape, not {given}", start)
    if not isinstance(scalar_part(given.element), IntegerType | IndexType | FloatType):
        raise parser.unsupported(f"elements must be numbers, not {given.element}", start)
    return given


def parse_dense(parser: AttributeParser, given: Type | None) -> DenseElementsAttr:
    # The type comes after the literal, and says how to read it.
    start = parser.position
    if not parser.at("<"):
        raise parser.expected("'<'")
    close = parser.text.find(">", start)
    if close < 0:
        raise parser.error("this bracket is never closed")
    parser.advance(close + 1)
    type_ = elements_type(parser, given)
    end = parser.position
    parser.advance(start + 1)
    if parser.at('"'):
        attribute = _hexadecimal(parser, type_)
    elif close - start > _LONG_LITERAL:
        from spirvana.ir.text.parse_number_list import parse_number_list

        attribute = parse_number_list(parser, type_, close) or _decimal(parser, type_)
    else:
        attribute = _decimal(parser, type_)
    parser.expect(">")
    parser.position = end
    return attribute


def _hexadecimal(parser: AttributeParser, type_: ShapedType) -> DenseElementsAttr:
    start = parser.position
    _, data = parser.hex_string()
    size = byte_size(type_.element)
    if type_.element is I1:
        if data in (b"\x00", b"\xff"):
            return DenseElementsAttr(type_, bytes([data[0] & 1]))
        if len(data) == (type_.count + 7) // 8:
            import numpy as np

            bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
            return DenseElementsAttr(type_, bits[: type_.count].tobytes())
    if len(data) not in (size, size * type_.count):
        raise parser.error(f"{type_} takes {size * type_.count} bytes, not {len(data)}", start)
    return DenseElementsAttr(type_, data)


def _decimal(parser: AttributeParser, type_: ShapedType) -> DenseElementsAttr:
    scalars: list[Scalar] = []
    part = scalar_part(type_.element)

    def element() -> None:
        if isinstance(type_.element, ComplexType):
            parser.expect("(")
            scalars.append(parser.scalar(part))
            parser.expect(",")
            scalars.append(parser.scalar(part))
            parser.expect(")")
        else:
            scalars.append(parser.scalar(part))

    def nested(axis: int) -> None:
        if axis == type_.rank:
            element()
            return
        start = parser.position
        parser.enter()
        count = len(parser.delimited("[", "]", lambda: nested(axis + 1)))
        parser.leave()
        if count != type_.shape[axis]:
            message = f"dimension {axis} of {type_} takes {type_.shape[axis]} items, not {count}"
            raise parser.error(message, start)

    if parser.at("["):
        nested(0)
    elif type_.count or not parser.at(">"):
        element()
    return dense_attr(type_, scalars)
