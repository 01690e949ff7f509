"""One graph of ATen ops as a program that takes and returns PyTorch's tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy
import torch
from torch.fx import GraphModule

from spirvana import ir
from spirvana.compiler import api, sources
from spirvana.dynamo.activations import SavedActivation
from spirvana.dynamo.layouts import Layout, layout_of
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
from spirvana.runtime.devices.arrays import DeviceArray, download_all


class _Reader(GraphReader):
    """Later ops read an image that is saved from its saved form, which is then the only one."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.stored: dict[ir.Value, Tensor] = {}

    def _try(self, node: torch.fx.Node) -> Any:
        value, layout = super()._try(node), layout_of(node)
        if not (layout and layout.is_chosen and layout.order) or self.context.missing:
            return value
        if value.value not in self.stored:
            stored = tensors.transpose(value, layout.order)
            value = tensors.transpose(stored, layout.inverse)
            self.stored[value.value] = stored
        return value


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
        self._inputs = list(map(layout_of, graph.find_nodes(op="placeholder")))
        arguments = []
        for node, layout in zip(graph.find_nodes(op="placeholder"), self._inputs, strict=True):
            if layout and layout.order:
                stored = add_argument(builder, node, order=layout.order)
                arguments.append(tensors.transpose(stored, layout.inverse))
            else:
                arguments.append(add_argument(builder, node))
        symbols = SymbolValues(builder)
        inputs = bind_arguments(symbols, self._examples, arguments)
        reader = _Reader(self.context, module, symbols)
        values = reader.run(inputs)
        if self.context.missing:
            return []
        nodes = graph.output_node().args[0]
        self._outputs = list(map(layout_of, nodes))
        self._absent = [position for position, value in enumerate(values) if value is None]
        return [
            reader.stored[value.value]
            if layout and layout.is_chosen
            else self._result(value, layout)
            for value, layout in zip(values, self._outputs, strict=True)
            if value is not None
        ]

    def _result(self, value: Any, layout: Layout | None) -> Any:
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
        with self._device.engine.lock:
            self._device.engine.pool.sort_shelves()
        returned = self.program(*arguments)
        if not isinstance(returned, tuple):
            returned = () if returned is None else (returned,)
        results = list(returned)
        for position in self._absent:
            results.insert(position, None)
        leaving = [
            position
            for position, (result, layout) in enumerate(zip(results, self._outputs, strict=True))
            if isinstance(result, DeviceArray) and not (layout and layout.is_saved)
        ]
        for position, host in zip(
            leaving, download_all([results[p] for p in leaving]), strict=True
        ):
            results[position] = host
        return list(map(_output, results, self._outputs))

    def _argument(self, value: Any, layout: Layout | None) -> Any:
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


def _output(result: Any, layout: Layout | None) -> Any:
    if result is None:
        return None
    if layout is None:
        return np.asarray(result).item()
    if layout.is_saved and isinstance(result, DeviceArray):
        download = partial(_on_host, result, layout)
        return SavedActivation.of(result, layout.order, layout.dtype, layout.device, download)
    return _on_host(result, layout)


def _on_host(result: Any, layout: Layout) -> torch.Tensor:
    tensor = as_tensor(np.asarray(result), layout.dtype).to(layout.device)
    tensor = tensor.permute(layout.inverse) if layout.order else tensor
    # Autograd forbids some uses of a view, and to the user this is none.
    return (tensor.contiguous() if layout.is_chosen else tensor).detach()
