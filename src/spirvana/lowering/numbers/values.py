"""What the other lowerings need of numbers, in terms of SPIR-V values and source types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.lowering.numbers import operations
from spirvana.lowering.numbers.bits import reinterpret
from spirvana.lowering.numbers.components import Bool, Components, choose
from spirvana.lowering.numbers.representation import Representation, component_count, scalar_of

if TYPE_CHECKING:
    from spirvana.lowering.control_flow import StructuredEmitter


class Numbers(Representation):
    """The numbers of one `spirv.module`."""

    def __init__(self, emitter: StructuredEmitter, index_width: int) -> None:
        super().__init__(emitter, index_width)
        self._strides: dict[ir.Type, int] = {}
        # What a value was unpacked from, so that packing it again costs nothing.
        self._origins: dict[tuple[ir.Value, ir.Type], list[ir.Value]] = {}

    @property
    def execution_modes(self) -> list[tuple[str, tuple[int, ...]]]:
        """What each entry point must declare for the code emitted so far."""
        return self.registers.execution_modes()

    # Bits in memory

    def _stride(self, type: ir.Type) -> int:
        """The bits from one component to the next."""
        if type not in self._strides:
            self._strides[type] = max(8, 1 << (self.width(scalar_of(type)) - 1).bit_length())
        return self._strides[type]

    def storage_width(self, type: ir.Type) -> int:
        """The bits that one element takes in memory."""
        return self._stride(type) * component_count(ir.element_type(type))

    def _size(self, type: ir.Type) -> int:
        return self._stride(type) * component_count(type)

    def _convert_unit(self, value: ir.Value, type: ir.Type) -> ir.Value:
        """Crosses between a unit of memory and its registers, if the target only stores it."""
        if value.type is type:
            return value
        source, element = scalar_of(value.type), scalar_of(type)
        if ir.F16 in (source, element):
            self.emitter.require("Float16", "f16 in this memory")
        if self.width(source) == self.width(element):
            return self.registers.bitcast(value, type)
        return self.registers.emit("UConvert", [value], type)

    def pack(self, value: ir.Value, type: ir.Type, unit: ir.Type) -> list[ir.Value]:
        """The memory of a source value, as SPIR-V scalars or vectors of type `unit`."""
        origin = self._origins.get((value, type))
        if origin is not None and origin[0].type is unit:
            return origin
        if type is unit and value.type is unit and scalar_of(type) is not ir.I1:
            return [value]
        count, size = -(-self._size(type) // self._size(unit)), component_count(unit)
        whole = ir.VectorType((count * size,), scalar_of(unit))
        chunks = self.split(value, type)
        components = self.refer(
            reinterpret(self, chunks, self._stride(type), whole, self._stride(unit))
        )
        units = (self.collect(components[i * size : (i + 1) * size], unit) for i in range(count))
        return [self._convert_unit(self.join(chunks), unit) for chunks in units]

    def unpack(self, units: Sequence[ir.Value], type: ir.Type) -> ir.Value:
        """The source value whose memory starts with `units`."""
        unit = units[0].type
        held = self.convert_type(unit)
        if type is unit and held is unit:
            return units[0]
        self.convert_type(type)
        chunks = [self.split(self._convert_unit(each, held), unit)[0] for each in units]
        stride = self._stride(type)
        value = self.join(reinterpret(self, chunks, self._stride(unit), type, stride))
        if self._is_dense(type) and self._size(type) == len(units) * self._size(unit):
            self._origins[value, type] = list(units)
        return value

    def _is_dense(self, type: ir.Type) -> bool:
        return self.width(scalar_of(type)) == self._stride(type)

    def bitcast(self, value: ir.Value, source: ir.Type, type: ir.Type) -> ir.Value:
        """The same bits as another source type. Unlike in memory, components have no padding."""
        if source is type:
            return value
        self.convert_type(type)
        stride, new_stride = self.width(scalar_of(source)), self.width(scalar_of(type))
        if stride * component_count(source) != new_stride * component_count(type):
            raise UnsupportedError(f"{source} and {type} differ in size with {stride}-bit elements")
        origin = self._origins.get((value, source), [value] if value.type is source else None)
        if origin is not None and self._is_dense(source) and self._is_dense(type):
            return self.unpack(origin, type)
        return self.join(reinterpret(self, self.split(value, source), stride, type, new_stride))

    # Arithmetic

    def _pairs(
        self, a: ir.Value, b: ir.Value, type: ir.Type
    ) -> list[tuple[Components, Components]]:
        return list(zip(self.split(a, type), self.split(b, type), strict=True))

    def combine(self, kind: str, a: ir.Value, b: ir.Value, type: ir.Type) -> ir.Value:
        """Applies one of the `vector` dialect's combining kinds."""
        return self.join([operations.combine(kind, x, y) for x, y in self._pairs(a, b, type)])

    def identity(self, kind: str, type: ir.Type) -> ir.Value:
        element = scalar_of(type)
        is_float = isinstance(element, ir.FloatType)
        return self.constant(type, operations.identity(kind, self.width(element), is_float))

    def compare(self, predicate: str, a: ir.Value, b: ir.Value, type: ir.Type) -> ir.Value:
        """Compares integers by one of `arith.cmpi`'s predicates."""
        pairs = self._pairs(a, b, type)
        return self.join([operations.compare_integers(predicate, x, y) for x, y in pairs])

    def select(self, condition: ir.Value, a: ir.Value, b: ir.Value, type: ir.Type) -> ir.Value:
        """Chooses a whole value by one bool."""
        if isinstance(type, ir.TensorType):
            return self.emitter.if_(condition, lambda: [a], lambda: [b])[0]
        test = Bool(self.registers, [condition])
        return self.join([choose(test, x, y) for x, y in self._pairs(a, b, type)])

    def cast(
        self, value: ir.Value, source: ir.Type, type: ir.Type, signed: bool = True
    ) -> ir.Value:
        """Converts each element, as `arith` would."""
        elements = scalar_of(source), scalar_of(type)
        chunks = self.split(value, source)
        return self.join([operations.cast(self, chunk, *elements, signed) for chunk in chunks])
