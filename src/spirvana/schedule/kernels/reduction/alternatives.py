"""Lets a tuner overrule how a reduction's rows are shared among threads, and cut into parts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spirvana.schedule.expr.algebra import is_multiple
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.choices import decide
from spirvana.schedule.kernels.reduction.row_layout import RowLayout, busy_threads
from spirvana.schedule.kernels.variants import most_threads, power_of_two
from spirvana.target import Target

_THREADS = (64, 128, 256, 512, 1024)
_TEAM_RANGE = 8  # How many times smaller or larger than the default a team may be.
_LOOPED_CHUNKS = (2, 4, 8)
_MOST_HELD_CHUNKS = 16


class RowParts(NamedTuple):
    parts: int


def _sizes(job: Job, length: object) -> str:
    return f"{count(job.outer).constant or '?'}×{length}"


def tuned_layout(
    job: Job, target: Target, default: RowLayout, length: int, is_bound: bool
) -> RowLayout:
    """`length` and `is_bound` are those that `default` was made for."""
    steps = -(-length // default.width) if default.along else length

    def more() -> Iterator[RowLayout]:
        least, most = max(default.team // _TEAM_RANGE, 1), default.team * _TEAM_RANGE
        most_held = _MOST_HELD_CHUNKS // (2 if is_narrow(target) else 1)
        for threads in (each for each in _THREADS if each <= most_threads(target)):
            team = least
            while team <= min(most, threads, power_of_two(steps)):
                layout = default._replace(team=team, threads=threads)
                chunks = -(-steps // team)
                if is_bound and chunks <= most_held:
                    yield layout._replace(chunks=chunks, is_held=True)
                for looped in (each for each in _LOOPED_CHUNKS if 2 * each <= chunks):
                    yield layout._replace(chunks=looped, is_held=False)
                team *= 2

    words = ["rows" if default.along else "columns", _sizes(job, length if is_bound else "?")]
    if not job.totals[0].var.extent.constant and is_multiple(
        job.totals[0].var.extent, default.width
    ):
        words.append("aligned")
    return decide(" ".join(words), [default], more)


def tuned_parts(job: Job, target: Target, default: int, granule: int) -> int:
    """For static sizes: into how many parts, of whole granules, each row is cut."""
    rows, length = count(job.outer).constant or 1, job.totals[0].var.extent.constant or 1

    def more() -> Iterator[RowParts]:
        most = min(length // granule, busy_threads(target) // rows)
        return (RowParts(1 << power) for power in range(max(most, 1).bit_length()))

    return decide(f"parts of {_sizes(job, length)}", [RowParts(default)], more).parts
