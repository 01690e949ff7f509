"""Cooperative matrices, and the panels in workgroup memory that they are loaded from.

Products and attention share this. Workgroup memory is one array of 16-byte *units*, whatever is in
them, so that one phase of a kernel can reuse the room of another.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects.gpu.types import MMAMatrixType
from spirvana.dialects.spirv.enums import enum
from spirvana.ir import BF16, F16, F32, I8, I32, FloatAttr, Type, Value, VectorType
from spirvana.schedule.expr.algebra import Expr, index
from spirvana.schedule.expr.job import WIDE_BYTES, component_variable
from spirvana.schedule.expr.nodes import Const, FlatRead, constant
from spirvana.schedule.expr.scalars import is_op
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.matmul.staging import Piece, pieces_of
from spirvana.target import MatrixShape, Target

UNIT = VectorType((4,), I32)
SUMS_PER_UNIT = 4

# For a factor that is widened so, its name in `Target.matrix_shapes` and that of its sums.
_WIDENINGS: dict[tuple[str, Type, Type], tuple[str, str]] = {
    ("arith.extf", F16, F32): ("f16", "f32"),
    ("arith.extf", BF16, F32): ("bf16", "f32"),
    ("arith.extsi", I8, I32): ("si8", "si32"),
    ("arith.extui", I8, I32): ("ui8", "ui32"),
}
# MLIR's matrix type cannot spell bf16, so an attribute of the op that makes the matrix does.
_ELEMENTS: dict[str, Type] = {
    "f16": F16,
    "bf16": F16,
    "si8": ir.IntegerType(8, "s"),
    "ui8": ir.IntegerType(8, "u"),
}
_SIDES = (8, 16, 32)


def matrix_shapes(factors: Sequence[Expr], target: Target) -> list[MatrixShape]:
    """The target's products that can multiply these factors, the largest first."""
    kinds = {
        _WIDENINGS.get((factor.data.name, factor.args[0].type, factor.type))
        if is_op(factor, "arith.extf", "arith.extsi", "arith.extui")
        else None
        for factor in factors
    }
    kind = kinds.pop()
    if kinds or kind is None or not target.subgroup_size or target.emulates_matrices:
        return []
    narrow, wide = kind
    shapes = [
        shape
        for shape in target.matrix_shapes
        if shape[3:] == (narrow, narrow, wide, wide) and all(side in _SIDES for side in shape[:3])
    ]
    return sorted(shapes, key=lambda shape: -shape.m * shape.n * shape.k)


def unit_width(shape: MatrixShape) -> int:
    """The elements of a factor in one unit."""
    return WIDE_BYTES // ir.byte_size(_ELEMENTS[shape.a])


class Panel(NamedTuple):
    """`own` × `depth` elements of a factor, kept in lines as they lie in the device's memory."""

    own: int
    depth: int
    runs_along_depth: bool
    width: int  # The elements in a unit.
    first: Expr | int = 0  # The unit at which it starts.

    @property
    def lines(self) -> int:
        return self.own if self.runs_along_depth else self.depth

    @property
    def line_units(self) -> int:
        return (self.depth if self.runs_along_depth else self.own) // self.width

    @property
    def pitch(self) -> int:
        """Odd, so that the same unit of 8 lines lies in 8 different groups of banks."""
        return self.line_units | 1

    @property
    def units(self) -> int:
        return self.lines * self.pitch

    def unit(self, own: Expr, depth: Expr) -> Expr:
        line, along = (own, depth) if self.runs_along_depth else (depth, own)
        return line * self.pitch + along // self.width + self.first

    def pieces(self, kernel: KernelBuilder, thread: Expr) -> list[Piece]:
        """The units that this thread brings."""
        component = component_variable(self.width)
        pieces = []
        for line, unit, valid in pieces_of(kernel, thread, self.lines, self.line_units):
            along = unit * self.width + component
            own, depth = (line, along) if self.runs_along_depth else (along, line)
            pieces.append(Piece(own, depth, valid))
        return pieces


