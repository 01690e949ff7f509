"""Merges tasks, so that one kernel has several results.

Fusion gives a buffer and a task to each tensor that several others read. Many of those tasks
walk over the same elements as a neighbour. Here they become one job, which reads what they share
once, and hands values on in registers:

    h[i, j] = x[i, j] + y[i, j]                     for i:  s = sum over k of (x[i, k] + y[i, k])
    n[i, j] = h[i, j] / sum over k of h[i, k]               for j:  h[i, j] = x[i, j] + y[i, j]
                                                                    n[i, j] = h[i, j] / s

Small independent tasks that do not fit into one job can still be *bundled*: they share a launch,
and each gets its own workgroups.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.combiners import can_split
from spirvana.schedule.expr.job import (
    Job,
    count,
    is_masked,
    position_of,
    runs_along,
    spread,
    vector_width,
)
from spirvana.schedule.expr.nodes import FlatRead, Loop, find, rewrite, substitute, walk
from spirvana.schedule.graph.contraction import as_contraction, factors_of
from spirvana.schedule.graph.fusion import RESERVED_BUFFERS
from spirvana.schedule.graph.matvec import as_matvec
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.traits import cost_of
from spirvana.target import Target

_WINDOW = 12  # How many tasks back a partner is looked for.
_MOST_COST, _MOST_RESULTS, _MOST_BUNDLED = 400, 6, 4
_LONGEST_ROW = 2**14  # Longer ones are split among workgroups, and then cannot also be written.
_SMALL = 2**16  # Elements. The launch of such a job takes longer than its work.

Join = Callable[[Task, Task], Task | None]


def merge_tasks(tasks: Sequence[Task], target: Target) -> list[Task]:
    most_buffers = target.max_storage_buffers - RESERVED_BUFFERS + 1
    for join in (_merged, _bundled):
        ordered: list[Task] = []
        for task in tasks:
            _add(ordered, task, join, most_buffers)
        tasks = ordered
    return ordered


def _add(ordered: list[Task], task: Task, join: Join, most_buffers: int) -> None:
    """Appends a task, or joins it to a recent one. What depends on that one then moves behind."""
    for position in reversed(range(max(len(ordered) - _WINDOW, 0), len(ordered))):
        earlier, between = ordered[position], ordered[position + 1 :]
        if earlier.anchor is not task.anchor or task.is_folded:
            break
        if earlier.is_folded or _buffers(earlier, task) > most_buffers:
            continue
        dependents: list[Task] = []
        for other in between:
            if any(other.conflicts_with(each) for each in (earlier, *dependents)):
                dependents.append(other)
        if any(map(task.conflicts_with, dependents)):
            continue
        if joined := join(earlier, task):
            ordered[position:] = [other for other in between if other not in dependents]
            _add(ordered, joined, join, most_buffers)
            ordered += dependents
            return
    ordered.append(task)


def _buffers(first: Task, second: Task) -> int:
    return len(first.reads | first.writes | second.reads | second.writes)


def _bundled(first: Task, second: Task) -> Task | None:
    if len(first.jobs + second.jobs) > _MOST_BUNDLED or first.conflicts_with(second):
        return None
    jobs = first.jobs[0], second.jobs[0]
    shares_source = any(source in second.reads and not source.is_constant for source in first.reads)
    if shares_source and all(map(as_matvec, jobs)):
        return first.joined(second, first.jobs + second.jobs)
    # Only with an update of state: any other small task may be better off running later.
    has_update = any(tensor.memory for task in (first, second) for tensor in task.writes)
    if has_update and all(map(_is_small, jobs)):
        return first.joined(second, first.jobs + second.jobs)
    return None


def _is_small(job: Job) -> bool:
    elements = count(job.outer).constant or 0
    return 0 < elements <= _SMALL and not job.serial and not find(job.roots, Loop)


def _merged(first: Task, second: Task) -> Task | None:
    """`second` may read the results of `first`."""
    is_consumer = any(result in second.reads for result in first.results)
    if not is_consumer and first.reads.keys().isdisjoint(second.reads):
        return None
    if not (_is_mergeable(first.job) and _is_mergeable(second.job)):
        return None
    if _changes_memory_of(first, second) or _changes_memory_of(second, first):
        return None
    pair = _in_common_loops(first.job, second.job, is_consumer)
    if pair is None:
        return None
    earlier, later = pair
    if is_consumer:
        later = later.rewrite(_forwarded(earlier, later).get)
    elif _full_reads(earlier).isdisjoint(_full_reads(later)):
        return None
    job = Job(
        earlier.outer, earlier.inner, earlier.places + later.places, earlier.values + later.values
    )
    merged = first.joined(second, [job])
    reads_results = any(written in merged.reads and not written.memory for written in merged.writes)
    is_small = len(job.places) <= _MOST_RESULTS and sum(map(cost_of, walk(job.roots))) <= _MOST_COST
    return merged if is_small and not reads_results and _is_no_slower(job, first, second) else None


def _is_mergeable(job: Job) -> bool:
    if job.serial or is_masked(job) or count(job.outer + job.inner).constant == 0:
        return False
    has_sequential_loop = len(find(job.roots, Loop)) > len(job.totals)
    return not has_sequential_loop and vector_width(job) > 1


def _changes_memory_of(update: Task, other: Task) -> bool:
    return any(
        written.storage is used.storage
        or bool(written.memory and used.memory and written.memory.may_alias(used.memory))
        for written in update.writes
        if written not in update.results or written.pinned
        for used in other.reads | other.writes
    )


def _in_common_loops(first: Job, second: Job, is_consumer: bool) -> tuple[Job, Job] | None:
    """Both jobs, written with the same variables. Those of a job with reductions are kept."""
    if is_consumer and first.totals and not second.totals:
        second = _as_rows_of(second, first)
    if (bool(first.totals), bool(first.inner)) >= (bool(second.totals), bool(second.inner)):
        kept, moved = first, second
    else:
        kept, moved = second, first
    kept = kept._replace(inner=kept.inner or moved.inner)
    step = kept.totals[0].var if kept.totals else None
    if count(moved.outer) is count(kept.outer):
        at = spread(position_of(kept.outer), moved.outer)
        if moved.inner and count(moved.inner) is not count(kept.inner):
            return None
        at |= spread(position_of(kept.inner), moved.inner)
    elif not moved.totals and count(moved.outer) is count(kept.outer + kept.inner):
        at = spread(position_of(kept.outer + kept.inner), moved.outer)
    else:
        return None
    for total in moved.totals:
        if step is None or total.var.extent is not step.extent:
            return None
        at[total.var] = step
    done: dict[Expr, Expr] = {**at}  # type: ignore[dict-item]
    places, values = (
        tuple(rewrite(e, lambda _: None, done) for e in part)
        for part in (moved.places, moved.values)
    )
    renamed = Job(kept.outer, kept.inner, places, values)
    return (kept, renamed) if kept.places is first.places else (renamed, kept)


def _as_rows_of(job: Job, producer: Job) -> Job:
    """An elementwise job that reads one result for each row: its other loops become `inner`."""
    per_row = [place.data for place in producer.places if place.free.isdisjoint(producer.inner)]
    read = next((read for read in find(job.roots, FlatRead) if read.data in per_row), None)
    if read is None:
        return job
    outer = tuple(var for var in job.outer if var in read.free)
    return job._replace(outer=outer, inner=tuple(var for var in job.outer if var not in outer))


def _forwarded(earlier: Job, later: Job) -> dict[Expr, Expr]:
    """The value for each read by `later` of what `earlier` stores in the same row."""
    known = dict(zip(earlier.places, earlier.values, strict=True))
    for total in later.totals:
        if earlier.inner and total.var.extent is count(earlier.inner):
            at = spread(total.var, earlier.inner)
            pairs = zip(earlier.places, earlier.values, strict=True)
            known |= {substitute(place, at): substitute(value, at) for place, value in pairs}
    return known


def _full_reads(job: Job) -> set[FlatRead]:
    """The reads that are no broadcasts."""
    variables = {*job.outer}
    reads = [read for value in job.values for read in find(value, FlatRead)]
    return {read for read in reads if variables <= read.free and read.free}


def _is_no_slower(job: Job, first: Task, second: Task) -> bool:
    """Whether the merged job gets the kind of kernel that its parts would have."""
    parts, totals = (first.job, second.job), job.totals
    if not totals:
        return True
    if any(map(factors_of, totals)) or any(map(as_contraction, parts)):
        return len(totals) == 1 and first.job.totals == totals and bool(as_contraction(job))
    if any(map(as_matvec, parts)):
        return not second.job.totals and as_matvec(job) is not None
    if len({runs_along(total) for total in totals}) > 1:
        return False
    if any(part.inner for part in parts) or (not job.inner and can_split(totals)):
        return True
    length, rows = totals[0].var.extent, count(job.outer)
    if job.inner and count(job.inner) is not length:
        return False
    is_short = length.constant < _LONGEST_ROW if length.constant else rows.constant is None
    return is_short and runs_along(totals[0])
