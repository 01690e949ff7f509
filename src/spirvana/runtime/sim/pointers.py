"""Access chains, loads and stores."""

import operator
from typing import Any, NamedTuple

import numpy as np

from spirvana.binary import Instruction
from spirvana.errors import InvalidError
from spirvana.runtime.sim.addresses import PHYSICAL, to_address
from spirvana.runtime.sim.builder import Handler, Reference, Slots, StepBuilder
from spirvana.runtime.sim.datatypes import BOOL, PRIVATE, Placement, stored_size
from spirvana.runtime.sim.machine import Batch, Step
from spirvana.runtime.sim.memory import is_unwritten
from spirvana.runtime.sim.values import (
    DEFINED,
    UNSIGNED,
    Array,
    DType,
    Fault,
    Lanes,
    Pointer,
    Poisoned,
    Registers,
    Stray,
    at,
    choose,
    choose_stray,
    signed,
    split,
)

UNINITIALIZED = "uninitialized memory is read"


class _Index(NamedTuple):
    """One index of a chain. A runtime array has no `length`; it starts `start` bytes in."""

    slot: int
    stride: int
    length: int | None
    start: int


def resolve(machine: Batch, pointer: Pointer) -> tuple[Any, Array]:
    """The memory and the offset of a pointer that is about to be accessed."""
    memory, offset, stray = pointer
    if type(offset) is Poisoned:
        offset = machine.require(offset, "the address of a memory access")
    if memory is None:
        raise Fault(machine.lanes.first, "access out of bounds: the pointer is null")
    lane = machine.lanes.find(stray.lanes) if stray else None
    if stray and lane is not None:
        raise Fault(
            lane,
            f"access out of bounds: index {at(stray.position, lane)} "
            f"into {at(stray.length, lane)} elements of {memory.name}",
            "bounds",
            lanes=stray.lanes,
        )
    return memory, offset


def emit_access(
    builder: StepBuilder, reference: Reference, step: Step, reads: Slots = (), results: Slots = ()
) -> None:
    """Emits a step that needs the reference to point into one memory, and runs it for each."""
    if builder.tolerates_bounds:
        step = _leaving_out_strays(builder, reference, step, results)

    def for_each_memory(registers: Registers, machine: Batch) -> None:
        pointer, lanes, alone = registers[reference.slot], machine.lanes, machine.alone
        if type(pointer.memory) is not dict:
            step(registers, machine)
            return
        for memory, mask in pointer.memory.items():
            machine.lanes, machine.alone = Lanes(lanes.mask & mask), False
            if machine.lanes.count:
                earlier = [registers[result] for result in results]
                registers[reference.slot] = pointer._replace(memory=memory)
                step(registers, machine)
                for result, value in zip(results, earlier, strict=True):
                    registers[result] = choose(mask, registers[result], value)
        registers[reference.slot], machine.lanes, machine.alone = pointer, lanes, alone

    has_one_memory = reference.variable and not reference.variable.is_array
    builder.emit(step if has_one_memory else for_each_memory, [reference.slot, *reads])


def _leaving_out_strays(
    builder: StepBuilder, reference: Reference, step: Step, results: Slots
) -> Step:
    """Lanes that are out of bounds read zeros and write nothing, as under robust buffer access."""
    # A store has no result type, but neither has it results.
    loaded = builder.result_type if builder.site.instruction.type else reference.placement.type
    is_collective = loaded.kind == "cooperative matrix" or "Matrix" in builder.site.instruction.name
    if is_collective or (loaded.kind == "pointer" and loaded.storage != PHYSICAL):
        return step
    zeros = [dtype.type(0) for dtype in loaded.dtypes] if results else []

    def tolerant(registers: Registers, machine: Batch) -> None:
        lanes, alone = machine.lanes, machine.alone
        while machine.lanes.count:
            try:
                step(registers, machine)
                break
            except Fault as fault:
                if fault.lanes is None:
                    raise
                machine.report(fault)
                machine.lanes, machine.alone = Lanes(machine.lanes.mask & ~fault.lanes), False
        remaining, machine.lanes, machine.alone = machine.lanes, lanes, alone
        if remaining is not lanes:
            for result, zero in zip(results, zeros, strict=True):
                value = registers[result] if remaining.count else zero
                registers[result] = choose(remaining.mask, value, zero)

    return tolerant


def _element_stride(builder: StepBuilder, pointer: int) -> int:
    """How far a pointer moves for one element: by its type, else by the array it points into."""
    declared = builder.value_types[pointer].decorations.get("ArrayStride")
    reference = builder.reference(pointer)
    return declared[0] if declared else reference.array_stride or reference.placement.size


