"""`If`, `Loop` and `Scan`. They run on the host, and launch their bodies' kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node, axis_in
from spirvana.frontends.onnx.values import Known, Value, known_sizes, note_nonnegative, reshaped
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor

OPS = Table()

_MOST_UNROLLED = 1024
_TRUE = Known(np.array(True))

Step = Callable[[Size, Sequence[Value]], Sequence[Value]]
"""From a step's number and the state: whether to go on, the next state, and the step's outputs."""


def _tensors(node: Node, values: Sequence[Value]) -> list[Tensor]:
    arrays = [value for value in values if isinstance(value, Known | Tensor)]
    if len(arrays) < len(values):
        raise UnsupportedError("a sequence or optional cannot depend on a condition at run time")
    return [node.scope.model.tensor(array) for array in arrays]


def _flag(node: Node, value: Value) -> Any:
    """A boolean as a Python one if it is constant, and else as a scalar on the host."""
    if isinstance(value, Known):
        return value.array.item()
    return tb.reshape(_tensors(node, [value])[0], [])[()]


def _rehearsed(
    node: Node, build: Callable[[], Sequence[Value]]
) -> tuple[Sequence[Value], ir.Block]:
    """Builds into a block that is thrown away, to learn the types of the results."""
    block = ir.Block()
    with node.builder.inside(block):
        results = build()
    for op in reversed(block.ops):
        op.erase()
    return results, block


@OPS.enter("If")
def _if(node: Node) -> tuple[Value, ...]:
    def branch(name: str) -> list[Value]:
        return node.scope.run_subgraph(node[name], [])

    condition = _flag(node, node.array(0))
    if isinstance(condition, Scalar):
        try:
            return tuple(
                tb.conditional(
                    condition,
                    lambda: _tensors(node, branch("then_branch")),
                    lambda: _tensors(node, branch("else_branch")),
                )
            )
        except (InvalidError, UnsupportedError):
            # The branches may differ in rank, or the one that is not taken may not fit the inputs.
            node.scope.model.ask_for(node.array(0))
            raise
    return tuple(branch("then_branch" if condition else "else_branch"))


class _Repetition:
    """A loop with a state, whose steps' outputs are stacked."""

    def __init__(self, node: Node, step: Step, state: Sequence[Value]) -> None:
        self._node, self._builder, self._step = node, node.builder, step
        self._state = _tensors(node, state)
        self._rehearse()

    def _run_step(self, number: Size, state: Sequence[Tensor]) -> Sequence[Value]:
        for tensor in state:
            self._node.scope.model.origins[tensor] = frozenset([""])
        note_nonnegative([number])
        return self._step(number, state)

    def _rehearse(self) -> None:
        """Makes the sizes dynamic that a step changes, and finds the shapes of its outputs."""

        def once() -> Sequence[Value]:
            builder, block = self._builder, self._builder.ops.block
            number = builder.wrap_scalar(block.add_argument(ir.INDEX))
            state = [builder.wrap(block.add_argument(x.value.type), x.element) for x in self._state]
            return self._run_step(number, state)

        while True:
            (goes_on, *results), block = _rehearsed(self._node, once)
            arrays: list[Any] = results
            if any(not isinstance(each, Known | Tensor) for each in arrays):
                raise UnsupportedError("a loop's body must give tensors")
            looser = [self._loosened(*pair) for pair in zip(self._state, arrays, strict=False)]
            if all(a is b for a, b in zip(looser, self._state, strict=True)):
                break
            self._state = looser
        self.never_stops = isinstance(goes_on, Known) and goes_on.array.item() is True
        self._outputs = arrays[len(self._state) :]
        dynamic = [n.value for x in self._outputs for n in x.shape if isinstance(n, Scalar)]
        # What the rehearsal made has been erased, or is an argument of its block.
        self._has_outer_sizes = all(n.op.block if n.op else n.owner is not block for n in dynamic)

    def _loosened(self, first: Tensor, following: Any) -> Tensor:
        if first.rank != following.rank or first.element is not following.element:
            raise UnsupportedError("a step must keep the rank and element type of its state")
        pairs = enumerate(zip(first.shape, following.shape, strict=True))
        changing = [axis for axis, (old, new) in pairs if isinstance(old, int) and old != new]
        return tb.loosen(first, changing) if changing else first

    def counted(self, steps: Size) -> list[Tensor]:
        """The last state and the stacked outputs, after that many steps."""
        if not self._has_outer_sizes:
            return self.conditional(steps, True)
        count = len(self._state)

        def body(number: Scalar, *carried: Tensor) -> list[Tensor]:
            results = _tensors(self._node, self._run_step(number, carried[:count])[1:])
            stacks = [
                tb.insert_slice(stack, tb.unsqueeze(item, 0), [number, *[0] * item.rank])
                for stack, item in zip(carried[count:], results[count:], strict=True)
            ]
            return results[:count] + stacks

        stacks = [tb.full(self._builder, [steps, *x.shape], 0, x.element) for x in self._outputs]
        first = self._state + stacks
        return tb.for_loop(steps, first, body) if first else []

    def conditional(self, most: Any, first_condition: Any) -> list[Tensor]:
        """As `counted`, while the condition holds. `most` may be None."""
        builder, count = self._builder, len(self._state)

        def goes_on(number: Scalar, condition: Scalar, *_: Tensor) -> Any:
            return condition if most is None else condition & (number < most)

        def body(number: Scalar, _: Scalar, *carried: Tensor) -> list[Any]:
            condition, *values = self._run_step(number, carried[:count])
            results = _tensors(self._node, values)
            stacks = [
                tb.concatenate([tb.reshape(stack, [number, *item.shape]), tb.unsqueeze(item, 0)], 0)
                for stack, item in zip(carried[count:], results[count:], strict=True)
            ]
            flag = builder.scalar(_flag(self._node, condition), ir.I1)
            return [number + 1, flag, *results[:count], *stacks]

        stacks = []
        for output in self._outputs:
            shape = [0, *(size if isinstance(size, int) else 0 for size in output.shape)]
            dynamic = [a for a, size in enumerate(output.shape, 1) if isinstance(size, Scalar)]
            stacks.append(tb.loosen(tb.empty(builder, shape, output.element), [0, *dynamic]))
        counters = [builder.scalar(0, ir.INDEX), builder.scalar(first_condition, ir.I1)]
        return tb.while_loop([*counters, *self._state, *stacks], goes_on, body)[2:]


