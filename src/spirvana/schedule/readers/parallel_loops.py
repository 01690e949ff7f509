"""Makes `scf.for` of a parallel loop around `linalg` ops: those are parallel themselves."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from spirvana.dialects.scf import for_nest
from spirvana.ir import Builder, Operation, Value
from spirvana.transforms.gpu.parallel_to_gpu import axes_of, iterate


def make_sequential(loop: Operation) -> None:
    """For `scf.forall` and `scf.parallel`."""
    builder = Builder.ahead_of(loop)
    firsts = loop.operands[len(loop.operands) - len(loop.results) :]
    step = iterate if loop.name == "scf.parallel" else _iterate_forall
    axes = axes_of(builder, loop)
    loop.replace_with(for_nest(builder, axes, firsts, partial(step, builder, loop)))


def _iterate_forall(
    builder: Builder, loop: Operation, counters: Sequence[Value], carried: Sequence[Value]
) -> list[Value]:
    body = loop.body
    values = dict(zip(body.arguments, [*counters, *carried], strict=True))
    for op in body.ops[:-1]:
        builder.insert(op.clone(values))
    for insertion in body.terminator.body.ops:
        shared = insertion.operands[1]
        operands = [values.get(operand, operand) for operand in insertion.operands]
        values[shared] = builder.create(
            "tensor.insert_slice", operands, [shared.type], dict(insertion.attributes)
        ).result
    return [values[shared] for shared in body.arguments[len(counters) :]]
