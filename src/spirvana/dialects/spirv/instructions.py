"""The one rule by which an op maps to its instruction, and back.

Ids are SSA operands, in the grammar's order. Literals and enums are attributes, named after the
grammar's operand. Scopes and memory semantics are ids in a binary but enum attributes here, except
in the ops that bear the specification's own names.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from spirvana import spec
from spirvana.dialects.spirv.enums import (
    enum,
    enum_attribute_name,
    enum_value,
    enumerants_of,
    set_bits,
    snake_case,
)
from spirvana.dialects.spirv.naming import NamedInstruction, op_name, resolve
from spirvana.dialects.spirv.types import PointerType
from spirvana.errors import InvalidError
from spirvana.ir import (
    I32,
    UNKNOWN,
    ArrayAttr,
    Attribute,
    IntegerAttr,
    Location,
    Operation,
    StringAttr,
    Type,
    TypeAttr,
    Value,
    integer_attr,
)

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

_WORD_MASK = 0xFFFFFFFF
_HELD = {StringAttr: "string", TypeAttr: "type"}
_CONSTANT_IDS = {"IdScope": "Scope", "IdMemorySemantics": "MemorySemantics"}
# MLIR's names for attributes, by the name that the rule gives.
_ATTRIBUTE_NAMES = {
    "aligned": "alignment",
    "cooperative_matrix_operands": "matrix_operands",
    "equal": "equal_semantics",
    "execution": "execution_scope",
    "indexes": "indices",
    "memory": "memory_scope",
    "packed_vector_format": "format",
    "unequal": "unequal_semantics",
}


class OperandPlace(NamedTuple):
    """An operand of an instruction, and where its op keeps it."""

    kind: str
    quantifier: str
    attribute: str = ""  # Empty for an SSA operand.
    holds: str = ""  # "integer", "string", "type" or the enum's kind.


class Ids(Protocol):
    """What the ids of a binary stand for."""

    def value(self, id_: int, /) -> Value: ...

    def integer(self, id_: int, /) -> int | None:
        """The value of an integer constant; None for anything else."""

    def type(self, id_: int, /) -> Type: ...


def _slot(operand: spec.Operand, name: str, named: NamedInstruction) -> OperandPlace:
    kind, quantifier = operand.kind, operand.quantifier
    name = _ATTRIBUTE_NAMES.get(name, name)
    if kind in _CONSTANT_IDS and not named.is_verbatim:
        return OperandPlace(kind, quantifier, name, _CONSTANT_IDS[kind])
    if kind.startswith(("Id", "PairIdRefIdRef")):
        return OperandPlace(kind if kind.startswith("Id") else "IdRef", quantifier)
    if kind == "LiteralString":
        return OperandPlace(kind, quantifier, name, "string")
    # The enums of extended sets have no attributes of their own.
    is_enum = kind in spec.core().kind_names() and spec.kind(kind).category.endswith("Enum")
    return OperandPlace(kind, quantifier, name, kind if is_enum else "integer")


def _attribute_name(operand: spec.Operand, named: NamedInstruction) -> str:
    if operand.name == "Semantics" and named.instruction.category == "Barrier":
        return "memory_semantics"
    if operand.name == "Alignment":  # `alignment` alone would be the decoration.
        return "element_alignment"
    by_kind = operand.kind in ("GroupOperation", "MemoryAccess", "StorageClass")
    if not operand.name or (by_kind and operand.name != "Memory Operand"):
        return snake_case(operand.kind)
    return snake_case(operand.name)


@cache
def slots_of(named: NamedInstruction) -> tuple[OperandPlace, ...]:
    slots: list[OperandPlace] = []
    is_matrix_op = named.instruction.name.startswith("OpCooperativeMatrix")
    in_mlir = is_matrix_op and named.instruction.name.endswith("KHR") and not named.is_verbatim
    for operand in named.instruction.operands:
        slot = _slot(operand, _attribute_name(operand, named), named)
        if in_mlir and operand.name == "MemoryLayout":
            slot = OperandPlace("IdRef", "", "matrix_layout", "CooperativeMatrixLayout")
        elif in_mlir and operand.name == "Type":
            slot = OperandPlace("IdRef", "", "cooperative_matrix_type", "type")
        while slot.attribute and any(slot.attribute == other.attribute for other in slots):
            slot = slot._replace(attribute=f"source_{slot.attribute}")
        slots.append(slot)
    return tuple(slots)


def parameter_slots(
    named: NamedInstruction, slot: OperandPlace, enumerant: spec.Enumerant
) -> Iterator[OperandPlace]:
    """For what follows an enumerant that is kept in `slot`."""
    prefix = "source_" if slot.attribute.startswith("source_") else ""
    for index, parameter in enumerate(enumerant.parameters):
        found = _slot(parameter, snake_case(enumerant.name) + "_" * index, named)
        yield found._replace(attribute=prefix + found.attribute) if found.attribute else found


def _target(name: str) -> NamedInstruction:
    named = resolve(name)
    assert named, f"{name} is not one plain instruction"
    return named


def instruction_of(name: str) -> spec.Instruction | None:
    """The core or extended instruction of the op with this name, if it is just that."""
    named = resolve(name)
    return named.instruction if named else None


def extended_set(name: str) -> str | None:
    named = resolve(name)
    return named.extended_set if named else None


@cache
def _layout(name: str) -> tuple[NamedInstruction, tuple[OperandPlace, ...]]:
    return _target(name), slots_of(_target(name))


def operands_of(op: Operation) -> list[tuple[str, Any]]:
    """The instruction's operands in word order, each with its kind.

    An id is a `Value`, a `Type`, or an `int` for that 32-bit constant. Enums are numbers.
    """
    named, slots = _layout(op.name)
    found: list[tuple[str, Any]] = []
    values = list(reversed(op.operands))
    attributes = _with_implied_attributes(op)
    for slot in slots:
        _write(op, named, slot, attributes, values, found)
    if values:
        raise op.invalid(f"has {len(values)} more operands than {named.instruction.name} takes")
    return found


def _with_implied_attributes(op: Operation) -> dict[str, Attribute]:
    if "source_memory_access" in op.attributes:
        return {"memory_access": enum("MemoryAccess", 0), **op.attributes}
    if op.name == "spirv.GenericCastToPtrExplicit":
        return {"storage_class": enum("StorageClass", op.result.type_as(PointerType).storage_class)}
    return op.attributes


def _write(
    op: Operation,
    named: NamedInstruction,
    slot: OperandPlace,
    attributes: dict[str, Attribute],
    values: list[Value],
    found: list[tuple[str, Any]],
) -> None:
    if not slot.attribute:
        if not (values or slot.quantifier):
            raise op.invalid(f"has fewer operands than {named.instruction.name} takes")
        for _ in range(len(values) if slot.quantifier == "*" else min(len(values), 1)):
            found.append((slot.kind, values.pop()))
        return
    attribute = attributes.get(slot.attribute)
    if attribute is None:
        if not slot.quantifier:
            raise op.invalid(f"needs the attribute '{slot.attribute}'")
        return
    is_list = slot.quantifier == "*"
    for item in attribute.values if is_list and isinstance(attribute, ArrayAttr) else (attribute,):
        if slot.holds == "integer" and isinstance(item, IntegerAttr):
            found.append((slot.kind, item.value & _WORD_MASK))
        elif isinstance(item, StringAttr | TypeAttr) and slot.holds == _HELD[type(item)]:
            found.append((slot.kind, item.value))
        elif slot.holds[0].isupper() and _is_enum(item, slot.holds):
            found.append((slot.kind, enum_value(item)))
            for enumerant in enumerants_of(item):
                for parameter in parameter_slots(named, slot, enumerant):
                    _write(op, named, parameter, attributes, values, found)
        else:
            raise op.invalid(f"attribute '{slot.attribute}' must hold a {slot.holds}, not {item}")


def _is_enum(attribute: Attribute, kind: str) -> bool:
    return getattr(attribute, "name", None) == enum_attribute_name(kind)


class _Reader:
    """Deals an instruction's operands out to the operands and attributes of one of its ops."""

    def __init__(self, named: NamedInstruction, operands: Sequence[Any], ids: Ids) -> None:
        self.named = named
        self.ids = ids
        self.pending = list(reversed(operands))
        self.operands: list[int] = []
        self.attributes: dict[str, Attribute] = {}
        self.fits = True  # False if an attribute would have to hold what is no constant.
        for slot in slots_of(named):
            self._read(slot)

    def _read(self, slot: OperandPlace) -> None:
        items: list[Attribute | None] = []
        while self.pending and (slot.quantifier == "*" or not items):
            items.append(self._item(slot, self.pending.pop()))
        if slot.attribute and slot.quantifier == "*":
            self.attributes[slot.attribute] = ArrayAttr(tuple(filter(None, items)))
        elif items and items[0]:
            self.attributes[slot.attribute] = items[0]

    def _item(self, slot: OperandPlace, raw: Any) -> Attribute | None:
        if not slot.attribute:
            self.operands.append(raw)
            return None
        if slot.holds == "type":
            return TypeAttr(self.ids.type(raw))
        if slot.holds == "string" and isinstance(raw, str):
            return StringAttr(raw)
        number = self.ids.integer(raw) if slot.kind.startswith("Id") else getattr(raw, "value", raw)
        if slot.holds == "integer" and number is not None:
            return integer_attr(number, I32)
        if number is None or not _is_case(slot.holds, number):
            self.fits = False
            return None
        attribute = enum(slot.holds, int(number))
        for enumerant in enumerants_of(attribute):
            for parameter in parameter_slots(self.named, slot, enumerant):
                self._read(parameter)
        return attribute


