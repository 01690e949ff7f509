"""`--verify-diagnostics`: compares errors with the `expected-error` comments of the input."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spirvana import ir
from spirvana.errors import Error

_EXPECTATION = re.compile(
    r"expected-(?P<kind>error|note|remark|warning)(?P<pattern>-re)? *"
    r"(?:@ *(?P<where>[+-][0-9]{1,9}|above|below|unknown))? *\{\{(?P<text>.*)\}\}"
)


class _Expectation(NamedTuple):
    comment: ir.Location
    line: int | None
    text: str
    is_pattern: bool

    def matches(self, error: Error) -> bool:
        line, message = None, str(error)
        if isinstance(error, ir.LocatedError):
            line, message = error.location.line, error.message
        if self.line not in (None, line):
            return False
        if not self.is_pattern:
            return self.text in message
        # In a pattern, only what stands between further double braces is a regular expression.
        parts = re.split(r"\{\{(.*?)\}\}", self.text)
        pattern = "".join(f"(?:{x})" if i % 2 else re.escape(x) for i, x in enumerate(parts))
        try:
            return re.search(pattern, message) is not None
        except re.error as fault:
            raise ir.InvalidIRError(self.comment, f"invalid regular expression: {fault}") from None


def _expectations(source: ir.Source) -> Iterator[_Expectation]:
    """Only errors are ever reported, so comments that expect notes or warnings are passed over."""
    found = [_EXPECTATION.search(line) for line in source.text.split("\n")]
    for index, match in enumerate(found):
        if not match or match["kind"] != "error":
            continue
        where, line = match["where"] or "+0", index
        if where in ("above", "below"):
            while 0 <= line < len(found) and found[line]:
                line += 1 if where == "below" else -1
        elif where != "unknown":
            line += int(where)
        place = ir.Location(ir.Source(source.name), source.first_line + index, match.start() + 1)
        expected_line = None if where == "unknown" else source.first_line + line
        yield _Expectation(place, expected_line, match["text"], bool(match["pattern"]))


def mismatches(source: ir.Source, errors: Sequence[Error]) -> list[Error]:
    """The errors that no comment expects, and one for each comment that no error meets."""
    expectations = list(_expectations(source))
    unexpected = [error for error in errors if not any(x.matches(error) for x in expectations)]
    missing = [
        ir.InvalidIRError(each.comment, f'expected error "{each.text}" was not produced')
        for each in expectations
        if not any(map(each.matches, errors))
    ]
    return [*unexpected, *missing]
