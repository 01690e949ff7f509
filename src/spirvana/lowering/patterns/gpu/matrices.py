"""`gpu.subgroup_mma_*` as the cooperative matrices of SPV_KHR_cooperative_matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spirvana.dialects.gpu.types import MMAMatrixType
from spirvana.dialects.spirv.enums import enum
from spirvana.dialects.spirv.types import CooperativeMatrixType
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    BF16,
    F16,
    I8,
    I32,
    EnumAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Operation,
    Type,
    TypeAttr,
    Value,
)
from spirvana.lowering.emitter import literals
from spirvana.lowering.memory import access, addresses, buffers
from spirvana.target import MatrixShape

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from spirvana.lowering.context import Context
    from spirvana.lowering.emitter import Attributes
    from spirvana.lowering.memory.addresses import Index
    from spirvana.lowering.memory.views import MemRef
    from spirvana.lowering.patterns.table import Pattern

_USES = {"AOp": "MatrixA", "BOp": "MatrixB", "COp": "MatrixAcc"}
_ELEMENT_CAPABILITIES: dict[Type, str] = {
    F16: "Float16",
    BF16: "BFloat16CooperativeMatrixKHR",
    I8: "Int8",
}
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


def is_matrix(type_: Type) -> bool:
    return isinstance(type_, MMAMatrixType)


def convert_type(ctx: Context, type_: Type, element: Type | None = None) -> CooperativeMatrixType:
    assert isinstance(type_, MMAMatrixType)
    element = element or type_.element
    if isinstance(element, IntegerType):
        element = IntegerType(element.width)
    ctx.require("CooperativeMatrixKHR", str(type_))
    if element in _ELEMENT_CAPABILITIES:
        ctx.require(_ELEMENT_CAPABILITIES[element], f"a matrix of {element}")
    return CooperativeMatrixType(type_.shape, element, "Subgroup", _USES[type_.operand])


class Tile(NamedTuple):
    """Where a matrix is in memory. `start` and `stride` count elements of the memref."""

    view: MemRef
    element: Type
    start: Index
    stride: int
    layout: str = "RowMajor"


def _tile(ctx: Context, op: Operation, operands: Sequence[Value]) -> Tile:
    memref, *indices = operands
    view = ctx.memref(memref)
    return Tile(
        view,
        memref.type_as(MemRefType).element,
        view.position(ctx, [ctx.get(index) for index in indices]),
        op.attr("leadDimension", IntegerAttr).value,
        "ColumnMajor" if "transpose" in op.attributes else "RowMajor",
    )


def _access(
    ctx: Context, tile: Tile, emit: Callable[[Value, Value, Attributes], Operation]
) -> list[Value]:
    def in_buffer(buffer: buffers.Buffer) -> list[Value]:
        if buffer.storage not in ("StorageBuffer", "Workgroup", "PhysicalStorageBuffer"):
            raise UnsupportedError(f"a matrix cannot be in {buffer.storage} memory")
        unit = buffers.natural_unit(ctx, tile.element) if buffer.any_unit else buffer.unit
        size, unit_size = buffers.stored_size(ctx, tile.element), buffers.unit_size(unit)
        if size != unit_size and not buffer.packed:
            raise UnsupportedError(f"workgroup memory of {tile.element} cannot hold a matrix")
        if tile.stride * size % unit_size:
            ctx.require(f"StorageBuffer{8 * size}BitAccess", "a row that is not whole words")
        # The pointer need not have the matrix's element type, and Vulkan demands its alignment.
        position = access.safe_position(ctx, buffer, tile.start)
        position = addresses.multiply(ctx, position, max(size // unit_size, 1))
        position = addresses.shift_down(ctx, position, max(unit_size // size, 1))
        stride = ctx.constant(I32, tile.stride * size // unit_size)
        attrs: Attributes = {"matrix_layout": enum("CooperativeMatrixLayout", tile.layout)}
        lowered = emit(buffer.address(ctx, unit, position), stride, attrs)
        ctx.ordering.note(buffer, lowered, bool(lowered.results), not lowered.results)
        return lowered.results

    return access.in_buffer(ctx, tile.view, in_buffer)


def read(ctx: Context, tile: Tile, type_: Type) -> Value:
    def emit(pointer: Value, stride: Value, attrs: Attributes) -> Operation:
        return ctx.emit_effect("spirv.KHR.CooperativeMatrixLoad", (pointer, stride), [type_], attrs)

    return _access(ctx, tile, emit)[0]


def _result_type(ctx: Context, op: Operation) -> CooperativeMatrixType:
    override = op.attributes.get("spirvana.element_type")
    element = override.value if isinstance(override, TypeAttr) else None
    return convert_type(ctx, op.result.type, element)


def _load(ctx: Context, op: Operation) -> None:
    ctx.set(op.result, read(ctx, _tile(ctx, op, op.operands), _result_type(ctx, op)))


def _store(ctx: Context, op: Operation) -> None:
    matrix = ctx.get(op.operands[0])

    def emit(pointer: Value, stride: Value, attrs: Attributes) -> Operation:
        return ctx.emit_void("spirv.KHR.CooperativeMatrixStore", (pointer, matrix, stride), attrs)

    _access(ctx, _tile(ctx, op, op.operands[1:]), emit)


def _element_names(op: Operation, matrices: Sequence[CooperativeMatrixType]) -> list[str]:
    """As targets list them. An accumulator is signed if either factor is."""
    a, b = (str(v.type_as(MMAMatrixType).element)[0] == "u" for v in op.operands[:2])
    return [
        str(m.element) if isinstance(m.element, FloatType) else f"{'su'[unsigned]}{m.element}"
        for m, unsigned in zip(matrices, (a, b, a and b), strict=True)
    ]


def _compute(ctx: Context, op: Operation) -> None:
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


def _constant(ctx: Context, op: Operation) -> None:
    type_, (value,) = _result_type(ctx, op), ctx.operands(op)
    if type_.element is BF16:
        value = ctx.emit("spirv.Bitcast", [value], BF16)
    ctx.set(op.result, ctx.emit("spirv.CompositeConstruct", [value], type_))


def _elementwise(ctx: Context, op: Operation) -> None:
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


def _spill(ctx: Context, matrix: Value) -> Value:
    variable = ctx.variable(matrix.type)
    ctx.store(variable, matrix)
    return variable


def _component_index(ctx: Context, indices: Sequence[Value]) -> Index:
    if len(indices) != 1:
        raise UnsupportedError("an invocation's part of a cooperative matrix has one dimension")
    return addresses.fold(ctx, indices[0])


def _extract(ctx: Context, op: Operation) -> None:
    matrix, *indices = ctx.operands(op)
    index = _component_index(ctx, indices)
    if isinstance(index, int):
        ctx.set(op.result, ctx.extract(matrix, index))
    else:
        ctx.set(op.result, ctx.load(_spill(ctx, matrix), index))


def _insert(ctx: Context, op: Operation) -> None:
    value, matrix, *indices = ctx.operands(op)
    index = _component_index(ctx, indices)
    if isinstance(index, int):
        attrs: Attributes = {"indices": literals([index])}
        ctx.set(op.result, ctx.emit("spirv.CompositeInsert", (value, matrix), matrix.type, attrs))
    else:
        variable = _spill(ctx, matrix)
        ctx.store(variable, value, index)
        ctx.set(op.result, ctx.load(variable))


PATTERNS: dict[str, Pattern] = {
    "gpu.subgroup_mma_compute": _compute,
    "gpu.subgroup_mma_constant_matrix": _constant,
    "gpu.subgroup_mma_elementwise": _elementwise,
    "gpu.subgroup_mma_extract_thread_local": _extract,
    "gpu.subgroup_mma_insert_thread_local": _insert,
    "gpu.subgroup_mma_load_matrix": _load,
    "gpu.subgroup_mma_store_matrix": _store,
}
