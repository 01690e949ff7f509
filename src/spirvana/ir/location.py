"""Places in the input, and the errors that point at them."""

from typing import NamedTuple

from spirvana.errors import Error, InvalidError, UnsupportedError

_EXCERPT_WIDTH = 120


class Source:
    """A named text. `first_line` is above 1 for a chunk of a split file."""

    def __init__(self, name: str, text: str = "", first_line: int = 1) -> None:
        self.name = name
        self.text = text
        self.first_line = first_line


class Location(NamedTuple):
    """Lines and columns count from 1; line 0 means that only the file is known."""

    source: Source
    line: int = 0
    column: int = 0
    offset: int = 0

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}" if self.line else self.source.name

    def excerpt(self) -> str:
        """The line and a caret under the column, clipped because weights make huge lines."""
        text = self.source.text
        if not (text and self.line):
            return ""
        start = self.offset - min(self.column - 1, _EXCERPT_WIDTH // 2)
        shown = text[start : start + _EXCERPT_WIDTH].split("\n")[0].rstrip()
        shown = "".join(c if c.isprintable() else " " for c in shown)
        return f"\n{shown}\n{' ' * (self.offset - start)}^"


UNKNOWN = Location(Source("<generated>"))


class LocatedError(Error):
    """An error with a place in the input."""

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(f"{location}: error: {message}{location.excerpt()}")
        self.location = location
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        # A process pool hangs on an error that it cannot rebuild from its arguments.
        return type(self), (self.location, self.message), self.__dict__


class InvalidIRError(LocatedError, InvalidError):
    """The IR breaks a rule."""


class UnsupportedIRError(LocatedError, UnsupportedError):
    """The IR is valid, but cannot be compiled."""