def _is_case(kind: str, number: int) -> bool:
    table = spec.kind(kind)
    parts = set_bits(number) if table.category == "BitEnum" else [number]
    return number >= 0 and all(part in table for part in parts)


def from_instruction(
    name: str,
    result_type: Type | None,
    operands: Sequence[Any],
    ids: Ids,
    *,
    extended_set: str | None = None,
    location: Location = UNKNOWN,
) -> Operation:
    """MLIR's op for an instruction where that can express it, else the verbatim one."""
    from spirvana.dialects.spirv.signatures import needs_verbatim_form

    grammar = spec.extended_set(extended_set) if extended_set else None
    set_name = grammar.name if grammar else None
    for verbatim in (False, True):
        full_name = op_name(name, set_name, verbatim)
        named = resolve(full_name)
        if named is None:
            break
        reader = _Reader(named, operands, ids)
        if not reader.fits:
            continue
        if full_name == "spirv.GenericCastToPtrExplicit":
            reader.attributes.clear()
        values = [ids.value(id_) for id_ in reader.operands]
        results = [] if result_type is None else [result_type]
        op = Operation(full_name, values, results, reader.attributes, location=location)
        if verbatim or not needs_verbatim_form(op):
            return op
        op.erase()
    raise InvalidError(f"{name} cannot stand here, or has an operand that its grammar lacks")
