"""Reads the long decimal lists of `dense<[…]>` in bulk, without a token for each number."""

from __future__ import annotations

import io
import struct
from typing import TYPE_CHECKING

from spirvana.ir.elements import DenseElementsAttr, dense_attr
from spirvana.ir.text.scanner import CHUNK
from spirvana.ir.types import F32, F64, I8, I16, I32, I64, ComplexType, FloatType, ShapedType

if TYPE_CHECKING:
    from spirvana.ir.text.parse_attributes import AttributeParser

_MOST_REMEMBERED = 1 << 17
_STRUCT_CODES = {F32: "f", F64: "d", I8: "b", I16: "h", I32: "i", I64: "q"}
_PLAIN = b"0123456789.eE+- \t\r\n"
_WORDS = b"xABCDFabcdftruls"  # What else hexadecimal numbers, `true` and `false` are made of.
_NO_BRACKETS = bytes.maketrans(b"[]", b"  ")


def parse_number_list(
    parser: AttributeParser, type_: ShapedType, end: int
) -> DenseElementsAttr | None:
    """Reads up to `end`, or returns None to leave an unusual list to the general parser."""
    start = parser.position
    could_be_whole = type_.rank > 0 and 0 < type_.count < end - start
    if not could_be_whole or isinstance(type_.element, ComplexType):
        return None
    # The brackets and commas that a list of this shape must have, in their order.
    skeleton = b""
    for size in reversed(type_.shape):
        skeleton = b"[" + (skeleton + b",") * (size - 1) + skeleton + b"]"
    expected, data = io.BytesIO(skeleton), io.BytesIO()
    remembered: dict[bytes, bytes] = {}
    position = start
    while position < end:
        comma = parser.text.find(",", position + CHUNK, end)
        stop = end if comma < 0 else comma + 1
        piece = parser.text[position:stop].encode("ascii", "replace")
        marks = piece.translate(None, _PLAIN)
        punctuation = marks.translate(None, _WORDS)
        if punctuation != expected.read(len(punctuation)) or (comma < 0 and expected.read(1)):
            parser.position = start
            return None
        tokens = piece.translate(_NO_BRACKETS).split(b",")
        if comma >= 0:
            tokens.pop()  # The nothing after the piece's last comma.
        # Python would take `1` for a float, which MLIR does not.
        points = len(tokens) if isinstance(type_.element, FloatType) else 0
        is_plain = marks == punctuation and piece.count(b".") == points
        packed = _pack(tokens, type_) if is_plain else None
        data.write(packed or _one_by_one(parser, position, tokens, type_, remembered))
        position = stop
    parser.position = end
    return DenseElementsAttr(type_, data.getvalue())


def _pack(tokens: list[bytes], type_: ShapedType) -> bytes | None:
    if type_.element not in _STRUCT_CODES:
        return None
    convert = float if isinstance(type_.element, FloatType) else int
    try:
        return struct.pack(f"<{len(tokens)}{_STRUCT_CODES[type_.element]}", *map(convert, tokens))
    except (ValueError, OverflowError, struct.error):
        return None


def _one_by_one(
    parser: AttributeParser,
    position: int,
    tokens: list[bytes],
    type_: ShapedType,
    remembered: dict[bytes, bytes],
) -> bytes:
    """For narrow types, whose few values repeat, and for what is in hexadecimal or at fault."""
    if len(remembered) > _MOST_REMEMBERED:
        remembered.clear()
    elements = []
    for token in tokens:
        if token not in remembered:
            parser.position = position + len(token) - len(token.lstrip())
            remembered[token] = bytes(dense_attr(type_, [parser.scalar(type_.element)]).data)
            if parser.position < position + len(token.rstrip()):
                raise parser.expected("',' or ']'")
        elements.append(remembered[token])
        position += len(token) + 1
    return b"".join(elements)
