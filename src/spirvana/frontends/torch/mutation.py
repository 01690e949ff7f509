"""Rids an exported program of ops that work in place."""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import Node

aten = torch.ops.aten

# These update their running statistics, although their schemas do not say so.
_UPDATE_IF = {
    aten.batch_norm: "training",
    aten.native_batch_norm: "training",
    aten._batch_norm_impl_index: "training",
    aten.instance_norm: "use_input_stats",
}
# These always give new memory, which is also true of any op that is tagged as pointwise.
_ALLOCATING = {aten.linear, aten.conv1d, aten.conv2d, aten.conv3d, aten.batch_norm, aten.layer_norm}


def without_mutation(program: ExportedProgram) -> ExportedProgram:
    """PyTorch can do that, by tracing again. It takes seconds, so it is avoided where possible."""
    modules = [m for m in program.graph_module.modules() if isinstance(m, torch.fx.GraphModule)]
    if any(_needs_tracing(node) for module in modules for node in module.graph.nodes):
        return _with_aliases_shown(program).run_decompositions({})
    return program


def _with_aliases_shown(program: ExportedProgram) -> ExportedProgram:
    """An idle dropout gives its input itself, but tracing makes it a copy that no write reaches."""

    def idle_dropouts(graph: torch.fx.Graph) -> list[Node]:
        dropouts = graph.find_nodes(op="call_function", target=aten.dropout.default)
        return [node for node in dropouts if not all(node.args[1:])]

    if not idle_dropouts(program.graph):
        return program
    module = torch.fx.GraphModule(program.graph_module, copy.deepcopy(program.graph))
    module.meta.update(program.graph_module.meta)
    for node in idle_dropouts(module.graph):
        node.target, node.args = aten.alias.default, node.args[:1]
    module.recompile()
    changed = copy.copy(program)
    changed._graph_module = module
    return changed


def functional_op(node: Node) -> Any:
    """`relu` for a `relu_` whose input nothing else can see. For any other node, its own op."""
    op = node.target
    if not (isinstance(op, torch._ops.OpOverload) and op._schema.is_mutable):
        return op
    name = op.overloadpacket.__name__
    if op.namespace == "aten" and name.endswith("_") and _is_private(node.args[0]):
        plain = getattr(getattr(aten, name[:-1], None), op._overloadname, None)
        if plain is not None and torch.Tag.pointwise in plain.tags and _keeps_type(node):
            return plain
    return op


def _keeps_type(node: Node) -> bool:
    """Whether the op would compute in the type of its first operand if it were not in place."""
    dtype = node.meta["val"].dtype
    if "logical" in str(node.target):
        return bool(dtype is torch.bool)
    examples = [source.meta.get("val") for source in node.all_input_nodes]
    return all(getattr(example, "dtype", dtype) in (dtype, torch.bool) for example in examples)


def _is_private(node: Node) -> bool:
    op = functional_op(node)
    if len(node.users) != 1 or not isinstance(op, torch._ops.OpOverload) or op._schema.is_mutable:
        return False
    is_pointwise = torch.Tag.pointwise in op.tags and not op._can_decompose() and not op.is_view
    return is_pointwise or op.overloadpacket in _ALLOCATING


def _needs_tracing(node: Node) -> bool:
    op = functional_op(node)
    if op is torch.ops.higher_order.wrap_with_autocast:
        is_enabled = node.args[2]  # Then the casts are not in the graph yet.
        return bool(is_enabled)
    if not isinstance(op, torch._ops.OpOverload):
        return False
    if op.overloadpacket in _UPDATE_IF:
        names = [argument.name for argument in op._schema.arguments]
        given = dict(zip(names, node.args, strict=False)) | node.kwargs
        return bool(given[_UPDATE_IF[op.overloadpacket]]) and given["running_mean"] is not None
    return bool(op._schema.is_mutable)
