"""`gpu.subgroup_mma_*` as the cooperative matrices of SPV_KHR_cooperative_matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.gpu.types import MMAMatrixType
from spirvana.dialects.spirv.enums import enum
from spirvana.dialects.spirv.types import CooperativeMatrixType
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    BF16,
    F16,
    I32,
    EnumAttr,
    FloatType,
    IntegerAttr,
    MemRefType,
    Operation,
    TypeAttr,
    Value,
)
from spirvana.lowering.emitter import literals
from spirvana.lowering.memory import addresses
from spirvana.lowering.memory.matrices import StoredMatrix, access_matrix, load_matrix
from spirvana.lowering.numbers.matrix_types import convert_matrix_type
from spirvana.target import MatrixShape

if TYPE_CHECKING:
    from collections.abc import Sequence

    from spirvana.lowering.context import ConversionPattern, LoweringContext
    from spirvana.lowering.emitter import Attributes
    from spirvana.lowering.memory.addresses import Index

_ELEMENTWISE = {
    "addf": "spirv.FAdd",
    "addi": "spirv.IAdd",
    "divf": "spirv.FDiv",
    "divs": "spirv.SDiv",
    "divu": "spirv.UDiv",
    "extf": "spirv.FConvert",
    "mulf": "spirv.FMul",
    "muli": "spirv.IMul",
    "negatef": "spirv.FNegate",
    "negates": "spirv.SNegate",
    "subf": "spirv.FSub",
    "subi": "spirv.ISub",
    "truncf": "spirv.FConvert",
}
_EXTREMA = {"maxf": "maximumf", "minf": "minimumf"}


def _stored_matrix(ctx: LoweringContext, op: Operation, operands: Sequence[Value]) -> StoredMatrix:
    memref, *indices = operands
    view = ctx.memref(memref)
    return StoredMatrix(
        view,
        memref.type_as(MemRefType).element,
        view.position(ctx, [ctx.get(index) for index in indices]),
        op.attr("leadDimension", IntegerAttr).value,
        "ColumnMajor" if "transpose" in op.attributes else "RowMajor",
    )


def _result_type(ctx: LoweringContext, op: Operation) -> CooperativeMatrixType:
    override = op.attributes.get("spirvana.element_type")
    element = override.value if isinstance(override, TypeAttr) else None
    return convert_matrix_type(ctx, op.result.type, element)


def _load(ctx: LoweringContext, op: Operation) -> None:
    ctx.set(
        op.result, load_matrix(ctx, _stored_matrix(ctx, op, op.operands), _result_type(ctx, op))
    )


def _store(ctx: LoweringContext, op: Operation) -> None:
    matrix = ctx.get(op.operands[0])

    def emit(pointer: Value, stride: Value, attrs: Attributes) -> Operation:
        return ctx.emit_void("spirv.KHR.CooperativeMatrixStore", (pointer, matrix, stride), attrs)

    access_matrix(ctx, _stored_matrix(ctx, op, op.operands[1:]), emit)


def _element_names(op: Operation, matrices: Sequence[CooperativeMatrixType]) -> list[str]:
    """As targets list them. An accumulator is signed if either factor is."""
    a, b = (str(value.type_as(MMAMatrixType).element).startswith("u") for value in op.operands[:2])
    names = []
    for matrix, is_unsigned in zip(matrices, (a, b, a and b), strict=True):
        sign = "u" if is_unsigned else "s"
        names.append(
            str(matrix.element)
            if isinstance(matrix.element, FloatType)
            else f"{sign}{matrix.element}"
        )
    return names


def _compute(ctx: LoweringContext, op: Operation) -> None:
    """`a_transpose` and `b_transpose` only restate how the operands were loaded."""
    operands = ctx.operands(op)
    types = [value.type_as(CooperativeMatrixType) for value in operands]
    a, b, c = _element_names(op, types)
    shape = MatrixShape(types[0].rows, types[1].columns, types[0].columns, a, b, c, c)
    known = ctx.target.matrix_shapes
    if known and shape not in known:
        raise UnsupportedError(
            f"the target has no {_spell(shape)} matrix product; "
            f"it has {', '.join(map(_spell, known))}"
        )
    if ctx.interface:
        ctx.interface.matrix_shapes[shape] = None
    names = zip(("A", "B", "C", "Result"), (a, b, c, c), strict=True)
    signed = "|".join(f"Matrix{role}SignedComponentsKHR" for role, n in names if n[0] == "s")
    attrs = {"matrix_operands": enum("CooperativeMatrixOperands", signed)} if signed else {}
    ctx.set(op.result, ctx.emit("spirv.KHR.CooperativeMatrixMulAdd", operands, types[2], {**attrs}))


def _spell(shape: MatrixShape) -> str:
    return f"{shape.m}x{shape.n}x{shape.k} {shape.a}*{shape.b}+{shape.c}"


def _as_element(ctx: LoweringContext, value: Value, matrix: CooperativeMatrixType) -> Value:
    """A matrix of `bf16` is typed `f16` in the `gpu` dialect, and so are its elements."""
    return ctx.emit("spirv.Bitcast", [value], BF16) if matrix.element is BF16 else value


def _constant(ctx: LoweringContext, op: Operation) -> None:
    type_, (value,) = _result_type(ctx, op), ctx.operands(op)
    element = _as_element(ctx, value, type_)
    ctx.set(op.result, ctx.emit("spirv.CompositeConstruct", [element], type_))


def _elementwise(ctx: LoweringContext, op: Operation) -> None:
    kind, operands = op.attr("opType", EnumAttr).value, ctx.operands(op)
    if kind in _ELEMENTWISE:
        result = _result_type(ctx, op)
        if (
            op.operands[0].type_as(MMAMatrixType).operand
            != op.result.type_as(MMAMatrixType).operand
        ):
            ctx.require("CooperativeMatrixConversionsNV", "a matrix that changes its use")
        ctx.set(op.result, ctx.emit(_ELEMENTWISE[kind], operands, result))
        return
    # No instruction takes whole matrices, so each invocation visits its own components.
    type_ = operands[0].type_as(CooperativeMatrixType)
    attrs: Attributes = {"cooperative_matrix_type": TypeAttr(type_)}
    length = ctx.emit("spirv.KHR.CooperativeMatrixLength", (), I32, attrs)
    variables = [_spill(ctx, operand) for operand in operands]

    def visit(index: Value, _: list[Value]) -> None:
        a, b = (ctx.load(variable, index) for variable in variables)
        ctx.store(variables[0], ctx.numbers.combine(_EXTREMA[kind], a, b, type_.element), index)

    ctx.for_(ctx.constant(I32, 0), length, ctx.constant(I32, 1), (), visit)
    ctx.set(op.result, ctx.load(variables[0]))


def _spill(ctx: LoweringContext, matrix: Value) -> Value:
    variable = ctx.variable(matrix.type)
    ctx.store(variable, matrix)
    return variable


def _component_index(ctx: LoweringContext, indices: Sequence[Value]) -> Index:
    if len(indices) != 1:
        raise UnsupportedError("an invocation's part of a cooperative matrix has one dimension")
    return addresses.fold(ctx, indices[0])


def _extract(ctx: LoweringContext, op: Operation) -> None:
    matrix, *indices = ctx.operands(op)
    index = _component_index(ctx, indices)
    if isinstance(index, int):
        element = ctx.extract(matrix, index)
    else:
        element = ctx.load(_spill(ctx, matrix), index)
    is_typed_as_f16 = element.type is BF16
    ctx.set(op.result, ctx.emit("spirv.Bitcast", [element], F16) if is_typed_as_f16 else element)


def _insert(ctx: LoweringContext, op: Operation) -> None:
    value, matrix, *indices = ctx.operands(op)
    value = _as_element(ctx, value, matrix.type_as(CooperativeMatrixType))
    index = _component_index(ctx, indices)
    if isinstance(index, int):
        attrs: Attributes = {"indices": literals([index])}
        ctx.set(op.result, ctx.emit("spirv.CompositeInsert", (value, matrix), matrix.type, attrs))
    else:
        variable = _spill(ctx, matrix)
        ctx.store(variable, value, index)
        ctx.set(op.result, ctx.load(variable))


PATTERNS: dict[str, ConversionPattern] = {
    "gpu.subgroup_mma_compute": _compute,
    "gpu.subgroup_mma_constant_matrix": _constant,
    "gpu.subgroup_mma_elementwise": _elementwise,
    "gpu.subgroup_mma_extract_thread_local": _extract,
    "gpu.subgroup_mma_insert_thread_local": _insert,
    "gpu.subgroup_mma_load_matrix": _load,
    "gpu.subgroup_mma_store_matrix": _store,
}