def _access_chain(builder: StepBuilder, instruction: Instruction) -> Slots:
    base_id, *index_ids = instruction.operands
    base = builder.reference(base_id)
    source, placement, fixed = base.slot, base.placement, 0
    if "PtrAccessChain" in instruction.name:
        stride = _element_stride(builder, base_id)
        source = _step_pointer(builder, source, builder.scalar(index_ids.pop(0)), stride)
    elif base.is_array and index_ids:
        source = _choose_buffer(builder, source, builder.scalar(index_ids.pop(0)))
        base = base._replace(is_array=False)
    indices = []
    array_stride = base.array_stride
    for id in index_ids:
        array_stride = placement.stride
        if placement.type.kind == "struct":
            member = builder.integer(id)
            fixed, placement = fixed + placement.offsets[member], placement.parts[member]
            continue
        slot = builder.scalar(id)
        constant = builder.registers[slot]
        if isinstance(constant, np.integer) and constant < placement.type.count:
            fixed += int(constant) * placement.stride
        else:
            length = None if placement.type.kind == "runtime array" else placement.type.count
            indices.append(_Index(slot, placement.stride, length, fixed))
        (placement,) = placement.parts
    (result,) = builder.temporaries(1)

    def step(registers: Registers, machine: Batch) -> None:
        registers[result] = _follow(machine, registers, registers[source], fixed, indices)

    emit_access(
        builder, base._replace(slot=source), step, [each.slot for each in indices], [result]
    )
    builder.references[instruction.result or 0] = base._replace(
        slot=result, placement=placement, array_stride=array_stride
    )
    return [builder.convert(to_address, result) if base.storage == PHYSICAL else result]


def _choose_buffer(builder: StepBuilder, array: int, index: int) -> int:
    (result,) = builder.temporaries(1)

    def step(registers: Registers, machine: Batch) -> None:
        buffers = registers[array].memory.elements
        chosen = machine.require(registers[index], "the address of a memory access")
        position = signed(machine.spread(chosen)).astype(np.int64)
        outside = (position < 0) | (position >= len(buffers))
        stray = Stray(outside, position, len(buffers)) if outside.any() else None
        position = np.where(outside, 0, position)
        masks = {
            buffers[each]: position == each for each in np.unique(machine.lanes.pick(position))
        }
        registers[result] = Pointer(masks if len(masks) > 1 else next(iter(masks)), 0, stray)

    builder.emit(step, [array, index])
    return result


