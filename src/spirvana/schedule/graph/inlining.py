"""Moves a task into its only reader, for pairs that fusion had to leave apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.job import Job, count, spread
from spirvana.schedule.expr.nodes import FlatRead, find, substitute, unconditional_reads
from spirvana.schedule.graph.fusion import RESERVED_BUFFERS
from spirvana.schedule.graph.tasks import Task, readers_of
from spirvana.target import Target

Fuse = Callable[[Job, Job], Job | None]
"""Given a reader and what it reads, one job for both, if that is faster."""


def inline_producers(tasks: Sequence[Task], target: Target, fuse: Fuse) -> list[Task]:
    result, readers = dict(enumerate(tasks)), readers_of(tasks)
    for position in range(len(tasks)):
        producer = result[position]
        if not producer.is_private or len(readers[producer.results[0]]) != 1:
            continue
        (later,) = readers[producer.results[0]]
        reader = result[later]
        if reader.anchor is not producer.anchor or producer.is_folded or reader.job.serial:
            continue
        if len(producer.reads | reader.reads) - 1 > target.max_storage_buffers - RESERVED_BUFFERS:
            continue
        fused = fuse(reader.job, producer.job)
        between = (tasks[other] for other in range(position + 1, later + 1))
        if fused and not any(task.changes_sources_of(producer) for task in between):
            del result[position]
            result[later] = reader.with_job(fused)
            result[later].origins = producer.origins | reader.origins
    return list(result.values())


def inlined(job: Job, producer: Job) -> Job | None:
    """Only if that computes no more elements than the producer has, and none under a condition."""
    reads = [read for read in find(job.roots, FlatRead) if read.data is producer.place.data]
    if count(job.outer) * len(reads) is not count(producer.outer):
        return None
    if not set(reads).issubset(unconditional_reads(job.computed)):
        return None
    known: dict[Expr, Expr] = {}
    for read in reads:
        at = spread(read.args[0], producer.outer)
        if find(read.args[0], FlatRead) or substitute(producer.place, at) is not read:
            return None
        known[read] = substitute(producer.value, at)
    return job.rewrite(known.get)
