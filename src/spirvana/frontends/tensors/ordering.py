"""Scans, sorts and top-k. NaN is the greatest value, and equal elements keep their order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spirvana import ir
from spirvana.frontends.tensors.builder import Tensor
from spirvana.frontends.tensors.loops import Body, build_body, cast, empty, full, iota
from spirvana.frontends.tensors.reductions import COMBINERS, identity
from spirvana.frontends.tensors.scalars import Scalar, Size
from spirvana.frontends.tensors.views import narrow, without
from spirvana.ir import I32, I64, Type


def _along(
    name: str,
    axis: int,
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
    elements: Sequence[Type],
    body: Body,
    **attributes: ir.Attribute,
) -> list[Tensor]:
    builder = outputs[0].builder
    region, _ = build_body(builder, elements, body, "tm_tensor.yield")
    groups = [[tensor.value for tensor in group] for group in (inputs, outputs)]
    types = [value.type for value in groups[1]]
    attributes["dimension"] = ir.integer_attr(axis)
    op = builder.ops.create_segmented(f"tm_tensor.{name}", groups, types, attributes, [region])
    pairs = zip(op.results, outputs, strict=True)
    return [Tensor(builder, value, output.shape, output.element) for value, output in pairs]


def scan(tensor: Tensor, axis: int, kind: str | Body, inclusive: bool = True) -> Tensor:
    """Running totals, of a kind of `COMBINERS`. A function `kind(total, term)` is much slower."""
    builder, element = tensor.builder, tensor.element
    assert inclusive or isinstance(kind, str), "the first total is unknown"
    first, combine = (
        (identity(kind, element), COMBINERS[kind]) if isinstance(kind, str) else (0, kind)
    )
    outputs = [
        empty(builder, tensor.shape, element),
        full(builder, without(tensor.shape, [axis]), first, element),
    ]
    flag = ir.TRUE if inclusive else ir.FALSE
    return _along("scan", axis, [tensor], outputs, [element] * 2, combine, inclusive=flag)[0]


def sort_with(tensors: Sequence[Tensor], axis: int, precedes: Body) -> list[Tensor]:
    """Sorts tensors together. `precedes` takes two elements of the first, two of the second, …"""
    elements = [tensor.element for tensor in tensors for _ in range(2)]
    return _along("sort", axis, [], tensors, elements, precedes)


def _order(descending: bool) -> Body:
    def precedes(first: Scalar, second: Scalar, *_: Scalar) -> Any:
        return first > second if descending else first < second

    return precedes


def sort(tensor: Tensor, axis: int, descending: bool = False) -> tuple[Tensor, Tensor]:
    """The sorted elements, and as `i64` where they came from."""
    places = iota(tensor.builder, tensor.shape, axis, I32)
    values, places = sort_with([tensor, places], axis, _order(descending))
    return values, cast(places, I64)


def top_k(tensor: Tensor, axis: int, k: Size, largest: bool = True) -> tuple[Tensor, Tensor]:
    """The first `k` of `sort`."""
    length = tensor.shape[axis]
    if k == length:
        return sort(tensor, axis, largest)
    tensor.builder.require(k <= length, "top-k asks for more elements than there are")
    # The op's outputs compete with its inputs. They start as the first k elements, because a
    # filler of -inf would win against an element of -inf.
    both = tensor, iota(tensor.builder, tensor.shape, axis, I32)
    outputs = [narrow(each, axis, 0, k) for each in both]
    inputs = [narrow(each, axis, k, length - k) for each in both]
    values, places = _along("topk", axis, inputs, outputs, [tensor.element] * 2, _order(largest))
    return values, cast(places, I64)
