"""Matrix products and attention."""

from __future__ import annotations

import functools
import math
import operator
import re
from collections.abc import Hashable, Sequence
from typing import Any

from spirvana import ir
from spirvana.errors import InvalidError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor, select
from spirvana.frontends.tensors.matrices import determinant, transposed

OPS = Table()

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


@OPS.enter("MatMul")
def _matmul(node: Node) -> Tensor:
    left, right = node.tensors
    return tb.cast(tb.matmul(left, right), left.element)


@OPS.enter("Gemm")
def _gemm(node: Node) -> Tensor:
    left, right, alpha, beta = node.tensor(0), node.tensor(1), node["alpha"], node["beta"]
    if right.rank != 2 or (left.rank != 2 and node.version < 29):
        raise InvalidError(f"A and B must be matrices, not {left} and {right}")
    left = transposed(left) if node["transA"] and left.rank > 1 else left
    right = transposed(right) if node["transB"] else right
    has_fractions = tb.is_integer(left.element) and (alpha % 1 or beta % 1)

    def finish(total: Scalar, bias: Scalar | None) -> Any:
        total = total.to(ir.F64) if has_fractions else total
        total = total if alpha == 1 else total * alpha
        if bias is not None:
            total += bias.to(total.type) if beta == 1 else bias.to(total.type) * beta
        return total.to(left.element)

    return tb.elementwise(finish, tb.matmul(left, right), node.optional(2) if beta else None)


def _labels(term: str, rank: int) -> list[Hashable]:
    """The axes that "..." stands for are numbered from the back, since they broadcast."""
    if not _TERM.fullmatch(term):
        raise InvalidError(f"'{term}' is no term of an equation")
    before, dots, after = term.partition("...")
    count = rank - len(before) - len(after)
    if count < 0 or (count and not dots):
        raise InvalidError(f"the term '{term}' does not fit a tensor of rank {rank}")
    return [*before, *range(-count, 0), *after]


@OPS.enter("Einsum")
def _einsum(node: Node) -> Tensor:
    given, arrow, wanted = node["equation"].replace(" ", "").partition("->")
    operands = node.tensors
    labelled = [_labels(term, x.rank) for term, x in zip(given.split(","), operands, strict=True)]
    everything = [label for labels in labelled for label in labels]
    if not arrow:
        once = sorted(x for x in everything if isinstance(x, str) and everything.count(x) == 1)
        wanted = "..." + "".join(once)
    broadcast_rank = len({x for x in everything if isinstance(x, int)}) if "..." in wanted else 0
    output = _labels(wanted, len(wanted.replace(".", "")) + broadcast_rank)
    if not {*output} <= {*everything} or len({*output}) < len(output):
        raise InvalidError(f"the output '{wanted}' must have labels of the inputs, each once")
    if len(operands) == 1:
        operands, labelled = (
            [*operands, tb.full(node.builder, [], 1, operands[0].element)],
            [*labelled, []],
        )
    result, labels = operands[0], labelled[0]
    for position in range(1, len(operands)):
        later = [label for each in labelled[position + 1 :] for label in each]
        present = dict.fromkeys([*labels, *labelled[position]])
        kept: Sequence[Hashable] = [x for x in present if x in output or x in later]
        kept = output if position == len(operands) - 1 else kept
        result = tb.contract(result, labels, operands[position], labelled[position], kept)
        labels = list(kept)
    return tb.cast(result, operands[0].element)


@OPS.enter("Det")
def _det(node: Node) -> Tensor:
    matrices = node.tensor(0)
    node.builder.same_size(matrices.shape[-2], matrices.shape[-1], "the matrices must be square")
    return tb.cast(determinant(tb.cast(matrices, tb.widened(matrices.element))), matrices.element)


