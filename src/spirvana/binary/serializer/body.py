"""Writes the straight-line ops of a function, and gives each value its id."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from spirvana import ir, spec
from spirvana.binary.conventions import INITIAL_VALUE, INSTRUCTION
from spirvana.binary.encoder import append_instruction, string_words
from spirvana.binary.instructions import MAX_WORD_COUNT
from spirvana.binary.serializer.buffers import BlockOf
from spirvana.binary.serializer.constants import Definition, constituent_types
from spirvana.binary.serializer.operands import opcode_of
from spirvana.binary.serializer.sections import Section
from spirvana.binary.serializer.state import ModuleState
from spirvana.dialects.spirv.instructions import extended_set, instruction_of, operands_of, slots_of
from spirvana.dialects.spirv.naming import resolve
from spirvana.dialects.spirv.types import PointerType, StructType

_FUNCTION_STORAGE = 7
_NO_CONTRACTION = 42
_DECORATE = 3 << 16 | 71  # The first word of an OpDecorate without parameters.
_AMONG_VARIABLES = (
    "OpLine",
    "OpNoLine",
    "DebugLine",
    "DebugNoLine",
    "DebugScope",
    "DebugNoScope",
    "DebugDeclare",
    "DebugValue",
)
_COPY_LOGICAL_VERSION = (1, 4)


class Phi(NamedTuple):
    type: int
    result: int
    position: int  # Among the values that each edge passes.


class BasicBlock:
    """A SPIR-V block. Its OpPhis are written last, when all edges into it are known."""

    def __init__(self, label: int, reachable: bool = False) -> None:
        self.label = label
        self.reachable = reachable
        self.words: list[int] = []
        self.phis: list[Phi] = []
        self.edges: dict[int, list[int]] = {}  # The values that each predecessor passes.
        self.aliases: dict[int, int] = {}  # The ids of the arguments that need no OpPhi.
        self.line: tuple[ir.Source, int] | None = None


class Body:
    def __init__(self, module: ModuleState) -> None:
        self.module = module
        self.out = module.out
        self.ids: dict[ir.Value, int] = {}
        self.variables: list[int] = []
        self.entry = self.block = BasicBlock(0, reachable=True)
        self._types = module.types
        self._retyped = module.blocks.value_types
        self._wrapped = module.blocks.wrapped
        self._leading_words = 0  # Of the entry block, those that may precede a variable.

    @property
    def has_instructions(self) -> bool:
        return bool(self.variables or self.entry.words)

    def add(self, name: str, words: Sequence[int]) -> None:
        append_instruction(self.block.words, name, words)

    def compute(self, name: str, type_: ir.Type, operands: Sequence[int]) -> int:
        result_type, result = self._types[type_], self.out.new_id()
        self.add(name, [result_type, result, *operands])
        return result

    def type_of(self, value: ir.Value) -> ir.Type:
        return self._retyped.get(value, value.type)

    def id_of(self, value: ir.Value) -> int:
        """Constants and other globals are declared at their first use, so unused ones never are."""
        result = self.ids.get(value)
        if result is not None:
            return result
        op = value.op
        declare = _declarer(op.name) if op else None
        if op and declare:
            user, self.module.current = self.module.current, op
            result = self.ids[value] = declare(self, op)
            self.module.current = user
            return result
        if self.block.reachable:
            raise self.module.current.invalid("uses a value that is not defined before it")
        return self.module.constants.undefined(value.type)

    def write(self, op: ir.Operation) -> None:
        writer = _writer(op.name)
        if self._wrapped and op.name == "spirv.mlir.addressof":
            self._unwrap(op)
        elif writer is not None:
            is_leading = self.block is self.entry and len(self.block.words) == self._leading_words
            self.mark_line(op)
            writer(self, op)
            if is_leading and (opcode_of(op) or op.name.rpartition(".")[2]) in _AMONG_VARIABLES:
                self._leading_words = len(self.block.words)

    def mark_line(self, op: ir.Operation) -> None:
        if not self.module.debug_lines or op.name == "spirv.Variable":
            return
        source, line, column, _ = op.location
        if line and self.block.line != (source, line):
            self.block.line = (source, line)
            self.add("OpLine", [self.out.string(source.name), line, column])
        elif not line and self.block.line:
            self.block.line = None
            self.add("OpNoLine", [])

    def operand_words(self, op: ir.Operation) -> list[int]:
        words: list[int] = []
        for kind, value in operands_of(op):
            if isinstance(value, ir.Value):
                words.append(self.ids.get(value) or self.id_of(value))
            elif isinstance(value, ir.Type):
                words.append(self._types[value])
            elif isinstance(value, str):
                words += string_words(value)
            elif kind.startswith("Id"):
                words.append(self.module.constants.u32(value))
            else:
                words.append(value & 0xFFFFFFFF)
        return words

    def _finish(self, op: ir.Operation, entry: spec.Instruction, operands: list[int]) -> None:
        """Adds an instruction, with the result that the grammar gives it."""
        if not entry.has_result:
            self.add(entry.name, operands)
            return
        if entry.has_type:
            type_ = self.type_of(op.results[0]) if op.results else ir.NONE
            result = self.compute(entry.name, type_, operands)
        else:
            result = self.out.new_id()
            self.add(entry.name, [result, *operands])
        self._bind(op, result)

    def _bind(self, op: ir.Operation, result: int) -> None:
        if op.results:
            self.ids[op.results[0]] = result
        if op.attributes:
            self.module.annotate(result, op.attributes)

    def _plain(self, op: ir.Operation) -> None:
        self._finish(op, _instruction(op), self.operand_words(op))

    def _computed(self, op: ir.Operation) -> None:
        """A short way for most ops: those whose operands are all values, and little else."""
        operands, attributes = op.operands, op.attributes
        is_exact = len(attributes) == 1 and attributes.get("no_contraction") is ir.UNIT
        start = _start_of(op.name, len(operands))
        if start is None or len(op.results) != 1 or (attributes and not is_exact):
            self._plain(op)
            return
        ids, value = self.ids, op.results[0]
        words = [ids.get(operand) or self.id_of(operand) for operand in operands]
        result_type = self._types[self._retyped.get(value, value.type)]
        result = ids[value] = self.out.new_id()
        self.block.words += (start, result_type, result, *words)
        if is_exact:
            self.out.words[Section.ANNOTATIONS] += (_DECORATE, result, _NO_CONTRACTION)

    def _extended(self, op: ir.Operation) -> None:
        start = [self.module.imported(extended_set(op.name) or ""), _instruction(op).opcode]
        self._finish(op, spec.instruction("OpExtInst"), start + self.operand_words(op))

    def _call(self, op: ir.Operation) -> None:
        callee = self.module.symbol(op.attr("callee", ir.SymbolRefAttr).root)
        self._finish(
            op, spec.instruction("OpFunctionCall"), [callee, *map(self.id_of, op.operands)]
        )

    def _raw(self, op: ir.Operation) -> None:
        name, operands = self.module.raw_instruction(op, [*map(self.id_of, op.operands)])
        self._finish(op, spec.instruction(name), operands)

    def _variable(self, op: ir.Operation) -> None:
        """Variables open the function. One declared later is initialized where it stands."""
        pointer = self._types[op.result.type]
        source = op.operands[0].op if op.operands else None
        symbol = op.attributes.get(INITIAL_VALUE)
        values = [self.module.operands.id(symbol)] if symbol else [*map(self.id_of, op.operands)]
        is_global = symbol is not None or (source is not None and _declarer(source.name))
        initializer = values if is_global and self.block is self.entry else []
        self.variables += self.entry.words[: self._leading_words]
        del self.entry.words[: self._leading_words]
        self._leading_words = 0
        result = self.out.new_id()
        words = [pointer, result, _FUNCTION_STORAGE, *initializer]
        append_instruction(self.variables, "OpVariable", words)
        if values and not initializer:
            self.add("OpStore", [result, *values])
        self._bind(op, result)

    def _memory(self, op: ir.Operation) -> None:
        """Moves whole structs between their type as a Block and their type as a value."""
        if not self._retyped or not any(value in self._retyped for value in op.operands):
            self._computed(op)
            return
        name, words = _instruction(op).name, self.operand_words(op)
        first = self._pointee(op.operands[0])
        if name == "OpLoad":
            self._bind(op, self._convert(self.compute(name, first, words), first, op.result.type))
        elif name == "OpStore":
            value = self._convert(words[1], op.operands[1].type, first)
            self.add(name, [words[0], value, *words[2:]])
        else:
            second = self._pointee(op.operands[1])
            value = self._convert(self.compute("OpLoad", second, words[1:]), second, first)
            self.add("OpStore", [words[0], value])

    def _unwrap(self, op: ir.Operation) -> None:
        if op.attr("variable", ir.SymbolRefAttr).root in self._wrapped:
            operands = [self._reference(op), self.module.constants.u32(0)]
            self._bind(op, self.compute("OpAccessChain", op.result.type, operands))

    def _copy_logical(self, op: ir.Operation) -> None:
        """Array types that a binary declared twice have become one, which OpCopyLogical forbids."""
        is_same = self._types[op.operands[0].type] == self._types[op.result.type]
        entry = spec.instruction("OpCopyObject") if is_same else _instruction(op)
        self._finish(op, entry, self.operand_words(op))

    def _pointee(self, pointer: ir.Value) -> ir.Type:
        type_ = self.type_of(pointer)
        assert isinstance(type_, PointerType)
        return type_.pointee

    def _convert(self, value: int, source: ir.Type, target: ir.Type) -> int:
        if source is target:
            return value
        # The members of twins have the same types, and MLIR cannot read OpCopyLogical.
        is_array = not isinstance(source, StructType | BlockOf)
        if is_array and self.out.version >= _COPY_LOGICAL_VERSION:
            return self.compute("OpCopyLogical", target, [value])
        pairs = zip(_constituents(source), _constituents(target), strict=True)
        parts = [
            self._convert(self.compute("OpCompositeExtract", old, [value, position]), old, new)
            for position, (old, new) in enumerate(pairs)
        ]
        return self.compute("OpCompositeConstruct", target, parts)

    def _declare(self, op: ir.Operation, definition: Definition) -> int:
        return self.module.define(op, op.result.type, definition)

    def _constant(self, op: ir.Operation) -> int:
        constants, value = self.module.constants, op.attributes["value"]
        if len(op.attributes) == 1:
            return constants.get(op.result.type, value)
        return self._declare(op, constants.definition(op.result.type, value))

    def _replicated(self, op: ir.Operation) -> int:
        value = op.attributes["value"]
        return self._declare(op, self.module.constants.replicated(op.result.type, value))

    def _hoisted(self, op: ir.Operation) -> int:
        self._require_globals(op)
        return self._declare(op, (_instruction(op).name, self.operand_words(op)))

    def _graph_constant(self, op: ir.Operation) -> int:
        number = op.attr("graph_constant_id", ir.IntegerAttr).value & 0xFFFFFFFF
        return self._declare(op, ("OpGraphConstantARM", [number]))

    def _specialized(self, op: ir.Operation) -> int:
        wrapped = op.body.ops[0]
        self._require_globals(wrapped)
        operands = [_instruction(wrapped).opcode, *self.operand_words(wrapped)]
        return self._declare(op, ("OpSpecConstantOp", operands))

    def _declare_now(self, op: ir.Operation) -> None:
        """Declaring a long chain from its last use would recurse once for each link."""
        self.id_of(op.result)

    def _require_globals(self, op: ir.Operation) -> None:
        if not all(value.op and _declarer(value.op.name) for value in op.operands):
            raise op.invalid("makes a constant, so its operands must be constants")

    def _reference(self, op: ir.Operation) -> int:
        return self.module.operands.id(op.attributes[_REFERENCES[op.name]])


def _constituents(type_: ir.Type) -> Sequence[ir.Type]:
    return constituent_types(type_.struct if isinstance(type_, BlockOf) else type_)


def _instruction(op: ir.Operation) -> spec.Instruction:
    entry = instruction_of(op.name)
    if entry is None:
        raise op.invalid("is no SPIR-V instruction of a function; convert it before serializing")
    return entry


@cache
def _start_of(op_name: str, count: int) -> int | None:
    """The first word of the op's instruction, if a typed result and `count` ids complete that."""
    found = resolve(op_name)
    if not (found and found.instruction.has_type) or count + 3 > MAX_WORD_COUNT:
        return None
    slots = [slot for slot in slots_of(found) if not (slot.attribute and slot.quantifier)]
    required = sum(not slot.quantifier for slot in slots)
    takes_more = any(slot.quantifier == "*" for slot in slots)
    fits = count == required or (count > required and takes_more)
    if any(slot.attribute for slot in slots) or not fits:
        return None
    return (count + 3) << 16 | found.instruction.opcode


