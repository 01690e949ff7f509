"""Decides which kernels index with 64 bits: those whose tensors or loops reach 2³¹ elements.

Only static sizes count. A variant for dynamic ones would double the kernels of every such program.
"""

from collections.abc import Sequence

from spirvana.ir import INDEX, IntegerType
from spirvana.schedule.expr.algebra import Expr, Var
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.nodes import FlatRead, Loop, Reduce, find
from spirvana.schedule.expr.scalars import INDEX_LIMIT, ScalarOp
from spirvana.schedule.graph.tensors import tensor_of
from spirvana.target import Target

_HUGE = INDEX_LIMIT
# Such a tensor is usually past what one binding may hold, so the runtime passes its address.
_NEEDED = frozenset({"PhysicalStorageBufferAddresses", "Int64"})


def needs_wide_index(jobs: Sequence[Job], target: Target) -> bool:
    """False also where that would not help, so that the check of lengths refuses the job."""
    if not target.capabilities >= _NEEDED:
        return False
    return any(map(_is_huge, jobs)) and all(map(_can_be_wide, jobs))


def _reaches(length: Expr, limit: int) -> bool:
    return length.constant is not None and length.constant >= limit


def _is_huge(job: Job) -> bool:
    sizes = [tensor_of(access).size for access in find(job.roots, FlatRead)]
    return any(_reaches(length, _HUGE) for length in (count(job.outer + job.inner), *sizes))


def _can_be_wide(job: Job) -> bool:
    """An `index` has 32 bits in memory, and so have the positions that argmax and sorts keep."""
    if any(access.type is INDEX for access in find(job.roots, FlatRead)):
        return False
    long = {var for var in find(job.roots, Var) if var.args and _reaches(var.extent, INDEX_LIMIT)}
    if any(loop.var in long and not isinstance(loop, Reduce) for loop in find(job.roots, Loop)):
        return False
    return not any(
        isinstance(op.type, IntegerType)
        and 1 < op.type.width < 64
        and any(arg.type is INDEX and arg in long for arg in op.args)
        for op in find(job.roots, ScalarOp)
    )
