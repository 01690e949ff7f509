"""`ub` to `spirv`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.lowering.context import ConversionPattern

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext


def _poison(ctx: LoweringContext, op: ir.Operation) -> None:
    ctx.set(op.result, ctx.undef(ctx.numbers.convert_type(op.result.type)))


PATTERNS: dict[str, ConversionPattern] = {"ub.poison": _poison}
