"""Makes the kernels of a job, and the host code that launches them. Equal jobs share kernels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects import arith, gpu, memref
from spirvana.ir import Builder, Operation, Value
from spirvana.schedule.expr.algebra import Expr, Size, Var
from spirvana.schedule.expr.attention import Attention
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.nodes import (
    FlatRead,
    Host,
    JobBuffer,
    find,
    rewrite,
    walk,
)
from spirvana.schedule.expr.ordering import Scan, Sorted
from spirvana.schedule.expr.scalars import INDEX_LIMIT, ScalarOp, all_of, less
from spirvana.schedule.expr.wide_indices import Widths, choose_widths
from spirvana.schedule.graph.contraction import as_contraction, as_twins
from spirvana.schedule.graph.overlap import doubtful_sources
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import HostEmitter, LazyTensor, flat_memref, tensor_of
from spirvana.schedule.huge_tensors import counted_in_32_bits, lengths_and_sizes, needs_wide_index
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.choices import as_tuned
from spirvana.schedule.kernels.pointwise import schedule_pointwise
from spirvana.schedule.kernels.reduction.rows import schedule_rows
from spirvana.schedule.kernels.variants import Choice, Recipe, Schedule, bundle
from spirvana.schedule.readers.globals import Symbols
from spirvana.target import Target


class Built(NamedTuple):
    function: Operation
    parameters: list[JobBuffer | Expr]


class Numbered(NamedTuple):
    """Jobs whose buffers, host values and variables are numbered in order of appearance."""

    jobs: tuple[Job, ...]
    buffers: dict[LazyTensor, JobBuffer]
    symbols: dict[Expr, Expr]


def number(jobs: Sequence[Job]) -> Numbered:
    buffers: dict[LazyTensor, JobBuffer] = {}
    symbols: dict[Expr, Expr] = {}
    done: dict[Expr, Expr] = {}
    variables = 0
    for expr in walk(Expr(ir.INDEX, tuple(job.roots for job in jobs))):
        if isinstance(expr, Host | Size):
            done[expr] = type(expr)(expr.type, (), len(symbols))
            symbols[done[expr]] = expr
        elif isinstance(expr, FlatRead | Var):
            args = tuple(rewrite(arg, lambda _: None, done) for arg in expr.args)
            if isinstance(expr, Var):
                variables += 1
                done[expr] = Var(expr.type, args, variables)
            else:
                buffer = buffers.setdefault(tensor_of(expr), JobBuffer(len(buffers), expr.type))
                done[expr] = FlatRead(expr.type, args, buffer)
    return Numbered(tuple(job.rewrite(done.get) for job in jobs), buffers, symbols)


def schedule_job(job: Job, target: Target) -> Schedule:
    if count(job.outer + job.inner).constant == 0:
        return []
    if job.serial:
        from spirvana.schedule.kernels.updates import schedule_updates

        return schedule_updates(job, target)
    if find(job.roots, Scan):
        from spirvana.schedule.kernels.ordering.scan import schedule_scan

        return schedule_scan(job, target)
    if find(job.roots, Sorted):
        from spirvana.schedule.kernels.ordering.sort import schedule_sort

        return schedule_sort(job, target)
    if find(job.roots, Attention):
        from spirvana.schedule.kernels.attention.generator import schedule_attention

        return schedule_attention(job, target)
    if problem := as_contraction(job) or as_twins(job):
        from spirvana.schedule.kernels.matmul.generator import schedule_contraction

        return schedule_contraction(problem, target)
    if not job.totals:
        return schedule_pointwise(job, target)
    from spirvana.schedule.kernels import windows

    return windows.schedule_windows(job, target) or schedule_rows(job, target)


def allocate(host: HostEmitter, tensor: LazyTensor) -> None:
    """Turns the tensor's marker into its allocation, as late as its users allow."""
    marker, anchor = tensor.marker, host.builder.before
    if any(user.name == "memref.cast" for user in tensor.storage.users):
        size = HostEmitter(Builder.ahead_of(marker)).evaluate(tensor.size)
    else:
        size = host.evaluate(tensor.size)
        host.builder.block.insert(marker.detach(), anchor)
    marker.name = "memref.alloc"
    marker.attributes["operandSegmentSizes"] = ir.i32_array([1, 0])
    marker.set_operands([size])
    if tensor.is_constant:
        marker.attributes["spirvana.folded"] = ir.UNIT


