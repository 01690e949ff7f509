"""Moves a product into the product that reads it, where both multiply the same input.

A gated layer computes `silu(x × gate) * (x × up)`. As *twins* in one job, the two products share
the tiles of `x`, and neither is stored.
"""

from __future__ import annotations

from spirvana.ir import byte_size
from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import rewrite
from spirvana.schedule.expr.scalars import is_op
from spirvana.schedule.graph.contraction import as_contraction, as_twins
from spirvana.schedule.graph.inlining import inlined


def with_twin(reader: Job, product: Job) -> Job | None:
    """Only for factors of 16 bits. Wider ones take so long that the rest does not count."""
    first, second = as_contraction(product), as_contraction(reader)
    if first is None or second is None:
        return None
    factor, depth = second.left.value, second.total.var
    if not (is_op(factor, "arith.extf") and byte_size(factor.args[0].type) == 2):
        return None
    if first.total.var.extent is not depth.extent or depth.extent.constant is None:
        return None
    steps: dict[Expr, Expr] = {first.total.var: depth}
    value = rewrite(product.value, lambda _: None, steps)
    fused = inlined(reader, product._replace(values=(value,)))
    return fused if fused and as_twins(fused) else None
