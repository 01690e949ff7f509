"""`RNN`, `GRU` and `LSTM`: one product for all the inputs, then a loop over time on the host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from spirvana.errors import InvalidError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node
from spirvana.frontends.onnx.ops.elementwise import ACTIVATIONS
from spirvana.frontends.onnx.ops.shapes import reverse_sequences
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, function, select

OPS = Table()

Activation = Callable[[Scalar], Any]

_FORMULAS = {name.lower(): entry for name, entry in ACTIVATIONS.items()} | {
    "relu": (lambda x: tb.maximum(x, 0), {}),
    "tanh": (lambda x: function("tanh", x), {}),
    "affine": (lambda x, a, b: a * x + b, {"alpha": 1.0, "beta": 0.0}),
    "scaledtanh": (lambda x, a, b: a * function("tanh", b * x), {"alpha": 1.0, "beta": 1.0}),
}
_DEFAULTS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}


def _activations(node: Node, directions: int) -> Iterator[Activation]:
    """Those of the first direction, then of the second. Each takes the next alpha that it needs."""
    numbers = {name: iter(node.get(f"activation_{name}", [])) for name in ("alpha", "beta")}
    for name in node.get("activations") or _DEFAULTS[node.op_type] * directions:
        if name.lower() not in _FORMULAS:
            raise InvalidError(f"'{name}' is no activation")
        formula, defaults = _FORMULAS[name.lower()]
        given = [next(numbers.get(key, iter(())), default) for key, default in defaults.items()]
        yield lambda x, formula=formula, given=given: formula(x, *given)  # type: ignore[misc]


class _Cell:
    """The weights of one direction. A step takes the products of its input, and the state."""

    def __init__(self, node: Node, direction: int, activations: Sequence[Activation]) -> None:
        self._node, self._direction, self._activations = node, direction, activations
        self.weights, self._recurrent = self._own(1), self._own(2)
        self.width = self._recurrent.shape[1]
        rows, wide = self._recurrent.shape[0], self._recurrent.element
        biases = self._own(3) if node.has(3) else tb.full(node.builder, [2 * rows], 0, wide)
        self.bias, self._recurrent_bias = (tb.narrow(biases, 0, at, rows) for at in (0, rows))

    def _own(self, position: int) -> Tensor:
        both = self._node.tensor(position)
        own = tb.reshape(tb.narrow(both, 0, self._direction, 1), both.shape[1:])
        return tb.cast(own, tb.widened(own.element))

    def _gates(self, tensor: Tensor, count: int) -> list[Tensor]:
        axis = tensor.rank - 1
        return [tb.narrow(tensor, axis, gate * self.width, self.width) for gate in range(count)]

    def _feedback(self, hidden: Tensor, first: int, count: int) -> list[Tensor]:
        """The products of the hidden state for some gates, with their biases."""
        start, rows = first * self.width, count * self.width
        weights, bias = (
            tb.narrow(x, 0, start, rows) for x in (self._recurrent, self._recurrent_bias)
        )
        products = tb.contract(hidden, "bk", weights, "gk", "bg")
        return self._gates(tb.elementwise(lambda x, y: x + y, products, bias), count)

    def _activate(self, which: int, x: Scalar) -> Any:
        limit = self._node.get("clip")
        return self._activations[which](x if limit is None else tb.clamp(x, -limit, limit))

    def rnn(self, given: Tensor, hidden: Tensor) -> list[Tensor]:
        (fed,) = self._feedback(hidden, 0, 1)
        return [tb.elementwise(lambda x, y: self._activate(0, x + y), given, fed)]

    def gru(self, given: Tensor, hidden: Tensor) -> list[Tensor]:
        is_linear_first = self._node.get("linear_before_reset")
        inputs, fed = self._gates(given, 3), self._feedback(hidden, 0, 3 if is_linear_first else 2)
        update, reset = (
            tb.elementwise(lambda x, y: self._activate(0, x + y), inputs[gate], fed[gate])
            for gate in range(2)
        )
        if is_linear_first:
            recalled = tb.elementwise(lambda r, x: r * x, reset, fed[2])
        else:
            (recalled,) = self._feedback(tb.elementwise(lambda r, h: r * h, reset, hidden), 2, 1)

        def blend(z: Scalar, x: Scalar, y: Scalar, old: Scalar) -> Any:
            return (1 - z) * self._activate(1, x + y) + z * old

        return [tb.elementwise(blend, update, inputs[2], recalled, hidden)]

    def lstm(self, given: Tensor, hidden: Tensor, memory: Tensor) -> list[Tensor]:
        pairs = zip(self._gates(given, 4), self._feedback(hidden, 0, 4), strict=True)
        entry, output, forget, cell = (tb.elementwise(lambda x, y: x + y, *pair) for pair in pairs)
        peepholes = self._gates(self._own(7), 3) if self._node.has(7) else [None] * 3

        def gate(x: Scalar, peephole: Scalar | None, seen: Scalar) -> Any:
            return self._activate(0, x if peephole is None else x + peephole * seen)

        def remember(i: Scalar, f: Scalar, c: Scalar, old: Scalar, *holes: Scalar | None) -> Any:
            admitted = gate(i, holes[0], old)
            kept = 1 - admitted if self._node["input_forget"] else gate(f, holes[1], old)
            return kept * old + admitted * self._activate(1, c)

        def show(o: Scalar, peephole: Scalar | None, new: Scalar) -> Any:
            return gate(o, peephole, new) * self._activations[2](new)

        memory = tb.elementwise(remember, entry, forget, cell, memory, peepholes[0], peepholes[2])
        return [tb.elementwise(show, output, peepholes[1], memory), memory]


def _run(
    node: Node, cell: _Cell, inputs: Tensor, first: list[Tensor], lengths: Tensor | None
) -> list[Tensor]:
    """Forward over (time, batch, features). Gives all hidden states, and then the last state."""
    steps, batch, _ = inputs.shape
    products = tb.contract(inputs, "tbk", cell.weights, "gk", "tbg")
    products = tb.elementwise(lambda x, y: x + y, products, cell.bias)
    advance = getattr(cell, node.op_type.lower())

    def step(time: Scalar, history: Tensor, *state: Tensor) -> list[Tensor]:
        following = advance(tb.reshape(tb.narrow(products, 0, time, 1), products.shape[1:]), *state)
        shown = following[0]
        if lengths is not None:
            lasts = tb.elementwise(lambda n: n > time, tb.unsqueeze(lengths, 1))
            shown = tb.elementwise(select, lasts, shown, 0)
            following = [
                tb.elementwise(select, lasts, *each) for each in zip(following, state, strict=True)
            ]
        return [tb.insert_slice(history, tb.unsqueeze(shown, 0), [time, 0, 0]), *following]

    history = tb.full(node.builder, [steps, batch, cell.width], 0, products.element)
    results = tb.for_loop(steps, [history, *first], step)
    return [tb.reshape(x, model.shape) for x, model in zip(results, [history, *first], strict=True)]


@OPS.enter("RNN GRU LSTM")
def _recurrent(node: Node) -> tuple[Tensor, ...]:
    def time_first(position: int) -> Tensor:
        tensor = tb.cast(node.tensor(position), wide)
        return tb.transpose(tensor, [1, 0, 2]) if node.get("layout") else tensor

    def mirrored(tensor: Tensor) -> Tensor:
        return tb.flip(tensor, [0]) if lengths is None else reverse_sequences(tensor, lengths, 0, 1)

    element, lengths = node.array(0).element, node.optional(4)
    wide, kind = tb.widened(element), node.choice("direction", "forward reverse bidirectional")
    backward = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[kind]
    activations, count = list(_activations(node, len(backward))), len(_DEFAULTS[node.op_type])
    inputs, runs = time_first(0), []
    lengths = lengths and tb.reshape(lengths, inputs.shape[1:2])
    for direction, is_backward in enumerate(backward):
        cell = _Cell(node, direction, activations[direction * count :])
        shape = [inputs.shape[1], cell.width]
        first = [
            tb.reshape(tb.narrow(time_first(position), 0, direction, 1), shape)
            if node.has(position)
            else tb.full(node.builder, shape, 0, wide)
            for position in ((5, 6) if node.op_type == "LSTM" else (5,))
        ]
        history, *last = _run(
            node, cell, mirrored(inputs) if is_backward else inputs, first, lengths
        )
        runs.append([mirrored(history) if is_backward else history, *last])
    histories, *states = zip(*runs, strict=True)
    results = [tb.stack(histories, 1), *(tb.stack(each, 0) for each in states)]
    if node.get("layout"):
        results = [tb.move_axis(result, result.rank - 2, 0) for result in results]
    return tuple(tb.cast(result, element) for result in results)
