"""Kernels that reduce rows, and may then compute along them: sums, pooling, softmax, norms.

A team of threads takes each row. A row that fits in the team's registers is read only once,
because the emitter reuses the value of an expression that it has seen. A longer row is read once
for each stage of its reductions: those that do not depend on each other share one loop.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import pairwise

from spirvana.ir import Value
from spirvana.schedule.expr.algebra import Expr, Var, ceil_div, clamp, index, is_multiple
from spirvana.schedule.expr.combiners import (
    can_split,
    finite,
    identity,
    peak_of,
    rescaled,
    stages,
    widened,
)
from spirvana.schedule.expr.job import (
    Job,
    component_variable,
    count,
    greatest,
    is_wide,
    runs_along,
    spread,
    vector_width,
)
from spirvana.schedule.expr.nodes import (
    FlatRead,
    Reduce,
    find,
    source_of,
    substitute,
    unconditional_reads,
    without_totals,
)
from spirvana.schedule.expr.scalars import all_of, apply, compare, less, select
from spirvana.schedule.graph.matvec import as_matvec
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr, is_narrow
from spirvana.schedule.kernels.pointwise import store_results
from spirvana.schedule.kernels.reduction.alternatives import tuned_layout, tuned_parts
from spirvana.schedule.kernels.reduction.row_layout import (
    RowLayout,
    busy_threads,
    has_few_rows,
    layout_across,
    layout_along,
)
from spirvana.schedule.kernels.reduction.team import Team
from spirvana.schedule.kernels.variants import (
    Recipe,
    Schedule,
    choose,
    has_few_registers,
    split,
    usual_threads,
    when_aligned,
)
from spirvana.target import Target

_WAVES = 2  # Spare workgroups even out the end of a split reduction.
_DYNAMIC_LENGTHS = (32, 128, 512, 1024, 2048, 4096)  # Each has a variant, if rows are aligned.
_HELD_RAGGED_LENGTHS = (1024, 2048, 3072)
_SPLIT_LENGTH = {True: 2**14, False: 2**9}  # By `along`: the least that is worth two kernels.
_LONG = 2**20
_UNCACHED_LENGTH = 2**15  # A dynamic row this long is no longer in the cache when it is read again.

Steps = Sequence[tuple[Expr, Expr]]
"""Positions in a row, each with the condition that it counts."""


def schedule_rows(job: Job, target: Target) -> Schedule:
    if problem := as_matvec(job):
        from spirvana.schedule.kernels.matvec import generator as matvec

        if recipe := matvec.launch(problem, target):
            return [recipe]
    totals = job.totals
    along, width = runs_along(totals[0]), vector_width(job)

    def score(job: Job) -> int:
        found = job.totals
        pairs = [(load, total.var) for total in found for load in find(total.body, FlatRead)]
        return sum(is_wide(load, [var] if along else job.outer, width) for load, var in pairs)

    def schedule(job: Job) -> Schedule:
        if job.inner or not can_split(totals):
            return _whole_rows(job, target, along)
        return _split_if_few(job, target, along)

    return when_aligned(job, width, score, schedule)


def _split_if_few(job: Job, target: Target, along: bool) -> Schedule:
    """A few long rows cannot keep a device busy, unless they are cut."""
    total = job.totals[0]
    rows, length = count(job.outer), total.var.extent
    wanted = busy_threads(target)
    wanted_rows = wanted // usual_threads(target) if along else wanted // 2
    granule = _SPLIT_LENGTH[along] // 4

    def in_two(parts: Expr) -> Schedule:
        first, second = split(job, total, parts, granule)
        return _whole_rows(first, target, along, guess=_LONG) + schedule_combination(second, target)

    parts = ceil_div(index(wanted_rows * (_WAVES if along else 1)), rows)
    is_few = all_of(less(index(0), rows), less(rows, wanted_rows // 2))
    is_worthwhile = all_of(is_few, compare("sge", length, _SPLIT_LENGTH[along]))
    if parts.constant and length.constant:
        chosen = tuned_parts(job, target, parts.constant if is_worthwhile.constant else 1, granule)
        return in_two(index(chosen)) if chosen > 1 else _whole_rows(job, target, along)
    return choose(is_worthwhile, partial(in_two, parts), lambda: _whole_rows(job, target, along))


def schedule_combination(job: Job, target: Target) -> Schedule:
    """For the second job of a split, whose rows are short."""
    return _whole_rows(job, target, along=not job.outer, guess=32)


def _whole_rows(job: Job, target: Target, along: bool, guess: int | None = None) -> Schedule:
    length = job.totals[0].var.extent

    def launch(length: int, is_bound: bool) -> Schedule:
        layout = (layout_along if along else layout_across)(job, target, length, is_bound)
        if guess is None:  # The halves of a split are tuned only by its number of parts.
            layout = tuned_layout(job, target, layout, length, is_bound)
        return [_launch(job, layout)]

    if (bound := greatest(length)) is not None:
        as_usual = partial(launch, bound, is_bound=True)
        if along and guess is None and count(job.outer).constant is None and not is_narrow(target):
            return _larger_teams_if_few(job, target, bound, as_usual)
        return as_usual()

    def by_length(bounds: Sequence[int]) -> Schedule:
        if not bounds:
            return launch(guess or _LONG, is_bound=False)
        fits = all_of(less(index(0), length), less(length, bounds[0] + 1))
        return choose(fits, lambda: launch(bounds[0], is_bound=True), lambda: by_length(bounds[1:]))

    def in_fewer_passes() -> Schedule:
        # In a kernel of its own, since the variants that share one all get the most registers.
        return [_launch(job, layout_along(job, target, _LONG, is_bound=True))._replace(light=False)]

    if not along or guess:
        return by_length(())
    if is_narrow(target):
        return by_length(_DYNAMIC_LENGTHS[1:2])
    is_aligned = is_multiple(length, vector_width(job))
    usual = partial(by_length, _DYNAMIC_LENGTHS if is_aligned else _DYNAMIC_LENGTHS[:-2])
    if not is_aligned:
        return _held_if_ragged(job, target, usual)
    if len(stages(job.totals)) < len(job.totals):
        return choose(less(length, _UNCACHED_LENGTH), usual, in_fewer_passes)
    return usual()


def _held_if_ragged(job: Job, target: Target, otherwise: Callable[[], Schedule]) -> Schedule:
    """For unaligned dynamic lengths that would leave much of the long rows' loop idle.

    To hold such a row takes so many registers that each variant needs a kernel of its own.
    """
    length = job.totals[0].var.extent
    if has_few_registers(target) or not job.inner:
        return otherwise()

    def held(bound: int) -> Schedule:
        layout = layout_along(job, target, bound, is_bound=True)
        chunks = -(-bound // (layout.team * layout.width))
        return [_launch(job, layout._replace(chunks=chunks, is_held=True))._replace(light=False)]

    for least, bound in pairwise(_HELD_RAGGED_LENGTHS):
        fits = all_of(less(index(least), length), less(length, bound + 1))
        otherwise = partial(choose, fits, partial(held, bound), otherwise)
    return otherwise()


def _larger_teams_if_few(
    job: Job, target: Target, length: int, otherwise: Callable[[], Schedule]
) -> Schedule:
    """For a dynamic number of rows, as in the norms of a short text."""
    usual, larger = (layout_along(job, target, length, True, is_few) for is_few in (False, True))
    if larger == usual:
        return otherwise()
    return choose(has_few_rows(job, target, usual.team), lambda: [_launch(job, larger)], otherwise)


def _launch(job: Job, layout: RowLayout) -> Recipe:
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


def _combined(total: Reduce, terms: Sequence[Expr]) -> Expr:
    return reduce(lambda a, b: apply(total.data, (a, b)), terms or [total.start])


def _by_extent(job: Job) -> tuple[Job, Job]:
    """The job's results that run along a row, and those that have one element for it."""

    def part(is_along: bool) -> Job:
        kept = [i for i, at in enumerate(job.places) if is_along != at.free.isdisjoint(job.inner)]
        return job._replace(
            places=tuple(job.places[i] for i in kept), values=tuple(job.values[i] for i in kept)
        )

    return part(is_along=True), part(is_along=False)


