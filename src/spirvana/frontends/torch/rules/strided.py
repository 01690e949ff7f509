"""Ops that address a tensor's memory, where we have only its elements in logical order."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Shape,
    Size,
    Tensor,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
    flattened,
)
from spirvana.frontends.torch.table import OpTable
from spirvana.ir import I32

RULES = OpTable()
rule = RULES.register


class _Memory(NamedTuple):
    """A tensor that fills a stretch of memory without gaps."""

    tensor: Tensor
    order: list[int]  # Its axes, from the one with the greatest stride.
    start: Size  # Where the stretch begins in the storage.

    def flat(self) -> Tensor:
        return flattened(tensors.transpose(self.tensor, self.order))


def _memory_of(call: OpCall, node: torch.fx.Node) -> _Memory | None:
    example, symbols = node.meta["val"], call.reader.symbols
    strides = [symbols.size(stride) for stride in example.stride()]
    tensor = call.reader.value(node)
    order: list[int] = []
    expected: Any = 1
    remaining = [axis for axis, size in enumerate(tensor.shape) if size != 1]
    while remaining:
        axis = next((a for a in remaining if strides[a] == symbols.size(expected)), None)
        if axis is None:
            return None
        remaining.remove(axis)
        order.insert(0, axis)
        expected = expected * example.shape[axis]
    ones = tensors.without(range(tensor.rank), order)
    return _Memory(tensor, [*ones, *order], symbols.size(example.storage_offset()))


def _viewed_node(node: torch.fx.Node) -> torch.fx.Node | None:
    """The node whose memory this one shares. A composite op such as `reshape` may have copied."""
    source = node.args[0] if node.target is operator.getitem else node
    op = source.target
    is_view = isinstance(op, torch._ops.OpOverload) and op.is_view and not op._can_decompose()
    if is_view and source.args[0].meta["val"].dtype == node.meta["val"].dtype:
        return source.args[0]
    return None


def _window(
    call: OpCall, shape: Shape, strides: Shape, offset: Size | None
) -> tuple[_Memory, Size]:
    """The first argument or a tensor that it is a view of, and the window's start in that."""
    node = call.node.args[0]
    if offset is None:
        offset = call.reader.symbols.size(node.meta["val"].storage_offset())
    span = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    while node:
        if memory := _memory_of(call, node):
            start = offset - memory.start
            is_inside = (start >= 0) & (start + span < memory.tensor.size)
            if is_inside is not False:
                call.builder.require(is_inside, "as_strided reaches outside its input")
                return memory, start
        node = _viewed_node(node)
    raise UnsupportedError("where it reads memory outside its input")


def _position(start: Size, indices: Sequence[Scalar], strides: Shape) -> Size:
    return sum((i * stride for i, stride in zip(indices, strides, strict=True)), start)


@rule("aten.as_strided", "aten.as_strided_copy", "prims.as_strided")
def _as_strided(
    call: OpCall, _: Tensor, shape: Shape, strides: Shape, offset: Size | None
) -> Tensor:
    if 0 in shape:
        return tensors.empty(call.builder, shape, call.element)
    memory, start = _window(call, shape, strides, offset)
    flat = memory.flat()
    return tensors.generate(call.builder, shape, lambda *i: flat[_position(start, i, strides)])


@rule("aten.as_strided_scatter", "prims.as_strided_scatter")
def _as_strided_scatter(
    call: OpCall, x: Tensor, updates: Tensor, shape: Shape, strides: Shape, offset: Size | None
) -> Tensor:
    if 0 in shape:
        return x
    memory, start = _window(call, shape, strides, offset)
    if memory.tensor is not x:
        raise UnsupportedError("for a view with gaps")
    builder = call.builder
    places = tensors.generate(
        builder, shape, lambda *i: builder.scalar(_position(start, i, strides), I32)
    )
    flat = tensors.scatter(memory.flat(), [0], [places], tensors.cast(updates, x.element))
    ordered = tensors.reshape(flat, [x.shape[axis] for axis in memory.order])
    return tensors.transpose(ordered, [memory.order.index(axis) for axis in range(x.rank)])


@rule("aten.resize", "aten.resize_as")
def _resize(call: OpCall, x: Tensor, _: Any) -> Tensor:
    """New elements are zeros, where PyTorch leaves them undefined."""
    if not call.example.is_contiguous() or not call.node.args[0].meta["val"].is_contiguous():
        raise UnsupportedError("unless the tensor is contiguous")
    padded = tensors.pad(flattened(x), [0], [tensors.count(call.shape) - x.size])
    return tensors.reshape(padded, call.shape)
