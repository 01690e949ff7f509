"""Recognizes matrix-vector products, and moves the norm of their vector into them.

A language model's step is a chain of these, and each kernel in a chain costs microseconds. A norm
of one row is so little work that every team of the product can repeat it while its weights load.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirvana.ir import FloatType, IntegerType
from spirvana.schedule.expr.algebra import Expr, Var
from spirvana.schedule.expr.job import Job, count, distance, spread, vector_width
from spirvana.schedule.expr.nodes import FlatRead, Loop, Reduce, find, substitute
from spirvana.schedule.expr.scalars import is_op
from spirvana.schedule.graph.fusion import RESERVED_BUFFERS
from spirvana.schedule.graph.tasks import Task, readers_of
from spirvana.target import Target

_LEAST_ROWS, _LEAST_DEPTH = 32, 64
_LONGEST_NORM = 2**14
_MANY_READS = 6  # The total, the peak and the weight of two parts.
_DEEPEST_ROW = 512  # Times the rows. Fewer and longer rows are split among workgroups instead.


class Term(NamedTuple):
    total: Reduce
    weight: Expr
    vector: Expr


class Matvec(NamedTuple):
    """Sums of `weight × vector`, where only the weights depend on the row, and lie along it."""

    job: Job
    terms: Sequence[Term]
    norms: Sequence[Reduce]  # The reductions of the vector alone.
    rows: int
    depth: int

    @property
    def combines_parts(self) -> bool:
        """Whether an element of the vector is made of many, as after a split attention."""
        return any(len(find(term.vector, FlatRead)) >= _MANY_READS for term in self.terms)


def as_matvec(job: Job) -> Matvec | None:
    totals, rows = job.totals, count(job.outer).constant
    if job.serial or job.inner or not totals or len(find(job.roots, Loop)) > len(totals):
        return None
    depth = totals[0].var.extent.constant
    if not (
        rows and depth and rows >= _LEAST_ROWS and _LEAST_DEPTH <= depth <= rows * _DEEPEST_ROW
    ):
        return None
    if any(total.var.extent.constant != depth for total in totals):
        return None
    terms = [_as_term(total, job.outer) for total in totals if total.free]
    found = [term for term in terms if term]
    if not found or len(found) < len(terms) or vector_width(job) == 1:
        return None
    return Matvec(job, found, [total for total in totals if not total.free], rows, depth)


def _as_term(total: Reduce, rows: Sequence[Var]) -> Term | None:
    has_type = isinstance(total.type, FloatType | IntegerType) and total.type.width == 32
    is_sum = total.data in ("arith.addf", "arith.addi")
    if not (has_type and is_sum and is_op(total.body, total.data.replace("add", "mul"))):
        return None
    vector, weight = sorted(total.body.args, key=lambda factor: len(factor.free))
    if vector.free != {total.var} or weight.free != {total.var, *rows} or find(weight, Loop):
        return None
    depth = total.var.extent.constant or 0
    reads = [read for read in find(weight, FlatRead) if read.free == weight.free]
    spans = [distance(read, total.var, depth - 1) for read in reads]
    lies_along = any(span is not None and depth // 32 <= span < depth for span in spans)
    return Term(total, weight, vector) if lies_along else None


def inline_norms(tasks: Sequence[Task], target: Target) -> list[Task]:
    """Drops each task of one row whose readers are all products that can take it in."""
    result = dict(enumerate(tasks))
    readers = readers_of(tasks)
    for position, norm in enumerate(tasks):
        if not _is_norm(norm):
            continue
        users = readers[norm.results[0]]
        if not users or any(result[user].anchor is not norm.anchor for user in users):
            continue
        # What the norm reads must not change before the last of them.
        later = [result[other] for other in range(position + 1, users[-1] + 1) if other in result]
        if any(task.changes_sources_of(norm) for task in later):
            continue
        jobs = [job for user in users if (job := with_vector(result[user].job, norm.job))]
        buffers = max(len(norm.reads | result[user].reads) for user in users)
        if len(jobs) == len(users) and buffers - 1 <= target.max_storage_buffers - RESERVED_BUFFERS:
            del result[position]
            for user, job in zip(users, jobs, strict=True):
                result[user] = result[user].with_job(job)
                result[user].origins = norm.origins | result[user].origins
    return list(result.values())


def _is_norm(task: Task) -> bool:
    job = task.job
    length = count(job.inner).constant
    if job.outer or not task.results or length is None or not 1 < length <= _LONGEST_NORM:
        return False
    return task.is_private and len(find(job.value, Loop)) == len(job.totals)


def with_vector(job: Job, vector: Job) -> Job | None:
    """The product that computes its vector itself, if it reads each element in order."""
    problem, loops = as_matvec(job), vector.outer + vector.inner
    if problem is None or problem.depth != count(loops).constant:
        return None
    known = {}
    for step in {term.total.var: None for term in problem.terms}:
        at = spread(step, loops)
        known[substitute(vector.place, at)] = substitute(vector.value, at)
    fused = job.rewrite(known.get)
    is_gone = all(read.data is not vector.place.data for read in find(fused.roots, FlatRead))
    return fused if is_gone and as_matvec(fused) else None
