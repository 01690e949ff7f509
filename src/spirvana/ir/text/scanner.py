"""Reads tokens straight from the text. The position always rests on the start of a token."""

from __future__ import annotations

import io
import re
from typing import TYPE_CHECKING, TypeVar

from spirvana.ir.limits import MAX_LITERAL_DIGITS, MAX_NESTING
from spirvana.ir.location import InvalidIRError, Location, Source, UnsupportedIRError

if TYPE_CHECKING:
    from collections.abc import Callable, Collection

Item = TypeVar("Item")

CHUNK = 1 << 18  # Long literals are converted in pieces, so that their text is never copied whole.
BARE_ID = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
_SPACE = re.compile(r"(?:[ \t\r\n]+|//[^\n\r]*)*+")
_INTEGER = re.compile(r"-?(?:0x[0-9a-fA-F]+|[0-9]+)")
_STRING = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"')
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_NEXT_TOKEN = re.compile(r"[%#!@^]?[\w$.]{1,40}|.", re.DOTALL)
_BRACKETS = frozenset("<>()[]{}")
_BRACKET_OR_STRING = re.compile(r'->|>=|[<>()\[\]{}]|"(?:[^"\\\n]++|\\.)*+"?')


class Scanner:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.position = 0
        self.depth = self.deepest = 0
        self._line, self._line_start, self._counted = source.first_line, 0, 0
        self.advance(0)

    def advance(self, position: int) -> None:
        self._skipped_from = position
        self.position = _SPACE.match(self.text, position).end()  # type: ignore[union-attr]

    def location(self, position: int | None = None) -> Location:
        """Cheap while positions only grow."""
        position = self.position if position is None else position
        if position < self._counted:
            line = self._line - self.text.count("\n", position, self._counted)
            return Location(
                self.source, line, position - self.text.rfind("\n", 0, position), position
            )
        breaks = self.text.count("\n", self._counted, position)
        if breaks:
            self._line += breaks
            self._line_start = self.text.rfind("\n", self._counted, position) + 1
        self._counted = position
        return Location(self.source, self._line, position - self._line_start + 1, position)

    def error(self, message: str, position: int | None = None) -> InvalidIRError:
        return InvalidIRError(self.location(position), message)

    def unsupported(self, message: str, position: int | None = None) -> UnsupportedIRError:
        return UnsupportedIRError(self.location(position), message)

    def expected(self, what: str, here: bool = False) -> InvalidIRError:
        token = _NEXT_TOKEN.match(self.text, self.position)
        found = repr(token.group()) if token else "the end of the input"
        # What is missing at the end of a line is reported there, not on the next one.
        ends_line = self.text.find("\n", self._skipped_from, self.position) > 0
        position = self._skipped_from if ends_line and self._skipped_from and not here else None
        return self.error(f"expected {what}, found {found}", position)

    def enter(self) -> None:
        """Call before reading something nested, and `leave` after."""
        self.depth += 1
        if self.depth > self.deepest:
            self.reach(self.depth)

    def reach(self, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > MAX_NESTING:
            raise self.error(f"nesting is deeper than the limit of {MAX_NESTING}")

    def leave(self) -> None:
        self.depth -= 1

    @property
    def at_end(self) -> bool:
        return self.position >= len(self.text)

    def at(self, token: str) -> bool:
        """Whether punctuation, or a whole keyword, comes next."""
        if not self.text.startswith(token, self.position):
            return False
        return not token[-1].isalnum() or not token[0].isalpha() or self.peek_keyword() == token

    def accept(self, token: str) -> bool:
        if not self.text.startswith(token, self.position) or not self.at(token):
            return False
        self.advance(self.position + len(token))
        return True

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.accept(token):
                raise self.expected(f"'{token}'")

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.position)
        if found:
            self.advance(found.end())
        return found

    def require(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        found = self.match(pattern)
        if not found:
            raise self.expected(what)
        return found

    def peek_keyword(self) -> str:
        found = BARE_ID.match(self.text, self.position)
        return found.group() if found else ""

    def keyword(self) -> str:
        return self.require(BARE_ID, "a keyword").group()

    def name(self) -> str:
        """A keyword or a string."""
        return self.string() if self.at('"') else self.keyword()

    def choice(self, options: Collection[str]) -> str:
        start = self.position
        word = self.name() if self.at('"') or self.peek_keyword() else None
        if word is None or word not in options:
            self.position = start
            shown = ", ".join(list(options)[:20]) + (", …" if len(options) > 20 else "")
            raise self.expected(f"one of {shown}")
        return word

    def at_integer(self) -> bool:
        return bool(_INTEGER.match(self.text, self.position))

    def integer(self) -> int:
        start = self.position
        return self.to_integer(self.require(_INTEGER, "an integer").group(), start)

    def integer64(self) -> int:
        start, number = self.position, self.integer()
        if not -(2**63) <= number < 2**63:
            raise self.error("this number is out of range for i64", start)
        return number

    def to_integer(self, digits: str, start: int) -> int:
        if len(digits) > MAX_LITERAL_DIGITS:
            raise self.error(f"a number may have at most {MAX_LITERAL_DIGITS} digits", start)
        return int(digits, 16 if "x" in digits else 10)

    def string(self) -> str:
        start = self.position
        text = self.require(_STRING, "a string that ends on its line").group(1)
        if text.isascii() and "\\" not in text:
            return text
        try:
            encoded = text.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError:
            raise self.error("this string is not valid Unicode", start) from None

        def unescape(escape: re.Match[bytes]) -> bytes:
            code = escape.group(1)
            if len(code) == 1 and code not in _ESCAPES:
                raise self.error(r"unknown escape in a string; use \\, \", \n, \t or \XX", start)
            return _ESCAPES.get(code) or bytes.fromhex(code.decode())

        data = _ESCAPE.sub(unescape, encoded)
        return data.decode("utf-8", "surrogateescape")

    def hex_string(self, header: int = 0) -> tuple[bytes, bytes]:
        """The first `header` bytes of `"0x…"`, and the rest."""
        start, end = self.position + 3, self.text.find('"', self.position + 1)
        body, data = min(start + 2 * header, end), io.BytesIO()
        try:
            if end < 0 or not self.text.startswith('"0x', self.position):
                raise ValueError
            head = bytes.fromhex(self.text[start:body])
            for piece in range(body, end, CHUNK):
                data.write(bytes.fromhex(self.text[piece : min(piece + CHUNK, end)]))
        except ValueError:
            raise self.error('expected a string of "0x" and pairs of hexadecimal digits') from None
        self.advance(end + 1)
        return head, data.getvalue()

    def symbol_name(self) -> str:
        self.expect("@")
        return self.name()

    def separated(self, item: Callable[[], Item]) -> list[Item]:
        """One or more items with commas between them."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def delimited(self, opening: str, closing: str, item: Callable[[], Item]) -> list[Item]:
        """Any number of items with commas between them, in brackets."""
        self.expect(opening)
        items = [] if self.at(closing) else self.separated(item)
        self.expect(closing)
        return items

    def balanced(self) -> str:
        """The text from the opening bracket here to its partner."""
        start, depth = self.position, 0
        for token in _BRACKET_OR_STRING.finditer(self.text, start):
            if token.group() in _BRACKETS:
                depth += 1 if token.group() in "<([{" else -1
                if depth == 0:
                    self.advance(token.end())
                    return self.text[start : token.end()]
        raise self.error("this bracket is never closed")