def _follow(
    machine: Batch, registers: Registers, base: Pointer, fixed: int, indices: list[_Index]
) -> Pointer:
    memory, origin, stray = base
    origin, cause = split(origin)
    offset = origin + fixed
    for slot, stride, length, start in indices:
        index = registers[slot]
        if type(index) is Poisoned:
            index, cause = index.data, np.maximum(cause, index.cause)
        if length is None:  # Elements that start within the buffer; the access checks their end.
            length = -((origin + start - memory.used) // stride) if memory else 0
        position: Array = signed(index).astype(np.int64) if index.ndim else int(signed(index))
        outside = (position.view(np.uint64) if index.ndim else position % 2**64) >= length
        if np.count_nonzero(outside):
            stray = choose_stray(outside, Stray(outside, position, length), stray)
            position = np.where(outside, 0, position)
        offset = offset + position * stride
    return Pointer(memory, offset if cause is DEFINED else Poisoned(offset, cause), stray)


def _step_pointer(builder: StepBuilder, source: int, element: int, stride: int) -> int:
    (result,) = builder.temporaries(1)

    def step(registers: Registers, machine: Batch) -> None:
        pointer = registers[source]
        (offset, first), (count, second) = split(pointer.offset), split(registers[element])
        offset, cause = offset + signed(count).astype(np.int64) * stride, np.maximum(first, second)
        registers[result] = pointer._replace(offset=machine.poison(offset, cause))

    builder.emit(step, [source, element])
    return result


class _Scalars(NamedTuple):
    """The scalars of one size within a value. One NumPy call moves them all."""

    size: int
    offsets: Array
    slots: list[int]
    dtypes: list[DType]


def _by_size(placement: Placement, slots: Slots) -> list[_Scalars]:
    by_size: dict[int, list[tuple[int, int, DType]]] = {}
    for row in zip(placement.component_offsets, slots, placement.type.dtypes, strict=True):
        by_size.setdefault(stored_size(row[2]), []).append(row)
    batches = []
    for size, rows in by_size.items():
        offsets, batch_slots, dtypes = map(list, zip(*rows, strict=True))
        batches.append(_Scalars(size, np.array(offsets, np.int64)[:, None], batch_slots, dtypes))
    return batches


def unpack(
    registers: Registers,
    machine: Batch,
    slots: Slots,
    dtypes: list[DType],
    loaded: tuple[Array, Array | None],
    note: Array,
) -> None:
    """Sets registers to the rows that a load gave."""
    words, unknown = loaded
    uniform = words.shape[1] == 1
    for slot, dtype, row in zip(slots, dtypes, words[:, 0] if uniform else words, strict=True):
        registers[slot] = row != 0 if dtype is BOOL else row.view(dtype)
    if unknown is not None:
        rows = unknown[:, 0] if uniform else unknown
        for slot, dtype, row in zip(slots, dtypes, rows, strict=True):
            unwritten = is_unwritten(row) if dtype.kind == "u" else row != 0
            registers[slot] = machine.poison(registers[slot], unwritten * note)


def pack(registers: Registers, machine: Batch, slots: Slots, size: int, name: str) -> Array:
    """The rows of words that a store of these registers writes."""
    words = np.empty((len(slots), machine.size), UNSIGNED[size])
    for row, slot in enumerate(slots):
        data = registers[slot]
        if type(data) is Poisoned:
            data = machine.require(data, f"memory, in {name}")
        words[row] = data if data.dtype == BOOL else data.view(words.dtype)
    return words


def load(builder: StepBuilder, reference: Reference) -> Slots:
    source, count = reference.slot, len(reference.placement.type.dtypes)
    results = builder.temporaries(count)
    if reference.storage in PRIVATE:
        span = slice(results.start, results.stop)

        def load_private(registers: Registers, machine: Batch) -> None:
            memory, offset = resolve(machine, registers[source])
            registers[span] = memory.load(machine, offset, count)

        emit_access(builder, reference, load_private, results=results)
        return results
    batches, note = _by_size(reference.placement, results), builder.note(UNINITIALIZED)

    def load_shared(registers: Registers, machine: Batch) -> None:
        memory, offset = resolve(machine, registers[source])
        for size, offsets, slots, dtypes in batches:
            loaded = memory.load(machine, offsets + offset, size, note)
            unpack(registers, machine, slots, dtypes, loaded, note)

    emit_access(builder, reference, load_shared, results=results)
    return results


def store(builder: StepBuilder, reference: Reference, values: Slots) -> None:
    destination = reference.slot
    if len(values) != reference.placement.type.width:
        raise InvalidError("the object's type is not the pointee type")
    if reference.storage in PRIVATE:

        def store_private(registers: Registers, machine: Batch) -> None:
            memory, offset = resolve(machine, registers[destination])
            memory.store(machine, offset, [registers[slot] for slot in values])

        emit_access(builder, reference, store_private, values)
        return
    batches, note = _by_size(reference.placement, values), builder.note("")

    def store_shared(registers: Registers, machine: Batch) -> None:
        memory, offset = resolve(machine, registers[destination])
        for size, offsets, slots, _ in batches:
            words = pack(registers, machine, slots, size, memory.name)
            memory.store(machine, offsets + offset, words, note)

    emit_access(builder, reference, store_shared, values)


def _load(builder: StepBuilder, instruction: Instruction) -> Slots:
    return load(builder, builder.reference(instruction.operands[0]))


def _store(builder: StepBuilder, instruction: Instruction) -> None:
    pointer, value = instruction.operands[:2]
    store(builder, builder.reference(pointer, writes=True), builder.value(value))


def _copy_memory(builder: StepBuilder, instruction: Instruction) -> None:
    destination, source = instruction.operands[:2]
    store(
        builder,
        builder.reference(destination, writes=True),
        load(builder, builder.reference(source)),
    )


def _array_length(builder: StepBuilder, instruction: Instruction) -> Slots:
    pointer, member = instruction.operands
    reference, results = builder.reference(pointer), builder.results()
    start, stride = reference.placement.offsets[member], reference.placement.parts[member].stride
    dtype = builder.result_type.dtype

    def step(registers: Registers, machine: Batch) -> None:
        memory, _ = resolve(machine, registers[reference.slot])
        registers[results[0]] = dtype.type(max(memory.size - start, 0) // stride)

    emit_access(builder, reference, step, results=results)
    return results


def _compare_pointers(builder: StepBuilder, instruction: Instruction) -> Slots:
    slots = [builder.reference(operand).slot for operand in instruction.operands]
    stride = _element_stride(builder, instruction.operands[0])
    results, dtype = builder.results(), builder.result_type.dtype
    compare = operator.eq if instruction.name == "OpPtrEqual" else operator.ne

    def step(registers: Registers, machine: Batch) -> None:
        first, second = (registers[slot] for slot in slots)
        (x, x_cause), (y, y_cause) = split(first.offset), split(second.offset)
        distance = np.subtract(x, y)
        if instruction.name == "OpPtrDiff":
            result = (distance // stride).astype(dtype)
        else:
            shared = sum(
                mask & second.masks().get(key, False) for key, mask in first.masks().items()
            )
            result = compare((distance == 0) & (shared != 0), True)
        registers[results[0]] = machine.poison(result, np.maximum(x_cause, y_cause))

    builder.emit(step, slots)
    return results


HANDLERS: dict[str, Handler] = {
    "OpAccessChain": _access_chain,
    "OpInBoundsAccessChain": _access_chain,
    "OpPtrAccessChain": _access_chain,
    "OpInBoundsPtrAccessChain": _access_chain,
    "OpLoad": _load,
    "OpStore": _store,
    "OpCopyMemory": _copy_memory,
    "OpArrayLength": _array_length,
    "OpPtrEqual": _compare_pointers,
    "OpPtrNotEqual": _compare_pointers,
    "OpPtrDiff": _compare_pointers,
}
