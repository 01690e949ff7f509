"""Chooses the tiles of a matrix product, and whether to split its depth, by a model of its time.

The model counts clock cycles of one compute unit. Its constants are fitted to sweeps on an H100;
on other devices they still trade reuse within a tile against the number of tiles.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spirvana.errors import UnsupportedError
from spirvana.ir import byte_size
from spirvana.schedule.expr.job import WIDE_BYTES
from spirvana.schedule.expr.nodes import FlatRead, find
from spirvana.schedule.graph.contraction import Contraction
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.choices import decide
from spirvana.schedule.kernels.matmul import fragments
from spirvana.schedule.kernels.matmul.cooperative import CooperativeTiling, matrix_shape
from spirvana.schedule.kernels.matmul.direct import DirectTiling
from spirvana.schedule.kernels.matmul.matrices import unit_width
from spirvana.schedule.kernels.matmul.neighbours import neighbours
from spirvana.schedule.kernels.matmul.registers import RegisterTiling
from spirvana.schedule.kernels.variants import (
    compute_units,
    most_threads,
    power_of_two,
)
from spirvana.target import MatrixShape, Target

Tiling = RegisterTiling | CooperativeTiling | DirectTiling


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
    Candidate(RegisterTiling(32, 32, 16, 4, 4, buffers=1), 50, 12),
    Candidate(RegisterTiling(32, 64, 64, 8, 4, buffers=1, threads_deep=4), 70, 2),
    Candidate(RegisterTiling(32, 32, 64, 8, 4, buffers=1, threads_deep=8), 60, 2),
    Candidate(RegisterTiling(16, 32, 64, 4, 4, buffers=1, threads_deep=4), 45, 5),
]
COOPERATIVE_TILINGS = [
    Candidate(DirectTiling(256, 128, 64, 8, 8), 1070, 1),
    Candidate(DirectTiling(64, 128, 128, 8, 3), 620, 1),
    Candidate(DirectTiling(64, 112, 128, 7, 3), 575, 1),
    Candidate(DirectTiling(32, 112, 256, 7, 3), 430, 1),
    Candidate(DirectTiling(16, 32, 256, 2, 2), 260, 4),
    Candidate(CooperativeTiling(128, 128, 64, 2, 2), 830, 2),
    Candidate(CooperativeTiling(128, 96, 64, 2, 2), 690, 2),
    Candidate(CooperativeTiling(96, 96, 64, 2, 2), 640, 2),
    Candidate(CooperativeTiling(128, 128, 32, 2, 2), 600, 2),
    Candidate(CooperativeTiling(128, 64, 64, 2, 2), 605, 2),
    Candidate(CooperativeTiling(64, 128, 64, 2, 2), 605, 2),
    Candidate(CooperativeTiling(64, 64, 64, 2, 2, lags=False), 465, 3),
    Candidate(CooperativeTiling(64, 64, 128, 1, 2, 2, lags=False, ahead=2), 480, 2),
    Candidate(CooperativeTiling(64, 64, 128, 1, 2, 2, lags=False), 460, 2),
    Candidate(CooperativeTiling(64, 32, 128, 2, 1, 2, lags=False), 340, 3),
    Candidate(CooperativeTiling(32, 64, 128, 1, 2, 2, lags=False), 325, 3),
    Candidate(CooperativeTiling(16, 128, 128, 1, 4, 2, lags=False, ahead=2), 300, 1),
    Candidate(CooperativeTiling(32, 32, 128, 1, 1, 4, lags=False), 250, 3),
    Candidate(CooperativeTiling(32, 32, 256, 1, 1, 8, lags=False, ahead=3), 240, 2),
    Candidate(CooperativeTiling(32, 32, 256, 1, 1, 8, lags=False), 235, 2),
    Candidate(CooperativeTiling(32, 32, 64, 2, 2, lags=False), 225, 7),
    Candidate(CooperativeTiling(16, 64, 256, 1, 2, 4, lags=False), 200, 2),
    Candidate(CooperativeTiling(16, 16, 256, 1, 1, 4, lags=False), 137, 6),
    Candidate(CooperativeTiling(16, 16, 512, 1, 1, 8, lags=False), 135, 3),
    Candidate(CooperativeTiling(32, 32, 32, 1, 1, lags=False), 100, 8),
    Candidate(CooperativeTiling(32, 32, 16, 2, 4, lags=False), 80, 8),
]
_MOST_NARROW_PRODUCTS = 4  # lavapipe takes a third of a second to build each.
_SPARE_REGISTERS = 24
_DIRECT_REGISTERS = 248
_LEAST_SUMS = 16  # Tiles this small are allowed even where they spill, since one is needed.
_STEP_CYCLES = 500  # A step waits at least this long for its tiles.
_COLD_STEP_CYCLES = 900  # In a single wave, where no workgroup finds its tiles in the cache.
_DIRECT_START_CYCLES = 1000  # To check the layout of matrices, and to fill the first buffer.
# The flat direct tiles are fitted only to large weights that pass by a few rows once.
_LEAST_STREAMED_STEPS, _NEVER = 8, 10**12
KERNEL_CYCLES = 7500
_ELEMENTS_PER_CYCLE = 4.5  # Of results or partial sums, between a unit and memory.
_WEIGHTS_PER_CYCLE = 6.5  # Of the right side, from memory. No split makes them come faster.
_UNHIDDEN = 0.1  # The share of the shorter of those waits and the work that the longer leaves over.
_UNEVEN = 1.25  # Parts of different depths make a loop of unknown length, which is not unrolled.
_SPLITS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48, 64, 128, 256, 512)
LEAST_STRETCH = 64


class Sizes(NamedTuple):
    batches: int
    rows: int
    columns: int
    depth: int

    def tiles(self, tiling: Tiling) -> int:
        return self.batches * -(-self.rows // tiling.rows) * -(-self.columns // tiling.columns)


class Option(NamedTuple):
    candidate: Candidate
    parts: int  # What the depth is split into.

    def cycles(self, sizes: Sizes, target: Target) -> float:
        (tiling, rate, resident), units = self.candidate, compute_units(target)
        groups = -(-sizes.tiles(tiling) * self.parts // units)
        steps = -(-sizes.depth // (self.parts * tiling.depth))
        area = tiling.rows * tiling.columns
        work = area * tiling.depth / rate
        least_step = _COLD_STEP_CYCLES if groups <= resident else _STEP_CYCLES

        start = 0
        if isinstance(tiling, DirectTiling):
            streams = sizes.rows <= tiling.rows and steps >= _LEAST_STREAMED_STEPS
            start = _DIRECT_START_CYCLES if tiling.owns_rows or streams else _NEVER

        def wave(together: int) -> float:
            step = max(together * work, least_step, work + _STEP_CYCLES / 2)
            return start + steps * step + together * area / _ELEMENTS_PER_CYCLE if together else 0

        time = groups // resident * wave(resident) + wave(groups % resident)
        weights = sizes.batches * sizes.columns * sizes.depth / units / _WEIGHTS_PER_CYCLE
        time = max(time, weights) + _UNHIDDEN * min(time, weights)
        if self.parts == 1:
            return time
        if isinstance(tiling, CooperativeTiling) and sizes.depth % (self.parts * tiling.depth):
            time *= _UNEVEN
        partial_sums = self.parts * sizes.batches * sizes.rows * sizes.columns
        return time + KERNEL_CYCLES + partial_sums / units / _ELEMENTS_PER_CYCLE


def _has_room(target: Target, threads: int, memory: int) -> bool:
    return threads <= most_threads(target) and memory <= target.max_workgroup_memory


def _fits(tiling: Tiling, problem: Contraction, target: Target, shape: MatrixShape | None) -> bool:
    lanes, size = target.subgroup_size or 0, byte_size(problem.total.type)
    if isinstance(tiling, RegisterTiling):
        sums = tiling.thread_rows * tiling.thread_columns * size // 4
        has_room = _has_room(target, tiling.threads, tiling.elements * size)
        # Two steps' factors, and the next tile with the addresses of its pieces.
        loads = (tiling.rows + tiling.columns) * tiling.depth // tiling.threads
        others = 2 * (tiling.thread_rows + tiling.thread_columns + loads)
        is_least = sums <= _LEAST_SUMS * size // 4 and loads <= _LEAST_SUMS
        return has_room and (is_least or sums + others <= target.max_registers)
    if shape is None:
        return False
    if isinstance(tiling, DirectTiling):
        return _fits_directly(tiling, problem, target, shape)
    block = tiling.block()
    if any(size % side for size, side in zip(block, shape[:3], strict=True)):
        return False
    if block[1] // shape.n % len(problem.products):
        return False
    if target.matrix_overhead > 1 and any(size != power_of_two(size) for size in block):
        return False  # Where factors are dear, Mesa spills some of the tiles that are 96 wide.
    down, across, slices = (size // side for size, side in zip(block, shape[:3], strict=True))
    if is_narrow(target) and down * across * (slices + tiling.lags) > _MOST_NARROW_PRODUCTS:
        return False
    has_room = _has_room(target, tiling.subgroups * lanes, tiling.memory(problem, shape))
    sums = block[0] * block[1] // lanes
    factors = (block[0] + block[1]) * shape.k * WIDE_BYTES // unit_width(shape) // 4 // lanes
    others = factors * (2 if tiling.lags else 1) * target.matrix_overhead + _SPARE_REGISTERS
    if tiling.ahead > 1:
        loads = (tiling.rows + tiling.columns) * tiling.depth * WIDE_BYTES // unit_width(shape) // 4
        others += tiling.ahead * loads // (tiling.subgroups * lanes)
    return has_room and sums + max(sums - 1, others) <= target.max_registers


def _fits_directly(
    tiling: DirectTiling, problem: Contraction, target: Target, shape: MatrixShape
) -> bool:
    depth = problem.total.var.extent.constant
    own, shared = tiling.operands(problem)
    return (
        fragments.are_likely(target, shape)
        and all(operand.runs_along_depth for operand in own)
        and all(operand.is_wide(unit_width(shape)) for operand in own + shared)
        and (depth is None or depth > 2 * tiling.depth)
        and target.max_registers >= _DIRECT_REGISTERS
        and _fits(tiling.fallback, problem, target, shape)
        and tiling.memory(problem, shape) <= target.max_workgroup_memory
    )


def best(problem: Contraction, target: Target, sizes: Sizes, may_split: bool) -> Option:
    return _ranked(problem, target, sizes, may_split)[0]


def suits_twins(problem: Contraction, target: Target, sizes: Sizes) -> bool:
    """They need the matrix units, a known depth, and enough tiles to do without a split."""
    shape = matrix_shape(problem, target)
    if not any(_fits(each.tiling, problem, target, shape) for each in COOPERATIVE_TILINGS):
        return False
    alone = best(problem._replace(twin=None), target, sizes, may_split=True)
    return problem.total.var.extent.constant is not None and alone.parts == 1


def tuned(
    problem: Contraction, target: Target, sizes: Sizes, may_split: bool, default: Option
) -> Option:
    """`default`, unless a tuner has found a faster option."""
    options = _ranked(problem, target, sizes, may_split)

    def more() -> Iterator[Option]:
        shape, tables = matrix_shape(problem, target), REGISTER_TILINGS + COOPERATIVE_TILINGS
        seen, splits = {each.tiling for each in tables}, sorted({each.parts for each in options})
        for candidate in dict.fromkeys(each.candidate for each in options):
            if isinstance(candidate.tiling, DirectTiling):
                continue  # Its order of loads is made for its size.
            for tiling in neighbours(candidate.tiling):
                if tiling not in seen and _fits(tiling, problem, target, shape):
                    seen.add(tiling)
                    yield from (Option(candidate._replace(tiling=tiling), n) for n in splits)

    others = [option for option in options if option != default]
    return decide(_describe(problem, sizes, may_split), [default, *others], more)


def _ranked(problem: Contraction, target: Target, sizes: Sizes, may_split: bool) -> list[Option]:
    shape = matrix_shape(problem, target)
    cooperative, plain = (
        [each for each in table if _fits(each.tiling, problem, target, shape)]
        for table in (COOPERATIVE_TILINGS, REGISTER_TILINGS)
    )
    if not (cooperative or plain):
        raise UnsupportedError(f"the target '{target.name}' has no room for a tile of a matrix")
    # A CPU has few cores to fill, and a second pipeline costs it more than it saves.
    stretch = LEAST_STRETCH * (16 if is_narrow(target) else 1)
    splits = [n for n in _SPLITS if n == 1 or (may_split and sizes.depth // n >= stretch)]
    if problem.twin:
        splits = [1]
    options = [Option(candidate, parts) for candidate in cooperative or plain for parts in splits]
    return sorted(options, key=lambda option: option.cycles(sizes, target))


def _describe(problem: Contraction, sizes: Sizes, may_split: bool) -> str:
    """Names a problem for the tuner: `matmul 1×64×64×512 mk:f16 nk:f16`."""
    words = ["matmul", "×".join(map(str, sizes)), *(["twins"] if problem.twin else [])]
    for operand, own in (problem.left, "m"), (problem.right, "n"):
        loads = "+".join(str(load.type) for load in find(operand.value, FlatRead))
        order = f"{own}k" if operand.runs_along_depth else f"k{own}"
        words.append(f"{order}:{loads}{'' if operand.is_wide(4) else ':gathered'}")
    return " ".join(words if may_split else [*words, "whole"])
