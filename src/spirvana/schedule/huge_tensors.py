"""Decides which kernels index with 64 bits: those whose tensors or loops reach 2³¹ elements.

A dynamic size counts only inside a function or module that has `spirvana.index_width = 64`.
"""

from itertools import chain

from spirvana.ir import INDEX, IntegerAttr, IntegerType, Operation
from spirvana.schedule.expr.algebra import Expr, Var
from spirvana.schedule.expr.job import Job, count
from spirvana.schedule.expr.nodes import FlatRead, Loop, Reduce, find
from spirvana.schedule.expr.scalars import INDEX_LIMIT, ScalarOp
from spirvana.schedule.graph.tasks import Task
from spirvana.schedule.graph.tensors import tensor_of
from spirvana.target import Target

_HUGE = INDEX_LIMIT
# Such a tensor is usually past what one binding may hold, so the runtime passes its address.
NEEDED_CAPABILITIES = frozenset({"PhysicalStorageBufferAddresses", "Int64"})


def needs_wide_index(task: Task, target: Target) -> bool:
    """False also where that would not help, so that the check of lengths refuses the job."""
    if not target.capabilities >= NEEDED_CAPABILITIES:
        return False
    lengths = [length.constant for job in task.jobs for length in chain(*lengths_and_sizes(job))]
    is_huge = any(length >= _HUGE for length in lengths if length is not None)
    if not (is_huge or (None in lengths and _expects_huge_sizes(task.anchor))):
        return False
    # An `index` has 32 bits in memory.
    accesses = (access for job in task.jobs for access in find(job.roots, FlatRead))
    return not any(access.type is INDEX for access in accesses)


def counted_in_32_bits(job: Job) -> list[Expr]:
    """The lengths that stay limited in a wide kernel, as argmax and sorts keep `i32` positions."""
    counters: list[Expr] = [
        loop.var for loop in find(job.roots, Loop) if not isinstance(loop, Reduce)
    ]
    for op in find(job.roots, ScalarOp):
        if isinstance(op.type, IntegerType) and 1 < op.type.width < 64:
            counters += [arg for arg in op.args if arg.type is INDEX]
    return [var.extent for var in counters if isinstance(var, Var) and var.args]


def lengths_and_sizes(job: Job) -> tuple[list[Expr], list[Expr]]:
    """Loops over broadcasts can be longer than any buffer, and so than a kernel's indices."""
    lengths = [count(job.outer + job.inner), *(v.extent for v in find(job.roots, Var) if v.args)]
    return lengths, [tensor_of(access).size for access in find(job.roots, FlatRead)]


def _expects_huge_sizes(anchor: Operation) -> bool:
    widths = (op.attributes.get("spirvana.index_width") for op in anchor.ancestors())
    return any(isinstance(width, IntegerAttr) and width.value == 64 for width in widths)
