"""Finds the work that depends only on constants. The runtime does it once, and keeps the result.

That is a task which reads nothing else, such as the repacking of weights, or a dear part of an
expression. The epilogue of a convolution with batch norm,

    (sum[n, c, y, x] - mean[c]) * (1 / sqrt(variance[c] + eps)) * weight[c] + bias[c]

gets a helper for `1 / sqrt(variance[c] + eps)`. No op changes its order, so no result changes.
Nothing is folded that computes more bytes than its sources have, or that decodes integers:
quantized weights stay packed.
"""

from __future__ import annotations

from collections.abc import Sequence

from spirvana.ir import FloatType, byte_size
from spirvana.schedule.expr.algebra import Expr, Size
from spirvana.schedule.expr.job import count
from spirvana.schedule.expr.nodes import Checked, FlatRead, Guard, Host, Loop, find, walk
from spirvana.schedule.expr.scalars import ScalarOp
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import tensor_of
from spirvana.schedule.graph.traits import cost_of


def fold_constants(tasks: Sequence[Task]) -> list[Task]:
    result = []
    for task in tasks:
        if not always_runs(task) or not any(source.is_constant for source in task.reads):
            result.append(task)
        elif _is_foldable(task):
            task.results[0].is_constant = True
            result.append(task)
        else:
            result += _with_helpers(task)
    return result


def always_runs(task: Task) -> bool:
    """Whether it stands outside the host's loops and branches. Nothing else is folded."""
    function = task.anchor.parent
    return function is not None and function.name == "func.func"


def _is_constant(expr: Expr) -> bool:
    """Whether it is the same in every call."""
    return not any(
        isinstance(part, Host | Size | Checked)
        or (isinstance(part, FlatRead) and not tensor_of(part).is_constant)
        for part in walk(expr)
    )


def _is_foldable(task: Task) -> bool:
    if not task.results or not _is_constant(task.job.value):
        return False
    (result,) = task.results
    if result.is_needed or result.size.constant is None:
        return False
    room = sum((source.size.constant or 0) * byte_size(source.element) for source in task.reads)
    if isinstance(task.job.value, FlatRead):  # It decodes nothing, but may repeat a few weights.
        room *= 2
    return 0 < result.size.constant * byte_size(result.element) <= room


def _is_worth_folding(expr: Expr) -> bool:
    if not isinstance(expr, ScalarOp) or not isinstance(expr.type, FloatType):
        return False
    if not all(var.args for var in expr.free) or not _is_constant(expr) or find(expr, Loop):
        return False
    reads, elements = find(expr, FlatRead), count(list(expr.free)).constant or 0
    if not reads or not all(isinstance(read.type, FloatType) for read in reads):
        return False
    is_small = 0 < elements <= max(tensor_of(read).size.constant or 0 for read in reads)
    return is_small and any(cost_of(part) > 1 for part in walk(expr))


def _with_helpers(task: Task) -> list[Task]:
    helpers = []

    def replace(expr: Expr) -> Expr | None:
        if isinstance(expr, Guard | Checked):  # What they protect may be unsafe to compute.
            return expr
        if expr.free.issuperset(task.job.outer) or not _is_worth_folding(expr):
            return None
        helper = task.helper(sorted(expr.free, key=lambda var: var.serial), expr)
        helper.results[0].is_constant = True
        helpers.append(helper)
        return helper.job.place

    job = task.job.rewrite(replace)
    return [*helpers, task.with_job(job)]
