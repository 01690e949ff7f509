"""`gpu.printf`: OpenCL's `printf`, or under Vulkan the `DebugPrintf` that GLSL has too."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.types import ArrayType, PointerType
from spirvana.ir import (
    F32,
    I8,
    I32,
    I64,
    NONE,
    ArrayAttr,
    FloatType,
    Operation,
    StringAttr,
    Value,
    integer_attr,
)

if TYPE_CHECKING:
    from spirvana.lowering.context import ConversionPattern, LoweringContext


def _printf(ctx: LoweringContext, op: Operation) -> None:
    # As in C, the text ends at a NUL, which a SPIR-V string cannot hold.
    text = op.attr("format", StringAttr).value.partition("\0")[0]
    arguments = [_promoted(ctx, operand) for operand in op.operands]
    if ctx.is_opencl:
        ctx.emit_effect("spirv.CL.printf", [_c_string(ctx, text), *arguments], [I32])
    else:
        string = ctx.emit("spirv.mlir.id", (), NONE, {"value": StringAttr(text)})
        ctx.emit_effect("spirv.NonSemantic.DebugPrintf.DebugPrintf", [string, *arguments], [NONE])


def _promoted(ctx: LoweringContext, operand: Value) -> Value:
    """As in C, a narrow number is passed in 32 bits."""
    value, type_ = ctx.get(operand), operand.type
    width, is_float = ctx.numbers.width(type_), isinstance(type_, FloatType)
    if width < 32:
        is_signed = width > 1 and getattr(type_, "signedness", "") != "u"
        return ctx.numbers.cast(value, type_, F32 if is_float else I32, is_signed)
    if width > 32:
        ctx.require("Float64" if is_float else "Int64", f"printing an {type_}")
    return value if is_float or width in (32, 64) else ctx.numbers.cast(value, type_, I64)


def _c_string(ctx: LoweringContext, text: str) -> Value:
    data = text.encode("utf-8", "surrogateescape") + b"\0"
    variable = ctx.global_variable(
        "format",
        PointerType(ArrayType(I8, len(data)), "UniformConstant"),
        initial_value=ArrayAttr(tuple(integer_attr(byte, I8) for byte in data)),
    )
    first = PointerType(I8, "UniformConstant")
    return ctx.emit("spirv.Bitcast", (ctx.address_of(variable),), first)


PATTERNS: dict[str, ConversionPattern] = {"gpu.printf": _printf}
