"""Walks graphs, subgraphs and function bodies, and has each node translated."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.diagnostics import located
from spirvana.frontends.onnx import files, folding, schemas
from spirvana.frontends.onnx.node import Node
from spirvana.frontends.onnx.values import Array, Initializer, Known, Value, as_stored
from spirvana.frontends.tables import Translator
from spirvana.frontends.tensors import Tensor, TensorBuilder

_MOST_NESTED_FUNCTIONS = 64


class MissingKnowledge(Exception):
    """The translation can go on only with the values of these inputs, or with all shapes."""

    def __init__(self, location: ir.Location, names: frozenset[str] = frozenset()) -> None:
        self.location = location
        self.names = names


class Model:
    """What all graphs of a model share."""

    def __init__(
        self, proto: onnx.ModelProto, path: str | None, ops: Mapping[str, Translator]
    ) -> None:
        self.ops = ops
        self.weights: dict[str, NDArray[Any]] = {}
        """The main graph's initializers. Programs for other inputs share them."""
        self.initializers: list[Initializer] = []
        self.prefers_dynamic = False
        """Whether sizes that inputs give are read at run time, rather than compiled in."""
        self.path = path
        self.name = path or "<ModelProto>"
        self.builder = TensorBuilder(location=ir.Location(ir.Source(self.name)))
        self._entry = self.builder.ops.block
        self.functions = {
            (schemas.domain_of(each), each.name, each.overload): each for each in proto.functions
        }
        self.input_sizes: set[tb.Scalar] = set()
        """The dynamic sizes of the inputs."""
        self.small_inputs: set[str] = set()
        """The inputs that are small enough to compile for each of their values."""
        self.origins: dict[Tensor, frozenset[str]] = {}
        """The inputs whose elements a tensor depends on. "" stands for the steps of a loop."""

    def function_for(self, node: onnx.NodeProto) -> onnx.FunctionProto | None:
        return self.functions.get((schemas.domain_of(node), node.op_type, node.overload))

    def tensor(self, value: Array) -> Tensor:
        if isinstance(value, Tensor):
            return value
        if value.initializer and value.initializer.is_buffer:
            weight = tb.cast(self._weight(value.initializer), value.element)
            return weight if value is value.initializer.value else tb.reshape(weight, value.shape)
        builder, array = self.builder, value.array
        if not value.is_constant:
            flat = tb.from_scalars(builder, array.ravel().tolist(), value.element)
            return tb.reshape(flat, value.shape)
        array = as_stored(array, value.element)
        if value.is_small:
            return tb.cast(builder.constant(array), value.element)
        if value.weight is None:
            with builder.ops.inside(self._entry, self._entry.first):
                value.weight = builder.weight(value.name or "constant", array)
        return tb.cast(value.weight, value.element)

    def _weight(self, initializer: Initializer) -> Tensor:
        if initializer.weight is None:
            with self.builder.ops.inside(self._entry, self._entry.first):
                initializer.weight = self.builder.parameter(initializer.name, initializer.stored)
        return initializer.weight

    def add_initializer(self, name: str, array: NDArray[Any]) -> Known:
        self.initializers.append(Initializer(name, array))
        return self.initializers[-1].value

    def finish(self, results: Sequence[Tensor]) -> ir.Operation:
        for initializer in self.initializers:
            if initializer.was_read:
                self.builder.build_in(initializer.name, initializer.stored)
        return self.builder.finish(results)

    def origins_of(self, values: Iterable[Value]) -> frozenset[str]:
        found = frozenset[str]()
        for value in values:
            if isinstance(value, list):
                found |= self.origins_of(value)
            elif isinstance(value, Tensor):
                found |= self.origins.get(value, frozenset())
        return found

    def ask_for(self, value: Value) -> None:
        """Returns only if knowing more of the inputs cannot make `value` a constant."""
        origins = self.origins_of([value])
        if origins and origins <= self.small_inputs:
            raise MissingKnowledge(self.builder.location, origins)
        if not origins and value is not None:
            self.ask_for_shapes()

    def wish_for(self, value: Value) -> None:
        """As `ask_for`, where a value that is known only at run time would do too."""
        if self.origins_of([value]) and not self.prefers_dynamic:
            self.ask_for(value)

    def ask_for_shapes(self) -> None:
        if self.input_sizes:
            raise MissingKnowledge(self.builder.location)


