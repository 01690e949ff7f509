"""Chooses the tiles of a matrix product, and whether to split its depth, by a model of its time.

The model counts clock cycles of one compute unit. Its constants are fitted to sweeps on an H100;
on other devices they still trade reuse within a tile against the number of tiles.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spirvana.ir import byte_size
from spirvana.schedule import matmul_cooperative, matmul_registers
from spirvana.schedule.contraction import Contraction, as_contraction
from spirvana.schedule.index import Expr, ceil_div, index, product
from spirvana.schedule.job import Job, count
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


_REGISTER_TILINGS = [
    Candidate(RegisterTiling(128, 128, 16, 8, 8), 92, 2),
    Candidate(RegisterTiling(128, 128, 8, 8, 8), 85, 2),
    Candidate(RegisterTiling(128, 64, 16, 8, 8), 84, 4),
    Candidate(RegisterTiling(64, 128, 16, 8, 8), 84, 4),
    Candidate(RegisterTiling(64, 64, 16, 4, 4), 58, 4),
    Candidate(RegisterTiling(64, 64, 8, 8, 4), 56, 6),
    Candidate(RegisterTiling(32, 32, 16, 4, 4), 46, 12),
    Candidate(RegisterTiling(16, 64, 16, 4, 4), 42, 12),
    Candidate(RegisterTiling(64, 16, 16, 4, 4), 42, 12),
    Candidate(RegisterTiling(32, 32, 8, 4, 4), 40, 12),
]
_COOPERATIVE_TILINGS = [
    Candidate(CooperativeTiling(128, 128, 32, 2, 2), 750, 2),
    Candidate(CooperativeTiling(128, 128, 32, 2, 2, buffers=1), 650, 2),
    Candidate(CooperativeTiling(64, 64, 32, 2, 2), 400, 6),
    Candidate(CooperativeTiling(32, 32, 32, 2, 2), 180, 8),
    Candidate(CooperativeTiling(32, 32, 32, 1, 1, buffers=1), 150, 8),
]
_MOST_MATRICES = 16  # The sums that one subgroup holds.
_STEP_CYCLES = 700  # A step waits at least this long for its tiles.
_KERNEL_CYCLES = 4000
_ELEMENTS_PER_CYCLE = 3.0  # Of results or partial sums, between a unit and memory.
_LEAST_STRETCH = 64
_SMALL, _LARGE = 128, 4096  # Guesses at a dynamic size.
_LEAST_WORK_FOR_VARIANTS = 2**26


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
    for candidate in _COOPERATIVE_TILINGS if shape else _REGISTER_TILINGS:
        tiling = candidate.tiling
        if isinstance(tiling, RegisterTiling):
            threads = tiling.threads
            memory = tiling.buffers * tiling.stage * byte_size(problem.total.type)
        else:
            assert shape
            down = tiling.rows // tiling.subgroups_down // shape.m
            across = tiling.columns // tiling.subgroups_across // shape.n
            if not 0 < down * across <= _MOST_MATRICES:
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


def best(problem: Contraction, target: Target, sizes: Sizes) -> tuple[Tiling, int]:
    """The tiling, and the number of parts to split the depth into."""
    splits = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512]
    options = [
        (candidate, parts)
        for candidate in candidates(problem, target)
        for parts in splits
        if parts == 1 or sizes.depth // parts >= _LEAST_STRETCH
    ]
    candidate, parts = min(
        options, key=lambda option: cycles(option[0], option[1], sizes, compute_units(target))
    )
    return candidate.tiling, parts


def _extents(problem: Contraction) -> list[Expr]:
    return [count(problem.batch), problem.left.size, problem.right.size, problem.total.var.extent]


def _guess(problem: Contraction, size: int) -> Sizes:
    """A dynamic extent is taken to be `size`, or more if its static factors are."""
    guesses = [
        extent.constant if extent.constant is not None else max(size, *extent.terms.values())
        for extent in _extents(problem)
    ]
    return Sizes(*guesses)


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
    small, large = _guess(problem, _SMALL), _guess(problem, _LARGE)
    if small == large:
        tiling, parts = best(problem, target, small)
        return _launches(problem, target, tiling, index(parts))
    for_large = best(problem, target, large)[0]
    if large.batches * large.rows * large.columns * large.depth < _LEAST_WORK_FOR_VARIANTS:
        return _launches(problem, target, best(problem, target, small)[0], index(1))
    for_small, units = best(problem, target, small)[0], compute_units(target)

    def tiles(tiling: Tiling) -> Expr:
        return product(tile_grid(problem, tiling.rows, tiling.columns))

    def few_tiles() -> Steps:
        depth, parts = problem.total.var.extent, ceil_div(index(4 * units), tiles(for_small))
        is_few = all_of(less(index(0), tiles(for_small)), less(tiles(for_small), 2 * units))
        return choose(
            all_of(is_few, compare("sge", depth, 8 * _LEAST_STRETCH)),
            lambda: _launches(problem, target, for_small, parts),
            lambda: _launches(problem, target, for_small, index(1)),
        )

    return choose(
        less(tiles(for_large), units),
        few_tiles,
        lambda: _launches(problem, target, for_large, index(1)),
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
