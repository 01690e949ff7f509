"""The matrix product on cooperative matrices: factors of 8 or 16 bits, and sums of 32.

A workgroup brings a panel of each factor into workgroup memory. Each of its subgroups keeps a block
of the tile's sums as matrices, and multiplies slices of the panels into them:

    tile 128×128, depth 64, 2×2 subgroups, matrices of 16×16×16:
    for each panel of depth 64:                   # `Tile.accumulate`
        for each slice of depth 16:
            load 4 matrices of A and 4 of B       # gpu.subgroup_mma_load_matrix
            add their 16 products to the sums     # gpu.subgroup_mma_compute

A small result has too few such blocks to keep a device busy. Then the tile is small and deep, and
several subgroups take different slices for the same block.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirvana.ir import Value
from spirvana.schedule.expr.algebra import Expr, delinearize, index
from spirvana.schedule.expr.job import WIDE_BYTES, component_variable
from spirvana.schedule.graph.contraction import Contraction, Operand
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.matmul.activations import with_short_activations
from spirvana.schedule.kernels.matmul.drain import Drain, drain_units
from spirvana.schedule.kernels.matmul.matrices import (
    UNIT,
    Matrices,
    Panel,
    matrix_shapes,
    unit_width,
)
from spirvana.schedule.kernels.matmul.staging import Piece, Side, Tile, has_long_epilogue
from spirvana.target import MatrixShape, Target


class CooperativeTiling(NamedTuple):
    rows: int
    columns: int  # Twins have half of them each.
    depth: int
    subgroups_down: int
    subgroups_across: int
    subgroups_deep: int = 1
    lags: bool = True  # Whether each slice of the depth is multiplied after the next is loaded.
    ahead: int = 1  # The tiles that are being loaded at once.

    @property
    def subgroups(self) -> int:
        return self.subgroups_down * self.subgroups_across * self.subgroups_deep

    def block(self) -> tuple[int, int, int]:
        """The rows, columns and depth that one subgroup takes of a tile."""
        return (
            self.rows // self.subgroups_down,
            self.columns // self.subgroups_across,
            self.depth // self.subgroups_deep,
        )

    def panels(self, problem: Contraction, shape: MatrixShape) -> list[Panel]:
        """The left side's, and then each product's right side's."""
        width, columns = unit_width(shape), self.columns // len(problem.products)
        panels = [Panel(self.rows, self.depth, problem.left.runs_along_depth, width)]
        for each in problem.products:
            first = sum(panel.units for panel in panels)
            panels.append(Panel(columns, self.depth, each.right.runs_along_depth, width, first))
        return panels

    def memory(self, problem: Contraction, shape: MatrixShape) -> int:
        """In bytes. The sums pass through it too, a matrix for each subgroup and product."""
        panels = sum(panel.units for panel in self.panels(problem, shape))
        return max(panels, drain_units(shape, self.subgroups, len(problem.products))) * WIDE_BYTES


def matrix_shape(problem: Contraction, target: Target) -> MatrixShape | None:
    """The largest of the target's products that can do this one."""
    rights = [each.right for each in problem.products]
    for shape in matrix_shapes([side.value for side in (problem.left, *rights)], target):
        sides = (problem.left, shape.m), *((right, shape.n) for right in rights)
        # A matrix must start at a whole unit of its panel.
        if all(
            (shape.k if operand.runs_along_depth else own) % unit_width(shape) == 0
            for operand, own in sides
        ):
            return shape
    return None


