"""Reductions over windows that overlap, as in a depthwise convolution or a wide pooling.

A thread computes several neighbours, and so loads each element of a line once for all of them:

    for each line y of the window:
        total[0] += a[y, x + 0] * w[y, 0] + a[y, x + 1] * w[y, 1] + a[y, x + 2] * w[y, 2]
        total[1] += a[y, x + 1] * w[y, 0] + a[y, x + 2] * w[y, 1] + a[y, x + 3] * w[y, 2]

That is 7 loads in place of 12. Nothing here matches indices: equal expressions are one object, so
the choice of neighbours and of lines is the one that leaves the fewest distinct reads.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from spirvana.ir import Value
from spirvana.schedule.expr.algebra import Expr, Mod, Var, ceil_div, clamp, variable
from spirvana.schedule.expr.job import (
    Job,
    component_variable,
    count,
    is_masked,
    is_wide,
    main_load,
    spread,
    vector_width,
)
from spirvana.schedule.expr.nodes import Const, FlatRead, Loop, Reduce, find, substitute
from spirvana.schedule.expr.scalars import all_of, apply, compare, less
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr, is_narrow
from spirvana.schedule.kernels.pointwise import store_results
from spirvana.schedule.kernels.reduction.row_layout import busy_threads
from spirvana.schedule.kernels.reduction.rows import schedule_rows
from spirvana.schedule.kernels.variants import Recipe, Schedule, choose, has_few_registers
from spirvana.target import Target

_NEIGHBOURS = 4
_THREADS = 128
_LONGEST_LINE, _MOST_LINES = 11, 128
_MOST_UNROLLED_LINES = 3
_MOST_READS = 0.7  # As a share of those that threads make for themselves.
_LEAST_LOAD = 16  # Work for fewer than one in this many threads is better left in small pieces.


class _Cut(NamedTuple):
    """The window's step number `line * gap + place * stride` is at a place of a line."""

    slider: Var
    length: int
    lines: int
    stride: int
    gap: int

    def terms(self, total: Reduce, line: Expr, at: dict[Var, Expr]) -> list[Expr]:
        steps = (line * self.gap + place * self.stride for place in range(self.length))
        return [substitute(total.body, at | {total.var: step}) for step in steps]


def schedule_windows(job: Job, target: Target) -> Schedule | None:
    """None if the job is of another kind, or would gain nothing."""
    if is_narrow(target) or job.inner or is_masked(job) or len(find(job.roots, Loop)) != 1:
        return None
    (total,) = job.totals
    load = main_load(total.body, total.var)
    if not load or not isinstance(total.start, Const) or vector_width(job) == 1:
        return None
    cut = _best_cut(job, total, load)
    if cut is None:
        return None
    # Vectors of 8 sums for each neighbour need many registers.
    widest = 4 if has_few_registers(target) else vector_width(job)
    width = next((n for n in (widest, 4) if is_wide(load, job.outer[-1:], n)), 1)
    least = busy_threads(target) // _LEAST_LOAD * _NEIGHBOURS * width
    is_large = all_of(
        compare("sge", count(job.outer), least), compare("sge", cut.slider.extent, _NEIGHBOURS)
    )
    in_lines = partial(_launch, job, total, cut, width)
    return choose(is_large, lambda: [in_lines()], partial(schedule_rows, job, target))


def _best_cut(job: Job, total: Reduce, load: FlatRead) -> _Cut | None:
    steps = total.var.extent.constant or 0
    if not 1 < steps <= _LONGEST_LINE * _MOST_LINES:
        return None
    widths = {part.args[1].constant for part in find(load, Mod) if part.args[0] is total.var}
    shapes = [(steps, 1, 1, 0)]
    for width in sorted(n for n in widths if n and steps % n == 0):
        shapes += [(width, steps // width, 1, width), (steps // width, width, width, 1)]
    options = [
        _Cut(slider, length, lines, stride, gap)
        for slider in reversed(job.outer[:-1])  # Adjacent threads keep the last loop.
        for length, lines, stride, gap in shapes
        if slider in load.free and length <= _LONGEST_LINE and lines <= _MOST_LINES
    ]
    alone = sum(total.var in read.free for read in find(total.body, FlatRead))

    def reads(cut: _Cut) -> float:
        """Their share of what it takes without sharing. Weights alone do not count."""
        first, line = variable(cut.slider.extent), variable(cut.lines)
        places = [{cut.slider: first + offset} for offset in range(_NEIGHBOURS)]
        terms = tuple(term for at in places for term in cut.terms(total, line, at))
        found = find(Expr(total.type, terms), FlatRead)
        if sum(read.data == load.data for read in found) >= len(terms):
            return 1
        return len(found) / (len(terms) * alone)

    best = min(options, key=reads, default=None)
    return best if best and reads(best) <= _MOST_READS else None


def _launch(job: Job, total: Reduce, cut: _Cut, width: int) -> Recipe:
    slider, last = cut.slider, job.outer[-1]
    runs, vectors = variable(ceil_div(slider.extent, _NEIGHBOURS)), variable(last.extent // width)
    loops = [{slider: runs, last: vectors}.get(var, var) for var in job.outer]
    groups = ceil_div(count(loops), _THREADS)

    def build(kernel: KernelBuilder) -> None:
        number = kernel.group(groups) * _THREADS + kernel.thread()
        kernel.branch(less(number, count(loops)), partial(compute, kernel, number))

    def compute(kernel: KernelBuilder, number: Expr) -> None:
        at = spread(kernel.bind(kernel.evaluate(number), count(loops)), loops)
        component = component_variable(width) if width > 1 else None
        at[last] = at[vectors] * width + (component or 0)
        # A ragged last run starts earlier, and stores only what no other run does.
        wanted, starts = at[runs] * _NEIGHBOURS, slider.extent - (_NEIGHBOURS - 1)
        first = kernel.bind(kernel.evaluate(clamp(wanted, starts)), starts)
        places = [at | {slider: first + offset} for offset in range(_NEIGHBOURS)]

        def add_line(line: Expr, totals: Sequence[Value]) -> list[Value]:
            def added(value: Value, place: dict[Var, Expr]) -> Expr:
                terms = [as_expr(value, component), *cut.terms(total, line, place)]
                return reduce(lambda a, b: apply(total.data, (a, b)), terms)

            return [kernel.vector(each, component) for each in map(added, totals, places)]

        totals: Sequence[Value] = [kernel.vector(total.start, component)] * _NEIGHBOURS
        if cut.lines <= _MOST_UNROLLED_LINES:
            totals = kernel.loop(cut.lines, totals, add_line, unroll=True)
        else:
            totals = kernel.rolled_loop(cut.lines, totals, add_line)
        is_even = (slider.extent % _NEIGHBOURS).constant == 0
        for place, value in zip(places, totals, strict=True):
            known: dict[Expr, Expr] = {total: as_expr(value, component)}
            is_own = all_of() if is_even else less(wanted, place[slider] + 1)
            store_results(kernel, job, partial(substitute, values=place, known=known), is_own)

    return Recipe("windows", groups, _THREADS, build, light=False)
