"""Chooses the order of the dimensions in each buffer that only kernels see: channels go last.

A convolution is a product whose depth runs over channels and window. If both the image and that
loop have the channels innermost, a tile loads 128 bits at a time, under one test for padding:

    image[n, k // 9, y + k // 3 % 3, x + k % 3]    * weights[f, k]        with k < C * 9
    image[n, y + k // C // 3, x + k // C % 3, k % C] * repacked[f, k]

Tasks are visited from last to first. Each has `wishes` for what it reads: a convolution for the
channels, a norm for its rows, and an elementwise task for the order of its own result. The most
urgent wish wins. `repacking` then turns the loops and the weights to match.
"""

from __future__ import annotations

from collections.abc import Sequence

from spirvana.ir import byte_size
from spirvana.schedule.expr.algebra import Expr, is_nonnegative, linearize
from spirvana.schedule.expr.attention import Attention
from spirvana.schedule.expr.job import Job, count, has_wide_access, variables_of
from spirvana.schedule.expr.nodes import Access, FlatRead, Loop, Read, Reduce, find, rewrite
from spirvana.schedule.graph.contraction import factors_of
from spirvana.schedule.graph.statistics import statistics_apart
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import LazyTensor, indices_of, loop_indices, tensor_of
from spirvana.schedule.graph.wishes import WIDTH, Channels, Urgency, Wish, channel_axis, wishes

_LEAST_RANK = 3
_NO_WISH = Wish(Urgency.NONE)
# An image is worth a copy if each element is in this many windows, and there are this many filters.
_LEAST_OVERLAP, _LEAST_FILTERS = 2, 32


def assign_layouts(tasks: Sequence[Task]) -> list[Task]:
    """The tasks, with offsets into buffers in place of indices."""
    wanted: dict[LazyTensor, Wish] = {}
    channels: dict[LazyTensor, Channels] = {}
    ordered: list[Task] = []
    for task in reversed(tasks):
        job, result = task.job, tensor_of(task.job.place)
        wish = _choice(task, wanted.get(result, _NO_WISH))
        fastest: Sequence[Expr] = variables_of(result.indices)[-1:] or job.outer[-1:]
        parts = [task]
        if wish.last:
            channels[result] = wish.last
            fastest = [result.indices[axis] for axis in wish.last]
        if task.results and not job.serial:
            order = variables_of(_ordered(result.indices, wish.last))
            if job.inner and order[-len(job.inner) :] != job.inner:
                parts = statistics_apart(task)
            if wish.last or len(parts) > 1:
                inner = parts[-1].job.inner
                outer = tuple(var for var in order if var not in inner)
                parts[-1] = task.with_job(parts[-1].job._replace(outer=outer))
        for tensor, other in wishes(parts[-1].job, fastest, wish.urgency):
            if other.beats(wanted.get(tensor, _NO_WISH)):
                wanted[tensor] = other
        ordered += reversed(parts)
    copied = [part for task in reversed(ordered) for part in _with_copied_images(task, channels)]
    return [task.with_job(_with_offsets(task.job, channels)) for task in copied]


def _choice(task: Task, wish: Wish) -> Wish:
    """What becomes of the most urgent wish for a task's result."""
    job, result = task.job, tensor_of(task.job.place)
    is_seen = not task.results or result.is_needed
    if is_seen or len(result.shape) < _LEAST_RANK:
        return _NO_WISH
    for loop in find(job.value, Loop):
        if not isinstance(loop, Reduce):
            return _columns_of(loop, result, wish) if isinstance(loop, Attention) else _NO_WISH
    if wish.urgency is Urgency.NONE:
        return Wish(Urgency.LIKED, _filters_of(job, result))
    return wish if wish.last and (wish.urgency > Urgency.LIKED or not job.inner) else _NO_WISH


def _columns_of(attention: Attention, result: LazyTensor, wish: Wish) -> Wish:
    """An attention stores the columns of its values last, whatever the model's order is."""
    axes = [a for a, at in enumerate(result.indices) if attention.role(at) == (False, True)]
    if not axes or axes[-1] == len(result.shape) - 1:
        return _NO_WISH
    return Wish(Urgency.LIKED, (*(axis for axis in wish.last if axis != axes[-1]), axes[-1]))


def _filters_of(job: Job, result: LazyTensor) -> Channels:
    """Of a convolution whose rows are too ragged to be stored in vectors."""
    if (result.shape[-1].constant or 0) % WIDTH == 0:
        return ()
    for image, product in _images(job):
        axes = [a for a, at in enumerate(result.indices) if at.free & (product.free - image.free)]
        if len(axes) == 1 and (result.shape[axes[0]].constant or 1) % WIDTH == 0:
            return (axes[0],)
    return ()


def _images(job: Job) -> list[tuple[Access, Reduce]]:
    products = [total for total in job.totals if factors_of(total) and not job.serial]
    pairs = [(read, product) for product in products for read in find(product.body, Access)]
    return [pair for pair in pairs if channel_axis(*pair) is not None]


def _with_copied_images(task: Task, channels: dict[LazyTensor, Channels]) -> list[Task]:
    """A convolution whose image is in another order, as an argument is, gets a copy of it."""
    helpers, copies = [], {}
    for read, product in _images(task.job):
        image, axis = tensor_of(read), channel_axis(read, product)
        assert axis is not None
        indices = loop_indices(image.shape)
        is_in_order = variables_of(_ordered(indices, channels.get(image, ())))[-1] is indices[axis]
        filters = count(list(product.free - read.free)).constant or 0
        overlaps = is_nonnegative(count(list(read.free)) - image.size * _LEAST_OVERLAP)
        if is_in_order or not overlaps or filters < _LEAST_FILTERS:
            continue
        # With 32-bit elements the arithmetic is the limit, and hides the narrow loads.
        if has_wide_access(read.type) and byte_size(read.type) <= 2:
            order = variables_of(_ordered(indices, (axis,)))
            helpers.append(task.helper(order, Read(read.type, tuple(indices), image)))
            offset = _offset(indices_of(read), image, (axis,))
            copies[read] = FlatRead(read.type, (offset,), helpers[-1].results[0])
    return [*helpers, task.with_job(task.job.rewrite(copies.get))] if helpers else [task]  # type: ignore[arg-type]


def _ordered(items: Sequence[Expr], last: Channels) -> list[Expr]:
    return [item for axis, item in enumerate(items) if axis not in last] + [items[a] for a in last]


def _offset(indices: Sequence[Expr], tensor: LazyTensor, last: Channels) -> Expr:
    return linearize(_ordered(indices, last), _ordered(tensor.shape, last))


def _with_offsets(job: Job, channels: dict[LazyTensor, Channels]) -> Job:
    done: dict[Expr, Expr] = {}

    def replace(expr: Expr) -> Expr | None:
        if not isinstance(expr, Access):
            return None
        tensor = tensor_of(expr)
        last = channels.get(tensor, ())
        if not last and not isinstance(expr, Read):
            return None
        given = tensor.indices if expr is job.place else indices_of(expr)
        indices = [rewrite(at, replace, done) for at in given]
        return FlatRead(expr.type, (_offset(indices, tensor, last),), tensor)

    return job.rewrite(replace)