class _RowWriter:
    def __init__(
        self, kernel: KernelBuilder, layout: RowLayout, team: Team, row: dict[Var, Expr]
    ) -> None:
        self.kernel = kernel
        self.layout = layout
        self.team = team
        self.row = row
        self.component = component_variable(layout.width) if layout.width > 1 else None
        self.totals: dict[Expr, Expr] = {}
        self.is_contiguous = False

    def write(self, job: Job, is_row: Expr) -> None:
        totals = job.totals
        self.is_contiguous = any(
            is_wide(load, [total.var], self.layout.width)
            for total in totals
            for load in find(total.body, FlatRead)
            if self.layout.along
        )
        shares_passes = self.layout.shares_passes and not self.layout.is_held
        if self.layout.reads_early:
            self._read_early(job)
        if self.layout.is_held and not self.layout.along:
            self._read_terms(totals)
        for stage in stages(totals) if shares_passes else [[total] for total in totals]:
            self._reduce(stage)

        def store(part: Job, position: Expr, valid: Expr) -> None:
            at = self.row | spread(position, job.inner)
            place = partial(substitute, values=at, known=self.totals)
            store_results(self.kernel, part, place, all_of(is_row, valid))

        def store_along(steps: Steps, _: Sequence[Value]) -> Sequence[Value]:
            for position, valid in steps:
                store(along, position, valid)
            return ()

        along, once = _by_extent(job)
        if along.places:
            self._cover(count(job.inner), (), store_along)
        if once.places:
            store(once, index(0), less(self.team.member, 1))

    def _read_early(self, job: Job) -> None:
        """Starts the loads that only the results need, as a norm's weights, with the row's own."""
        along = _by_extent(job)[0]
        written = {source_of(place) for place in job.places}
        reads = [
            read
            for read in unconditional_reads(without_totals(along.computed, job.totals))
            if read.free.issubset(job.outer + job.inner) and source_of(read) not in written
        ]
        for chunk in range(self.layout.chunks):
            position, _ = self._position(index(chunk), count(job.inner))
            for read in reads:
                self.kernel.evaluate(substitute(read, self.row | spread(position, job.inner)))

    def _read_terms(self, totals: Sequence[Reduce]) -> None:
        """Starts the loads of all the reductions, so that they wait for memory only once."""
        for total in totals if len(totals) > 1 else ():
            length = substitute(total.var.extent, self.row)
            for read in unconditional_reads(without_totals(total.body, totals)):
                if read.free.issubset([*self.row, total.var]):
                    for chunk in range(self.layout.chunks):
                        position, _ = self._position(index(chunk), length)
                        self.kernel.evaluate(substitute(read, self.row | {total.var: position}))

    def _reduce(self, stage: Sequence[Reduce]) -> None:
        kernel, component = self.kernel, self.component
        starts = [kernel.vector(total.start, component) for total in stage]
        peaks = {total: peak for total in stage if (peak := peak_of(total)) and peak in stage}

        def add(steps: Steps, values: Sequence[Value]) -> Sequence[Value]:
            old = dict(zip(stage, (as_expr(value, component) for value in values), strict=True))
            new: dict[Reduce, Expr] = {}
            for total, value, start in zip(stage, values, starts, strict=True):
                is_blank = value is start and total.start is identity(total.data, total.type)
                known, terms = self.totals, [] if is_blank else [old[total]]
                if peak := peaks.get(total):
                    # Online softmax: the sum so far is relative to the maximum so far.
                    shift = finite(widened(new[peak], total.type))
                    known = known | {total.body.args[0].args[1]: shift}
                    terms = [rescaled(old[total], widened(old[peak], total.type), shift)]
                for position, valid in steps:
                    term = substitute(total.body, self.row | {total.var: position}, known)
                    terms.append(select(valid, term, total.start))
                new[total] = _combined(total, terms)
            return [kernel.vector(new[total], component) for total in stage]

        values = self._cover(substitute(stage[0].var.extent, self.row), starts, add)
        parts = dict(zip(stage, (as_expr(value, component) for value in values), strict=True))
        for total, part in parts.items():
            if peak := peaks.get(total):
                shift = substitute(total.body.args[0].args[1], {}, self.totals)
                part = rescaled(part, widened(parts[peak], total.type), shift)
            if component and self.layout.along:
                whole = as_expr(kernel.vector(part, component), component)
                numbers = map(index, range(self.layout.width))
                part = _combined(total, [substitute(whole, {component: i}) for i in numbers])
            self.totals[total] = self.team.combine(total, part)

    def _cover(
        self,
        length: Expr,
        carried: Sequence[Value],
        visit: Callable[[Steps, Sequence[Value]], Sequence[Value]],
    ) -> Sequence[Value]:
        """Visits this thread's share of a row, `layout.chunks` steps at a time."""
        layout = self.layout

        def visit_batch(number: Expr, values: Sequence[Value]) -> Sequence[Value]:
            chunks = (number * layout.chunks + j for j in range(layout.chunks))
            return visit([self._position(chunk, length) for chunk in chunks], values)

        if layout.is_held:
            return visit_batch(index(0), carried)
        span = layout.team * (layout.width if layout.along else 1) * layout.chunks
        return self.kernel.loop(ceil_div(length, span), carried, visit_batch)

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
