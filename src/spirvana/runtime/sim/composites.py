"""Instructions that select and rearrange components."""

from collections.abc import Sequence

import numpy as np

from spirvana.binary import Instruction
from spirvana.runtime.sim.builder import Handler, Slots, StepBuilder
from spirvana.runtime.sim.componentwise import ComponentRule, apply
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.values import (
    Array,
    Component,
    Fault,
    Pointer,
    Poisoned,
    Registers,
    choose,
    split,
)

_NO_COMPONENT = 0xFFFFFFFF


def _copy(builder: StepBuilder, instruction: Instruction) -> Slots:
    source = instruction.operands[0]
    if source in builder.references:
        builder.references[instruction.result or 0] = builder.references[source]
    return builder.value(source)


def _undefined(builder: StepBuilder, instruction: Instruction) -> Slots:
    # Optimizers turn the read of an uninitialized variable into OpUndef.
    return builder.undefined(builder.result_type.dtypes, "an uninitialized value is made")


def _construct(builder: StepBuilder, instruction: Instruction) -> Slots:
    type = builder.result_type
    type.check_width()
    slots = [slot for operand in instruction.operands for slot in builder.value(operand)]
    if type.kind == "cooperative matrix" or instruction.name.endswith("ReplicateEXT"):
        return slots * (type.width // len(slots))
    return slots


def _extract(builder: StepBuilder, instruction: Instruction) -> Slots:
    composite = instruction.operands[0]
    slots = builder.value(composite)
    return slots[builder.value_types[composite].locate(instruction.operands[1:])]


def _insert(builder: StepBuilder, instruction: Instruction) -> Slots:
    part, composite = instruction.operands[:2]
    slots = list(builder.value(composite))
    slots[builder.result_type.locate(instruction.operands[2:])] = builder.value(part)
    return slots


def _shuffle(builder: StepBuilder, instruction: Instruction) -> Slots:
    first, second, *indices = instruction.operands
    sources = dict(enumerate([*builder.value(first), *builder.value(second)]))
    if _NO_COMPONENT in indices:
        text = "a shuffle gives the component no source"
        (sources[_NO_COMPONENT],) = builder.undefined([builder.dtype(first)], text)
    return [sources[index] for index in indices]


def _transpose(builder: StepBuilder, instruction: Instruction) -> Slots:
    slots, rows = builder.value(instruction.operands[0]), builder.result_type.count
    return [slot for row in range(rows) for slot in slots[row::rows]]


def select(builder: StepBuilder, conditions: Slots, chosen: Slots, others: Slots) -> Slots:
    """Poison in the operand that is not chosen goes no further."""
    results = builder.temporaries(len(chosen))
    repeats = len(chosen) // len(conditions)
    rows = list(zip(results, [*conditions] * repeats, chosen, others, strict=True))

    def step(registers: Registers, machine: Batch) -> None:
        for result, condition, first, second in rows:
            mask = registers[condition]
            if type(mask) is Poisoned:
                value = choose(mask.data, registers[first], registers[second])
                registers[result] = _taint(machine, value, mask.cause)
            else:
                registers[result] = choose(mask, registers[first], registers[second])

    builder.emit(step, [*conditions, *chosen, *others])
    return results


def _taint(machine: Batch, value: Component, cause: Array) -> Component:
    if type(value) is Pointer:
        return value._replace(offset=_taint(machine, value.offset, cause))
    data, own_cause = split(value)
    return machine.poison(data, np.maximum(own_cause, cause))


def _select(builder: StepBuilder, instruction: Instruction) -> Slots:
    return select(builder, *map(builder.value, instruction.operands))


def _matches(builder: StepBuilder, index: int, vector: Slots) -> Sequence[int]:
    """For each component, whether the index names it."""
    count = len(vector)
    rule = ComponentRule(np.equal, lambda x, _: x >= count, "a vector index is out of bounds")
    positions = [builder.constant(np.uint8(position)) for position in range(count)]
    return apply(builder, rule, builder.value(index), positions)


def _extract_dynamic(builder: StepBuilder, instruction: Instruction) -> Slots:
    vector = builder.value(instruction.operands[0])
    matches = _matches(builder, instruction.operands[1], vector)
    result = vector[:1]
    for match, slot in zip(matches[1:], vector[1:], strict=True):
        result = select(builder, [match], [slot], result)
    return result


def _insert_dynamic(builder: StepBuilder, instruction: Instruction) -> Slots:
    vector, component = map(builder.value, instruction.operands[:2])
    matches = _matches(builder, instruction.operands[2], vector)
    return select(builder, matches, [*component] * len(vector), vector)


def _assume(builder: StepBuilder, instruction: Instruction) -> None:
    condition = builder.scalar(instruction.operands[0])

    def step(registers: Registers, machine: Batch) -> None:
        lane = machine.lanes.find(~machine.require(registers[condition], "an assumption"))
        if lane is not None:
            message = "an assumption is false, so the behaviour is undefined"
            machine.report(Fault(lane, message, "undefined"))

    builder.emit(step, [condition])


HANDLERS: dict[str, Handler] = {
    "OpCopyObject": _copy,
    "OpCopyLogical": _copy,
    "OpExpectKHR": _copy,
    "OpAssumeTrueKHR": _assume,
    "OpUndef": _undefined,
    "OpPoisonKHR": _undefined,
    "OpCompositeConstruct": _construct,
    "OpCompositeConstructReplicateEXT": _construct,
    "OpCompositeExtract": _extract,
    "OpCompositeInsert": _insert,
    "OpVectorShuffle": _shuffle,
    "OpTranspose": _transpose,
    "OpSelect": _select,
    "OpVectorExtractDynamic": _extract_dynamic,
    "OpVectorInsertDynamic": _insert_dynamic,
}
