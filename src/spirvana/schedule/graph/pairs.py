"""Moves a matrix-vector product into a reader that mixes its elements in pairs.

A rotary embedding reads each element of a query twice, so fusion leaves it a kernel of its own:

    for d < 64:  r[d] = q[d] * cos[d] + (-q[d + 32] if d < 32 else q[d - 32]) * sin[d]

With two steps of that loop written as one, the test folds, and each `q` belongs to a single step,
which can therefore compute it:

    for d < 32:  r[d]      = q[d] * cos[d] - q[d + 32] * sin[d]
                 r[d + 32] = q[d + 32] * cos[d + 32] + q[d] * sin[d + 32]

The two steps may also be neighbours, `2 d` and `2 d + 1`.
"""

from __future__ import annotations

from collections.abc import Iterator

from spirvana.schedule.expr.algebra import index, variable
from spirvana.schedule.expr.job import Job, is_masked
from spirvana.schedule.expr.nodes import Loop, find, substitute
from spirvana.schedule.graph.inlining import inlined
from spirvana.schedule.graph.matvec import as_matvec


def with_pairs(reader: Job, product: Job) -> Job | None:
    for job in _in_pairs(reader) if as_matvec(product) else ():
        if (fused := inlined(job, product)) and as_matvec(fused):
            return fused
    return None


def _in_pairs(job: Job) -> Iterator[Job]:
    """An elementwise job with half as many steps in its last loop, in both ways."""
    if not job.outer or is_masked(job) or find(job.roots, Loop):
        return
    *others, last = job.outer
    length = last.extent.constant
    if not length or length % 2:
        return
    step = variable(length // 2)
    own = step if length > 2 else index(0)
    for pair in (own, own + length // 2), (own * 2, own * 2 + 1):
        places, values = (
            tuple(substitute(each, {last: at}) for at in pair for each in part)
            for part in (job.places, job.values)
        )
        yield Job((*others, step) if length > 2 else tuple(others), (), places, values)
