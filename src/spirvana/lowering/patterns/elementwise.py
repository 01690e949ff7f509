"""Makes the pattern of an elementwise op from a function of chunks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.lowering.numbers import operations

if TYPE_CHECKING:
    from spirvana.lowering.context import ConversionPattern, LoweringContext


def map_chunks(ctx: LoweringContext, op: ir.Operation, function: Callable[..., Any]) -> None:
    """Defines the results by `function` of each chunk of the operands. Several are a tuple."""
    for value in op.operands:
        if isinstance(value.type, ir.TensorType):
            raise op.unsupported("works on a tensor inside a kernel; use a vector or a memref")
    outputs = [function(*chunks) for chunks in zip(*map(ctx.chunks, op.operands), strict=True)]
    if len(op.results) == 1:
        ctx.define(op.result, outputs)
        return
    for result, chunks in zip(op.results, zip(*outputs, strict=True), strict=True):
        ctx.define(result, chunks)


def elementwise(function: Callable[..., Any]) -> ConversionPattern:
    return lambda ctx, op: map_chunks(ctx, op, function)


def integer_pattern(function: Callable[..., Any]) -> ConversionPattern:
    return elementwise(lambda *chunks: operations.on_integers(function, *chunks))


def float_pattern(function: Callable[..., Any]) -> ConversionPattern:
    """For a function of f32 and f64, which narrower formats are computed in."""
    return elementwise(lambda *chunks: operations.in_working_precision(function, *chunks))


def combining_pattern(kind: str) -> ConversionPattern:
    def lower(ctx: LoweringContext, op: ir.Operation) -> None:
        map_chunks(ctx, op, partial(operations.combine, kind, flags=operations.fastmath(op)))

    return lower
