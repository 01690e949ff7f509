"""Atomic operations. The lanes that share an address take turns in ascending order."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spirvana.binary import Instruction
from spirvana.runtime.sim.barriers import emit_fence
from spirvana.runtime.sim.builder import Handler, Slots, StepBuilder
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.memory import is_unwritten
from spirvana.runtime.sim.pointers import UNINITIALIZED, emit_access, resolve
from spirvana.runtime.sim.races import Kind
from spirvana.runtime.sim.values import SIGNED, UNSIGNED, Array, Registers, unsigned

# More lanes than this on one address are served by one scan, not by a round each.
_CROWD = 8


class _Operation(NamedTuple):
    """`scan` takes the value in memory and its lanes' operands, and gives each later value."""

    update: Callable[..., Array]
    scan: Callable[..., Array]
    kind: Kind = Kind.ATOMIC_WRITE
    is_signed: bool = False


def _accumulating(ufunc: np.ufunc, kind: Kind = Kind.ATOMIC_WRITE) -> _Operation:
    def scan(start: Array, operands: Array) -> Array:
        return ufunc.accumulate(np.append(start, operands), dtype=operands.dtype)[1:]

    return _Operation(ufunc, scan, kind)


def _replace(old: Array, new: Array) -> Array:
    return new


def _scan_compare_exchange(current: Array, values: Array, comparators: Array) -> Array:
    after, position = np.full(len(values), current), 0
    while position < len(values):
        succeeds = (comparators[position:] == current) & (values[position:] != current)
        if not succeeds.any():
            break
        position += int(succeeds.argmax())
        after[position:] = current = values[position]
        position += 1
    return after


_COMPARE_EXCHANGE = _Operation(
    lambda old, value, comparator: np.where(old == comparator, value, old),
    _scan_compare_exchange,
    Kind.ATOMIC_MERGE,
)
_OPERATIONS = {
    "OpAtomicLoad": _Operation(lambda old: old, lambda start: start, Kind.ATOMIC_READ),
    "OpAtomicStore": _Operation(_replace, _replace),
    "OpAtomicExchange": _Operation(_replace, _replace),
    "OpAtomicCompareExchange": _COMPARE_EXCHANGE,
    "OpAtomicCompareExchangeWeak": _COMPARE_EXCHANGE,
    "OpAtomicIIncrement": _accumulating(np.add),
    "OpAtomicIDecrement": _accumulating(np.subtract),
    "OpAtomicIAdd": _accumulating(np.add),
    "OpAtomicISub": _accumulating(np.subtract),
    "OpAtomicSMin": _accumulating(np.minimum)._replace(is_signed=True),
    "OpAtomicSMax": _accumulating(np.maximum)._replace(is_signed=True),
    "OpAtomicUMin": _accumulating(np.minimum),
    "OpAtomicUMax": _accumulating(np.maximum),
    "OpAtomicAnd": _accumulating(np.bitwise_and, Kind.ATOMIC_MERGE),
    "OpAtomicOr": _accumulating(np.bitwise_or, Kind.ATOMIC_MERGE),
    "OpAtomicXor": _accumulating(np.bitwise_xor),
    "OpAtomicFAddEXT": _accumulating(np.add),
    "OpAtomicFMinEXT": _accumulating(np.fmin),
    "OpAtomicFMaxEXT": _accumulating(np.fmax),
}

# For the operations that need no old value: the bits that stay unknown, given the operand.
_STILL_UNKNOWN: dict[str, Callable[[Array], Array]] = {
    "OpAtomicStore": np.zeros_like,
    "OpAtomicExchange": np.zeros_like,
    "OpAtomicAnd": lambda operand: operand,
    "OpAtomicOr": np.invert,
}


def _serialize(operation: _Operation, data: Array, indices: Array, operands: list[Array]) -> Array:
    """Updates the data, and returns the value that each lane found."""
    if not operands:
        return data[indices]
    order = np.argsort(indices, kind="stable")
    _, starts, counts = np.unique(indices[order], return_index=True, return_counts=True)
    found = np.empty(len(indices), data.dtype)
    crowded = counts > _CROWD
    for start, count in zip(starts[crowded], counts[crowded], strict=True):
        lanes = order[start : start + count]
        index = indices[lanes[0]]
        after = operation.scan(data[index], *(operand[lanes] for operand in operands))
        found[lanes], data[index] = np.append(data[index], after[:-1]), after[-1]
    for turn in range(counts.max(initial=0, where=~crowded)):
        lanes = order[starts[~crowded & (counts > turn)] + turn]
        found[lanes] = old = data[indices[lanes]]
        data[indices[lanes]] = operation.update(old, *(operand[lanes] for operand in operands))
    return found


def _track_unknown(name: str, unknown: Array, indices: Array, operands: list[Array]) -> Array:
    """Updates the unknown bits, and returns which lanes found a scalar that was never written."""
    if name not in _STILL_UNKNOWN:
        return is_unwritten(unknown[indices])
    remaining = _STILL_UNKNOWN[name](unsigned(operands[0]))
    return is_unwritten(_serialize(_OPERATIONS["OpAtomicAnd"], unknown, indices, [remaining]))


def _atomic(builder: StepBuilder, instruction: Instruction) -> Slots | None:
    name, operation = instruction.name, _OPERATIONS[instruction.name]
    pointer, scope, semantics, *rest = instruction.operands
    reference = builder.reference(pointer, writes=name != "OpAtomicLoad")
    dtype = reference.placement.type.dtype
    size = dtype.itemsize
    computed = SIGNED[size] if operation.is_signed else dtype
    builder.uses_atomics = True
    if operation is _COMPARE_EXCHANGE:
        builder.uses_compare_exchange = True
        del rest[0]
    slots = [builder.scalar(id) for id in rest]
    if name in ("OpAtomicIIncrement", "OpAtomicIDecrement"):
        slots = [builder.constant(dtype.type(1))]
    emit_fence(builder, builder.integer(scope), builder.integer(semantics))
    (result,), note = builder.temporaries(1), builder.note(UNINITIALIZED)
    needs_old_value = name != "OpAtomicLoad" and name not in _STILL_UNKNOWN

    def step(registers: Registers, machine: Batch) -> None:
        memory, offset = resolve(machine, registers[reference.slot])
        lanes, allocation, use = machine.lanes, memory.allocation, f"memory, in {memory.name}"
        operands = [
            lanes.pick(machine.require(registers[slot], use)).view(computed) for slot in slots
        ]
        offsets = np.array(offset, np.int64).reshape(1, -1)
        _, access = memory.locate(machine, operation.kind, offsets, size, note)
        if memory.races:
            memory.races.synchronize(access, reads=name != "OpAtomicStore")
            memory.races.check(access, memory.name)
        indices = access.addresses[0] // size
        found, cause = np.zeros(machine.size, computed), np.zeros(machine.size, np.int32)
        found[lanes.indices] = _serialize(
            operation, allocation.data.view(computed), indices, operands
        )
        if not memory.initialized and allocation.unknown is not None:
            unknown = allocation.unknown.view(UNSIGNED[size])
            cause[lanes.indices] = _track_unknown(name, unknown, indices, operands) * note
        registers[result] = machine.poison(found.view(dtype), cause)
        if needs_old_value:
            machine.require(registers[result], use)

    emit_access(builder, reference, step, slots, [result])
    return None if name == "OpAtomicStore" else [result]


HANDLERS: dict[str, Handler] = dict.fromkeys(_OPERATIONS, _atomic)
