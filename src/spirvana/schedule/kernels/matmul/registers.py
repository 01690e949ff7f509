"""The matrix product in which each thread keeps a block of sums in registers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from spirvana import ir
from spirvana.ir import Value, VectorType
from spirvana.schedule.expr.algebra import Expr, delinearize, index, product
from spirvana.schedule.expr.job import component_variable
from spirvana.schedule.expr.nodes import FlatRead
from spirvana.schedule.expr.scalars import apply
from spirvana.schedule.graph.contraction import Contraction, Operand
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr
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
_LINE_VECTORS = 4
_PADDING = 4  # Spreads a transposing store over the banks of workgroup memory.


class RegisterTiling(NamedTuple):
    rows: int
    columns: int
    depth: int
    thread_rows: int
    thread_columns: int
    buffers: int = 2
    threads_deep: int = 1  # So many threads take slices of the depth for the same block of sums.

    @property
    def threads(self) -> int:
        blocks = (self.rows // self.thread_rows) * (self.columns // self.thread_columns)
        return blocks * self.threads_deep

    @property
    def stage(self) -> int:
        """The elements of one buffer."""
        return self.depth * (self.rows + self.columns + 2 * _PADDING)

    @property
    def elements(self) -> int:
        """Of workgroup memory, through which the slices' sums also pass."""
        sums = self.threads_deep * self.rows * self.columns if self.threads_deep > 1 else 0
        return max(self.buffers * self.stage, sums)


def launch(problem: Contraction, tiling: RegisterTiling) -> Recipe:
    groups = product(tile_grid(problem, tiling.rows, tiling.columns))
    return Recipe(
        "matmul",
        groups,
        tiling.threads,
        lambda k: RegisterWriter(k, problem, tiling).write(),
        False,
    )


class RegisterWriter:
    """In workgroup memory both tiles have the depth outermost."""

    packing = 1  # The steps of the depth that one element of a tile holds.

    def __init__(self, kernel: KernelBuilder, problem: Contraction, tiling: RegisterTiling) -> None:
        self.kernel = kernel
        self.problem = problem
        self.tiling = tiling
        self.element = problem.total.type
        self.vector = VectorType((_WIDTH,), self.element)
        self.component = component_variable(_WIDTH)
        self.shared = kernel.shared(tiling.elements, self.element)
        self.thread = kernel.thread()
        self.down = tiling.rows // tiling.thread_rows
        self.across = tiling.columns // tiling.thread_columns
        patch = min(_PATCH_COLUMNS, self.across)
        shape = [tiling.threads_deep, self.across // patch, self.down, patch]
        self.slice, high, self.y, low = delinearize(self.thread, [index(size) for size in shape])
        self.x = high * patch + low

    def _slot(self, is_right: bool, buffer: Expr, depth: Expr, own: Expr) -> Expr:
        tiling = self.tiling
        first, pitch = buffer * tiling.stage, tiling.rows + _PADDING
        if is_right:
            first, pitch = first + tiling.depth * pitch, tiling.columns + _PADDING
        return FlatRead(self.element, (first + depth * pitch + own,), self.shared)

    def _side(self, operand: Operand, is_right: bool, start: Expr) -> Side:
        size = self.tiling.columns if is_right else self.tiling.rows
        depth, component = self.tiling.depth, self.component
        vectors = size // _WIDTH

        def deal(slow: int, fast: int) -> list[tuple[Expr, Expr, Expr]]:
            return pieces_of(self.kernel, self.thread, slow, fast)

        # Without wide loads the components are spread out, to keep neighbouring threads adjacent.
        match operand.runs_along_depth, operand.is_wide(_WIDTH):
            case True, True:
                # More vectors of one line at a time would be stored to the same banks.
                run = min(depth // _WIDTH, _LINE_VECTORS)
                pieces = [
                    Piece(i % size, (i // size * run + k) * _WIDTH + component, ok)
                    for i, k, ok in deal(size * (depth // _WIDTH // run), run)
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

        steps = tiling.depth // tiling.threads_deep

        def step(number: Expr, sums: Sequence[Value]) -> list[Value]:
            depth = self.slice * steps + number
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

        return kernel.loop(steps, sums, step, unroll=True)

    def _add_product(self, left: Value, right: Value, total: Value) -> Value:
        create, types = self.kernel.create, [self.vector]
        if isinstance(self.element, ir.FloatType):
            return create("vector.fma", [left, right, total], types)[0]
        return create("arith.addi", [total, *create("arith.muli", [left, right], types)], types)[0]

    def _store_slices(self, tile: Tile, sums: Sequence[Value]) -> None:
        """Adds up the slices' sums in workgroup memory, and deals the results out afresh."""
        kernel, tiling = self.kernel, self.tiling
        per_row, area = tiling.thread_columns // _WIDTH, tiling.rows * tiling.columns

        def slot(slice_: Expr | int, row: Expr, column: Expr) -> Expr:
            return FlatRead(
                self.element, (row * tiling.columns + column + slice_ * area,), self.shared
            )

        kernel.barrier()
        for number, total in enumerate(sums):
            row, column = self._row(index(number // per_row)), self._column(index(number % per_row))
            kernel.write(slot(self.slice, row, column + self.component), total)
        kernel.barrier()

        def store(row: Expr, column: Expr) -> None:
            places = [slot(i, row, column + self.component) for i in range(tiling.threads_deep)]
            parts = [as_expr(kernel.compute(place), self.component) for place in places]
            total = reduce(lambda a, b: apply(self.problem.total.data, (a, b)), parts)
            tile.store(row, column, kernel.vector(total, self.component))

        for row, vector, valid in pieces_of(
            kernel, self.thread, tiling.rows, tiling.columns // _WIDTH
        ):
            kernel.branch(valid, partial(store, row, vector * _WIDTH))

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
        depth = tiling.depth * self.packing
        sums = tile.accumulate(sides, depth, tiling.buffers, zeros, self._multiply)
        if tiling.threads_deep > 1:
            self._store_slices(tile, sums)
            return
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
