"""Writes the ops at module scope. A symbol is written when it is first needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spirvana import ir, spec
from spirvana.binary.conventions import INSTRUCTION, NAME
from spirvana.binary.encoder import append_instruction, string_words
from spirvana.binary.serializer.constants import Definition, bits_of, scalar_definition
from spirvana.binary.serializer.functions import write_function, write_graph
from spirvana.binary.serializer.operands import array_of, opcode_of
from spirvana.binary.serializer.sections import Section
from spirvana.binary.serializer.state import ModuleState
from spirvana.dialects.spirv.enums import enum_value
from spirvana.dialects.spirv.types import PointerType
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.ir.process import deep_recursion

_MAX_FORWARD_CHAIN = 200
_FUNCTIONS = ("spirv.func", "spirv.ARM.Graph")
_LINES = ("OpLine", "OpNoLine")


@deep_recursion()
def serialize(op: ir.Operation, *, debug_lines: bool = False, big_endian: bool = False) -> bytes:
    """Writes a verified `spirv.module`, or the only one within `op`. The IR is left as it is.

    With `debug_lines`, OpLine instructions give the location of each op.
    """
    if op.name != "spirv.module":
        modules = [inner for inner in op.walk() if inner.name == "spirv.module"]
        if len(modules) != 1:
            raise (modules[1].parent or op if modules else op).invalid(
                f"must hold exactly one 'spirv.module' to be serialized, but holds {len(modules)}"
            )
        op = modules[0]
    writer = ModuleWriter(op, debug_lines)
    writer.write()
    return writer.out.to_bytes(big_endian)


class ModuleWriter(ModuleState):
    def __init__(self, op: ir.Operation, debug_lines: bool) -> None:
        super().__init__(op, debug_lines)
        self._symbols = {inner.symbol_name: inner for inner in op.body.ops}
        self._written: set[ir.Operation] = set()
        self._open: list[ir.Operation] = []
        self._after_functions = False

    def write(self) -> None:
        with self._located():
            self._write_header()
            ops = self.op.body.ops
            for op in ops:
                if opcode_of(op) == "OpTypeForwardPointer":
                    self.types.declare_forward(op.attr("type", ir.TypeAttr).value)
            for op in ops:  # The ids in a decoration must be defined before its target.
                if opcode_of(op) in ("OpDecorateId", "OpMemberDecorateIdEXT"):
                    self.current = op
                    for parameter in array_of(op, "operands")[1:][-1:]:
                        self.operands.id(parameter)
            for op in ops:
                self._write(op)
            self.out.words[Section.GLOBALS] += self.take_lines()

    @contextmanager
    def _located(self) -> Iterator[None]:
        """Types, constants and words know nothing of ops, so their errors get a place here."""
        try:
            yield
        except ir.LocatedError:
            raise
        except InvalidError as error:
            raise self.current.invalid(str(error)) from None
        except UnsupportedError as error:
            raise self.current.unsupported(str(error)) from None

    def _write_header(self) -> None:
        capabilities = (spec.enumerant("Capability", name).value for name in self.vce.capabilities)
        for capability in dict.fromkeys(capabilities):
            self.out.add("OpCapability", [capability])
        for extension in dict.fromkeys(self.vce.extensions):
            self.out.add("OpExtension", string_words(extension))
        models = (self.op.attr(name, ir.EnumAttr) for name in ("addressing_model", "memory_model"))
        self.out.add("OpMemoryModel", [*map(enum_value, models)])

    def symbol(self, name: str) -> int:
        op = self._symbols.get(name)
        if op is None:
            raise InvalidError(f"refers to @{name}, which the module does not define")
        # Functions and extended instructions may be named before they are defined.
        if op.name in _FUNCTIONS or (op.name == INSTRUCTION and "set" in op.attributes):
            return self.id_of(op)
        if op in self._open:
            raise InvalidError(f"refers to @{name}, whose definition needs itself")
        if len(self._open) > _MAX_FORWARD_CHAIN:
            raise UnsupportedError(f"needs a long chain of later symbols; define @{name} earlier")
        self._write(op)
        if op not in self._ids:
            raise InvalidError(f"refers to @{name}, which has no result")
        return self._ids[op]

    def _write(self, op: ir.Operation) -> None:
        if op in self._written:
            return
        writer = _WRITERS.get(op.name)
        if writer is None:
            raise op.invalid("cannot be serialized at module scope")
        self._written.add(op)
        self._open.append(op)
        outer, self.current = self.current, op
        writer(self, op)
        self.current = outer
        self._open.pop()

    def _add_global(self, op: ir.Operation, type_: ir.Type, definition: Definition) -> None:
        result_type = self.types[type_]
        result = self.id_of(op)
        self.annotate(result, op.attributes, op.symbol_name)
        self.out.words[Section.GLOBALS] += self.take_lines()
        self.out.add(definition[0], [result_type, result, *definition[1]])

    def _function(self, op: ir.Operation) -> None:
        write_function(self, op)
        self._after_functions = True

    def _variable(self, op: ir.Operation) -> None:
        declared = op.attr("type", ir.TypeAttr).value
        pointer = self.blocks.variable_types.get(op.symbol_name, declared)
        if not isinstance(pointer, PointerType):
            raise op.invalid(f"must have a pointer type, not {pointer}")
        self.types[pointer]  # Declared before the initializer, as when that is a symbol.
        operands = [spec.enumerant("StorageClass", pointer.storage_class).value]
        initializer = op.attributes.get("initializer") or op.attributes.get("initial_value")
        if isinstance(initializer, ir.SymbolRefAttr):
            operands.append(self.symbol(initializer.root))
        elif initializer is not None:
            operands.append(self.constants.get(pointer.pointee, initializer))
        self._add_global(op, pointer, ("OpVariable", operands))

    def _spec_constant(self, op: ir.Operation) -> None:
        value = op.attributes["default_value"]
        if not isinstance(value, ir.IntegerAttr | ir.FloatAttr):
            raise op.invalid(f"needs a scalar as its default, not {value}")
        definition = scalar_definition(value.type, bits_of(value), "OpSpecConstant")
        self._add_global(op, value.type, definition)

    def _spec_composite(self, op: ir.Operation) -> None:
        constituents = [*map(self.operands.id, array_of(op, "constituents"))]
        type_ = op.attr("type", ir.TypeAttr).value
        self._add_global(op, type_, ("OpSpecConstantComposite", constituents))

    def _spec_replicate(self, op: ir.Operation) -> None:
        constituent = self.operands.id(op.attributes["constituent"])
        type_ = op.attr("type", ir.TypeAttr).value
        self._add_global(op, type_, ("OpSpecConstantCompositeReplicateEXT", [constituent]))

    def _entry_operands(self, op: ir.Operation) -> list[int]:
        function = op.attr("fn", ir.SymbolRefAttr).root
        name = op.attributes.get(NAME)
        text = name.value if isinstance(name, ir.StringAttr) else function
        interface = map(self.operands.id, array_of(op, "interface"))
        return [self.symbol(function), *string_words(text), *interface]

    def _entry_point(self, op: ir.Operation) -> None:
        model = enum_value(op.attr("execution_model", ir.EnumAttr))
        self.out.add("OpEntryPoint", [model, *self._entry_operands(op)])

    def _graph_entry_point(self, op: ir.Operation) -> None:
        self.out.add("OpGraphEntryPointARM", self._entry_operands(op))

    def _execution_mode(self, op: ir.Operation) -> None:
        """A mode that takes ids gets them from its values as constants."""
        mode = op.attr("execution_mode", ir.EnumAttr)
        parameters = spec.enumerant("ExecutionMode", enum_value(mode)).parameters
        takes_ids = any(parameter.kind.startswith("Id") for parameter in parameters)
        entry = spec.instruction("OpExecutionModeId" if takes_ids else "OpExecutionMode")
        attributes = [op.attributes["fn"], mode, *array_of(op, "values")]
        self.out.add(entry.name, self.operands.words(entry.operands, attributes))

    def _instruction(self, op: ir.Operation) -> None:
        opcode = opcode_of(op)
        type_attribute = op.attributes.get("type")
        type_ = type_attribute.value if isinstance(type_attribute, ir.TypeAttr) else ir.NONE
        if opcode.startswith("OpType") and type_attribute:
            self._ids[op] = self.types[type_]
            return
        name, operands = self.raw_instruction(op)
        entry = spec.instruction(name)
        if name == "OpExtInstImport":
            self._ids[op] = self.imported(_text(array_of(op, "operands")[0]))
        elif name == "OpString":
            self._ids[op] = self.out.shared(name, None, operands)
        elif name in _LINES:
            append_instruction(self._lines, name, operands)
        elif name in ("OpDecorate", "OpDecorateId", "OpDecorateString"):
            decoration = spec.enumerant("Decoration", operands[1]).name
            self.out.decorate(operands[0], decoration, operands[2:])
        elif name == "OpUndef" or (name.startswith("OpConstant") and entry.has_type):
            self._ids[op] = self.define(op, type_, (name, operands))
        elif "set" in op.attributes and self._after_functions:
            # It may name a function, which must then be defined before it.
            words = [self.types[type_], self.id_of(op), *operands]
            append_instruction(self.out.words[Section.DEFINITIONS], name, words)
            self.annotate(self.id_of(op), op.attributes, op.symbol_name)
        elif entry.has_type:
            self._add_global(op, type_, (name, operands))
        elif entry.has_result:
            self.out.add(name, [self.id_of(op), *operands])
            self.annotate(self.id_of(op), op.attributes, op.symbol_name)
        else:
            self.out.add(name, operands)

    def _unused(self, op: ir.Operation) -> None:
        """No function can see a value at module scope."""


def _text(attribute: ir.Attribute) -> str:
    assert isinstance(attribute, ir.StringAttr)
    return attribute.value


_WRITERS: dict[str, Callable[[ModuleWriter, ir.Operation], None]] = {
    "spirv.func": ModuleWriter._function,
    "spirv.ARM.Graph": write_graph,
    "spirv.GlobalVariable": ModuleWriter._variable,
    "spirv.SpecConstant": ModuleWriter._spec_constant,
    "spirv.SpecConstantComposite": ModuleWriter._spec_composite,
    "spirv.EXT.SpecConstantCompositeReplicate": ModuleWriter._spec_replicate,
    "spirv.EntryPoint": ModuleWriter._entry_point,
    "spirv.ARM.GraphEntryPoint": ModuleWriter._graph_entry_point,
    "spirv.ExecutionMode": ModuleWriter._execution_mode,
    "spirv.Constant": ModuleWriter._unused,
    "spirv.Undef": ModuleWriter._unused,
    "spirv.EXT.ConstantCompositeReplicate": ModuleWriter._unused,
    INSTRUCTION: ModuleWriter._instruction,
}
