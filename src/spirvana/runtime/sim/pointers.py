"""Access chains, loads and stores."""

import operator
from typing import Any, NamedTuple

import numpy as np

from spirvana.binary import Instruction
from spirvana.errors import InvalidError
from spirvana.runtime.sim.builder import Builder, Handler, Slots, Target
from spirvana.runtime.sim.datatypes import BOOL, Placement, stored_size
from spirvana.runtime.sim.machine import Machine, Step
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

PRIVATE = ("Function", "Private", "Input")
UNINITIALIZED = "uninitialized memory is read"


class _Index(NamedTuple):
    """One index of a chain. A runtime array has no `length`; it starts `start` bytes in."""

    slot: int
    stride: int
    length: int | None
    start: int


def resolve(machine: Machine, pointer: Pointer) -> tuple[Any, Array]:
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
        )
    return memory, offset


def emit_access(
    builder: Builder, target: Target, step: Step, reads: Slots = (), results: Slots = ()
) -> None:
    """Emits a step that needs the target to point into one memory, and runs it for each."""

    def for_each_memory(registers: Registers, machine: Machine) -> None:
        pointer, lanes, alone = registers[target.slot], machine.lanes, machine.alone
        if type(pointer.memory) is not dict:
            step(registers, machine)
            return
        for memory, mask in pointer.memory.items():
            machine.lanes, machine.alone = Lanes(lanes.mask & mask), False
            if machine.lanes.count:
                earlier = [registers[result] for result in results]
                registers[target.slot] = pointer._replace(memory=memory)
                step(registers, machine)
                for result, value in zip(results, earlier, strict=True):
                    registers[result] = choose(mask, registers[result], value)
        registers[target.slot], machine.lanes, machine.alone = pointer, lanes, alone

    builder.emit(step if target.variable else for_each_memory, [target.slot, *reads])


def _element_stride(builder: Builder, pointer: int) -> int:
    """How far a pointer moves for one element: by its type, else by the array it points into."""
    declared = builder.value_types[pointer].decorations.get("ArrayStride")
    target = builder.target(pointer)
    return declared[0] if declared else target.array_stride or target.placement.size


def _access_chain(builder: Builder, instruction: Instruction) -> Slots:
    base_id, *index_ids = instruction.operands
    base = builder.target(base_id)
    source, placement, fixed = base.slot, base.placement, 0
    if "PtrAccessChain" in instruction.name:
        stride = _element_stride(builder, base_id)
        source = _step_pointer(builder, source, builder.scalar(index_ids.pop(0)), stride)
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

    def step(registers: Registers, machine: Machine) -> None:
        registers[result] = _follow(machine, registers, registers[source], fixed, indices)

    emit_access(
        builder, base._replace(slot=source), step, [each.slot for each in indices], [result]
    )
    builder.targets[instruction.result or 0] = base._replace(
        slot=result, placement=placement, array_stride=array_stride
    )
    return [result]


