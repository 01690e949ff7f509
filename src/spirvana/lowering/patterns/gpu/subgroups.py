"""Ops that move values between the lanes of a subgroup."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.enums import enum
from spirvana.errors import UnsupportedError
from spirvana.ir import F32, I1, I32, EnumAttr, IntegerAttr, Operation, Type, Value
from spirvana.lowering.analysis.uniformity import is_uniform
from spirvana.lowering.memory import addresses
from spirvana.lowering.patterns.gpu import ids
from spirvana.lowering.patterns.gpu.scratch import Scratch, most_invocations

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.lowering.context import ConversionPattern, LoweringContext
    from spirvana.lowering.emitter import Attributes

    Source = Callable[[Value], Value]

_SHUFFLES = {"xor": "spirv.BitwiseXor", "down": "spirv.IAdd", "up": "spirv.ISub", "idx": None}


def subgroup_op(ctx: LoweringContext, name: str, *operands: Value) -> Value:
    attrs: Attributes = {"execution_scope": enum("Scope", "Subgroup")}
    return ctx.emit(name, operands, operands[0].type if operands else I1, attrs)


def lane_id(ctx: LoweringContext) -> Value:
    return ctx.builtin("SubgroupLocalInvocationId")


def by_words(
    ctx: LoweringContext, value: Value, type_: Type, move: Callable[[Value], Value]
) -> Value:
    """Moves a value in 32-bit parts, since other widths need features that no capability names."""
    if value.type in (I32, F32):
        return move(value)
    return ctx.numbers.unpack([move(word) for word in ctx.numbers.pack(value, type_, I32)], type_)


def _lane_count(ctx: LoweringContext) -> Value:
    """The lanes that this subgroup has: the last of a workgroup may have fewer."""
    size = ids.subgroup_size(ctx)
    total = ids.linear_place(ctx, "thread")[1] if ctx.interface else 0
    if isinstance(total, int) and total % (ctx.target.subgroup_size or ids.LARGEST_SUBGROUP) == 0:
        return size
    first = addresses.binary(ctx, "spirv.IMul", ctx.builtin("SubgroupId"), size)
    total = addresses.resize(ctx, addresses.value(ctx, total), I32)
    return _least(ctx, size, addresses.binary(ctx, "spirv.ISub", total, first))


def _least(ctx: LoweringContext, a: Value, b: Value) -> Value:
    known_a, known_b = ctx.known(a), ctx.known(b)
    if isinstance(known_a, int) and isinstance(known_b, int):
        return a if known_a <= known_b else b
    return a if a is b else ctx.select(ctx.test("spirv.ULessThan", a, b), a, b)


def _exchange(
    ctx: LoweringContext, op: Operation, width: Value, source_of: Source, mask: int | None = None
) -> None:
    """Each lane takes the value of lane `source_of(lane)`, or keeps its own if there is none.

    `mask` is set where that lane is `lane ^ mask`.
    """
    value, type_ = ctx.get(op.operands[0]), op.operands[0].type
    known, size = ctx.known(width), ctx.target.subgroup_size
    too_wide = isinstance(known, int) and size is not None and known > size
    if too_wide or not ctx.supports("GroupNonUniformShuffle"):
        can_pretend = ctx.usage and not ctx.usage.sees_subgroups
        if isinstance(known, int) and known > 0 and can_pretend and is_uniform(op, ctx.calls):
            _exchange_through_memory(ctx, op, known, source_of)
            return
        ctx.require("GroupNonUniformShuffle", "a shuffle that not all of a workgroup may reach")
        raise UnsupportedError(
            f"its width is {known}, but the target's subgroups have {size} lanes"
        )
    if ctx.interface:
        ctx.interface.uses_subgroups = True
    limit = _least(ctx, width, _lane_count(ctx))
    if mask is not None and ctx.known(limit) == size and size and 0 <= mask < size:
        name, operand = "spirv.GroupNonUniformShuffleXor", ctx.constant(I32, mask)
        valid = ctx.constant(I1, True)
    else:
        source = source_of(lane_id(ctx))
        valid = ctx.test("spirv.ULessThan", source, limit)
        name, operand = "spirv.GroupNonUniformShuffle", ctx.select(valid, source, lane_id(ctx))
    moved = by_words(ctx, value, type_, lambda word: subgroup_op(ctx, name, word, operand))
    ctx.set_all(op.results, [moved, valid])


def _exchange_through_memory(
    ctx: LoweringContext, op: Operation, width: int, source_of: Source
) -> None:
    """Treats each run of `width` invocations as a subgroup."""
    value = ctx.get(op.operands[0])
    place = (addresses.value(ctx, n) for n in ids.linear_place(ctx, "thread"))
    own, total = (addresses.resize(ctx, n, I32) for n in place)
    lane = addresses.binary(ctx, "spirv.UMod", own, width)
    first, source = addresses.binary(ctx, "spirv.ISub", own, lane), source_of(lane)
    limit = _least(ctx, ctx.constant(I32, width), addresses.binary(ctx, "spirv.ISub", total, first))
    valid = ctx.test("spirv.ULessThan", source, limit)
    scratch = Scratch(ctx, value.type, most_invocations(ctx))
    scratch.write(own, value)
    ctx.barriers.emit()
    moved = scratch.read(addresses.add(ctx, first, ctx.select(valid, source, lane)))
    ctx.barriers.emit()
    ctx.set_all(op.results, [moved, valid])


def _shuffle(ctx: LoweringContext, op: Operation) -> None:
    _, offset, width = ctx.operands(op)
    mode = op.attr("mode", EnumAttr).value
    name, known = _SHUFFLES[mode], ctx.known(offset)

    def source_of(lane: Value) -> Value:
        return addresses.binary(ctx, name, lane, offset) if name else offset

    _exchange(
        ctx, op, width, source_of, known if mode == "xor" and isinstance(known, int) else None
    )


def _rotate(ctx: LoweringContext, op: Operation) -> None:
    offset, width = (op.attr(name, IntegerAttr).value for name in ("offset", "width"))
    inside = ctx.constant(I32, width)
    if ctx.supports("GroupNonUniformRotateKHR") and not ctx.supports("GroupNonUniformShuffle"):
        if width > (ctx.target.subgroup_size or width):
            raise UnsupportedError(f"its width of {width} is more than the target's subgroups have")

        def move(word: Value) -> Value:
            name = "spirv.GroupNonUniformRotateKHR"
            return subgroup_op(ctx, name, word, ctx.constant(I32, offset), inside)

        moved = by_words(ctx, ctx.get(op.operands[0]), op.operands[0].type, move)
        ctx.set_all(op.results, [moved, ctx.test("spirv.ULessThan", lane_id(ctx), inside)])
        return

    def source_of(lane: Value) -> Value:
        ahead = addresses.binary(ctx, "spirv.IAdd", lane, offset)
        wrapped = addresses.binary(ctx, "spirv.UMod", ahead, width)
        return ctx.select(ctx.test("spirv.ULessThan", lane, inside), wrapped, inside)

    _exchange(ctx, op, inside, source_of)


def _broadcast(ctx: LoweringContext, op: Operation) -> None:
    value, *lane = ctx.operands(op)
    ctx.require("GroupNonUniformShuffle" if lane else "GroupNonUniformBallot", "a broadcast")
    name = "spirv.GroupNonUniformShuffle" if lane else "spirv.GroupNonUniformBroadcastFirst"
    moved = by_words(ctx, value, op.result.type, lambda word: subgroup_op(ctx, name, word, *lane))
    ctx.set(op.result, moved)


PATTERNS: dict[str, ConversionPattern] = {
    "gpu.rotate": _rotate,
    "gpu.shuffle": _shuffle,
    "gpu.subgroup_broadcast": _broadcast,
}
