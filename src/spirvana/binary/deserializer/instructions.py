"""Reads the straight-line instructions of a function."""

from collections.abc import Callable

from spirvana import ir, spec
from spirvana.binary.conventions import FORWARD_REFERENCES, INITIAL_VALUE, INSTRUCTION
from spirvana.binary.deserializer.globals import Globals, location_of
from spirvana.binary.index import EXTENDED, LINES, is_type
from spirvana.binary.instructions import Instruction
from spirvana.dialects.spirv.decorations import decorations_of
from spirvana.dialects.spirv.instructions import from_instruction
from spirvana.dialects.spirv.naming import is_plain
from spirvana.dialects.spirv.ops.memory import UNSPECIFIED_ALIASING, holds_physical_pointer
from spirvana.dialects.spirv.types import PointerType
from spirvana.errors import UnsupportedError


def raw_attributes(globals_: Globals, instruction: Instruction) -> dict[str, ir.Attribute]:
    """The attributes that name the instruction of a spirv.mlir.instruction."""
    if instruction.name not in EXTENDED:
        return {"opcode": ir.StringAttr(instruction.name)}
    set_name: str = globals_.index[instruction.operands[0]].operands[0]
    if not (spec.extended_set(set_name) or set_name.startswith("NonSemantic.")):
        raise UnsupportedError(
            f"{instruction.where()}: the instruction set {set_name!r} is unknown, "
            "so its ids cannot be told from its literals"
        )
    attributes: dict[str, ir.Attribute] = {
        "set": ir.StringAttr(set_name),
        "opcode": ir.StringAttr(str(instruction.operands[1])),
    }
    if instruction.name != "OpExtInst":
        attributes[FORWARD_REFERENCES] = ir.UNIT
    return attributes


def note_unspecified_aliasing(attributes: dict[str, ir.Attribute], type_: ir.Type) -> None:
    """MLIR wants to know if a physical pointer may alias, which SPIR-V no longer demands."""
    if not isinstance(type_, PointerType):
        return
    choices = {"Aliased", "Restrict"} if holds_physical_pointer(type_) else set()
    if holds_physical_pointer(type_.pointee):
        choices = {"AliasedPointer", "RestrictPointer"}
    if choices and not choices & {name for name, _ in decorations_of(attributes)}:
        attributes[UNSPECIFIED_ALIASING] = ir.UNIT


def _fits(entry: spec.Instruction, count: int) -> bool:
    least = sum(not operand.quantifier for operand in entry.operands)
    is_variadic = any(operand.quantifier == "*" for operand in entry.operands)
    return count >= least and (is_variadic or count <= len(entry.operands))


