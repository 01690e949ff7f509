"""Makes `scf.for` of a parallel loop around `linalg` ops: those are parallel themselves."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana.ir import Builder, Operation, Value
from spirvana.transforms.index_builder import for_loop, inline_copy
from spirvana.transforms.parallel_to_gpu import axes_of


def make_sequential(loop: Operation) -> None:
    """For `scf.forall` and `scf.parallel`."""
    builder = Builder.ahead_of(loop)
    firsts = loop.operands[len(loop.operands) - len(loop.results) :]
    axes = axes_of(builder, loop)

    def nest(counters: list[Value], carried: Sequence[Value]) -> Sequence[Value]:
        if len(counters) == len(axes):
            return _step(builder, loop, counters, carried)
        bounds = axes[len(counters)]
        return for_loop(builder, bounds, carried, lambda i, values: nest([*counters, i], values))

    loop.replace_with(nest([], firsts))


def _step(
    builder: Builder, loop: Operation, counters: list[Value], carried: Sequence[Value]
) -> list[Value]:
    body, regions = loop.body, loop.body.terminator.regions
    if loop.name == "scf.parallel":
        parts = zip(regions, carried, inline_copy(builder, body, counters), strict=True)
        return [inline_copy(builder, region.blocks[0], pair)[0] for region, *pair in parts]
    values = dict(zip(body.arguments, [*counters, *carried], strict=True))
    for op in body.ops[:-1]:
        builder.insert(op.clone(values))
    for insertion in regions[0].blocks[0].ops:
        shared = insertion.operands[1]
        operands = [values.get(operand, operand) for operand in insertion.operands]
        values[shared] = builder.create(
            "tensor.insert_slice", operands, [shared.type], dict(insertion.attributes)
        ).result
    return [values[shared] for shared in body.arguments[len(counters) :]]
