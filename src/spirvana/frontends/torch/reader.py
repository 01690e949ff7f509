"""Walks an FX graph, and builds the IR of each node."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils import _pytree as pytree

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import Scalar, Tensor
from spirvana.frontends.torch import tracing
from spirvana.frontends.torch.arrays import as_array, element_of
from spirvana.frontends.torch.context import FunctionContext, MissingOp
from spirvana.frontends.torch.locations import location_of
from spirvana.frontends.torch.rules.call import OpCall
from spirvana.frontends.torch.rules.lookup import find_rule
from spirvana.frontends.torch.symbols import NUMBER_TYPES, SYMBOLIC, SymbolValues

_MOST_NESTED_CALLS = 2
"""A decomposition may call its own op with other arguments, but not for ever."""


def example_of(node: Node) -> Any:
    """What a node gave when it was traced: fake tensors and symbolic numbers."""
    if node.op == "get_attr" and "val" not in node.meta:
        return operator.attrgetter(node.target)(node.graph.owning_module)
    return node.meta.get("val")


class GraphReader:
    """One run of one graph."""

    def __init__(
        self, context: FunctionContext, module: GraphModule, symbols: SymbolValues
    ) -> None:
        self.context = context
        self.builder = context.builder
        self.module = module
        self.symbols = symbols
        self._values: dict[Node, Any] = {}

    def run(self, inputs: Sequence[Any]) -> Any:
        """An input may be a function, which is called if the input is used."""
        graph = self.module.graph
        self._values.update(zip(graph.find_nodes(op="placeholder"), inputs, strict=True))
        is_users_graph = not self.context.decomposing
        for node in graph.nodes:
            if node.op == "placeholder" and callable(self._values[node]) and node.users:
                self._values[node] = self._values[node]()
            elif node.op == "get_attr":
                self._values[node] = self._attribute(node)
            elif node.op.startswith("call_") and self._is_needed(node):
                if is_users_graph:
                    self.builder.location = location_of(node) or self.builder.location
                self._values[node] = self._try(node) if is_users_graph else self._call(node)
        return map_arg(graph.output_node().args[0], self.value)

    def run_branch(self, module: GraphModule, inputs: Sequence[Any]) -> list[Any]:
        """Runs a graph that is an argument of an op such as `cond`."""
        symbols = SymbolValues(self.builder, self.symbols.values)
        for node, value in zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True):
            learn_sizes(symbols, example_of(node), value)
        return list(pytree.tree_leaves(GraphReader(self.context, module, symbols).run(inputs)))

    def value(self, node: Node) -> Any:
        """Arithmetic on sizes is evaluated where it is used, from its simplified expression."""
        if node in self._values:
            return self._values[node]
        example = example_of(node)
        return (
            self.symbols.evaluate(example.node.expr) if isinstance(example, SYMBOLIC) else example
        )

    def _is_needed(self, node: Node) -> bool:
        example = example_of(node)
        if isinstance(example, SYMBOLIC):
            return not self.symbols.knows(example.node.expr)
        if isinstance(example, bool | int | float):
            return False
        return bool(node.users) or example is None or node in self.context.twins

    def _attribute(self, node: Node) -> Any:
        found = operator.attrgetter(node.target)(self.module)
        if not isinstance(found, torch.Tensor):
            return found
        return self.builder.constant(as_array(found))

    def _try(self, node: Node) -> Any:
        """Goes on after a missing op, so that all of them can be named at once."""
        context = self.context
        context.calling.append(node)
        try:
            return self._call(node)
        except ir.LocatedError:
            raise
        except UnsupportedError as error:
            context.missing.append(
                MissingOp(node, self.builder.location, str(error), context.calling[0])
            )
            return pytree.tree_map(self._stand_in, example_of(node))
        except InvalidError as error:
            raise ir.InvalidIRError(self.builder.location, f"{node.target}: {error}") from None
        finally:
            context.calling.pop()

    def _stand_in(self, example: Any) -> Any:
        numbers = example.shape if isinstance(example, torch.Tensor) else [example]
        for number in numbers:
            if isinstance(number, SYMBOLIC):
                unknown = self.builder.scalar(0, NUMBER_TYPES[type(number)])
                for symbol in number.node.expr.free_symbols:
                    self.symbols.values.setdefault(symbol, unknown)
        if not isinstance(example, torch.Tensor):
            return example
        try:
            return tensors.empty(
                self.builder, self.symbols.shape(example), element_of(example.dtype)
            )
        except UnsupportedError:
            return _Unrepresentable()

    def _call(self, node: Node) -> Any:
        args, kwargs = map_arg((node.args, node.kwargs), self.value)
        if node.target is operator.getitem:
            return args[0][args[1]]
        if any(isinstance(argument, _Unrepresentable) for argument in args):
            raise UnsupportedError("for the type of its input")
        op = self.context.twins.get(node, node.target)
        rule, refusal = find_rule(op), f"it needs {op}" if self.context.decomposing else ""
        if rule:
            try:
                return self._conform(rule(OpCall(self, node, args, kwargs)), example_of(node))
            except UnsupportedError as error:
                refusal = str(error)
        decomposition = tracing.decomposition_of(op)
        if not decomposition or self.context.decomposing.count(op) >= _MOST_NESTED_CALLS:
            raise UnsupportedError(refusal)
        if _factorizes_transpose(op, node):
            args = (tensors.move_axis(args[0], args[0].rank - 1, args[0].rank - 2),)
        result = self._decompose(op, node, decomposition, (args, kwargs))
        for user in node.users:
            # A decomposition may hand on a result that is absent, as long as nothing reads it.
            readers = [x for x in user.users if x.op != "output" or not self.context.decomposing]
            is_item = user.target is operator.getitem and readers
            if is_item and result[user.args[1]] is None and example_of(user) is not None:
                raise UnsupportedError(f"where its result {user.args[1]} is used")
        return self._conform(result, example_of(node))

    def _decompose(
        self, op: Any, node: Node, decomposition: Callable[..., Any], arguments: Any
    ) -> Any:
        context, examples = self.context, map_arg((node.args, node.kwargs), example_of)
        key = tracing.call_key(op, examples)
        if key not in context.traces:
            context.traces[key] = tracing.trace(decomposition, *examples)
        trace = context.traces[key]
        values = {own: self.symbols.evaluate(outer) for own, outer in trace.symbols.items()}
        symbols = SymbolValues(self.builder, values)
        symbols.origins = {
            own: outer.xreplace(self.symbols.origins) for own, outer in trace.symbols.items()
        }
        for guard in filter(symbols.knows, trace.guards):
            if not context.check_guard(guard.xreplace(symbols.origins)):
                message = f"{node.target} at {self.builder.location} was decomposed for other sizes"
                self.builder.require(symbols.evaluate(guard), message)
        pairs = zip(pytree.tree_leaves(arguments), pytree.tree_leaves(examples), strict=True)
        inputs = [value for value, example in pairs if tracing.is_input(example)]
        context.decomposing.append(op)
        try:
            results = GraphReader(context, trace.module, symbols).run(inputs)
        finally:
            context.decomposing.pop()
        return pytree.tree_unflatten(results, trace.structure)

    def _conform(self, result: Any, example: Any) -> Any:
        """Gives a result the dtype and the dimensions of size 1 that PyTorch says it has."""
        if isinstance(example, list | tuple):
            return [self._conform(*pair) for pair in zip(result, example, strict=True)]
        if isinstance(example, SYMBOLIC):
            self.symbols.learn(example, result)
        if not isinstance(example, torch.Tensor):
            return result
        if example.layout is not torch.strided:
            raise UnsupportedError("its result is sparse")
        if result is None:
            return None
        if result.rank == example.ndim:
            learn_sizes(self.symbols, example, result)
        shape, element = self.symbols.shape(example), element_of(example.dtype)
        if 0 in shape:
            return tensors.empty(self.builder, shape, element)
        both = (*shape, *result.shape)
        proper = [[size for size in sizes if size != 1] for sizes in (shape, result.shape)]
        if not any(isinstance(size, Scalar) for size in both) and proper[0] != proper[1]:
            raise UnsupportedError(f"PyTorch expects the shape {shape}, not that of {result}")
        return tensors.reshape(tensors.cast(result, element), shape)


def _factorizes_transpose(op: Any, node: Node) -> bool:
    """A determinant's gradient expects the factors of the transpose where PyTorch gives those."""
    if op not in (torch.ops.aten._linalg_det.default, torch.ops.aten._linalg_slogdet.default):
        return False
    matrix = example_of(node.args[0])
    return bool(matrix.is_contiguous() and not matrix.is_complex())


class _Unrepresentable:
    """Stands in for the result of a missing op, whose dtype is missing too."""


def learn_sizes(symbols: SymbolValues, example: Any, value: Any) -> None:
    if isinstance(example, SYMBOLIC):
        symbols.learn(example, value)
    elif isinstance(example, torch.Tensor) and isinstance(value, Tensor):
        for number, size in zip(example.shape, value.shape, strict=True):
            if not isinstance(number, int):
                symbols.learn(number, size)
