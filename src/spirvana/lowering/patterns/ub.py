"""`ub` to `spirv`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.lowering.numbers.elementwise import Pattern

if TYPE_CHECKING:
    from spirvana.lowering.context import Context


def _poison(context: Context, op: ir.Operation) -> None:
    context.set(op.result, context.undef(context.numbers.convert_type(op.result.type)))


PATTERNS: dict[str, Pattern] = {"ub.poison": _poison}
