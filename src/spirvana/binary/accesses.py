"""Which global variables an entry point reads and writes. It errs toward saying that it does."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from spirvana.binary.index import Function, Index, ids_of
from spirvana.binary.instructions import Id

_POINTERS = ("OpTypePointer", "OpTypeUntypedPointerKHR")
_DERIVATIONS = ("OpPhi", "OpSelect", "OpCopyObject", "OpBitcast")

# What an instruction does through each of its first operands. Any other use may read and write.
_EFFECTS = {
    "OpLoad": ("r",),
    "OpAtomicLoad": ("r",),
    "OpCooperativeMatrixLoadKHR": ("r",),
    "OpStore": ("w",),
    "OpAtomicStore": ("w",),
    "OpCooperativeMatrixStoreKHR": ("w",),
    "OpCopyMemory": ("w", "r"),
    "OpArrayLength": ("",),
}


class Accesses(NamedTuple):
    functions: list[Function]  # The entry point's own, and all that it calls.
    used: set[int]
    read: set[int]
    written: set[int]


def _reachable(roots: Iterable[int], edges: dict[int, list[int]]) -> set[int]:
    found = set(roots)
    pending = list(found)
    while pending:
        for target in edges.get(pending.pop(), ()):
            if target not in found:
                found.add(target)
                pending.append(target)
    return found


def _call_tree(index: Index, entry: int) -> list[Function]:
    order, seen = [index.functions[entry]], {entry}
    for function in order:
        for instruction in function.instructions():
            for operand in ids_of(instruction):
                if operand in index.functions and operand not in seen:
                    seen.add(operand)
                    order.append(index.functions[operand])
    return order


def accesses(index: Index, entry: int) -> Accesses:
    """Follows each pointer that is used back to the variables that it may come from."""
    functions = _call_tree(index, entry)
    origins: dict[int, list[int]] = defaultdict(list)
    effects: dict[str, set[int]] = {"r": set(), "w": set()}
    used: set[int] = set()

    def is_pointer(operand: object) -> bool:
        value_type = index[operand].type if type(operand) is Id else None
        return value_type is not None and index[value_type].name in _POINTERS

    for instruction in (entry for function in functions for entry in function.instructions()):
        name, operands = instruction.name, instruction.operands
        pointers = {i: operand for i, operand in enumerate(operands) if is_pointer(operand)}
        if not pointers or index.is_debug_information(instruction):
            continue
        used.update(pointers.values())
        derives = name in _DERIVATIONS or "AccessChain" in name
        if derives and is_pointer(Id(instruction.result or 0)):
            origins[instruction.result or 0] += pointers.values()
        elif name == "OpFunctionCall" and operands[0] in index.functions:
            parameters = index.functions[operands[0]].parameters
            for parameter, argument in zip(parameters, operands[1:], strict=False):
                origins[parameter.result or 0].append(argument)
        else:
            known = _EFFECTS.get(name, ())
            for position, pointer in pointers.items():
                for effect in known[position] if position < len(known) else "rw":
                    effects[effect].add(pointer)
    read, written = (_reachable(effects[effect], origins) for effect in "rw")
    return Accesses(functions, used, read, written)
