"""Shrinks a tensor to the part of it that is read, so that the rest is never computed.

A classifier reads only the first of 197 tokens, and a prompt only the last:

    hidden[t, j] = sum over k of x[t, k] * w[j, k]        # 197 rows
    logits[c]    = sum over j of hidden[0, j] * head[c, j]

Here `hidden` keeps one row. Then only one row of `x` is read, which shrinks in turn, and so on back
to a tensor that is needed whole, such as the keys of the last attention.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spirvana.schedule.expr.algebra import Expr, Var, index, is_nonnegative, linearize
from spirvana.schedule.expr.job import Job, variables_of
from spirvana.schedule.expr.nodes import Access, FlatRead, Read, find, substitute, walk
from spirvana.schedule.expr.ordering import RowLoop
from spirvana.schedule.graph.tensors import Graph, LazyTensor, indices_of, loop_indices, tensor_of


class _Part(NamedTuple):
    """Of a dimension: `size` positions, from `start` on and `stride` apart."""

    start: int
    stride: int
    size: Expr


def crop_unread_parts(graph: Graph) -> None:
    """Goes from last to first, so that a tensor's readers have shrunk when its turn comes."""
    readers: dict[LazyTensor, dict[LazyTensor, None]] = defaultdict(dict)
    for tensor in reversed(graph.tensors):
        is_whole = tensor.is_needed or tensor.has_assertions
        if not tensor.job or not (is_whole or readers[tensor]):
            continue
        if not (is_whole or tensor.memory or find(tensor.job.value, RowLoop)):
            _crop(tensor, list(readers[tensor]))
        for access in find(tensor.job.roots, Access):
            readers[tensor_of(access)][tensor] = None


def _crop(tensor: LazyTensor, readers: Sequence[LazyTensor]) -> None:
    jobs = [reader.job for reader in readers if reader.job]
    reads = {
        access: indices_of(access)
        for job in jobs
        for access in find(job.roots, Access)
        if tensor_of(access) is tensor
    }
    parts = {}
    for axis, size in enumerate(tensor.shape):
        found = {_part_at(indices[axis], size) for indices in reads.values()}
        if len(found) == 1 and (part := found.pop()):
            parts[axis] = part
    is_written = any(place in reads for job in jobs for place in job.places)
    indexes_itself = parts and any(
        inner in reads for access in reads for at in access.args for inner in walk(at)
    )
    if not parts or is_written or indexes_itself:
        return
    _shrink(tensor, parts)

    def narrowed(access: Expr) -> Expr | None:
        if access not in reads:
            return None
        indices = list(reads[access])
        for axis, part in parts.items():
            indices[axis] = (indices[axis] - part.start) // part.stride
        return Read(access.type, tuple(indices), tensor)

    for reader, job in zip(readers, jobs, strict=True):
        reader.job = job.rewrite(narrowed)


def _part_at(position: Expr, size: Expr) -> _Part | None:
    """What `position` covers of a dimension, if that is surely inside it and at most half of it."""
    terms = dict(position.terms)
    part = _Part(terms.pop((), 0), 1, index(1))
    match list(terms.items()):
        case []:
            pass
        case [((Var(args=(extent,)),), stride)] if stride > 0:
            part = part._replace(stride=stride, size=extent)
        case _:
            return None
    # The host must know the new size where it computes the tensor, which is before its readers.
    is_known = {atom for term in part.size.terms for atom in term} <= {*walk(size)}
    last = (part.size - 1) * part.stride + part.start
    is_inside = part.start >= 0 and is_nonnegative(size - 1 - last)
    is_small = part.size is not size and is_nonnegative(size - part.size * 2)
    return part if is_known and is_inside and is_small else None


def _shrink(tensor: LazyTensor, parts: Mapping[int, _Part]) -> None:
    assert tensor.job
    shape, indices, moves = list(tensor.shape), list(tensor.indices), dict[Var, Expr]()
    for axis, part in parts.items():
        old, shape[axis] = indices[axis], part.size
        (indices[axis],) = loop_indices([part.size])
        if isinstance(old, Var):
            moves[old] = indices[axis] * part.stride + part.start
    value = substitute(tensor.job.value, moves)
    place = FlatRead(tensor.element, (linearize(indices, shape),), tensor)
    tensor.shape, tensor.indices, tensor.reshapes = shape, indices, None
    tensor.job = Job(variables_of(indices), (), (place,), (value,))