class GraphScope:
    """The names of one graph or function body."""

    def __init__(
        self,
        model: Model,
        versions: Mapping[str, int],
        outer: GraphScope | None = None,
        callers: tuple[str, ...] = (),
    ) -> None:
        self.model = model
        self.versions = versions
        self.values: dict[str, Value] = {}
        self._outer = outer
        self._callers = callers
        self.is_subgraph = outer is not None
        self._arguments: Mapping[str, onnx.AttributeProto] = outer._arguments if outer else {}
        self.captured: list[Value] = []
        """What subgraphs of the node at hand have read from here and from further out."""

    def lookup(self, name: str) -> Value:
        if name in self.values:
            return self.values[name]
        if self._outer is None:
            raise InvalidError(f"'{name}' is no input, initializer or output of an earlier node")
        self._outer.captured.append(self._outer.lookup(name))
        return self._outer.captured[-1]

    def _define(self, name: str, value: Value) -> None:
        if name in self.values:
            raise InvalidError(f"'{name}' is defined twice")
        self.values[name] = value

    def run_graph(self, graph: onnx.GraphProto, inputs: Sequence[Value]) -> list[Value]:
        """`inputs` are for those of the graph's inputs that have no initializer."""
        arrays = {} if self._outer else self.model.weights
        for tensor in graph.initializer:
            if tensor.name not in arrays:
                arrays[tensor.name] = files.array_of(tensor, self.model.path)
            self._define(tensor.name, self.model.add_initializer(tensor.name, arrays[tensor.name]))
        for sparse in graph.sparse_initializer:
            name, array = sparse.values.name, files.sparse_array_of(sparse, self.model.path)
            self._define(name, self.model.add_initializer(name, array))
        names = [each.name for each in graph.input if each.name not in self.values]
        if len(names) != len(inputs):
            raise InvalidError(f"'{graph.name}' has {len(names)} inputs, but gets {len(inputs)}")
        for name, value in zip(names, inputs, strict=True):
            self._define(name, value)
        self._run_nodes(graph.node)
        return [self.lookup(output.name) for output in graph.output]

    def run_subgraph(self, graph: onnx.GraphProto, inputs: Sequence[Value]) -> list[Value]:
        return GraphScope(self.model, self.versions, self, self._callers).run_graph(graph, inputs)

    def _run_nodes(self, nodes: Sequence[onnx.NodeProto]) -> None:
        builder = self.model.builder
        outer_location = builder.location
        for proto in nodes:
            name = proto.name or next(iter(proto.output), "")
            label = f"node '{name}' ({proto.op_type})"
            place = " in ".join([label, *self._callers[::-1]])
            builder.location = location = ir.Location(ir.Source(f"{self.model.name}: {place}"))
            with located(location, partial(self._describe_inputs, proto)):
                self._run_node(self._with_arguments(proto), label)
        builder.location = outer_location

    def _describe_inputs(self, proto: onnx.NodeProto) -> str:
        return ", ".join(_describe(self.lookup(name)) for name in proto.input if name)

    def _with_arguments(self, proto: onnx.NodeProto) -> onnx.NodeProto:
        """In a function, an attribute may refer to one of the call's."""
        if not any(attribute.ref_attr_name for attribute in proto.attribute):
            return proto
        resolved = onnx.NodeProto()
        resolved.CopyFrom(proto)
        del resolved.attribute[:]
        for attribute in proto.attribute:
            given = (
                self._arguments.get(attribute.ref_attr_name)
                if attribute.ref_attr_name
                else attribute
            )
            if given is not None:
                resolved.attribute.append(given)
                resolved.attribute[-1].name = attribute.name
        return resolved

    def _run_node(self, proto: onnx.NodeProto, label: str) -> None:
        domain, function = schemas.domain_of(proto), self.model.function_for(proto)
        if domain not in self.versions:
            raise InvalidError(f"the model imports no operator set for the domain '{domain}'")
        version = self.versions[domain]
        schema = None if function else schemas.find_schema(proto.op_type, version, domain)
        node = Node(self, proto, version, schema)
        self.captured = []
        schemas.check(node, self.versions)
        outcome: Any = NotImplemented
        if function is None:
            outcome = _translate(node)
        if outcome is NotImplemented:
            outcome = self._call(function or schemas.function_body(node), node, label)
        results = outcome if isinstance(outcome, tuple) else (outcome,)
        if any(proto.output[len(results) :]):
            raise UnsupportedError(f"only the first {len(results)} outputs are supported")
        origins = self.model.origins_of([*node.inputs, *self.captured])
        for name, result in zip(proto.output, results, strict=False):
            for each in result if isinstance(result, list) else [result]:
                if isinstance(each, Tensor):
                    self.model.origins.setdefault(each, origins)
            if name:
                self._define(name, result)

    def _call(self, function: onnx.FunctionProto, node: Node, label: str) -> tuple[Value, ...]:
        if len(self._callers) >= _MOST_NESTED_FUNCTIONS:
            raise InvalidError(f"the function '{function.name}' calls itself")
        if len(node.inputs) > len(function.input):
            raise InvalidError(f"'{function.name}' takes only {len(function.input)} inputs")
        versions = {**self.versions, **schemas.versions_of(function)}
        scope = GraphScope(self.model, versions, None, (*self._callers, label))
        scope.is_subgraph = self.is_subgraph
        scope._arguments = {each.name: each for each in function.attribute_proto} | node.attributes
        scope.values = dict.fromkeys(function.input)
        scope.values.update(zip(function.input, node.inputs, strict=False))
        scope._run_nodes(function.node)
        wanted = enumerate(function.output)
        return tuple(scope.lookup(name) if node.wants(i) else None for i, name in wanted)


