"""Keeps a kernel from reading what its other threads write.

A job may read the very element that it then stores. Any other read of the memory that it writes
must see the old contents, as if the op worked on tensors.
"""

from __future__ import annotations

from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import FlatRead, Loop, find
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import LazyTensor, tensor_of


def separate(task: Task) -> list[Task]:
    """If a job is sure to overwrite what it reads elsewhere, its values wait in a buffer."""
    job, written = task.job, tensor_of(task.job.places[0])
    if written.memory is None or job.serial:
        return [task]

    def as_written(expr: Expr) -> Expr | None:
        is_same = isinstance(expr, FlatRead) and tensor_of(expr).memory is written.memory
        return job.place if is_same and expr.args == job.place.args else None

    job = job.rewrite(as_written)
    reads = [read for read in find(job.value, FlatRead) if tensor_of(read).memory is written.memory]
    in_loops = [read for loop in find(job.value, Loop) for read in find(loop, FlatRead)]
    if all(read is job.place and read not in in_loops for read in reads):
        return [task.with_job(job)]
    first = task.helper(job.outer + job.inner, job.value)
    staged = first.job.place
    copy = Job(job.outer + job.inner, (), job.places, (staged,))
    return [first.with_job(job._replace(places=(staged,))), task.with_job(copy)]


def doubtful_sources(job: Job) -> list[tuple[LazyTensor, LazyTensor]]:
    """Pairs of a buffer that is read and one that is written, which a caller may make the same."""
    reads = find(job.roots, FlatRead)
    # An elementwise kernel does not mind, if all its buffers are at the same offset.
    if job.serial or (len({read.args for read in reads}) == 1 and not find(job.roots, Loop)):
        return []
    written = list(dict.fromkeys(map(tensor_of, job.places)))
    sources = [source for source in dict.fromkeys(map(tensor_of, reads)) if source not in written]
    return [
        (source, target)
        for source in sources
        for target in written
        if source.memory and target.memory and source.memory.may_alias(target.memory)
    ]
