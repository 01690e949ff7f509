"""Declares constants, each once and after its constituents."""

from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.binary.instructions import MAX_WORD_COUNT
from spirvana.binary.serializer.sections import Sections
from spirvana.binary.serializer.types import TypeWriter
from spirvana.dialects.spirv.types import (
    ArrayType,
    CooperativeMatrixType,
    MatrixType,
    StructType,
    TensorArmType,
)
from spirvana.errors import InvalidError, UnsupportedError

_MAX_CONSTITUENTS = MAX_WORD_COUNT - 3

# An instruction's name and operands.
Definition = tuple[str, list[int]]


def literal_words(bits: int, type_: ir.Type) -> list[int]:
    """A narrow literal is sign-extended if its type is signed, and zero-extended otherwise."""
    if not isinstance(type_, ir.IntegerType | ir.FloatType):
        raise InvalidError(f"has a number for a value of type {type_}")
    width = type_.width
    bits &= (1 << width) - 1
    if isinstance(type_, ir.IntegerType) and type_.signedness == "s" and bits >> (width - 1):
        bits -= 1 << width
    return [bits >> shift & 0xFFFFFFFF for shift in range(0, width, 32)]


def bits_of(attribute: ir.IntegerAttr | ir.FloatAttr) -> int:
    return attribute.bits if isinstance(attribute, ir.FloatAttr) else attribute.value


def scalar_definition(type_: ir.Type, bits: int, name: str = "OpConstant") -> Definition:
    if isinstance(type_, ir.IntegerType) and type_.width == 1:
        return name + ("True" if bits else "False"), []
    return name, literal_words(bits, type_)


def uniform_parts(type_: ir.Type) -> tuple[ir.Type, int] | None:
    """The type and number of a composite's constituents, unless it is a struct."""
    match type_:
        case CooperativeMatrixType():
            return type_.element, 1
        case TensorArmType(shape=(count, *rest)):
            return type_.replace(shape=tuple(rest)) if rest else type_.element, count
        case ir.VectorType() | ArrayType():
            return type_.element, type_.count
        case MatrixType():
            return type_.column, type_.count
    return None


def constituent_types(type_: ir.Type) -> Sequence[ir.Type]:
    if isinstance(type_, StructType):
        return [type_.member(position) for position in range(len(type_.members))]
    parts = uniform_parts(type_)
    if parts is None:
        raise InvalidError(f"has a composite value for the type {type_}")
    if parts[1] > _MAX_CONSTITUENTS:
        raise UnsupportedError(
            f"needs a composite of {parts[1]} constituents, and SPIR-V allows {_MAX_CONSTITUENTS}; "
            "pass the data in a buffer"
        )
    return [parts[0]] * parts[1]


class Constants:
    def __init__(
        self, out: Sections, types: TypeWriter, location: Callable[[], ir.Location]
    ) -> None:
        self._location = location
        self._out = out
        self._types = types
        self._ids: dict[tuple[ir.Type, ir.Attribute | int], int] = {}

    def u32(self, value: int) -> int:
        return self.scalar(ir.I32, value)

    def scalar(self, type_: ir.Type, bits: int) -> int:
        if (type_, bits) not in self._ids:
            self._ids[type_, bits] = self._share(type_, scalar_definition(type_, bits))
        return self._ids[type_, bits]

    def undefined(self, type_: ir.Type) -> int:
        return self._share(type_, ("OpUndef", []))

    def get(self, type_: ir.Type, value: ir.Attribute) -> int:
        if (type_, value) not in self._ids:
            self._ids[type_, value] = self._share(type_, self.definition(type_, value))
        return self._ids[type_, value]

    def definition(self, type_: ir.Type, value: ir.Attribute) -> Definition:
        match value:
            case ir.IntegerAttr() | ir.FloatAttr():
                return scalar_definition(type_, bits_of(value))
            case ir.DenseElementsAttr():
                return self._from_scalars(type_, [*map(bits_of, value.scalars())])
            case ir.DenseResourceAttr():
                return self.definition(type_, value.elements(self._location()))
            case ir.ArrayAttr():
                types = constituent_types(type_)
                if len(types) == len(value.values):
                    return "OpConstantComposite", [*map(self.get, types, value.values)]
        raise InvalidError(f"has the value {str(value)[:80]}, which is no constant of {type_}")

    def replicated(self, type_: ir.Type, value: ir.Attribute) -> Definition:
        """The value may be that of a constituent at any depth."""
        parts = uniform_parts(type_)
        part = parts[0] if parts else constituent_types(type_)[0]
        if _nesting(part) > _value_nesting(value):
            constituent = self._share(part, self.replicated(part, value))
        else:
            constituent = self.get(part, value)
        return "OpConstantCompositeReplicateEXT", [constituent]

    def _share(self, type_: ir.Type, definition: Definition) -> int:
        return self._out.shared(definition[0], self._types[type_], definition[1])

    def _from_scalars(self, type_: ir.Type, scalars: list[int]) -> Definition:
        """Splits row-major scalars among the constituents. One scalar is a splat."""
        if isinstance(type_, ir.IntegerType | ir.FloatType) and len(scalars) == 1:
            return scalar_definition(type_, scalars[0])
        parts = uniform_parts(type_)
        if parts and parts[1] > _MAX_CONSTITUENTS and scalars == [0]:
            return "OpConstantNull", []
        count = len(constituent_types(type_))
        if parts is None or not count or (len(scalars) > 1 and len(scalars) % count):
            raise InvalidError(f"has {len(scalars)} elements, which do not fill a {type_}")
        step = len(scalars) // count or 1
        ids = [
            self._share(parts[0], self._from_scalars(parts[0], scalars[start : start + step]))
            for start in range(0, len(scalars), step)
        ]
        return "OpConstantComposite", ids * (count // len(ids))


def _nesting(type_: ir.Type) -> int:
    if isinstance(type_, StructType) and type_.members:
        return 1 + _nesting(type_.members[0])
    parts = uniform_parts(type_)
    return 1 + _nesting(parts[0]) if parts else 0


def _value_nesting(value: ir.Attribute) -> int:
    if isinstance(value, ir.ArrayAttr):
        return 1 + max(map(_value_nesting, value.values), default=0)
    return value.type.rank if isinstance(value, ir.DenseElementsAttr) else 0
