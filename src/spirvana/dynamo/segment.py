"""One graph of ATen ops as a program that takes and returns PyTorch's tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy
import torch
from torch.fx import GraphModule

from spirvana import ir
from spirvana.compiler import api, sources
from spirvana.dynamo.activations import SavedActivation
from spirvana.dynamo.residence import Residence, references_of_autograd
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import Tensor, TensorBuilder
from spirvana.frontends.tensors.random import Generator, initial_state
from spirvana.frontends.torch.arguments import add_argument, bind_arguments
from spirvana.frontends.torch.arrays import as_array, as_tensor
from spirvana.frontends.torch.context import FunctionContext
from spirvana.frontends.torch.locations import location_of
from spirvana.frontends.torch.reader import GraphReader, example_of
from spirvana.frontends.torch.symbols import NUMBER_TYPES, SymbolValues, shape_env_of
from spirvana.frontends.torch.tracing import outside_tracing
from spirvana.ir.process import working_on_ir
from spirvana.runtime.devices.arrays import DeviceArray


class _Layout(NamedTuple):
    """A tensor crosses in the order in which it lies in PyTorch's memory, and so is not copied."""

    order: list[int] | None  # None for row-major.
    dtype: torch.dtype
    device: torch.device
    is_weight: bool
    is_saved: bool  # For the backward graph, and for nothing else.

    @property
    def inverse(self) -> list[int]:
        return [int(axis) for axis in np.argsort(self.order or [])]


def _layout_of(node: torch.fx.Node) -> _Layout | None:
    """None for a number."""
    example = example_of(node)
    if not isinstance(example, torch.Tensor):
        return None
    strides = [n if isinstance(n, int) else n.node.hint for n in example.stride()]
    order = None
    if all(strides):
        axes = [axis for axis, size in enumerate(example.shape) if str(size) != "1"]
        sorted_axes = sorted(axes, key=lambda axis: -strides[axis])
        if sorted_axes != axes:
            order = tensors.without(range(example.ndim), axes) + sorted_axes
    return _Layout(
        order,
        example.dtype,
        example.device,
        node.meta.get("is_weight", False),
        node.meta.get("is_saved", False),
    )


class Segment:
    """Making one builds its IR, which finds the ops that are missing. Then `compile` it."""

    def __init__(self, module: GraphModule, may_guard: bool) -> None:
        """`may_guard` says whether Dynamo can still be told to compile anew for other sizes."""
        graph = module.graph
        location = next(filter(None, map(location_of, graph.nodes)), ir.UNKNOWN)
        self._builder = TensorBuilder(location=location)
        self.context = FunctionContext(
            self._builder, lambda: Generator(self._builder.argument([2], ir.I64))
        )
        self.context.check_guard = self._check_guard
        self._may_guard = may_guard
        self._examples = [example_of(node) for node in graph.find_nodes(op="placeholder")]
        self._refusal: UnsupportedError | None = None
        try:
            with working_on_ir(), outside_tracing():
                self._results = self._build(module)
        except UnsupportedError as error:
            self._refusal = error

    def _build(self, module: GraphModule) -> list[Any]:
        builder, graph = self._builder, module.graph
        if any(getattr(x, "layout", torch.strided) is not torch.strided for x in self._examples):
            raise UnsupportedError("sparse tensors are not supported")
        self._inputs = list(map(_layout_of, graph.find_nodes(op="placeholder")))
        arguments = []
        for node, layout in zip(graph.find_nodes(op="placeholder"), self._inputs, strict=True):
            if layout and layout.order:
                stored = add_argument(builder, node, order=layout.order)
                arguments.append(tensors.transpose(stored, layout.inverse))
            else:
                arguments.append(add_argument(builder, node))
        symbols = SymbolValues(builder)
        inputs = bind_arguments(symbols, self._examples, arguments)
        values = GraphReader(self.context, module, symbols).run(inputs)
        if self.context.missing:
            return []
        nodes = graph.output_node().args[0]
        self._outputs = list(map(_layout_of, nodes))
        self._absent = [position for position, value in enumerate(values) if value is None]
        return [
            self._result(value, layout)
            for value, layout in zip(values, self._outputs, strict=True)
            if value is not None
        ]

    def _result(self, value: Any, layout: _Layout | None) -> Any:
        if isinstance(value, Tensor):
            return tensors.transpose(value, layout.order) if layout and layout.order else value
        return (
            value
            if isinstance(value, tensors.Scalar)
            else self._builder.scalar(value, NUMBER_TYPES[type(value)])
        )

    def _check_guard(self, guard: sympy.Basic) -> bool:
        sizes = shape_env_of(self._examples)
        if self._may_guard:
            return bool(sizes.evaluate_expr(guard))
        if sizes._maybe_evaluate_static(guard, axioms=sizes.get_axioms()) != sympy.true:
            raise UnsupportedError("for these dynamic sizes")
        return True

    def compile(self, settings: Mapping[str, Any], is_called_by_autograd: bool) -> Segment:
        if self._refusal:
            raise self._refusal
        options = dict(settings)
        checksums_shared = bool(options.pop("checksum_weights"))
        module = self._builder.finish(self._results)
        self.program = api.compile(sources.adopt(module, "<torch.compile>"), **options)
        self._device = self.program.device
        with outside_tracing():
            references = references_of_autograd() if is_called_by_autograd else 0
        self._residence = Residence(self._device, checksums_shared, references)
        self._is_random = self.context.generator is not None
        del self._builder, self.context, self._results, self._examples
        return self

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        arguments = list(map(self._argument, inputs, self._inputs))
        if self._is_random:
            arguments.append(initial_state(int(torch.randint(2**63 - 1, (), device="cpu"))))
        returned = self.program(*arguments)
        if not isinstance(returned, tuple):
            returned = () if returned is None else (returned,)
        results = list(returned)
        for position in self._absent:
            results.insert(position, None)
        return list(map(_output, results, self._outputs))

    def _argument(self, value: Any, layout: _Layout | None) -> Any:
        if layout is None:
            return value
        if isinstance(value, SavedActivation):
            if value.order == layout.order and value.array.device is self._device:
                return value.array
            value = value.download()
        copy = self._residence.copy_of(value, layout.order, layout.is_weight)
        if copy is None:
            return as_array(value.permute(layout.order) if layout.order else value)
        return copy


def _output(result: Any, layout: _Layout | None) -> Any:
    if result is None:
        return None
    if layout is None:
        return np.asarray(result).item()
    if layout.is_saved and isinstance(result, DeviceArray):
        download = partial(_on_host, result, layout)
        return SavedActivation.of(result, layout.order, layout.dtype, layout.device, download)
    return _on_host(result, layout)


def _on_host(result: Any, layout: _Layout) -> torch.Tensor:
    tensor = as_tensor(np.asarray(result), layout.dtype).to(layout.device)
    # Autograd forbids some uses of a view, and to the user this is none.
    return (tensor.permute(layout.inverse) if layout.order else tensor).detach()
