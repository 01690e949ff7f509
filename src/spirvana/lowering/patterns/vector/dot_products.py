"""Sums of products of bytes, as the packed dot products of SPV_KHR_integer_dot_product.

One instruction multiplies four pairs of bytes and adds them up in 32 bits:

    %x = arith.extsi %a : vector<4xi8> to vector<4xi32>
    %y = arith.extui %b : vector<4xi8> to vector<4xi32>
    %p = arith.muli %x, %y : vector<4xi32>              ->   %r = spirv.SUDot %a_word, %b_word
    %r = vector.reduction <add>, %p

Integer sums wrap around, so their order does not change the result.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spirvana import ir
from spirvana.dialects.spirv.enums import enum
from spirvana.lowering.numbers.integers import Int
from spirvana.lowering.patterns.vector.elements import components_of, flat_index, points, shape_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from spirvana.lowering.context import LoweringContext
    from spirvana.lowering.numbers.representation import Component

_BYTES = ir.VectorType((4,), ir.I8)
# By whether each factor is signed.
_INSTRUCTIONS = {(True, True): "SDot", (True, False): "SUDot", (False, False): "UDot"}


class Factor(NamedTuple):
    """A vector of bytes, and the axis of the iteration space for each of its dimensions."""

    source: ir.Value
    is_signed: bool
    axes: Sequence[int]


def as_factor(value: ir.Value, axes: Sequence[int]) -> Factor | None:
    """For a vector of bytes, or one that was extended from bytes."""
    if ir.element_type(value.type) is ir.I8:
        return Factor(value, True, axes)
    extension = value.defined_by("arith.extsi") or value.defined_by("arith.extui")
    is_word = ir.element_type(value.type) is ir.I32
    if extension and is_word and ir.element_type(extension.operands[0].type) is ir.I8:
        return Factor(extension.operands[0], extension.name == "arith.extsi", axes)
    return None


def sums_of_products(
    ctx: LoweringContext,
    result: ir.Value,
    factors: Sequence[Factor | None],
    space: Sequence[int],
    kept: Sequence[int],
) -> list[Int] | None:
    """The chunks of the sums along the axes that are not `kept`, if dot products can make them."""
    a, b = factors
    reduced = [axis for axis in range(len(space)) if axis not in kept]
    terms = list(points([space[axis] for axis in reduced]))
    has_instruction = ctx.supports("DotProduct") and ctx.supports("DotProductInput4x8BitPacked")
    if not (a and b and has_instruction) or ir.element_type(result.type) is not ir.I32:
        return None
    if len(terms) < 3:  # Packing would cost more than it saves.
        return None
    if b.is_signed and not a.is_signed:  # SUDot takes the signed factor first.
        a, b = b, a
    name = _INSTRUCTIONS[a.is_signed, b.is_signed]
    packing = {"format": enum("PackedVectorFormat", "PackedVectorFormat4x8Bit")}
    rows = [_Rows(ctx, factor, reduced, terms) for factor in (a, b)]
    sums = []
    for point in points([space[axis] for axis in kept]):
        place = dict(zip(kept, point, strict=True))
        dots = [
            Int(ctx.numbers.registers, [ctx.emit(f"spirv.{name}", pair, ir.I32, {**packing})], 32)
            for pair in zip(*(each.words_at(place) for each in rows), strict=True)
        ]
        sums.append(sum(dots[1:], dots[0]))
    return ctx.numbers.collect(ctx.numbers.refer(sums), result.type)


class _Rows:
    """Packs the bytes of a factor that go into one sum. Sums that use the same bytes share that."""

    def __init__(
        self,
        ctx: LoweringContext,
        factor: Factor,
        reduced: Sequence[int],
        terms: list[tuple[int, ...]],
    ) -> None:
        self.ctx = ctx
        self.factor = factor
        self.components = components_of(ctx, factor.source)
        self.terms = [dict(zip(reduced, term, strict=True)) for term in terms]
        self._words: dict[tuple[int | None, ...], list[ir.Value]] = {}

    def words_at(self, place: dict[int, int]) -> list[ir.Value]:
        key = tuple(place.get(axis) for axis in self.factor.axes)
        if key not in self._words:
            row = [self._byte_at(place | term) for term in self.terms]
            self._words[key] = [self._pack(row[at : at + 4]) for at in range(0, len(row), 4)]
        return self._words[key]

    def _byte_at(self, point: dict[int, int]) -> Component:
        position = [point[axis] for axis in self.factor.axes]
        return self.components[flat_index(position, shape_of(self.factor.source.type))]

    def _pack(self, four: list[Component]) -> ir.Value:
        numbers = self.ctx.numbers
        zero = numbers.split(numbers.constant(ir.I8, 0), ir.I8)[0]
        padded = four + [(zero, 0)] * (4 - len(four))
        return numbers.pack(numbers.join(numbers.collect(padded, _BYTES)), _BYTES, ir.I32)[0]
