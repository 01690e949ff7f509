"""Makes the kernels of a job, and the host code that launches them. Equal jobs share kernels."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from spirvana import ir
from spirvana.ir import Builder, Operation, Value
from spirvana.schedule.expr.algebra import Expr, Size, Var
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.nodes import (
    FlatRead,
    Host,
    JobBuffer,
    Reduce,
    find,
    rewrite,
    source_of,
    walk,
)
from spirvana.schedule.expr.scalars import INDEX_LIMIT, ScalarOp, less
from spirvana.schedule.graph.contraction import as_contraction
from spirvana.schedule.graph.fusion import Group
from spirvana.schedule.graph.tensors import HostEmitter, Tensor, flat_memref, tensor_of
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.pointwise import schedule_pointwise
from spirvana.schedule.kernels.reduction.rows import schedule_rows
from spirvana.schedule.kernels.variants import Choice, Recipe, Schedule
from spirvana.schedule.readers.constants import Symbols
from spirvana.target import Target


class Built(NamedTuple):
    function: Operation
    parameters: list[JobBuffer | Expr]


class Numbered(NamedTuple):
    """A job whose buffers, host values and variables are numbered in order of appearance."""

    job: Job
    buffers: dict[Tensor, JobBuffer]
    symbols: dict[Expr, Expr]


def number(job: Job) -> Numbered:
    buffers: dict[Tensor, JobBuffer] = {}
    symbols: dict[Expr, Expr] = {}
    done: dict[Expr, Expr] = {}
    variables = 0
    for expr in walk(job.roots):
        args = (
            tuple(rewrite(arg, lambda _: None, done) for arg in expr.args)
            if isinstance(expr, FlatRead | Var)
            else ()
        )
        if isinstance(expr, Host | Size):
            done[expr] = type(expr)(expr.type, (), len(symbols))
            symbols[done[expr]] = expr
        elif isinstance(expr, Var):
            variables += 1
            done[expr] = Var(expr.type, args, variables)
        elif isinstance(expr, FlatRead):
            buffer = buffers.setdefault(tensor_of(expr), JobBuffer(len(buffers), expr.type))
            done[expr] = FlatRead(expr.type, args, buffer)
    return Numbered(job.rewrite(done.get), buffers, symbols)


def schedule_job(job: Job, target: Target) -> Schedule:
    if count(job.outer + job.inner).constant == 0:
        return []
    if job.serial:
        from spirvana.schedule.kernels.updates import schedule_updates

        return schedule_updates(job, target)
    if problem := as_contraction(job):
        from spirvana.schedule.kernels.matmul.generator import schedule_contraction

        return schedule_contraction(problem, target)
    return (
        schedule_rows(job, target) if find(job.value, Reduce) else schedule_pointwise(job, target)
    )


def allocate(host: HostEmitter, op: Operation, size: Expr) -> None:
    """Turns `op` into the allocation of its result."""
    op.name = "memref.alloc"
    op.attributes["operandSegmentSizes"] = ir.i32_array([1, 0])
    op.set_operands([host.evaluate(size)])


class Dispatcher:
    def __init__(self, target: Target, symbols: Symbols) -> None:
        self.target = target
        self._symbols = symbols
        self._name = symbols.fresh("kernels")
        self._schedules: dict[Job, Schedule] = {}
        self._built: dict[Recipe, Built] = {}

    def module(self) -> Operation | None:
        body = ir.Block()
        for built in self._built.values():
            body.insert(built.function)
        attributes: dict[str, ir.Attribute] = {"sym_name": ir.StringAttr(self._name)}
        return (
            Operation("gpu.module", (), (), attributes, [ir.Region([body])]) if body.first else None
        )

    def dispatch(self, group: Group) -> None:
        marker = group.root.marker
        job = group.finish()
        host = HostEmitter(Builder.ahead_of(marker))
        _check_extents(host, job)
        if source_of(job.place) is group.root:
            allocate(host, marker, group.root.size)
        assert marker.next, "a terminator follows"
        host.builder.before = marker.next
        numbered = number(job)
        if numbered.job not in self._schedules:
            self._schedules[numbered.job] = schedule_job(numbered.job, self.target)
        for symbol, original in numbered.symbols.items():
            host.remember(symbol, host.evaluate(original))
        for tensor, buffer in numbered.buffers.items():
            host.remember(buffer, tensor.storage)
        self._run(host, group, self._schedules[numbered.job])

    def _run(self, host: HostEmitter, group: Group, steps: Schedule) -> None:
        for step in steps:
            if isinstance(step, Choice):
                arms = (partial(self._run, host, group, arm) for arm in (step.then, step.otherwise))
                host.branch(step.condition, *arms)
                continue
            function, parameters = self._build(step, group)
            one = host.number(1)
            sizes = [host.evaluate(step.groups), one, one, host.number(step.threads), one, one]
            arguments = [_argument(host, parameter) for parameter in parameters]
            segments = [[], *([size] for size in sizes), [], [], [], [], arguments, []]
            kernel = ir.SymbolRefAttr(self._name, (function.symbol_name or "",))
            host.builder.create_segmented("gpu.launch_func", segments, (), {"kernel": kernel})

    def _build(self, recipe: Recipe, group: Group) -> Built:
        if recipe not in self._built:
            kernel = KernelBuilder(self.target, recipe.threads, group.root.marker.location)
            kernel.origins = {k: v for member in group.members for k, v in member.origins.items()}
            recipe.build(kernel)
            function = kernel.finish(self._symbols.fresh(recipe.name))
            self._built[recipe] = Built(function, list(kernel.parameters))
        return self._built[recipe]


def _argument(host: HostEmitter, parameter: JobBuffer | Expr) -> Value:
    if isinstance(parameter, Expr):
        return host.evaluate(parameter)
    buffer = host.recall(parameter)
    if buffer is None:
        assert parameter.size, "only a temporary buffer is not there yet"
        groups = [[host.evaluate(parameter.size)], []]
        buffer = host.builder.create_segmented(
            "memref.alloc", groups, [flat_memref(parameter.element)]
        ).result
        host.remember(parameter, buffer)
    return buffer


def _check_extents(host: HostEmitter, job: Job) -> None:
    """Loops over broadcasts can be longer than any buffer, and so than a kernel's indices."""
    lengths = [
        count(job.outer + job.inner),
        *(var.extent for var in find(job.roots, Var) if var.args),
    ]
    for length in dict.fromkeys(lengths):
        if length.constant is not None and length.constant >= INDEX_LIMIT:
            message = f"a loop of {length.constant} steps is past the limit of {INDEX_LIMIT - 1}"
            raise ir.UnsupportedIRError(host.builder.location, message)
        if length.constant is None and length.on_host and not find(length, ScalarOp):
            fits = host.evaluate(less(length, INDEX_LIMIT))
            text = ir.StringAttr("a loop of {} steps does not stay below the limit of {}")
            host.create("cf.assert", [fits], (), {"msg": text, "spirvana.size_check": ir.UNIT})
