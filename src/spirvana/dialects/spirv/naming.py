"""Which instruction an op's name stands for.

An instruction has two names. One follows MLIR (`IAdd`, `KHR.ReadClock`, `GL.SMax`). The other is
the specification's own (`OpIAdd`, `GLSL.std.450.SMax`), and takes every id as an SSA operand.
"""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from spirvana import spec

_SET_PREFIXES = {"GLSL.std.450": "GL", "OpenCL.std": "CL"}
_PREFIXED_SETS = {prefix: name for name, prefix in _SET_PREFIXES.items()}
_VENDOR_SUFFIX = re.compile(r"Op(\w+?)(ALTERA|AMDX?|ARM|EXT|GOOGLE|INTEL|KHR|NV|QCOM|VALVE)")
_SUFFIX_KEPT = ("OpGroupNonUniformRotateKHR",)
# These are the structure of the IR, or ops that are more than one plain instruction.
_STRUCTURAL = frozenset(
    f"Op{name}"
    for name in (
        "Extension",
        "ExtInstImport",
        "ExtInst",
        "ExtInstWithForwardRefsKHR",
        "MemoryModel",
        "EntryPoint",
        "ExecutionMode",
        "Capability",
        "Name",
        "MemberName",
        "Constant",
        "SpecConstant",
        "SpecConstantComposite",
        "SpecConstantOp",
        "ConstantCompositeReplicateEXT",
        "SpecConstantCompositeReplicateEXT",
        "Function",
        "FunctionParameter",
        "FunctionEnd",
        "FunctionCall",
        "Phi",
        "LoopMerge",
        "SelectionMerge",
        "Label",
        "Branch",
        "BranchConditional",
        "Switch",
        "GraphARM",
        "GraphConstantARM",
        "GraphEntryPointARM",
        "GraphEndARM",
    )
)


class NamedInstruction(NamedTuple):
    """The instruction behind an op."""

    instruction: spec.Instruction
    extended_set: str | None
    is_verbatim: bool  # Named as in the specification.


def op_name(instruction: str, extended_set: str | None = None, verbatim: bool = False) -> str:
    if extended_set:
        prefix = extended_set if verbatim else _SET_PREFIXES.get(extended_set, extended_set)
        return f"spirv.{prefix}.{instruction}"
    if verbatim:
        return f"spirv.{instruction}"
    suffixed = None if instruction in _SUFFIX_KEPT else _VENDOR_SUFFIX.fullmatch(instruction)
    return f"spirv.{suffixed[2]}.{suffixed[1]}" if suffixed else f"spirv.{instruction[2:]}"


def is_plain(instruction: spec.Instruction) -> bool:
    """Whether a core instruction has ops of its own, made by the uniform rule."""
    is_type = instruction.name.startswith("OpType")
    return not (is_type or instruction.category == "Annotation" or instruction.name in _STRUCTURAL)


@cache
def resolve(name: str) -> NamedInstruction | None:
    if not name.startswith("spirv."):
        return None
    prefix, _, stem = name.removeprefix("spirv.").rpartition(".")
    set_name = _PREFIXED_SETS.get(prefix, prefix)
    if grammar := spec.extended_set(set_name) if prefix else None:
        found = grammar.get(stem)
        is_verbatim = prefix not in _PREFIXED_SETS
        return (
            NamedInstruction(found, set_name, is_verbatim)
            if found and grammar.name == set_name
            else None
        )
    is_verbatim = not prefix and stem in spec.core()
    written = stem if is_verbatim else f"Op{stem}{prefix}"
    found = spec.core().get(written)
    if not (found and is_plain(found) and name == op_name(written, verbatim=is_verbatim)):
        return None
    return NamedInstruction(found, None, is_verbatim)