@OPS.enter("Loop")
def _loop(node: Node) -> tuple[Value, ...]:
    def step(number: Size, state: Sequence[Value]) -> Sequence[Value]:
        # A step runs only while the condition holds.
        inputs = [reshaped(known_sizes([number]), []), _TRUE, *state]
        goes_on, *results = node.scope.run_subgraph(node["body"], inputs)
        return [goes_on if node.has(1) else _TRUE, *results]

    state = node.inputs[2:]
    if not node.has(0) and not node.has(1):
        raise InvalidError("a loop with neither a count nor a condition never ends")
    if any(value is None or isinstance(value, list) for value in state):
        return _unrolled(node, step, state)
    condition = _flag(node, node.array(1)) if node.has(1) else True
    most = None
    if node.has(0):
        given = node.array(0)
        most = given.array.item() if isinstance(given, Known) else node.scalar(0)[()]
        most = tb.clamp(most, 0, 2**31 - 1)
        most = most.to(ir.INDEX) if isinstance(most, Scalar) else most
    repetition = _Repetition(node, step, state)
    if repetition.never_stops and most is not None:
        return tuple(repetition.counted(tb.select(condition, most, 0)))
    return tuple(repetition.conditional(most, condition))


def _unrolled(node: Node, step: Step, state: Sequence[Value]) -> tuple[Value, ...]:
    """A sequence has a fixed length here, so a loop that carries one is written out."""
    steps = node.constant(0).item() if node.has(0) else _MOST_UNROLLED + 1
    goes_on: Value = Known(node.constant(1)) if node.has(1) else _TRUE
    count, outputs = len(state), []
    for number in range(steps):
        if not (isinstance(goes_on, Known) and goes_on.is_constant) or number == _MOST_UNROLLED:
            node.scope.model.ask_for(goes_on)
            raise UnsupportedError("a loop over a sequence needs a small and constant count")
        if not goes_on.array.item():
            break
        goes_on, *results = step(number, state)
        state = results[:count]
        outputs.append(_tensors(node, results[count:]))
    return *state, *(tb.stack(items, 0) for items in zip(*outputs, strict=True))


@OPS.enter("Scan")
def _scan(node: Node) -> tuple[Tensor, ...]:
    if node.version < 9:
        return _batched_scan(node)
    return tuple(_scan_of(node, node.tensors, node.get("scan_input_directions")))


def _scan_of(
    node: Node, inputs: Sequence[Tensor], directions: Sequence[int] | None
) -> list[Tensor]:
    scanned = node["num_scan_inputs"]
    count = len(inputs) - scanned
    rows = []
    for position, tensor in enumerate(inputs[count:]):
        axis = axis_in((node.get("scan_input_axes") or [0] * scanned)[position], tensor.rank)
        is_backward = directions and directions[position]
        rows.append(tb.flip(tb.move_axis(tensor, axis, 0), [0] if is_backward else []))
    steps = rows[0].shape[0]
    for tensor in rows:
        steps = node.builder.same_size(steps, tensor.shape[0], "inputs must be equally long")

    def step(number: Size, state: Sequence[Value]) -> Sequence[Value]:
        items = [tb.reshape(tb.narrow(x, 0, number, 1), x.shape[1:]) for x in rows]
        node.scope.model.origins.update(dict.fromkeys(items, frozenset([""])))
        return [_TRUE, *node.scope.run_subgraph(node["body"], [*state, *items])]

    results = _Repetition(node, step, inputs[:count]).counted(steps)
    zeros = [0] * (len(results) - count)
    axes, backward = (node.get(f"scan_output_{name}") or zeros for name in ("axes", "directions"))
    stacks = [
        tb.move_axis(tb.flip(stack, [0] if is_backward else []), 0, axis_in(axis, stack.rank))
        for stack, axis, is_backward in zip(results[count:], axes, backward, strict=True)
    ]
    return results[:count] + stacks


def _batched_scan(node: Node) -> tuple[Tensor, ...]:
    """In operator set 8 every tensor has a batch in front."""
    if node.has(0):
        raise UnsupportedError("'sequence_lens' is not supported")
    inputs = _tensors(node, node.inputs[1:])
    results = []
    for member in range(node.static(inputs[0].shape[:1])[0]):
        items = [tb.reshape(tb.narrow(x, 0, member, 1), x.shape[1:]) for x in inputs]
        results.append(_scan_of(node, items, node.get("directions")))
    return tuple(tb.stack(parts, 0) for parts in zip(*results, strict=True))
