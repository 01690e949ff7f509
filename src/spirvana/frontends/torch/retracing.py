"""Has PyTorch trace an exported program again, which turns every op in place into a plain one.

That tracing must first be shown which tensors are the same. `transformers`, for one, registers its
static cache as buffers, but reaches it through an object, so export lists each tensor twice: as a
buffer that nothing uses, and as a constant that is written.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Hashable
from typing import Any

import torch
from torch.export import ExportedProgram, ExportGraphSignature
from torch.export.graph_signature import InputKind, InputSpec
from torch.fx import Graph

from spirvana.errors import UnsupportedError

aten = torch.ops.aten

STATE_KINDS = (InputKind.BUFFER, InputKind.CONSTANT_TENSOR)


def memory_of(stored: Any) -> int | None:
    """Equal for tensors that are views of one storage."""
    is_plain = torch.is_tensor(stored) and stored.layout is torch.strided
    return stored.untyped_storage()._cdata if is_plain else None


def own_names(program: ExportedProgram) -> dict[str, str]:
    """For each buffer and constant, the one name under which its tensor is state.

    That is the name of a buffer where there is one, and of one in use if there are several.
    """
    stored = {**program.state_dict, **program.constants}
    placeholders = program.graph.find_nodes(op="placeholder")
    pairs = zip(program.graph_signature.input_specs, placeholders, strict=True)
    candidates = [(spec, node) for spec, node in pairs if spec.kind in STATE_KINDS]
    candidates.sort(key=lambda pair: (pair[0].kind is not InputKind.BUFFER, not pair[1].users))
    firsts: dict[Hashable, str] = {}
    names = {}
    for spec, _ in candidates:
        tensor, key = stored[spec.target], spec.target
        if memory := memory_of(tensor):
            key = memory, tensor.storage_offset(), tensor.dtype, tensor.shape, tensor.stride()
        names[spec.target] = firsts.setdefault(key, spec.target)
    return names


def retraced(program: ExportedProgram) -> ExportedProgram:
    module = torch.fx.GraphModule(program.graph_module, copy.deepcopy(program.graph))
    module.meta.update(program.graph_module.meta)
    _show_idle_dropouts(module.graph)
    specs = _as_distinct_buffers(program, module.graph)
    module.recompile()
    kept = {spec.target for spec in specs}
    changed = copy.copy(program)
    changed._graph_module = module
    changed._graph_signature = ExportGraphSignature(specs, program.graph_signature.output_specs)
    changed._state_dict = {name: x for name, x in program.state_dict.items() if name in kept}
    changed._constants = {name: x for name, x in program.constants.items() if name in kept}
    try:
        return changed.run_decompositions({})
    except (AssertionError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise UnsupportedError(
            "the model works in place in a way that PyTorch cannot trace, as on buffers or inputs "
            f"that overlap; give each its own memory ({reason})"
        ) from error


def _show_idle_dropouts(graph: Graph) -> None:
    """An idle dropout gives its input itself, but tracing makes it a copy that no write reaches."""
    for node in graph.find_nodes(op="call_function", target=aten.dropout.default):
        if not all(node.args[1:]):
            node.target, node.args = aten.alias.default, node.args[:1]


def _as_distinct_buffers(program: ExportedProgram, graph: Graph) -> list[InputSpec]:
    """Leaves one placeholder for each stored tensor. All become buffers, which may be written."""
    names = own_names(program)
    placeholders = graph.find_nodes(op="placeholder")
    pairs = list(zip(program.graph_signature.input_specs, placeholders, strict=True))
    by_name = {spec.target: node for spec, node in pairs}
    specs = []
    for spec, node in pairs:
        if spec.target in names and names[spec.target] != spec.target:
            node.replace_all_uses_with(by_name[names[spec.target]])
            graph.erase_node(node)
        elif spec.kind is InputKind.CONSTANT_TENSOR:
            specs.append(dataclasses.replace(spec, kind=InputKind.BUFFER, persistent=False))
        else:
            specs.append(spec)
    return specs
