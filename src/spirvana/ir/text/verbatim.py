"""Keeps the ops of the `transform` dialect as text.

They are a script for `mlir-opt --transform-interpreter`, which leaves them in its output. Nothing
here runs them, and each of their hundreds of ops has a syntax of its own. So a top-level one, with
all that is inside it, becomes one op that prints as it was written.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from spirvana.ir.attributes import StringAttr
from spirvana.ir.core import Operation

if TYPE_CHECKING:
    from spirvana.ir.location import Location
    from spirvana.ir.text.parse_attributes import AttributeParser

KEPT_DIALECT = "transform."
TEXT = "spirvana.text"

# These are compiled on first use, which most programs never make.
_TOKEN = r"""(?x)
    "(?:[^"\\\n]|\\.)*"            # a string
  | //[^\r\n]* | \ ?loc\(\#\w+\)   # a comment, or a location: both are dropped
  | [\#!][\w$.-]+                  # perhaps an alias
  | \w+ | (?s:.)"""
_GOES_ON = r"(?:\s|//[^\r\n]*)*+(?:\{(?!-#)|[(:,@]|->|(?:attributes|failures)\b)"


def parse(parser: AttributeParser, name: str, location: Location) -> Operation:
    """The op ends with the first line that closes all its brackets and that nothing continues."""
    pieces, depth, end = [], 0, parser.position
    for match in re.compile(_TOKEN).finditer(parser.text, parser.position):
        token = match.group()
        if depth == 0 and token in (")", "]", "}"):
            break
        if depth == 0 and token in "\r\n" and not re.compile(_GOES_ON).match(parser.text, end):
            break
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        if not token.lstrip().startswith(("//", "loc(")):
            pieces.append(parser.written_out(token))
        end = match.end()
    if depth:
        raise parser.error(f"'{name}' has a bracket that is never closed")
    parser.advance(end)
    text = _without_margin("".join(pieces))
    return Operation(name, attributes={TEXT: StringAttr(text)}, location=location)


def _without_margin(text: str) -> str:
    import textwrap

    first, *rest = (line.rstrip() for line in re.split("[\r\n]", text) if line.strip())
    return "\n".join([first, textwrap.dedent("\n".join(rest))]).rstrip()


def show(op: Operation, indent: str) -> str:
    return op.attr(TEXT, StringAttr).value.replace("\n", f"\n{indent}")