class Writer:
    def __init__(
        self,
        kernel: KernelBuilder,
        problem: Contraction,
        tiling: CooperativeTiling,
        shape: MatrixShape,
        least_memory: int = 0,
    ) -> None:
        self.kernel = kernel
        self.problem = problem = problem._replace(job=with_short_activations(problem.job))
        self.tiling = tiling
        self.shape = shape
        memory = max(tiling.memory(problem, shape), least_memory)
        self.matrices = Matrices(kernel, shape, memory // WIDE_BYTES)
        self.panels = tiling.panels(problem, shape)
        self.tile = Tile(kernel, problem, tiling.rows, self.panels[1].own)
        height, width, depth = tiling.block()
        grid = [tiling.subgroups_down, tiling.subgroups_across, tiling.subgroups_deep]
        down, across, deep = delinearize(self.matrices.subgroup, [index(size) for size in grid])
        self.rows = [down * height + i for i in range(0, height, shape.m)]
        width //= len(problem.products)
        firsts = [across * width + j for j in range(0, width, shape.n)]
        self.columns = [(panel, first) for first in firsts for panel in self.panels[1:]]
        self.slices = [deep * depth + k for k in range(0, depth, shape.k)]

    def side(self, panel: Panel, operand: Operand, start: Expr) -> Side:
        def put(piece: Piece, unit: Value, _: Expr) -> None:
            self.matrices.put(panel, piece, unit)

        narrow = operand._replace(value=operand.value.args[0])
        pieces = panel.pieces(self.kernel, self.matrices.thread)
        return Side(narrow, start, pieces, component_variable(panel.width), put, UNIT)

    def _catch_up(self, state: Sequence[Value]) -> list[Value]:
        """The state is the sums, and then slices that wait. Multiplies the first of those."""
        down, across = len(self.rows), len(self.columns)
        sums, waiting = list(state[: down * across]), state[down * across :]
        for j, right in enumerate(waiting[down : down + across]):
            for i, left in enumerate(waiting[:down]):
                sums[i * across + j] = self.matrices.multiply_add(left, right, sums[i * across + j])
        return [*sums, *waiting[down + across :]]

    def _multiply(self, _: Expr, state: Sequence[Value]) -> Sequence[Value]:
        """Products lag behind their loads, so that the matrix units have work at the barriers."""
        for depth in self.slices:
            lefts = [self.matrices.left(self.panels[0], row, depth) for row in self.rows]
            rights = [self.matrices.right(*column, depth) for column in self.columns]
            state = self._catch_up([*state, *lefts, *rights])
        return state

    def first_sums(self) -> list[Value]:
        matrices = self.matrices
        totals = [each.total for each in self.problem.products]
        starts = [matrices.constant(total.start, matrices.sum_type) for total in totals]
        return starts * (len(self.rows) * len(self.columns) // len(starts))

    def sums(self) -> Sequence[Value]:
        """This subgroup's, row by row."""
        problem, tiling, matrices, tile = self.problem, self.tiling, self.matrices, self.tile
        sides = [self.side(self.panels[0], problem.left, tile.row)]
        for panel, each in zip(self.panels[1:], problem.products, strict=True):
            sides.append(self.side(panel, each.right, tile.column))
        start = self.first_sums()
        if tiling.lags:
            start += [matrices.factor_of(0, matrices.left_type)] * len(self.rows)
            start += [matrices.factor_of(0, matrices.right_type)] * len(self.columns)
        # A second buffer would halve the depth that fits, which costs more than a barrier.
        state = tile.accumulate(sides, tiling.depth, 1, start, self._multiply, tiling.ahead)
        return self._catch_up(state)

    def write(self) -> None:
        problem, tiling, across = self.problem, self.tiling, len(self.columns)
        sums = self.sums()
        grid = [sums[first : first + across] for first in range(0, len(sums), across)]
        width, layers = self.tile.result_width(), len(problem.products)
        self._store(Drain(self.matrices, grid, width, tiling.subgroups_deep, layers))

    def _store(self, drain: Drain) -> None:
        tile, top, (_, left) = self.tile, self.rows[0], self.columns[0]
        totals = [each.total for each in self.problem.products]
        is_long = any(has_long_epilogue(self.problem.job, total) for total in totals)
        # A rolled loop would index the array of residuals, and so keep it out of registers.
        residual = None if is_long or self.problem.twin else tile.residual()
        if residual:
            recall = drain.read_ahead(
                lambda row, column: tile.read(residual, top + row, left + column)
            )

        def finish(row: Expr, column: Expr, sums: Sequence[Value], number: Expr) -> None:
            ready: dict[Expr, Value] = dict(zip(totals[1:], sums[1:], strict=True))
            if residual:
                ready[residual] = recall(number)
            tile.store(top + row, left + column, sums[0], ready)

        drain.run(finish, is_long)
