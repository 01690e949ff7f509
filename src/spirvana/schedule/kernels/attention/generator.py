"""Schedules an attention: its tiling, and whether its keys are split among workgroups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from spirvana.schedule.expr.algebra import Expr, ceil_div, index, product, variable
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.scalars import less
from spirvana.schedule.kernels.attention import cooperative, registers, streaming, tiling
from spirvana.schedule.kernels.attention.problem import (
    Problem,
    as_problem,
    split_keys,
    temporary_places,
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

_USUAL_BATCHES, _SHORT_ROWS = 16, 128  # Guesses at dynamic sizes.
_SCALES = (1, 4, 32)  # How many times those guesses a call may be.
_GROUPS_PER_UNIT, _SUBGROUPS_PER_UNIT = 2, 16  # What a split aims at, for each compute unit.
_LEAST_SPLIT_RUNS = 8  # With fewer runs of keys, a second kernel costs more than it saves.
_FEW_QUERIES = 4  # Up to so many, the heads that share their keys join the rows of one tile.
_MOST_COMBINED_PARTS = 8  # Each thread of the next product reads them all.
_SPLITS, _MANY_KEYS = (1, 2, 4, 8, 16, 32, 64), 4096  # For a tuner.


class Option(NamedTuple):
    tile: Tiling
    parts: int = 0  # What the keys are split into, if that is not left to `_parts`.


def schedule_attention(job: Job, target: Target) -> Schedule:
    problem = as_problem(job)
    if problem.split:
        return [_launch(problem, target, _shared_tile(problem, target, problem.split.part.extent))]
    rows = count(problem.rows)

    def for_few() -> Schedule:
        grouped = with_grouped_rows(problem)
        batches, heads = _guess(count(grouped.batch), _USUAL_BATCHES), _guess(count(grouped.rows))
        return _schedule(grouped, target, Queries(batches, heads, is_step=True))

    def for_many() -> Schedule:
        by_tile: dict[Tiling, Queries] = {}
        for sizes in _guesses(problem):
            by_tile.setdefault(tiling.candidates(problem, target, sizes)[0], sizes)
        return _schedule_by_size(problem, target, list(by_tile.items()))

    return choose(less(rows, _FEW_QUERIES + 1), for_few, for_many)


def parts_for_a_product(problem: Problem, target: Target) -> int:
    """Into how few parts a token's keys can go, with a workgroup for each head and part. Or 1."""
    queries, grouped = count(problem.batch + problem.rows).constant, with_grouped_rows(problem)
    if not queries or not count(problem.columns).constant:
        return 1
    sizes = Queries(_guess(count(grouped.batch)), _guess(count(grouped.rows)), is_step=True)
    tile = tiling.candidates(grouped, target, sizes)[0]
    is_whole = _parts(grouped, target, tile, is_few=True).constant == 1
    if is_whole or not isinstance(tile, StreamingAttention):
        return 1
    parts = compute_units(target) // queries
    runs = ceil_div(problem.attention.var.extent, tile.keys).constant
    if runs:
        parts = min(parts, max(runs // _SUBGROUPS_PER_UNIT, 2))
    return parts if 1 < parts <= _MOST_COMBINED_PARTS else 1


def _shared_tile(problem: Problem, target: Target, parts: Expr) -> Tiling:
    """With enough subgroups that each takes one run of its part's keys, if so many fit."""
    tile = tiling.streaming_tilings(problem, target, 1, tiling.SHARED_LOADS)[0]
    runs = ceil_div(problem.attention.var.extent, parts * tile.keys).constant
    most = tiling.most_sharers(tile, target)
    return tile._replace(sharers=min(runs or most, most))


def _guess(size: Expr, least: int = 1) -> int:
    return size.constant or max([least, *size.terms.values()])


def _guesses(problem: Problem) -> list[Queries]:
    """From a small call to a large one."""
    batches, rows = count(problem.batch), count(problem.rows)
    small = Queries(_guess(batches, _USUAL_BATCHES), _guess(rows, _SHORT_ROWS), is_step=False)
    if rows.constant is None:
        return [small._replace(rows=small.rows * scale) for scale in _SCALES]
    if batches.constant is None:
        return [small._replace(batches=small.batches * scale) for scale in _SCALES]
    return [small]


def _schedule_by_size(
    problem: Problem, target: Target, ladder: Sequence[tuple[Tiling, Queries]]
) -> Schedule:
    """A call moves on to the next tile if it has enough of those to fill the device."""
    (_, sizes), *larger = ladder
    here = partial(_schedule, problem, target, sizes)
    if not larger:
        return here()
    tile, _ = larger[0]
    is_idle = less(product(share_grid(problem, tile.rows, tile.columns)), compute_units(target))
    return choose(is_idle, here, partial(_schedule_by_size, problem, target, larger))


def _schedule(problem: Problem, target: Target, sizes: Queries) -> Schedule:
    """`sizes` may be guesses. A step is the few new tokens of a generated text."""
    problem = with_scale_apart(problem)
    attention, rows = problem.attention, sizes.rows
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
    part = variable(parts)
    first, second = split_keys(problem, part, temporary_places(problem, part))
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
