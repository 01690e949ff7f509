"""Bounds on input, far above real use, past which it is refused at once."""

import sys

MAX_NESTING = 256
MAX_INTEGER_WIDTH = 4096
MAX_LITERAL_DIGITS = 1300
_FRAMES_PER_LEVEL = 24


def reserve_stack() -> None:
    """Lets the recursive parser, printer and passes reach `MAX_NESTING`."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + MAX_NESTING * _FRAMES_PER_LEVEL))