def _translate(node: Node) -> Any:
    name = schemas.full_name(node.proto)
    is_legacy = "broadcast" in node.attributes
    folded = None if is_legacy else folding.fold(name, node.inputs)
    if folded is not None:
        return folded
    with np.errstate(all="ignore"):
        ops = node.scope.model.ops
        return ops[name](node) if name in ops else NotImplemented


def _describe(value: Value) -> str:
    if value is None or isinstance(value, list):
        return "nothing" if value is None else "a sequence"
    return str(ir.TensorType(tb.static_shape(value.shape), value.element))


def missing_ops(model: Model, proto: onnx.ModelProto) -> dict[str, list[str]]:
    """For each op that the model needs and we lack, the names of its nodes."""
    missing: dict[str, list[str]] = {}
    called: set[int] = set()
    pending = [(proto.graph.node, schemas.versions_of(proto))]
    while pending:
        nodes, versions = pending.pop()
        for node in nodes:
            pending += [(graph.node, versions) for graph in schemas.subgraphs(node)]
            domain, function = schemas.domain_of(node), model.function_for(node)
            schema = schemas.find_schema(node.op_type, versions.get(domain, 1), domain)
            if function is not None:
                if id(function) not in called:
                    called.add(id(function))
                    pending.append((function.node, versions | schemas.versions_of(function)))
            elif schemas.full_name(node) not in model.ops and not schemas.has_body(schema):
                name = node.name or next(iter(node.output), "")
                missing.setdefault(schemas.full_name(node), []).append(name)
    return missing
