"""Places in the input, and the errors that point at them."""

from functools import lru_cache
from typing import NamedTuple

from spirvana.errors import Error, InvalidError, UnsupportedError

_EXCERPT_WIDTH = 120


class Source:
    """A named text. `first_line` is above 1 for a chunk of a split file."""

    def __init__(self, name: str, text: str = "", first_line: int = 1) -> None:
        self.name = name
        self.text = text
        self.first_line = first_line


class _PythonSource(Source):
    """A Python file. Its text is read only when an error quotes it."""


class Location(NamedTuple):
    """Lines and columns count from 1, and are 0 where they are not known."""

    source: Source
    line: int = 0
    column: int = 0
    offset: int = 0

    def __str__(self) -> str:
        if not self.line:
            return self.source.name
        if not self.column:
            return f"{self.source.name}:{self.line}"
        return f"{self.source.name}:{self.line}:{self.column}"

    def python_line(self) -> str:
        """The code at a `python_location`; empty for any other."""
        if not isinstance(self.source, _PythonSource):
            return ""
        import linecache

        return linecache.getline(self.source.name, self.line).strip()

    def excerpt(self) -> str:
        """The line and a caret under the column, clipped because weights make huge lines."""
        if code := self.python_line():
            return f"\n    {code[:_EXCERPT_WIDTH]}"
        text = self.source.text
        if not (text and self.line):
            return ""
        start = self.offset - min(self.column - 1, _EXCERPT_WIDTH // 2)
        shown = text[start : start + _EXCERPT_WIDTH].split("\n")[0].rstrip()
        shown = "".join(c if c.isprintable() else " " for c in shown)
        return f"\n{shown}\n{' ' * (self.offset - start)}^"


UNKNOWN = Location(Source("<generated>"))


@lru_cache(maxsize=1024)
def _python_source(path: str) -> Source:
    return _PythonSource(path)


def python_location(path: str, line: int) -> Location:
    """For ops that a front end makes of a line of Python. An error there quotes the line."""
    return Location(_python_source(path), line)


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
