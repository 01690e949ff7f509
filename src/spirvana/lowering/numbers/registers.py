"""The target's scalar and vector types, and the instructions that only move bits between them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.dialects.spirv.types import StructType
from spirvana.errors import UnsupportedError
from spirvana.scalars.formats import F16, F32, F64, Format

if TYPE_CHECKING:
    from spirvana.lowering.control_flow import StructuredEmitter


@cache
def vector_of(element: ir.Type, count: int) -> ir.Type:
    return element if count == 1 else ir.VectorType((count,), element)


class Registers:
    """Emits instructions, and folds an extraction or bitcast that undoes an earlier one."""

    def __init__(self, emitter: StructuredEmitter) -> None:
        self.emitter = emitter
        self.is_opencl = emitter.is_opencl
        self.rounds_to_even = self.is_opencl or emitter.supports("RoundingModeRTE")
        self.soft_double: Any = None
        """The class that stands in for `Float` as an f64, where the target lacks Float64."""
        self._float_widths: set[int] = set()
        self._has_exact_ops = False
        self._rounds_halves = False
        self._integer_widths = [
            width for width in (8, 16, 32, 64) if width == 32 or emitter.supports(f"Int{width}")
        ]

    # Types

    def has_integer(self, width: int) -> bool:
        return width in self._integer_widths

    def has_float(self, format: Format) -> bool:
        if format is F64 and self.is_opencl:
            self.emitter.require("Float64", "f64")
        return format is F32 or (
            (format is F16 or format is F64) and self.emitter.supports(f"Float{format.width}")
        )

    def capacity(self, width: int) -> int:
        """The width of the container for an integer. One of 64 may be a pair of words."""
        for capacity in self._integer_widths:
            if width <= capacity:
                return capacity
        if width > 64:
            raise UnsupportedError(f"i{width} is wider than the 64 bits that SPIR-V has")
        return 64

    @staticmethod
    @cache
    def integer_type(width: int, count: int = 1) -> ir.Type:
        return vector_of(ir.IntegerType(width, ""), count)

    @staticmethod
    def float_type(format: Format, count: int = 1) -> ir.Type:
        return vector_of(ir.FloatType(format.name), count)

    @staticmethod
    def count(type: ir.Type) -> int:
        return type.shape[0] if isinstance(type, ir.VectorType) else 1

    # Float controls

    def preserve_specials(self, format: Format) -> None:
        """Asks the driver not to assume away NaN, infinities and the sign of zero."""
        if self.has_float(format):
            self._float_widths.add(format.width)

    def note_arithmetic(self, format: Format, exact: bool) -> None:
        self.preserve_specials(format)
        self._has_exact_ops |= exact
        self._rounds_halves |= format is F16

    def execution_modes(self) -> list[tuple[str, tuple[int, ...]]]:
        """What the entry point must declare for the float instructions emitted so far."""
        modes: list[tuple[str, tuple[int, ...]]] = []
        if self.is_opencl:
            modes += [("ContractionOff", ())] if self._has_exact_ops else []
        elif self._rounds_halves and self.rounds_to_even:
            # Only f16 is truncated in practice, but some devices have one mode for all widths.
            # A width that the module does not use stays out: the device may lack its mode.
            modes += [("RoundingModeRTE", (width,)) for width in self._float_widths | {32}]
        if self.emitter.supports("SignedZeroInfNanPreserve"):
            modes += [("SignedZeroInfNanPreserve", (width,)) for width in self._float_widths]
        return sorted(modes)

    # Instructions

    def emit(
        self, name: str, operands: Sequence[ir.Value], type: ir.Type, exact: bool = False
    ) -> ir.Value:
        attributes: dict[str, ir.Attribute] | None = None
        if exact and not self.is_opencl:
            attributes = {"no_contraction": ir.UNIT}
        return self.emitter.emit(f"spirv.{name}", operands, type, attributes)

    def constant(self, element: ir.Type, numbers: Sequence[float]) -> ir.Value:
        value = numbers[0] if len(numbers) == 1 else tuple(numbers)
        return self.emitter.constant(vector_of(element, len(numbers)), value)

    def uniform(self, value: ir.Value) -> Any:
        """The number in all components of a constant, or None."""
        known = self.emitter.known(value)
        if not isinstance(known, tuple):
            return known
        # Spelling tells the zeros apart.
        return known[0] if len(set(map(repr, known))) == 1 else None

    def extract(self, composite: ir.Value, index: int) -> ir.Value:
        op, type = composite.op, composite.type
        if op is not None and op.name == "spirv.CompositeConstruct":
            size = len(type.members) if isinstance(type, StructType) else self.count(type)
            if len(op.operands) == size:
                return op.operands[index]
        element = type.members[index] if isinstance(type, StructType) else ir.element_type(type)
        known = self.emitter.known(composite)
        if known is not None:
            return self.constant(element, [known[index] if isinstance(known, tuple) else known])
        return self.emitter.emit(
            "spirv.CompositeExtract", [composite], element, {"indices": _path(index)}
        )

    def _construct(self, parts: Sequence[ir.Value], type: ir.Type) -> ir.Value:
        sources = [_extracted_from(part, index) for index, part in enumerate(parts)]
        whole = sources[0]
        if whole is not None and whole.type is type and all(each is whole for each in sources):
            return whole
        return self.emit("CompositeConstruct", parts, type)

    def vector(self, scalars: Sequence[ir.Value]) -> ir.Value:
        if len(scalars) == 1:
            return scalars[0]
        numbers: list[Any] = [self.emitter.known(scalar) for scalar in scalars]
        if None not in numbers:
            return self.constant(scalars[0].type, numbers)
        return self._construct(scalars, vector_of(scalars[0].type, len(scalars)))

    def scalars(self, value: ir.Value) -> list[ir.Value]:
        count = self.count(value.type)
        return [value] if count == 1 else [self.extract(value, index) for index in range(count)]

    @staticmethod
    def bundle_type(types: Sequence[ir.Type]) -> ir.Type:
        return types[0] if len(types) == 1 else StructType(tuple(types))

    def bundle(self, parts: Sequence[ir.Value]) -> ir.Value:
        """One value for several: a struct."""
        if len(parts) == 1:
            return parts[0]
        return self._construct(parts, self.bundle_type([part.type for part in parts]))

    def unbundle(self, value: ir.Value) -> list[ir.Value]:
        if not isinstance(value.type, StructType):
            return [value]
        return [self.extract(value, index) for index in range(len(value.type.members))]

    def bitcast(self, value: ir.Value, type: ir.Type) -> ir.Value:
        op = value.op
        if value.type is not type and op is not None and op.name == "spirv.Bitcast":
            value = op.operands[0]
        return value if value.type is type else self.emit("Bitcast", [value], type)


@cache
def _path(index: int) -> ir.ArrayAttr:
    return ir.ArrayAttr((ir.IntegerAttr(index, ir.I32),))


def _extracted_from(part: ir.Value, index: int) -> ir.Value | None:
    op = part.op
    if op is None or op.name != "spirv.CompositeExtract":
        return None
    return op.operands[0] if op.attributes["indices"] is _path(index) else None
