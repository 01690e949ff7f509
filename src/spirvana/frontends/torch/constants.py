"""Evaluates, in PyTorch, a small part of a graph that depends on no input and no weight."""

from __future__ import annotations

from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

_MOST_NODES = 64
_MOST_ELEMENTS = 2**16


def constant_value(node: Node) -> torch.Tensor | None:
    """None unless the node is such a constant."""
    needed, pending = {node}, [node]
    while pending:
        current = pending.pop()
        if len(needed) > _MOST_NODES or not _is_small_and_pure(current):
            return None
        pending += set(current.all_input_nodes) - needed
        needed.update(current.all_input_nodes)
    values: dict[Node, Any] = {}
    for current in sorted(needed):
        args, kwargs = map_arg((current.args, current.kwargs), values.__getitem__)
        values[current] = current.target(*args, **kwargs)
    return values[node]


def _is_small_and_pure(node: Node) -> bool:
    op, example = node.target, node.meta.get("val")
    if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten":
        return False
    if op._schema.is_mutable or torch.Tag.nondeterministic_seeded in op.tags:
        return False
    size = example.numel() if isinstance(example, torch.Tensor) else None
    return isinstance(size, int) and size <= _MOST_ELEMENTS
