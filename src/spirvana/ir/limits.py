"""Bounds on input, far above real use, past which it is refused at once."""

import sys

MAX_NESTING = 256
MAX_RANK = 64
MAX_INTEGER_WIDTH = 4096
MAX_LITERAL_DIGITS = 1300
MAX_INLINED_OPS = 2_000_000
# Aliases may stand for this many characters in all, and this many more for each in the file.
ALIAS_ALLOWANCE = 1 << 24
ALIAS_GROWTH = 64
_FRAMES_PER_LEVEL = 24


def reserve_stack() -> None:
    """Lets the recursive parser, printer and passes reach `MAX_NESTING`."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + MAX_NESTING * _FRAMES_PER_LEVEL))
