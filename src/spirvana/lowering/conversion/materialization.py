"""Where lowered ops meet ops that stay as they are.

A value is *materialized* in the other side's type by a `builtin.unrealized_conversion_cast`, which
a later pass removes when it lowers that side too. After `convert-arith-to-spirv`:

    %i = gpu.thread_id x
    %0 = builtin.unrealized_conversion_cast %i : index to i32
    %1 = spirv.IAdd %0, %0 : i32
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.types import PointerType
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    Block,
    MemRefType,
    Operation,
    Region,
    StringAttr,
    SymbolRefAttr,
    Trait,
    Type,
    Value,
    lookup_symbol,
)
from spirvana.ir.dominance import postorder
from spirvana.lowering.context import CAST
from spirvana.lowering.memory import layouts
from spirvana.lowering.memory.pointers import flat_types, flatten, rebuild

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from spirvana.lowering.context import ConversionPattern, LoweringContext


def source_value(ctx: LoweringContext, value: Value) -> Value:
    """`value` in its own type, for an op that stays."""
    if value in ctx.copies:
        return ctx.copies[value]
    if value in ctx.memrefs:
        return ctx.materialize(flatten(ctx, value.type, ctx.memrefs[value]), [value.type])[0]
    return ctx.materialize([ctx.values[value]], [value.type])[0]


def copy(ctx: LoweringContext, op: Operation) -> None:
    """Keeps an op, and converts what is inside it."""
    attributes = dict(op.attributes)
    if ctx.interface:
        for name, attribute in op.attributes.items():
            if isinstance(attribute, SymbolRefAttr):
                attributes[name] = _import_symbol(ctx, op, attribute)
    operands = [source_value(ctx, value) for value in op.operands]
    if op.regions and Trait.ISOLATED in op.definition.traits:
        regions = [region.clone({}) for region in op.regions]
    elif op.name == "vector.mask":
        # Its region holds exactly one op, so the casts of what that uses go before it.
        used = (value for inner in op.body.ops for value in inner.operands)
        outer = {x: source_value(ctx, x) for x in used if not (x.op and x.op.parent is op)}
        regions = [op.regions[0].clone(outer)]
    else:
        with ctx.barriers.loop():
            regions = [copy_region(ctx, region) for region in op.regions]
    ctx.location = op.location
    types = [result.type for result in op.results]
    successors = [ctx.blocks[block] for block in op.successors]
    kept = ctx.emit_effect(op.name, operands, types, attributes, regions, successors)
    ctx.copies.update(zip(op.results, kept.results, strict=True))


def copy_region(ctx: LoweringContext, region: Region, entry: Block | None = None) -> Region:
    """Converts a region block by block. An `entry` that is given has its arguments mapped."""
    if not region.blocks:
        return Region()
    order = postorder(region.blocks[0], lambda block: block.last.successors if block.last else ())
    # A construct's merge block must stay, also where nothing reaches it.
    order = list(dict.fromkeys([*reversed(order), *region.blocks]))
    for block in region.blocks:
        if entry and block is region.blocks[0]:
            ctx.blocks[block] = entry
        else:
            ctx.blocks[block] = Block(argument.type for argument in block.arguments)
            ctx.copies.update(zip(block.arguments, ctx.blocks[block].arguments, strict=True))
    for block in order:
        with ctx.inside(ctx.blocks[block]):
            for op in block.ops:
                ctx.lower(op)
    return Region(ctx.blocks[block] for block in region.blocks)


def copy_function_body(
    ctx: LoweringContext,
    function: Operation,
    types: Iterable[Type],
    bind: Callable[[list[Value]], object] | None = None,
) -> Region:
    """`bind` maps the source's arguments, where their types change."""
    entry = Block(types)
    with ctx.function_body(entry):
        if bind:
            bind(entry.arguments)
        else:
            ctx.copies.update(zip(function.body.arguments, entry.arguments, strict=True))
        return copy_region(ctx, function.regions[0], entry)


def _import_symbol(
    ctx: LoweringContext, user: Operation, reference: SymbolRefAttr
) -> SymbolRefAttr:
    """Brings a `spirv` symbol that a kernel names into the kernel's module."""
    symbol = lookup_symbol(user, reference)
    if symbol is None:
        raise UnsupportedError(f"{reference} is not defined")
    if symbol not in ctx.symbols:
        if any(call.attributes.get("callee") is reference for call in ctx.calls):
            raise UnsupportedError(f"SPIR-V forbids recursion, and {reference} calls itself")
        regions = [Region() for _ in symbol.regions]
        if symbol.regions and symbol.regions[0].blocks:
            ctx.calls.append(user)
            regions = [copy_function_body(ctx, symbol, [a.type for a in symbol.body.arguments])]
            ctx.calls.pop()
        ctx.symbols[symbol] = ctx.add_symbol(
            symbol.name, reference.root, symbol.attributes, regions
        )
    return SymbolRefAttr(ctx.symbols[symbol].attr("sym_name", StringAttr).value)


def _resolve_cast(ctx: LoweringContext, op: Operation) -> None:
    """Removes a cast that an earlier pass left between a value and its lowered form."""
    sources, results = [v.type for v in op.operands], [v.type for v in op.results]
    if len(sources) == 1 and isinstance(sources[0], MemRefType):
        parts = flatten(ctx, sources[0], ctx.memref(op.operands[0]))
    elif len(results) == 1 and isinstance(results[0], MemRefType):
        count = len(layouts.open_fields(results[0]))
        if not sources or not isinstance(sources[0], PointerType) or len(sources) != count + 1:
            raise UnsupportedError(f"its operands are not the lowered form of {results[0]}")
        ctx.memrefs[op.result] = rebuild(ctx, results[0], iter(ctx.operands(op)))
        return
    else:
        parts = ctx.operands(op)
    if [part.type for part in parts] != flat_types(ctx, results):
        raise UnsupportedError("its operands and results are held in different types")
    ctx.set_all(op.results, parts)


PATTERNS: dict[str, ConversionPattern] = {CAST: _resolve_cast}
