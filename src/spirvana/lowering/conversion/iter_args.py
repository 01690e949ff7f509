"""Passes values through control flow, as a loop's `iter_args` or a branch's results.

In a kernel a memref travels as the number of its buffer and the numbers that its type leaves open:
`scf.if %c -> memref<?xf32>` yields two integers, and each later access switches on the first.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from spirvana.ir import I32, Block, Operation, Type, Value
from spirvana.lowering.analysis.uniformity import carried_sources
from spirvana.lowering.analysis.usage import callee
from spirvana.lowering.conversion import allocations
from spirvana.lowering.memory import addresses, layouts, pointers, views
from spirvana.lowering.memory.layouts import is_memref
from spirvana.lowering.memory.views import MemRefView
from spirvana.lowering.numbers.matrix_types import is_matrix

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from spirvana.lowering.context import ConversionPattern, Lowered, LoweringContext
    from spirvana.lowering.memory.buffers import KernelBuffer


class IterArgs:
    """For the values that meet at one join, which have the types of `values`."""

    def __init__(self, ctx: LoweringContext, values: Sequence[Value]) -> None:
        self.ctx = ctx
        self.values = values
        self.buffers: list[dict[KernelBuffer, None]] = [{} for _ in values]
        self._carries_origins = ctx.kernel_has("memref.view")

    def look_ahead(self) -> IterArgs:
        """Finds the buffers that later trips of a loop may bring."""
        for value, buffers in zip(self.values, self.buffers, strict=True):
            if is_memref(value.type) and self.ctx.interface:
                buffers.update(dict.fromkeys(_reachable_buffers(self.ctx, value)))
        return self

    def flatten(self, lowered: Sequence[Lowered]) -> list[Value]:
        ctx, flat = self.ctx, []
        for value, form, buffers in zip(self.values, lowered, self.buffers, strict=True):
            if not isinstance(form, MemRefView):
                flat.append(form)
            elif ctx.interface:
                buffers.update(dict.fromkeys(form.buffers))
                number = form.buffers[0].number if form.buffers else 0
                flat.append(form.selector or ctx.constant(I32, number))
                flat += [addresses.value(ctx, form.origin)] if self._carries_origins else []
                unmoved = form._replace(offset=form.own_offset(ctx))
                flat += views.open_values(ctx, layouts.ranked(value.type), unmoved)
            else:
                flat += pointers.flatten_exactly(ctx, value.type, form)
        return flat

    def rebuild(self, flat: Iterable[Value]) -> list[Lowered]:
        ctx, rest = self.ctx, iter(flat)
        lowered: list[Lowered] = []
        for value, buffers in zip(self.values, self.buffers, strict=True):
            if not is_memref(value.type):
                lowered.append(next(rest))
            elif ctx.interface:
                selector, type_ = next(rest), layouts.ranked(value.type)
                origin = next(rest) if self._carries_origins else 0
                view = views.describe(ctx, type_, tuple(buffers), lambda *_: next(rest))
                lowered.append(view.moved_to(ctx, origin)._replace(selector=selector))
            else:
                lowered.append(pointers.rebuild(ctx, value.type, rest))
        return lowered

    def arm(self, lower: Callable[[], Sequence[Lowered]]) -> Callable[[], list[Value]]:
        return lambda: self.flatten(lower())


def _reachable_buffers(ctx: LoweringContext, start: Value) -> Iterator[KernelBuffer]:
    """Follows a loop's memref back through everything in the loop that may produce it."""
    loop = start.owner.op if isinstance(start.owner, Block) else start.owner
    pending, seen = [start], {start}
    while pending:
        value = pending.pop()
        op = value.owner.op if isinstance(value.owner, Block) else value.owner
        assert op and loop
        if op is not loop and loop not in op.ancestors() and not _is_in_callee(op, loop):
            yield from ctx.memref(value).buffers
            continue
        if op.name in allocations.ALLOCATING_OPS:
            yield allocations.reserve(ctx, op)
        found = [source for source in _sources(op, value) if is_memref(source.type)]
        pending += [source for source in found if source not in seen]
        seen.update(found)


def _is_in_callee(op: Operation, loop: Operation) -> bool:
    function = next(o for o in (op, *op.ancestors()) if o.name.endswith(".func"))
    return function not in loop.ancestors()


def _sources(op: Operation, value: Value) -> list[Value]:
    """What `op` may pass to one of its results or block arguments."""
    if op.name == "func.call":
        return [*op.operands, callee(op).body.terminator.operands[value.index]]
    if op.name == "func.func":
        return []
    if op.regions:
        return carried_sources(op, value)
    return list(op.operands[:1] if op.name == "memref.reshape" else op.operands)


def is_opaque(type_: Type) -> bool:
    return is_memref(type_) or is_matrix(type_)


def _select(ctx: LoweringContext, op: Operation) -> None:
    joined = IterArgs(ctx, op.results)
    arms = [joined.arm(partial(ctx.get_all, [value])) for value in op.operands[1:]]
    ctx.set_all(op.results, joined.rebuild(ctx.if_(ctx.get(op.operands[0]), *arms)))


def _poison(ctx: LoweringContext, op: Operation) -> None:
    type_ = op.result.type
    if not is_memref(type_):
        ctx.set(op.result, ctx.undef(ctx.convert_type(type_)))
    elif ctx.interface:
        view = views.describe(ctx, layouts.ranked(type_), (), lambda *_: 0)
        ctx.memrefs[op.result] = view
    else:
        parts = map(ctx.undef, pointers.flat_types(ctx, [type_]))
        ctx.memrefs[op.result] = pointers.rebuild(ctx, type_, parts)


# These ops also take memrefs and matrices, of which their own patterns know nothing.
ANY_TYPE_PATTERNS: dict[str, ConversionPattern] = {"arith.select": _select, "ub.poison": _poison}
