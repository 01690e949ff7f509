"""Splits the keys of one token's attention, and leaves the sum of the parts to the next product.

One query for each head cannot keep a GPU busy unless its keys are split, and a split costs a second
kernel. But the output projection follows anyway, and it waits for its weights. If the parts are
few, it can combine them meanwhile:

    total[p, h, c], peak[h, p], weight[h, p] = the attention of head h to part p of the keys
    vector[h, c] = total[0, h, c] × share[h, 0] + … + total[3, h, c] × share[h, 3]    # fused
    result[n]    = sum over h and c of w[n, h, c] × vector[h, c]
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from spirvana.ir import F32
from spirvana.schedule.expr.algebra import Expr, Var, index, variable
from spirvana.schedule.expr.attention import Attention
from spirvana.schedule.expr.job import count
from spirvana.schedule.expr.nodes import Reduce, constant, find, rewrite, substitute
from spirvana.schedule.expr.scalars import apply
from spirvana.schedule.graph.fusion import RESERVED_BUFFERS
from spirvana.schedule.graph.matvec import as_matvec, with_vector
from spirvana.schedule.graph.tasks import Task, readers_of
from spirvana.target import Target

_MOST_TOTALS = 2**14  # Each workgroup of the product reads them all.


def leave_parts_to_products(tasks: Sequence[Task], target: Target) -> list[Task]:
    result, readers = list(tasks), readers_of(tasks)
    for position, task in enumerate(tasks[:-1]):
        is_pair = task.is_private and readers[task.results[0]] == [position + 1]
        if is_pair and (pair := _in_parts(result[position], tasks[position + 1], target)):
            result[position : position + 2] = pair
    return result


def _in_parts(task: Task, reader: Task, target: Target) -> tuple[Task, Task] | None:
    product = as_matvec(reader.job) if find(task.job.roots, Attention) else None
    if product is None or product.norms:
        return None
    if reader.anchor is not task.anchor or task.is_folded or reader.changes_sources_of(task):
        return None
    from spirvana.schedule.kernels.attention.generator import parts_for_a_product
    from spirvana.schedule.kernels.attention.problem import (
        as_job,
        as_problem,
        split_keys,
        with_scale_apart,
    )

    problem = with_scale_apart(as_problem(task.job))
    parts = parts_for_a_product(problem, target)
    if parts == 1 or parts * (count(problem.job.outer).constant or 0) > _MOST_TOTALS:
        return None
    part, queries = variable(parts), problem.batch + problem.rows
    layouts: list[Sequence[Var]] = [(part, *queries, *problem.columns), *[(*queries, part)] * 2]
    helpers = [task.helper(loops, constant(0, F32)) for loops in layouts]
    first, second = split_keys(problem, part, [helper.job.place for helper in helpers])
    job = with_vector(reader.job, second.rewrite(_unrolled))
    if job is None:
        return None
    results = [helper.results[0] for helper in helpers]
    pair = (
        Task([as_job(first)], results, task.anchor, task.location, task.origins),
        reader.with_job(job),
    )
    pair[1].origins = task.origins | reader.origins
    most = target.max_storage_buffers - RESERVED_BUFFERS + 1
    return pair if all(len(each.reads | each.writes) <= most for each in pair) else None


def _unrolled(expr: Expr) -> Expr | None:
    if not isinstance(expr, Reduce):
        return None
    body = rewrite(expr.body, _unrolled, {})
    terms = [substitute(body, {expr.var: index(i)}) for i in range(expr.var.extent.constant or 0)]
    return reduce(lambda a, b: apply(expr.data, (a, b)), terms)