class Instructions:
    """Turns instructions into ops, and answers the dialect's questions about their ids.

    The globals that a function uses are made into values at its start, each once.
    """

    def __init__(
        self, globals_: Globals, entry: ir.Block, local: Callable[[int], ir.Value | None]
    ) -> None:
        self._globals = globals_
        self._index = globals_.index
        self._entry = entry
        self._local = local
        self._last_global: ir.Operation | None = None
        self._values: dict[int | ir.Type, ir.Value] = {}
        self.current = self._index.memory_model  # The instruction that errors are reported at.

    def value(self, result: int) -> ir.Value:
        value = self._values.get(result) or self._local(result)
        if value is None:
            value = self._values[result] = self._prepend(self._materialize(result))
        return value

    def integer(self, result: int) -> int | None:
        return self._globals.integer(result)

    def type(self, result: int) -> ir.Type:
        return self._globals.types.get(self.current, result)

    def undefined(self, type_: ir.Type) -> ir.Value:
        if type_ not in self._values:
            op = ir.Operation("spirv.Undef", (), [type_], location=location_of(self.current))
            self._values[type_] = self._prepend(op)
        return self._values[type_]

    def _prepend(self, op: ir.Operation) -> ir.Value:
        before = self._last_global.next if self._last_global else self._entry.first
        self._last_global = self._entry.insert(op, before)
        return op.result

    def _materialize(self, result: int) -> ir.Operation:
        globals_, definition = self._globals, self._index[result]
        is_value = not is_type(definition) and result not in self._index.functions
        type_ = globals_.result_type(definition) if is_value else ir.NONE
        attributes: dict[str, ir.Attribute] = {}
        if definition.name == "OpUndef" and result in globals_.inline:
            name = "spirv.Undef"
        elif definition.name == "OpGraphConstantARM" and result in globals_.inline:
            name = "spirv.ARM.GraphConstant"
            attributes["graph_constant_id"] = ir.integer_attr(definition.operands[0], ir.I32)
        elif result in globals_.plain or result in globals_.inline:
            name, attributes["value"] = "spirv.Constant", globals_.literal(result)
        else:
            name, key = "spirv.mlir.id", "value"
            if definition.name == "OpVariable":
                name, key = "spirv.mlir.addressof", "variable"
            elif result in globals_.spec_constants and "Replicate" not in definition.name:
                name, key = "spirv.mlir.referenceof", "spec_const"
            attributes[key] = globals_.attribute(self.current, result)
        return ir.Operation(name, (), [type_], attributes, location=location_of(definition))

    def read(self, instruction: Instruction) -> ir.Operation:
        self.current = instruction
        name = instruction.name
        if name == "OpFunctionCall":
            op = self._call(instruction)
        elif name in EXTENDED:
            op = self._extended(instruction)
        elif name in LINES:
            attributes = raw_attributes(self._globals, instruction)
            operands = self._globals.operands(instruction, instruction.operands)
            op = ir.Operation(
                INSTRUCTION, attributes=attributes | {"operands": ir.ArrayAttr(operands)}
            )
        elif name == "OpVariable":
            op = self._variable(instruction)
        elif is_plain(spec.instruction(name)):
            op = from_instruction(name, self._result_type(instruction), instruction.operands, self)
        else:
            raise instruction.invalid("it cannot stand here")
        op.location = location_of(instruction)
        if instruction.result is not None and self._globals.is_annotated(instruction.result):
            annotations = self._globals.annotations(instruction)
            if clash := annotations.keys() & op.attributes.keys():
                raise instruction.invalid(f"it cannot be decorated with {min(clash)}")
            op.attributes |= annotations
        if name == "OpVariable":
            note_unspecified_aliasing(op.attributes, op.result.type)
        return op

    def _result_type(self, instruction: Instruction) -> ir.Type | None:
        return None if instruction.result is None else self._globals.result_type(instruction)

    def _call(self, call: Instruction) -> ir.Operation:
        callee, *arguments = call.operands
        self._index.expect(call, callee, "OpFunction")
        type_ = self._globals.result_type(call)
        return ir.Operation(
            "spirv.FunctionCall",
            [*map(self.value, arguments)],
            [] if type_ is ir.NONE else [type_],
            {"callee": self._globals.attribute(call, callee)},
        )

    def _extended(self, instruction: Instruction) -> ir.Operation:
        attributes = raw_attributes(self._globals, instruction)
        imported, opcode, *operands = instruction.operands
        set_name = self._index[imported].operands[0]
        grammar, type_ = spec.extended_set(set_name), self._globals.result_type(instruction)
        entry = grammar.get(opcode) if grammar else None
        if entry and _fits(entry, len(operands)) and FORWARD_REFERENCES not in attributes:
            return from_instruction(entry.name, type_, operands, self, extended_set=set_name)
        if not set_name.startswith("NonSemantic."):
            raise instruction.invalid("only non-semantic instructions may refer forward")
        attributes["operands"] = ir.ArrayAttr(())
        return ir.Operation(INSTRUCTION, [*map(self.value, operands)], [type_], attributes)

    def _variable(self, variable: Instruction) -> ir.Operation:
        """MLIR's op takes only its own constants as an operand; others are named instead."""
        globals_, (storage_class, *initializer) = self._globals, variable.operands
        named = [
            result
            for result in initializer
            if result in globals_.symbols and result not in globals_.spec_constants
        ]
        operands = [storage_class] if named else variable.operands
        op = from_instruction("OpVariable", self._result_type(variable), operands, self)
        if named:
            op.attributes[INITIAL_VALUE] = globals_.attribute(variable, named[0])
        return op
