"""Finds each access of a buffer that holds one array, to put something else in its place."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spirvana.binary.instructions import Id, Instruction, enum
from spirvana.errors import UnsupportedError
from spirvana.plan import Binding
from spirvana.runtime.rewriting.editor import Editor

_CHAINS = ("OpAccessChain", "OpInBoundsAccessChain")
# Where each access has its memory operands. Atomics have none.
MEMORY_OPERANDS = {
    "OpLoad": 1,
    "OpStore": 2,
    "OpCooperativeMatrixLoadKHR": 3,
    "OpCooperativeMatrixStoreKHR": 4,
}


class ElementAccess(NamedTuple):
    """An instruction whose first operand points to `variable.array[position]`, then down `rest`."""

    instruction: Instruction
    variable: Id
    position: Id
    rest: tuple[Id, ...]
    pointer_type: int | None


class AccessEditor(Editor):
    def variables_at(self, binding: Binding) -> list[Id]:
        """There are several where a kernel sees one buffer as several types."""
        place = {"DescriptorSet": (binding.set,), "Binding": (binding.binding,)}
        variables = [Id(x.result or 0) for x in self.globals if x.name == "OpVariable"]
        return [each for each in variables if place.items() <= self.decorations(each).items()]

    def stride(self, variable: Id) -> int:
        members = self.pointee(self[variable].type).operands
        stride = self.decorations(members[0]).get("ArrayStride")
        if len(members) != 1 or stride is None:
            raise UnsupportedError("its block holds more than one array")
        return int(stride[0])

    def replace_accesses(
        self, variables: Sequence[Id], replace: Callable[[ElementAccess, list[Instruction]], None]
    ) -> None:
        """`replace` appends what takes an access's place. The old pointers go."""
        paths: dict[int | None, tuple[Id, ...]] = {each: (each,) for each in variables}
        body: list[Instruction] = []
        for instruction in self.functions:
            name, operands = instruction.name, instruction.operands
            uses = [at for at, each in enumerate(operands) if type(each) is Id and each in paths]
            is_access = name in MEMORY_OPERANDS or name.startswith("OpAtomic")
            if not uses:
                body.append(instruction)
            elif uses == [0] and name in _CHAINS:
                paths[instruction.result] = paths[operands[0]] + operands[1:]
            elif uses == [0] and is_access and len(paths[operands[0]]) >= 3:
                variable, _, index, *rest = paths[operands[0]]
                pointer_type = self[operands[0]].type
                replace(
                    ElementAccess(instruction, variable, index, tuple(rest), pointer_type), body
                )
            else:
                raise UnsupportedError(f"it uses the buffer in {name}")
        self.functions = body
        gone = paths.keys() - set(variables)
        self.head = [
            each
            for each in self.head
            if each.name not in ("OpName", "OpDecorate") or each.operands[0] not in gone
        ]

    def require(self, capability: str) -> None:
        declaration = Instruction("OpCapability", None, None, (enum("Capability", capability),))
        if all(each[:4] != declaration[:4] for each in self.head):
            self.head.insert(0, declaration)

    def unsigned(self, width: int) -> Id:
        return self.declare("OpTypeInt", None, width, 0)

    def as_unsigned(self, value: Id, width: int, body: list[Instruction]) -> Id:
        wanted, given = self.unsigned(width), self[value].type
        if given == wanted:
            return value
        name = "OpBitcast" if self[given].operands[0] == width else "OpUConvert"
        return self.add(body, name, wanted, value)

    def scalar_of(self, type_: Instruction) -> Instruction:
        is_composite = type_.name not in ("OpTypeInt", "OpTypeFloat") and type_.operands
        return self.scalar_of(self[type_.operands[0]]) if is_composite else type_
