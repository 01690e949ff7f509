"""Finds the buffers of a kernel that may be the same memory, which SPIR-V must be told."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.common.functions import argument_attributes
from spirvana.ir import Block, Value
from spirvana.lowering.analysis.usage import VIEW_OPS
from spirvana.lowering.memory.buffers import BoundBuffer

if TYPE_CHECKING:
    from collections.abc import Sequence

    from spirvana.lowering.entry.bindings import Bindings

_ALLOCATIONS = ("memref.alloc", "memref.alloca", "gpu.alloc", "bufferization.clone")


def mark(bindings: Bindings, launches: Sequence[Sequence[Value]]) -> None:
    """`launches` has the arguments of each launch. Without any, the caller may pass anything."""
    buffers = {
        binding.argument: buffer
        for binding, buffer in bindings.bound
        if binding.role == "argument" and binding.argument is not None
        if isinstance(buffer, BoundBuffer) and (buffer.reads or buffer.writes)
    }
    written = [position for position, buffer in buffers.items() if buffer.writes]
    for first, second in ((a, b) for a in written for b in buffers if a != b):
        if not launches or any(_may_overlap(each[first], each[second]) for each in launches):
            buffers[first].aliased = buffers[second].aliased = True
            bindings.ctx.barriers.note_overlap(buffers[first], buffers[second])


def _may_overlap(first: Value, second: Value) -> bool:
    roots = [_root(first), _root(second)]
    if roots[0] is roots[1]:
        return True
    if any(map(_is_tensor, roots)):
        return False
    makers = [root.op for root in roots if root.op]
    if len(makers) == 2 and all(op.name == "memref.get_global" for op in makers):
        return makers[0].attributes["name"] is makers[1].attributes["name"]
    # New memory is none that was there before. Only control flow or a call can bring it again.
    return not (any(op.name in _ALLOCATIONS for op in makers) and all(map(_is_source, roots)))


def _root(memref: Value) -> Value:
    while memref.op and memref.op.name in VIEW_OPS:
        memref = memref.op.operands[0]
    return memref


def _is_source(root: Value) -> bool:
    if isinstance(root.owner, Block):
        function = root.owner.op
        return bool(function and function.name == "func.func" and function.body is root.owner)
    return root.owner.name in (*_ALLOCATIONS, "memref.get_global")


def _is_tensor(root: Value) -> bool:
    """A tensor argument is never written, under any name."""
    function = root.owner.op if isinstance(root.owner, Block) else None
    if not function or not _is_source(root):
        return False
    return "spirvana.tensor" in argument_attributes(function, root.index)
