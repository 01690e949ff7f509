"""Defines the op for any instruction of the grammars, when its name is first met."""

from spirvana.dialects.spirv.constraints import TYPE
from spirvana.dialects.spirv.instructions import operands_of, slots_of
from spirvana.dialects.spirv.naming import NamedInstruction, resolve
from spirvana.dialects.spirv.ops.atomics import check_memory_order
from spirvana.dialects.spirv.ops.branches import check_return
from spirvana.dialects.spirv.signatures import check_signature, signature_of
from spirvana.ir import NONE, IntegerType, OpDefinition, Operation, Trait
from spirvana.ir.attribute_kinds import ANY_ATTR
from spirvana.ir.constraints import ANY, Constraint

_TERMINATORS = (
    "OpAbortKHR",
    "OpEmitMeshTasksEXT",
    "OpIgnoreIntersectionKHR",
    "OpKill",
    "OpReturn",
    "OpReturnValue",
    "OpTerminateInvocation",
    "OpTerminateRayKHR",
    "OpUnreachable",
)
_PURE_CATEGORIES = (
    "Arithmetic",
    "Bit",
    "Composite",
    "Constant-Creation",
    "Conversion",
    "Relational_and_Logical",
)
# Their results depend on where they stand, so that two alike cannot be merged.
_REMOVABLE_CATEGORIES = ("Derivative", "Image", "Non-Uniform")
# Integers of any width, as some extensions have them.
_RESULT = Constraint(TYPE.description, lambda t: TYPE.accepts(t) or isinstance(t, IntegerType))


def _traits(named: NamedInstruction) -> list[Trait]:
    instruction = named.instruction
    if instruction.name in _TERMINATORS and not named.extended_set:
        return [Trait.TERMINATOR]
    if named.extended_set:
        signature = signature_of(named)
        return [Trait.PURE] if signature and "P" not in signature.upper() else []
    if not instruction.has_result or "Cooperative" in instruction.name:
        return []
    if instruction.category in _PURE_CATEGORIES or instruction.name.endswith("AccessChain"):
        return [Trait.PURE]
    return [Trait.READS] if instruction.category in _REMOVABLE_CATEGORIES else []


def _verify(op: Operation) -> None:
    operands = operands_of(op)
    check_memory_order(op)
    check_signature(op, operands)
    if op.name in ("spirv.OpReturn", "spirv.OpReturnValue"):
        check_return(op)


def definition_from_grammar(mnemonic: str) -> OpDefinition | None:
    named = resolve(f"spirv.{mnemonic}")
    if named is None:
        return None
    instruction = named.instruction
    has_result = instruction.has_result or named.extended_set
    return OpDefinition(
        f"spirv.{mnemonic}",
        operands={"operands*": ANY},
        # What has an id but no type, such as a string, gives `none`.
        results={"result": _RESULT if instruction.has_type or named.extended_set else NONE}
        if has_result
        else {},
        attributes={s.attribute: ANY_ATTR.optional() for s in slots_of(named) if s.attribute},
        traits=_traits(named),
        verify=_verify,
    )
