"""Ops that move, repeat or reinterpret elements."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Operand,
    Scalar,
    Shape,
    Size,
    Tensor,
    maximum,
    minimum,
    select,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
    axes_of,
    axis_of,
    flattened,
)
from spirvana.frontends.torch.table import OpTable, aten, prims
from spirvana.ir import I1

RULES = OpTable()
rule = RULES.register


@rule(
    *aten("alias alias_copy clone contiguous detach detach_copy lift_fresh lift_fresh_copy"),
    *aten("_to_copy to type_as resolve_conj resolve_neg _lazy_clone"),
    *prims("clone view_of convert_element_type device_put copy_strided"),
)
def _same_elements(call: OpCall, x: Tensor, *_: Any) -> Tensor:
    return x


@rule(
    *aten("view view_copy view_as reshape reshape_as _unsafe_view _reshape_alias flatten"),
    *aten("unflatten squeeze squeeze_copy unsqueeze unsqueeze_copy"),
    *prims("reshape collapse collapse_view split_dim squeeze"),
)
def _reshape(call: OpCall, x: Tensor, *_: Any) -> Tensor:
    return tensors.reshape(x, call.shape)


@rule(*aten("expand expand_copy expand_as broadcast_to"))
def _expand(call: OpCall, x: Tensor, _: Any, implicit: bool = False) -> Tensor:
    return tensors.broadcast_to(x, call.shape)


@rule("aten.copy")
def _copy(call: OpCall, _: Tensor, source: Any) -> Tensor:
    if not isinstance(source, Tensor):
        return tensors.full(call.builder, call.shape, source, call.element)
    trailing = source.shape[max(source.rank - len(call.shape), 0) :]
    return tensors.broadcast_to(tensors.reshape(source, trailing), call.shape)


@rule("prims.broadcast_in_dim")
def _broadcast_in_dim(call: OpCall, x: Tensor, shape: Shape, places: list[int]) -> Tensor:
    sizes = dict(zip(places, x.shape, strict=True))
    aligned = tensors.reshape(x, [sizes.get(axis, 1) for axis in range(len(shape))])
    return tensors.broadcast_to(aligned, call.shape)


@rule("aten.permute", "aten.permute_copy", "prims.transpose")
def _permute(call: OpCall, x: Tensor, dims: list[int]) -> Tensor:
    return tensors.transpose(x, [axis_of(x, dim) for dim in dims])


@rule(*aten("transpose transpose_copy t t_copy"))
def _transpose(call: OpCall, x: Tensor, first: int = 0, second: int = -1) -> Tensor:
    a, b = axis_of(x, first), axis_of(x, second)
    return tensors.transpose(x, [{a: b, b: a}.get(axis, axis) for axis in range(x.rank)])


def _from_start(position: Size | None, size: Size) -> Any:
    """A negative position counts from the end."""
    if position is None:
        return 0
    return select(position < 0, position + size, position)


def _slice_start(start: Size | None, size: Size) -> Any:
    return maximum(_from_start(start, size), 0)


@rule("aten.slice.Tensor", "aten.slice_copy.Tensor")
def _slice(call: OpCall, x: Tensor, dim: int, start: Size | None, end: Any, step: Size) -> Tensor:
    axis = axis_of(x, dim)
    size = x.shape[axis]
    first = _slice_start(start, size)
    length = call.example.shape[axis]
    if isinstance(length, torch.SymInt) and not call.reader.symbols.knows(length.node.expr):
        # Bounds that depend on data give the result a new symbol for its size.
        last = size if end is None else minimum(_slice_start(end, size), size)
        return tensors.narrow(
            x, axis, first, tensors.ceil_div(maximum(last - first, 0), step), step
        )
    return tensors.narrow(x, axis, first, call.shape[axis], step)


@rule("aten.narrow.default", "aten.narrow_copy")
def _narrow(call: OpCall, x: Tensor, dim: int, start: Size, length: Size) -> Tensor:
    axis = axis_of(x, dim)
    return tensors.narrow(x, axis, _from_start(start, x.shape[axis]), length)


@rule("aten.select.int", "aten.select_copy.int")
def _select(call: OpCall, x: Tensor, dim: int, index: Size) -> Tensor:
    return _narrow(call, x, dim, index, 1)


@rule("aten.slice_scatter")
def _slice_scatter(
    call: OpCall, x: Tensor, part: Tensor, dim: int, start: Size | None, _: Any, step: Size
) -> Tensor:
    axis = axis_of(x, dim)
    part = tensors.cast(part, x.element)
    if part.shape == x.shape:
        return part
    starts = tensors.replaced([0] * x.rank, axis, _slice_start(start, x.shape[axis]))
    return tensors.insert_slice(x, part, starts, tensors.replaced([1] * x.rank, axis, step))


@rule("aten.select_scatter")
def _select_scatter(call: OpCall, x: Tensor, part: Tensor, dim: int, index: Size) -> Tensor:
    axis = axis_of(x, dim)
    starts = tensors.replaced([0] * x.rank, axis, _from_start(index, x.shape[axis]))
    return tensors.insert_slice(x, tensors.unsqueeze(tensors.cast(part, x.element), axis), starts)


@rule(*aten("split split_copy split_with_sizes split_with_sizes_copy chunk"))
@rule(*aten("unsafe_split unsafe_split_with_sizes unsafe_chunk"))
def _split(call: OpCall, x: Tensor, _: Any, dim: int) -> list[Tensor]:
    axis, parts = axis_of(x, dim), []
    start: Size = 0
    for example in call.example:
        size = call.reader.symbols.size(example.shape[axis])
        parts.append(tensors.narrow(x, axis, start, size))
        start = start + size
    return parts


@rule("aten.unbind.int", "aten.unbind_copy.int")
def _unbind(call: OpCall, x: Tensor, dim: int) -> list[Tensor]:
    return [_select(call, x, dim, index) for index in range(len(call.example))]


@rule("aten.cat.default", "prims.cat")
def _cat(call: OpCall, parts: list[Tensor], dim: int) -> Tensor:
    # PyTorch lets an empty vector stand among tensors of any rank.
    proper = [tensors.cast(part, call.element) for part in parts if part.shape != (0,)] or parts
    return tensors.concatenate(proper, axis_of(proper[0], dim))


@rule("aten.stack")
def _stack(call: OpCall, parts: list[Tensor], dim: int) -> Tensor:
    return tensors.stack([tensors.cast(p, call.element) for p in parts], dim % len(call.shape))


@rule("aten.flip", "prims.rev")
def _flip(call: OpCall, x: Tensor, dims: list[int]) -> Tensor:
    return tensors.flip(x, axes_of(x, dims)) if dims else x


@rule("aten.roll")
def _roll(call: OpCall, x: Tensor, shifts: Shape, dims: list[int]) -> Tensor:
    rolled = x if dims else flattened(x)
    for shift, dim in zip(shifts, dims or [0], strict=True):
        axis = axis_of(x, dim)
        if x.rank and rolled.shape[axis] != 0:
            size = rolled.shape[axis]
            moved = shift % maximum(size, 1)
            parts = (
                tensors.narrow(rolled, axis, size - moved, moved),
                tensors.narrow(rolled, axis, 0, size - moved),
            )
            rolled = tensors.reshape(tensors.concatenate(parts, axis), rolled.shape)
    return tensors.reshape(rolled, x.shape)


@rule("aten.repeat")
def _repeat(call: OpCall, x: Tensor, repeats: Shape) -> Tensor:
    sizes = [1] * (len(repeats) - x.rank) + [*x.shape]
    spaced = tensors.reshape(x, [n for size in sizes for n in (1, size)])
    tiled = [n for pair in zip(repeats, sizes, strict=True) for n in pair]
    return tensors.reshape(tensors.broadcast_to(spaced, tiled), call.shape)


def _pad_amounts(x: Tensor, amounts: Shape) -> tuple[Shape, Shape]:
    """PyTorch lists a pair for each dimension, from the last one backwards."""
    untouched = [0] * (x.rank - len(amounts) // 2)
    return [*untouched, *amounts[-2::-2]], [*untouched, *amounts[::-2]]


@rule("aten.constant_pad_nd")
def _constant_pad(call: OpCall, x: Tensor, amounts: Shape, filler: Operand) -> Tensor:
    return tensors.pad(x, *_pad_amounts(x, amounts), filler)


def _pad_from_edges(mode: str, call: OpCall, x: Tensor, amounts: Shape) -> Tensor:
    return tensors.pad_from_edges(x, *_pad_amounts(x, amounts), mode)


rule(*aten("reflection_pad1d reflection_pad2d reflection_pad3d"))(
    partial(_pad_from_edges, "reflect")
)
rule(*aten("replication_pad1d replication_pad2d replication_pad3d"))(
    partial(_pad_from_edges, "edge")
)


@rule("aten.diagonal.default", "aten.diagonal_copy")
def _diagonal(call: OpCall, x: Tensor, offset: int, first: int, second: int) -> Tensor:
    def element(*indices: Scalar) -> Scalar:
        others, step = iter(indices), indices[-1]
        fixed = {
            axis_of(x, first): step + max(-offset, 0),
            axis_of(x, second): step + max(offset, 0),
        }
        return x[[fixed[axis] if axis in fixed else next(others) for axis in range(x.rank)]]

    return tensors.generate(call.builder, call.shape, element)


@rule("aten.unfold", "aten.unfold_copy")
def _unfold(call: OpCall, x: Tensor, dim: int, size: int, step: int) -> Tensor:
    if not x.rank:
        return tensors.broadcast_to(x, call.shape)
    axis = axis_of(x, dim)

    def element(*indices: Scalar) -> Scalar:
        return x[tensors.replaced(indices[:-1], axis, indices[axis] * step + indices[-1])]

    return tensors.generate(call.builder, call.shape, element)


def _triangle(is_kept: Callable[..., Any], call: OpCall, x: Tensor, diagonal: Size) -> Tensor:
    def element(*indices: Scalar) -> Any:
        return select(is_kept(indices[-1] - indices[-2], diagonal), x[indices], 0)

    return tensors.generate(call.builder, x.shape, element)


rule("aten.tril")(partial(_triangle, operator.le))
rule("aten.triu")(partial(_triangle, operator.ge))


@rule("aten.view_as_real", "aten.view_as_real_copy")
def _view_as_real(call: OpCall, x: Tensor) -> Tensor:
    def element(*indices: Scalar) -> Any:
        number = x[indices[:-1]]
        return select(indices[-1].eq(0), number.real, number.imag)

    return tensors.generate(call.builder, call.shape, element)


@rule("aten.view_as_complex", "aten.view_as_complex_copy")
def _view_as_complex(call: OpCall, x: Tensor) -> Tensor:
    def element(*indices: Scalar) -> Scalar:
        return tensors.make_complex(x[[*indices, 0]], x[[*indices, 1]])

    return tensors.generate(call.builder, call.shape, element)


@rule("aten.view.dtype", "aten.view_copy.dtype", "prims.view_of_dtype")
def _view_dtype(call: OpCall, x: Tensor) -> Tensor:
    """Elements are split or joined along the last dimension, with the low bits first."""
    old, new = (ir.IntegerType(8 * ir.byte_size(each), "u") for each in (x.element, call.element))
    if max(old.width, new.width) > 64:
        raise UnsupportedError("for elements of more than 64 bits")

    def bits(indices: Sequence[Size]) -> Scalar:
        return x[indices].to(old) if x.element is I1 else x[indices].bitcast(old)

    def element(*indices: Scalar) -> Scalar:
        if old is new:
            word = bits(indices)
        elif old.width > new.width:
            *outer, last = indices
            ratio = old.width // new.width
            word = (bits([*outer, last // ratio]) >> (last % ratio * new.width)).to(new)
        else:
            *outer, last = indices
            ratio, word = new.width // old.width, call.builder.scalar(0, new)
            for part in range(ratio):
                word |= bits([*outer, last * ratio + part]).to(new) << (part * old.width)
        return word.to(I1) if call.element is I1 else word.bitcast(call.element)

    return tensors.generate(call.builder, call.shape, element)
