"""`index` to `spirv`. Most of its ops are those of `arith` under other names."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.lowering.context import ConversionPattern
from spirvana.lowering.numbers.operations import compare_integers
from spirvana.lowering.patterns import arith
from spirvana.lowering.patterns.elementwise import map_chunks

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext

_ARITH_NAMES = {
    "add": "addi",
    "and": "andi",
    "bool.constant": "constant",
    "casts": "index_cast",
    "castu": "index_castui",
    "ceildivs": "ceildivsi",
    "ceildivu": "ceildivui",
    "constant": "constant",
    "divs": "divsi",
    "divu": "divui",
    "floordivs": "floordivsi",
    "maxs": "maxsi",
    "maxu": "maxui",
    "mins": "minsi",
    "minu": "minui",
    "mul": "muli",
    "or": "ori",
    "rems": "remsi",
    "remu": "remui",
    "shl": "shli",
    "shrs": "shrsi",
    "shru": "shrui",
    "sub": "subi",
    "xor": "xori",
}


def _compare(ctx: LoweringContext, op: ir.Operation) -> None:
    map_chunks(ctx, op, partial(compare_integers, op.attr("pred", ir.EnumAttr).value))


def _size_of(ctx: LoweringContext, op: ir.Operation) -> None:
    ctx.set(op.result, ctx.numbers.constant(ir.INDEX, ctx.index_width))


PATTERNS: dict[str, ConversionPattern] = {
    **{f"index.{name}": arith.PATTERNS[f"arith.{other}"] for name, other in _ARITH_NAMES.items()},
    "index.cmp": _compare,
    "index.sizeof": _size_of,
}
