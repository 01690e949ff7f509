"""Drops the results that nothing reads once their readers have been merged into their task."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana.schedule.expr.job import Job
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import LazyTensor, tensor_of


def drop_unread_results(tasks: Sequence[Task]) -> list[Task]:
    read = {source for task in tasks for source in task.reads}

    def is_dead(tensor: LazyTensor) -> bool:
        return not (tensor.is_needed or tensor.has_assertions or tensor in read)

    def pruned(task: Task) -> Task:
        dead = set(filter(is_dead, task.results))
        jobs = [_without(job, dead) for job in task.jobs]
        written = {tensor_of(place) for job in jobs for place in job.places}
        results = [result for result in task.results if result in written]
        return Task(jobs, results, task.anchor, task.location, task.origins) if dead else task

    return list(map(pruned, tasks))


def _without(job: Job, dead: set[LazyTensor]) -> Job:
    """The job keeps its reductions, since they decide on its kind of kernel."""
    kept = [i for i, place in enumerate(job.places) if tensor_of(place) not in dead]
    places, values = (tuple(part[i] for i in kept) for part in (job.places, job.values))
    smaller = job._replace(places=places, values=values)
    return smaller if kept and set(smaller.totals) == set(job.totals) else job
