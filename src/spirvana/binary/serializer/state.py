"""What the writers of globals and of function bodies share: ids, types, constants and names."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from spirvana import ir, spec
from spirvana.binary.conventions import FORWARD_REFERENCES, NAME, is_anonymous
from spirvana.binary.encoder import string_words
from spirvana.binary.serializer.buffers import Blocks
from spirvana.binary.serializer.constants import Constants, Definition
from spirvana.binary.serializer.operands import ANY_IDS, Operands, array_of, opcode_of
from spirvana.binary.serializer.sections import Sections
from spirvana.binary.serializer.types import TypeWriter
from spirvana.dialects.spirv.attributes import VceAttr
from spirvana.dialects.spirv.decorations import decorations_of
from spirvana.errors import InvalidError


class ModuleState(ABC):
    def __init__(self, op: ir.Operation, debug_lines: bool) -> None:
        vce = op.attributes.get("vce_triple")
        if not isinstance(vce, VceAttr):
            raise op.invalid(
                "needs a 'vce_triple' to be serialized: write `requires #spirv.vce<…>`, "
                "or run --spirv-update-vce"
            )
        self.op = op
        self.vce = vce
        self.debug_lines = debug_lines
        self.is_shader = "Shader" in spec.implied_capabilities(vce.capabilities)
        self.out = Sections(vce.version)
        self.blocks = Blocks(op)
        self.types = TypeWriter(self.out, self.blocks, op, self.is_shader, self)
        self.constants = Constants(self.out, self.types, lambda: self.current.location)
        self.operands = Operands(self.out, self.types, self.constants, self.symbol)
        self.current = op  # The op that an error is reported at.
        self._ids: dict[ir.Operation, int] = {}
        self._imports: dict[str, int] = {}
        self._lines: list[int] = []  # OpLines that wait for what they describe.

    @abstractmethod
    def symbol(self, name: str) -> int:
        """The id of a symbol, which is written first if it must precede its use."""

    def u32(self, value: int) -> int:
        return self.constants.u32(value)

    def words(self, wanted: Sequence[spec.Operand], given: Sequence[ir.Attribute]) -> list[int]:
        return self.operands.words(wanted, given)

    def id_of(self, op: ir.Operation) -> int:
        if op not in self._ids:
            self._ids[op] = self.out.new_id()
        return self._ids[op]

    def imported(self, name: str) -> int:
        """The id of an extended instruction set, whichever revision of it the module imports."""
        if name not in self._imports:
            self._imports[name] = self.out.shared("OpExtInstImport", None, string_words(name))
            if grammar := spec.extended_set(name):
                self._imports.setdefault(grammar.name, self._imports[name])
        return self._imports[name]

    def take_lines(self) -> list[int]:
        lines, self._lines = self._lines, []
        return lines

    def annotate(
        self, target: int, attributes: Mapping[str, ir.Attribute], symbol: str | None = None
    ) -> None:
        """Writes the name and the decorations that an op or an argument gives to an id."""
        if symbol is None and len(attributes) == 1 and "indices" in attributes:
            return  # The commonest attribute, of a composite's part, is neither.
        name = attributes.get(NAME)
        if isinstance(name, ir.StringAttr):
            self.out.name(target, name.value)
        elif name is None and symbol is not None and not is_anonymous(symbol):
            self.out.name(target, symbol)
        for decoration, parameters in sorted(
            decorations_of(attributes), key=lambda entry: entry[0]
        ):
            words = [word for _, value in parameters for word in self._parameter_words(value)]
            self.out.decorate(target, decoration, words)

    def _parameter_words(self, value: Any) -> Sequence[int]:
        if isinstance(value, ir.Attribute):
            return [self.operands.id(value)]
        return string_words(value) if isinstance(value, str) else [value & 0xFFFFFFFF]

    def define(self, op: ir.Operation, type_: ir.Type, definition: Definition) -> int:
        """A global that ops share unless their names or decorations differ."""
        attributes = op.attributes
        is_annotated = NAME in attributes or decorations_of(attributes)
        is_named = op.symbol_name is not None and not is_anonymous(op.symbol_name)
        variant = frozenset(attributes.items()) if is_annotated or is_named else None
        result, is_new = self.out.pooled(definition[0], self.types[type_], definition[1], variant)
        if is_new and variant:
            self.annotate(result, attributes, op.symbol_name)
        return result

    def raw_instruction(self, op: ir.Operation, more: Sequence[int] = ()) -> Definition:
        """The instruction and operands of a spirv.mlir.instruction; `more` are its last ids."""
        opcode, attributes = opcode_of(op), array_of(op, "operands")
        if "set" not in op.attributes:
            entry = spec.core().get(opcode)
            if entry is None:
                raise InvalidError(f"names {opcode}, which is no instruction")
            wanted = entry.operands[: len(attributes)] if more else entry.operands
            return entry.name, [*self.operands.words(wanted, attributes), *more]
        set_name = op.attr("set", ir.StringAttr).value
        grammar = spec.extended_set(set_name)
        entry = grammar.get(opcode) if grammar else None
        if entry is None and not (opcode.isdecimal() and len(opcode) <= 10 and int(opcode) < 2**32):
            raise InvalidError(f"names {opcode}, which is no instruction of {set_name}")
        words = [self.imported(set_name), entry.opcode if entry else int(opcode)]
        is_described = entry and not more and not set_name.startswith("NonSemantic.")
        wanted = entry.operands if entry and is_described else ANY_IDS
        words += [*self.operands.words(wanted, attributes, grammar), *more]
        is_forward = FORWARD_REFERENCES in op.attributes
        return "OpExtInstWithForwardRefsKHR" if is_forward else "OpExtInst", words
