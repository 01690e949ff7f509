"""Reads the instructions at module scope.

Whatever has no op of MLIR's own becomes a spirv.mlir.instruction, so nothing is lost.
"""

from collections.abc import Iterable
from typing import Any

from spirvana import ir, spec
from spirvana.binary.conventions import INSTRUCTION, NAME
from spirvana.binary.decoder import decode
from spirvana.binary.deserializer.control_flow import read_function
from spirvana.binary.deserializer.globals import ENTRY_POINTS, SPEC_SCALARS, Globals, location_of
from spirvana.binary.deserializer.graphs import read_graph
from spirvana.binary.deserializer.instructions import raw_attributes
from spirvana.binary.deserializer.types import is_held_by_type
from spirvana.binary.index import EXTENDED, Index, is_type
from spirvana.binary.instructions import Id, Instruction, Name
from spirvana.dialects.spirv.attributes import VceAttr
from spirvana.dialects.spirv.enums import enum
from spirvana.dialects.spirv.types import STRUCT_NAMES
from spirvana.ir.process import deep_recursion

_CATEGORIES = ("Debug", "Annotation", "Mode-Setting", "Extension", "Constant-Creation")
_PREFIXES = (
    "OpType",
    "OpConstant",
    "OpSpecConstant",
    "OpUndef",
    "OpPoison",
    "OpUntypedVariable",
    "OpSamplerImageAddressingMode",
    "OpAsm",
    "OpAlias",
    "OpConditional",
    "OpGraphConstant",
)


@deep_recursion()
def deserialize(data: bytes) -> ir.Operation:
    """A verified `builtin.module` that holds the binary's `spirv.module`."""
    index = Index(decode(data))
    reader = _ModuleReader(index, nest=True)
    module = reader.read()
    try:
        ir.verify(module)
    except ir.InvalidIRError:
        if not reader.has_false_paths:
            raise
        module = _ModuleReader(index, nest=False).read()
        ir.verify(module)
    return module


