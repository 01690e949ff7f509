"""A scan in one pass over memory.

A team of threads walks each row in chunks. A thread scans a few neighbouring elements by itself,
and adds what all threads before it have, and the total of the earlier chunks:

    terms          1 2 | 3 4 | 5 6      three threads
    own scans      1 3 | 3 7 | 5 11
    before each    0   | 3   | 10       a scan of the threads' totals
    results        1 3 | 6 10 | 15 21

The threads of a subgroup take turns along their stretch of a chunk, so that each load and store
covers whole lines of memory. They scan by shuffles, and only the subgroups' totals pass through
workgroup memory.

A few long rows are cut into parts. A first kernel then finds the total of each part.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

from spirvana.ir import Value, VectorType
from spirvana.schedule.expr.algebra import Expr, Var, ceil_div, clamp, index
from spirvana.schedule.expr.combiners import identity
from spirvana.schedule.expr.job import Job, component_variable, count, distance, is_wide, spread
from spirvana.schedule.expr.nodes import FlatRead, JobBuffer, find, substitute
from spirvana.schedule.expr.ordering import Scan
from spirvana.schedule.expr.scalars import all_of, apply, compare, less, select
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr
from spirvana.schedule.kernels.matmul.staging import clamp_components
from spirvana.schedule.kernels.reduction.team import SHUFFLED_TYPES, Team
from spirvana.schedule.kernels.variants import (
    Recipe,
    Schedule,
    choose,
    compute_units,
    power_of_two,
    usual_threads,
    when_aligned,
)
from spirvana.target import Target

_WIDTH, _VECTORS = 4, 2
_SHARE = _WIDTH * _VECTORS  # The elements of a chunk that one thread takes.
_RADIX = 16
_GROUPS_PER_UNIT = 4
_LEAST_SPLIT_CHUNKS = 8
_SHORT_ROW = 64  # Where the length is dynamic, rows up to this one get small teams.
_MANY_COLUMNS = 1024


class _Parts(NamedTuple):
    """Each row is cut into `number` parts of `chunks` chunks, whose totals lie in `totals`."""

    number: Expr
    chunks: Expr
    totals: JobBuffer


def schedule_scan(job: Job, target: Target) -> Schedule:
    def score(job: Job) -> int:
        (scan,) = find(job.roots, Scan)
        return sum(is_wide(read, [scan.var], _WIDTH) for read in find(scan.term, FlatRead))

    return when_aligned(job, _WIDTH, score, lambda job: _schedule(job, target))


def _schedule(job: Job, target: Target) -> Schedule:
    (scan,) = find(job.roots, Scan)
    length, threads = scan.var.extent, usual_threads(target)
    rows = count([var for var in job.outer if var is not scan.position])

    def whole(team: int) -> Schedule:
        return [_launch(job, threads, team, None, is_last=True)]

    def in_parts() -> Schedule:
        number = clamp(wanted // rows, index(threads)) + 1
        chunks = ceil_div(length, number * (threads * _SHARE))
        parts = _Parts(number, chunks, JobBuffer(-1, scan.type, rows * number))
        return [_launch(job, threads, threads, parts, is_last) for is_last in (False, True)]

    def by_length() -> Schedule:
        if length.constant is not None:
            return whole(min(power_of_two(-(-length.constant // _SHARE)), threads))
        is_short = less(length, _SHORT_ROW + 1)
        return choose(is_short, lambda: whole(_SHORT_ROW // _SHARE), lambda: whole(threads))

    def along_rows() -> Schedule:
        is_long = less(index(_LEAST_SPLIT_CHUNKS * threads * _SHARE), length)
        is_few = all_of(less(index(0), rows), less(rows * _GROUPS_PER_UNIT, wanted))
        return choose(all_of(is_long, is_few), in_parts, by_length)

    wanted = index(_GROUPS_PER_UNIT * compute_units(target))
    if scan.position in job.outer and distance(job.place, job.outer[-1]) == 1:
        # Down a column, neighbouring threads are best off with neighbouring columns.
        is_column = scan.position is not job.outer[-1]
        if is_column:
            return choose(less(rows, _MANY_COLUMNS), along_rows, lambda: whole(1))
    return along_rows()


def _launch(job: Job, threads: int, team: int, parts: _Parts | None, is_last: bool) -> Recipe:
    (scan,) = find(job.roots, Scan)
    rows = count([var for var in job.outer if var is not scan.position])
    teams = rows * parts.number if parts else rows
    groups = ceil_div(teams, threads // team)

    def build(kernel: KernelBuilder) -> None:
        members = Team(kernel, team, adjacent=True)
        number = kernel.group(groups) * (threads // team) + members.number
        # Threads past the last row redo it, since all must meet at barriers.
        writer = _Writer(kernel, job, scan, members, less(number, teams))
        writer.write(clamp(number, teams), parts, is_last)

    return Recipe("scan", groups, threads, build)


class _Writer:
    def __init__(
        self, kernel: KernelBuilder, job: Job, scan: Scan, team: Team, is_row: Expr
    ) -> None:
        self.kernel = kernel
        self.job = job
        self.scan = scan
        self.team = team
        self.is_row = is_row
        self.thread = team.number * team.size + team.member
        self.member = team.member
        self.lanes = team.lanes if scan.type in SHUFFLED_TYPES else 1
        self.nothing = identity(scan.data, scan.type)
        self.component = component_variable(_WIDTH)

    def _combined(self, *values: Expr) -> Expr:
        kept = [value for value in values if value is not self.nothing] or [self.nothing]
        return reduce(lambda a, b: apply(self.scan.data, (a, b)), kept)

    def _across_lanes(self, own: Expr) -> tuple[Expr, Expr]:
        """The total of the lanes before this one, and that of all. Blocks double in each round."""
        before = self.nothing
        for bit in range(self.lanes.bit_length() - 1):
            other = self.team.shuffle(own, 1 << bit)
            is_later = compare("eq", self.member // (1 << bit) % 2, 1)
            before = select(is_later, self._combined(other, before), before)
            own = self._combined(own, other)
        return before, own

    def _across_team(self, own: Expr, span: int = 1) -> tuple[Expr, Expr]:
        """The total of the threads before this one, and that of the whole team.

        Each run of `span` threads has one `own` together.

        Threads first scan within sets of `_RADIX`, then the sets' totals within sets of sets.
        """
        kernel, before = self.kernel, self.nothing
        memory = kernel.shared(kernel.threads, self.scan.type, "scan")
        while span < self.team.size:
            radix = min(_RADIX, self.team.size // span)
            place = self.member // span % radix
            first = self.thread // (span * radix) * radix
            slot = FlatRead(own.type, (first + place,), memory)
            kernel.store(
                slot, as_expr(kernel.evaluate(own), None), compare("eq", self.member % span, 0)
            )
            kernel.barrier()
            slots = [FlatRead(own.type, (first + i,), memory) for i in range(radix)]
            totals = [as_expr(kernel.load(each), None) for each in slots]
            kernel.barrier()
            own, earlier = totals[0], self.nothing
            for i, total in enumerate(totals[1:], 1):
                earlier = select(compare("sge", place, i), own, earlier)
                own = self._combined(own, total)
            before = self._combined(earlier, before)
            span *= radix
        return before, own

    def write(self, number: Expr, parts: _Parts | None, is_last: bool) -> None:
        kernel, scan = self.kernel, self.scan
        length, chunk = scan.var.extent, self.team.size * _SHARE
        row, first, chunks, carry = number, index(0), ceil_div(length, chunk), self.nothing
        if parts:
            row, part, chunks = number // parts.number, number % parts.number, parts.chunks
            first = part * chunks
            if is_last:
                place = row * parts.number + clamp(self.member, parts.number)
                total = FlatRead(scan.type, (place,), parts.totals)
                carry = self._across_team(select(less(self.member, part), total, self.nothing))[1]
        at = spread(row, [var for var in self.job.outer if var is not scan.position])

        def step(position: Expr, carried: Sequence[Value]) -> list[Value]:
            lanes, lane = self.lanes, self.member % self.lanes
            start = (first + position) * chunk + self.member // lanes * (lanes * _SHARE)
            places = [start + (lane + i * lanes) * _WIDTH + self.component for i in range(_VECTORS)]
            vectors = [self._own_scan(at, place) for place in places]
            offsets, stretch = [], self.nothing
            for sums in vectors:
                before, total = self._across_lanes(sums[-1])
                offsets.append(self._combined(stretch, before))
                stretch = self._combined(stretch, total)
            before, total = self._across_team(stretch, lanes)
            earlier = as_expr(carried[0], None)
            if is_last:
                for place, offset, sums in zip(places, offsets, vectors, strict=True):
                    offset = self._combined(earlier, before, offset)
                    results = [kernel.evaluate(self._combined(offset, each)) for each in sums]
                    self._store(at, place, results)
            return [kernel.evaluate(self._combined(earlier, total))]

        (total_value,) = kernel.rolled_loop(chunks, [kernel.evaluate(carry)], step)
        if parts and not is_last:
            slot = FlatRead(scan.type, (number,), parts.totals)
            kernel.store(slot, as_expr(total_value, None), compare("eq", self.member, 0))

    def _own_scan(self, at: dict[Var, Expr], place: Expr) -> list[Expr]:
        """The scan of one vector of terms."""
        kernel, scan = self.kernel, self.scan
        term = substitute(scan.term, at | {scan.var: self._inside(place)})
        is_inside = less(place, scan.var.extent)
        terms = kernel.vector(select(is_inside, term, self.nothing), self.component)
        parts = (as_expr(kernel.extract(terms, i), None) for i in range(_WIDTH))
        return list(accumulate(parts, self._combined))

    def _inside(self, place: Expr) -> Expr:
        return clamp_components(place, self.scan.var.extent, self.component)

    def _store(self, at: dict[Var, Expr], place: Expr, results: Sequence[Value]) -> None:
        scan = self.scan
        vector = self.kernel.pure("vector.from_elements", results, VectorType((_WIDTH,), scan.type))
        at = at | {var: self._inside(place) for var in self.job.outer if var is scan.position}
        known: dict[Expr, Expr] = {scan: as_expr(vector, self.component)}
        self.kernel.store_all(
            [substitute(each, at) for each in self.job.places],
            [substitute(each, at, known) for each in self.job.values],
            all_of(self.is_row, less(place, scan.var.extent)),
        )
