"""Moves the rounding that follows a product into it, so that it is never stored unrounded.

    sums[i, j]    = sum over k of x[i, k] * w[j, k]        # f32
    rounded[i, j] = f16(sums[i, j] + bias[j])

If a norm or a second product reads `rounded`, fusion would give it the cheap second line, and
store `sums`. That is twice the traffic. As one tensor, the two lines stay together.
"""

from __future__ import annotations

from collections import Counter

from spirvana.ir import FloatType, byte_size
from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.attention import Attention
from spirvana.schedule.expr.nodes import (
    Access,
    Guard,
    Loop,
    Read,
    Reduce,
    find,
    substitute,
    walk,
)
from spirvana.schedule.graph.tensors import Graph, LazyTensor, indices_of, slides, tensor_of
from spirvana.schedule.graph.traits import is_product


def round_before_storing(graph: Graph) -> None:
    reads = {t: find(t.job.computed, Access) for t in graph.tensors if t.job}
    uses = Counter(tensor_of(read) for found in reads.values() for read in found)
    for tensor, found in reads.items():
        assert tensor.job
        variables = frozenset(tensor.job.outer)
        full = [read for read in found if read.free == variables]
        if tensor.pinned or len(full) != 1 or not _narrows(full[0], tensor):
            continue
        if any(isinstance(part, Loop | Guard) for part in walk(tensor.job.value)):
            continue
        value: Expr = full[0]
        origins = tensor.origins
        # Views may stand between the two, as the reshape after a depthwise convolution does.
        while isinstance(value, Access) and uses[tensor_of(value)] == 1:
            source, indices = tensor_of(value), indices_of(value)
            if not (source.job and _may_move(graph, source, tensor)):
                break
            value, origins = source.at(source.job.value, indices), source.origins | origins
            is_one_to_one = len(variables) == sum(at.constant != 0 for at in indices)
            if is_one_to_one and variables <= {*indices} and _is_heavy(value):
                merged = substitute(tensor.job.value, {}, {full[0]: value})
                tensor.job, tensor.origins = tensor.job._replace(values=(merged,)), origins


def _narrows(read: Access, tensor: LazyTensor) -> bool:
    are_floats = isinstance(read.type, FloatType) and isinstance(tensor.element, FloatType)
    return are_floats and byte_size(tensor.element) < byte_size(read.type)


def _may_move(graph: Graph, source: LazyTensor, reader: LazyTensor) -> bool:
    """Whether `source` may be computed where its only reader stands."""
    if source.is_needed or source.has_assertions:
        return False
    return source.marker.block is reader.marker.block and graph.lasts_until(source, reader)


def _is_heavy(value: Expr) -> bool:
    """Whether it is a product, an attention, or a reduction over sliding windows."""
    loops = find(value, Loop)
    if len(loops) != 1 or not isinstance(loops[0], Reduce):
        return len(loops) == 1 and isinstance(loops[0], Attention)
    return is_product(loops[0]) or any(slides(read, loops[0].var) for read in find(value, Read))
