"""Applies a NumPy function to each component, and tracks where the result is undefined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spirvana.binary import Instruction
from spirvana.runtime.sim.builder import Slots, StepBuilder
from spirvana.runtime.sim.machine import Batch, Step
from spirvana.runtime.sim.values import DEFINED, Array, Component, Poisoned, Registers, split


@dataclass(frozen=True)
class ComponentRule:
    """An operation on scalar components, and the handler of its instruction.

    `undefined` takes the same operands as `compute`, and `reason` describes them where it holds.
    `decides` tells where one operand fixes the result whatever the others are, as 0 does in a
    bitwise and.
    """

    compute: Callable[..., Array]
    undefined: Callable[..., Array] | None = None
    reason: str = ""
    decides: Callable[[Array], Array] | None = None

    def __call__(self, builder: StepBuilder, instruction: Instruction) -> Slots:
        return apply(builder, self, *map(builder.value, instruction.operands))


def apply(
    builder: StepBuilder, rule: ComponentRule | Callable[..., Array], *operands: Slots
) -> Slots:
    """Emits a rule on operands of one length. An operand of one component serves for all."""
    if not isinstance(rule, ComponentRule):
        rule = ComponentRule(rule)
    count = max(map(len, operands))
    results = builder.temporaries(count)
    columns = [slots if len(slots) == count else [*slots] * count for slots in operands]
    rows = list(zip(results, *columns, strict=True))
    reason = builder.note(rule.reason) if rule.undefined else DEFINED
    make_step = _checked if rule.undefined else _UNCHECKED.get(len(operands), _checked)
    builder.emit(make_step(rule, reason, rows), [slot for slots in operands for slot in slots])
    return results


def _evaluate(
    rule: ComponentRule, reason: Array, machine: Batch, *operands: Component
) -> Component:
    cause: Array = DEFINED
    if Poisoned in map(type, operands):
        operands, causes = zip(*map(split, operands), strict=True)
        for each in causes:
            cause = np.maximum(cause, each)
        if rule.decides:
            for data, each in zip(operands, causes, strict=True):
                cause = cause * ~(rule.decides(data) & (each == 0))
    if rule.undefined:
        undefined = rule.undefined(*operands)
        if np.count_nonzero(undefined):
            cause = np.where(cause, cause, undefined * reason)
    result = rule.compute(*operands)
    return result if cause is DEFINED else machine.poison(result, cause)


def _checked(rule: ComponentRule, reason: Array, rows: Sequence[Slots]) -> Step:
    def step(registers: Registers, machine: Batch) -> None:
        for result, *slots in rows:
            operands = [registers[slot] for slot in slots]
            registers[result] = _evaluate(rule, reason, machine, *operands)

    return step


# Sums, products and FMAs are most of what runs, so their common case has no call of ours in it.


def _binary(rule: ComponentRule, reason: Array, rows: Sequence[Slots]) -> Step:
    compute = rule.compute

    def step(registers: Registers, machine: Batch) -> None:
        for result, first, second in rows:
            x, y = registers[first], registers[second]
            if type(x) is Poisoned or type(y) is Poisoned:
                registers[result] = _evaluate(rule, reason, machine, x, y)
            else:
                registers[result] = compute(x, y)

    return step


def _ternary(rule: ComponentRule, reason: Array, rows: Sequence[Slots]) -> Step:
    compute = rule.compute

    def step(registers: Registers, machine: Batch) -> None:
        for result, first, second, third in rows:
            x, y, z = registers[first], registers[second], registers[third]
            if type(x) is Poisoned or type(y) is Poisoned or type(z) is Poisoned:
                registers[result] = _evaluate(rule, reason, machine, x, y, z)
            else:
                registers[result] = compute(x, y, z)

    return step


_UNCHECKED = {2: _binary, 3: _ternary}


def fold(
    builder: StepBuilder, rule: ComponentRule | Callable[..., Array], terms: Sequence[Slots]
) -> Slots:
    """Combines the terms from left to right."""
    total = terms[0]
    for term in terms[1:]:
        total = apply(builder, rule, total, term)
    return total


def each(slots: Slots) -> list[Slots]:
    """Every component as an operand of its own."""
    return [[slot] for slot in slots]
