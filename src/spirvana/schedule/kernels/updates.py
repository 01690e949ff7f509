"""Kernels for `serial` jobs. Steps that can be combined in any order run at once, atomically."""

from __future__ import annotations

from spirvana import ir
from spirvana.dialects import memref
from spirvana.dialects.arith.ops import ATOMIC_KINDS
from spirvana.schedule.expr.algebra import Expr, ceil_div
from spirvana.schedule.expr.combiners import COMBINERS
from spirvana.schedule.expr.job import Job, count, spread
from spirvana.schedule.expr.nodes import Const, FlatRead, find, source_of, substitute
from spirvana.schedule.expr.scalars import ScalarOp, is_op, less
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.pointwise import schedule_serial
from spirvana.schedule.kernels.variants import Recipe, Schedule, usual_threads
from spirvana.target import Target


def schedule_updates(job: Job, target: Target) -> Schedule:
    term = _term(job)
    has_wide_atomics = "Int64Atomics" in target.capabilities and job.value.type is ir.I64
    if term is None or not (job.value.type in (ir.I32, ir.F32) or has_wide_atomics):
        return schedule_serial(job)
    kind = _kind(job.value.data.name) if isinstance(job.value, ScalarOp) else "assign"
    total, threads = count(job.outer), usual_threads(target)
    groups = ceil_div(total, threads)

    def build(kernel: KernelBuilder) -> None:
        number = kernel.group(groups) * threads + kernel.thread()

        def update() -> None:
            at = spread(kernel.bind(kernel.evaluate(number), total), job.outer)
            value, offset = (kernel.evaluate(substitute(e, at)) for e in (term, job.place.args[0]))
            buffer = kernel.memref(source_of(job.place))
            memref.atomic_rmw(kernel.builder, kind, value, buffer, [offset])

        kernel.branch(less(number, total), update)

    return [Recipe("scatter", groups, threads, build)]


def _term(job: Job) -> Expr | None:
    """What each step combines its place with, if it reads nothing else that the job writes."""
    if len(job.places) == 1 and isinstance(job.value, Const) and job.value.type is ir.I32:
        return job.value
    if len(job.places) > 1 or not is_op(job.value, *COMBINERS):
        return None
    terms = [arg for arg in job.value.args if arg is not job.place]
    reads = [load.data for expr in (*terms, *job.place.args) for load in find(expr, FlatRead)]
    return terms[0] if len(terms) == 1 and job.place.data not in reads else None


def _kind(combiner: str) -> str:
    name = combiner.removeprefix("arith.")
    return name if name in ATOMIC_KINDS else name.removesuffix("i")  # `maxsi` is `maxs`.
