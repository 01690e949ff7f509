"""Fits a task's loops and weights to the layouts of what it reads, so that its loads are wide.

| Task | Change |
| --- | --- |
| A convolution | Its depth runs over the channels fastest, and its weights are repacked to match |
| Any other product | Constant weights that it cannot load in vectors get the depth last |
| A depthwise convolution | Its weights get their channels last, like its image |
| A vector times constant weights `[k, n]` | Those become `[n, k]`, which `matvec` streams |
| A long sum whose result runs across its operand | Its loops take the operand's order |
| A sum over both space and channels | Space goes first, and the channels follow in a second task |

Repacking is a task of its own, which runs only once if the weights are constant.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from spirvana.ir import INDEX
from spirvana.schedule.expr.algebra import (
    Expr,
    Mod,
    Var,
    is_multiple,
    is_nonnegative,
    variable,
)
from spirvana.schedule.expr.job import (
    Job,
    count,
    distance,
    is_wide,
    main_load,
    position_of,
    runs_along,
)
from spirvana.schedule.expr.nodes import (
    FlatRead,
    Loop,
    Reduce,
    find,
    substitute,
    unconditional_reads,
)
from spirvana.schedule.graph.contraction import Contraction, as_contraction
from spirvana.schedule.graph.folding import always_runs
from spirvana.schedule.graph.matvec import as_matvec
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import LazyTensor, tensor_of
from spirvana.schedule.graph.wishes import WIDTH

_LARGEST_WINDOW = 343
_LONG_SUM = 64  # Beside its loads, it does not matter how the results of one are stored.
_LEAST_STAGE = 32


def repack(tasks: Sequence[Task]) -> list[Task]:
    repacker = _Repacker()
    for task in tasks:
        repacker.add(task)
    return repacker.tasks


class _Repacker:
    def __init__(self) -> None:
        self.tasks: list[Task] = []
        self._copies: dict[Hashable, LazyTensor] = {}

    def add(self, task: Task) -> None:
        job = task.job
        if not (job.serial or job.inner) and len(find(job.value, Loop)) == len(job.totals) > 0:
            for change in (
                self._convolution,
                self._constant_factor,
                self._matvec,
                self._depthwise,
                self._in_two_stages,
            ):
                task = task.with_job(change(task) or task.job)
            task = task.with_job(_in_order_of_operands(task.job))
        self.tasks.append(task)

    def _copy(self, task: Task, variables: Sequence[Var], read: Expr) -> Expr:
        """Reads the same from a copy in this order. Layers that share weights share the copy."""
        numbered = {var: Var(INDEX, var.args, number) for number, var in enumerate(variables)}
        is_fixed = all(tensor_of(part).is_constant for part in find(read, FlatRead))
        owner = task.anchor.block if is_fixed else task
        key = owner, *numbered.values(), substitute(read, numbered)
        if key not in self._copies:
            self.tasks.append(task.helper(variables, read))
            (self._copies[key],) = self.tasks[-1].results
        offset = position_of(variables)
        return FlatRead(read.type, (offset,), self._copies[key])

    def _convolution(self, task: Task) -> Job | None:
        problem = as_contraction(task.job)
        found = problem and _turned_depth(problem)
        if not problem or not found:
            return None
        image, step = found
        total = problem.total
        copies = {}
        for read in _weights(task.job, total):
            own = [var for var in task.job.outer if var in read.free]
            turned = substitute(read, {total.var: step})
            is_fine = is_wide(turned, [total.var], WIDTH) or is_wide(turned, own, WIDTH)
            if not is_fine and read not in find(image, FlatRead):
                copies[read] = self._copy(task, [*own, total.var], turned)
        return _with_body(task.job, total, {total.var: step}, copies)

    def _constant_factor(self, task: Task) -> Job | None:
        problem = as_contraction(task.job)
        depth = problem and problem.total.var
        if not (problem and depth and is_multiple(depth.extent, WIDTH) and always_runs(task)):
            return None
        narrow = [side.value for side in (problem.left, problem.right) if not side.is_wide(WIDTH)]
        copies = {
            read: self._copy(
                task, [*(var for var in task.job.outer if var in read.free), depth], read
            )
            for read in _weights(task.job, problem.total)
            if tensor_of(read).is_constant
            and any(find(factor, FlatRead) == [read] for factor in narrow)
            and count(list(read.free)).constant
        }
        return _with_body(task.job, problem.total, {}, copies)

    def _matvec(self, task: Task) -> Job | None:
        job = task.job
        reads = {
            read: [*job.outer, total.var]
            for total in job.totals
            for read in _weights(job, total)
            if tensor_of(read).is_constant and read.free.issuperset(job.outer)
        }
        if not reads or not always_runs(task) or as_matvec(job):
            return None
        if any(count(order) is not tensor_of(read).size for read, order in reads.items()):
            return None  # Packed or sliced weights.
        trial: dict[Expr, Expr] = {
            read: read.rebuild([position_of(order)]) for read, order in reads.items()
        }
        if not as_matvec(job.rewrite(trial.get)):
            return None
        copies: dict[Expr, Expr] = {r: self._copy(task, order, r) for r, order in reads.items()}
        return job.rewrite(copies.get)

    def _depthwise(self, task: Task) -> Job | None:
        job, (total, *others) = task.job, task.job.totals
        image = main_load(total.body, total.var)
        if others or not image or not is_wide(image, job.outer[-1:], WIDTH) or as_contraction(job):
            return None
        copies = {}
        for read in _weights(job, total):
            own = [var for var in job.outer if var in read.free]
            is_narrow = job.outer[-1] in own and not is_wide(read, own, WIDTH)
            if is_narrow and len(own) < len(job.outer):
                copies[read] = self._copy(task, [total.var, *own], read)
        return _with_body(job, total, {}, copies)

    def _in_two_stages(self, task: Task) -> Job | None:
        """For a group norm of channels that are last, whose rows lie in short pieces."""
        job, (total, *others) = task.job, task.job.totals
        load, length = main_load(total.body, total.var), total.var.extent
        if others or not load or not total.free <= {*job.outer} or as_contraction(job):
            return None
        if runs_along(total) or is_wide(load, job.outer, WIDTH):
            return None
        for space in (part.args[1] for part in find(load, Mod) if part.args[0] is total.var):
            channels = (length // space).constant or 0
            if channels < 2 or space * channels is not length:
                continue
            channel, place = variable(channels), variable(space)
            at, rows = {total.var: channel * space + place}, [*job.outer, channel]
            is_long = space.constant is None or space.constant >= _LEAST_STAGE
            if is_long and is_wide(substitute(load, at), rows, WIDTH):
                first = total.rebuild([place, total.start, substitute(total.body, at)])
                self.tasks.append(task.helper(rows, first))
                second = total.rebuild([channel, total.start, self.tasks[-1].job.place])
                return job.rewrite({total: second}.get)  # type: ignore[arg-type]
        return None


def _weights(job: Job, total: Reduce) -> list[FlatRead]:
    """The reads in a sum that are safe to make ahead, and whose copy would not be much larger."""
    return [
        read
        for read in unconditional_reads(total.body)
        if total.var in read.free
        and read.free <= {*job.outer, total.var}
        and is_nonnegative(tensor_of(read).size * 2 - count(list(read.free)))
    ]


def _with_body(
    job: Job, total: Reduce, steps: Mapping[Var, Expr], copies: Mapping[FlatRead, Expr]
) -> Job:
    body = substitute(total.body, steps, {**copies})  # type: ignore[dict-item]
    return job.rewrite({total: total.rebuild([total.var, total.start, body])}.get)  # type: ignore[arg-type]


def _turned_depth(problem: Contraction) -> tuple[Expr, Expr] | None:
    """The image's side, and the depth's old step in terms of its new one."""
    step = problem.total.var
    depth = step.extent.constant or 0
    for side in (problem.left, problem.right):
        read = main_load(side.value, step)
        if read is None or side.is_wide(WIDTH):
            continue
        for window in range(2, min(depth // WIDTH, _LARGEST_WINDOW) + 1):
            if depth % (window * WIDTH) == 0 and distance(read, step, window) == 1:
                channels = depth // window
                old = step % channels * window + step // channels
                if is_wide(substitute(read, {step: old}), [step], WIDTH):
                    return side.value, old
    return None


def _in_order_of_operands(job: Job) -> Job:
    """The gradient of weights `[f, c, y, x]` is computed with `c` fastest, as its image lies."""
    total, *others = job.totals
    length = total.var.extent.constant
    if others or (length is not None and length < _LONG_SUM):
        return job
    if problem := as_contraction(job):
        sides = [side for side in (problem.left, problem.right) if not side.is_wide(WIDTH)]
        loads = [(main_load(side.value, total.var), side.own) for side in sides]
    else:
        loads = [] if runs_along(total) else [(main_load(total.body, total.var), job.outer)]
    for load, own in loads:
        if load and not is_wide(load, own, WIDTH):
            last = [var for var in own if is_wide(load, [var], WIDTH)][:1]
            job = job._replace(outer=(*(var for var in job.outer if var not in last), *last))
    return job
