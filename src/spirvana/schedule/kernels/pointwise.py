"""Kernels in which threads share nothing: elementwise chains, transposes and sequential loops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from spirvana.ir import Value
from spirvana.schedule.expr.algebra import Expr, Var, ceil_div, clamp, delinearize, index, product
from spirvana.schedule.expr.job import (
    Job,
    component_of,
    component_variable,
    count,
    distance,
    is_masked,
    is_wide,
    main_load,
    spread,
    starts_wide,
    vector_width,
)
from spirvana.schedule.expr.nodes import Checked, FlatRead, Guard, Loop, find, substitute, walk
from spirvana.schedule.expr.scalars import all_of, less
from spirvana.schedule.kernels.builder import KernelBuilder, same_in_all_components
from spirvana.schedule.kernels.variants import Recipe, Schedule, usual_threads, when_aligned
from spirvana.target import Target

_BLOCK = 4  # A thread transposes a square of this side in its registers.
_BLOCKS_ACROSS = 16
_LEAST_TRANSPOSED = 16


def schedule_serial(job: Job) -> Schedule:
    def build(kernel: KernelBuilder) -> None:
        def step(position: Expr, _: Sequence[Value]) -> None:
            at = spread(position, job.outer)
            values = [kernel.evaluate(substitute(value, at)) for value in job.values]
            for place, value in zip(job.places, values, strict=True):
                kernel.write(substitute(place, at), value)

        kernel.loop(count(job.outer), (), step)

    return [Recipe("serial", index(1), 1, build)]


def schedule_pointwise(job: Job, target: Target) -> Schedule:
    job = job._replace(outer=job.outer + job.inner, inner=())
    width = 1 if find(job.roots, Loop) or is_masked(job) else vector_width(job)
    threads = usual_threads(target)
    if width > 1 and (axis := _transposed_axis(job)) is not None:
        return when_aligned(
            job,
            _BLOCK,
            lambda job: _has_wide_blocks(job, axis),
            lambda job: [_transposing(job, axis, threads)],
        )
    return when_aligned(
        job,
        width,
        lambda job: sum(starts_wide(load, job.outer, width) for load in find(job.roots, FlatRead)),
        lambda job: [_flat(job, width, threads)],
    )


def store_results(kernel: KernelBuilder, job: Job, at: Callable[[Expr], Expr], valid: Expr) -> None:
    """Stores all of a job's values where `valid` holds. `at` gives their variables values."""
    places, values = [*map(at, job.places)], [*map(at, job.values)]
    valid = same_in_all_components(valid)
    if is_masked(job) and isinstance(values[0], Guard):
        kernel.store(places[0], values[0].args[1], all_of(valid, values[0].args[0]))
    elif len(places) > 1 and component_of(valid) is None:
        kernel.branch(valid, lambda: kernel.store_all(places, values, all_of()))
    else:
        for place, value in zip(places, values, strict=True):
            kernel.store(place, value, valid)


def _flat(job: Job, width: int, threads: int) -> Recipe:
    """Each thread takes one vector, and then the threads after those one leftover element each."""
    total = count(job.outer)
    vectors, leftovers = total // width, total % width
    groups = ceil_div(vectors + leftovers, threads)

    def build(kernel: KernelBuilder) -> None:
        number = kernel.group(groups) * threads + kernel.thread()

        def store(position: Expr) -> None:
            at = spread(position, job.outer)
            store_results(kernel, job, lambda expr: substitute(expr, at), all_of())

        def vector() -> None:
            component = component_variable(width) if width > 1 else index(0)
            store(kernel.bind(kernel.evaluate(number), vectors) * width + component)

        def leftover() -> None:
            position = kernel.evaluate(number + vectors * (width - 1))
            kernel.branch(
                less(number - vectors, leftovers), lambda: store(kernel.bind(position, total))
            )

        kernel.branch(less(number, vectors), vector, None if leftovers.constant == 0 else leftover)

    return Recipe("elementwise", groups, threads, build)


def _transposed_axis(job: Job) -> int | None:
    """The loop along which the input is contiguous, if the output is so along another."""
    load = main_load(job.computed, job.outer[-1]) if job.outer else None
    if load is None or distance(load, job.outer[-1]) in (-1, 0, 1, 2):
        return None
    for axis, var in enumerate(job.outer[:-1]):
        sizes = (var.extent.constant, job.outer[-1].extent.constant)
        if distance(load, var) == 1 and all(n is None or n >= _LEAST_TRANSPOSED for n in sizes):
            return axis
    return None


def _transposed_loads(job: Job, axis: int) -> list[FlatRead]:
    """Those that are wide along the axis, and safe to do ahead of their turn."""
    if any(isinstance(expr, Guard | Checked) for expr in walk(job.roots)):
        return []
    return [
        load for load in find(job.computed, FlatRead) if is_wide(load, [job.outer[axis]], _BLOCK)
    ]


def _has_wide_blocks(job: Job, axis: int) -> bool:
    return is_wide(job.place, job.outer[-1:], _BLOCK) and bool(_transposed_loads(job, axis))


def _transposing(job: Job, axis: int, threads: int) -> Recipe:
    """A workgroup takes a tile, so that it uses whole cache lines on both sides."""
    down, across = job.outer[axis], job.outer[-1]
    others = [var for var in job.outer if var not in (down, across)]
    blocks_down = threads // _BLOCKS_ACROSS
    tiles = [
        count(others),
        ceil_div(down.extent, blocks_down * _BLOCK),
        ceil_div(across.extent, _BLOCKS_ACROSS * _BLOCK),
    ]
    wide = _has_wide_blocks(job, axis)

    def build(kernel: KernelBuilder) -> None:
        rest, tile_down, tile_across = delinearize(kernel.group(product(tiles)), tiles)
        # Neighbouring threads cover 8 blocks across and the next ones down.
        half, row, column = delinearize(kernel.thread(), [index(2), index(blocks_down), index(8)])
        row, column = tile_down * blocks_down + row, half * 8 + column
        component = component_variable(_BLOCK)

        def at(expr: Expr, i: Expr, j: Expr) -> Expr:
            values: dict[Var, Expr] = {**spread(rest, others), down: i, across: j}
            return substitute(expr, values)

        def aligned_block() -> None:
            i, j = (kernel.bind(kernel.evaluate(n), size) * _BLOCK for n, size in blocks)
            for load in _transposed_loads(job, axis):
                for b in range(_BLOCK):
                    vector = kernel.evaluate(at(load, i + component, j + b))
                    for a in range(_BLOCK):
                        kernel.remember(at(load, i + a, j + b), kernel.extract(vector, a))
            for a in range(_BLOCK):
                store_results(kernel, job, partial(at, i=i + a, j=j + component), all_of())

        if wide:
            column += tile_across * _BLOCKS_ACROSS
            blocks = (row, down.extent // _BLOCK), (column, across.extent // _BLOCK)
            kernel.branch(all_of(*(less(*block) for block in blocks)), aligned_block)
            return
        j = (tile_across * _BLOCK + component) * _BLOCKS_ACROSS + column
        for i in (row * _BLOCK + a for a in range(_BLOCK)):
            inside = partial(at, i=clamp(i, down.extent), j=clamp(j, across.extent))
            valid = all_of(less(i, down.extent), less(j, across.extent))
            store_results(kernel, job, inside, valid)

    return Recipe("transpose", product(tiles), threads, build)
