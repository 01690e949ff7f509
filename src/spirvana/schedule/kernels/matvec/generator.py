"""Writes the kernel of a matrix-vector product.

Its time is that of reading the weights, so as many loads as possible must be under way at once.
A team of threads spans the depth. Each thread takes the same runs of several rows, and so loads,
normalizes and widens its part of the vector once for all of them:

    load the runs of all rows                # 128 bits each
    norms = team.reduce(vector)              # if a norm was moved in; the weights travel meanwhile
    sums[row] += weight[row, k] * vector[k]  # for each k of each run
    team.reduce(sums), and member `r` finishes row `r`
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import chain
from typing import NamedTuple

from spirvana.ir import F32, IntegerType, Value
from spirvana.schedule.expr.algebra import Expr, Var, clamp, index
from spirvana.schedule.expr.job import spread
from spirvana.schedule.expr.nodes import FlatRead, Reduce, find, substitute, unconditional_reads
from spirvana.schedule.expr.scalars import all_of, apply, less, select
from spirvana.schedule.graph.matvec import Matvec, Term
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr, is_narrow
from spirvana.schedule.kernels.choices import decide
from spirvana.schedule.kernels.matvec.decoding import Decoder, Field
from spirvana.schedule.kernels.matvec.runs import Run, choose_run, load
from spirvana.schedule.kernels.pointwise import store_results
from spirvana.schedule.kernels.reduction.row_layout import busy_threads
from spirvana.schedule.kernels.reduction.team import Team
from spirvana.schedule.kernels.variants import Recipe, usual_threads
from spirvana.target import Target

_LOADS = 8  # Of weights, that a thread has under way.
_REGISTERS_PER_LOAD = 16  # With the vector's part, and both once they are widened.
_MOST_WEIGHTS = 256  # In the code of one batch, which bounds its size.
_LEAST_USE = 0.7  # The share of a team's runs that must lie inside the row.
_UNKNOWN_SUBGROUP = 32


class _Layout(NamedTuple):
    team: int
    rows: int  # Of one team.
    batch: int  # The runs of one row that a thread loads at once.


def launch(problem: Matvec, target: Target) -> Recipe | None:
    run = choose_run(problem)
    if run is None:
        return None
    text = f"matvec {len(problem.terms)}×{problem.rows}×{problem.depth} in runs of {run.length}"
    layout, threads = decide(text, _layouts(problem, run, target)), usual_threads(target)
    groups = index(-(-problem.rows // (threads // layout.team * layout.rows)))

    def build(kernel: KernelBuilder) -> None:
        _Writer(kernel, problem, run, layout, groups).write()

    return Recipe("matvec", groups, threads, build, light=False)


def _layouts(problem: Matvec, run: Run, target: Target) -> list[_Layout]:
    """The favourite first."""
    runs, terms = problem.depth // run.length, len(problem.terms)
    # Barriers are dear on a CPU, and without subgroups one thread adds up a whole team's sums.
    largest = usual_threads(target) if target.subgroup_size else _UNKNOWN_SUBGROUP
    largest = target.subgroup_size or 1 if is_narrow(target) else largest
    sizes = [1 << power for power in reversed(range(largest.bit_length()))]
    teams = [size for size in sizes if runs >= _LEAST_USE * size * -(-runs // size)][:3]
    room = target.max_registers // _REGISTERS_PER_LOAD
    loads = max(min(_LOADS, room, _MOST_WEIGHTS // run.length) // terms, 1)
    if is_narrow(target):
        return [_Layout(teams[0], min(max(loads // 2, 1), teams[0]), 1)]

    def layout(team: int, rows: int) -> _Layout:
        return _Layout(team, rows, min(max(loads // rows, 1), -(-runs // team)))

    # More rows share the work on the vector, which counts most beside the little of packed
    # weights. Fewer give more threads, and fewer steps in which a thread waits for memory.
    is_packed = any(
        isinstance(read.type, IntegerType)
        for term in problem.terms
        for read in find(term.weight, FlatRead)
    )
    team, rows = teams[0], max(loads // -(-runs // teams[0]), 1)
    rows = min(1 << rows.bit_length() - 1, team)
    least = max(4 // terms, 1) if is_packed or problem.norms else 1
    while rows > least and problem.rows // rows * team < busy_threads(target) // 8:
        rows //= 2
    others = [layout(size, n) for size in teams for n in (1, 2, 4, 8) if n <= min(size, loads)]
    return list(dict.fromkeys([layout(team, rows), *others]))


class _Writer:
    def __init__(
        self, kernel: KernelBuilder, problem: Matvec, run: Run, layout: _Layout, groups: Expr
    ) -> None:
        self.kernel = kernel
        self.problem = problem
        self.run = run
        self.layout = layout
        self.team = Team(kernel, layout.team, adjacent=True)
        self.first_row = (
            kernel.group(groups) * (kernel.threads // layout.team) + self.team.number
        ) * layout.rows
        self.runs = index(problem.depth // run.length)
        self.batches = -(-problem.depth // (run.length * layout.team * layout.batch))
        self.sums = [
            (term, self._row(self.first_row + row))
            for term in problem.terms
            for row in range(layout.rows)
        ]
        self.known: dict[Expr, Expr] = {}

    def _row(self, number: Expr) -> dict[Var, Expr]:
        """Teams past the last row redo it, since all must meet at barriers."""
        return spread(clamp(number, index(self.problem.rows)), self.problem.job.outer)

    def _batch(self, number: Expr) -> list[tuple[list[Expr], Expr]]:
        """The steps of each of its runs, and the condition that the run counts."""
        layout, member = self.layout, self.team.member
        runs = [(number * layout.batch + i) * layout.team + member for i in range(layout.batch)]
        return [
            (self.run.steps(clamp(run, self.runs), self.problem.depth), less(run, self.runs))
            for run in runs
        ]

    def _at(
        self, value: Expr, total: Reduce, steps: Sequence[Expr], row: dict[Var, Expr] | None = None
    ) -> list[Expr]:
        if self.known:
            value = substitute(value, {}, self.known)
        return [substitute(value, {**(row or {}), total.var: step}) for step in steps]

    def _load(self, values: Iterable[Expr]) -> dict[Expr, Field]:
        return load(self.kernel, (read for each in values for read in unconditional_reads(each)))

    def _load_weights(self, batch: Expr) -> dict[Expr, Field]:
        return self._load(
            weight
            for steps, _ in self._batch(batch)
            for term, row in self.sums
            for weight in self._at(term.weight, term.total, steps, row)
        )

    def write(self) -> None:
        kernel, problem, team = self.kernel, self.problem, self.team
        if problem.norms and self.batches == 1:
            self._load_weights(index(0))
        for norm in problem.norms:
            start = [kernel.evaluate(norm.start)]
            (part,) = kernel.loop(self.batches, start, partial(self._add_to_norm, norm))
            self.known[norm] = team.combine(norm, as_expr(part, None))
        starts = [kernel.evaluate(term.total.start) for term, _ in self.sums]
        sums = [as_expr(total, None) for total in kernel.loop(self.batches, starts, self._add)]
        rows = self.layout.rows
        totals = [term.total for term in problem.terms]
        parts = [sums[first : first + rows] for first in range(0, len(sums), rows)]
        own = team.combine_rows(totals, parts)

        def finish() -> None:
            known = self.known | dict(zip(totals, own(), strict=True))
            row = self._row(self.first_row + team.member)
            store_results(
                kernel, problem.job, partial(substitute, values=row, known=known), all_of()
            )

        is_row = less(self.first_row + team.member, problem.rows)
        kernel.branch(all_of(less(team.member, rows), is_row), finish)

    def _add_to_norm(self, norm: Reduce, batch: Expr, carried: Sequence[Value]) -> list[Value]:
        total = as_expr(carried[0], None)
        for steps, valid in self._batch(batch):
            terms = self._at(norm.body, norm, steps)
            decoder = Decoder(self._load(terms))
            part = decoder.resolved(reduce(lambda a, b: apply(norm.data, (a, b)), terms))
            total = apply(norm.data, (total, select(valid, part, norm.start)))
        return [self.kernel.evaluate(total)]

    def _add(self, batch: Expr, carried: Sequence[Value]) -> list[Value]:
        fields, sums = self._load_weights(batch), list(carried)
        for steps, valid in self._batch(batch):
            vectors = {
                term: self._at(term.vector, term.total, steps) for term in self.problem.terms
            }
            decoder = Decoder(fields | self._load(chain(*vectors.values())))
            for number, (term, row) in enumerate(self.sums):
                weights, old = (
                    self._at(term.weight, term.total, steps, row),
                    as_expr(sums[number], None),
                )
                new = _add_run(decoder, term, zip(weights, vectors[term], strict=True), old)
                sums[number] = self.kernel.evaluate(select(valid, decoder.resolved(new), old))
        return sums


def _add_run(decoder: Decoder, term: Term, pairs: Iterable[tuple[Expr, Expr]], total: Expr) -> Expr:
    """A scale that the quantized weights of a run share is applied once, to their sum."""
    if term.total.type is not F32:
        products = (apply("arith.muli", pair) for pair in pairs)
        return reduce(lambda a, b: apply("arith.addi", (a, b)), products, total)
    by_scale: dict[Expr | None, list[tuple[Expr, Expr]]] = defaultdict(list)
    for weight, element in pairs:
        value, scale = decoder.unscaled(weight)
        by_scale[scale].append((value, element))
    for scale, group in by_scale.items():
        if scale is None:
            total = reduce(_add_product, group, total)
        else:
            part = reduce(_add_product, group[1:], apply("arith.mulf", group[0]))
            total = _add_product(total, (part, scale))
    return total


def _add_product(total: Expr, factors: tuple[Expr, Expr]) -> Expr:
    return apply("math.fma", (*factors, total))
