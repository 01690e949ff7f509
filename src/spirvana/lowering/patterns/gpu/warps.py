"""`gpu.warp_execute_on_lane_0`: lane 0 runs the region, on vectors that the lanes share outside it.

    %r = gpu.warp_execute_on_lane_0(%lane)[4] args(%a : vector<2xf32>) -> (vector<1xf32>) {
    ^bb0(%all: vector<8xf32>):           // Lane 0's %a, then lane 1's, and so on
      ...
      gpu.yield %sums : vector<4xf32>    // Each lane gets its own element as %r
    }

A result whose type does not change goes to every lane. Values cross by shuffles where a warp is a
subgroup, and else through workgroup memory, so that any warp size runs on any device.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.errors import UnsupportedError
from spirvana.ir import I32, IntegerAttr, Operation, Type, Value
from spirvana.lowering.analysis.uniformity import is_uniform
from spirvana.lowering.memory import addresses
from spirvana.lowering.memory.layouts import is_memref
from spirvana.lowering.patterns.gpu import ids
from spirvana.lowering.patterns.gpu.scratch import Scratch, most_invocations
from spirvana.lowering.patterns.gpu.subgroups import by_words, subgroup_op
from spirvana.lowering.patterns.vector.elements import flat_index, points, shape_of

if TYPE_CHECKING:
    from spirvana.lowering.context import ConversionPattern, Lowered, LoweringContext


class _Shuffles:
    """Moves values between the lanes of a warp that is one subgroup."""

    def __init__(self, ctx: LoweringContext, lane: Value, size: int) -> None:
        self.ctx = ctx
        self.lane = lane
        self.size = size

    def _from_lane(self, value: Value, type_: Type, lane: int) -> Value:
        ctx, source = self.ctx, self.ctx.constant(I32, lane)
        name = "spirv.GroupNonUniformShuffle"
        return by_words(ctx, value, type_, lambda word: subgroup_op(ctx, name, word, source))

    def gather(self, value: Value, type_: Type) -> list[Value]:
        """Each lane's `value`."""
        return [self._from_lane(value, type_, lane) for lane in range(self.size)]

    def scatter(self, shares: list[Value], type_: Type) -> Value:
        """For each lane, its own of lane 0's `shares`."""
        ctx = self.ctx
        own = self._from_lane(shares[0], type_, 0)
        for lane, share in enumerate(shares):
            if share is not shares[0]:
                is_own = ctx.test("spirv.IEqual", self.lane, addresses.value(ctx, lane))
                own = ctx.numbers.select(is_own, self._from_lane(share, type_, 0), own, type_)
        return own


class _SharedMemory:
    """The same through workgroup memory, for a warp of invocations with consecutive ids."""

    def __init__(self, ctx: LoweringContext, lane: Value, size: int) -> None:
        self.ctx = ctx
        self.lane = lane
        self.size = size
        self.own = addresses.value(ctx, ids.linear_place(ctx, "thread")[0])
        self.first = addresses.binary(ctx, "spirv.ISub", self.own, lane)

    def _scratch(self, value: Value) -> Scratch:
        count = most_invocations(self.ctx)
        return Scratch(self.ctx, value.type, count + -count % self.size)

    def gather(self, value: Value, type_: Type) -> list[Value]:
        ctx, scratch = self.ctx, self._scratch(value)
        scratch.write(self.own, value)
        ctx.barriers.emit()
        values = [scratch.read(addresses.add(ctx, self.first, lane)) for lane in range(self.size)]
        ctx.barriers.emit()
        return values

    def scatter(self, shares: list[Value], type_: Type) -> Value:
        ctx, scratch = self.ctx, self._scratch(shares[0])

        def write() -> None:
            for lane, share in enumerate(shares):
                scratch.write(addresses.add(ctx, self.first, lane), share)

        ctx.if_(_is_first(ctx, self.lane), write)
        ctx.barriers.emit()
        own = scratch.read(self.own)
        ctx.barriers.emit()
        return own


def _is_first(ctx: LoweringContext, lane: Value) -> Value:
    return ctx.test("spirv.IEqual", lane, addresses.value(ctx, 0))


def _exchange(ctx: LoweringContext, op: Operation, lane: Value) -> _Shuffles | _SharedMemory:
    size = op.attr("warp_size", IntegerAttr).value
    if size == ctx.target.subgroup_size and ctx.supports("GroupNonUniformShuffle"):
        if ctx.interface:
            ctx.interface.uses_subgroups = True
        return _Shuffles(ctx, lane, size)
    if op.operands[0].defined_by("gpu.lane_id"):
        raise UnsupportedError(
            f"its lanes are those of a subgroup, and the target has no shuffles in subgroups of "
            f"{size}; number them by the thread id modulo {size}"
        )
    if not is_uniform(op, ctx.calls):
        raise UnsupportedError(
            f"without shuffles in subgroups of {size}, all of a workgroup must reach it"
        )
    return _SharedMemory(ctx, lane, size)


def _places(whole: Type, share: Type) -> list[list[int]]:
    """For each lane, where in `whole` the elements of its `share` are. Lanes go row by row."""
    shape = shape_of(share)
    counts = [size // part for size, part in zip(shape_of(whole), shape, strict=True)]
    places = []
    for lane in points(counts):
        start = [position * size for position, size in zip(lane, shape, strict=True)]
        inside = (map(int.__add__, start, point) for point in points(shape))
        places.append([flat_index(point, shape_of(whole)) for point in inside])
    return places


def _joined(ctx: LoweringContext, shares: list[Value], whole: Type, share: Type) -> Value:
    elements: dict[int, Value] = {}
    for places, value in zip(_places(whole, share), shares, strict=True):
        elements.update(zip(places, ctx.numbers.components(value, share), strict=True))
    return ctx.numbers.from_components([elements[place] for place in sorted(elements)], whole)


def _divided(ctx: LoweringContext, value: Value, whole: Type, share: Type) -> list[Value]:
    elements = ctx.numbers.components(value, whole)
    rows = ([elements[place] for place in places] for places in _places(whole, share))
    return [ctx.numbers.from_components(row, share) for row in rows]


def _execute_on_lane_0(ctx: LoweringContext, op: Operation) -> None:
    lane = ctx.get(op.operands[0])
    if any(is_memref(result.type) for result in op.results):
        raise UnsupportedError("a memref cannot pass between lanes")
    arguments: list[Lowered] = []
    for operand, argument in zip(op.operands[1:], op.body.arguments, strict=True):
        if argument.type is operand.type:
            arguments += ctx.get_all([operand])
        else:
            shares = _exchange(ctx, op, lane).gather(ctx.get(operand), operand.type)
            arguments.append(_joined(ctx, shares, argument.type, operand.type))
    types = [value.type for value in op.body.terminator.operands]
    # The other lanes wait, and their zeros are never chosen.
    yielded = ctx.if_(
        _is_first(ctx, lane),
        lambda: ctx.operands(ctx.lower_body(op.regions[0], arguments)),
        lambda: [ctx.numbers.constant(type_, 0) for type_ in types],
    )
    for result, value, whole in zip(op.results, yielded, types, strict=True):
        exchange = _exchange(ctx, op, lane)
        is_broadcast = whole is result.type
        shares = (
            [value] * exchange.size if is_broadcast else _divided(ctx, value, whole, result.type)
        )
        ctx.set(result, exchange.scatter(shares, result.type))


PATTERNS: dict[str, ConversionPattern] = {"gpu.warp_execute_on_lane_0": _execute_on_lane_0}
