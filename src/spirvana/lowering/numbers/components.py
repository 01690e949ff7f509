"""Numbers under construction: Python objects whose operators emit SPIR-V.

One object stands for a scalar or for the two to four components of a vector, so an algorithm is
written once for both. `choose(x < 0, -x, x)` emits OpFOrdLessThan, OpFNegate and OpSelect.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from spirvana import ir

if TYPE_CHECKING:
    from spirvana.lowering.numbers.registers import Registers


class Components:
    """One to four numbers of a kind. `parts` hold them: one value, or two for emulated types."""

    __slots__ = ("count", "parts", "registers", "value")

    def __init__(self, registers: Registers, parts: Sequence[ir.Value]) -> None:
        self.registers = registers
        self.parts = tuple(parts)
        self.value = value = parts[0]
        self.count = value.type.shape[0] if isinstance(value.type, ir.VectorType) else 1

    def with_parts(self, parts: Sequence[ir.Value]) -> Self:
        """Numbers of the same kind, held in other values."""
        return type(self)(self.registers, parts)

    def constant(self, number: Any) -> Self:
        """The same kind and count, with `number` in each component."""
        return self.with_parts([self.registers.emitter.constant(self.value.type, number)])

    def lift(self, other: Self | float) -> Self:
        return self.constant(other) if isinstance(other, int | float) else other

    def component(self, index: int) -> Self:
        if self.count == 1:
            return self
        return self.with_parts([self.registers.extract(part, index) for part in self.parts])

    def components(self) -> list[Self]:
        return [self.component(index) for index in range(self.count)]

    def emit(self, name: str, *others: Components) -> Self:
        """Applies the `spirv` op `name`, whose result is of this kind."""
        operands = [self.value, *[other.value for other in others]]
        return self.with_parts([self.registers.emit(name, operands, self.value.type)])

    def test(self, name: str, *others: Components) -> Bool:
        """Applies the `spirv` op `name`, whose result is a truth value for each component."""
        registers = self.registers
        operands = [self.value, *[other.value for other in others]]
        result = registers.emit(name, operands, registers.integer_type(1, self.count))
        return Bool(registers, [result])


class Bool(Components):
    __slots__ = ()

    def __and__(self, other: Bool) -> Bool:
        return self.emit("LogicalAnd", other)

    def __or__(self, other: Bool) -> Bool:
        return self.emit("LogicalOr", other)

    def __xor__(self, other: Bool) -> Bool:
        return self.emit("LogicalNotEqual", other)

    def __invert__(self) -> Bool:
        return self.emit("LogicalNot")

    def __bool__(self) -> bool:
        raise TypeError("this value exists only on the device; use choose()")

    def any(self) -> Bool:
        result, *others = self.components()
        for component in others:
            result |= component
        return result


L = TypeVar("L", bound=Components)


def merge(components: Sequence[L]) -> L:
    """Joins single components."""
    first = components[0]
    if len(components) == 1:
        return first
    columns = zip(*(component.parts for component in components), strict=True)
    return first.with_parts([first.registers.vector(column) for column in columns])


def choose(condition: Bool, if_true: L | float, if_false: L | float) -> L:
    """Selects component by component. One alternative may be a Python number."""
    model: Any = if_true if isinstance(if_true, Components) else if_false
    registers = condition.registers
    known = registers.uniform(condition.value)
    if known is not None:
        result: L = model.lift(if_true if known else if_false)
        return result
    # Before SPIR-V 1.4, a vector needs a vector of conditions.
    if condition.count != model.count:
        condition = merge([condition] * model.count)
    pairs = zip(model.lift(if_true).parts, model.lift(if_false).parts, strict=True)
    result = model.with_parts(
        [registers.emit("Select", [condition.value, a, b], a.type) for a, b in pairs]
    )
    return result


def flatten(numbers: Sequence[Components]) -> list[ir.Value]:
    return [part for number in numbers for part in number.parts]


def unflatten(models: Sequence[L], values: Sequence[ir.Value]) -> list[L]:
    remaining = iter(values)
    return [model.with_parts([next(remaining) for _ in model.parts]) for model in models]


def loop(
    state: Sequence[Any], unfinished: Callable[..., Bool], step: Callable[..., Sequence[Components]]
) -> list[Any]:
    """Repeats `step` until every component is finished. It must not change a finished one."""
    results = state[0].registers.emitter.while_(
        flatten(state),
        lambda values: unfinished(*unflatten(state, values)).any().value,
        lambda values: flatten(step(*unflatten(state, values))),
    )
    return unflatten(state, results)


def outline(name: str, function: Callable[..., L], first: L, *others: Components) -> L:
    """Calls `function`, whose result is of the kind of `first`, through one shared `spirv.func`."""
    registers = first.registers
    arguments: list[Components] = [first, *others]
    result = registers.emitter.call_helper(
        name,
        flatten(arguments),
        lambda values: registers.bundle(function(*unflatten(arguments, values)).parts),
    )
    return first.with_parts(registers.unbundle(result))
