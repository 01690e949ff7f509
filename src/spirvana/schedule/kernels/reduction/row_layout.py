"""Decides how threads share the rows of a reduction."""

from __future__ import annotations

from typing import NamedTuple

from spirvana.ir import byte_size
from spirvana.schedule.expr.algebra import Expr, is_multiple
from spirvana.schedule.expr.job import (
    WIDE_BYTES,
    Job,
    count,
    distance,
    is_wide,
    main_load,
    vector_width,
)
from spirvana.schedule.expr.scalars import less
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.variants import (
    compute_units,
    has_few_registers,
    most_threads,
    power_of_two,
    usual_threads,
)
from spirvana.target import Target

_THREADS_PER_UNIT = 2048  # What keeps a compute unit busy.
_USUAL_CHUNKS, _MOST_CHUNKS = 4, 8  # The vectors of a row that one thread holds.
_CACHE_LINE_THREADS = 32
_LEAST_ADJACENT_ROWS = 8
_SOME, _LONG = 128, 2**14  # Lengths of rows.


class RowLayout(NamedTuple):
    """If `along`, a row is contiguous: a team is adjacent threads, and components run along it.

    Otherwise adjacent threads, and components, take adjacent rows.
    """

    along: bool
    width: int
    team: int
    threads: int
    chunks: int  # The loads that a thread has in flight.
    is_held: bool  # Whether those cover the row; if not, it takes a loop.
    shares_passes: bool = True  # Whether reading a row again is dearer than rescaling a softmax.
    reads_early: bool = False  # Whether a second wait for memory is dearer than more registers.


def busy_threads(target: Target) -> int:
    return compute_units(target) * _THREADS_PER_UNIT


def has_few_rows(job: Job, target: Target, team: int) -> Expr:
    """Whether teams of this size leave most of the device idle, so that larger ones are faster."""
    return less(count(job.outer), -(-(busy_threads(target) // 8) // team))


def layout_along(
    job: Job, target: Target, length: int, is_bound: bool, is_few: bool = False
) -> RowLayout:
    """`length` is a bound on the rows' length, or else a guess at it.

    `is_few` is for the calls in which a dynamic number of rows is small.
    """
    totals, width, threads = job.totals, vector_width(job), usual_threads(target)
    extent, vectors = totals[0].var.extent, -(-length // width)
    team = power_of_two(max(min(vectors, _CACHE_LINE_THREADS), -(-vectors // _USUAL_CHUNKS)))
    if is_few or has_few_rows(job, target, team).constant:
        team = min(power_of_two(vectors), team * _USUAL_CHUNKS)
    # The variants for a dynamic length share a kernel, and so its workgroup size.
    team = min(team, threads if extent.constant is None else most_threads(target))
    chunks = -(-vectors // team)
    # Scalars with a bounds test each take more registers than reading them again costs.
    is_ragged = extent.constant is None and not is_multiple(extent, width)
    most = _USUAL_CHUNKS if has_few_registers(target) else _MOST_CHUNKS
    is_held = is_bound and chunks <= (1 if is_ragged else most)
    if not is_held:
        is_long = length >= _LONG and (is_bound or len(totals) == 1)
        chunks = 1 if is_narrow(target) else most if is_long else _USUAL_CHUNKS
        if has_few_registers(target):
            chunks = min(chunks, _USUAL_CHUNKS // 2)
    shares_passes = is_bound and length >= _LONG // 2
    reads_early = is_held and chunks == 1 and count(job.inner) is extent and not is_ragged
    threads = max(threads, team)
    return RowLayout(True, width, team, threads, chunks, is_held, shares_passes, reads_early)


def layout_across(job: Job, target: Target, length: int, is_bound: bool) -> RowLayout:
    totals, width, threads = job.totals, vector_width(job), usual_threads(target)
    load, rows = main_load(totals[0].body, totals[0].var), count(job.outer).constant
    width = min(width, *(max(WIDE_BYTES // byte_size(total.type), 1) for total in totals))
    if not (load and is_wide(load, job.outer, width)):
        width = 1
    if rows is None:
        team = _MOST_CHUNKS if length > _SOME // 2 else 1
    else:
        vectors = max(rows // width, 1)
        most = threads // min(_LEAST_ADJACENT_ROWS, power_of_two(vectors))
        team = min(power_of_two(min(busy_threads(target) // vectors, length // _MOST_CHUNKS)), most)
    # Where a few columns are interleaved, adjacent threads stay adjacent by going down.
    columns = (distance(load, totals[0].var) or 0) // width if load else 0
    if 0 < columns < _CACHE_LINE_THREADS and length >= _SOME:
        team = max(
            team, min(threads // power_of_two(columns), power_of_two(length // _USUAL_CHUNKS))
        )
    team = min(team, threads)
    chunks = -(-length // team)
    is_held = is_bound and chunks <= 2 * _MOST_CHUNKS
    return RowLayout(False, width, team, threads, chunks if is_held else _USUAL_CHUNKS, is_held)
