"""The matrix product in which each thread keeps a block of sums in registers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirvana import ir
from spirvana.ir import Value, VectorType
from spirvana.schedule.expr.algebra import Expr, delinearize, index, product
from spirvana.schedule.expr.job import component_variable
from spirvana.schedule.expr.nodes import FlatRead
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

_WIDTH = RESULT_WIDTH
_PATCH_COLUMNS = 8  # Neighbouring threads form a patch, and share what they read.
_PADDING = 4  # Spreads a transposing store over the banks of workgroup memory.


class RegisterTiling(NamedTuple):
    rows: int
    columns: int
    depth: int
    thread_rows: int
    thread_columns: int
    buffers: int = 2

    @property
    def threads(self) -> int:
        return (self.rows // self.thread_rows) * (self.columns // self.thread_columns)

    @property
    def stage(self) -> int:
        """The elements of one buffer."""
        return self.depth * (self.rows + self.columns + 2 * _PADDING)


def launch(problem: Contraction, tiling: RegisterTiling) -> Recipe:
    groups = product(tile_grid(problem, tiling.rows, tiling.columns))
    return Recipe(
        "matmul", groups, tiling.threads, lambda k: _Writer(k, problem, tiling).write(), False
    )


class _Writer:
    """In workgroup memory both tiles have the depth outermost."""

    def __init__(self, kernel: KernelBuilder, problem: Contraction, tiling: RegisterTiling) -> None:
        self.kernel = kernel
        self.problem = problem
        self.tiling = tiling
        self.element = problem.total.type
        self.vector = VectorType((_WIDTH,), self.element)
        self.component = component_variable(_WIDTH)
        self.shared = kernel.shared(tiling.buffers * tiling.stage, self.element)
        self.thread = kernel.thread()
        self.down = tiling.rows // tiling.thread_rows
        self.across = tiling.columns // tiling.thread_columns
        patch = min(_PATCH_COLUMNS, self.across)
        shape = [index(self.across // patch), index(self.down), index(patch)]
        high, self.y, low = delinearize(self.thread, shape)
        self.x = high * patch + low

    def _slot(self, is_right: bool, buffer: Expr, depth: Expr, own: Expr) -> Expr:
        tiling = self.tiling
        pitches = tiling.rows + _PADDING, tiling.columns + _PADDING
        first = buffer * tiling.stage + is_right * tiling.depth * pitches[0]
        return FlatRead(self.element, (first + depth * pitches[is_right] + own,), self.shared)

    def _side(self, operand: Operand, is_right: bool, start: Expr) -> Side:
        size, depth, component = self.tiling[is_right], self.tiling.depth, self.component
        vectors = size // _WIDTH

        def deal(slow: int, fast: int) -> list[tuple[Expr, Expr, Expr]]:
            return pieces_of(self.kernel, self.thread, slow, fast)

        # Without wide loads the components are spread out, to keep neighbouring threads adjacent.
        match operand.runs_along_depth, operand.is_wide(_WIDTH):
            case True, True:
                pieces = [
                    Piece(i, k * _WIDTH + component, ok) for i, k, ok in deal(size, depth // _WIDTH)
                ]
            case True, False:
                pieces = [
                    Piece(i + component * vectors, k, ok) for i, k, ok in deal(vectors, depth)
                ]
            case False, True:
                pieces = [Piece(i * _WIDTH + component, k, ok) for k, i, ok in deal(depth, vectors)]
            case _:
                pieces = [
                    Piece(i + component * vectors, k, ok) for k, i, ok in deal(depth, vectors)
                ]

        def put(piece: Piece, vector: Value, buffer: Expr) -> None:
            self.kernel.write(self._slot(is_right, buffer, piece.depth, piece.own), vector)

        return Side(operand, start, pieces, component, put)

    def _row(self, number: Expr) -> Expr:
        """A thread's rows come in fours, so that it reads them as vectors."""
        return (number // _WIDTH * self.down + self.y) * _WIDTH + number % _WIDTH

    def _column(self, vector: Expr) -> Expr:
        return (vector * self.across + self.x) * _WIDTH

    def _multiply(self, buffer: Expr, sums: Sequence[Value]) -> Sequence[Value]:
        kernel, tiling = self.kernel, self.tiling

        def step(depth: Expr, sums: Sequence[Value]) -> list[Value]:
            rows = [self._row(index(i)) for i in range(0, tiling.thread_rows, _WIDTH)]
            columns = [self._column(index(j)) for j in range(tiling.thread_columns // _WIDTH)]
            lefts = [kernel.load(self._slot(False, buffer, depth, i), _WIDTH) for i in rows]
            rights = [kernel.load(self._slot(True, buffer, depth, j), _WIDTH) for j in columns]
            scalars = [kernel.extract(left, i) for left in lefts for i in range(_WIDTH)]
            splats = [kernel.pure("vector.broadcast", [scalar], self.vector) for scalar in scalars]
            pairs = [(splat, right) for splat in splats for right in rights]
            return [
                self._add_product(*pair, total) for pair, total in zip(pairs, sums, strict=True)
            ]

        return kernel.loop(tiling.depth, sums, step, unroll=True)

    def _add_product(self, left: Value, right: Value, total: Value) -> Value:
        create, types = self.kernel.create, [self.vector]
        if isinstance(self.element, ir.FloatType):
            return create("vector.fma", [left, right, total], types)[0]
        return create("arith.addi", [total, *create("arith.muli", [left, right], types)], types)[0]

    def write(self) -> None:
        kernel, problem, tiling = self.kernel, self.problem, self.tiling
        tile = Tile(kernel, problem, tiling.rows, tiling.columns)
        sides = [
            self._side(problem.left, False, tile.row),
            self._side(problem.right, True, tile.column),
        ]
        per_row = tiling.thread_columns // _WIDTH
        zeros = [kernel.vector(problem.total.start, self.component)] * (
            tiling.thread_rows * per_row
        )
        sums = tile.accumulate(sides, tiling.depth, tiling.buffers, zeros, self._multiply)
        # An array and a loop keep the code small; unrolling puts them back in registers.
        (array,) = kernel.builder.create_segmented(
            "memref.alloca", [[], []], [ir.MemRefType((len(sums),), self.vector)]
        ).results
        for number, total in enumerate(sums):
            kernel.create("memref.store", [total, array, kernel.number(number)])

        def store(number: Expr, _: Sequence[Value]) -> None:
            (total,) = kernel.create("memref.load", [array, kernel.evaluate(number)], [self.vector])
            tile.store(self._row(number // per_row), self._column(number % per_row), total)

        kernel.loop(len(sums), (), store, unroll=True)
