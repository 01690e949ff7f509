"""The back end of `torch.compile(model, backend="spirvana")`, which PyTorch finds by entry point.

Dynamo captures a graph, and AOTAutograd makes a forward and a backward graph of ATen ops from it.
Each becomes one program. If it has ops that we lack, it becomes several, with PyTorch between.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import GraphModule

from spirvana import ir
from spirvana.dynamo.layouts import images_of
from spirvana.dynamo.partition import Part, join, split
from spirvana.dynamo.segment import Segment
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends.torch.context import MissingOp

_DEFAULT_OPTIONS = {
    "fallback": True,
    "checksum_weights": True,
    "device": None,
    "tune": False,
    "demote_f64": False,
}
_named_ops: set[Any] = set()


class FallbackWarning(UserWarning):
    """A part of a compiled model runs in PyTorch."""


def backend(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """docs/pytorch.md lists the options."""
    tuning = {"tune": mode.startswith("max-autotune")} if mode else {}
    settings = _DEFAULT_OPTIONS | tuning | dict(options or {})
    for name in settings.keys() - _DEFAULT_OPTIONS.keys():
        raise InvalidError(f"unknown option {name!r}; there are {', '.join(_DEFAULT_OPTIONS)}")
    may_fall_back = bool(settings.pop("fallback"))
    compile_graph = partial(_compile, settings, may_fall_back, set())
    differentiate = aot_autograd(
        inference_compiler=partial(compile_graph, is_forward=True, has_backward=False),
        fw_compiler=partial(compile_graph, is_forward=True, has_backward=True),
        bw_compiler=partial(compile_graph, is_forward=False, has_backward=False),
    )
    compiled: Callable[..., Any] = differentiate(graph, example_inputs)
    return compiled


backend.reset = _named_ops.clear  # type: ignore[attr-defined]  # `torch.compiler.reset` calls it.


def _compile(
    settings: Mapping[str, Any],
    may_fall_back: bool,
    saved_images: set[str],
    graph: GraphModule,
    _: Sequence[Any],
    is_forward: bool,
    has_backward: bool,
) -> Any:
    if is_forward:
        _mark_what_stays_on_device(graph)
        saved_images.update(n.name for n in images_of(graph.graph) if n.meta.get("is_saved"))
    for node in graph.graph.nodes:
        # The backward graph's inputs have the names that they had in the forward graph.
        is_crossing = is_forward or node.op == "placeholder"
        node.meta["has_channels_last"] = is_crossing and node.name in saved_images
    left_to_pytorch: set[str] = set()
    while True:
        parts = split(graph, left_to_pytorch)
        segments = [Segment(part.module, may_guard=is_forward) for part in parts]
        if not may_fall_back:
            for segment in segments:
                segment.context.raise_missing()
        missing = [each for segment in segments for each in segment.context.missing]
        found = {each.outermost.meta["origin"].name for each in missing} - left_to_pytorch
        if not found:
            break
        _warn_once(missing)
        left_to_pytorch |= found

    def callable_of(part: Part, segment: Segment) -> Any:
        try:
            return segment.compile(settings, is_called_by_autograd=has_backward)
        except UnsupportedError as error:
            if not may_fall_back:
                raise
            reason = error.message if isinstance(error, ir.LocatedError) else error
            message = f"Spirvana runs a part of the model in PyTorch: {reason}"
            warnings.warn(message, FallbackWarning, stacklevel=1)
            return part.module.forward

    callables = list(map(callable_of, parts, segments))
    return make_boxed_func(join(graph, parts, callables).forward)


def _mark_what_stays_on_device(graph: GraphModule) -> None:
    """Those are the parameters and buffers, and the outputs that only the backward graph reads."""
    context = torch._guards.TracingContext.try_get()
    if not (context and context.fw_metadata):
        return
    inputs, outputs = graph.graph.find_nodes(op="placeholder"), graph.graph.output_node().args[0]
    for position in context.fw_metadata.static_input_indices:
        inputs[position].meta["is_weight"] = True
    visible = context.fw_metadata.num_forward
    for node in set(outputs[visible:]) - set(outputs[:visible]):
        if isinstance(node, torch.fx.Node) and node.op != "placeholder":
            node.meta["is_saved"] = True


def _warn_once(missing: Sequence[MissingOp]) -> None:
    for each in missing:
        if each.node.target not in _named_ops:
            _named_ops.add(each.node.target)
            message = f"Spirvana lacks {each}, so PyTorch runs it on the host"
            warnings.warn(message, FallbackWarning, stacklevel=1)
