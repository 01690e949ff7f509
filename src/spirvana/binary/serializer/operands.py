"""Turns attributes into the words of operands, by the kinds that the grammar gives them."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence

from spirvana import ir, spec
from spirvana.binary.conventions import INSTRUCTION
from spirvana.binary.encoder import string_words
from spirvana.binary.serializer.constants import Constants, bits_of, literal_words
from spirvana.binary.serializer.sections import Sections
from spirvana.binary.serializer.types import TypeWriter
from spirvana.dialects.spirv.enums import enum_value
from spirvana.errors import InvalidError

ANY_IDS = (spec.Operand("IdRef", "*", ""),)


def opcode_of(op: ir.Operation) -> str:
    """The instruction that a spirv.mlir.instruction stands for; empty for other ops."""
    return op.attr("opcode", ir.StringAttr).value if op.name == INSTRUCTION else ""


def array_of(op: ir.Operation, name: str) -> tuple[ir.Attribute, ...]:
    array = op.attributes.get(name)
    return array.values if isinstance(array, ir.ArrayAttr) else ()


def dictionary_of(attribute: ir.Attribute | None) -> dict[str, ir.Attribute]:
    return dict(attribute.entries) if isinstance(attribute, ir.DictionaryAttr) else {}


def control_of(op: ir.Operation, name: str) -> int:
    control = op.attributes.get(name)
    return enum_value(control) if isinstance(control, ir.EnumAttr) else 0


class Operands:
    def __init__(
        self, out: Sections, types: TypeWriter, constants: Constants, symbol: Callable[[str], int]
    ) -> None:
        self._out = out
        self._types = types
        self._constants = constants
        self._symbol = symbol

    def id(self, attribute: ir.Attribute) -> int:
        """The id of a symbol, a type, a string or a constant."""
        match attribute:
            case ir.SymbolRefAttr():
                return self._symbol(attribute.root)
            case ir.TypeAttr():
                return self._types[attribute.value]
            case ir.StringAttr():
                return self._out.string(attribute.value)
        type_ = ir.attribute_type(attribute)
        if type_ is None:
            raise InvalidError(f"has {attribute} where a symbol, type, string or constant belongs")
        return self._constants.get(type_, attribute)

    def words(
        self,
        wanted: Iterable[spec.Operand],
        attributes: Sequence[ir.Attribute],
        grammar: spec.Grammar | None = None,
    ) -> list[int]:
        pending = deque(wanted)
        words: list[int] = []
        for attribute in attributes:
            kind = self._next_kind(pending, grammar or spec.core())
            if kind is None:
                raise InvalidError(f"has too many operands, starting with {attribute}")
            if kind.category == "Id":
                words.append(self.id(attribute))
            elif kind.category != "Literal":
                words.append(self._enum(kind, attribute, pending))
            elif kind.name == "LiteralSpecConstantOpInteger":
                words.append(self._opcode(attribute, pending))
            else:
                words += self._literal(kind, attribute)
        if pending and not pending[0].quantifier:
            raise InvalidError(f"lacks its operand '{pending[0].name or pending[0].kind}'")
        return words

    @staticmethod
    def _next_kind(pending: deque[spec.Operand], grammar: spec.Grammar) -> spec.Kind | None:
        if not pending:
            return None
        operand = pending[0] if pending[0].quantifier == "*" else pending.popleft()
        kind = grammar.kind(operand.kind)
        if kind.category == "Composite":
            pending.appendleft(spec.Operand(kind.bases[1], "", operand.name))
            return grammar.kind(kind.bases[0])
        return kind

    @staticmethod
    def _enum(kind: spec.Kind, attribute: ir.Attribute, pending: deque[spec.Operand]) -> int:
        """The number of an enumerant or mask, whose parameters are then the next to come."""
        match attribute:
            case ir.EnumAttr():
                value = enum_value(attribute)
            case ir.IntegerAttr() if attribute.value >= 0:
                value = attribute.value
            case ir.StringAttr() if attribute.value in kind:
                value = kind[attribute.value].value
            case _:
                raise InvalidError(f"has {attribute} where a {kind.name} belongs")
        bits = [1 << i for i in range(value.bit_length()) if value >> i & 1]
        for part in reversed(bits if kind.category == "BitEnum" else [value]):
            if part not in kind:
                raise InvalidError(f"has the operand {attribute}, which is no {kind.name}")
            pending.extendleft(reversed(kind[part].parameters))
        return value

    @staticmethod
    def _opcode(attribute: ir.Attribute, pending: deque[spec.Operand]) -> int:
        entry = None
        if isinstance(attribute, ir.StringAttr | ir.IntegerAttr):
            entry = spec.core().get(attribute.value)
        if entry is None:
            raise InvalidError(f"has {attribute} where the name of an instruction belongs")
        pending.extend(entry.operands)
        return entry.opcode

    @staticmethod
    def _literal(kind: spec.Kind, attribute: ir.Attribute) -> Sequence[int]:
        is_string = kind.name == "LiteralString"
        if is_string and isinstance(attribute, ir.StringAttr):
            return string_words(attribute.value)
        if not is_string and isinstance(attribute, ir.IntegerAttr | ir.FloatAttr):
            if kind.name == "LiteralContextDependentNumber":
                return literal_words(bits_of(attribute), attribute.type)
            if -(1 << 31) <= bits_of(attribute) < 1 << 32:
                return [bits_of(attribute) & 0xFFFFFFFF]
        if not is_string and isinstance(attribute, ir.EnumAttr):
            return [enum_value(attribute)]
        raise InvalidError(f"has {attribute} where a {kind.name} belongs")
