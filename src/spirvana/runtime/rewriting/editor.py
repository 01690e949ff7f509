"""A binary's instructions by section, for small changes that keep everything else as it is."""

from typing import Any

from spirvana.binary.decoder import decode
from spirvana.binary.encoder import encode
from spirvana.binary.instructions import Id, Instruction, Module, Wide, enum

_HEAD = frozenset(
    """
    OpCapability OpExtension OpExtInstImport OpMemoryModel OpEntryPoint OpExecutionMode
    OpExecutionModeId OpString OpSource OpSourceExtension OpSourceContinued OpName OpMemberName
    OpModuleProcessed OpDecorate OpDecorateId OpDecorateString OpMemberDecorate
    OpMemberDecorateString OpDecorationGroup OpGroupDecorate OpGroupMemberDecorate
    """.split()  # noqa: SIM905
)


class Editor:
    """`head` ends with the decorations. `globals` holds types, constants and variables."""

    def __init__(self, spirv: bytes) -> None:
        self.header, instructions = decode(spirv)
        names = [each.name for each in instructions]
        head_end = next(at for at, name in enumerate(names) if name not in _HEAD)
        globals_end = names.index("OpFunction")
        self.head = instructions[:head_end]
        self.globals = instructions[head_end:globals_end]
        self.functions = instructions[globals_end:]
        self._bound = self.header.bound
        self._definitions = {each.result: each for each in instructions if each.result}
        self._declared = {(x.name, x.type, x.operands): x.result for x in self.globals}

    def __getitem__(self, result: int | None) -> Instruction:
        return self._definitions[result or 0]

    def pointee(self, pointer_type: int | None) -> Instruction:
        return self[self[pointer_type].operands[1]]

    def new_id(self) -> Id:
        self._bound += 1
        return Id(self._bound - 1)

    def add(self, section: list[Instruction], name: str, type_: int | None, *operands: Any) -> Id:
        """Appends an instruction that has a result."""
        result = self.new_id()
        self._definitions[result] = Instruction(name, type_, result, operands)
        section.append(self._definitions[result])
        return result

    def declare(self, name: str, type_: int | None, *operands: Any) -> Id:
        """A type or a constant, which is added unless the module has it."""
        key = name, type_, operands
        if key not in self._declared:
            self._declared[key] = self.add(self.globals, name, type_, *operands)
        return Id(self._declared[key] or 0)

    def integer(self, type_: int | None, value: int) -> Id:
        is_wide = self[type_].operands[0] == 64
        return self.declare("OpConstant", type_, Wide(value) if is_wide else value)

    def decorate(self, target: int | None, decoration: str, *operands: Any) -> None:
        arguments = (target, enum("Decoration", decoration), *operands)
        self.head.append(Instruction("OpDecorate", None, None, arguments))

    def decorations(self, target: int | None) -> dict[str, tuple[Any, ...]]:
        found = (x.operands for x in self.head if x.name == "OpDecorate")
        return {operands[1]: operands[2:] for operands in found if operands[0] == target}

    def finish(self) -> bytes:
        header = self.header._replace(bound=self._bound)
        return encode(Module(header, self.head + self.globals + self.functions))
