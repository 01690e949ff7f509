"""Patterns for the ops that only move elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spirvana import ir
from spirvana.dialects.stablehlo.attributes import integers
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.stablehlo.context import HloLegalizer
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Shape, Size, Tensor
from spirvana.ir import Operation

PATTERNS = Table("stablehlo.")


def broadcast_in_dim(source: Tensor, axes: Sequence[int], shape: Shape) -> Tensor:
    order = sorted(range(source.rank), key=axes.__getitem__)
    sizes = dict(zip(axes, source.shape, strict=True))
    spaced = [sizes.get(axis, 1) for axis in range(len(shape))]
    return tb.broadcast_to(tb.reshape(tb.transpose(source, order), spaced), shape)


@PATTERNS.enter("broadcast_in_dim dynamic_broadcast_in_dim")
def _broadcast_in_dim(context: HloLegalizer, op: Operation, source: Any, *given: Tensor) -> Any:
    if isinstance(source, Scalar):
        return source
    axes, shape = integers(op, "broadcast_dimensions"), context.shape(op, *given)
    return broadcast_in_dim(source, axes, shape)


@PATTERNS.enter("broadcast")
def _broadcast(_: HloLegalizer, op: Operation, source: Tensor) -> Tensor:
    return tb.broadcast_to(source, [*integers(op, "broadcast_sizes"), *source.shape])


@PATTERNS.enter("reshape dynamic_reshape")
def _reshape(context: HloLegalizer, op: Operation, source: Any, *given: Tensor) -> Any:
    if isinstance(source, Scalar):
        return source
    return tb.reshape(source, context.shape(op, *given))


@PATTERNS.enter("iota dynamic_iota")
def _iota(context: HloLegalizer, op: Operation, *given: Tensor) -> Tensor:
    shape, axis = context.shape(op, *given), integer(op, "iota_dimension")
    return tb.iota(context.builder, shape, axis, context.element(op.result))


@PATTERNS.enter("get_dimension_size")
def _get_dimension_size(context: HloLegalizer, op: Operation, source: Tensor) -> Tensor:
    return tb.full(context.builder, [], source.shape[integer(op, "dimension")], ir.I32)


@PATTERNS.enter("set_dimension_size")
def _set_dimension_size(_: HloLegalizer, op: Operation, source: Tensor, size: Tensor) -> Tensor:
    return tb.narrow(source, integer(op, "dimension"), 0, size[()].to(ir.INDEX))


@PATTERNS.enter("transpose")
def _transpose(_: HloLegalizer, op: Operation, source: Tensor) -> Tensor:
    return tb.transpose(source, integers(op, "permutation"))


@PATTERNS.enter("reverse")
def _reverse(_: HloLegalizer, op: Operation, source: Tensor) -> Tensor:
    return tb.flip(source, integers(op, "dimensions"))


@PATTERNS.enter("concatenate")
def _concatenate(_: HloLegalizer, op: Operation, *parts: Tensor) -> Tensor:
    return tb.concatenate(parts, integer(op, "dimension"))


@PATTERNS.enter("slice real_dynamic_slice")
def _slice(context: HloLegalizer, op: Operation, source: Tensor, *given: Tensor) -> Tensor:
    static = [integers(op, name) for name in ("start_indices", "limit_indices", "strides")]
    starts, limits, steps = map(context.sizes, given) if given else static
    axes = zip(starts, limits, steps, op.result.type_as(ir.TensorType).shape, strict=True)
    sizes = [
        declared if given and declared != ir.DYNAMIC else tb.ceil_div(limit - start, step)
        for start, limit, step, declared in axes
    ]
    return tb.extract_slice(source, starts, sizes, steps)


def clamped(start: Scalar, last: Size) -> Size:
    """An index of any integer type, moved into the range from 0 to `last`."""
    if last == 0:
        return 0
    if tb.width_of(start.type) < 32:
        start = start.to(ir.I32)
    position: Scalar = tb.clamp(start, 0, start.like(last)).to(ir.INDEX)
    return position


def _starts(source: Tensor, starts: Sequence[Tensor], sizes: Shape) -> list[Size]:
    axes = zip(starts, source.shape, sizes, strict=True)
    return [0 if whole is size else clamped(start[()], whole - size) for start, whole, size in axes]


@PATTERNS.enter("dynamic_slice")
def _dynamic_slice(_: HloLegalizer, op: Operation, source: Tensor, *starts: Tensor) -> Tensor:
    sizes = integers(op, "slice_sizes")
    return tb.extract_slice(source, _starts(source, starts, sizes), sizes)


@PATTERNS.enter("dynamic_update_slice")
def _dynamic_update_slice(
    _: HloLegalizer, __: Operation, whole: Tensor, part: Tensor, *starts: Tensor
) -> Tensor:
    return tb.insert_slice(whole, part, _starts(whole, starts, part.shape)) if whole.rank else part


@PATTERNS.enter("pad")
def _pad(_: HloLegalizer, op: Operation, source: Tensor, filler: Tensor) -> Tensor:
    factors = [gap + 1 for gap in integers(op, "interior_padding")]
    low, high = integers(op, "edge_padding_low"), integers(op, "edge_padding_high")
    return tb.pad(tb.dilate(source, factors, filler[()]), low, high, filler[()])


@PATTERNS.enter("dynamic_pad")
def _dynamic_pad(
    context: HloLegalizer, _: Operation, source: Tensor, filler: Tensor, *given: Tensor
) -> Tensor:
    low, high, gaps = map(context.sizes, given)
    axes = list(zip(low, source.shape, high, gaps, strict=True))

    def element(*at: Scalar) -> Scalar:
        places = [(i - before, gap + 1) for i, (before, _, _, gap) in zip(at, axes, strict=True)]
        inner = [tb.select((i % step).eq(0), i // step, -1) for i, step in places]
        return tb.read_or(source, inner, filler[()])

    shape = [a + size + tb.maximum(size - 1, 0) * gap + b for a, size, b, gap in axes]
    return tb.generate(context.builder, shape, element)
