"""Schedules a matrix product: its tiling, or several of which dynamic sizes choose one."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from spirvana.schedule.expr.algebra import Expr, Var, ceil_div, index, product
from spirvana.schedule.expr.job import Job, count, position_of
from spirvana.schedule.expr.nodes import FlatRead, JobBuffer
from spirvana.schedule.expr.scalars import all_of, compare, less
from spirvana.schedule.graph.contraction import Contraction, as_contraction, as_twins
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.matmul import byte_products, cooperative, registers, tiling
from spirvana.schedule.kernels.matmul.cooperative import matrix_shape
from spirvana.schedule.kernels.matmul.direct import DirectTiling, DirectWriter
from spirvana.schedule.kernels.matmul.matrices import unit_width
from spirvana.schedule.kernels.matmul.registers import RegisterTiling
from spirvana.schedule.kernels.matmul.staging import tile_grid
from spirvana.schedule.kernels.matmul.tiling import LEAST_STRETCH, Option, Sizes, Tiling
from spirvana.schedule.kernels.reduction.rows import schedule_combination, schedule_rows
from spirvana.schedule.kernels.variants import (
    Recipe,
    Schedule,
    choose,
    compute_units,
    split,
    when_aligned,
)
from spirvana.target import Target

_LEAST_AREA = 64  # Below it, nearly all of the smallest tile would lie outside the result.
# Guesses at dynamic sizes. Sides and batches start here, and double from rung to rung.
_SIDE, _BATCHES, _DEPTH, _GREAT_DEPTH = 128, 4, 512, 2**16
_RUNGS = 8
_SHORT_SIDE = 16  # Where only one side is dynamic the rungs start lower, as for a short prompt.
_LEAST_WORK_FOR_VARIANTS = 2**27
_LEAST_DYNAMIC_SPLIT = 1024


def schedule_contraction(problem: Contraction, target: Target) -> Schedule:
    area = (problem.left.size * problem.right.size).constant
    if area is not None and area < _LEAST_AREA:
        return schedule_rows(problem.job, target)
    for side in (problem.left, problem.right):
        if all(var.extent.constant is None for var in side.own):
            as_vector = partial(_schedule_one_row, problem.job, side.own, target)
            as_matrix = partial(_schedule_tiles, problem, target)
            return choose(compare("eq", side.size, 1), as_vector, as_matrix)
    return _schedule_tiles(problem, target)


def _schedule_one_row(job: Job, row: Sequence[Var], target: Target) -> Schedule:
    """A call with a single row gets the kernel of a matrix times a vector."""
    outer = tuple(var for var in job.outer if var not in row)
    job = job._replace(outer=outer).rewrite(lambda expr: index(0) if expr in row else None)
    return schedule_rows(job, target)


def _schedule_tiles(problem: Contraction, target: Target) -> Schedule:
    if problem.twin and not tiling.suits_twins(problem, target, _guess(problem, 1)):
        return [step for each in _apart(problem) for step in _schedule_tiles(each, target)]
    shape = matrix_shape(problem, target)
    width = unit_width(shape) if shape else 4
    return when_aligned(
        problem.job,
        width,
        lambda job: _problem(job).wide_accesses(width),
        lambda job: _schedule_by_size(_problem(job), target),
    )


def _apart(twins: Contraction) -> tuple[Contraction, Contraction]:
    """The first product leaves its sums in memory for the second."""
    job, total = twins.job, twins.total
    offset = position_of(job.outer)
    place = FlatRead(total.type, (offset,), JobBuffer(-2, total.type, count(job.outer)))
    second = job.rewrite(lambda expr: place if expr is total else None)
    return _problem(Job(job.outer, (), (place,), (total,))), _problem(second)


def _problem(job: Job) -> Contraction:
    problem = as_contraction(job) or as_twins(job)
    assert problem
    return problem


def _extents(problem: Contraction) -> list[Expr]:
    columns = problem.right.size * len(problem.products)
    return [count(problem.batch), problem.left.size, columns, problem.total.var.extent]


def _guess(problem: Contraction, scale: int) -> Sizes:
    def guess(extent: Expr, least: int, times: int) -> int:
        if extent.constant is not None:
            return extent.constant
        return max(least, *extent.terms.values()) * times  # A static factor may show it larger.

    batches, rows, columns, depth = _extents(problem)
    sides = guess(rows, _SIDE, scale), guess(columns, _SIDE, scale)
    return Sizes(guess(batches, _BATCHES, scale), *sides, guess(depth, _DEPTH, 1))


def _schedule_by_size(problem: Contraction, target: Target) -> Schedule:
    """Dynamic sizes choose among up to five options, which change where the model says so."""
    is_depth_static = problem.total.var.extent.constant is not None
    ladder = [_guess(problem, 2**rung) for rung in range(_RUNGS)]
    options = [tiling.best(problem, target, ladder[0], may_split=is_depth_static)]
    _, rows, columns, _ = (extent.constant for extent in _extents(problem))
    sides = problem.left.size, problem.right.size
    may_be_short = (rows is None) != (columns is None) and not any(
        side.constant is None and max(side.terms.values()) > _SHORT_SIDE for side in sides
    )
    if ladder[-1] != ladder[0] and math.prod(ladder[-1]) >= _LEAST_WORK_FOR_VARIANTS:
        rungs = (3, -1) if may_be_short else (2, 4, -1)
        options += [tiling.best(problem, target, ladder[i], may_split=False) for i in rungs]
    if is_depth_static and may_be_short:
        ladder.insert(
            0, ladder[0]._replace(rows=rows or _SHORT_SIDE, columns=columns or _SHORT_SIDE)
        )
        ladder.insert(1, ladder[0]._replace(rows=rows or _SIDE // 2, columns=columns or _SIDE // 2))
        options.append(tiling.best(problem, target, ladder[0], may_split=False))
        between = tiling.best(problem, target, ladder[1], may_split=False)
        others = min(option.cycles(ladder[1], target) for option in options)
        # One more kernel to compile is worth it only for large weights, where it saves much.
        if between.cycles(ladder[1], target) + tiling.KERNEL_CYCLES < others:
            options.append(between)

    def from_rung(rung: int, left: list[Option]) -> Schedule:
        def winner(sizes: Sizes) -> Option:
            return min(left, key=lambda option: option.cycles(sizes, target))

        option = winner(ladder[rung])
        higher = next(
            (i for i in range(rung + 1, len(ladder)) if winner(ladder[i]) != option), None
        )

        def as_tuned() -> Schedule:
            # The last variant takes calls of any size, whose partial sums might not fit.
            may_split = is_depth_static and (rung == 0 or higher is not None)
            candidate, parts = tiling.tuned(problem, target, ladder[rung], may_split, option)
            return _launches(problem, target, candidate.tiling, index(parts))

        here: Callable[[], Schedule] = as_tuned
        if rung == 0 and not is_depth_static:
            here = partial(_split_if_deep, problem, target, here)
        if higher is None:
            return here()
        below, above = (math.prod(ladder[i][:3]) for i in (higher - 1, higher))
        is_small = less(product(_extents(problem)[:3]), math.isqrt(below * above))
        rest = [other for other in left if other != option]
        return choose(is_small, here, partial(from_rung, higher, rest))

    return from_rung(0, options)


def _split_if_deep(
    problem: Contraction, target: Target, otherwise: Callable[[], Schedule]
) -> Schedule:
    """For a dynamic depth: with few tiles, cuts it into enough parts to fill the device."""
    units = compute_units(target)
    _, rows, columns, depth = _extents(problem)
    sizes = Sizes(1, rows.constant or _SIDE // 2, columns.constant or _SIDE // 2, _GREAT_DEPTH)
    tile = tiling.best(problem, target, sizes, may_split=True).candidate.tiling
    tiles = product(tile_grid(problem, tile.rows, tile.columns))
    is_few = all_of(less(index(0), tiles), less(tiles, 2 * units))
    in_parts = partial(_launches, problem, target, tile, ceil_div(index(4 * units), tiles))
    return choose(all_of(is_few, compare("sge", depth, _LEAST_DYNAMIC_SPLIT)), in_parts, otherwise)


def _launches(problem: Contraction, target: Target, tile: Tiling, parts: Expr) -> Schedule:
    after: Schedule = []
    if parts.constant != 1:
        granule = tile.depth if parts.constant else LEAST_STRETCH
        first, second = split(problem.job, problem.total, parts, granule)
        problem, after = _problem(first), schedule_combination(second, target)
    if isinstance(tile, RegisterTiling):
        writer = byte_products if byte_products.has_dot_products(problem, target) else registers
        return [writer.launch(problem, tile), *after]
    shape = matrix_shape(problem, target)
    assert shape and target.subgroup_size

    def build(kernel: KernelBuilder) -> None:
        if isinstance(tile, DirectTiling):
            DirectWriter(kernel, problem, tile, shape).write()
        else:
            cooperative.Writer(kernel, problem, tile, shape).write()

    groups = product(tile_grid(problem, tile.rows, tile.columns // len(problem.products)))
    threads = tile.subgroups * target.subgroup_size
    return [Recipe("matmul", groups, threads, build, light=False), *after]
