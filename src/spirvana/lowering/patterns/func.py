"""Calls. Several results travel as a struct."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.types import struct
from spirvana.errors import UnsupportedError
from spirvana.ir import Operation, SymbolRefAttr, Type, Value
from spirvana.lowering.analysis.usage import Usage, callee
from spirvana.lowering.conversion import iter_args

if TYPE_CHECKING:
    from collections.abc import Sequence

    from spirvana.lowering.context import ConversionPattern, LoweringContext

# These need the kernel's own variables, or their place among its barriers.
_NEED_THE_KERNEL = (
    "cf.assert",
    "gpu.all_reduce",
    "gpu.barrier",
    "gpu.rotate",
    "gpu.shuffle",
    "gpu.warp_execute_on_lane_0",
    "memref.get_global",
    "scf.forall",
)
# Calls that each inline two more would otherwise grow a kernel without bound.
_MOST_INLINED_OPS = 500_000


def result_types(types: Sequence[Type]) -> list[Type]:
    return [struct(types)] if len(types) > 1 else list(types)


def join_results(ctx: LoweringContext, values: Sequence[Value]) -> Value | None:
    if len(values) > 1:
        return ctx.emit("spirv.CompositeConstruct", values, struct([v.type for v in values]))
    return values[0] if values else None


def split_results(ctx: LoweringContext, results: list[Value], count: int) -> list[Value]:
    return [ctx.extract(results[0], i) for i in range(count)] if count > 1 else results


def _must_inline(ctx: LoweringContext, call: Operation, function: Operation) -> bool:
    """Logical SPIR-V cannot pass a pointer into a buffer, so memrefs are passed by inlining."""
    if function not in ctx.must_inline:
        opaque = any(iter_args.is_opaque(value.type) for value in (*call.operands, *call.results))
        ctx.must_inline[function] = opaque or Usage(function).has(*_NEED_THE_KERNEL)
    return ctx.must_inline[function]


def _count_inlined(ctx: LoweringContext, function: Operation) -> None:
    ctx.inlined_ops += sum(1 for _ in function.walk())
    if ctx.inlined_ops > _MOST_INLINED_OPS:
        raise UnsupportedError(f"inlining makes the kernel longer than {_MOST_INLINED_OPS} ops")


def _call(ctx: LoweringContext, op: Operation) -> None:
    function, arguments = callee(op), ctx.get_all(op.operands)
    name = op.attr("callee", SymbolRefAttr)
    if any(call.attributes["callee"] is name for call in ctx.calls):
        raise UnsupportedError(f"SPIR-V forbids recursion, and {name} calls itself")

    def build(parameters: list[Value]) -> Value | None:
        return join_results(ctx, ctx.operands(ctx.lower_body(function.regions[0], parameters)))

    ctx.calls.append(op)
    if _must_inline(ctx, op, function):
        _count_inlined(ctx, function)
        ctx.set_all(op.results, ctx.lower_region(function.regions[0], arguments))
    else:
        values = ctx.operands(op)
        if function not in ctx.symbols:
            ctx.symbols[function] = ctx.function(name.root, [v.type for v in values], build)
        results = ctx.call(ctx.symbols[function], values)
        ctx.set_all(op.results, split_results(ctx, results, len(op.results)))
    ctx.calls.pop()


PATTERNS: dict[str, ConversionPattern] = {"func.call": _call}
