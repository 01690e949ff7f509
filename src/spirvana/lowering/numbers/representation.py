"""The SPIR-V form of a source scalar, complex number or vector: always one value.

A vector is flattened and cut into chunks of four components, and a complex number into its two
parts. Each chunk is held as its element is:

| Element | Held as |
| --- | --- |
| i1 | bool |
| iN, index | the narrowest integer that the target has, zero-extended; or two i32 |
| f32, and f16 and f64 where the target has them | itself |
| other floats, and f16 and f64 elsewhere | the integer of their bits |

Where that takes several values, they are the members of one struct.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.dialects.spirv.types import ArrayType
from spirvana.errors import UnsupportedError
from spirvana.lowering.numbers.components import Bool, Components, flatten, merge
from spirvana.lowering.numbers.floats import Encoded, Float
from spirvana.lowering.numbers.integers import Int, WideInt, integer_constant
from spirvana.lowering.numbers.registers import Registers, vector_of
from spirvana.scalars.formats import FORMATS, Format

if TYPE_CHECKING:
    from spirvana.lowering.control_flow import StructuredEmitter

CHUNK = 4
MAX_ELEMENTS = 1 << 16
"""Of a vector or constant tensor, which live in registers and whose ops are unrolled."""
SCALE = ir.FloatType("f8E8M0FNU")
"""Only an exponent, so it is held as a byte and not as a `Format`."""

Component = tuple[Components, int]
"""A component that has not been extracted from its chunk, and may never need to be."""


@cache
def scalar_of(type: ir.Type) -> ir.Type:
    """The type of each component."""
    element = ir.element_type(type)
    return element.element if isinstance(element, ir.ComplexType) else element


@cache
def component_count(type: ir.Type) -> int:
    if isinstance(type, ir.ShapedType):
        return type.count
    return 2 if isinstance(type, ir.ComplexType) else 1


def chunk_sizes(type: ir.Type) -> list[int]:
    if not isinstance(type, ir.VectorType):
        return [1] * component_count(type)
    if type.scalable:
        raise UnsupportedError(f"{type} is scalable, and SPIR-V has only vectors of fixed length")
    _check_size(type)
    whole, rest = divmod(type.count, CHUNK)
    return [CHUNK] * whole + ([rest] if rest else [])


def _check_size(type: ir.ShapedType) -> None:
    if type.count > MAX_ELEMENTS:
        raise UnsupportedError(f"{type} has more than {MAX_ELEMENTS} elements; use a memref")


def format_of(element: ir.Type) -> Format:
    if not isinstance(element, ir.FloatType) or element.name not in FORMATS:
        raise UnsupportedError(f"the type {element} has no form in SPIR-V")
    return FORMATS[element.name]


class Representation:
    def __init__(self, emitter: StructuredEmitter, index_width: int) -> None:
        self.emitter = emitter
        self.index_width = index_width
        self.registers = Registers(emitter)
        if not emitter.supports("Float64"):  # Few targets need this module.
            from spirvana.lowering.numbers.soft_doubles import SoftDouble

            self.registers.soft_double = SoftDouble
        self._types: dict[ir.Type, ir.Type] = {}
        self._only_chunks: dict[tuple[ir.Value, ir.Type], Any] = {}

    def width(self, element: ir.Type) -> int:
        if element is ir.INDEX:
            return self.index_width
        if isinstance(element, ir.IntegerType) and element.width > 0:
            return element.width
        return 8 if element is SCALE else format_of(element).width

    def part_types(self, element: ir.Type) -> list[ir.Type]:
        """The SPIR-V scalars that hold one component."""
        registers = self.registers
        width = self.width(element)
        if width == 1:
            return [ir.I1]
        is_real = isinstance(element, ir.FloatType) and element is not SCALE
        if is_real and registers.has_float(format_of(element)):
            return [element]
        capacity = registers.capacity(width)
        return [ir.IntegerType(capacity)] if registers.has_integer(capacity) else [ir.I32, ir.I32]

    def convert_type(self, type: ir.Type) -> ir.Type:
        converted = self._types.get(type)
        if converted is None:
            converted = self._types[type] = self._convert_type(type)
        return converted

    def _convert_type(self, type: ir.Type) -> ir.Type:
        if isinstance(type, ir.MemRefType):
            raise UnsupportedError(f"{type} cannot be used as a value here")
        parts = self.part_types(scalar_of(type))
        if isinstance(type, ir.TensorType):
            if not type.is_static:
                raise UnsupportedError(f"{type} has no static shape; use a memref")
            _check_size(type)
            # The parts of all elements in a row. SPIR-V has no empty array.
            size = type.count * component_count(type.element) * len(parts)
            return ArrayType(parts[0], max(size, 1))
        members = [vector_of(part, size) for size in chunk_sizes(type) for part in parts]
        return self.registers.bundle_type(members)

    def is_native(self, type: ir.Type) -> bool:
        """Whether instructions apply to the elements as they are held."""
        element = ir.element_type(type)
        if isinstance(element, ir.IntegerType | ir.IndexType):
            return self.part_types(element) == [ir.IntegerType(self.width(element))]
        return self.convert_type(element) is element

    def wrap(self, element: ir.Type, parts: Sequence[ir.Value]) -> Any:
        """The chunk of `element` that `parts` hold."""
        registers = self.registers
        if isinstance(element, ir.FloatType) and element is not SCALE:
            format = FORMATS[element.name]
            if ir.element_type(parts[0].type) is element:
                return Float(registers, parts, format)
            emulation = registers.soft_double if element is ir.F64 else Encoded
            return emulation(registers, parts, format)
        width = self.width(element)
        if width == 1:
            return Bool(registers, parts)
        return (Int if len(parts) == 1 else WideInt)(registers, parts, width)

    def split(self, value: ir.Value, type: ir.Type) -> list[Any]:
        """The chunks of a value of the source type `type`."""
        if (chunk := self._only_chunks.get((value, type))) is not None:
            return [chunk]
        element = scalar_of(type)
        parts = self.registers.unbundle(value)
        if len(parts) == 1:
            chunk = self._only_chunks[value, type] = self.wrap(element, parts)
            return [chunk]
        step = len(self.part_types(element))
        return [self.wrap(element, parts[i : i + step]) for i in range(0, len(parts), step)]

    def join(self, chunks: Sequence[Components]) -> ir.Value:
        if len(chunks) == 1:
            return self.registers.bundle(chunks[0].parts)
        return self.registers.bundle(flatten(chunks))

    def refer(self, chunks: Sequence[Components]) -> list[Component]:
        return [(chunk, index) for chunk in chunks for index in range(chunk.count)]

    def collect(self, components: Sequence[Component], type: ir.Type) -> list[Any]:
        """The chunks of a value of `type` with these components."""
        extracted: dict[Component, Components] = {}
        chunks = []
        start = 0
        for size in chunk_sizes(type):
            group = list(components[start : start + size])
            start += size
            source = group[0][0]
            if group == self.refer([source]):
                chunks.append(source)
                continue
            for chunk, index in group:
                if (chunk, index) not in extracted:
                    extracted[chunk, index] = chunk.component(index)
            chunks.append(merge([extracted[component] for component in group]))
        return chunks

    def components(self, value: ir.Value, type: ir.Type) -> list[ir.Value]:
        """The elements of a vector, in row-major order."""
        if not isinstance(type, ir.VectorType):
            return [value]
        return [
            self.join([component])
            for chunk in self.split(value, type)
            for component in chunk.components()
        ]

    def from_components(self, components: Sequence[ir.Value], type: ir.Type) -> ir.Value:
        if not isinstance(type, ir.VectorType):
            return components[0]
        chunks = [self.split(component, type.element)[0] for component in components]
        return self.join(self.collect(self.refer(chunks), type))

    # Constants

    def _constant_chunk(self, element: ir.Type, scalars: Sequence[Any]) -> Components:
        registers = self.registers
        if self.width(element) == 1:
            return Bool(registers, [registers.constant(ir.I1, [bool(s.value) for s in scalars])])
        if not isinstance(element, ir.FloatType):
            return integer_constant(registers, self.width(element), [s.value for s in scalars])
        if self.part_types(element) != [element]:
            parts = integer_constant(registers, element.width, [s.bits for s in scalars]).parts
        elif any(math.isnan(scalar.value) for scalar in scalars):
            # Python's floats do not keep a payload.
            type = vector_of(element, len(scalars))
            bits = ir.dense_attr(type, scalars) if isinstance(type, ir.VectorType) else scalars[0]
            parts = (self.emitter.constant_attr(type, bits),)
        else:
            parts = (registers.constant(element, [scalar.value for scalar in scalars]),)
        chunk: Components = self.wrap(element, parts)
        return chunk

    def from_scalars(self, type: ir.Type, scalars: Sequence[Any]) -> ir.Value:
        """A constant from integer or float attributes, which repeat if there are too few."""
        if self.convert_type(type) is ir.I32 and type in (ir.I32, ir.INDEX):  # Most constants are.
            return self.emitter.constant(ir.I32, scalars[0].value % 2**32)
        element = scalar_of(type)
        chunks = []
        start = 0
        for size in chunk_sizes(type):
            group = [scalars[index % len(scalars)] for index in range(start, start + size)]
            chunks.append(self._constant_chunk(element, group))
            start += size
        return self.join(chunks)

    def constant(self, type: ir.Type, number: float) -> ir.Value:
        """`number` in each element of the source type `type`."""
        numbers = (number, 0) if isinstance(type, ir.ComplexType) else (number,)
        return self.from_scalars(type, [ir.scalar_attr(n, scalar_of(type)) for n in numbers])
