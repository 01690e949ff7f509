"""The launches that do a job, and the choices between them that dynamic sizes leave open."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from spirvana.ir import INDEX
from spirvana.schedule.expr.algebra import (
    Expr,
    Size,
    ceil_div,
    clamp,
    is_multiple,
    linearize,
    variable,
)
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.nodes import FlatRead, JobBuffer, Reduce, find, rewrite, substitute
from spirvana.schedule.expr.scalars import all_of, compare, select
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.target import Target

_USUAL_THREADS = 256
_USUAL_COMPUTE_UNITS = 16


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


def power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


def choose(
    condition: Expr, then: Callable[[], Schedule], otherwise: Callable[[], Schedule]
) -> Schedule:
    if condition.constant is not None:
        return then() if condition.constant else otherwise()
    first, second = then(), otherwise()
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

    A stretch is a multiple of `granule` steps long, apart from the last.
    """
    length = total.var.extent
    stretch = ceil_div(ceil_div(length, parts), granule) * granule
    part = variable(ceil_div(length, stretch))
    # Written so that a stretch is seen to be a multiple of whatever the whole length is.
    unit = max(n for n in (1, 2, 4, 8) if is_multiple(length, n) and granule % n == 0)
    step = variable((clamp(stretch // unit - 1, (length - part * stretch) // unit) + 1) * unit)
    body = substitute(total.body, {total.var: part * stretch + step})
    partial = Reduce(total.type, (step, total.start, body), total.data)
    outer = (part, *job.outer)
    buffer = JobBuffer(-1, total.type, count(outer))
    place = FlatRead(total.type, (linearize(outer, [var.extent for var in outer]),), buffer)
    combined = Reduce(total.type, (part, total.start, place), total.data)
    value = rewrite(job.value, lambda _: None, {total: combined})
    return Job(outer, (), (place,), (partial,)), job._replace(values=(value,))
