"""The launches that do a job, and the choices between them that dynamic sizes leave open."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from spirvana.ir import INDEX
from spirvana.schedule.expr.algebra import (
    Expr,
    Size,
    ceil_div,
    clamp,
    index,
    is_multiple,
    variable,
)
from spirvana.schedule.expr.combiners import best_of, finite, peak_of, rescaled, widened
from spirvana.schedule.expr.job import Job, count, position_of
from spirvana.schedule.expr.nodes import FlatRead, JobBuffer, Reduce, find, rewrite, substitute
from spirvana.schedule.expr.scalars import all_of, apply, compare, is_op, less, select
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.choices import within
from spirvana.target import Target

_USUAL_THREADS = 256
_USUAL_COMPUTE_UNITS = 16
_AMPLE_REGISTERS = 128


class Recipe(NamedTuple):
    """One launch: its size, and how to `build` its kernel. Light variants share a kernel."""

    name: str
    groups: Expr
    threads: int
    build: Callable[[KernelBuilder], None]
    light: bool = True


class Choice(NamedTuple):
    condition: Expr
    then: Schedule
    otherwise: Schedule


Schedule = list[Recipe | Choice]


def most_threads(target: Target) -> int:
    limit = min(target.max_workgroup_invocations, target.max_workgroup_size[0])
    return 1 << (limit.bit_length() - 1)


def usual_threads(target: Target) -> int:
    return min(_USUAL_THREADS, most_threads(target))


def compute_units(target: Target) -> int:
    return target.compute_units or _USUAL_COMPUTE_UNITS


def has_few_registers(target: Target) -> bool:
    """As on Intel's GPUs, where a thread that keeps many loads under way spills."""
    return target.max_registers < _AMPLE_REGISTERS


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def choose(
    condition: Expr, then: Callable[[], Schedule], otherwise: Callable[[], Schedule]
) -> Schedule:
    if condition.constant is not None:
        return then() if condition.constant else otherwise()
    with within(condition, True):
        first = then()
    with within(condition, False):
        second = otherwise()
    match first, second:
        case [Recipe(light=True) as a], [Recipe(light=True) as b] if a.threads == b.threads:

            def build(kernel: KernelBuilder) -> None:
                kernel.branch(
                    condition,
                    lambda: kernel.confine(lambda: a.build(kernel)),
                    lambda: kernel.confine(lambda: b.build(kernel)),
                )

            return [a._replace(groups=select(condition, a.groups, b.groups), build=build)]
    return [Choice(condition, first, second)]


def when_aligned(
    job: Job, width: int, score: Callable[[Job], int], schedule: Callable[[Job], Schedule]
) -> Schedule:
    """Adds a variant for dynamic sizes that are multiples of `width`, if it has wider accesses."""

    def assuming(sizes: list[Size]) -> Job:
        return job.rewrite({size: Size(INDEX, (), size // width) * width for size in sizes}.get)  # type: ignore[arg-type]

    needed = find(job.roots, Size)
    best = score(assuming(needed)) if needed else 0
    if not needed or best == score(job):
        return schedule(job)
    for size in list(needed):
        fewer = [other for other in needed if other is not size]
        if fewer and score(assuming(fewer)) == best:
            needed = fewer
    is_aligned = all_of(*(compare("eq", size % width, 0) for size in needed))
    return choose(is_aligned, lambda: schedule(assuming(needed)), lambda: schedule(job))


def split(job: Job, total: Reduce, parts: Expr, granule: int) -> tuple[Job, Job]:
    """One job that reduces about `parts` stretches, and one that reduces their results.

    That is for `total`, and for all the job's other reductions, for which `can_split` must hold.
    A stretch is a multiple of `granule` steps long, apart from the last.
    """
    length = total.var.extent
    stretch = ceil_div(ceil_div(length, parts), granule) * granule
    part = variable(ceil_div(length, stretch))
    # Written so that a stretch is seen to be a multiple of whatever the whole length is.
    unit = max(n for n in (1, 2, 4, 8) if is_multiple(length, n) and granule % n == 0)
    step = variable((clamp(stretch // unit - 1, (length - part * stretch) // unit) + 1) * unit)
    outer = (part, *job.outer)
    offset = position_of(outer)
    partials: dict[Expr, Expr] = {}
    places: dict[Expr, Expr] = {}
    combined: dict[Expr, Expr] = {}
    for number, each in enumerate(job.totals):
        term: Expr
        places[each] = term = FlatRead(
            each.type, (offset,), JobBuffer(-1 - number, each.type, count(outer))
        )
        shifts: dict[Expr, Expr] = {}
        if peak := peak_of(each):
            # Each stretch subtracts its own maximum, and its sum is then scaled to the whole's.
            shift = each.body.args[0].args[1]
            shifts = {shift: finite(widened(partials[peak], each.type))}
            whole = rewrite(shift, lambda _: None, {peak: combined[peak]})
            term = rescaled(term, widened(places[peak], each.type), whole)
        elif best := best_of(each):
            # Each stretch finds the place of its own best, which counts if that is the whole's.
            shifts = {best: partials[best]}
            candidate = substitute(best.body, {best.var: each.var})
            known = {candidate: places[best], best: combined[best]}
            if is_op(candidate, "arith.extf"):
                (narrow,) = candidate.args
                known[narrow] = apply("arith.truncf", [places[best]], narrow.type)
            wins, _, nowhere = each.body.args
            term = select(substitute(wins, {}, known), term, nowhere)
        body = substitute(each.body, {each.var: part * stretch + step}, shifts)
        partials[each] = Reduce(each.type, (step, each.start, body), each.data)
        combined[each] = Reduce(each.type, (part, each.start, term), each.data)
    values = tuple(rewrite(value, lambda _: None, dict(combined)) for value in job.values)
    first = Job(outer, (), tuple(places.values()), tuple(partials.values()))
    return first, job._replace(values=values)


def bundle(schedules: Sequence[Schedule]) -> Schedule:
    """Independent schedules. Single launches of the same workgroup size become one."""
    recipes = [steps[0] for steps in schedules if len(steps) == 1 and isinstance(steps[0], Recipe)]
    if len(recipes) < max(len(schedules), 2) or len({recipe.threads for recipe in recipes}) > 1:
        return [step for steps in schedules for step in steps]
    starts = [*accumulate((recipe.groups for recipe in recipes), initial=index(0))]

    def build(kernel: KernelBuilder) -> None:
        group = kernel.group(starts[-1])

        def build_from(number: int) -> None:
            def build_own() -> None:
                kernel.first_group = starts[number]
                kernel.confine(lambda: recipes[number].build(kernel))

            kernel.branch(
                less(group, starts[number + 1]), build_own, lambda: build_from(number + 1)
            )

        build_from(0)

    return [Recipe(recipes[0].name, starts[-1], recipes[0].threads, build, light=False)]
