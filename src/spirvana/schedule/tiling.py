"""Chooses the tiles of a matrix product, and whether to split its depth, by a model of its time.

The model counts clock cycles of one compute unit. Its constants are fitted to sweeps on an H100;
on other devices they still trade reuse within a tile against the number of tiles.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from spirvana.ir import byte_size
from spirvana.schedule import matmul_cooperative, matmul_registers
from spirvana.schedule.contraction import Contraction, as_contraction
from spirvana.schedule.index import Expr, ceil_div, index, product
from spirvana.schedule.job import Job, count
from spirvana.schedule.kernel import is_narrow
from spirvana.schedule.matmul_cooperative import CooperativeTiling, matrix_shape
from spirvana.schedule.matmul_registers import RegisterTiling
from spirvana.schedule.rows import plan_combination
from spirvana.schedule.scalars import all_of, compare, less
from spirvana.schedule.staging import tile_grid
from spirvana.schedule.variants import (
    Steps,
    choose,
    compute_units,
    most_threads,
    split,
    when_aligned,
)
from spirvana.target import Target

Tiling = RegisterTiling | CooperativeTiling


class Candidate(NamedTuple):
    tiling: Tiling
    rate: float  # Multiply-adds in a cycle, when the unit is full.
    resident: int  # Workgroups that a unit holds at once.


REGISTER_TILINGS = [
    Candidate(RegisterTiling(128, 128, 8, 16, 8), 99, 2),
    Candidate(RegisterTiling(128, 64, 16, 8, 8, buffers=1), 94, 4),
    Candidate(RegisterTiling(64, 128, 8, 8, 8), 92, 4),
    Candidate(RegisterTiling(64, 64, 16, 8, 8, buffers=1), 90, 8),
    Candidate(RegisterTiling(64, 64, 16, 8, 4), 78, 5),
    Candidate(RegisterTiling(128, 32, 16, 8, 4), 67, 5),
    Candidate(RegisterTiling(32, 64, 16, 4, 4), 66, 6),
    Candidate(RegisterTiling(32, 32, 16, 4, 4), 44, 12),
    Candidate(RegisterTiling(16, 64, 16, 4, 4), 40, 12),
    Candidate(RegisterTiling(64, 16, 16, 4, 4), 40, 12),
    Candidate(RegisterTiling(32, 32, 16, 4, 4, buffers=1), 40, 12),
]
COOPERATIVE_TILINGS = [
    Candidate(CooperativeTiling(128, 128, 64, 2, 2), 760, 2),
    Candidate(CooperativeTiling(128, 128, 32, 2, 2), 640, 2),
    Candidate(CooperativeTiling(128, 64, 64, 2, 2), 420, 3),
    Candidate(CooperativeTiling(64, 64, 64, 2, 2), 300, 4),
    Candidate(CooperativeTiling(32, 32, 64, 2, 2), 150, 8),
    Candidate(CooperativeTiling(32, 32, 64, 1, 1), 120, 8),
    Candidate(CooperativeTiling(32, 32, 32, 1, 1, lags=False), 100, 8),
    Candidate(CooperativeTiling(32, 32, 16, 2, 4, lags=False), 80, 8),
]
_MOST_MATRICES = 16  # The sums that one subgroup holds.
_MOST_NARROW_PRODUCTS = 4  # lavapipe takes a third of a second to build each.
_STEP_CYCLES = 500  # A step waits at least this long for its tiles.
_KERNEL_CYCLES = 7500
_ELEMENTS_PER_CYCLE = 4.5  # Of results or partial sums, between a unit and memory.
_LEAST_STRETCH = 64
_SMALL, _DOUBLINGS, _USUAL_DEPTH, _DEEP = 128, 8, 512, 2**16  # Guesses at dynamic sizes.
_LEAST_WORK_FOR_VARIANTS = 2**27


class Sizes(NamedTuple):
    batches: int
    rows: int
    columns: int
    depth: int

    def tiles(self, tiling: Tiling) -> int:
        return self.batches * -(-self.rows // tiling.rows) * -(-self.columns // tiling.columns)


def candidates(problem: Contraction, target: Target) -> Iterator[Candidate]:
    """The tilings that the target has room for."""
    shape, lanes = matrix_shape(problem, target), target.subgroup_size or 0
    for candidate in COOPERATIVE_TILINGS if shape else REGISTER_TILINGS:
        tiling = candidate.tiling
        if isinstance(tiling, RegisterTiling):
            threads = tiling.threads
            memory = tiling.buffers * tiling.stage * byte_size(problem.total.type)
        else:
            assert shape
            down = tiling.rows // tiling.subgroups_down // shape.m
            across = tiling.columns // tiling.subgroups_across // shape.n
            slices = tiling.depth // shape.k
            products = down * across * (slices + tiling.lags)
            if not 0 < down * across <= _MOST_MATRICES or not slices:
                continue
            if is_narrow(target) and products > _MOST_NARROW_PRODUCTS:
                continue
            threads, memory = tiling.subgroups * lanes, tiling.memory(problem, shape)
        if threads <= most_threads(target) and memory <= target.max_workgroup_memory:
            yield candidate


def cycles(candidate: Candidate, parts: int, sizes: Sizes, units: int) -> float:
    tiling, rate, resident = candidate
    groups = -(-sizes.tiles(tiling) * parts // units)
    steps = -(-sizes.depth // (parts * tiling.depth))
    area = tiling.rows * tiling.columns
    work = area * tiling.depth / rate

    def wave(together: int) -> float:
        step = max(together * work, _STEP_CYCLES, work + _STEP_CYCLES / 2)
        return steps * step + together * area / _ELEMENTS_PER_CYCLE if together else 0

    time = groups // resident * wave(resident) + wave(groups % resident)
    partial_sums = parts * sizes.batches * sizes.rows * sizes.columns
    return time + (parts > 1) * (_KERNEL_CYCLES + partial_sums / units / _ELEMENTS_PER_CYCLE)


def best(problem: Contraction, target: Target, sizes: Sizes, may_split: bool) -> tuple[Tiling, int]:
    """The tiling, and the number of parts to split the depth into."""
    splits = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512]
    options = [
        (candidate, parts)
        for candidate in candidates(problem, target)
        for parts in splits
        if parts == 1 or (may_split and sizes.depth // parts >= _LEAST_STRETCH)
    ]
    candidate, parts = min(
        options, key=lambda option: cycles(option[0], option[1], sizes, compute_units(target))
    )
    return candidate.tiling, parts


def _extents(problem: Contraction) -> list[Expr]:
    return [count(problem.batch), problem.left.size, problem.right.size, problem.total.var.extent]


def _guess(problem: Contraction, scale: int, depth: int) -> Sizes:
    """Dynamic extents at a usual small size times `scale`; static factors may show them larger."""

    def guess(extent: Expr, least: int, times: int) -> int:
        return (
            max(least, *extent.terms.values()) * times
            if extent.constant is None
            else extent.constant
        )

    batches, rows, columns, steps = _extents(problem)
    sides = guess(rows, _SMALL, scale), guess(columns, _SMALL, scale)
    return Sizes(guess(batches, 4, scale), *sides, guess(steps, depth, 1))


def _problem(job: Job) -> Contraction:
    problem = as_contraction(job)
    assert problem
    return problem


def plan_contraction(problem: Contraction, target: Target) -> Steps:
    width = matmul_cooperative.WIDTH if matrix_shape(problem, target) else 4
    return when_aligned(
        problem.job,
        width,
        lambda job: _problem(job).wide_accesses(width),
        lambda job: _plan_by_size(_problem(job), target),
    )


def _plan_by_size(problem: Contraction, target: Target) -> Steps:
    """Dynamic sizes choose among up to three tilings, which change where the model says so."""
    units, depth = compute_units(target), problem.total.var.extent
    ladder = [_guess(problem, 2**power, _USUAL_DEPTH) for power in range(_DOUBLINGS)]
    choices = [best(problem, target, ladder[0], may_split=depth.constant is not None)]
    if ladder[-1] != ladder[0] and math.prod(ladder[-1]) >= _LEAST_WORK_FOR_VARIANTS:
        choices += [best(problem, target, ladder[i], may_split=False) for i in (2, -1)]
    rated = {candidate.tiling: candidate for candidate in candidates(problem, target)}
    results = product(_extents(problem)[:3])

    def from_rung(rung: int, choices: list[tuple[Tiling, int]]) -> Steps:
        def winner(sizes: Sizes) -> tuple[Tiling, int]:
            return min(
                choices, key=lambda choice: cycles(rated[choice[0]], choice[1], sizes, units)
            )

        tiling, parts = choice = winner(ladder[rung]) if len(choices) > 1 else choices[0]
        here = partial(_launches, problem, target, tiling, index(parts))
        if depth.constant is None and rung == 0:
            here = partial(_split_if_deep, problem, target, tiling)
        for higher in range(rung + 1, len(ladder)) if len(choices) > 1 else ():
            if winner(ladder[higher]) != choice:
                limit = math.isqrt(
                    math.prod(ladder[higher][:3]) * math.prod(ladder[higher - 1][:3])
                )
                rest = [other for other in choices if other != choice]
                return choose(less(results, limit), here, partial(from_rung, higher, rest))
        return here()

    return from_rung(0, list(dict.fromkeys(choices)))


def _split_if_deep(problem: Contraction, target: Target, tiling: Tiling) -> Steps:
    """For a dynamic depth: with few tiles, cuts it into enough parts to fill the device."""
    units, depth = compute_units(target), problem.total.var.extent
    narrow = (extent.constant or _SMALL // 2 for extent in _extents(problem)[1:3])
    for_deep = best(problem, target, Sizes(1, next(narrow), next(narrow), _DEEP), may_split=True)[0]
    tiles = product(tile_grid(problem, for_deep.rows, for_deep.columns))
    is_few = all_of(less(index(0), tiles), less(tiles, 2 * units))
    return choose(
        all_of(is_few, compare("sge", depth, 16 * _LEAST_STRETCH)),
        lambda: _launches(problem, target, for_deep, ceil_div(index(4 * units), tiles)),
        lambda: _launches(problem, target, tiling, index(1)),
    )


def _launches(problem: Contraction, target: Target, tiling: Tiling, parts: Expr) -> Steps:
    after: Steps = []
    if parts.constant != 1:
        granule = tiling.depth if parts.constant else _LEAST_STRETCH
        first, second = split(problem.job, problem.total, parts, granule)
        problem, after = _problem(first), plan_combination(second, target)
    if isinstance(tiling, RegisterTiling):
        return [matmul_registers.launch(problem, tiling), *after]
    shape = matrix_shape(problem, target)
    assert shape and target.subgroup_size
    return [matmul_cooperative.launch(problem, tiling, shape, target.subgroup_size), *after]
