"""Sorts a binary's instructions into declarations and the blocks of functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from spirvana import binary
from spirvana.binary import Instruction
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.runtime.printf import PRINTF_SET
from spirvana.runtime.sim.datatypes import Decorations
from spirvana.runtime.sim.grid import Site

# What Python and NumPy raise when operands have the wrong kind, type or number. Catching these
# stands in for a second SPIR-V validator.
MALFORMED = (AttributeError, ArithmeticError, LookupError, TypeError, ValueError, StopIteration)

_DEBUG_SETS = ("NonSemantic.", "OpenCL.DebugInfo.100", "DebugInfo")
_WITHOUT_EFFECT = frozenset(
    {
        "OpNop",
        "OpSource",
        "OpSourceContinued",
        "OpSourceExtension",
        "OpModuleProcessed",
        "OpExtension",
        "OpMemoryModel",
        "OpDecorationGroup",
        "OpLifetimeStart",
        "OpLifetimeStop",
    }
)


@contextmanager
def blame(where: object) -> Iterator[None]:
    """Reports any failure as a fault of the module at `where`."""
    try:
        yield
    except (*MALFORMED, InvalidError, UnsupportedError, RecursionError) as error:
        raise located(error, where) from error


def located(error: Exception, where: object) -> Exception:
    if isinstance(error, InvalidError | UnsupportedError):
        return type(error)(f"{where}: {error}")
    if isinstance(error, RecursionError):
        return UnsupportedError(f"{where}: types or calls nest too deeply for the simulator")
    return InvalidError(f"{where}: malformed SPIR-V (spirv-val can name the rule that it breaks)")


@dataclass
class FunctionBody:
    definition: Site
    parameters: list[Site] = field(default_factory=list)
    blocks: dict[int, list[Site]] = field(default_factory=dict)


class SortedModule:
    def __init__(self, data: bytes) -> None:
        header, instructions = binary.decode(data)
        self.version = header.version
        self.capabilities: list[str] = []
        self.imports: dict[int, str] = {}
        self.names: dict[int, str] = {}
        self._member_names: defaultdict[int, list[str]] = defaultdict(list)
        self._pointees: dict[int | None, int] = {}
        self.entry_points: dict[str, int] = {}
        self.modes: defaultdict[int, Decorations] = defaultdict(dict)
        self.decorations: defaultdict[int, Decorations] = defaultdict(dict)
        self.member_decorations: defaultdict[tuple[int, int], Decorations] = defaultdict(dict)
        self.declarations: list[Site] = []
        self.functions: dict[int, FunctionBody] = {}
        self.literals: dict[int, Any] = {}  # Strings and numbers that instructions cite.
        self._source = ""
        self._function: FunctionBody | None = None
        self._sites = self.declarations
        for instruction in instructions:
            try:
                if not (self._annotate(instruction) or self._track_source(instruction)):
                    self._file(instruction)
            except MALFORMED as error:
                raise located(error, Site(instruction)) from error

    def variable_name(self, variable: Instruction) -> str:
        """GLSL's blocks may lack an instance name, and then go by their only member or type."""
        block = self._pointees.get(variable.type, 0)
        members = self._member_names[block]
        only_member = members[0] if len(members) == 1 else ""
        own = self.names.get(variable.result or 0)
        return own or only_member or self.names.get(block) or f"%{variable.result}"

    def _annotate(self, instruction: Instruction) -> bool:
        operands = instruction.operands
        match instruction.name:
            case "OpCapability":
                self.capabilities.append(operands[0])
            case "OpExtInstImport":
                self.imports[instruction.result or 0] = operands[0]
            case "OpName":
                self.names[operands[0]] = operands[1]
            case "OpMemberName":
                self._member_names[operands[0]].append(operands[2])
            case "OpTypePointer":
                self._pointees[instruction.result] = operands[1]
                return False
            case "OpEntryPoint":
                if operands[0] == "GLCompute":
                    self.entry_points[operands[2]] = operands[1]
            case "OpExecutionMode" | "OpExecutionModeId":
                self.modes[operands[0]][operands[1]] = operands[2:]
            case "OpDecorate" | "OpDecorateId" | "OpDecorateString":
                self.decorations[operands[0]][operands[1]] = operands[2:]
            case "OpMemberDecorate" | "OpMemberDecorateString":
                self.member_decorations[operands[:2]][operands[2]] = operands[3:]
            case "OpGroupDecorate":
                for target in operands[1:]:
                    self.decorations[target] |= self.decorations[operands[0]]
            case "OpGroupMemberDecorate":
                for member in zip(operands[1::2], operands[2::2], strict=True):
                    self.member_decorations[member] |= self.decorations[operands[0]]
            case name:
                return name in _WITHOUT_EFFECT
        return True

    def _track_source(self, instruction: Instruction) -> bool:
        operands, result = instruction.operands, instruction.result or 0
        match instruction.name:
            case "OpString" | "OpConstant":
                self.literals[result] = operands[0]
                return instruction.name == "OpString"
            case "OpLine":
                self._move_to(self.literals.get(operands[0]), operands[1], operands[2])
            case "OpNoLine":
                self._source = ""
            case "OpExtInst" | "OpExtInstWithForwardRefsKHR":
                set_name = self.imports[operands[0]]
                if set_name == PRINTF_SET or not set_name.startswith(_DEBUG_SETS):
                    return False
                cited = [self.literals.get(id) for id in operands[2:]]
                if operands[1] == "DebugSource":
                    self.literals[result] = cited[0]
                elif operands[1] == "DebugLine":
                    self._move_to(cited[0], cited[1], cited[3])
                elif operands[1] == "DebugNoLine":
                    self._source = ""
            case _:
                return False
        return True

    def _move_to(self, file: str | None, line: int | None, column: int | None) -> None:
        position = f"{line}:{column}" if column else f"{line}"
        self._source = f"{file}:{position}" if file else f"line {position}"

    def _file(self, instruction: Instruction) -> None:
        site = Site(instruction, self._source)
        if instruction.name == "OpFunction":
            self._function = self.functions[instruction.result or 0] = FunctionBody(site)
            self._sites = self._function.parameters
        elif instruction.name == "OpLabel" and self._function:
            self._sites = self._function.blocks[instruction.result or 0] = []
        elif instruction.name == "OpFunctionEnd":
            self._function, self._sites, self._source = None, self.declarations, ""
        else:
            self._sites.append(site)
            if instruction.name in ("OpBranch", "OpBranchConditional", "OpSwitch", "OpReturn"):
                self._source = ""
