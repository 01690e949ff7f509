"""`vector` to `spirv`, for any length and rank."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.lowering import vector_lanes, vector_memory, vector_reductions
from spirvana.lowering.numbers.lanes import choose
from spirvana.lowering.numbers.patterns import Pattern

if TYPE_CHECKING:
    from spirvana.lowering.context import Context

_MASKABLE = {**vector_memory.MASKABLE, **vector_reductions.MASKABLE}


def _mask(context: Context, op: ir.Operation) -> None:
    numbers = context.numbers
    mask, *passthrough = op.operands
    *masked, terminator = op.body.ops
    for inner in masked:
        if inner.name not in _MASKABLE:
            raise inner.unsupported("cannot be masked; mask its result with arith.select")
        _MASKABLE[inner.name](context, inner, vector_lanes.lanes_of(context, mask))
    for result, value in zip(op.results, terminator.operands, strict=True):
        chunks = numbers.chunks(value)
        if passthrough:
            if vector_lanes.shape_of(mask.type) != vector_lanes.shape_of(result.type):
                raise op.unsupported("has a passthru value, but a mask of another shape")
            triples = zip(numbers.chunks(mask), chunks, numbers.chunks(passthrough[0]), strict=True)
            chunks = [choose(*triple) for triple in triples]
        numbers.define(result, chunks)


PATTERNS: dict[str, Pattern] = {
    **vector_lanes.PATTERNS,
    **vector_memory.PATTERNS,
    **vector_reductions.PATTERNS,
    "vector.mask": _mask,
}
