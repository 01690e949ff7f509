"""Reductions over a subgroup or a workgroup. None assumes a subgroup size or full subgroups."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spirvana.dialects.spirv.enums import enum
from spirvana.ir import (
    F32,
    F64,
    I32,
    EnumAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    Operation,
    Type,
    Value,
    VectorType,
    element_type,
)
from spirvana.lowering.memory import addresses
from spirvana.lowering.patterns.gpu import ids
from spirvana.lowering.patterns.gpu.scratch import Scratch, most_invocations
from spirvana.lowering.patterns.gpu.subgroups import lane_id, subgroup_op

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.lowering.context import ConversionPattern, LoweringContext
    from spirvana.lowering.emitter import Attributes

_INTEGER_OPS = {
    "add": "IAdd",
    "mul": "IMul",
    "minsi": "SMin",
    "minui": "UMin",
    "maxsi": "SMax",
    "maxui": "UMax",
    "and": "BitwiseAnd",
    "or": "BitwiseOr",
    "xor": "BitwiseXor",
}
_FLOAT_OPS = {"add": "FAdd", "mul": "FMul"}
_HIGHEST, _LOWEST = 2**31 - 1, -(2**31)
# The integer reduction that finds a float extremum, and the key that makes NaN win or lose it.
_EXTREMA = {
    "maximumf": ("SMax", _HIGHEST),
    "maxnumf": ("SMax", _LOWEST),
    "minimumf": ("SMin", _LOWEST),
    "minnumf": ("SMin", _HIGHEST),
}
# OpenCL's own group instructions, which all lanes must reach.
_UNIFORM_OPS = ("IAdd", "FAdd", "SMin", "UMin", "SMax", "UMax")


class Cluster(NamedTuple):
    """`size` lanes that are `stride` apart."""

    size: int
    stride: int


def _instruction(
    ctx: LoweringContext, name: str, value: Value, cluster: Cluster | None = None
) -> Value:
    attrs: Attributes = {
        "execution_scope": enum("Scope", "Subgroup"),
        "group_operation": enum("GroupOperation", "ClusteredReduce" if cluster else "Reduce"),
    }
    if not ctx.supports("GroupNonUniformArithmetic") and ctx.is_opencl and name in _UNIFORM_OPS:
        ctx.require("Groups", "a subgroup reduction")
        return ctx.emit(f"spirv.Group{name}", (value,), value.type, attrs)
    ctx.require("GroupNonUniformArithmetic", "a subgroup reduction")
    operands = (value, ctx.constant(I32, cluster.size)) if cluster else (value,)
    return ctx.emit(f"spirv.GroupNonUniform{name}", operands, value.type, attrs)


def _ordered(ctx: LoweringContext, bits: Value) -> Value:
    """Maps an f32's bits to an integer of the same order, with -0 below 0, and back again."""
    sign = addresses.binary(ctx, "spirv.ShiftRightArithmetic", bits, 31)
    flip = addresses.binary(ctx, "spirv.ShiftRightLogical", sign, 1)
    return addresses.binary(ctx, "spirv.BitwiseXor", bits, flip)


def _extremum(ctx: LoweringContext, kind: str, value: Value, cluster: Cluster | None) -> Value:
    """SPIR-V's own float reductions drop NaN, and leave the sign of zero open."""
    name, nan_key = _EXTREMA[kind]
    key = _ordered(ctx, ctx.emit("spirv.Bitcast", (value,), I32))
    key = ctx.select(ctx.test("spirv.IsNan", value), ctx.constant(I32, nan_key), key)
    return ctx.emit("spirv.Bitcast", (_ordered(ctx, _instruction(ctx, name, key, cluster)),), F32)


def _working_type(ctx: LoweringContext, kind: str, scalar: Type) -> Type | None:
    """The type in which one instruction reduces `scalar`, if one does."""
    width = scalar.width if isinstance(scalar, IntegerType | FloatType) else ctx.index_width
    if width <= 32:
        return F32 if isinstance(scalar, FloatType) else I32
    if scalar is F64:
        return scalar if kind in _FLOAT_OPS and ctx.numbers.is_native(scalar) else None
    # Vulkan promises 64-bit integer subgroup ops only from 1.2, whose SPIR-V is 1.5.
    extended = ctx.target.version >= (1, 5) or ctx.is_opencl
    return scalar if extended and ctx.numbers.is_native(scalar) else None


def reduce_subgroup(
    ctx: LoweringContext, kind: str, value: Value, type_: Type, cluster: Cluster | None = None
) -> Value:
    numbers, working = ctx.numbers, _working_type(ctx, kind, element_type(type_))
    size = ctx.target.subgroup_size
    if cluster and size and cluster.stride == 1 and cluster.size >= size:
        cluster = None
    # A cluster larger than the subgroup is undefined, and every subgroup has at least one lane.
    clustered = ctx.supports("GroupNonUniformClustered") and size is not None
    if working is None or (cluster and not (cluster.stride == 1 and clustered)):
        return _lane_by_lane(ctx, kind, value, type_, cluster)
    if isinstance(type_, VectorType):
        parts = numbers.components(value, type_)
        sums = [reduce_subgroup(ctx, kind, part, type_.element, cluster) for part in parts]
        return numbers.from_components(sums, type_)
    signed = kind.endswith("si")
    wide = value if working is type_ else numbers.cast(value, type_, working, signed)
    if kind in _EXTREMA:
        result = _extremum(ctx, kind, wide, cluster)
    else:
        names = _FLOAT_OPS if isinstance(working, FloatType) else _INTEGER_OPS
        result = _instruction(ctx, names[kind], wide, cluster)
    return result if working is type_ else numbers.cast(result, working, type_, signed)


