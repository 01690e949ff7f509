"""Rids an exported program of ops that work in place.

PyTorch can do that for any program, by tracing it again, which takes seconds. Mostly no other
tensor can see what such an op writes, and then it can simply be read as its functional twin:

    y = conv2d(x, w); z = relu_(y)        z = relu(y)
    new = index_copy_(cache, 2, at, k)    new = index_copy(cache, 2, at, k), stored at the end
"""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import Node

from spirvana.frontends.torch.retracing import STATE_KINDS, memory_of, retraced

aten = torch.ops.aten

# These update their running statistics, although their schemas do not say so.
_UPDATE_IF = {
    aten.batch_norm: "training",
    aten.native_batch_norm: "training",
    aten._batch_norm_impl_index: "training",
    aten.instance_norm: "use_input_stats",
}
# Ops that are made of others may return a view without saying so. These never do.
_ALLOCATING = {
    aten.linear,
    aten.conv1d,
    aten.conv2d,
    aten.conv3d,
    aten.batch_norm,
    aten.layer_norm,
    aten.group_norm,
    aten.matmul,
}
# Their results have the type of the first operand, whatever the others are.
_UPDATES = {
    "copy",
    "fill",
    "zero",
    "index_copy",
    "index_put",
    "index_add",
    "scatter",
    "scatter_add",
    "masked_fill",
    "hardswish",
    "hardsigmoid",
    "hardtanh",
    "leaky_relu",
}


class FunctionalProgram(NamedTuple):
    program: ExportedProgram
    twins: dict[Node, Any]
    """The op to build for each node that still works in place."""
    last_writes: dict[Node, Node]
    """For each input or buffer that those write, the node that gives its final value."""


def without_mutation(program: ExportedProgram) -> FunctionalProgram:
    writable, found = _writable_inputs(program), FunctionalProgram(program, {}, {})
    origins: dict[Node, Node] = {}
    modules = [m for m in program.graph_module.modules() if isinstance(m, torch.fx.GraphModule)]
    for node in (node for module in modules for node in module.graph.nodes):
        if not _has_hidden_effect(node) and not _is_mutating(node):
            continue
        twin = _twin(node)
        names = _names_of(node.args[0]) if twin else [None]
        written = names[-1]
        is_own = written in writable or written in found.twins or (written and _allocates(written))
        if not (is_own and _is_last_use(names, node)):
            return FunctionalProgram(retraced(program), {}, {})
        found.twins[node] = twin
        origins[node] = origins.get(written, written)
        if origins[node] in writable:
            found.last_writes[origins[node]] = node
    return found


def _writable_inputs(program: ExportedProgram) -> set[Node]:
    """The placeholders of user inputs, and of stored tensors whose memory no other in use has."""
    stored = {**program.state_dict, **program.constants}
    placeholders = program.graph.find_nodes(op="placeholder")
    specs = dict(zip(placeholders, program.graph_signature.input_specs, strict=True))
    memories = {node: memory_of(stored.get(spec.target)) for node, spec in specs.items()}
    owners = Counter(memory for node, memory in memories.items() if node.users)
    return {
        node
        for node, spec in specs.items()
        if spec.kind is InputKind.USER_INPUT
        or (spec.kind in STATE_KINDS and memories[node] and owners[memories[node]] == 1)
    }


def _is_mutating(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and bool(node.target._schema.is_mutable)


def _has_hidden_effect(node: Node) -> bool:
    op = node.target
    if op is torch.ops.higher_order.wrap_with_autocast:
        is_enabled = node.args[2]  # Then the casts are not in the graph yet.
        return bool(is_enabled)
    if not isinstance(op, torch._ops.OpOverload) or op.overloadpacket not in _UPDATE_IF:
        return False
    given = _named_arguments(node)
    return bool(given[_UPDATE_IF[op.overloadpacket]]) and given["running_mean"] is not None


def _twin(node: Node) -> Any:
    """`relu` for `relu_`. None unless it is sure to give the same."""
    op = node.target
    if (
        not _is_mutating(node)
        or op.namespace != "aten"
        or not op.overloadpacket.__name__.endswith("_")
    ):
        return None
    name = op.overloadpacket.__name__.removesuffix("_")
    twin = getattr(getattr(aten, name, None), op._overloadname, None)
    if twin is None or name in _UPDATES:
        return twin
    dtype = node.meta["val"].dtype
    examples = [source.meta.get("val") for source in node.all_input_nodes]
    keeps_type = all(getattr(x, "dtype", dtype) in (dtype, torch.bool) for x in examples)
    is_logical = name.startswith("logical") and dtype is not torch.bool
    return twin if torch.Tag.pointwise in twin.tags and keeps_type and not is_logical else None


def _allocates(node: Node) -> bool:
    """Whether its result surely shares no memory with its operands."""
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten":
        return False
    if op._can_decompose():
        return op.overloadpacket in _ALLOCATING or op.overloadpacket is aten.sym_size
    is_plain = all(result.alias_info is None for result in op._schema.returns)
    # `_unsafe_view` and its kin are views whose schemas hide that.
    return is_plain and not op.overloadpacket.__name__.startswith(("_", "unsafe", "lift"))


def _names_of(node: Node) -> list[Node]:
    """The node, and each earlier one that it only passes on, as `to` with its own dtype does."""
    names = [node]
    while _is_idle(names[-1]):
        names.append(names[-1].args[0])
    return names


def _is_idle(node: Node) -> bool:
    op = node.target
    if op in (aten.alias.default, aten.detach.default):
        return True
    if op not in (aten.to.dtype, aten.to.dtype_layout, aten.to.device):
        return False
    given = _named_arguments(node)
    keeps_dtype = node.meta["val"].dtype is node.args[0].meta["val"].dtype
    keeps_device = node.meta["val"].device == node.args[0].meta["val"].device
    may_copy = given.get("copy") or given.get("memory_format") is not None
    return bool(keeps_dtype and keeps_device and not may_copy)


def _named_arguments(node: Node) -> dict[str, Any]:
    names = [argument.name for argument in node.target._schema.arguments]
    return dict(zip(names, node.args, strict=False)) | dict(node.kwargs)


def _is_last_use(names: list[Node], writer: Node) -> bool:
    """Whether all else that reads a tensor, or what may be a view of it, has done so before."""
    seen = set(names)
    pending = [user for name in names for user in name.users if user is not writer]
    while pending:
        reader = pending.pop()
        if reader in seen:
            continue
        seen.add(reader)
        if not reader < writer:
            return False
        if not _allocates(reader):
            pending += reader.users
    return True
