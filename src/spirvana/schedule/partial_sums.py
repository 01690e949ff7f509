"""Cuts the depth of a small product before a norm, and leaves the sum of the parts to the norm.

A product such as 128×768×3072 has too few tiles to keep a GPU busy unless its depth is split, and
a split costs a second kernel. But here a kernel that reads each element follows anyway:

    parts[p, i, j] = sum over k of x[i, 768 p + k] * w[j, 768 p + k]
    product[i, j]  = parts[0, i, j] + … + parts[3, i, j]        # fused into the norm
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from spirvana.ir import Builder
from spirvana.schedule.expr.algebra import Expr, index, variable
from spirvana.schedule.expr.nodes import Access, Loop, Reduce, find, substitute
from spirvana.schedule.expr.scalars import apply
from spirvana.schedule.graph.tensors import Graph, LazyTensor, tensor_of
from spirvana.schedule.graph.traits import is_product, is_row_reduction
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.variants import compute_units
from spirvana.target import Target

_TILE = 64  # The side of a tile that uses its loads well.
_LEAST_SIDE = 32  # A thinner product is limited by memory, whatever its tiles.
_LEAST_STRETCH = 384
_PARTS = (6, 4, 3)
_MOST_STEPS_TO_NORM = 8


def leave_sums_to_norms(graph: Graph, target: Target) -> None:
    if is_narrow(target):
        return
    loops = {tensor: find(tensor.job.roots, Loop) for tensor in graph.tensors if tensor.job}
    cuts = {tensor: _parts(tensor, found, target) for tensor, found in loops.items()}
    if not any(cuts.values()):
        return
    readers: dict[LazyTensor, set[LazyTensor]] = defaultdict(set)
    for tensor in loops:
        assert tensor.job
        for access in find(tensor.job.value, Access):
            readers[tensor_of(access)].add(tensor)

    def reaches_norm(tensor: LazyTensor) -> bool:
        front = {tensor}
        for _ in range(_MOST_STEPS_TO_NORM):
            following = {reader for each in front for reader in readers[each]}
            if any(is_row_reduction(loop) for each in following for loop in loops[each]):
                return True
            front = {each for each in following if not loops[each]}
        return False

    for tensor, parts in cuts.items():
        if parts and reaches_norm(tensor):
            _cut(graph, tensor, parts)


def _parts(tensor: LazyTensor, loops: Sequence[Loop], target: Target) -> int:
    """Into how many parts the depth should go, or 0."""
    if tensor.pinned or tensor.has_assertions or len(loops) != 1 or not is_product(loops[0]):
        return 0
    assert tensor.job
    depth, size = loops[0].var.extent.constant, tensor.size.constant
    sides = [side.constant or 0 for side in tensor.shape if side.constant != 1]
    if depth is None or size is None or len(sides) != 2 or min(sides) < _LEAST_SIDE:
        return 0
    for parts in _PARTS:
        stretch = depth // parts
        is_even = stretch * parts == depth and stretch % _TILE == 0
        if (
            is_even
            and stretch >= _LEAST_STRETCH
            and parts * size <= compute_units(target) * _TILE**2
        ):
            return parts
    return 0


def _cut(graph: Graph, tensor: LazyTensor, parts: int) -> None:
    assert tensor.job
    (total,) = find(tensor.job.value, Reduce)
    step = variable(total.var.extent // parts)

    def partial_sum(indices: Sequence[Expr]) -> Expr:
        body = substitute(total.body, {total.var: indices[0] * step.extent + step})
        return tensor.at(Reduce(total.type, (step, total.start, body), total.data), indices[1:])

    # The new tensor takes its place in the host code just ahead of the product.
    builder, graph.host.builder = graph.host.builder, Builder.ahead_of(tensor.marker)
    partial = graph.define([index(parts), *tensor.shape], partial_sum)
    graph.host.builder = builder
    partial.time, partial.origins = tensor.time, tensor.origins
    graph.tensors.insert(graph.tensors.index(tensor), graph.tensors.pop())
    terms = [graph.read(partial, [index(part), *tensor.indices]) for part in range(parts)]
    combined = reduce(lambda a, b: apply(total.data, (a, b)), terms)
    tensor.job = tensor.job._replace(values=(substitute(tensor.job.value, {}, {total: combined}),))
