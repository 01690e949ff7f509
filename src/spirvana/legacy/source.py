"""Text under rewriting: strings set aside, brackets matched, edits that keep line numbers."""

import re
from bisect import bisect_left

_STRING_OR_COMMENT = re.compile(r'"((?:[^"\\\n]|\\.)*+)("?)|//[^\n]*')
_BRACKET = re.compile(r"->|>=|[][(){}<>]")


class Strings:
    """Swaps each string literal for its number in quotes, so that no rule can match inside one."""

    def __init__(self) -> None:
        self._contents: list[str] = []

    def hide(self, text: str) -> str:
        """Also drops comments."""

        def hidden(match: re.Match[str]) -> str:
            if match[1] is None:
                return ""
            return self.quote(match[1]) if match[2] else match[0]

        return _STRING_OR_COMMENT.sub(hidden, text)

    def quote(self, content: str) -> str:
        self._contents.append(content)
        return f'"\0{len(self._contents) - 1}"'

    def content(self, hidden: str) -> str:
        return self.restore(hidden.strip()).strip('"')

    def restore(self, text: str) -> str:
        return re.sub(r'"\0(\d+)"', lambda match: f'"{self._contents[int(match[1])]}"', text)


class EditedText:
    """One round of edits to a text. Positions always refer to the text before the round."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._edits: list[tuple[int, int, str]] = []
        self._ends: dict[int, int] = {}
        opened = []
        for match in _BRACKET.finditer(text):
            if match[0] in "([{<":
                opened.append(match.start())
            elif match[0] in ")]}>" and opened:
                self._ends[opened.pop()] = match.end()
        self._starts = sorted(self._ends)

    def group_end(self, start: int) -> int:
        """The position after the bracket that closes the one at `start`; `start` if none does."""
        return self._ends.get(start, start)

    def items(self, start: int) -> list[str]:
        """The comma-separated items between the bracket at `start` and its partner."""
        end = self.group_end(start) - 1
        items = []
        begin = position = start + 1
        while position < end:
            following = bisect_left(self._starts, position)
            group = min(self._starts[following], end) if following < len(self._starts) else end
            while (comma := self.text.find(",", position, group)) >= 0:
                items.append(self.text[begin:comma].strip())
                begin = position = comma + 1
            position = max(self.group_end(group), group + 1)
        last = self.text[begin:end].strip() if end > start else ""
        return [*items, last] if last else items

    def match(self, pattern: str, position: int) -> re.Match[str] | None:
        """Matches `pattern` after any white space at `position`."""
        return re.compile(r"\s*+" + pattern).match(self.text, position)

    def type_end(self, start: int) -> int:
        """The position after the type, or parenthesized list of types, at `start`."""
        name = self.match(r"[!\w.]*", start)
        assert name
        return self.group_end(name.end()) if self.match(r"(?=[<(])", name.end()) else name.end()

    def replace(self, start: int, end: int, text: str) -> None:
        self._edits.append((start, end, text))

    def edited(self) -> str:
        pieces = []
        position = 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            if start >= position:
                newlines = "\n" * self.text.count("\n", start, end)
                pieces += [self.text[position:start], text.replace("\n", " "), newlines]
                position = end
        return "".join([*pieces, self.text[position:]])
