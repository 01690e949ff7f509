"""Small tensors inside kernels, such as lookup tables, to SPIR-V arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.dialects.spirv.types import ArrayType
from spirvana.lowering.context import ConversionPattern
from spirvana.lowering.numbers.integers import Int, integer_constant
from spirvana.lowering.numbers.representation import component_count, scalar_of

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext


def constant_array(ctx: LoweringContext, type: ir.TensorType, scalars: Sequence[Any]) -> ir.Value:
    """The constant of a tensor with these integer or float attributes, repeated if too few."""
    numbers = ctx.numbers
    array, element = numbers.convert_type(type), scalar_of(type)
    assert isinstance(array, ArrayType)
    if not type.count:
        return ctx.undef(array)
    parts = numbers.part_types(element)
    mask = (1 << numbers.width(element)) - 1
    patterns = [(s.bits if isinstance(s, ir.FloatAttr) else s.value) & mask for s in scalars]
    held = [
        ir.scalar_from_bits(bits >> 32 * index, part)
        for bits in patterns
        for index, part in enumerate(parts)
    ]
    flat = ir.TensorType((array.count,), array.element)
    return ctx.constant_attr(array, ir.dense_attr(flat, held * (array.count // len(held))))


def _from_elements(ctx: LoweringContext, op: ir.Operation) -> None:
    numbers = ctx.numbers
    array = numbers.convert_type(op.result.type)
    parts = [part for value in ctx.operands(op) for part in numbers.registers.unbundle(value)]
    value = ctx.emit("spirv.CompositeConstruct", parts, array) if parts else ctx.undef(array)
    ctx.set(op.result, value)


def _extract(ctx: LoweringContext, op: ir.Operation) -> None:
    numbers = ctx.numbers
    source, *indices = op.operands
    type, array = source.type_as(ir.TensorType), ctx.get(source)
    # Only memory can be indexed by a value.
    if array.op is not None and array.op.name == "spirv.Constant":
        table = ctx.variable(array.type, array)
    else:
        table = ctx.variable(array.type)
        ctx.store(table, array)
    parts = component_count(type.element) * len(numbers.part_types(scalar_of(type)))
    position: Int = integer_constant(numbers.registers, 32, [0])
    stride = parts
    for size, index in reversed(list(zip(type.shape, indices, strict=True))):
        position = ctx.scalar(index).resize(32) * stride + position
        stride *= size
    values = [ctx.load(table, (position + part).value) for part in range(parts)]
    ctx.set(op.result, numbers.registers.bundle(values))


PATTERNS: dict[str, ConversionPattern] = {
    "tensor.extract": _extract,
    "tensor.from_elements": _from_elements,
}
