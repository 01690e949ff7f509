"""Decides which jobs get kernels with 64-bit indices, since a tensor has 2^31 elements or more.

Only sizes that are known when compiling count. A second set of kernels for each dynamic size would
double the time to compile, so a call with a dynamic size that large is refused.
"""

from collections.abc import Sequence

from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.nodes import FlatRead, find
from spirvana.schedule.expr.ordering import Scan, Sorted
from spirvana.schedule.expr.scalars import INDEX_LIMIT
from spirvana.schedule.graph.tensors import tensor_of
from spirvana.target import Target


def tensor_sizes(job: Job) -> list[Expr]:
    return [tensor_of(access).size for access in find(job.roots, FlatRead)]


def need_long_indices(jobs: Sequence[Job], target: Target) -> bool:
    """False also where they are not to be had, so that the sizes are then refused."""
    if not {"Int64", "PhysicalStorageBufferAddresses"} <= target.capabilities:
        return False
    if any(find(job.roots, Scan) or find(job.roots, Sorted) for job in jobs):
        return False  # Their kernels keep positions in words.
    sizes = [size for job in jobs for size in (count(job.outer + job.inner), *tensor_sizes(job))]
    return any(size.constant is not None and size.constant >= INDEX_LIMIT for size in sizes)