def split_heads(tensor: Tensor, heads: int) -> Tensor:
    """(batch, length, heads × depth) to (batch, heads, length, depth)."""
    batch, length, width = tensor.shape
    return tb.transpose(tb.reshape(tensor, [batch, length, heads, width // heads]), [0, 2, 1, 3])


def join_heads(tensor: Tensor) -> Tensor:
    batch, heads, length, depth = tensor.shape
    return tb.reshape(tb.transpose(tensor, [0, 2, 1, 3]), [batch, length, heads * depth])


def both_masks(seen: Tensor, given: Tensor | None) -> Tensor:
    def combine(is_seen: Scalar, entry: Scalar) -> Any:
        return is_seen & entry if entry.type is ir.I1 else select(is_seen, entry, -math.inf)

    return seen if given is None else tb.elementwise(combine, seen, given)


@OPS.enter("Attention")
def _attention(node: Node) -> Any:
    if node["softcap"] or node.wants(3) or node.array(0).element is not node.array(2).element:
        return NotImplemented
    query, key, value = (node.tensor(position) for position in range(3))
    is_flat = query.rank == 3
    if is_flat:
        query = split_heads(query, node["q_num_heads"])
        key, value = (split_heads(each, node["kv_num_heads"]) for each in (key, value))
    past: Size = 0
    if node.has(4):
        past = node.array(4).shape[2]
        key = tb.concatenate([node.tensor(4), key], 2)
        value = tb.concatenate([node.tensor(5), value], 2)
    mask = node.optional(3)
    if mask is not None:
        mask = mask if mask.element is ir.I1 else tb.cast(mask, query.element)
        zeros, filler = [0] * mask.rank, False if mask.element is ir.I1 else -math.inf
        missing = 0 if mask.shape[-1] == key.shape[2] else key.shape[2] - mask.shape[-1]
        mask = tb.pad(mask, zeros, [*zeros[1:], missing], filler)
    if (seen := _seen_keys(node, query.shape, key.shape[2], past)) is not None:
        mask = both_masks(seen, mask)
    result = tb.attention(query, key, value, mask, node.get("scale"))
    return join_heads(result) if is_flat else result, key, value


def _seen_keys(node: Node, query_shape: Sequence[Size], keys: Size, past: Size) -> Tensor | None:
    """The mask that causality, a sliding window and the lengths of padded caches make."""
    lengths, (batch, _, queries, _) = node.optional(6), query_shape
    before, after = node.get("left_window_size", -1), node.get("right_window_size", -1)
    after = 0 if node["is_causal"] else after
    if lengths is not None:
        node.builder.same_size(lengths.size, batch, "each sequence needs one length")
    if lengths is None and before < 0 and after < 0:
        return None

    def element(sequence: Scalar, _: Scalar, row: Scalar, column: Scalar) -> Any:
        conditions, position = [], row + past
        if lengths is not None:
            length = lengths[sequence].to(ir.INDEX)
            conditions, position = [column < length], row + length - queries
        conditions += [column >= position - before] if before >= 0 else []
        conditions += [column <= position + after] if after >= 0 else []
        return functools.reduce(operator.and_, conditions)

    return tb.generate(node.builder, [1 if lengths is None else batch, 1, queries, keys], element)


def rotate(heads: Tensor, cosines: Tensor, sines: Tensor, width: Size, interleaved: bool) -> Tensor:
    """Turns pairs among the first `width` features of (batch, heads, length, depth).

    The angles are (batch or 1, length, width / 2).
    """
    half, wide = width // 2, tb.widened(heads.element)

    def element(batch: Scalar, head: Scalar, place: Scalar, feature: Scalar) -> Any:
        turned = tb.minimum(feature, width - 1)
        pair, side = (turned // 2, turned % 2) if interleaved else (turned % half, turned // half)
        partner = turned + (1 - 2 * side) * (1 if interleaved else half)
        own, other = (heads[batch, head, place, each].to(wide) for each in (feature, partner))
        cos, sin = (tb.read_broadcast(x, [batch, place, pair]).to(wide) for x in (cosines, sines))
        result = own * cos + select(side.eq(0), -other, other) * sin
        return select(feature < width, result, own).to(heads.element)

    heads.builder.require(half <= cosines.shape[2], "there are too few angles for the features")
    tb.broadcast_shape(heads.builder, [cosines.shape[:1], heads.shape[:1]])
    for own, other in zip(cosines.shape, sines.shape, strict=True):
        heads.builder.same_size(own, other, "the sines and cosines must have one shape")
    heads.builder.same_size(cosines.shape[1], heads.shape[2], "each position needs its angles")
    return tb.generate(heads.builder, heads.shape, element)


@OPS.enter("RotaryEmbedding")
def _rotary_embedding(node: Node) -> Tensor:
    source, cosines, sines = (node.tensor(position) for position in range(3))
    heads = split_heads(source, node["num_heads"]) if source.rank == 3 else source
    if node.has(3):
        cosines, sines = (tb.gather(each, [0], [node.tensor(3)]) for each in (cosines, sines))
    width = node["rotary_embedding_dim"] or heads.shape[3]
    turned = rotate(heads, cosines, sines, width, node["interleaved"])
    return join_heads(turned) if source.rank == 3 else turned
