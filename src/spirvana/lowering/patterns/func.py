"""Calls. Several results travel as a struct."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.types import struct
from spirvana.errors import UnsupportedError
from spirvana.ir import Operation, SymbolRefAttr, Type, Value, lookup_symbol
from spirvana.lowering.conversion import iter_args
from spirvana.lowering.entry.analysis import Survey

if TYPE_CHECKING:
    from collections.abc import Sequence

    from spirvana.lowering.context import Context
    from spirvana.lowering.patterns.table import Pattern

# These need the kernel's own variables, or their place among its barriers.
_KERNEL_OPS = (
    *("cf.assert", "memref.get_global", "scf.forall"),
    *("gpu.barrier", "gpu.all_reduce", "gpu.shuffle", "gpu.rotate"),
)
# Calls that each inline two more would otherwise grow a kernel without bound.
_MOST_INLINED_OPS = 500_000


def callee(call: Operation) -> Operation:
    symbol = call.attr("callee", SymbolRefAttr)
    function = lookup_symbol(call, symbol)
    if not (function and function.regions[0].blocks):
        raise UnsupportedError(f"{symbol} has no body")
    return function


def result_types(types: Sequence[Type]) -> list[Type]:
    return [struct(types)] if len(types) > 1 else list(types)


def join_results(ctx: Context, values: Sequence[Value]) -> Value | None:
    if len(values) > 1:
        return ctx.emit("spirv.CompositeConstruct", values, struct([v.type for v in values]))
    return values[0] if values else None


def split_results(ctx: Context, results: list[Value], count: int) -> list[Value]:
    return [ctx.extract(results[0], i) for i in range(count)] if count > 1 else results


def _must_inline(ctx: Context, call: Operation, function: Operation) -> bool:
    """Logical SPIR-V cannot pass a pointer into a buffer, so memrefs are passed by inlining."""
    key = ("inline", function)
    if key not in ctx.cache:
        opaque = any(iter_args.is_opaque(value.type) for value in (*call.operands, *call.results))
        ctx.cache[key] = opaque or Survey(function).has(*_KERNEL_OPS)
    return bool(ctx.cache[key])


def _count_inlined(ctx: Context, function: Operation) -> None:
    ctx.cache["inlined"] = ctx.cache.get("inlined", 0) + sum(1 for _ in function.walk())
    if ctx.cache["inlined"] > _MOST_INLINED_OPS:
        raise UnsupportedError(f"inlining makes the kernel longer than {_MOST_INLINED_OPS} ops")


def _call(ctx: Context, op: Operation) -> None:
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
        if function not in ctx.cache:
            ctx.cache[function] = ctx.function(name.root, [v.type for v in values], build)
        results = ctx.call(ctx.cache[function], values)
        ctx.set_all(op.results, split_results(ctx, results, len(op.results)))
    ctx.calls.pop()


PATTERNS: dict[str, Pattern] = {"func.call": _call}
