"""A binary's instructions sorted by section and by id, with the checks that make it safe to walk.

Whoever holds an `Index` may rely on this: every id that is used is defined, a result type is a
type, global definitions refer only to earlier ones (forward pointers apart), types are of bounded
depth and size, and each function is a run of terminated blocks.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from spirvana import spec
from spirvana.binary.instructions import Id, Instruction, Module
from spirvana.errors import InvalidError, UnsupportedError

MAX_DECORATIONS = 256  # Of one id or member.
MAX_TYPE_DEPTH = 64
MAX_TYPE_SIZE = 100_000  # Parts of one type, when it is spelled out as a tree.

TERMINATORS = frozenset(
    {
        "OpBranch",
        "OpBranchConditional",
        "OpSwitch",
        "OpReturn",
        "OpReturnValue",
        "OpUnreachable",
        "OpKill",
        "OpTerminateInvocation",
        "OpIgnoreIntersectionKHR",
        "OpTerminateRayKHR",
        "OpEmitMeshTasksEXT",
        "OpAbortKHR",
    }
)
MERGES = ("OpSelectionMerge", "OpLoopMerge")
LINES = frozenset({"OpLine", "OpNoLine"})
EXTENDED = frozenset({"OpExtInst", "OpExtInstWithForwardRefsKHR"})

_DECORATE = frozenset({"OpDecorate", "OpDecorateId", "OpDecorateString"})
_MEMBER_DECORATE = frozenset({"OpMemberDecorate", "OpMemberDecorateString"})
_MODULE_CATEGORIES = frozenset({"Annotation", "Mode-Setting", "Type-Declaration", "Debug"})
_MAX_GROUP_APPLICATIONS = 1_000_000

# A decoration's name, then its parameters.
Decoration = tuple[Any, ...]


def is_type(instruction: Instruction) -> bool:
    return instruction.name.startswith("OpType") and instruction.result is not None


def ids_of(instruction: Instruction) -> Iterator[Id]:
    return (operand for operand in instruction.operands if type(operand) is Id)


@dataclass(eq=False)
class LabelledBlock:
    label: Instruction
    body: list[Instruction] = field(default_factory=list)  # The terminator is last.

    @property
    def id(self) -> int:
        return self.label.result or 0


@dataclass(eq=False)
class Function:
    definition: Instruction
    lines: list[Instruction]  # The OpLines that precede it.
    parameters: list[Instruction] = field(default_factory=list)
    blocks: list[LabelledBlock] = field(default_factory=list)

    def instructions(self) -> Iterator[Instruction]:
        return (instruction for block in self.blocks for instruction in block.body)


def _place_strays(block: LabelledBlock, strays: list[Instruction], at_start: bool = False) -> None:
    """Debug instructions may stand between blocks; they join the nearest place within one."""
    body = block.body
    if strays and at_start:
        position = max((i + 1 for i, phi in enumerate(body) if phi.name == "OpPhi"), default=0)
        body[position:position] = strays
    elif strays:
        position = -2 if len(body) > 1 and body[-2].name in MERGES else -1
        body[position:position] = strays


class Index:
    def __init__(self, module: Module) -> None:
        self.header = module.header
        self.definitions = {i.result: i for i in module.instructions if i.result is not None}
        self.capabilities: list[str] = []
        self.extensions: list[str] = []
        self.names: dict[int, str] = {}
        self.member_names: dict[tuple[int, int], str] = {}
        self.decorations: dict[int, list[Decoration]] = defaultdict(list)
        self.member_decorations: dict[tuple[int, int], list[Decoration]] = defaultdict(list)
        self.forward_pointers: set[int] = set()
        self.globals: list[Instruction] = []  # What is outside functions and not listed above.
        self.functions: dict[int, Function] = {}
        self._group_applications = 0

        for instruction in module.instructions:
            self._check_ids(instruction)
        stream = iter(module.instructions)
        for instruction in stream:
            if instruction.name == "OpFunction":
                self._read_function(instruction, stream)
            elif instruction.name == "OpGraphARM":
                self._read_graph(instruction, stream)
            else:
                self._read_global(instruction)
        self._check_order()
        self._drop_repeated_decorations()
        self.memory_model = self._find_memory_model(module)

    def __getitem__(self, result: int) -> Instruction:
        return self.definitions[result]

    def expect(self, user: Instruction, result: int, *names: str) -> Instruction:
        """The definition of an id that `user` needs to be one of the named instructions."""
        definition = self.definitions[result]
        if definition.name not in names:
            wanted = " or ".join(names)
            raise user.invalid(f"%{result} must be an {wanted}, but is an {definition.name}")
        return definition

    def type_of(self, user: Instruction, value: int) -> Instruction:
        definition = self.definitions[value]
        if definition.type is None:
            raise user.invalid(f"%{value} must be a value, but is an {definition.name}")
        return self.definitions[definition.type]

    def decoration(self, target: int, name: str, member: int | None = None) -> Decoration | None:
        """The parameters of a decoration, if the target has it."""
        if member is None:
            found = self.decorations.get(target, ())
        else:
            found = self.member_decorations.get((target, member), ())
        return next((entry[1:] for entry in found if entry[0] == name), None)

    def is_debug_information(self, instruction: Instruction) -> bool:
        if instruction.name not in EXTENDED:
            return False
        set_name: str = self[instruction.operands[0]].operands[0]
        return set_name.startswith("NonSemantic.") or "DebugInfo" in set_name

    def _check_ids(self, instruction: Instruction) -> None:
        definitions = self.definitions
        for operand in instruction.operands:
            if type(operand) is Id and operand not in definitions:
                raise instruction.invalid(
                    f"%{operand} is never defined; the binary may be truncated"
                )
        if instruction.type is not None:
            definition = definitions.get(instruction.type)
            if definition is None or not is_type(definition):
                raise instruction.invalid(f"its result type %{instruction.type} is not a type")

    def _read_global(self, instruction: Instruction) -> None:
        name, operands = instruction.name, instruction.operands
        if name in _DECORATE:
            self.decorations[operands[0]].append(operands[1:])
        elif name in _MEMBER_DECORATE:
            self.member_decorations[self._member(instruction, *operands[:2])].append(operands[2:])
        elif name == "OpName":
            self.names.setdefault(operands[0], operands[1])
        elif name == "OpMemberName":
            self.member_names[self._member(instruction, *operands[:2])] = operands[2]
        elif name == "OpCapability":
            self.capabilities.append(str(operands[0]))
        elif name == "OpExtension":
            self.extensions.append(operands[0])
        elif name == "OpTypeForwardPointer":
            self.expect(instruction, operands[0], "OpTypePointer", "OpTypeUntypedPointerKHR")
            self.forward_pointers.add(operands[0])
        elif name in ("OpGroupDecorate", "OpGroupMemberDecorate"):
            self._apply_group(instruction)
        elif spec.instruction(name).category in ("Control-Flow", "Function"):
            raise instruction.invalid("it is outside any function")
        elif name != "OpDecorationGroup":
            self.globals.append(instruction)

    def _member(self, user: Instruction, struct: int, member: int) -> tuple[int, int]:
        count = len(self.expect(user, struct, "OpTypeStruct").operands)
        if member >= count:
            raise user.invalid(f"it names member {member} of %{struct}, which has {count}")
        return struct, member

    def _apply_group(self, instruction: Instruction) -> None:
        group, *targets = instruction.operands
        self.expect(instruction, group, "OpDecorationGroup")
        decorations = tuple(self.decorations.get(group, ()))
        self._group_applications += len(decorations) * len(targets)
        if self._group_applications > _MAX_GROUP_APPLICATIONS:
            raise UnsupportedError(
                f"{instruction.where()}: groups apply over {_MAX_GROUP_APPLICATIONS} decorations"
            )
        if instruction.name == "OpGroupDecorate":
            for target in targets:
                self.decorations[target] += decorations
        else:
            for struct, member in zip(targets[::2], targets[1::2], strict=True):
                self.member_decorations[self._member(instruction, struct, member)] += decorations

    def _read_function(self, definition: Instruction, stream: Iterator[Instruction]) -> None:
        lines = []
        while self.globals and self.globals[-1].name in LINES:
            lines.append(self.globals.pop())
        function = self.functions[definition.result or 0] = Function(definition, lines[::-1])
        block: LabelledBlock | None = None
        strays: list[Instruction] = []
        last = definition
        for last in stream:
            name = last.name
            if name in ("OpLabel", "OpFunctionEnd", "OpFunction") and block is not None:
                raise last.invalid(f"the block %{block.id} before it has no terminator")
            if name == "OpFunctionEnd":
                if function.blocks:
                    _place_strays(function.blocks[-1], strays)
                return
            if name == "OpLabel":
                block = LabelledBlock(last)
                function.blocks.append(block)
            elif name == "OpFunctionParameter" and not function.blocks:
                function.parameters.append(last)
            elif block is not None:
                self._check_local(last)
                block.body.append(last)
                if name in TERMINATORS:
                    _place_strays(block, strays, at_start=True)
                    block, strays = None, []
            elif name in LINES or self.is_debug_information(last):
                strays.append(last)
            else:
                raise last.invalid("it is in a function, but outside any block")
        raise last.invalid(f"truncated: the function at word {definition.offset} does not end")

    def _read_graph(self, definition: Instruction, stream: Iterator[Instruction]) -> None:
        """A graph is held as a function whose one block has no label."""
        block = LabelledBlock(definition._replace(name="OpLabel", type=None, result=None))
        self.functions[definition.result or 0] = Function(definition, [], [], [block])
        last = definition
        for last in stream:
            self._check_local(last)
            block.body.append(last)
            if last.name == "OpGraphEndARM":
                return
        raise last.invalid(f"truncated: the graph at word {definition.offset} does not end")

    @staticmethod
    def _check_local(instruction: Instruction) -> None:
        name = instruction.name
        misplaced = spec.instruction(name).category in _MODULE_CATEGORIES and name not in LINES
        if misplaced or name.startswith(
            ("OpType", "OpFunctionParameter", "OpExtension", "OpExtInstImport", "OpSpecConstant")
        ):
            raise instruction.invalid("it cannot be inside a block")

    def _drop_repeated_decorations(self) -> None:
        members = ((key[0], entries) for key, entries in self.member_decorations.items())
        for target, entries in (*self.decorations.items(), *members):
            entries[:] = dict.fromkeys(entries)
            if len(entries) > MAX_DECORATIONS:
                raise UnsupportedError(
                    f"{self[target].where()}: it has {len(entries)} decorations; "
                    f"the limit is {MAX_DECORATIONS}"
                )

    def _check_order(self) -> None:
        """Global definitions must come before their uses, which rules out cycles among them."""
        outside = {instruction.result for instruction in self.globals} | self.functions.keys()
        shapes = dict.fromkeys([*self.forward_pointers, *self.functions], (1, 1))
        for instruction in self.globals:
            used: list[int] = [*ids_of(instruction)]
            used += filter(None, [instruction.type])
            for operand in used:
                if operand not in outside:
                    raise instruction.invalid(f"%{operand} is not a global definition")
                may_wait = instruction.result is None or instruction.name in EXTENDED
                if operand not in shapes and not may_wait:
                    raise instruction.invalid(f"%{operand} is used before its definition")
            if is_type(instruction):
                shapes[instruction.result or 0] = self._shape(instruction, [*map(shapes.get, used)])
            elif instruction.result is not None:
                shapes[instruction.result] = shapes.get(instruction.type or 0, (1, 1))

    @staticmethod
    def _shape(instruction: Instruction, parts: list[Any]) -> tuple[int, int]:
        depth = 1 + max((depth for depth, _ in parts), default=0)
        size = 1 + sum(size for _, size in parts)
        if depth > MAX_TYPE_DEPTH or size > MAX_TYPE_SIZE:
            raise UnsupportedError(
                f"{instruction.where()}: the type is nested {depth} deep and has {size} parts; "
                f"the limits are {MAX_TYPE_DEPTH} and {MAX_TYPE_SIZE}"
            )
        return depth, size

    def _find_memory_model(self, module: Module) -> Instruction:
        models = [entry for entry in self.globals if entry.name == "OpMemoryModel"]
        if len(models) > 1:
            raise models[1].invalid("a module has only one memory model")
        if models:
            return models[0]
        where = module.instructions[-1].where() if module.instructions else "word 5: header"
        raise InvalidError(f"{where}: the module ends without an OpMemoryModel")
