"""The matrix product on cooperative matrices: 16-bit factors, and sums in `f32`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects.gpu.types import MMAMatrixType
from spirvana.ir import BF16, F16, F32, I32, Value, VectorType
from spirvana.schedule.expr.algebra import Expr, index, product
from spirvana.schedule.expr.job import WIDE_BYTES, component_variable
from spirvana.schedule.expr.nodes import FlatRead
from spirvana.schedule.expr.scalars import is_op, less
from spirvana.schedule.graph.contraction import Contraction, Operand
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.matmul.staging import (
    RESULT_WIDTH,
    Piece,
    Side,
    Tile,
    pieces_of,
    tile_grid,
)
from spirvana.schedule.kernels.variants import Recipe
from spirvana.target import MatrixShape, Target

WIDTH = 8
_UNIT = VectorType((4,), I32)  # Workgroup memory holds these, whatever is in them.


class CooperativeTiling(NamedTuple):
    rows: int
    columns: int
    depth: int
    subgroups_down: int
    subgroups_across: int
    lags: bool = True  # Whether each slice of the depth is multiplied after the next is loaded.

    @property
    def subgroups(self) -> int:
        return self.subgroups_down * self.subgroups_across

    def grid(self, operand: Operand, is_right: bool) -> tuple[int, int]:
        """The lines of a tile, and the units in each. It is kept as it lies in memory."""
        size = self[is_right]
        return (
            (size, self.depth // WIDTH) if operand.runs_along_depth else (self.depth, size // WIDTH)
        )

    def units(self, problem: Contraction) -> tuple[int, int]:
        """Of each tile, with one unit of padding on each line against bank conflicts."""
        (a, b), (c, d) = self.grid(problem.left, False), self.grid(problem.right, True)
        return a * (b + 1), c * (d + 1)

    def memory(self, problem: Contraction, shape: MatrixShape) -> int:
        """In bytes. The sums pass through it too, at least one matrix for each subgroup."""
        sums = self.subgroups * shape.m * (shape.n // RESULT_WIDTH + 1)
        return max(sum(self.units(problem)), sums) * WIDE_BYTES


def matrix_shape(problem: Contraction, target: Target) -> MatrixShape | None:
    """The largest of the target's products that can do this one."""
    sides = problem.left.value, problem.right.value
    if not (
        target.subgroup_size
        and problem.total.type is F32
        and all(is_op(s, "arith.extf") for s in sides)
    ):
        return None
    wanted = (*(str(side.args[0].type) for side in sides), "f32", "f32")
    shapes = [
        shape
        for shape in target.matrix_shapes
        if shape[3:] == wanted
        and shape.a in ("f16", "bf16")
        and all(n in (8, 16, 32) for n in shape[:3])
    ]
    return max(shapes, key=lambda shape: shape.m * shape.n * shape.k, default=None)


def launch(
    problem: Contraction, tiling: CooperativeTiling, shape: MatrixShape, subgroup: int
) -> Recipe:
    def build(kernel: KernelBuilder) -> None:
        _Writer(kernel, problem, tiling, shape).write()

    groups = product(tile_grid(problem, tiling.rows, tiling.columns))
    return Recipe("matmul", groups, tiling.subgroups * subgroup, build, light=False)


