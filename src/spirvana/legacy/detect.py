"""Tells whether text is in the old spelling, and only then loads the rules that rewrite it.

Lines keep their numbers, so later diagnostics point into the user's file. Text that a rule does
not understand is left as it is, for the parser to report.
"""

import re

# Each pattern starts with a literal, which keeps the search fast on a large file.
_MARKERS = (
    r"spv\.(?<![\w.@%#^$]spv\.)\w",
    r"func(?<![\w.@%#^$]func)[ \t]+@",
    r"gpu\.kernel_module\b",
)
_LONGEST_LINE = 1000


def modernize(text: str) -> str:
    """Returns `text` in today's spelling; text that already is comes back untouched."""
    if not any(_occurs_in_code(marker, text) for marker in _MARKERS):
        return text
    from spirvana.legacy.rewrite import rewrite

    return rewrite(text)


def _occurs_in_code(marker: str, text: str) -> bool:
    for match in re.finditer(marker, text):
        before = text[max(0, match.start() - _LONGEST_LINE) : match.start()].rpartition("\n")[2]
        before = re.sub(r'"(?:[^"\\]|\\.)*+"', "", before)
        if "//" not in before and '"' not in before:
            return True
    return False
