"""Ops that make a tensor from numbers alone."""

from __future__ import annotations

import math
import secrets
from typing import Any

import numpy as np

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx import files
from spirvana.frontends.onnx.node import Node, axis_in
from spirvana.frontends.onnx.values import MOST_FOLDED, Array, Known, is_nonnegative
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor, random

OPS = Table()


@OPS.enter("Constant")
def _constant(node: Node) -> Known:
    if len(node.attributes) != 1:
        raise InvalidError("a constant needs exactly one attribute")
    (kind,) = node.attributes
    path, name = node.scope.model.path, node.proto.output[0]
    if kind in ("value", "sparse_value"):
        read = files.array_of if kind == "value" else files.sparse_array_of
        return Known(read(node[kind], path), name=name)
    if "string" in kind:
        raise UnsupportedError("strings are not supported")
    return Known(np.array(node[kind], np.float32 if "float" in kind else np.int64), name=name)


def checked_shape(node: Node, sizes: list[Size]) -> list[Size]:
    for size in sizes:
        if not is_nonnegative(size):
            node.builder.require(size >= 0, "a size must not be negative")
    return sizes


def is_small(shape: list[Size]) -> bool:
    count = tb.count(shape)
    return isinstance(count, int) and count <= MOST_FOLDED


@OPS.enter("ConstantOfShape")
def _constant_of_shape(node: Node) -> Array:
    shape, given = checked_shape(node, node.sizes(0)), node.get("value")
    array = np.float32(0) if given is None else files.array_of(given, node.scope.model.path)
    filler = Known(np.reshape(array, ()))
    if is_small(shape):
        return filler.like(np.broadcast_to(filler.array, node.static(shape)))
    return tb.broadcast_to(node.scope.model.tensor(filler), shape)


@OPS.enter("Range")
def _range(node: Node) -> Array:
    element = node.array(0).element
    if not tb.is_integer(element):
        return _float_range(node, element)
    (start,), (limit,), (step,) = (node.sizes(position) for position in range(3))
    node.builder.require(step != 0 if isinstance(step, int) else step.ne(0), "the step is 0")
    span = tb.select(step > 0, limit - start, start - limit)
    length = tb.maximum(tb.ceil_div(span, tb.maximum(step, -step)), 0)
    if isinstance(start, int) and isinstance(step, int):
        if isinstance(length, int) and length <= MOST_FOLDED:
            return Known((start + step * np.arange(length)).astype(ir.numpy_dtype(element)))
        if start == 0 and step == 1 and is_nonnegative(limit):
            length = limit
    return tb.generate(node.builder, [length], lambda i: i.to(element) * step + start)


def _float_range(node: Node, element: ir.Type) -> Tensor:
    wide = tb.widened(element)
    bounds = [node.array(position) for position in range(3)]
    for bound in bounds:
        node.scope.model.wish_for(bound)
    length: Size
    if all(isinstance(bound, Known) for bound in bounds):
        first, last, delta = (node.constant(i).astype(ir.numpy_dtype(wide)) for i in range(3))
        length = max(math.ceil(((last - first) / delta).item()), 0)
        start, step = first.item(), delta.item()
    else:
        start, limit, step = (node.scalar(position)[()].to(wide) for position in range(3))
        length = tb.maximum(tb.function("ceil", (limit - start) / step).to(ir.INDEX), 0)
    return tb.generate(node.builder, [length], lambda i: (i.to(wide) * step + start).to(element))


@OPS.enter("RandomNormal RandomNormalLike")
def _random_normal(node: Node) -> Tensor:
    """The noise that generative models add. Each call gives new numbers."""
    if node.scope.is_subgraph:
        raise UnsupportedError("random numbers are not supported in branches and loops")
    shape = node.array(0).shape if node.has(0) else node["shape"]
    element = files.element_of_code(node["dtype"]) if node.get("dtype") else node.array(0).element
    seed = node.get("seed")
    seed = secrets.randbits(63) if seed is None else int(np.float32(seed).view(np.uint32))
    state = node.builder.state("random", random.initial_state(seed))
    generator = random.Generator(node.builder.load(state))
    node.builder.store(state, generator.next_state())
    mean, scale = node["mean"], node["scale"]
    return generator.draw(
        shape, lambda bits: (random.normal(bits, element) * scale + mean).to(element)
    )


@OPS.enter("EyeLike")
def _eye_like(node: Node) -> Tensor:
    source, code = node.array(0), node.get("dtype")
    element = files.element_of_code(code) if code else source.element
    return tb.generate(node.builder, source.shape, lambda i, j: j.eq(i + node["k"]).to(element))


@OPS.enter("OneHot")
def _one_hot(node: Node) -> Tensor:
    indices, (depth,) = node.tensor(0), checked_shape(node, node.sizes(1))
    choices, axis = tb.reshape(node.tensor(2), [2]), axis_in(node["axis"], indices.rank + 1)

    def element(*at: Scalar) -> Any:
        index = indices[tb.without(at, [axis])].to(ir.I64)
        return tb.select(index.eq(at[axis]) | (index + depth).eq(at[axis]), choices[1], choices[0])

    shape = [*indices.shape[:axis], depth, *indices.shape[axis:]]
    return tb.generate(node.builder, shape, element)
