"""Loads and stores of a memref's elements, one at a time or many in one wide access."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from spirvana.dialects.spirv.enums import enum
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    I32,
    IntegerType,
    Operation,
    Type,
    Value,
    VectorType,
    integer_attr,
)
from spirvana.lowering.memory import addresses, buffers
from spirvana.lowering.memory.buffers import WORD, KernelBuffer

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from spirvana.lowering.memory.addresses import Index
    from spirvana.lowering.memory.emitter import MemoryEmitter
    from spirvana.lowering.memory.views import MemRefView


def load(
    ctx: MemoryEmitter,
    view: MemRefView,
    element: Type,
    indices: Sequence[Index],
    type_: Type,
    alignment: int = 0,
) -> Value:
    """Reads `type_`: the memref's element, or a vector of elements along its last dimension."""
    position = view.position(ctx, indices)
    if whole := _whole_vectors(ctx, view, position, element, type_, alignment):
        vector, places = whole
        unit = ctx.convert_type(vector)
        parts = [_load_unit(ctx, view.buffers[0], unit, place) for place in places]
        if vector is type_:
            return parts[0]
        components = [
            component for part in parts for component in ctx.numbers.components(part, vector)
        ]
        return ctx.numbers.from_components(components, type_)
    if _is_scattered(view, element, type_):
        components = [read(ctx, view, at, element) for at in _steps(ctx, view, position, type_)]
        return ctx.numbers.from_components(components, type_)
    return read(ctx, view, position, element, type_, alignment)


def store(
    ctx: MemoryEmitter,
    view: MemRefView,
    element: Type,
    indices: Sequence[Index],
    value: Value,
    type_: Type,
    alignment: int = 0,
) -> None:
    position = view.position(ctx, indices)
    if whole := _whole_vectors(ctx, view, position, element, type_, alignment):
        vector, places = whole
        parts = [value]
        if vector is not type_:
            components, count = ctx.numbers.components(value, type_), vector.count
            groups = [
                components[start : start + count] for start in range(0, len(components), count)
            ]
            parts = [ctx.numbers.from_components(group, vector) for group in groups]
        for place, part in zip(places, parts, strict=True):
            _store_unit(ctx, view.buffers[0], place, part)
    elif _is_scattered(view, element, type_):
        components = ctx.numbers.components(value, type_)
        for at, component in zip(_steps(ctx, view, position, type_), components, strict=True):
            write(ctx, view, at, component, element)
    else:
        write(ctx, view, position, value, element, type_, alignment)


