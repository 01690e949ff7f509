"""Chooses the order of the dimensions in each buffer that only kernels see: channels go last.

A convolution is a product whose depth runs over channels and window. If both the image and that
loop have the channels innermost, a tile loads 128 bits at a time, under one test for padding:

    image[n, k // 9, y + k // 3 % 3, x + k % 3]    * weights[f, k]        with k < C * 9
    image[n, y + k // C // 3, x + k // C % 3, k % C] * repacked[f, k]

Tasks are visited from last to first. A convolution asks for its image with the channels last, and
a task whose own result is laid out so asks the same of what it reads.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spirvana.schedule.expr.algebra import Expr, Var, is_nonnegative, linearize
from spirvana.schedule.expr.job import Job, count, distance, is_wide, main_load, variables_of
from spirvana.schedule.expr.nodes import (
    Access,
    FlatRead,
    Loop,
    Read,
    Reduce,
    find,
    rewrite,
    substitute,
    unconditional_reads,
)
from spirvana.schedule.graph.contraction import Contraction, as_contraction, factors_of
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import Tensor, indices_of, tensor_of

_LEAST_RANK = 3
_WIDTH = 4  # Channels must come in multiples of this.
_LARGEST_WINDOW = 343

Channels = tuple[int, ...]
"""The dimensions that go last. Without any, a tensor is row-major."""


def assign_layouts(tasks: Sequence[Task]) -> list[Task]:
    """The tasks, with offsets into buffers in place of indices."""
    channels: dict[Tensor, Channels] = {}
    is_open = {result for task in tasks for result in task.results if _is_open(task, result)}
    for task in reversed(tasks):
        for tensor, wanted in _wishes(task.job, channels.get(tensor_of(task.job.place), ())):
            # The first wish holds, but any reader may insist on the order that the program has.
            if tensor in is_open and not (wanted and tensor in channels):
                channels[tensor] = wanted
    laid_out = [task.with_job(_with_offsets(task.job, channels)) for task in tasks]
    return [part for task in laid_out for part in _channels_innermost(task)]


def _is_open(task: Task, tensor: Tensor) -> bool:
    is_seen = tensor.pinned or bool(tensor.storage.users)
    is_plain = all(isinstance(loop, Reduce) for loop in find(task.job.value, Loop))
    return not is_seen and is_plain and not task.job.inner and len(tensor.shape) >= _LEAST_RANK


def _wishes(job: Job, own: Channels) -> Iterator[tuple[Tensor, Channels]]:
    fastest = {tensor_of(job.place).indices[axis] for axis in own}
    products = [total for total in job.totals if factors_of(total)]
    in_products = {access: total for total in products for access in find(total.body, Access)}
    for access in find(job.value, Access):
        tensor, indices = tensor_of(access), indices_of(access)
        if job.inner or job.serial:
            yield tensor, ()
        elif access in in_products:
            yield tensor, _channels_of(tensor, indices, in_products[access].var)
        elif axes := tuple(axis for axis, at in enumerate(indices) if at.free & fastest):
            yield tensor, axes


def _channels_of(tensor: Tensor, indices: Sequence[Expr], depth: Var) -> Channels:
    """Of a product's operand, if it is an image: the depth selects a channel, and not a batch."""
    axis = next((axis for axis, at in enumerate(indices) if depth in at.free), 0)
    size, space = tensor.shape[axis].constant if axis else None, indices[axis + 1 :]
    if not size or size % _WIDTH:
        return ()
    has_window = any(depth in at.free and len(at.free) > 1 for at in space)
    is_plane = sum(bool(at.free - {depth}) for at in space) >= 2
    return (axis,) if has_window or is_plane else ()


def _ordered(items: Sequence[Expr], last: Channels) -> list[Expr]:
    return [item for axis, item in enumerate(items) if axis not in last] + [items[a] for a in last]


def _with_offsets(job: Job, channels: dict[Tensor, Channels]) -> Job:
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
        offset = linearize(_ordered(indices, last), _ordered(tensor.shape, last))
        return FlatRead(expr.type, (offset,), tensor)

    result = tensor_of(job.place)
    if last := channels.get(result):
        return job.rewrite(replace)._replace(outer=variables_of(_ordered(result.indices, last)))
    return job.rewrite(replace)


def _channels_innermost(task: Task) -> list[Task]:
    """Turns a convolution's depth around if its image is then read in vectors.

    The weights are repacked to match, by a task of their own.
    """
    problem = None if task.job.serial else as_contraction(task.job)
    found = problem and _turned_depth(problem)
    if not problem or not found:
        return [task]
    image, step = found
    total, helpers = problem.total, []
    repacked: dict[Expr, Expr] = {}
    for read in find(total.body, FlatRead):
        own = [var for var in task.job.outer if var in read.free]
        is_small = is_nonnegative(tensor_of(read).size - count([*own, total.var]))
        is_weight = total.var in read.free and read not in find(image, FlatRead)
        if is_weight and is_small and read in unconditional_reads(total.body):
            turned = substitute(read, {total.var: step})
            if not is_wide(turned, [total.var], _WIDTH) and not is_wide(turned, own, _WIDTH):
                helpers.append(task.helper([*own, total.var], turned))
                repacked[read] = helpers[-1].job.place
    body = substitute(total.body, {total.var: step}, repacked)
    turned = total.rebuild([total.var, total.start, body])
    return [*helpers, task.with_job(task.job.rewrite({total: turned}.get))]  # type: ignore[arg-type]


def _turned_depth(problem: Contraction) -> tuple[Expr, Expr] | None:
    """The image's side, and the depth's old step in terms of its new one."""
    step = problem.total.var
    depth = step.extent.constant or 0
    for side in (problem.left, problem.right):
        read = main_load(side.value, step)
        if read is None or side.is_wide(_WIDTH):
            continue
        for window in range(2, min(depth // _WIDTH, _LARGEST_WINDOW) + 1):
            if depth % (window * _WIDTH) == 0 and distance(read, step, window) == 1:
                channels = depth // window
                old = step % channels * window + step // channels
                if is_wide(substitute(read, {step: old}), [step], _WIDTH):
                    return side.value, old
    return None