class Matrices:
    """Emits the `gpu.subgroup_mma_*` ops of one kernel, on `capacity` units of workgroup memory."""

    def __init__(self, kernel: KernelBuilder, shape: MatrixShape, capacity: int) -> None:
        assert kernel.target.subgroup_size
        self.kernel = kernel
        self.shape = shape
        self.capacity = capacity
        self.lanes = kernel.target.subgroup_size
        self.thread = kernel.thread_by_subgroup(self.lanes)
        self.subgroup = self.thread // self.lanes
        self.lane = self.thread % self.lanes
        self.shared = kernel.shared(capacity, UNIT)
        self.sum_element = F32 if shape.c == "f32" else I32
        self.sum_type = MMAMatrixType((shape.m, shape.n), self.sum_element, "COp")
        self.left_type = MMAMatrixType((shape.m, shape.k), _ELEMENTS[shape.a], "AOp")
        self.right_type = MMAMatrixType((shape.k, shape.n), _ELEMENTS[shape.a], "BOp")

    def op(
        self, name: str, operands: Sequence[Value], type_: Type, **attributes: ir.Attribute
    ) -> Value:
        if self.shape.a == "bf16" and type_ in (self.left_type, self.right_type):
            attributes["spirvana.element_type"] = ir.TypeAttr(BF16)
        return self.kernel.create(f"gpu.subgroup_mma_{name}", operands, [type_], attributes)[0]

    def constant(self, value: Expr, type_: MMAMatrixType) -> Value:
        return self.op("constant_matrix", [self.kernel.evaluate(value)], type_)

    def factor_of(self, number: int, type_: MMAMatrixType) -> Value:
        """A factor that has this number everywhere."""
        if self.shape.a != "bf16":
            return self.constant(constant(number, type_.element), type_)
        return self.constant(
            Const(F16, (), FloatAttr(ir.float_attr(number, BF16).bits, F16)), type_
        )

    def elementwise(
        self, name: str, operands: Sequence[Value], type_: MMAMatrixType | None = None
    ) -> Value:
        function = ir.EnumAttr("gpu.mma_element_wise", name, True)
        return self.op("elementwise", operands, type_ or self.sum_type, opType=function)

    def multiply_add(self, left: Value, right: Value, total: Value) -> Value:
        return self.op("compute", [left, right, total], self.sum_type)

    def put(self, panel: Panel, piece: Piece, unit: Value) -> None:
        self.kernel.write(FlatRead(UNIT, (panel.unit(piece.own, piece.depth),), self.shared), unit)

    def load(self, memory: Expr, start: Expr, pitch: int, type_: Type, by_columns: bool) -> Value:
        place = [self.kernel.memref(memory), self.kernel.evaluate(start)]
        flags = {"transpose": ir.UNIT} if by_columns else {}
        lead = ir.integer_attr(pitch, ir.INDEX)
        return self.op("load_matrix", place, type_, leadDimension=lead, **flags)

    def left(self, panel: Panel, row: Expr | int, depth: Expr | int) -> Value:
        start = panel.unit(index(row), index(depth))
        return self.load(
            self.shared, start, panel.pitch, self.left_type, not panel.runs_along_depth
        )

    def right(self, panel: Panel, column: Expr | int, depth: Expr | int) -> Value:
        start = panel.unit(index(column), index(depth))
        return self.load(self.shared, start, panel.pitch, self.right_type, panel.runs_along_depth)

    def store(self, sums: Value, memory: Expr, start: Expr, pitch: int) -> None:
        operands = [sums, self.kernel.memref(memory), self.kernel.evaluate(start)]
        lead: dict[str, ir.Attribute] = {"leadDimension": ir.integer_attr(pitch, ir.INDEX)}
        self.kernel.create("gpu.subgroup_mma_store_matrix", operands, (), lead)

    def subgroup_barrier(self) -> None:
        """Orders workgroup memory within each subgroup. The `gpu` dialect has no op for that."""
        scope = enum("Scope", "Subgroup")
        semantics = "AcquireRelease|WorkgroupMemory|MakeAvailable|MakeVisible"
        attributes: dict[str, ir.Attribute] = {
            "execution_scope": scope,
            "memory_scope": scope,
            "memory_semantics": enum("MemorySemantics", semantics),
        }
        self.kernel.create("spirv.ControlBarrier", (), (), attributes)