class Dispatcher:
    def __init__(self, target: Target, symbols: Symbols) -> None:
        self.target = target
        self._symbols = symbols
        self._name = symbols.fresh("kernels")
        self._schedules: dict[tuple[tuple[Job, ...], int], Schedule] = {}
        self._index_width = 32  # Of the task that is being dispatched.
        self._built: dict[Recipe, Built] = {}

    def module(self) -> Operation | None:
        body = ir.Block()
        for built in self._built.values():
            body.insert(built.function)
        attributes: dict[str, ir.Attribute] = {"sym_name": ir.StringAttr(self._name)}
        return (
            Operation("gpu.module", (), (), attributes, [ir.Region([body])]) if body.first else None
        )

    def dispatch(self, task: Task) -> None:
        host = HostEmitter(Builder.ahead_of(task.anchor))
        host.builder.location = task.location
        is_wide = needs_wide_index(task, self.target)
        self._index_width = 64 if is_wide else 32
        widths = [(_wide_only if is_wide else _checked_widths)(host, job) for job in task.jobs]
        for tensor in task.results:
            allocate(host, tensor)
        host.branch(
            all_of(*(each.fits for each in widths)),
            partial(self._launch, host, task, [each.narrow for each in widths]),
            partial(self._launch, host, task, [each.wide for each in widths]),
        )

    def _launch(self, host: HostEmitter, task: Task, jobs: Sequence[Job]) -> None:
        numbered = number(jobs)
        key = numbered.jobs, self._index_width
        if key not in self._schedules:
            with as_tuned(numbered.jobs, self.target):
                schedules = [schedule_job(job, self.target) for job in numbered.jobs]
            self._schedules[key] = bundle(schedules)
        for symbol, original in numbered.symbols.items():
            host.remember(symbol, host.evaluate(original))
        storages = {tensor: tensor.storage for tensor in numbered.buffers}
        for source, target in (pair for job in jobs for pair in doubtful_sources(job)):
            storages[source] = _apart(host.builder, storages[source], target.storage)
        for tensor, buffer in numbered.buffers.items():
            host.remember(buffer, storages[tensor])
        self.run(host, task, self._schedules[key])

    def run(self, host: HostEmitter, task: Task, steps: Schedule) -> None:
        """`host` must know the values of the numbered symbols and buffers."""
        for step in steps:
            if isinstance(step, Choice):
                arms = (partial(self.run, host, task, arm) for arm in (step.then, step.otherwise))
                host.branch(step.condition, *arms)
                continue
            function, parameters = self._build(step, task)
            one = host.number(1)
            grid, block = (
                [host.evaluate(step.groups), one, one],
                [host.number(step.threads), one, one],
            )
            arguments = [_argument(host, parameter) for parameter in parameters]
            kernel = ir.SymbolRefAttr(self._name, (function.symbol_name or "",))
            gpu.launch_func(host.builder, kernel, grid, block, arguments)

    def _build(self, recipe: Recipe, task: Task) -> Built:
        if recipe not in self._built:
            kernel = KernelBuilder(self.target, recipe.threads, task.location)
            kernel.origins = task.origins
            recipe.build(kernel)
            function = kernel.finish(self._symbols.fresh(recipe.name))
            if self._index_width != 32:
                width = ir.integer_attr(self._index_width, ir.I32)
                function.attributes["spirvana.index_width"] = width
            self._built[recipe] = Built(function, list(kernel.parameters))
        return self._built[recipe]


def _argument(host: HostEmitter, parameter: JobBuffer | Expr) -> Value:
    if isinstance(parameter, Expr):
        return host.evaluate(parameter)
    buffer = host.recall(parameter)
    if buffer is None:
        assert parameter.size, "only a temporary buffer is not there yet"
        size = host.evaluate(parameter.size)
        buffer = memref.alloc(host.builder, flat_memref(parameter.element), [size])
        host.remember(parameter, buffer)
    return buffer


def _apart(builder: Builder, source: Value, target: Value) -> Value:
    """`source`, or a copy of it in the calls in which it is the same buffer as `target`."""
    from spirvana.dialects import scf

    def copy() -> list[Value]:
        type_ = source.type_as(ir.MemRefType)
        spare = memref.alloc(builder, type_, [memref.dim(builder, source, 0)])
        memref.copy(builder, source, spare)
        return [spare]

    first, second = (
        builder.value("memref.extract_aligned_pointer_as_index", [buffer], ir.INDEX)
        for buffer in (source, target)
    )
    return scf.if_(builder, arith.cmpi(builder, "eq", first, second), copy, lambda: [source])[0]


def widths_of(job: Job) -> Widths:
    lengths, sizes = lengths_and_sizes(job)
    return choose_widths(job, [*lengths, *sizes])


def _wide_only(host: HostEmitter, job: Job) -> Widths:
    _check_lengths(host, counted_in_32_bits(job), "a loop of {} steps")
    return Widths(job, all_of(), job, [])


def _checked_widths(host: HostEmitter, job: Job) -> Widths:
    lengths, sizes = lengths_and_sizes(job)
    _check_lengths(host, lengths, "a loop of {} steps")
    _check_lengths(host, [n for n in sizes if n not in lengths], "a tensor of {} elements")
    widths = choose_widths(job, [*lengths, *sizes])
    _check_lengths(host, widths.limits, "an index of {}")
    return widths


def _check_lengths(host: HostEmitter, lengths: Sequence[Expr], subject: str) -> None:
    for length in dict.fromkeys(lengths):
        if length.constant is not None and length.constant >= INDEX_LIMIT:
            message = f"{subject.format(length.constant)} is past the limit of {INDEX_LIMIT - 1}"
            raise ir.UnsupportedIRError(host.builder.location, message)
        if length.constant is None and length.on_host and not find(length, ScalarOp):
            fits = host.evaluate(less(length, INDEX_LIMIT))
            text = ir.StringAttr(f"{subject} does not stay below the limit of {{}}")
            kind = ir.StringAttr("index_width")
            host.create("cf.assert", [fits], (), {"msg": text, "spirvana.size_check": kind})
