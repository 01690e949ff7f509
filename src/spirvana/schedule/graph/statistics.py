"""Gives the reductions of a norm kernels of their own, where its rows are few, long and strided.

A kernel of rows has one team for each. That starves a GPU in a batch norm, which has a row for each
channel, and it wastes most of each cache line once the channels are last. Apart, each reduction can
be split among workgroups, and what is left is elementwise:

    for c:  m = sum over k of x[k, c] / n        sums[c]  = sum over k of x[k, c]
            for k:  y[k, c] = x[k, c] - m        means[c] = sums[c] / n
                                                 y[k, c]  = x[k, c] - means[c]
"""

from __future__ import annotations

from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.job import count
from spirvana.schedule.expr.nodes import Checked, Guard, Loop, Reduce, find, rewrite, walk
from spirvana.schedule.graph.tasks import Task

_MOST_ROWS, _LEAST_LENGTH = 8192, 256


def statistics_apart(task: Task) -> list[Task]:
    """The last of the tasks has the result."""
    job, helpers = task.job, []
    rows, length = count(job.outer).constant, count(job.inner).constant
    if rows is None or rows > _MOST_ROWS or (length is not None and length < _LEAST_LENGTH):
        return [task]
    guards = [part for part in walk(job.value) if isinstance(part, Guard | Checked)]
    if len(find(job.value, Loop)) > len(job.totals) or any(find(g, Reduce) for g in guards):
        return [task]
    stored: dict[Expr, Expr] = {}

    def store(expr: Expr) -> Expr | None:
        """Takes out an expression that is the same all along a row, and needs a reduction."""
        if not expr.free.issubset(job.outer) or not find(expr, Reduce):
            return None
        replace = store if isinstance(expr, Reduce) else store_total
        done = stored if isinstance(expr, Reduce) else {}
        value = expr.rebuild([rewrite(arg, replace, done) for arg in expr.args])
        helpers.append(task.helper([var for var in job.outer if var in expr.free], value))
        return helpers[-1].job.place

    def store_total(expr: Expr) -> Expr | None:
        return rewrite(expr, store, stored) if isinstance(expr, Reduce) else None

    value = rewrite(job.value, store, stored)
    rest = job._replace(outer=job.outer + job.inner, inner=(), values=(value,))
    return [*helpers, task.with_job(rest)]
