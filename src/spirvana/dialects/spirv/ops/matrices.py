"""Matrices and cooperative matrices."""

from spirvana.dialects.spirv.constraints import (
    ALIGNMENT,
    COOPERATIVE_MATRIX,
    FLOAT,
    INTEGER,
    MATRIX,
    POINTER,
    SCALARS,
    angled,
    cooperative_of,
    vector_of,
)
from spirvana.dialects.spirv.enums import enum_names
from spirvana.dialects.spirv.ops.common import PURE, REMOVABLE, OpFamily
from spirvana.dialects.spirv.ops.memory import check_alignment
from spirvana.dialects.spirv.types import CooperativeMatrixType, MatrixType, PointerType
from spirvana.ir import I32, IntegerType, Operation, Type, VectorType
from spirvana.ir.attribute_kinds import TYPE_ATTR
from spirvana.ir.constraints import Derived, either

family = OpFamily()


def _dimensions(type_: Type, as_row: bool) -> tuple[int, int]:
    if isinstance(type_, MatrixType):
        return type_.rows, type_.count
    assert isinstance(type_, VectorType)
    return (1, type_.count) if as_row else (type_.count, 1)


def _same_components(op: Operation) -> None:
    first, *others = (value.type for value in (*op.operands, *op.results))
    for other in others:
        if other.element is not first.element:  # type: ignore[attr-defined]
            raise op.invalid(f"needs the same component type in {first} and {other}")


def _check_product(op: Operation) -> None:
    as_row = op.name == "spirv.VectorTimesMatrix"
    left, right, result = (_dimensions(v.type, as_row) for v in (*op.operands, op.result))
    if left[1] != right[0]:
        raise op.invalid(f"cannot multiply {left[1]} columns on the left by {right[0]} rows")
    if result != (left[0], right[1]):
        wanted = f"{left[0]} rows and {right[1]} columns"
        raise op.invalid(f"result must have {wanted}, which {op.result.type} has not")


for _name, _left, _right, _result in (
    ("MatrixTimesMatrix", MATRIX, MATRIX, MATRIX),
    ("MatrixTimesVector", MATRIX, vector_of(FLOAT), vector_of(FLOAT)),
    ("VectorTimesMatrix", vector_of(FLOAT), MATRIX, vector_of(FLOAT)),
):
    family.define(
        _name,
        _same_components,
        _check_product,
        operands={"left": _left, "right": _right},
        results={"result": _result},
        traits=PURE,
        syntax="{left}, {right}{attrs} : {left:type}, {right:type} -> {result:type}",
    )


def _check_transpose(op: Operation) -> None:
    matrix, result = op.operands[0].type_as(MatrixType), op.result.type_as(MatrixType)
    if (matrix.rows, matrix.count) != (result.count, result.rows):
        raise op.invalid(f"result must have {matrix.count} rows and {matrix.rows} columns")


family.define(
    "Transpose",
    _check_transpose,
    _same_components,
    operands={"matrix": MATRIX},
    results={"result": MATRIX},
    traits=PURE,
    syntax="{matrix}{attrs} : {matrix:type} -> {result:type}",
)
family.define(
    "MatrixTimesScalar",
    operands={
        "matrix": either(MATRIX, cooperative_of(FLOAT)._replace(description="one of floats")),
        "scalar": Derived(lambda known: getattr(known["matrix"], "element", None)),
    },
    results={"result": "matrix"},
    traits=PURE,
    syntax="{matrix}, {scalar}{attrs} : {matrix:type}, {scalar:type}",
)
family.define(
    "KHR.CooperativeMatrixLength",
    results={"result": I32},
    attributes={
        "cooperative_matrix_type": TYPE_ATTR._replace(
            description="a cooperative matrix type",
            accepts=lambda a: isinstance(getattr(a, "value", None), CooperativeMatrixType),
        )
    },
    traits=PURE,
    syntax="{attrs} : {cooperative_matrix_type}",
)


def _check_access(op: Operation) -> None:
    pointee = op.operands[0].type_as(PointerType).pointee
    if not SCALARS.accepts(pointee):
        raise op.invalid(f"pointer must point to a scalar or vector, not to {pointee}")
    misplaced = "MakePointerAvailable" if op.results else "MakePointerVisible"
    if misplaced in enum_names(op.attributes.get("memory_operand")):
        raise op.invalid(f"cannot have the memory operand {misplaced}")
    check_alignment(op, "memory_operand", "alignment")


_ACCESS = {
    "matrix_layout": angled("CooperativeMatrixLayout"),
    "memory_operand": angled("MemoryAccess").optional(),
    "alignment": ALIGNMENT,
}
_ACCESS_SYNTAX = "{stride}, {matrix_layout}{?, {memory_operand}}{?, {alignment}}{attrs}"
family.define(
    "KHR.CooperativeMatrixLoad",
    _check_access,
    operands={"pointer": POINTER, "stride": INTEGER},
    results={"result": COOPERATIVE_MATRIX},
    attributes=_ACCESS,
    syntax="{pointer}, " + _ACCESS_SYNTAX + " : {pointer:type}, {stride:type} -> {result:type}",
)
family.define(
    "KHR.CooperativeMatrixStore",
    _check_access,
    operands={"pointer": POINTER, "object": COOPERATIVE_MATRIX, "stride": INTEGER},
    attributes=_ACCESS,
    syntax="{pointer}, {object}, "
    + _ACCESS_SYNTAX
    + " : {pointer:type}, {object:type}, {stride:type}",
)


def _check_multiply_add(op: Operation) -> None:
    a, b, c = matrices = [operand.type_as(CooperativeMatrixType) for operand in op.operands]
    for name, matrix, use in zip("abc", matrices, ("MatrixA", "MatrixB", "MatrixAcc"), strict=True):
        if matrix.use != use:
            raise op.invalid(f"operand '{name}' must have the use {use}, not {matrix.use}")
    if not a.scope == b.scope == c.scope:
        raise op.invalid("needs the same scope in all three matrices")
    sizes = {"M": (a.rows, c.rows), "N": (b.columns, c.columns), "K": (a.columns, b.rows)}
    is_specialized = any(matrix.rows_symbol or matrix.columns_symbol for matrix in matrices)
    for dimension, (first, second) in sizes.items():
        if first != second and not is_specialized:
            raise op.invalid(f"has the sizes {first} and {second} in dimension {dimension}")
    all_integers = all(isinstance(matrix.element, IntegerType) for matrix in matrices)
    if "matrix_operands" in op.attributes and not all_integers:
        raise op.invalid("takes matrix operands only when all components are integers")


family.define(
    "KHR.CooperativeMatrixMulAdd",
    _check_multiply_add,
    operands=dict.fromkeys("abc", COOPERATIVE_MATRIX),
    results={"result": "c"},
    attributes={"matrix_operands": angled("CooperativeMatrixOperands").optional()},
    traits=REMOVABLE,
    syntax="{a}, {b}, {c}{?, {matrix_operands}}{attrs} : {a:type}, {b:type} -> {c:type}",
)