def _lane_by_lane(
    ctx: LoweringContext, kind: str, value: Value, type_: Type, cluster: Cluster | None
) -> Value:
    """Visits each lane in turn. Unlike a shuffle, a reduction is defined for inactive lanes."""
    zero, one, own = ctx.constant(I32, 0), ctx.constant(I32, 1), lane_id(ctx)

    def visit(lane: Value, sums: list[Value]) -> list[Value]:
        is_own = ctx.test("spirv.IEqual", lane, own)

        def broadcast(word: Value) -> Value:
            return _instruction(ctx, "UMax", ctx.select(is_own, word, zero))

        words = [broadcast(word) for word in ctx.numbers.pack(value, type_, I32)]
        counts = ctx.test("spirv.IEqual", broadcast(one), one)
        if cluster:
            apart = addresses.binary(ctx, "spirv.BitwiseXor", lane, own)
            outside = ~((cluster.size - 1) * cluster.stride)
            apart = addresses.binary(ctx, "spirv.BitwiseAnd", apart, outside)
            counts = ctx.test("spirv.LogicalAnd", counts, ctx.test("spirv.IEqual", apart, zero))
        total = ctx.numbers.combine(kind, sums[0], ctx.numbers.unpack(words, type_), type_)
        return [ctx.numbers.select(counts, total, sums[0], type_)]

    identity = ctx.numbers.identity(kind, type_)
    [total] = ctx.for_(zero, ids.subgroup_size(ctx), one, [identity], visit)
    return total


def _subgroup_reduce(ctx: LoweringContext, op: Operation) -> None:
    size, stride = (op.attributes.get(name) for name in ("cluster_size", "cluster_stride"))
    cluster = None
    if isinstance(size, IntegerAttr):
        cluster = Cluster(size.value, stride.value if isinstance(stride, IntegerAttr) else 1)
    kind, value = op.attr("op", EnumAttr).value, ctx.get(op.operands[0])
    ctx.set(op.result, reduce_subgroup(ctx, kind, value, op.result.type, cluster))


def _all_reduce(ctx: LoweringContext, op: Operation) -> None:
    value, type_, kind = ctx.get(op.operands[0]), op.result.type, op.attributes.get("op")

    def combine(a: Value, b: Value) -> Value:
        if isinstance(kind, EnumAttr):
            return ctx.numbers.combine(kind.value, a, b, type_)
        return ctx.get(ctx.lower_body(op.regions[0], [a, b]).operands[0])

    has_instruction = isinstance(kind, EnumAttr) and _working_type(ctx, kind.value, type_)
    if isinstance(kind, EnumAttr) and has_instruction and _has_regular_subgroups(ctx):
        partial = reduce_subgroup(ctx, kind.value, value, type_)
        ctx.set(op.result, _across_subgroups(ctx, partial, combine))
    else:
        ctx.set(op.result, _by_tree(ctx, value, combine))


def _has_regular_subgroups(ctx: LoweringContext) -> bool:
    """Devices differ in how they form subgroups from rows that do not fill them."""
    if not (ctx.interface and ctx.supports("GroupNonUniformArithmetic")):
        return False
    row, *others = ctx.interface.workgroup_size
    size = ctx.target.subgroup_size or ids.LARGEST_SUBGROUP
    return others == [1, 1] or (row is not None and row % size == 0)


def _across_subgroups(
    ctx: LoweringContext, partial: Value, combine: Callable[[Value, Value], Value]
) -> Value:
    count, size = most_invocations(ctx), ctx.target.subgroup_size
    if size and ctx.interface:
        ctx.interface.uses_subgroups = True
        count = -(-count // size)
    if count == 1:
        return partial
    scratch, one = Scratch(ctx, partial.type, count), ctx.constant(I32, 1)
    elected = subgroup_op(ctx, "spirv.GroupNonUniformElect")
    ctx.if_(elected, lambda: scratch.write(ctx.builtin("SubgroupId"), partial))
    ctx.barriers.emit()
    [total] = ctx.for_(
        one,
        ids.subgroup_count(ctx),
        one,
        [scratch.read(0)],
        lambda i, sums: [combine(sums[0], scratch.read(i))],
    )
    ctx.barriers.emit()
    return total


def _by_tree(ctx: LoweringContext, value: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """Joins neighbours, so the combiner need not commute."""
    scratch = Scratch(ctx, value.type, most_invocations(ctx))
    own, count = (addresses.value(ctx, n) for n in ids.linear_place(ctx, "thread"))
    scratch.write(own, value)
    ctx.barriers.emit()

    def level(distances: list[Value]) -> list[Value]:
        doubled = addresses.binary(ctx, "spirv.IAdd", distances[0], distances[0])
        partner = addresses.binary(ctx, "spirv.IAdd", own, distances[0])
        rest = addresses.binary(ctx, "spirv.UMod", own, doubled)
        leads = ctx.test("spirv.IEqual", rest, addresses.value(ctx, 0))
        active = ctx.test("spirv.LogicalAnd", leads, ctx.test("spirv.ULessThan", partner, count))
        ctx.if_(active, lambda: scratch.write(own, combine(*map(scratch.read, (own, partner)))))
        ctx.barriers.emit()
        return [doubled]

    ctx.while_([addresses.value(ctx, 1)], lambda d: ctx.test("spirv.ULessThan", d[0], count), level)
    total = scratch.read(0)
    ctx.barriers.emit()
    return total


PATTERNS: dict[str, ConversionPattern] = {
    "gpu.all_reduce": _all_reduce,
    "gpu.subgroup_reduce": _subgroup_reduce,
}
