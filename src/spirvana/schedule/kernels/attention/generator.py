"""Schedules an attention: its tiling, and whether its keys are split among workgroups."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spirvana.schedule.expr.algebra import Expr, ceil_div, index, product
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.scalars import less
from spirvana.schedule.kernels.attention import cooperative, registers, streaming, tiling
from spirvana.schedule.kernels.attention.problem import (
    Problem,
    as_problem,
    split_keys,
    with_grouped_rows,
    with_scale_apart,
)
from spirvana.schedule.kernels.attention.registers import RegisterAttention
from spirvana.schedule.kernels.attention.share import share_grid
from spirvana.schedule.kernels.attention.streaming import StreamingAttention
from spirvana.schedule.kernels.attention.tiling import FEW_ROWS, Queries, Tiling
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.choices import decide
from spirvana.schedule.kernels.reduction.rows import schedule_combination
from spirvana.schedule.kernels.variants import Recipe, Schedule, choose, compute_units
from spirvana.target import Target

_USUAL_BATCHES, _USUAL_ROWS = 16, 512  # Guesses at dynamic sizes.
_GROUPS_PER_UNIT, _SUBGROUPS_PER_UNIT = 2, 16  # What a split aims at, for each compute unit.
_LEAST_SPLIT_RUNS = 8  # With fewer runs of keys, a second kernel costs more than it saves.
_FEW_QUERIES = 4  # Up to so many, the heads that share their keys join the rows of one tile.
_SPLITS, _MANY_KEYS = (1, 2, 4, 8, 16, 32, 64), 4096  # For a tuner.


class Option(NamedTuple):
    tile: Tiling
    parts: int = 0  # What the keys are split into, if that is not left to `_parts`.


def schedule_attention(job: Job, target: Target) -> Schedule:
    problem = as_problem(job)
    rows = count(problem.rows)

    def for_few() -> Schedule:
        grouped = with_grouped_rows(problem)
        heads = count(grouped.rows)
        return _schedule(grouped, target, heads.constant or max(heads.terms.values()), True)

    def for_many() -> Schedule:
        return _schedule(problem, target, rows.constant or _USUAL_ROWS, False)

    return choose(less(rows, _FEW_QUERIES + 1), for_few, for_many)


def _schedule(problem: Problem, target: Target, rows: int, is_step: bool) -> Schedule:
    """`rows` may be a guess. A step is the few new tokens of a generated text."""
    problem = with_scale_apart(problem)
    batches, attention = count(problem.batch), problem.attention
    sizes = Queries(batches.constant or max(_USUAL_BATCHES, *batches.terms.values()), rows, is_step)
    extents = (attention.var.extent, attention.depth.extent, count(problem.columns))
    text = "×".join(str(size or "?") for size in (*sizes[:2], *(each.constant for each in extents)))
    element = attention.key.args[0].type if attention.data.narrows_weights else attention.type
    tiles = tiling.candidates(problem, target, sizes)

    def more() -> Iterator[Option]:
        # A split of a dynamic number of queries could need any amount of memory.
        if count(problem.batch + problem.rows).constant or rows <= FEW_ROWS:
            keys = attention.var.extent.constant or _MANY_KEYS
            yield from (
                Option(t, n) for t in tiles for n in _SPLITS if n * t.keys <= max(keys, t.keys)
            )

    tile, chosen = decide(f"attention {text} {element}", [Option(each) for each in tiles], more)
    parts = index(chosen) if chosen else _parts(problem, target, tile, is_few=rows <= FEW_ROWS)
    if parts.constant == 1:
        return [_launch(problem, target, tile)]
    first, second = split_keys(problem, parts)
    return [_launch(first, target, tile), *schedule_combination(second, target)]


def _parts(problem: Problem, target: Target, tile: Tiling, is_few: bool) -> Expr:
    """Enough to fill the device. Each takes its share of the keys that a call can see."""
    groups = product(share_grid(problem, tile.rows, tile.columns))
    runs = ceil_div(problem.attention.var.extent, tile.keys)
    wanted = _GROUPS_PER_UNIT * compute_units(target)
    least_runs = _LEAST_SPLIT_RUNS
    if isinstance(tile, StreamingAttention):  # Its workgroups are small, and load nothing ahead.
        wanted, least_runs = _SUBGROUPS_PER_UNIT * compute_units(target) // tile.rows, 3
    if is_narrow(target) or (runs.constant is not None and runs.constant < least_runs):
        return index(1)
    if groups.constant is None:
        # A call with no queries launches nothing, but the host still divides by this.
        return ceil_div(index(wanted), groups + 1) if is_few else index(1)
    if 4 * groups.constant > wanted:
        return index(1)
    return index(min(wanted // groups.constant, runs.constant or wanted))


def _launch(problem: Problem, target: Target, tile: Tiling) -> Recipe:
    if isinstance(tile, RegisterAttention):
        return registers.launch(problem, tile)
    assert target.subgroup_size
    if isinstance(tile, StreamingAttention):
        return streaming.launch(problem, tile, target.subgroup_size)
    shape = cooperative.matrix_shape(problem, target)
    assert shape
    return cooperative.launch(problem, tile, shape, target.subgroup_size)
