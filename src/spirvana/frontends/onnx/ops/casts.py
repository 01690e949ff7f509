"""Conversions between element types."""

from __future__ import annotations

from typing import Any

from spirvana import ir
from spirvana.errors import InvalidError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx import files, folding
from spirvana.frontends.onnx.node import Node
from spirvana.frontends.onnx.values import Array, Known
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, select
from spirvana.frontends.tensors.bits import float_info

OPS = Table()

_EXPONENT_ONLY = ir.FloatType("f8E8M0FNU")


def convert(x: Scalar, element: ir.Type, saturate: bool = True, round_mode: str = "up") -> Any:
    """As `Cast`. Floats of fewer than 16 bits take their greatest value in place of overflowing."""
    if x.type is element:
        return x
    if tb.is_float(x.type) and tb.width_of(x.type) < 16:
        x = x.to(ir.F32)
    if tb.is_float(x.type) and tb.is_integer(element) and 1 < tb.width_of(element) < 8:
        # ONNX leaves open what does not fit. Its reference gives 0.
        low, high = tb.limits(element)
        x = select((x > low - 1) & (x < high + 1), x, 0)
    if not tb.is_float(element) or tb.width_of(element) >= 16:
        return x.to(element)
    x = x if x.type is ir.F64 else x.to(ir.F32)
    if element is _EXPONENT_ONLY:
        return _to_exponent(x.to(ir.F32), saturate, round_mode)
    if saturate or tb.width_of(element) < 8:
        greatest = float(float_info(element).max)
        x = tb.clamp(x, -greatest, greatest)
    return x.to(element)


def _to_exponent(x: Scalar, saturate: bool, round_mode: str) -> Any:
    """The type holds a power of two as an `f32` holds its exponent, and 255 is NaN."""
    bits = x.bitcast(ir.I32) & 0x7FFFFFFF
    carry = {"up": 0x7FFFFF, "nearest": 0x400000, "down": 0}[round_mode]
    exponent = (tb.minimum(bits, 0x7F800000) + carry) >> 23
    is_too_small = bits < 0x400000
    exponent = tb.minimum(exponent, 254) if saturate else select(is_too_small, 255, exponent)
    return select(tb.is_nan(x), 255, exponent).to(ir.I8).bitcast(_EXPONENT_ONLY)


@OPS.enter("Cast CastLike")
def _cast(node: Node) -> Array:
    source = node.array(0)
    is_like = node.op_type == "CastLike"
    element = node.array(1).element if is_like else files.element_of_code(node["to"])
    if source.element is element:
        return source
    if isinstance(source, Known) and folding.can_fold([source]):
        if source.is_constant and element in (ir.I1, ir.I32, ir.I64, ir.F32, ir.F64):
            return Known(source.array.astype(ir.numpy_dtype(element)))
        if {source.element, element} == {ir.I32, ir.I64}:
            return Known(source.array, element)
    round_mode = node.choice("round_mode", "up down nearest", "up")
    return tb.elementwise(convert, node.tensor(0), element, node.get("saturate", 1), round_mode)


@OPS.enter("BitCast")
def _bit_cast(node: Node) -> Tensor:
    source, element = node.tensor(0), files.element_of_code(node["to"])
    # A boolean takes a byte in ONNX.
    before, after = (tb.U8 if each is ir.I1 else each for each in (source.element, element))
    if tb.width_of(before) != tb.width_of(after):
        raise InvalidError(f"{source.element} and {element} differ in width")
    return tb.elementwise(lambda x: x.to(before).bitcast(after).to(element), source)