class _ModuleReader:
    def __init__(self, index: Index, nest: bool) -> None:
        self.index = index
        self.nest = nest
        self.globals = Globals(index)
        self.body = ir.Block()
        self.entry_graphs = {
            i.operands[0] for i in index.globals if i.name == "OpGraphEntryPointARM"
        }
        # A region is taken to end in its merge block even where the binary never gets there.
        # If that block branches on, a value may seem not to be defined on every path.
        self.has_false_paths = False

    def read(self) -> ir.Operation:
        index = self.index
        modes = [i for i in index.globals if i.name.startswith(("OpEntryPoint", "OpExecutionMode"))]
        definitions = [function.definition for function in index.functions.values()]
        skipped = {instruction.offset for instruction in (*modes, index.memory_model)}
        for instruction in index.globals:
            self._classify(instruction)
        for instruction in sorted([*index.globals, *definitions], key=lambda i: i.offset):
            if instruction.offset not in skipped:
                self._read(instruction)
        for instruction in modes:
            self._read(instruction)
        for pointer in sorted(index.forward_pointers, key=lambda result: index[result].offset):
            self._declare_type(index[pointer], "OpTypeForwardPointer")
        return self._wrap()

    def _wrap(self) -> ir.Operation:
        index, model = self.index, self.index.memory_model
        capabilities, extensions = (
            tuple(dict.fromkeys(names)) for names in (index.capabilities, index.extensions)
        )
        attributes: dict[str, ir.Attribute] = {
            "addressing_model": enum("AddressingModel", model.operands[0].value),
            "memory_model": enum("MemoryModel", model.operands[1].value),
            "vce_triple": VceAttr(index.header.version, capabilities, extensions),
        }
        if self.globals.types.struct_names:
            attributes[STRUCT_NAMES] = ir.dictionary_attr(self.globals.types.struct_names)
        outer, location = ir.Block(), location_of(model)
        builder = ir.Builder(outer, location=location)
        builder.create("spirv.module", attributes=attributes, regions=[ir.Region([self.body])])
        return ir.Operation("builtin.module", regions=[ir.Region([outer])], location=location)

    def _classify(self, instruction: Instruction) -> None:
        """MLIR's composite takes only specialization constants of its own as constituents."""
        known = self.globals.spec_constants
        is_composite = instruction.name in _SPEC_COMPOSITES and known >= {*instruction.operands}
        if is_composite:
            type_name = self.index[instruction.type or 0].name
            is_composite = type_name in ("OpTypeVector", "OpTypeArray", "OpTypeStruct")
        if instruction.name in SPEC_SCALARS or (is_composite and instruction.operands):
            known.add(instruction.result or 0)

    def _add(self, source: Instruction, name: str, attributes: dict[str, ir.Attribute]) -> None:
        self.body.insert(ir.Operation(name, attributes=attributes, location=location_of(source)))

    def _read(self, instruction: Instruction) -> None:
        globals_, name, result = self.globals, instruction.name, instruction.result or 0
        if result in self.index.functions:
            self._function(result)
        elif name == "OpVariable":
            self._variable(instruction)
        elif name in ENTRY_POINTS:
            self._entry_point(instruction)
        elif name == "OpExecutionMode" and Id not in map(type, instruction.operands[1:]):
            self._execution_mode(instruction)
        elif result in globals_.spec_constants:
            self._spec_constant(instruction)
        elif not result or result in globals_.symbols:
            self._raw(instruction)
        elif result not in globals_.inline:
            self._nameless(instruction)

    def _function(self, result: int) -> None:
        function = self.index.functions[result]
        if function.definition.name == "OpGraphARM":
            self.body.insert(read_graph(self.globals, function, result in self.entry_graphs))
            return
        for line in function.lines:
            self._raw(line)
        op, has_false_paths = read_function(self.globals, function, nest=self.nest)
        self.body.insert(op)
        self.has_false_paths |= has_false_paths

    def _variable(self, variable: Instruction) -> None:
        globals_ = self.globals
        pointer = self.index.expect(variable, variable.type or 0, "OpTypePointer")
        if pointer.operands[0] != variable.operands[0]:
            raise variable.invalid(
                f"it is in {variable.operands[0]}, but its type points into {pointer.operands[0]}"
            )
        attributes = globals_.annotations(variable)
        attributes["type"] = ir.TypeAttr(globals_.result_type(variable))
        for initializer in variable.operands[1:]:
            key = "initializer" if initializer in globals_.spec_constants else "initial_value"
            attributes[key] = globals_.attribute(variable, initializer)
        self._add(variable, "spirv.GlobalVariable", attributes)

    def _spec_constant(self, constant: Instruction) -> None:
        globals_ = self.globals
        attributes = globals_.annotations(constant)
        if constant.name in SPEC_SCALARS:
            attributes["default_value"] = globals_.scalar(constant)
            self._add(constant, "spirv.SpecConstant", attributes)
            return
        attributes["type"] = ir.TypeAttr(globals_.result_type(constant))
        parts = globals_.operands(constant, constant.operands)
        if constant.name == "OpSpecConstantComposite":
            attributes["constituents"] = ir.ArrayAttr(parts)
        else:
            attributes["constituent"] = parts[0]
        self._add(constant, _SPEC_COMPOSITES[constant.name], attributes)

    def _entry_point(self, entry: Instruction) -> None:
        is_graph = entry.name == "OpGraphEntryPointARM"
        function, name, *interface = entry.operands if is_graph else entry.operands[1:]
        symbol = self.globals.symbol(entry, function)
        for variable in interface:
            self.index.expect(entry, variable, "OpVariable", "OpUntypedVariableKHR")
        attributes: dict[str, ir.Attribute] = {
            "fn": ir.SymbolRefAttr(symbol),
            "interface": ir.ArrayAttr(self.globals.operands(entry, interface)),
        }
        if name != symbol:
            attributes[NAME] = ir.StringAttr(name)
        if not is_graph:
            attributes["execution_model"] = enum("ExecutionModel", entry.operands[0].value)
        self._add(
            entry, "spirv.ARM.GraphEntryPoint" if is_graph else "spirv.EntryPoint", attributes
        )

    def _execution_mode(self, instruction: Instruction) -> None:
        function, mode, *parameters = instruction.operands
        self.index.expect(instruction, function, "OpFunction")
        numbers = (p.value if isinstance(p, Name) else p for p in parameters)
        attributes: dict[str, ir.Attribute] = {
            "fn": self.globals.attribute(instruction, function),
            "execution_mode": enum("ExecutionMode", mode.value),
            "values": ir.ArrayAttr(tuple(ir.integer_attr(number, ir.I32) for number in numbers)),
        }
        self._add(instruction, "spirv.ExecutionMode", attributes)

    def _raw(self, instruction: Instruction) -> None:
        name, globals_ = instruction.name, self.globals
        if spec.instruction(name).category not in _CATEGORIES and not name.startswith(_PREFIXES):
            raise instruction.invalid("it is outside any function")
        attributes = raw_attributes(globals_, instruction)
        if name == "OpConstant":
            operands: tuple[ir.Attribute, ...] = (globals_.scalar(instruction),)
        else:
            # An extended instruction begins with its set and its name, which are attributes.
            own = instruction.operands[2:] if name in EXTENDED else instruction.operands
            operands = globals_.operands(instruction, own)
        attributes["operands"] = ir.ArrayAttr(operands)
        if instruction.type and (type_ := globals_.result_type(instruction)) is not ir.NONE:
            attributes["type"] = ir.TypeAttr(type_)
        if instruction.result in globals_.symbols:
            attributes |= globals_.annotations(instruction)
        self._add(instruction, INSTRUCTION, attributes)

    def _nameless(self, definition: Instruction) -> None:
        """Types, strings, imports and plain constants appear where they are used.

        They need ops only for their names and decorations, or when nothing uses them.
        """
        result = definition.result or 0
        is_used = result in self.globals.referenced
        if definition.name == "OpExtInstImport":
            grammar = spec.extended_set(definition.operands[0])
            if not is_used or (grammar and grammar.name != definition.operands[0]):
                self._raw(definition)
            return
        annotations = list(self._loose_annotations(definition))
        for name, operands in annotations:
            self._raw(definition._replace(name=name, type=None, result=None, operands=operands))
        if is_used or annotations:
            return
        if is_type(definition):
            self._declare_type(definition, definition.name)
        else:
            self._raw(definition)

    def _loose_annotations(self, definition: Instruction) -> Iterable[tuple[str, tuple[Any, ...]]]:
        target, index = Id(definition.result or 0), self.index
        if target in index.names and definition.name != "OpTypeStruct":
            yield "OpName", (target, index.names[target])
        for decoration in index.decorations.get(target, ()):
            if not is_held_by_type(definition, decoration):
                takes_ids = Id in map(type, decoration)
                yield "OpDecorateId" if takes_ids else "OpDecorate", (target, *decoration)

    def _declare_type(self, definition: Instruction, opcode: str) -> None:
        type_ = self.globals.attribute(definition, definition.result or 0)
        attributes = {"opcode": ir.StringAttr(opcode), "operands": ir.ArrayAttr(()), "type": type_}
        self._add(definition, INSTRUCTION, attributes)


_SPEC_COMPOSITES = {
    "OpSpecConstantComposite": "spirv.SpecConstantComposite",
    "OpSpecConstantCompositeReplicateEXT": "spirv.EXT.SpecConstantCompositeReplicate",
}
