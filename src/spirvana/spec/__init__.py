"""Facts of SPIR-V, from the Khronos grammars: opcodes, operands, enums and what enables each."""

from spirvana.spec.grammar import (
    Availability,
    Enumerant,
    Grammar,
    Instruction,
    Kind,
    Operand,
    Version,
    core,
    enumerant,
    extended_set,
    extended_set_names,
    implied_capabilities,
    instruction,
    kind,
)

__all__ = [
    "Availability",
    "Enumerant",
    "Grammar",
    "Instruction",
    "Kind",
    "Operand",
    "Version",
    "core",
    "enumerant",
    "extended_set",
    "extended_set_names",
    "implied_capabilities",
    "instruction",
    "kind",
]