def _whole_vectors(
    ctx: MemoryEmitter,
    view: MemRefView,
    position: Index,
    element: Type,
    type_: Type,
    alignment: int,
) -> tuple[VectorType, list[Index]] | None:
    """The vectors of a workgroup array that an access covers, if it covers no part of one."""
    components = view.buffers[0].components if len(view.buffers) == 1 else 1
    if components == 1 or not isinstance(type_, VectorType) or view.strides[-1:] != (1,):
        return None
    if type_.count % components or alignment < components * buffers.stored_size(ctx, element):
        return None
    first = addresses.shift_down(ctx, position, components)
    places = [addresses.add(ctx, first, i) for i in range(type_.count // components)]
    return VectorType((components,), element), places


def _is_scattered(view: MemRefView, element: Type, type_: Type) -> bool:
    if type_ is element:
        return False
    if isinstance(element, VectorType):
        raise UnsupportedError(f"a memref of {element} cannot be accessed as {type_}")
    return view.strides[-1:] != (1,) or not all(buffer.packed for buffer in view.buffers)


def _steps(ctx: MemoryEmitter, view: MemRefView, position: Index, type_: Type) -> list[Index]:
    assert isinstance(type_, VectorType)
    stride = view.strides[-1] if view.strides else 1
    steps = [addresses.multiply(ctx, component, stride) for component in range(type_.count)]
    return [addresses.add(ctx, position, step) for step in steps]


def in_buffer(
    ctx: MemoryEmitter, view: MemRefView, access: Callable[[KernelBuffer], list[Value]]
) -> list[Value]:
    """Emits `access` for whichever buffer a memref is in at run time."""
    if not view.buffers:
        raise UnsupportedError("the memref is poison")
    first, *others = view.buffers
    if not (others and view.selector):
        return access(first)
    cases = {buffer.number: partial(access, buffer) for buffer in others}
    return ctx.switch(view.selector, {**cases}, partial(access, first))


def read(
    ctx: MemoryEmitter,
    view: MemRefView,
    position: Index,
    element: Type,
    type_: Type | None = None,
    alignment: int = 0,
) -> Value:
    def from_buffer(buffer: KernelBuffer) -> list[Value]:
        return [_read(ctx, buffer, position, element, type_ or element, alignment)]

    return in_buffer(ctx, view, from_buffer)[0]


def write(
    ctx: MemoryEmitter,
    view: MemRefView,
    position: Index,
    value: Value,
    element: Type,
    type_: Type | None = None,
    alignment: int = 0,
) -> None:
    def to_buffer(buffer: KernelBuffer) -> list[Value]:
        if buffer.storage in ("Uniform", "UniformConstant", "PushConstant", "Input"):
            raise UnsupportedError(f"{buffer.storage} memory cannot be written")
        emit = partial(_write, ctx, buffer, position, value, element, type_ or element, alignment)
        if buffer.packed and ctx.healthy:
            return ctx.if_(ctx.load(ctx.healthy), emit)
        emit()
        return []

    in_buffer(ctx, view, to_buffer)


def safe_position(ctx: MemoryEmitter, buffer: KernelBuffer, position: Index) -> Index:
    """An invocation that runs on after a failed assertion must stay inside its buffers."""
    if buffer.packed and ctx.healthy and position != 0:
        choices = (addresses.value(ctx, position), addresses.value(ctx, 0))
        return ctx.select(ctx.load(ctx.healthy), *choices)
    return position


def _pieces(
    ctx: MemoryEmitter,
    buffer: KernelBuffer,
    position: Index,
    element: Type,
    type_: Type,
    alignment: int,
) -> tuple[Type, int, list[Index]]:
    """Cuts an access to packed memory: the unit, the bytes of a piece, and each piece's index.

    A piece is smaller than its unit where the target cannot address anything below a word.
    """
    element_size, total = buffers.stored_size(ctx, element), buffers.stored_size(ctx, type_)
    piece = buffers.alignment_of(element_size)
    if buffer.any_unit:
        piece = max(piece, min(alignment, buffers.alignment_of(total)))
        unit = buffers.choose_unit(ctx, type_, piece, buffer.storage)
    else:
        unit = buffer.unit
        if piece < buffers.unit_size(unit) and unit is not I32:
            raise UnsupportedError(f"memory that holds {unit} cannot be accessed as {element}")
        piece = min(piece, buffers.unit_size(unit))
    common = min(piece, buffers.alignment_of(element_size))
    scaled = addresses.multiply(ctx, position, element_size // common)
    first = addresses.shift_down(ctx, scaled, piece // common)
    return unit, piece, [addresses.add(ctx, first, i) for i in range(total // piece)]


def word_and_shift(
    ctx: MemoryEmitter, buffer: KernelBuffer, index: Index, piece: int
) -> tuple[Value, Value]:
    """The word that holds a piece of 1 or 2 bytes, and the piece's lowest bit in it."""
    word = buffer.address(ctx, I32, addresses.divide(ctx, index, WORD // piece))
    shift = addresses.multiply(ctx, addresses.remainder(ctx, index, WORD // piece), 8 * piece)
    if isinstance(shift, int):
        return word, ctx.constant(I32, shift)
    return word, addresses.resize(ctx, shift, I32)


def field_mask(ctx: MemoryEmitter, piece: int, shift: Value) -> Value:
    """The bits of a word outside a piece."""
    inside = addresses.binary(ctx, "spirv.ShiftLeftLogical", (1 << 8 * piece) - 1, shift)
    return ctx.emit("spirv.Not", (inside,), I32)


def _record(
    ctx: MemoryEmitter, buffer: KernelBuffer, op: Operation | None, unit: Type, writes: bool
) -> None:
    assert op
    if buffer.storage == "PhysicalStorageBuffer":
        op.attributes["memory_access"] = enum("MemoryAccess", "Aligned")
        op.attributes["alignment"] = integer_attr(buffers.unit_size(unit), I32)
    ctx.barriers.note(buffer, op, not writes, writes)


def _load_unit(ctx: MemoryEmitter, buffer: KernelBuffer, unit: Type, index: Index) -> Value:
    value = ctx.emit("spirv.Load", (buffer.address(ctx, unit, index),), unit)
    _record(ctx, buffer, value.op, unit, writes=False)
    return value


def _store_unit(ctx: MemoryEmitter, buffer: KernelBuffer, index: Index, value: Value) -> None:
    op = ctx.emit_void("spirv.Store", (buffer.address(ctx, value.type, index), value))
    _record(ctx, buffer, op, value.type, writes=True)


def _pieces_type(piece: int, count: int) -> Type:
    return VectorType((count,), IntegerType(8 * piece))


def _component_places(
    ctx: MemoryEmitter, buffer: KernelBuffer, position: Index, element: Type
) -> list[Index]:
    """Where an element's components are, if it is a vector in a kernel's own array of scalars."""
    if buffer.packed or not isinstance(element, VectorType):
        return []
    if not ctx.kernel_has("vector.type_cast"):
        return []
    first = addresses.multiply(ctx, position, element.count)
    return [addresses.add(ctx, first, component) for component in range(element.count)]


def _read(
    ctx: MemoryEmitter,
    buffer: KernelBuffer,
    position: Index,
    element: Type,
    type_: Type,
    alignment: int,
) -> Value:
    numbers = ctx.numbers
    if places := _component_places(ctx, buffer, position, element):
        assert isinstance(element, VectorType)
        components = [_read(ctx, buffer, at, element.element, element.element, 0) for at in places]
        return numbers.from_components(components, element)
    if not buffer.packed:
        value = _load_unit(ctx, buffer, buffer.unit, position)
        return value if value.type is ctx.convert_type(type_) else numbers.unpack([value], type_)
    position = safe_position(ctx, buffer, position)
    unit, piece, indices = _pieces(ctx, buffer, position, element, type_, alignment)
    if piece == buffers.unit_size(unit):
        return numbers.unpack([_load_unit(ctx, buffer, unit, i) for i in indices], type_)
    fields = []
    for index in indices:
        address, shift = word_and_shift(ctx, buffer, index, piece)
        word = ctx.load(address)
        assert word.op
        ctx.barriers.note_word_load(buffer, word.op)
        fields.append(addresses.binary(ctx, "spirv.ShiftRightLogical", word, shift))
    if len(fields) > 1:
        components = [numbers.unpack([field], IntegerType(8 * piece)) for field in fields]
        whole = _pieces_type(piece, len(components))
        fields = numbers.pack(numbers.from_components(components, whole), whole, I32)
    return numbers.unpack(fields, type_)


def _write(
    ctx: MemoryEmitter,
    buffer: KernelBuffer,
    position: Index,
    value: Value,
    element: Type,
    type_: Type,
    alignment: int,
) -> None:
    numbers = ctx.numbers
    if places := _component_places(ctx, buffer, position, element):
        assert isinstance(element, VectorType)
        for at, component in zip(places, numbers.components(value, element), strict=True):
            _write(ctx, buffer, at, component, element.element, element.element, 0)
        return
    if not buffer.packed:
        if value.type is not buffer.unit:
            [value] = numbers.pack(value, type_, buffer.unit)
        _store_unit(ctx, buffer, position, value)
        return
    unit, piece, indices = _pieces(ctx, buffer, position, element, type_, alignment)
    units = numbers.pack(value, type_, unit)
    if piece == buffers.unit_size(unit):
        for index, part in zip(indices, units, strict=True):
            _store_unit(ctx, buffer, index, part)
        return
    if len(indices) > 1:
        whole = _pieces_type(piece, len(indices))
        components = numbers.components(numbers.unpack(units, whole), whole)
        units = [
            numbers.pack(component, IntegerType(8 * piece), I32)[0] for component in components
        ]
    # Others may be writing the rest of the word, so the piece is cleared and set atomically.
    for index, field in zip(indices, units, strict=True):
        address, shift = word_and_shift(ctx, buffer, index, piece)
        bits = addresses.binary(ctx, "spirv.ShiftLeftLogical", field, shift)
        kept = addresses.binary(ctx, "spirv.BitwiseOr", field_mask(ctx, piece, shift), bits)
        for name, operand in (("spirv.AtomicAnd", kept), ("spirv.AtomicOr", bits)):
            ctx.emit_effect(name, (address, operand), [I32], ctx.barriers.atomic_attributes(buffer))
    ctx.barriers.note(buffer, None, reads=False, writes=True)
