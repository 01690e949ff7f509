"""Linear quantization: `real = (integer - zero point) × scale`."""

from __future__ import annotations

from typing import Any

from spirvana import ir
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx import files
from spirvana.frontends.onnx.node import Node, along, axis_in
from spirvana.frontends.onnx.ops.casts import convert
from spirvana.frontends.onnx.ops.windows import add_bias, convolve
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, function, select
from spirvana.frontends.tensors.bits import exact_quotient

OPS = Table()


def _spread(node: Node, position: int, source: Tensor) -> Tensor | None:
    """A scale or zero point for the tensor, for each slice or for each block, made to broadcast."""
    given, block = node.optional(position), node.get("block_size", 0)
    if given is None or given.size == 1:
        return given and tb.reshape(given, [])
    axis = axis_in(node.get("axis", 1), source.rank)
    if not block:
        return along(given, axis, source.rank)
    blocks = tb.replaced(source.shape, axis, tb.ceil_div(source.shape[axis], block))
    for sizes in zip(given.shape, blocks, strict=True):
        node.builder.same_size(*sizes, "each block needs one scale and one zero point")
    return tb.generate(
        node.builder, source.shape, lambda *at: given[tb.replaced(at, axis, at[axis] // block)]
    )


def _saturated(scaled: Scalar, zero: Scalar | None, element: ir.Type) -> Any:
    """Rounds to the nearest integer, ties to even, adds the zero point, and clamps."""
    whole = function("roundeven", scaled.to(tb.widened(scaled.type)))
    whole = whole if zero is None else whole + zero.to(whole.type)
    return tb.clamp(whole, *tb.limits(element)).to(element)


@OPS.enter("QuantizeLinear")
def _quantize_linear(node: Node) -> Tensor:
    source = node.tensor(0)
    scale, zero = _spread(node, 1, source), _spread(node, 2, source)
    element = zero.element if zero else files.element_of_code(node.get("output_dtype") or 2)
    precision = files.element_of_code(node["precision"]) if node.get("precision") else None
    precision = precision or node.array(1).element
    if not tb.is_float(precision) or tb.width_of(precision) < 16:
        precision = ir.F32

    def body(x: Scalar, divisor: Scalar, offset: Scalar | None) -> Any:
        scaled = exact_quotient(convert(x, precision), convert(divisor, precision))
        if tb.is_integer(element):
            return _saturated(scaled, offset, element)
        scaled = scaled if offset is None else scaled + convert(offset, scaled.type)
        return convert(scaled, element, node.get("saturate", 1))

    return tb.elementwise(body, source, scale, zero)


def _centered(x: Scalar, zero: Scalar | None) -> Any:
    wide = ir.I32 if tb.is_integer(x.type) else ir.F32
    return x.to(wide) if zero is None else x.to(wide) - zero.to(wide)


@OPS.enter("DequantizeLinear")
def _dequantize_linear(node: Node) -> Tensor:
    source, code = node.tensor(0), node.get("output_dtype")
    element = files.element_of_code(code) if code else node.array(1).element

    def body(x: Scalar, scale: Scalar, zero: Scalar | None) -> Any:
        return (_centered(x, zero).to(ir.F32) * scale.to(ir.F32)).to(element)

    return tb.elementwise(body, source, _spread(node, 1, source), _spread(node, 2, source))


def quantize_dynamically(source: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """To `ui8`, with the scale and zero point that just cover the elements and 0."""
    low, high = (tb.reduce(source, kind, range(source.rank)) for kind in ("min", "max"))

    def step(least: Scalar, greatest: Scalar) -> Any:
        span = tb.maximum(greatest, 0) - tb.minimum(least, 0)
        return select(span.eq(0), 1, exact_quotient(span, span.like(255)))

    def quantized(x: Scalar, divisor: Scalar, offset: Scalar | None = None) -> Any:
        return _saturated(exact_quotient(x, divisor), offset, tb.U8)

    scale = tb.elementwise(step, low, high)
    zero = tb.elementwise(lambda least, by: quantized(-tb.minimum(least, 0), by), low, scale)
    return tb.elementwise(quantized, source, scale, zero), scale, zero


@OPS.enter("DynamicQuantizeLinear")
def _dynamic_quantize_linear(node: Node) -> tuple[Tensor, ...]:
    return quantize_dynamically(node.tensor(0))


def _per_row(parameter: Tensor | None) -> Tensor | None:
    """A vector beside the left matrix has an entry for each row."""
    if parameter is None or parameter.rank != 1:
        return parameter
    return tb.reshape(parameter, [] if parameter.size == 1 else [parameter.size, 1])


def _per_column(parameter: Tensor | None) -> Tensor | None:
    return tb.reshape(parameter, []) if parameter and parameter.size == 1 else parameter


def integer_product(
    left: Tensor, left_zero: Tensor | None, right: Tensor, right_zero: Tensor | None
) -> Tensor:
    return tb.matmul(
        tb.elementwise(_centered, left, _per_row(left_zero)),
        tb.elementwise(_centered, right, _per_column(right_zero)),
    )


@OPS.enter("MatMulInteger")
def _matmul_integer(node: Node) -> Tensor:
    return integer_product(node.tensor(0), node.optional(2), node.tensor(1), node.optional(3))


def _requantized(node: Node, sums: Tensor, left: Tensor | None, right: Tensor | None) -> Tensor:
    """`left` and `right` are the operands' scales. Inputs 6 and 7 quantize the result."""

    def body(total: Scalar, first: Scalar, second: Scalar, divisor: Scalar, zero: Scalar) -> Any:
        factor = exact_quotient(first.to(ir.F32) * second.to(ir.F32), divisor.to(ir.F32))
        scaled = total.to(ir.F32) * factor
        if tb.is_float(zero.type):
            return convert(scaled + zero.to(ir.F32), zero.type)
        return _saturated(scaled, zero, zero.type)

    result = map(_per_row, (node.tensor(6), node.tensor(7)))
    return tb.elementwise(body, sums, left, right, *result)


@OPS.enter("QLinearMatMul")
def _qlinear_matmul(node: Node) -> Tensor:
    left, left_scale, left_zero, right, right_scale, right_zero, *_ = node.tensors
    sums = integer_product(left, left_zero, right, right_zero)
    return _requantized(node, sums, _per_row(left_scale), _per_column(right_scale))


def _integer_convolution(node: Node, image: int, kernel: int, zeros: tuple[int, int]) -> Tensor:
    """The arguments are positions of inputs. The kernel may have a zero point for each filter."""
    filters = node.tensor(kernel)
    image_zero = node.scalar(zeros[0]) if node.has(zeros[0]) else None
    kernel_zero = along(node.tensor(zeros[1]), 0, filters.rank) if node.has(zeros[1]) else None
    centered = tb.elementwise(_centered, node.tensor(image), image_zero)
    return convolve(node, centered, tb.elementwise(_centered, filters, kernel_zero))


@OPS.enter("ConvInteger")
def _conv_integer(node: Node) -> Tensor:
    return _integer_convolution(node, 0, 1, (2, 3))


@OPS.enter("QLinearConv")
def _qlinear_conv(node: Node) -> Tensor:
    sums = add_bias(_integer_convolution(node, 0, 3, (2, 5)), node.optional(8), ir.I32)
    return _requantized(node, sums, node.scalar(1), along(node.tensor(4), 1, sums.rank))
