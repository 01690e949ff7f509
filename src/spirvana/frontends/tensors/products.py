"""Matrix products and attention.

A product reads its operands in their own types and gives its sums unrounded, so `f16` operands
give `f32`. The front end adds any bias, and then rounds once.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from spirvana import ir
from spirvana.frontends.tensors.builder import Shape, Tensor
from spirvana.frontends.tensors.elements import widened
from spirvana.frontends.tensors.loops import (
    Access,
    broadcast_shape,
    elementwise,
    empty,
    full,
    generate,
    generic,
)
from spirvana.frontends.tensors.scalars import Scalar, Size, select
from spirvana.frontends.tensors.views import (
    broadcast_to,
    reshape,
    unsqueeze,
)
from spirvana.ir import I1, Type


def sum_of_products(
    loops: int, operands: Sequence[tuple[Tensor, Access]], shape: Shape, element: Type | None
) -> Tensor:
    """The result's dimensions are the first loops."""
    first = operands[0][0]
    wide = widened(element or first.element)
    output = full(first.builder, shape, 0, wide), range(len(shape))
    return generic(loops, operands, [output], lambda a, b, c: c + a.to(wide) * b.to(wide))[0]


def contract(
    left: Tensor,
    left_labels: Sequence[Hashable],
    right: Tensor,
    right_labels: Sequence[Hashable],
    result_labels: Sequence[Hashable],
    element: Type | None = None,
) -> Tensor:
    """An einsum of two operands, as in `contract(a, "ik", b, "kj", "ij")`. Sizes of 1 broadcast.

    `element` is the type of the sums, such as `i32` for `i8` operands.
    """
    labelled = (left, left_labels), (right, right_labels)
    sizes: dict[Hashable, Size] = dict.fromkeys(result_labels, 1)
    for tensor, labels in labelled:
        for label, size in zip(labels, tensor.shape, strict=True):
            (sizes[label],) = broadcast_shape(left.builder, [[sizes.get(label, 1)], [size]])
    loops = list(sizes)

    def access(tensor: Tensor, labels: Sequence[Hashable]) -> Access:
        pairs = zip(labels, tensor.shape, strict=True)
        return [None if n == 1 and sizes[label] != 1 else loops.index(label) for label, n in pairs]

    operands = [(tensor, access(tensor, labels)) for tensor, labels in labelled]
    return sum_of_products(len(loops), operands, [sizes[each] for each in result_labels], element)


def matmul(left: Tensor, right: Tensor, element: Type | None = None) -> Tensor:
    """NumPy's `matmul`, with its vectors and broadcast batches."""
    depths = left.shape[-1], right.shape[-min(right.rank, 2)]
    left.builder.same_size(*depths, "the inner sizes of a matrix product must be equal")
    batch = list(range(max(left.rank, right.rank) - 2))
    rows = ["row"] if left.rank > 1 else []
    columns = ["column"] if right.rank > 1 else []
    left_labels = [*batch, *rows, "depth"][-left.rank :]
    right_labels = [*batch, "depth", *columns][-right.rank :]
    return contract(left, left_labels, right, right_labels, [*batch, *rows, *columns], element)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    scale: float | None = None,
    causal_offset: Size | None = None,
) -> Tensor:
    """`softmax(query × keyᵀ × scale + mask) × value` as one op, in the operands' type.

    Batches broadcast, and several query heads (axis -3) may share a head of the keys and values.
    A boolean mask is true where a key is seen. With `causal_offset`, query `i` sees only the keys
    up to `i + causal_offset`. A query that sees none gives zeros.
    """
    builder = query.builder
    key, value = repeat_heads(key, query), repeat_heads(value, query)
    if causal_offset is not None:
        mask = _causal_mask(query, key, causal_offset, mask)
    masks = [] if mask is None else [mask]
    batch = broadcast_shape(builder, [each.shape[:-2] for each in (query, key, value, *masks)])
    inputs = [broadcast_to(each, [*batch, *each.shape[-2:]]) for each in (query, key, value)]
    inputs += [reshape(m, [1] * (len(batch) + 2 - m.rank) + [*m.shape]) for m in masks]
    output = empty(builder, [*batch, query.shape[-2], value.shape[-1]], query.element)
    attributes: dict[str, ir.Attribute] = {}
    if scale is not None:
        attributes["scale"] = ir.float_attr(scale, ir.F64)
    groups = [[each.value for each in inputs], [output.value]]
    op = builder.ops.create_segmented(
        "tm_tensor.attention", groups, [output.value.type], attributes
    )
    return Tensor(builder, op.result, output.shape, output.element)


def repeat_heads(tensor: Tensor, query: Tensor) -> Tensor:
    """Gives each query head its own copy of the head that it shares."""
    if min(tensor.rank, query.rank) < 3:
        return tensor
    *batch, heads, length, depth = tensor.shape
    wanted = query.shape[-3]
    if not (isinstance(heads, int) and isinstance(wanted, int) and 1 < heads < wanted):
        return tensor
    repeated = broadcast_to(
        unsqueeze(tensor, len(batch) + 1), [*batch, heads, wanted // heads, length, depth]
    )
    return reshape(repeated, [*batch, wanted, length, depth])


def _causal_mask(query: Tensor, key: Tensor, offset: Size, given: Tensor | None) -> Tensor:
    shape = query.shape[-2], key.shape[-2]
    causal = generate(query.builder, shape, lambda row, column: column <= row + offset)

    def combine(is_seen: Scalar, entry: Scalar) -> Any:
        return is_seen & entry if entry.type is I1 else select(is_seen, entry, float("-inf"))

    return causal if given is None else elementwise(combine, causal, given)
