"""The ops of onnxruntime's own domain that its quantizer and optimizer put into models."""

from __future__ import annotations

import functools
import operator
from typing import Any

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx.node import Node
from spirvana.frontends.onnx.ops import elementwise, normalization, products, quantized
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Size, Tensor

OPS = Table("com.microsoft.")


for _name in ("QuantizeLinear", "DequantizeLinear"):
    OPS.enter(_name)(quantized.OPS[_name])


def _field(packed: Tensor, row: Scalar, position: Any, bits: int) -> Any:
    """One of the numbers that are packed into a row of bytes, lowest bits first."""
    per_byte = 8 // bits
    byte = packed[row, position // per_byte].to(ir.I32)
    return (byte >> (position % per_byte * bits).to(ir.I32)) & (2**bits - 1)


@OPS.enter("MatMulNBits")
def _matmul_nbits(node: Node) -> Tensor:
    """The weights stay packed in memory. The product's kernel expands them as it loads them."""
    left, depth, columns = node.tensor(0), node["K"], node["N"]
    bits, block = node.get("bits", 4), node["block_size"]
    if bits not in (2, 4, 8) or node.has(4):
        raise UnsupportedError("only 2, 4 and 8 bits are supported, and 'g_idx' is not")
    blocks, wide = tb.ceil_div(depth, block), tb.widened(left.element)
    packed = tb.reshape(node.tensor(1), [columns, blocks * block * bits // 8])
    scales, zeros = tb.reshape(node.tensor(2), [columns, blocks]), node.optional(3)
    if zeros is not None:
        width = tb.ceil_div(blocks * bits, 8) if zeros.element is tb.U8 else blocks
        zeros = tb.reshape(zeros, [columns, width])

    def weight(column: Scalar, k: Scalar) -> Any:
        zero: Any = 2 ** (bits - 1)
        if zeros is not None:
            is_packed = zeros.element is tb.U8
            zero = (
                _field(zeros, column, k // block, bits) if is_packed else zeros[column, k // block]
            )
            zero = zero.to(wide)
        centered = _field(packed, column, k, bits).to(wide) - zero
        return (centered * scales[column, k // block].to(wide)).to(left.element)

    right = tb.transpose(tb.generate(node.builder, [columns, depth], weight), [1, 0])
    return _biased(tb.matmul(left, right), node.optional(5), left.element)


def _biased(sums: Tensor, bias: Tensor | None, element: ir.Type) -> Tensor:
    if bias is not None:
        sums = tb.elementwise(lambda x, y: x + y.to(x.type), sums, bias)
    return tb.cast(sums, element)


def _scaled_product(sums: Tensor, scales: list[Tensor], bias: Tensor | None) -> Tensor:
    scaled = tb.elementwise(lambda x, a, b: x.to(ir.F32) * (a * b).to(ir.F32), sums, *scales)
    return _biased(scaled, bias, scales[0].element)


@OPS.enter("MatMulIntegerToFloat")
def _matmul_integer_to_float(node: Node) -> Tensor:
    sums = quantized.integer_product(
        node.tensor(0), node.optional(4), node.tensor(1), node.optional(5)
    )
    return _scaled_product(sums, [node.tensor(2), node.tensor(3)], node.optional(6))


@OPS.enter("DynamicQuantizeMatMul")
def _dynamic_quantize_matmul(node: Node) -> Tensor:
    left, scale, zero = quantized.quantize_dynamically(node.tensor(0))
    sums = quantized.integer_product(left, zero, node.tensor(1), node.optional(3))
    return _scaled_product(sums, [scale, node.tensor(2)], node.optional(4))


@OPS.enter("FusedMatMul")
def _fused_matmul(node: Node) -> Tensor:
    if node.get("transBatchA") or node.get("transBatchB"):
        raise UnsupportedError("transposed batches are not supported")
    left, right = (
        tb.move_axis(x, x.rank - 1, x.rank - 2) if node.get(flag) and x.rank > 1 else x
        for x, flag in zip(node.tensors, ("transA", "transB"), strict=True)
    )
    alpha = node.get("alpha", 1.0)
    return tb.elementwise(lambda x: (x * alpha).to(left.element), tb.matmul(left, right))


@OPS.enter("Gelu BiasGelu FastGelu QuickGelu")
def _gelu(node: Node) -> Tensor:
    def body(x: Scalar, bias: Scalar | None) -> Any:
        x = x if bias is None else x + bias
        if node.op_type == "QuickGelu":
            return x * elementwise.sigmoid(x * node.get("alpha", 1.702))
        return elementwise.tanh_gelu(x) if node.op_type == "FastGelu" else elementwise.gelu(x)

    return tb.elementwise(elementwise.rounding_once(body), node.tensor(0), node.optional(1))


@OPS.enter("SkipLayerNormalization SkipSimplifiedLayerNormalization")
def _skip_layer_normalization(node: Node) -> tuple[Tensor | None, ...]:
    if node.wants(1) or node.wants(2):
        raise UnsupportedError("the outputs for training are not supported")
    is_rms = "Simplified" in node.op_type
    terms = [node.tensor(i) for i in (0, 1, 3 if is_rms else 4) if node.has(i)]
    add = elementwise.rounding_once(lambda *each: functools.reduce(operator.add, each))
    total = tb.elementwise(add, *terms)
    arguments = total, [total.rank - 1], node.get("epsilon", 1e-12), node.tensor(2)
    if is_rms:
        return normalization.rms_norm(*arguments)[0], None, None, total
    return normalization.layer_norm(*arguments, node.optional(3))[0], None, None, total


def _rotated(heads: Tensor, caches: list[Tensor], positions: Tensor, interleaved: bool) -> Tensor:
    cosines, sines = (tb.gather(cache, [0], [positions], wraps=False) for cache in caches)
    return products.rotate(heads, cosines, sines, 2 * cosines.shape[2], interleaved)


@OPS.enter("RotaryEmbedding")
def _rotary_embedding(node: Node) -> Tensor:
    source, given, *caches = node.tensors
    if node.get("scale", 1.0) != 1 or node.get("is_packed_batching"):
        raise UnsupportedError("'scale' and 'is_packed_batching' are not supported")
    heads = source
    if source.rank == 3:
        width, half = node.static([source.shape[2], caches[0].shape[1]])
        heads = products.split_heads(source, node.get("num_heads") or width // (2 * half))
    positions = given
    if given.rank == 1:  # Only the first position is given.
        positions = tb.generate(node.builder, [1, heads.shape[2]], lambda _, i: given[0] + i)
    turned = _rotated(heads, caches, positions, node.get("interleaved"))
    return products.join_heads(turned) if source.rank == 3 else turned


@OPS.enter("MultiHeadAttention")
def _multi_head_attention(node: Node) -> tuple[Tensor, ...]:
    is_plain = all(node.has(i) and node.array(i).rank == 3 for i in range(3))
    if not is_plain or node.has(4) or node.has(8) or node.has(9):
        raise UnsupportedError("packed inputs, key masks and shared caches are not supported")
    parts, start = [], 0
    for tensor in map(node.tensor, range(3)):
        bias = tb.narrow(node.tensor(3), 0, start, tensor.shape[2]) if node.has(3) else None
        parts.append(products.split_heads(_biased(tensor, bias, tensor.element), node["num_heads"]))
        start += tensor.shape[2]
    query, key, value = parts
    if node.has(6):
        key = tb.concatenate([node.tensor(6), key], 2)
        value = tb.concatenate([node.tensor(7), value], 2)
    offset = (node.array(6).shape[2] if node.has(6) else 0) if node.get("unidirectional") else None
    result = tb.attention(query, key, value, node.optional(5), node.get("scale") or None, offset)
    return products.join_heads(result), key, value


@OPS.enter("GroupQueryAttention")
def _group_query_attention(node: Node) -> tuple[Tensor, ...]:
    """Input 5 holds, for each sequence, the position of its last key."""
    known = {"num_heads", "kv_num_heads", "scale", "do_rotary", "rotary_interleaved"}
    extras = [name for name in node.attributes.keys() - known if node[name] not in (0, -1, "NONE")]
    if extras not in ([], ["local_window_size"]) or any(map(node.has, range(9, len(node.inputs)))):
        raise UnsupportedError(f"inputs after the ninth, and {sorted(extras)}, are not supported")
    builder, heads, shared = node.builder, node["num_heads"], node["kv_num_heads"]
    if node.has(1):
        query = products.split_heads(node.tensor(0), heads)
        key, value = (products.split_heads(node.tensor(i), shared) for i in (1, 2))
    else:
        packed = products.split_heads(node.tensor(0), heads + 2 * shared)
        spans = (0, heads), (heads, shared), (heads + shared, shared)
        query, key, value = (tb.narrow(packed, 1, *span) for span in spans)
    batch, _, length, _ = query.shape
    lasts = tb.reshape(node.tensor(5), [batch])
    total = node.scalar(6)[()].to(ir.INDEX)

    def first_position(sequence: Scalar) -> Any:
        """A first prompt starts at 0, even if it is padded."""
        return tb.select(total.eq(length), 0, lasts[sequence].to(ir.INDEX) + 1 - length)

    if node.get("do_rotary"):
        at = tb.generate(builder, [batch, length], lambda b, i: (first_position(b) + i).to(ir.I32))
        caches, interleaved = [node.tensor(7), node.tensor(8)], node.get("rotary_interleaved")
        query, key = (_rotated(each, caches, at, interleaved) for each in (query, key))
    keys: Size = tb.maximum(total, node.array(3).shape[2] if node.has(3) else 0)

    def appended(past: Tensor | None, new: Tensor) -> Tensor:
        def element(sequence: Scalar, head: Scalar, place: Scalar, feature: Scalar) -> Any:
            offset = place - first_position(sequence)
            fresh = tb.read_or(new, [sequence, head, offset, feature], 0)
            old = 0 if past is None else tb.read_or(past, [sequence, head, place, feature], 0)
            return tb.select(offset < 0, old, fresh)

        return tb.generate(builder, tb.replaced(new.shape, 2, keys), element)

    def is_seen(sequence: Scalar, _: Scalar, row: Scalar, column: Scalar) -> Any:
        back, window = first_position(sequence) + row - column, node.get("local_window_size", -1)
        return (back >= 0) & (back < window) if window > 0 else back >= 0

    if heads % shared:
        raise InvalidError("'num_heads' must be a multiple of 'kv_num_heads'")
    key, value = appended(node.optional(3), key), appended(node.optional(4), value)
    mask = tb.generate(builder, [batch, 1, length, keys], is_seen)
    result = tb.attention(query, key, value, mask, node.get("scale") or None)
    return products.join_heads(result), key, value
