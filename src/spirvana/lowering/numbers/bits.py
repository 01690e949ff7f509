"""The same bits as another type, little-endian: for memory, shuffles and bitcasts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.lowering.numbers.components import Bool, Components
from spirvana.lowering.numbers.floats import Real, from_bits
from spirvana.lowering.numbers.integers import Int, from_bool, integer_constant
from spirvana.lowering.numbers.registers import vector_of
from spirvana.lowering.numbers.representation import (
    CHUNK,
    SCALE,
    chunk_sizes,
    component_count,
    format_of,
    scalar_of,
)

if TYPE_CHECKING:
    from spirvana.lowering.numbers.representation import Representation


def to_integer(chunk: Any) -> Int:
    """The bits of each component."""
    if isinstance(chunk, Bool):
        return from_bool(chunk, 1)
    bits: Int = chunk.bits() if isinstance(chunk, Real) else chunk
    return bits


def from_integer(bits: Int, element: ir.Type) -> Components:
    if isinstance(element, ir.FloatType) and element is not SCALE:
        return from_bits(bits, format_of(element))
    return bits.is_nonzero() if bits.width == 1 else bits


def _fills(chunk: Components, stride: int) -> bool:
    """Whether the chunk's one register has just the bits that its components are given."""
    element = ir.element_type(chunk.value.type)
    assert isinstance(element, ir.IntegerType | ir.FloatType)
    return len(chunk.parts) == 1 and element.width == stride >= 8


def _by_bitcasts(
    numbers: Representation,
    chunks: Sequence[Components],
    stride: int,
    type: ir.Type,
    new_stride: int,
) -> list[Components] | None:
    """Uses OpBitcast, if both sides are native and no padding is needed."""
    element, components = scalar_of(type), numbers.refer(chunks)
    ratio = max(stride, new_stride) // min(stride, new_stride)
    parts = numbers.part_types(element)
    is_native = len(parts) == 1 and numbers.width(parts[0]) == numbers.width(element) == new_stride
    is_whole = len(components) * stride == component_count(type) * new_stride
    if not (
        is_native and new_stride >= 8 and is_whole and ratio <= CHUNK and _fills(chunks[0], stride)
    ):
        return None
    registers = numbers.registers
    step = CHUNK if stride <= new_stride else CHUNK // ratio
    pieces = []
    for start in range(0, len(components), step):
        group = components[start : start + step]
        (source,) = numbers.collect(group, ir.VectorType((len(group),), element))
        count = len(group) * stride // new_stride
        piece_type = vector_of(parts[0], count)
        pieces.append(numbers.wrap(element, [registers.bitcast(source.value, piece_type)]))
    return numbers.collect(numbers.refer(pieces), type)


def reinterpret(
    numbers: Representation,
    chunks: Sequence[Components],
    stride: int,
    type: ir.Type,
    new_stride: int,
) -> list[Components]:
    """Reads components of `stride` bits as a `type` whose components are `new_stride` bits apart.

    Missing bits are zero, and surplus bits are ignored.
    """
    result = _by_bitcasts(numbers, chunks, stride, type, new_stride)
    if result is not None:
        return result
    element = scalar_of(type)
    width = numbers.width(element)
    # Any bit of a byte makes an i1 true.
    read_width = new_stride if width == 1 else width

    def finish(bits: Int) -> Components:
        bits = bits.resize(read_width)
        return bits.is_nonzero() if width == 1 else from_integer(bits, element)

    integers = [to_integer(chunk) for chunk in chunks]
    if stride == new_stride and [chunk.count for chunk in chunks] == chunk_sizes(type):
        return [finish(bits) for bits in integers]
    fields = [component for chunk in integers for component in chunk.components()]
    components = []
    for start in range(0, component_count(type) * new_stride, new_stride):
        pieces = []
        for index in range(start // stride, min(-(-(start + read_width) // stride), len(fields))):
            offset = index * stride - start
            if -offset < fields[index].width:
                piece = (fields[index] >> max(-offset, 0)).resize(read_width)
                pieces.append(piece << max(offset, 0))
        bits = pieces[0] if pieces else integer_constant(numbers.registers, read_width, [0])
        for piece in pieces[1:]:
            bits |= piece
        components.append(finish(bits))
    return numbers.collect(numbers.refer(components), type)