def _follow(
    machine: Machine, registers: Registers, base: Pointer, fixed: int, indices: list[_Index]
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


def _step_pointer(builder: Builder, source: int, element: int, stride: int) -> int:
    (result,) = builder.temporaries(1)

    def step(registers: Registers, machine: Machine) -> None:
        pointer = registers[source]
        (offset, first), (count, second) = split(pointer.offset), split(registers[element])
        offset, cause = offset + signed(count).astype(np.int64) * stride, np.maximum(first, second)
        registers[result] = pointer._replace(offset=machine.poison(offset, cause))

    builder.emit(step, [source, element])
    return result


class _Batch(NamedTuple):
    """The scalars of one size within a value. One NumPy call moves them all."""

    size: int
    offsets: Array
    slots: list[int]
    dtypes: list[DType]


def _batches(placement: Placement, slots: Slots) -> list[_Batch]:
    by_size: dict[int, list[tuple[int, int, DType]]] = {}
    for row in zip(placement.component_offsets, slots, placement.type.dtypes, strict=True):
        by_size.setdefault(stored_size(row[2]), []).append(row)
    batches = []
    for size, rows in by_size.items():
        offsets, batch_slots, dtypes = map(list, zip(*rows, strict=True))
        batches.append(_Batch(size, np.array(offsets, np.int64)[:, None], batch_slots, dtypes))
    return batches


def unpack(
    registers: Registers,
    machine: Machine,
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


def pack(registers: Registers, machine: Machine, slots: Slots, size: int, name: str) -> Array:
    """The rows of words that a store of these registers writes."""
    words = np.empty((len(slots), machine.size), UNSIGNED[size])
    for row, slot in enumerate(slots):
        data = registers[slot]
        if type(data) is Poisoned:
            data = machine.require(data, f"memory, in {name}")
        words[row] = data if data.dtype == BOOL else data.view(words.dtype)
    return words


def load(builder: Builder, target: Target) -> Slots:
    source, count = target.slot, len(target.placement.type.dtypes)
    results = builder.temporaries(count)
    if target.storage in PRIVATE:
        span = slice(results.start, results.stop)

        def load_private(registers: Registers, machine: Machine) -> None:
            memory, offset = resolve(machine, registers[source])
            registers[span] = memory.load(machine, offset, count)

        emit_access(builder, target, load_private, results=results)
        return results
    batches, note = _batches(target.placement, results), builder.note(UNINITIALIZED)

    def load_shared(registers: Registers, machine: Machine) -> None:
        memory, offset = resolve(machine, registers[source])
        for size, offsets, slots, dtypes in batches:
            loaded = memory.load(machine, offsets + offset, size, note)
            unpack(registers, machine, slots, dtypes, loaded, note)

    emit_access(builder, target, load_shared, results=results)
    return results


def store(builder: Builder, target: Target, values: Slots) -> None:
    destination = target.slot
    if len(values) != target.placement.type.width:
        raise InvalidError("the object's type is not the pointee type")
    if target.storage in PRIVATE:

        def store_private(registers: Registers, machine: Machine) -> None:
            memory, offset = resolve(machine, registers[destination])
            memory.store(machine, offset, [registers[slot] for slot in values])

        emit_access(builder, target, store_private, values)
        return
    batches, note = _batches(target.placement, values), builder.note("")

    def store_shared(registers: Registers, machine: Machine) -> None:
        memory, offset = resolve(machine, registers[destination])
        for size, offsets, slots, _ in batches:
            words = pack(registers, machine, slots, size, memory.name)
            memory.store(machine, offsets + offset, words, note)

    emit_access(builder, target, store_shared, values)


def _load(builder: Builder, instruction: Instruction) -> Slots:
    return load(builder, builder.target(instruction.operands[0]))


def _store(builder: Builder, instruction: Instruction) -> None:
    pointer, value = instruction.operands[:2]
    store(builder, builder.target(pointer, writes=True), builder.value(value))


def _copy_memory(builder: Builder, instruction: Instruction) -> None:
    destination, source = instruction.operands[:2]
    store(builder, builder.target(destination, writes=True), load(builder, builder.target(source)))


def _array_length(builder: Builder, instruction: Instruction) -> Slots:
    pointer, member = instruction.operands
    target, results = builder.target(pointer), builder.results()
    start, stride = target.placement.offsets[member], target.placement.parts[member].stride
    dtype = builder.result_type.dtype

    def step(registers: Registers, machine: Machine) -> None:
        memory, _ = resolve(machine, registers[target.slot])
        registers[results[0]] = dtype.type(max(memory.size - start, 0) // stride)

    emit_access(builder, target, step, results=results)
    return results


def _compare_pointers(builder: Builder, instruction: Instruction) -> Slots:
    slots = [builder.scalar(operand) for operand in instruction.operands]
    results, dtype = builder.results(), builder.result_type.dtype
    stride = _element_stride(builder, instruction.operands[0])
    compare = operator.eq if instruction.name == "OpPtrEqual" else operator.ne

    def step(registers: Registers, machine: Machine) -> None:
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
