"""`gpu.printf`, which only OpenCL can run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.types import ArrayType, PointerType
from spirvana.ir import F32, I8, I32, ArrayAttr, FloatType, Operation, StringAttr, integer_attr

if TYPE_CHECKING:
    from spirvana.lowering.context import Context, ConversionPattern


def _printf(ctx: Context, op: Operation) -> None:
    ctx.require("Kernel", "printing")
    text = op.attr("format", StringAttr).value.encode("utf-8", "surrogateescape") + b"\0"
    variable = ctx.global_variable(
        "format",
        PointerType(ArrayType(I8, len(text)), "UniformConstant"),
        initial_value=ArrayAttr(tuple(integer_attr(byte, I8) for byte in text)),
    )
    first = PointerType(I8, "UniformConstant")
    operands = [ctx.emit("spirv.Bitcast", (ctx.address_of(variable),), first)]
    for operand in op.operands:
        value, type_ = ctx.get(operand), operand.type
        # As in C, narrow numbers are promoted.
        if getattr(type_, "width", 32) < 32:
            wide = F32 if isinstance(type_, FloatType) else I32
            value = ctx.numbers.cast(value, type_, wide, getattr(type_, "width", 0) > 1)
        operands.append(value)
    ctx.emit_effect("spirv.CL.printf", operands, [I32])


PATTERNS: dict[str, ConversionPattern] = {"gpu.printf": _printf}
