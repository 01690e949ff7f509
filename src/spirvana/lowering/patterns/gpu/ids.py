"""Ids, dimensions and barriers of the `gpu` dialect."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from spirvana.errors import UnsupportedError
from spirvana.ir import I32, I64, EnumAttr, Operation, Value, VectorType
from spirvana.lowering.conversion import allocations
from spirvana.lowering.memory import addresses

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from spirvana.lowering.context import ConversionPattern, LoweringContext
    from spirvana.lowering.memory.addresses import Index

LARGEST_SUBGROUP = 128
_MAPPING = re.compile(r"#gpu\.(thread|block)<(x|y|z|linear_dim_\d)>")


def _component(ctx: LoweringContext, name: str, axis: int) -> Value:
    # OpenCL's ids are as wide as its pointers.
    scalar = I64 if ctx.is_opencl and ctx.supports("Int64") else I32
    vector = ctx.builtin(name, VectorType((3,), scalar))
    return ctx.once(
        (name, axis), lambda: addresses.resize(ctx, ctx.extract(vector, axis), ctx.index_type)
    )


def thread_id(ctx: LoweringContext, axis: int) -> Index:
    return _component(ctx, "LocalInvocationId", axis)


def block_dim(ctx: LoweringContext, axis: int) -> Index:
    size = ctx.interface.block_dim(axis) if ctx.interface else None
    if size is None and not ctx.is_opencl:
        raise UnsupportedError("only a kernel knows the size of its workgroup")
    return _component(ctx, "WorkgroupSize", axis) if size is None else size


def block_id(ctx: LoweringContext, axis: int) -> Index:
    local = _component(ctx, "WorkgroupId", axis)
    if not (ctx.interface and ctx.interface.split_axes[axis]):
        return local
    return addresses.add(ctx, local, ctx.interface.grid_value("grid_base", axis))


def grid_dim(ctx: LoweringContext, axis: int) -> Index:
    if ctx.interface and ctx.interface.split_axes[axis]:
        return ctx.interface.grid_value("grid_size", axis)
    return _component(ctx, "NumWorkgroups", axis)


def global_id(ctx: LoweringContext, axis: int) -> Index:
    local = _component(ctx, "GlobalInvocationId", axis)
    if not (ctx.interface and ctx.interface.split_axes[axis]):
        return local
    base = ctx.interface.grid_value("grid_base", axis)
    return addresses.add(ctx, local, addresses.multiply(ctx, base, block_dim(ctx, axis)))


def place(ctx: LoweringContext, level: str, axis: int) -> tuple[Index, Index]:
    """The id and the count of threads or blocks along an axis."""
    if level == "thread":
        count = block_dim(ctx, axis)
        return 0 if count == 1 else thread_id(ctx, axis), count
    return block_id(ctx, axis), grid_dim(ctx, axis)


def linear_place(ctx: LoweringContext, level: str) -> tuple[Index, Index]:
    """The same over all three axes, of which x varies fastest."""
    linear: Index = 0
    total: Index = 1
    for axis in range(3):
        position, count = place(ctx, level, axis)
        linear = addresses.add(ctx, linear, addresses.multiply(ctx, position, total))
        total = addresses.multiply(ctx, total, count)
    return linear, total


def parse_mapping(names: Sequence[str]) -> tuple[str, list[int] | None]:
    """The level of an `scf.forall`'s mapping, and its axes unless it is linear."""
    matches = [match for name in names if (match := _MAPPING.fullmatch(name))]
    if len(matches) < len(names) or len({match[1] for match in matches}) > 1:
        raise UnsupportedError("its mapping must be all #gpu.thread or all #gpu.block")
    if any(match[2].startswith("linear") for match in matches):
        return matches[0][1], None
    return matches[0][1], ["xyz".index(match[2]) for match in matches]


def _along_axis(query: Callable[[LoweringContext, int], Index]) -> ConversionPattern:
    def pattern(ctx: LoweringContext, op: Operation) -> None:
        axis = "xyz".index(op.attr("dimension", EnumAttr).value)
        ctx.set(op.result, addresses.value(ctx, query(ctx, axis)))

    return pattern


def subgroup_size(ctx: LoweringContext) -> Value:
    known = ctx.target.subgroup_size
    # OpenCL's SubgroupSize is smaller in the last subgroup.
    name = "SubgroupMaxSize" if ctx.is_opencl else "SubgroupSize"
    return ctx.constant(I32, known) if known else ctx.builtin(name)


def subgroup_count(ctx: LoweringContext) -> Value:
    return ctx.builtin("NumSubgroups")


def _as_index(query: Callable[[LoweringContext], Value]) -> ConversionPattern:
    return lambda ctx, op: ctx.set(op.result, addresses.resize(ctx, query(ctx), ctx.index_type))


PATTERNS: dict[str, ConversionPattern] = {
    "gpu.barrier": lambda ctx, _: ctx.barriers.emit(),
    "gpu.block_dim": _along_axis(block_dim),
    "gpu.block_id": _along_axis(block_id),
    "gpu.dynamic_shared_memory": allocations.dynamic_shared_memory,
    "gpu.global_id": _along_axis(global_id),
    "gpu.grid_dim": _along_axis(grid_dim),
    "gpu.lane_id": _as_index(lambda ctx: ctx.builtin("SubgroupLocalInvocationId")),
    "gpu.num_subgroups": _as_index(subgroup_count),
    "gpu.subgroup_id": _as_index(lambda ctx: ctx.builtin("SubgroupId")),
    "gpu.subgroup_size": _as_index(subgroup_size),
    "gpu.thread_id": _along_axis(thread_id),
}
