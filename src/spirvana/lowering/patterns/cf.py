"""Assertions. Branches never get here: `lift-cf-to-scf` has made them structured."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.errors import UnsupportedError
from spirvana.ir import I1, I32, Operation, StringAttr

if TYPE_CHECKING:
    from spirvana.lowering.context import ConversionPattern, LoweringContext


def _assert(ctx: LoweringContext, op: Operation) -> None:
    interface = ctx.interface
    if interface is None or ctx.scope is not interface.scope:
        raise UnsupportedError("an assertion reports through its kernel's status buffer")
    status, number = interface.bindings.add_message(op.attr("msg", StringAttr).value)
    failed = ctx.test("spirv.LogicalNot", ctx.get(op.operands[0]))
    if ctx.healthy:
        failed = ctx.test("spirv.LogicalAnd", failed, ctx.load(ctx.healthy))

    def report() -> None:
        # The first failure stays, since later ones may only be its consequences.
        operands = (status.address(ctx, I32, 0), ctx.constant(I32, number), ctx.constant(I32, 0))
        attrs = ctx.barriers.atomic_attributes(status, "equal_semantics", "unequal_semantics")
        ctx.emit_effect("spirv.AtomicCompareExchange", operands, [I32], attrs)
        if ctx.healthy:
            ctx.store(ctx.healthy, ctx.constant(I1, False))
        else:
            ctx.return_()

    ctx.if_(failed, report)


PATTERNS: dict[str, ConversionPattern] = {"cf.assert": _assert}
