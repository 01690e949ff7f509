"""A job at its place in the host code: what `fusion` makes, and `dispatch` launches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from spirvana.ir import Builder, Location, Operation
from spirvana.schedule.expr.algebra import Expr, Var, linearize
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import Access, FlatRead, walk
from spirvana.schedule.expr.scalars import Operator
from spirvana.schedule.graph.tensors import UNDECIDED, LazyTensor, flat_memref, tensor_of


class Task:
    """Tasks with the same `anchor` have no host code between them. They run just ahead of it."""

    def __init__(
        self,
        jobs: Sequence[Job],
        results: Sequence[LazyTensor],
        anchor: Operation,
        location: Location,
        origins: dict[Operator, Location],
    ) -> None:
        self.jobs = tuple(jobs)  # Several only if they are independent, and share one launch.
        self.results = tuple(results)  # The tensors that it allocates.
        self.anchor = anchor
        self.location = location
        self.origins = origins

    @property
    def job(self) -> Job:
        (only,) = self.jobs
        return only

    @property
    def is_folded(self) -> bool:
        """Whether it computes only from constants, so that it need run only once."""
        return any(result.is_constant for result in self.results)

    @property
    def is_private(self) -> bool:
        """Whether it has one result, which only other tasks read."""
        return len(self.results) == 1 and not self.results[0].is_needed

    @cached_property
    def reads(self) -> dict[LazyTensor, None]:
        places = [place for job in self.jobs for place in job.places]
        roots = [
            *(value for job in self.jobs for value in job.values),
            *(p.args[0] for p in places),
        ]
        return {tensor_of(e): None for root in roots for e in walk(root) if isinstance(e, Access)}

    @cached_property
    def writes(self) -> dict[LazyTensor, None]:
        return {tensor_of(place): None for job in self.jobs for place in job.places}

    def conflicts_with(self, other: Task) -> bool:
        """Whether their order matters."""
        pairs = (self.writes, other.reads | other.writes), (other.writes, self.reads)
        return any(_overlap(a, b) for written, used in pairs for a in written for b in used)

    def changes_sources_of(self, other: Task) -> bool:
        """Whether it updates memory in place that the other reads."""
        updated = [each.memory for each in self.writes if each.memory and each not in self.results]
        return any(s.memory and s.memory.may_alias(each) for s in other.reads for each in updated)

    def with_job(self, job: Job) -> Task:
        return Task([job], self.results, self.anchor, self.location, self.origins)

    def joined(self, other: Task, jobs: Sequence[Job]) -> Task:
        """One task for the work of both."""
        results, origins = self.results + other.results, self.origins | other.origins
        return Task(jobs, results, self.anchor, self.location, origins)

    def helper(self, variables: Sequence[Var], value: Expr) -> Task:
        """A task to run before this one, which stores `value` in a new tensor."""
        shape = [var.extent for var in variables]
        storage = Builder.ahead_of(self.anchor).value(UNDECIDED, (), flat_memref(value.type))
        tensor = LazyTensor(shape, value.type, storage, time=-1)
        place = FlatRead(value.type, (linearize(variables, shape),), tensor)
        job = Job(tuple(variables), (), (place,), (value,))
        return Task([job], [tensor], self.anchor, self.location, self.origins)


def readers_of(tasks: Sequence[Task]) -> dict[LazyTensor, list[int]]:
    """The positions of the tasks that read each tensor."""
    readers: dict[LazyTensor, list[int]] = defaultdict(list)
    for position, task in enumerate(tasks):
        for source in task.reads:
            readers[source].append(position)
    return readers


def _overlap(first: LazyTensor, second: LazyTensor) -> bool:
    if first.memory and second.memory:
        return first.memory.may_alias(second.memory)
    return first.storage is second.storage
