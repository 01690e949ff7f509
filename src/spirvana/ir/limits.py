"""Bounds on input, far above real use, past which it is refused at once."""

MAX_NESTING = 256
MAX_RANK = 64
MAX_INTEGER_WIDTH = 4096
MAX_LITERAL_DIGITS = 1300
MAX_INLINED_OPS = 2_000_000
# Aliases may stand for this many characters in all, and this many more for each in the file.
ALIAS_ALLOWANCE = 1 << 24
ALIAS_GROWTH = 64
