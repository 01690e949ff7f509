"""Cuts a graph at the ops that PyTorch must run, and joins the compiled parts again.

Before:  a = relu(x); b = mystery(a); c = add(a, b)
After:   (a,) = part0(x); b = mystery(a); (c,) = part1(a, b)
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Graph, GraphModule, Node

from spirvana.frontends.torch.reader import example_of
from spirvana.frontends.torch.symbols import SYMBOLIC, expression_of


class Part(NamedTuple):
    """`nodes`, `inputs` and `outputs` are those of the whole graph."""

    module: GraphModule
    nodes: list[Node]
    inputs: list[Node]
    outputs: list[Node]


def split(module: GraphModule, left_to_pytorch: Collection[str]) -> list[Part]:
    """The runs of nodes between those that are named."""
    free = _free_nodes(module.graph, left_to_pytorch)
    runs: list[list[Node]] = [[]]
    run_of: dict[Node, list[Node] | None] = {}
    for node in module.graph.nodes:
        if node.name in left_to_pytorch:
            runs.append([])
        elif node.op == "call_function" and node not in free:
            # A tuple cannot leave a part, so its items belong with the op that makes it.
            run = run_of.get(node.args[0]) if node.target is operator.getitem else runs[-1]
            if run is not None:
                run.append(node)
                run_of[node] = run
    return [_part(module, run, free) for run in runs if run]


def _free_nodes(graph: Graph, left_to_pytorch: Collection[str]) -> set[Node]:
    """Constants, views of the inputs and arithmetic on their sizes.

    Those cost nothing on either side, so both the host and each part compute what they need of
    them. A transposed weight that is saved for the backward graph then never leaves the device.
    """
    free: set[Node] = set(graph.find_nodes(op="get_attr"))
    for node in graph.nodes:
        if node.op != "call_function" or node.name in left_to_pytorch:
            continue
        is_view = node.target is operator.getitem or getattr(node.target, "is_view", False)
        example = example_of(node)
        is_size = isinstance(example, SYMBOLIC) and not node.meta.get("unbacked_bindings")
        sources = node.all_input_nodes
        if (is_view or is_size) and all(x in free or x.op == "placeholder" for x in sources):
            free.add(node)
    return free


def _part(module: GraphModule, nodes: list[Node], free: Collection[Node]) -> Part:
    graph, members = Graph(), set(nodes)
    copies: dict[Node, Node] = {}
    inputs: list[Node] = []

    def copy(node: Node) -> Node:
        if node not in copies:
            if node in members or node in free:
                copies[node] = graph.node_copy(node, copy)
                copies[node].meta["origin"] = node
            else:
                with graph.inserting_before(None):
                    copies[node] = graph.placeholder(node.name)
                copies[node].meta = dict(node.meta)
                inputs.insert(0, node)
        return copies[node]

    for node in nodes:
        copy(node)
    outputs = [node for node in nodes if not members.issuperset(node.users)]
    for definer in _definers(module.graph, nodes[0], list(copies), inputs):
        copy(definer)
    graph.output(tuple(copies[node] for node in outputs))
    return Part(GraphModule(module, graph), nodes, inputs, outputs)


def _numbers(node: Node) -> list[Any]:
    example = example_of(node)
    numbers = example.shape if isinstance(example, torch.Tensor) else [example]
    return [expression_of(number) for number in numbers if isinstance(number, SYMBOLIC)]


def _definers(
    graph: Graph, first: Node, nodes: Sequence[Node], inputs: Sequence[Node]
) -> list[Node]:
    """Earlier nodes that give the symbols which the part uses and its inputs do not define."""
    needed = {symbol for node in nodes for each in _numbers(node) for symbol in each.free_symbols}
    needed -= {each for node in inputs for each in _numbers(node)}
    definers = []
    for node in graph.nodes:
        if node is first or not needed:
            break
        is_source = node.op == "placeholder" or node.meta.get("unbacked_bindings")
        if is_source and needed.intersection(_numbers(node)):
            needed.difference_update(_numbers(node))
            definers.append(node)
    return definers


def join(
    module: GraphModule, parts: Sequence[Part], callables: Sequence[Callable[..., Any]]
) -> GraphModule:
    """A graph that calls each part in the place of its first node."""
    graph, root = Graph(), torch.nn.Module()
    starts = {part.nodes[0]: (part, call) for part, call in zip(parts, callables, strict=True)}
    replaced = {node for part in parts for node in part.nodes}
    copies: dict[Node, Node] = {}

    def copy(node: Node) -> Node:
        if node not in copies:
            copies[node] = graph.node_copy(node, copy)
            if node.op == "get_attr":
                copies[node].target = node.name
                setattr(root, node.name, operator.attrgetter(node.target)(module))
        return copies[node]

    for node in module.graph.nodes:
        if node in starts:
            part, call = starts[node]
            setattr(root, f"part_{node.name}", _Opaque(call))
            results = graph.call_module(f"part_{node.name}", tuple(map(copy, part.inputs)))
            for position, output in enumerate(part.outputs):
                copies[output] = graph.call_function(operator.getitem, (results, position))
        elif node not in replaced and (node.op == "placeholder" or not _is_lazy(node)):
            copy(node)
    return GraphModule(root, graph)


def _is_lazy(node: Node) -> bool:
    """Whether the host computes it only if something there needs it."""
    if node.op == "get_attr" or getattr(node.target, "is_view", False):
        return True
    is_python = node.op == "call_function" and not isinstance(node.target, torch._ops.OperatorBase)
    return is_python and bool(node.users)


class _Opaque(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, call: Callable[..., Any]) -> None:
        super().__init__()
        self.forward = call
