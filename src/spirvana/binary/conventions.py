"""How the dialect holds what MLIR has no place for. docs/binary.md shows each with an example."""

import re

INSTRUCTION = "spirv.mlir.instruction"

# On any op or argument: its OpName, where that is not its symbol; `unit` for none at all.
NAME = "spirvana.name"
# On a spirv.Variable: the symbol of its initializer.
INITIAL_VALUE = "spirvana.initial_value"
# On an extended instruction that is an OpExtInstWithForwardRefsKHR.
FORWARD_REFERENCES = "spirvana.forward_references"

# Blocks have no attributes, so their terminators hold these.
LABEL = "spirvana.label"  # The names and decorations of the block's label.
ARGUMENTS = "spirvana.arguments"  # A dictionary for each of the block's arguments.
FORWARDED = "spirvana.forwarded"  # In such a dictionary: one value on every edge, so no OpPhi.
EDGE = "spirvana.edge"  # The block only stands for an edge, and is not written.
DETACHED = "spirvana.detached"  # The block is written though nothing leads to it.

# On a loop or selection: the block that the op opens is itself its header.
NO_PREHEADER = "spirvana.no_preheader"

FLOAT_ENCODINGS = {"bf16": "BFloat16KHR", "f8E4M3FN": "Float8E4M3EXT", "f8E5M2": "Float8E5M2EXT"}

_ANONYMOUS = re.compile(r"spirv_(fn|var|spec_const|struct|id)_\d+")


def is_anonymous(symbol: str) -> bool:
    """Whether a symbol was made up for an id without an OpName, and so gets none."""
    return _ANONYMOUS.fullmatch(symbol) is not None