_REFERENCES = {
    "spirv.mlir.addressof": "variable",
    "spirv.mlir.referenceof": "spec_const",
    "spirv.mlir.id": "value",
}
_DECLARERS: dict[str, Callable[[Body, ir.Operation], int]] = {
    "spirv.Constant": Body._constant,
    "spirv.EXT.ConstantCompositeReplicate": Body._replicated,
    "spirv.ARM.GraphConstant": Body._graph_constant,
    "spirv.SpecConstantOperation": Body._specialized,
    **dict.fromkeys(_REFERENCES, Body._reference),
}
_WRITERS: dict[str, Callable[[Body, ir.Operation], None]] = {
    "spirv.FunctionCall": Body._call,
    INSTRUCTION: Body._raw,
    "OpVariable": Body._variable,
    "OpCopyLogical": Body._copy_logical,
    "OpLoad": Body._memory,
    "OpStore": Body._memory,
    "OpCopyMemory": Body._memory,
}


@cache
def _declarer(op_name: str) -> Callable[[Body, ir.Operation], int] | None:
    """For an op whose result is declared at module scope, the method that declares it."""
    if op_name in _DECLARERS:
        return _DECLARERS[op_name]
    entry = instruction_of(op_name)
    is_global = entry and (entry.category == "Constant-Creation" or entry.name == "OpUndef")
    return Body._hoisted if is_global else None


@cache
def _writer(op_name: str) -> Callable[[Body, ir.Operation], None] | None:
    if op_name == "spirv.SpecConstantOperation":
        return Body._declare_now
    if _declarer(op_name):
        return None
    entry = instruction_of(op_name)
    if entry and extended_set(op_name):
        return Body._extended
    return _WRITERS.get(entry.name if entry else op_name, Body._computed)
