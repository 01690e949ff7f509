"""Vulkan has one feature for an atomic on buffers and one for it on workgroup memory.

SPIR-V has one capability for both, so only a kernel's instructions tell which it needs.
"""

from spirvana.binary import decode
from spirvana.binary.index import Index

_FLOAT_ATOMICS = {
    "OpAtomicFAddEXT": "Add",
    "OpAtomicFMinEXT": "MinMax",
    "OpAtomicFMaxEXT": "MinMax",
}


def workgroup_atomics(spirv: bytes) -> set[str]:
    """The optional atomic capabilities that a binary uses on workgroup memory."""
    module = decode(spirv)
    index = Index(module)
    found = set()
    for instruction in module.instructions:
        if not instruction.name.startswith("OpAtomic"):
            continue
        pointer = index.type_of(instruction, instruction.operands[0])
        if pointer.operands[:1] != ("Workgroup",):
            continue
        if instruction.type is None:  # A store, whose value comes last.
            number = index.type_of(instruction, instruction.operands[-1])
        else:
            number = index[instruction.type]
        if number.name == "OpTypeInt" and number.operands[0] == 64:
            found.add("Int64Atomics")
        elif number.name == "OpTypeFloat" and instruction.name in _FLOAT_ATOMICS:
            found.add(f"AtomicFloat{number.operands[0]}{_FLOAT_ATOMICS[instruction.name]}EXT")
    return found
