"""A job that holds attention, with its loops sorted by their roles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from spirvana.ir import F32
from spirvana.schedule.expr.algebra import Div, Expr, Var, is_multiple, variable
from spirvana.schedule.expr.attention import Attention
from spirvana.schedule.expr.combiners import identity
from spirvana.schedule.expr.job import Job, count, position_of
from spirvana.schedule.expr.nodes import (
    FlatRead,
    JobBuffer,
    Reduce,
    constant,
    find,
    number_of,
    substitute,
)
from spirvana.schedule.expr.scalars import APPROXIMATE, apply, compare, is_op, select
from spirvana.schedule.graph.contraction import Operand

_LEAST_SCALE = 2.0**-20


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
    scale: float = 1  # A positive factor of all scores, which `attention.score` then lacks.

    @property
    def query(self) -> Operand:
        return Operand(self.attention.query, self.rows, self.attention.depth)

    @property
    def key(self) -> Operand:
        return Operand(self.attention.key, (self.attention.var,), self.attention.depth)

    @property
    def value(self) -> Operand:
        return Operand(self.attention.value, self.columns, self.attention.var)

    def weight(self, score: Expr, peak: Expr) -> Expr:
        """`exp(scale × (score - peak))`."""
        difference = apply("arith.subf", (score, peak))
        if not self.attention.data.narrows_weights:
            return apply("math.exp", [difference])
        # The device's own errs most where the result is tiny, which 16 bits hide.
        power = apply("arith.mulf", (difference, constant(self.scale * math.log2(math.e), F32)))
        return apply("math.exp2", [power], attributes=APPROXIMATE)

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
    problem = Problem(job._replace(outer=loops, inner=()), attention, batch, rows, columns)
    if not attention.data.part_scale:
        return problem
    total, peak, weight = job.places
    return problem._replace(
        job=Job(loops, (), (total,), (attention,)),
        split=Split(loops[0], peak, weight),
        scale=attention.data.part_scale,
    )


def as_job(problem: Problem) -> Job:
    """Of a problem with split keys: the job with its three results, which `as_problem` reads."""
    job, attention, split = problem.job, problem.attention, problem.split
    assert split
    marked = Attention(F32, attention.args, attention.data._replace(part_scale=problem.scale))
    return job._replace(places=(job.place, split.peak, split.weight), values=(marked,) * 3)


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


def with_scale_apart(problem: Problem) -> Problem:
    """Saves a multiplication of each score, since the exponent needs one by log2(e) anyway."""
    attention = problem.attention

    def unscaled(score: Expr) -> tuple[Expr, float]:
        if is_op(score, "arith.mulf"):
            for factor, rest in permutations(score.args):
                if _LEAST_SCALE <= (scale := number_of(factor) or 0) <= 1:
                    return rest, scale
        if is_op(score, "arith.select") and number_of(score.args[2]) == -math.inf:
            rest, scale = unscaled(score.args[1])
            return select(score.args[0], rest, score.args[2]), scale
        if is_op(score, "arith.addf"):
            for mask, term in permutations(score.args):
                is_choice = is_op(mask, "arith.select")
                if is_choice and {*map(number_of, mask.args[1:])} == {0, -math.inf}:
                    rest, scale = unscaled(term)
                    return apply("arith.addf", (rest, mask)), scale
        return score, 1

    score, scale = unscaled(attention.score)
    if scale == 1 or not attention.data.narrows_weights:
        return problem
    plain = attention.rebuild([*attention.args[:-1], score])
    job = problem.job.rewrite({attention: plain}.get)  # type: ignore[arg-type]
    return as_problem(job)._replace(scale=scale)


def temporary_places(problem: Problem, part: Var) -> list[Expr]:
    """For `split_keys`, where both its kernels belong to one job."""
    queries = (part, *problem.batch, *problem.rows)
    return [
        FlatRead(F32, (position_of(loops),), JobBuffer(number, F32, count(loops)))
        for number, loops in ((-1, queries + problem.columns), (-2, queries), (-3, queries))
    ]


def split_keys(problem: Problem, part: Var, places: Sequence[Expr]) -> tuple[Problem, Job]:
    """The attention to each part of the keys, and the job that combines those.

    A part leaves its greatest score `m`, and with `w = exp(score - m)` the sums `Σ w × value` and
    `Σ w`. Scaling both by `exp(m - max m)` makes them terms of the sums over all keys.
    """
    total, peak, weight = places
    first = Job((part, *problem.job.outer), (), (total,), (problem.attention,))

    def over_parts(combiner: str, term: Expr) -> Expr:
        return Reduce(F32, (part, identity(combiner, F32), term), combiner)

    scale = problem.weight(peak, over_parts("arith.maxnumf", peak))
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
