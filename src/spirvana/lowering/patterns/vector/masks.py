"""`vector.mask`, which hands its mask to the pattern of the op inside it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.lowering.context import ConversionPattern
from spirvana.lowering.numbers.components import choose
from spirvana.lowering.patterns.vector import elements, memory, reductions

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext

_MASKABLE = {**memory.MASKABLE, **reductions.MASKABLE}


def _mask(ctx: LoweringContext, op: ir.Operation) -> None:
    mask, *passthrough = op.operands
    *masked, terminator = op.body.ops
    for inner in masked:
        if inner.name not in _MASKABLE:
            raise inner.unsupported("cannot be masked; mask its result with arith.select")
        _MASKABLE[inner.name](ctx, inner, elements.components_of(ctx, mask))
    for result, value in zip(op.results, terminator.operands, strict=True):
        chunks = ctx.chunks(value)
        if passthrough:
            if elements.shape_of(mask.type) != elements.shape_of(result.type):
                raise op.unsupported("has a passthru value, but a mask of another shape")
            triples = zip(ctx.chunks(mask), chunks, ctx.chunks(passthrough[0]), strict=True)
            chunks = [choose(*triple) for triple in triples]
        ctx.define(result, chunks)


PATTERNS: dict[str, ConversionPattern] = {"vector.mask": _mask}
