"""A job that holds attention, with its loops sorted by their roles."""

from __future__ import annotations

from typing import NamedTuple

from spirvana.ir import F32
from spirvana.schedule.expr.algebra import Div, Expr, Var, is_multiple, linearize, variable
from spirvana.schedule.expr.attention import Attention
from spirvana.schedule.expr.combiners import identity
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.nodes import FlatRead, JobBuffer, Reduce, constant, find, substitute
from spirvana.schedule.expr.scalars import apply, compare, select
from spirvana.schedule.graph.contraction import Operand


class Split(NamedTuple):
    """The keys are dealt to several workgroups, and each leaves its running softmax in memory."""

    part: Var
    peak: Expr  # The place for the greatest score.
    weight: Expr  # The place for the sum of the weights.


class Problem(NamedTuple):
    """`rows` count the queries, and `columns` the elements of a value."""

    job: Job
    attention: Attention
    batch: tuple[Var, ...]
    rows: tuple[Var, ...]
    columns: tuple[Var, ...]
    split: Split | None = None

    @property
    def query(self) -> Operand:
        return Operand(self.attention.query, self.rows, self.attention.depth)

    @property
    def key(self) -> Operand:
        return Operand(self.attention.key, (self.attention.var,), self.attention.depth)

    @property
    def value(self) -> Operand:
        return Operand(self.attention.value, self.columns, self.attention.var)

    def normalized(self, total: Expr, weight: Expr) -> Expr:
        """The result, from the weighted sum of the values and the sum of the weights."""
        zero, attention = constant(0, F32), self.attention
        is_unseen = compare(attention.data.unseen.value, weight, zero)
        is_zero = apply("arith.ori", (is_unseen, compare("eq", attention.var.extent, 0)))
        inverse = apply("arith.divf", (constant(1, F32), weight))
        return select(is_zero, zero, apply("arith.mulf", (total, inverse)))


def as_problem(job: Job) -> Problem:
    (attention,) = find(job.roots, Attention)
    loops = job.outer + job.inner
    rows = tuple(var for var in loops if attention.role(var) == (True, False))
    columns = tuple(var for var in loops if attention.role(var) == (False, True))
    batch = tuple(var for var in loops if var not in rows + columns)
    return Problem(job._replace(outer=loops, inner=()), attention, batch, rows, columns)


def with_grouped_rows(problem: Problem) -> Problem:
    """Makes rows of the heads that share their keys and values, which are then read once.

    If those see the head `h` only as `h // 4`, it is replaced by `4 × shared + member`.
    """
    attention = problem.attention
    for quotient in find(attention.key, Div):
        head, size = quotient.args[0], quotient.args[1].constant
        if not (size and isinstance(head, Var) and head in problem.batch):
            continue
        if is_multiple(head.extent, size):
            shared, member = variable(head.extent // size), variable(size)
            job = problem.job.rewrite({head: shared * size + member}.get)  # type: ignore[arg-type]
            at = problem.job.outer.index(head)
            outer = (*job.outer[:at], shared, member, *job.outer[at + 1 :])
            return as_problem(job._replace(outer=outer))
    return problem


def split_keys(problem: Problem, parts: Expr) -> tuple[Problem, Job]:
    """The attention to each part of the keys, and the job that combines those.

    A part leaves its greatest score `m`, and with `w = exp(score - m)` the sums `Σ w × value` and
    `Σ w`. Scaling both by `exp(m - max m)` makes them terms of the sums over all keys.
    """
    part = variable(parts)

    def place(number: int, loops: tuple[Var, ...]) -> Expr:
        loops = (part, *loops)
        offset = linearize(loops, [var.extent for var in loops])
        return FlatRead(F32, (offset,), JobBuffer(number, F32, count(loops)))

    queries = problem.batch + problem.rows
    total, peak, weight = (
        place(-1, queries + problem.columns),
        place(-2, queries),
        place(-3, queries),
    )
    first = Job((part, *problem.job.outer), (), (total,), (problem.attention,))

    def over_parts(combiner: str, term: Expr) -> Expr:
        return Reduce(F32, (part, identity(combiner, F32), term), combiner)

    scale = apply("math.exp", [apply("arith.subf", (peak, over_parts("arith.maximumf", peak)))])
    sums = [
        over_parts("arith.addf", apply("arith.mulf", (term, scale))) for term in (total, weight)
    ]
    known: dict[Expr, Expr] = {problem.attention: problem.normalized(*sums)}
    values = tuple(substitute(value, {}, known) for value in problem.job.values)
    split = Split(part, peak, weight)
    return (
        problem._replace(job=first, batch=(part, *problem.batch), split=split),
        problem.job._replace(values=values),
    )