class _Writer:
    def __init__(
        self,
        kernel: KernelBuilder,
        problem: Contraction,
        tiling: CooperativeTiling,
        shape: MatrixShape,
    ) -> None:
        self.kernel = kernel
        self.problem = problem
        self.tiling = tiling
        self.shape = shape
        self.lanes = kernel.threads // tiling.subgroups
        self.thread = kernel.thread_by_subgroup(self.lanes)
        self.subgroup = self.thread // self.lanes
        self.capacity = tiling.memory(problem, shape) // WIDE_BYTES
        self.shared = kernel.shared(self.capacity, _UNIT)
        self.sum_type = MMAMatrixType((shape.m, shape.n), F32, "COp")
        height, width = (
            tiling.rows // tiling.subgroups_down,
            tiling.columns // tiling.subgroups_across,
        )
        top = self.subgroup // tiling.subgroups_across * height
        left = self.subgroup % tiling.subgroups_across * width
        self.rows = [top + i for i in range(0, height, shape.m)]
        self.columns = [left + j for j in range(0, width, shape.n)]
        self.slice = [(False, row) for row in self.rows] + [(True, j) for j in self.columns]

    def _operand(self, is_right: bool) -> Operand:
        return self.problem.right if is_right else self.problem.left

    def _pitch(self, is_right: bool) -> int:
        return self.tiling.grid(self._operand(is_right), is_right)[1] + 1

    def _unit(self, is_right: bool, own: Expr, depth: Expr) -> Expr:
        sizes = self.tiling.units(self.problem)
        line, along = (own, depth) if self._operand(is_right).runs_along_depth else (depth, own)
        return line * self._pitch(is_right) + along // WIDTH + is_right * sizes[0]

    def _side(self, is_right: bool, start: Expr) -> Side:
        kernel, operand, component = self.kernel, self._operand(is_right), component_variable(WIDTH)
        pieces = [
            Piece(line, unit * WIDTH + component, ok)
            if operand.runs_along_depth
            else Piece(unit * WIDTH + component, line, ok)
            for line, unit, ok in pieces_of(
                kernel, self.thread, *self.tiling.grid(operand, is_right)
            )
        ]

        def put(piece: Piece, vector: Value, _: Expr) -> None:
            place = FlatRead(_UNIT, (self._unit(is_right, piece.own, piece.depth),), self.shared)
            kernel.write(place, vector)

        return Side(
            operand._replace(value=operand.value.args[0]), start, pieces, component, put, _UNIT
        )

    def _factor(
        self, name: str, is_right: bool, operands: list[Value], **attributes: ir.Attribute
    ) -> Value:
        m, n, k, *_ = self.shape
        if self.shape.a == "bf16":  # MLIR's matrix type cannot spell it.
            attributes["spirvana.element_type"] = ir.TypeAttr(BF16)
        type_ = MMAMatrixType((k, n), F16, "BOp") if is_right else MMAMatrixType((m, k), F16, "AOp")
        return self.kernel.create(f"gpu.subgroup_mma_{name}", operands, [type_], attributes)[0]

    def _load(self, is_right: bool, own: Expr, depth: int) -> Value:
        unit = self._unit(is_right, own, index(depth))
        place = [self.kernel.memref(self.shared), self.kernel.evaluate(unit)]
        pitch = ir.integer_attr(self._pitch(is_right), ir.INDEX)
        flags = (
            {"transpose": ir.UNIT} if self._operand(is_right).runs_along_depth == is_right else {}
        )
        return self._factor("load_matrix", is_right, place, leadDimension=pitch, **flags)

    def _catch_up(self, state: Sequence[Value]) -> list[Value]:
        """The state is the sums, and then slices that wait. Multiplies the first of those."""
        down, across = len(self.rows), len(self.columns)
        sums, waiting = list(state[: down * across]), state[down * across :]
        for j, right in enumerate(waiting[down : down + across]):
            for i, left in enumerate(waiting[:down]):
                operands = [left, right, sums[i * across + j]]
                (sums[i * across + j],) = self.kernel.create(
                    "gpu.subgroup_mma_compute", operands, [self.sum_type]
                )
        return [*sums, *waiting[down + across :]]

    def _multiply(self, _: Expr, state: Sequence[Value]) -> Sequence[Value]:
        """Products lag behind their loads, so that the matrix units have work at the barriers."""
        for depth in range(0, self.tiling.depth, self.shape.k):
            loaded = [self._load(is_right, own, depth) for is_right, own in self.slice]
            state = self._catch_up([*state, *loaded])
        return state

    def _store(self, tile: Tile, row: Expr, column: Expr, sums: Sequence[Value]) -> None:
        """Matrices side by side go through workgroup memory, where threads can address them."""
        kernel, (m, n, *_) = self.kernel, self.shape
        units = len(sums) * n // RESULT_WIDTH
        first = self.subgroup * m * (units + 1)
        kernel.barrier()
        for number, total in enumerate(sums):
            place = [
                kernel.memref(self.shared),
                kernel.evaluate(first + number * n // RESULT_WIDTH),
            ]
            pitch = ir.integer_attr(units + 1, ir.INDEX)
            kernel.create(
                "gpu.subgroup_mma_store_matrix", [total, *place], (), {"leadDimension": pitch}
            )
        kernel.barrier()

        def store(step: Expr, _: Sequence[Value]) -> None:
            number = step * self.lanes + self.thread % self.lanes

            def store_one() -> None:
                line, unit = number // units, number % units
                bits = kernel.load(
                    FlatRead(_UNIT, (first + line * (units + 1) + unit,), self.shared)
                )
                (vector,) = kernel.create(
                    "vector.bitcast", [bits], [VectorType((RESULT_WIDTH,), F32)]
                )
                tile.store(row + line, column + unit * RESULT_WIDTH, vector)

            kernel.branch(less(number, m * units), store_one)

        kernel.loop(-(-m * units // self.lanes), (), store)

    def write(self) -> None:
        kernel, tiling, across = self.kernel, self.tiling, len(self.columns)
        tile = Tile(kernel, self.problem, tiling.rows, tiling.columns)
        sides = [self._side(False, tile.row), self._side(True, tile.column)]
        start = kernel.evaluate(self.problem.total.start)
        zeros = kernel.create("gpu.subgroup_mma_constant_matrix", [start], [self.sum_type])
        blank = [kernel.number(0, F16)]
        blanks = [self._factor("constant_matrix", is_right, blank) for is_right in (False, True)]
        state = zeros * (len(self.rows) * across)
        state += [blanks[is_right] for is_right, _ in self.slice if tiling.lags]
        # A second buffer would halve the workgroups that fit, which costs more than a barrier.
        sums = self._catch_up(tile.accumulate(sides, tiling.depth, 1, state, self._multiply))
        room = self.capacity // (tiling.subgroups * self.shape.m) - 1
        together = min(across, 1 << (room * RESULT_WIDTH // self.shape.n).bit_length() - 1)
        for at in range(0, len(sums), together):
            self._store(
                tile, self.rows[at // across], self.columns[at % across], sums[at : at + together]
            )
