"""Kernels that reduce rows, and may then compute along them: sums, pooling, softmax, norms.

A team of threads takes each row. A row that fits in the team's registers is read only once,
because the emitter reuses the value of an expression that it has seen.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from spirvana.ir import Value
from spirvana.schedule.expr.algebra import Expr, Var, ceil_div, clamp, index, is_multiple
from spirvana.schedule.expr.combiners import identity
from spirvana.schedule.expr.job import (
    Job,
    component_variable,
    count,
    greatest,
    is_wide,
    spread,
    vector_width,
)
from spirvana.schedule.expr.nodes import FlatRead, Reduce, find, substitute
from spirvana.schedule.expr.scalars import all_of, apply, compare, less, select
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr, is_narrow
from spirvana.schedule.kernels.reduction.row_layout import (
    Layout,
    busy_threads,
    layout_across,
    layout_along,
    runs_along,
)
from spirvana.schedule.kernels.reduction.team import Team
from spirvana.schedule.kernels.variants import (
    Recipe,
    Schedule,
    choose,
    split,
    usual_threads,
    when_aligned,
)
from spirvana.target import Target

_WAVES = 2  # Spare workgroups even out the end of a split reduction.
_DYNAMIC_LENGTHS = (32, 128, 512, 1024, 2048, 4096)  # Each has a variant, if rows are aligned.
_SPLIT_LENGTH = {True: 2**14, False: 2**9}  # By `along`: the least that is worth two kernels.
_LONG = 2**20


def schedule_rows(job: Job, target: Target) -> Schedule:
    totals = find(job.value, Reduce)
    along, width = runs_along(totals[0]), vector_width(job)

    def score(job: Job) -> int:
        found = find(job.value, Reduce)
        pairs = [(load, total.var) for total in found for load in find(total.body, FlatRead)]
        return sum(is_wide(load, [var] if along else job.outer, width) for load, var in pairs)

    def schedule(job: Job) -> Schedule:
        if len(totals) > 1 or job.inner:
            return _whole_rows(job, target, along)
        return _split_if_few(job, target, along)

    return when_aligned(job, width, score, schedule)


def _split_if_few(job: Job, target: Target, along: bool) -> Schedule:
    """A few long rows cannot keep a device busy, unless they are cut."""
    (total,) = find(job.value, Reduce)
    rows, length = count(job.outer), total.var.extent
    wanted = busy_threads(target)
    wanted_rows = wanted // usual_threads(target) if along else wanted // 2
    granule = _SPLIT_LENGTH[along] // 4

    def in_two() -> Schedule:
        parts = ceil_div(index(wanted_rows * (_WAVES if along else 1)), rows)
        first, second = split(job, total, parts, granule)
        return _whole_rows(first, target, along, guess=_LONG) + schedule_combination(second, target)

    is_few = all_of(less(index(0), rows), less(rows, wanted_rows // 2))
    is_worthwhile = all_of(is_few, compare("sge", length, _SPLIT_LENGTH[along]))
    return choose(is_worthwhile, in_two, lambda: _whole_rows(job, target, along))


def schedule_combination(job: Job, target: Target) -> Schedule:
    """For the second job of a split, whose rows are short."""
    return _whole_rows(job, target, along=not job.outer, guess=32)


def _whole_rows(job: Job, target: Target, along: bool, guess: int | None = None) -> Schedule:
    length = find(job.value, Reduce)[0].var.extent
    lay_out = layout_along if along else layout_across
    if (bound := greatest(length)) is not None:
        return [_launch(job, lay_out(job, target, bound, is_bound=True))]

    def by_length(bounds: Sequence[int]) -> Schedule:
        layout = lay_out(job, target, (*bounds, guess or _LONG)[0], is_bound=bool(bounds))
        if not bounds:
            return [_launch(job, layout)]
        fits = all_of(less(index(0), length), less(length, bounds[0] + 1))
        return choose(fits, lambda: [_launch(job, layout)], lambda: by_length(bounds[1:]))

    if not along or guess:
        return by_length(())
    if is_narrow(target):
        return by_length(_DYNAMIC_LENGTHS[1:2])
    is_aligned = is_multiple(length, vector_width(job))
    return by_length(_DYNAMIC_LENGTHS if is_aligned else _DYNAMIC_LENGTHS[:-2])


def _launch(job: Job, layout: Layout) -> Recipe:
    row_width = 1 if layout.along else layout.width
    rows = count(job.outer) // row_width
    groups = ceil_div(rows, layout.threads // layout.team)

    def build(kernel: KernelBuilder) -> None:
        team = Team(kernel, layout.team, layout.along)
        row = kernel.group(groups) * (layout.threads // layout.team) + team.number
        # Threads past the last row redo it, since all must meet at barriers.
        position = clamp(row, rows) * row_width + (
            component_variable(row_width) if row_width > 1 else 0
        )
        _RowWriter(kernel, layout, team, spread(position, job.outer)).write(job, less(row, rows))

    return Recipe("reduction", groups, layout.threads, build)


class _RowWriter:
    def __init__(
        self, kernel: KernelBuilder, layout: Layout, team: Team, row: dict[Var, Expr]
    ) -> None:
        self.kernel = kernel
        self.layout = layout
        self.team = team
        self.row = row
        self.component = component_variable(layout.width) if layout.width > 1 else None
        self.totals: dict[Expr, Expr] = {}
        self.is_contiguous = False

    def write(self, job: Job, is_row: Expr) -> None:
        totals = find(job.value, Reduce)
        self.is_contiguous = any(
            is_wide(load, [total.var], self.layout.width)
            for total in totals
            for load in find(total.body, FlatRead)
            if self.layout.along
        )
        for total in totals:
            self.totals[total] = self._reduce(total)

        def store(position: Expr, valid: Expr, _: Sequence[Value]) -> Sequence[Value]:
            at = self.row | spread(position, job.inner)
            value = substitute(job.value, at, self.totals)
            self.kernel.store(substitute(job.place, at), value, all_of(is_row, valid))
            return ()

        if job.inner:
            self._cover(count(job.inner), (), store)
        else:
            store(index(0), less(self.team.member, 1), ())

    def _reduce(self, total: Reduce) -> Expr:
        kernel, component = self.kernel, self.component

        def add(position: Expr, valid: Expr, sums: Sequence[Value]) -> Sequence[Value]:
            term = substitute(total.body, self.row | {total.var: position}, self.totals)
            term = select(valid, term, total.start)
            if sums[0] is start and total.start is identity(total.data, total.type):
                return [kernel.vector(term, component)]
            return [
                kernel.vector(apply(total.data, (as_expr(sums[0], component), term)), component)
            ]

        start = kernel.vector(total.start, component)
        (sums,) = self._cover(substitute(total.var.extent, self.row), [start], add)
        part = as_expr(sums, component)
        if component and self.layout.along:
            components = [substitute(part, {component: index(i)}) for i in range(self.layout.width)]
            part = reduce(lambda a, b: apply(total.data, (a, b)), components)
        return self.team.combine(total, part)

    def _cover(
        self,
        length: Expr,
        carried: Sequence[Value],
        visit: Callable[[Expr, Expr, Sequence[Value]], Sequence[Value]],
    ) -> Sequence[Value]:
        """Visits this thread's share of a row: a position in it, and whether that counts."""

        def visit_all(chunks: Iterator[Expr], values: Sequence[Value]) -> Sequence[Value]:
            for chunk in chunks:
                values = visit(*self._position(chunk, length), values)
            return values

        layout = self.layout
        if layout.is_held:
            return visit_all(map(index, range(layout.chunks)), carried)
        span = layout.team * (layout.width if layout.along else 1) * layout.chunks
        return self.kernel.loop(
            ceil_div(length, span),
            carried,
            lambda i, values: visit_all(
                (i * layout.chunks + j for j in range(layout.chunks)), values
            ),
        )

    def _position(self, chunk: Expr, length: Expr) -> tuple[Expr, Expr]:
        width, team, component = self.layout.width, self.team, self.component
        if self.layout.along and component:
            if self.is_contiguous and is_multiple(length, width):
                vector = chunk * team.size + team.member
                return clamp(vector, length // width) * width + component, less(
                    vector, length // width
                )
            chunk = chunk * width + component
        position = chunk * team.size + team.member
        return clamp(position, length), less(position, length)
