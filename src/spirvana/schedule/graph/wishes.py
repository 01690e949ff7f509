"""Which dimensions each kernel would like to be contiguous in the tensors that it reads."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from enum import IntEnum
from typing import NamedTuple

from spirvana.schedule.expr.algebra import Expr, Var
from spirvana.schedule.expr.attention import Attention
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import Access, Reduce, find
from spirvana.schedule.graph.contraction import factors_of
from spirvana.schedule.graph.tensors import LazyTensor, indices_of, slides, tensor_of

WIDTH = 4
"""Channels must come in multiples of this."""

Channels = tuple[int, ...]
"""The dimensions that go last. Without any, a tensor is row-major."""


class Urgency(IntEnum):
    NONE = 0
    LIKED = 1  # It saves an elementwise kernel a transposition, which costs that one little.
    NEEDED = 2  # A convolution or an attention is much slower without it.
    FIXED = 3  # So is the reader, and it has no way around, as a convolution has in a copy.


class Wish(NamedTuple):
    urgency: Urgency
    last: Channels = ()

    def beats(self, other: Wish) -> bool:
        """Among equals the first holds, unless the second is for the order of the program."""
        return (self.urgency, not self.last) > (other.urgency, not other.last)


def wishes(
    job: Job, fastest: Collection[Expr], urgency: Urgency
) -> Iterator[tuple[LazyTensor, Wish]]:
    """The job's result is contiguous along the variables `fastest`, for a reason this urgent."""
    reads = find(job.value, Access)
    if job.serial:
        yield from ((tensor_of(read), Wish(Urgency.FIXED)) for read in reads)
        return
    totals = job.totals
    special = _of_attention(job) | {
        read: _of_factor(read, total)
        for total in totals
        if factors_of(total)
        for read in find(total.body, Access)
    }
    steps = {total.var for total in totals}
    is_along_rows = bool(job.inner) and set(job.inner).issuperset(fastest)
    for read in reads:
        if read in special:
            yield tensor_of(read), special[read]
        elif is_along_rows:
            yield tensor_of(read), Wish(Urgency.FIXED, _axes_with(read, {*job.inner, *steps}))
        elif axes := _axes_with(read, fastest):
            # A sum along rows is as fast as one across them, so it gives up no order of its own.
            is_plain_sum = any(not slides(read, step) for step in steps & read.free)
            if urgency >= Urgency.NEEDED:
                yield tensor_of(read), Wish(Urgency.NEEDED, axes)
            elif not is_plain_sum:
                yield tensor_of(read), Wish(Urgency.LIKED, axes)


def _axes_with(read: Access, variables: Collection[Expr]) -> Channels:
    return tuple(a for a, at in enumerate(indices_of(read)) if not at.free.isdisjoint(variables))


def _of_attention(job: Job) -> dict[Access, Wish]:
    found = {}
    for attention in find(job.value, Attention):
        columns = [var for var in job.outer if attention.role(var) == (False, True)]
        for part, along in (
            (attention.score, [attention.var]),
            (attention.value, columns[-1:]),
            (attention.query, [attention.depth]),
            (attention.key, [attention.depth]),
        ):
            for read in find(part, Access):
                axes = _axes_with(read, along)
                found[read] = Wish(Urgency.NEEDED if axes else Urgency.NONE, axes[-1:])
    return found


def _of_factor(read: Access, product: Reduce) -> Wish:
    axis = channel_axis(read, product)
    if axis is not None:
        return Wish(Urgency.NEEDED, (axis,))
    shape, axes = tensor_of(read).shape, _axes_with(read, [product.var])
    if len(axes) != 1 or all(size.constant == 1 for size in shape[axes[0] + 1 :]):
        return Wish(Urgency.FIXED)
    # A plain matrix loads in vectors along either side, if that is a multiple of their width.
    is_better = _is_whole(shape[axes[0]]) and not _is_whole(shape[-1])
    return Wish(Urgency.LIKED, axes if is_better else ())


def _is_whole(size: Expr) -> bool:
    return bool(size.constant and size.constant % WIDTH == 0)


def channel_axis(read: Access, product: Reduce) -> int | None:
    """Of a product's operand, if that is an image with whole vectors of channels.

    A convolution sums over the channels, and its results run over the batch and the space. The
    gradient of its weights does the opposite. Either way the channels are the odd dimension out.
    """
    left, right = product.body.args
    own: frozenset[Var] = left.free ^ right.free
    moving, summed = set(_axes_with(read, own)), set(_axes_with(read, [product.var]))
    has_window = bool(moving & summed)
    moving, summed = moving - summed, summed - moving
    if len(summed) == 1 and 0 not in summed:
        (axis,) = summed
        is_image = has_window or sum(other > axis for other in moving) >= 2
    elif len(moving) == 1 and 0 not in moving:
        (axis,) = moving
        is_image = has_window or 0 in summed
    else:
        return None
    return axis if is_image and _is_whole(tensor_of(read).shape[axis]) else None
