"""Patterns for constants and elementwise ops. They also serve inside regions, on scalars."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from spirvana import ir
from spirvana.dialects.chlo import BROADCASTING
from spirvana.dialects.stablehlo.attributes import integers
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.stablehlo import scalars
from spirvana.frontends.stablehlo.context import HloLegalizer, quantization
from spirvana.frontends.stablehlo.scalars import ELEMENTWISE
from spirvana.frontends.stablehlo.shapes import broadcast_in_dim
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, bits
from spirvana.ir import Operation

PATTERNS = Table("stablehlo.")


def _plain(body: Callable[..., Any], context: HloLegalizer, _: Operation, *operands: Any) -> Any:
    return context.apply(body, *operands)


for _name, _body in ELEMENTWISE.items():
    PATTERNS[_name] = partial(_plain, _body)


@PATTERNS.enter("constant")
def _constant(context: HloLegalizer, op: Operation) -> Any:
    value = op.attributes["value"]
    found = quantization(op.result.type)
    element = found.storage if found else context.element(op.result)
    if not context.builder.is_in_body:
        return context.dequantized(context.dense(value, element), op.result.type)
    if not isinstance(value, ir.DenseElementsAttr):
        raise UnsupportedError("only `dense` is supported where it runs for each element")
    parts = [part.value for part in value.scalars()]
    scalar = context.builder.scalar(complex(*parts) if len(parts) == 2 else parts[0], element)
    return context.dequantized(scalar, op.result.type)


@PATTERNS.enter("compare")
def _compare(context: HloLegalizer, op: Operation, *operands: Any) -> Any:
    relation = op.attr("comparison_direction", ir.EnumAttr).value.lower()
    is_total = getattr(op.attributes.get("compare_type"), "value", "") == "TOTALORDER"
    return context.apply(partial(scalars.compare, relation, is_total), *operands)


@PATTERNS.enter("convert uniform_quantize uniform_dequantize")
def _convert(context: HloLegalizer, op: Operation, operand: Any) -> Any:
    return context.apply(scalars.convert, operand, context.element(op.result))


@PATTERNS.enter("reduce_precision")
def _reduce_precision(context: HloLegalizer, op: Operation, operand: Any) -> Any:
    widths = integer(op, "exponent_bits"), integer(op, "mantissa_bits")
    if widths[0] < 1:
        raise InvalidError("it needs at least one bit of exponent")
    return context.apply(scalars.reduce_precision, operand, *widths)


@PATTERNS.enter("bitcast_convert")
def _bitcast_convert(context: HloLegalizer, op: Operation, operand: Any) -> Any:
    """Between widths, the narrow elements lie along a last axis, the lowest bits first."""
    source, target = context.element(op.operands[0]), context.element(op.result)
    before, after = tb.width_of(source), tb.width_of(target)
    if quantization(op.result.type) or quantization(op.operands[0].type):
        raise UnsupportedError("quantized elements are not supported")
    if source is target:
        return operand
    if tb.is_complex(source) or tb.is_complex(target):
        raise InvalidError("complex numbers cannot be cast to another type")
    if before == after:
        return context.apply(lambda x: x.bitcast(target), operand)

    def piece(*at: Scalar) -> Any:
        word = bits.as_unsigned(operand[at[:-1]]) >> at[-1] * after
        return word.to(ir.IntegerType(after)).bitcast(target)

    def joined(*at: Scalar) -> Any:
        word = context.builder.scalar(0, ir.IntegerType(after))
        for number in range(after // before):
            word |= bits.as_unsigned(operand[*at, number]).to(word.type) << number * before
        return word.bitcast(target)

    if before > after:
        return tb.generate(context.builder, [*operand.shape, before // after], piece)
    context.builder.same_size(operand.shape[-1], after // before, "the pieces must fill an element")
    return tb.generate(context.builder, operand.shape[:-1], joined)


@PATTERNS.enter("map")
def _map(context: HloLegalizer, op: Operation, *operands: Tensor) -> Tensor:
    return tb.elementwise(lambda *elements: context.region(op)(*elements)[0], *operands)


def _broadcasting(name: str, context: HloLegalizer, op: Operation, *operands: Tensor) -> Any:
    rank, axes = max(x.rank for x in operands), integers(op, "broadcast_dimensions")

    def aligned(x: Tensor) -> Tensor:
        if x.rank == rank or not axes:
            return x
        sizes = dict(zip(axes, x.shape, strict=True))
        return broadcast_in_dim(x, axes, [sizes.get(axis, 1) for axis in range(rank)])

    pattern = PATTERNS.get(f"stablehlo.{name}") or PATTERNS[f"chlo.{name}"]
    return pattern(context, op, *map(aligned, operands))


for _name in BROADCASTING:
    PATTERNS[f"chlo.broadcast_{_name}"] = partial(_broadcasting, _name)
