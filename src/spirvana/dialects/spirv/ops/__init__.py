"""The ops. Those that MLIR has are declared by family; the grammar supplies all others."""

from spirvana.dialects.spirv import dialect
from spirvana.dialects.spirv.ops import (
    arithmetic,
    atomics,
    branches,
    casts,
    composites,
    constants,
    constructs,
    extended,
    extensions,
    functions,
    groups,
    images,
    logical,
    matrices,
    memory,
    modules,
)
from spirvana.dialects.spirv.ops.from_grammar import define_from_grammar

__all__ = [
    "DECLARED",
    "arithmetic",
    "atomics",
    "branches",
    "casts",
    "composites",
    "constants",
    "constructs",
    "define_missing",
    "extended",
    "extensions",
    "functions",
    "groups",
    "images",
    "logical",
    "matrices",
    "memory",
    "modules",
]

DECLARED = frozenset(definition.name for definition in dialect.ops.values())
"""The ops that do not come from the grammar."""


def define_missing(mnemonic: str) -> None:
    if mnemonic not in dialect.ops:
        define_from_grammar(mnemonic)
