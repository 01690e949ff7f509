"""The main loop of a matrix product: tiles pass through registers into workgroup memory."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from spirvana.ir import Type, Value, VectorType, byte_size
from spirvana.schedule.expr.algebra import (
    Expr,
    Var,
    ceil_div,
    clamp,
    delinearize,
    index,
    is_multiple,
    product,
)
from spirvana.schedule.expr.job import (
    WIDE_BYTES,
    Job,
    component_variable,
    count,
    is_wide,
    spread,
    width_of,
)
from spirvana.schedule.expr.nodes import (
    Checked,
    FlatRead,
    Guard,
    constant,
    guard,
    source_of,
    substitute,
    walk,
    without_totals,
)
from spirvana.schedule.expr.scalars import ScalarOp, all_of, apply, less
from spirvana.schedule.graph.contraction import Contraction, Operand
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr

RESULT_WIDTH = 4
_BAND = 16


class Edge(Enum):
    """What a tile does about the end of the depth."""

    NONE = auto()  # It does not reach that far.
    ZEROS = auto()
    CLAMP = auto()  # It may, but is then never used.


class Piece(NamedTuple):
    """A vector of a tile that one thread carries. One of its two positions holds the component."""

    own: Expr
    depth: Expr
    valid: Expr


class Side(NamedTuple):
    """An operand's tile: which pieces this thread carries, and how it puts one away."""

    operand: Operand
    start: Expr
    pieces: Sequence[Piece]
    component: Var
    put: Callable[[Piece, Value, Expr], None]
    packed: Type | None = None  # What a piece is cast to while it waits in registers.


def pieces_of(
    kernel: KernelBuilder, thread: Expr, slow: int, fast: int
) -> list[tuple[Expr, Expr, Expr]]:
    """Deals out a grid, with neighbouring threads along `fast`: two positions and a condition."""
    numbers = [thread + first for first in range(0, slow * fast, kernel.threads)]
    kept = [clamp(number, index(slow * fast)) for number in numbers]
    return [(i // fast, i % fast, less(n, slow * fast)) for i, n in zip(kept, numbers, strict=True)]


def clamp_components(position: Expr, size: Expr, component: Var) -> Expr:
    """As `clamp`, keeping aligned components together where the edge falls between vectors."""
    width = width_of(component)
    vector = position // width
    if is_multiple(size, width) and component not in vector.free:
        return clamp(vector, size // width) * width + position % width
    return clamp(position, size)


class Tile:
    """The part of the result that a workgroup computes."""

    def __init__(
        self, kernel: KernelBuilder, problem: Contraction, rows: int, columns: int
    ) -> None:
        self.kernel = kernel
        self.problem = problem
        grid = tile_grid(problem, rows, columns)
        batch, row, column = _place_in_grid(kernel, grid)
        self.batch = spread(batch, problem.batch)
        self.row, self.column = row * rows, column * columns
        self.depth = substitute(problem.total.var.extent, self.batch)

    def fetch(self, side: Side, piece: Piece, first: Expr, edge: Edge) -> Value:
        """Starts to load a piece of the tile that begins at the depth `first`."""
        kernel, operand, depth = self.kernel, side.operand, first + piece.depth
        if edge is Edge.CLAMP:
            depth = clamp_components(depth, self.depth, side.component)
        # Rows past the edge repeat the last one, and their sums are dropped.
        own = clamp_components(side.start + piece.own, operand.size, side.component)
        at = self.batch | spread(own, operand.own) | {operand.depth: depth}
        value = substitute(operand.value, at)
        if edge is Edge.ZEROS:
            value = guard(less(depth, self.depth), value, constant(0, value.type))
        return kernel.carry(value, side.component, side.packed)

    def last_step(self, steps: Expr) -> Expr:
        last = apply("arith.maxsi", (steps - 1, index(0)))  # There may be no tile at all.
        if last.constant is None:
            return self.kernel.bind(self.kernel.evaluate(last), steps + 1)
        return last

    def accumulate(
        self,
        sides: Sequence[Side],
        depth: int,
        buffers: int,
        state: Sequence[Value],
        multiply: Callable[[Expr, Sequence[Value]], Sequence[Value]],
        ahead: int = 1,
    ) -> Sequence[Value]:
        """`multiply` advances the state by the tiles in one of the `buffers`.

        The next tiles load meanwhile. A second buffer saves one of the two barriers of a step.
        The last tile goes first, so that the loop never meets a ragged one.

        Up to `ahead` tiles are under way at once. The loop is unrolled that often, and each copy
        has registers of its own, since to move one that is being loaded is to wait for it.
        """
        kernel, steps = self.kernel, ceil_div(self.depth, depth)
        carried = [(side, piece) for side in sides for piece in side.pieces]
        whole = steps - 1
        while ahead > 1 and not (steps.constant and steps.constant % ahead == 0):
            ahead -= 1

        def fetch(tile: Expr, edge: Edge) -> list[Value]:
            return [self.fetch(side, piece, tile * depth, edge) for side, piece in carried]

        def advance(step: Expr, values: Sequence[Value]) -> list[Value]:
            """The values are the vectors of `ahead` tiles, oldest first, and then the state."""
            vectors, newer = values[: len(carried)], values[len(carried) : len(carried) * ahead]
            buffer = step % buffers
            for (side, piece), vector in zip(carried, vectors, strict=True):
                kernel.branch(piece.valid, partial(side.put, piece, vector, buffer))
            kernel.barrier()
            # Loading one tile too many is much cheaper than a branch.
            if whole.constant is None:
                vectors = fetch(step, Edge.CLAMP)
            elif whole.constant >= ahead:
                vectors = fetch(clamp(step + (ahead - 1), whole), Edge.NONE)
            state = multiply(buffer, values[len(carried) * ahead :])
            if buffers == 1:
                kernel.barrier()
            return [*newer, *vectors, *state]

        def advance_all(number: Expr, values: Sequence[Value]) -> Sequence[Value]:
            for copy in range(ahead):
                values = advance(number * ahead + copy, values)
            return values

        first = fetch(self.last_step(steps), Edge.ZEROS)
        for tile in range(ahead - 1):
            first += fetch(index(tile), Edge.NONE)
        loop = kernel.rolled_loop if ahead > 1 else kernel.loop
        return loop(steps // ahead, [*first, *state], advance_all)[len(first) :]

    def result_width(self) -> int:
        return result_width(self.problem.job, self.problem.right.own)

    def _nests(self, row: Expr, column: Expr) -> tuple[Nest, Nest]:
        return (self.problem.left.own, self.row + row), (
            self.problem.right.own,
            self.column + column,
        )

    def residual(self) -> Expr | None:
        """A wide read of 16-bit elements in the epilogue, as many as the result has."""
        job, total, _, left, right, _ = self.problem
        parts = walk(without_totals(job.value, [total]))
        if self.result_width() == RESULT_WIDTH or any(
            isinstance(p, Guard | Checked) for p in parts
        ):
            return None
        written = {source_of(place) for place in job.places}
        for read in parts:
            if isinstance(read, FlatRead) and byte_size(read.type) == 2:
                is_large = read.free.issuperset(left.own + right.own)
                if is_large and source_of(read) not in written and is_wide(read, right.own, 8):
                    return read
        return None

    def read(self, part: Expr, row: Expr, column: Expr) -> Value:
        """A vector of some part of the epilogue, for `store`."""
        component = component_variable(self.result_width())
        at = _result_at(self.batch, *self._nests(row, column), component)
        return self.kernel.vector(substitute(part, at), component)

    def store(self, row: Expr, column: Expr, sums: Value, ready: Mapping[Expr, Value] = {}) -> None:
        """Finishes and stores a vector of sums, which starts at `column`."""
        vectors = {self.problem.total: sums, **ready}
        store_results(self.kernel, self.problem.job, self.batch, *self._nests(row, column), vectors)


def result_width(job: Job, columns: Sequence[Var]) -> int:
    """How many results to finish at once: 8 if that makes one wide store, else 4."""
    width = 2 * RESULT_WIDTH
    is_narrow = all(byte_size(place.type) * width <= WIDE_BYTES for place in job.places)
    return width if is_narrow and is_wide(job.places[0], columns, width) else RESULT_WIDTH


def has_long_epilogue(job: Job, total: Expr) -> bool:
    """Whether a result takes many instructions after `total`, as an activation function does."""
    parts = (part for value in job.values for part in walk(value) if isinstance(part, ScalarOp))
    return any(
        (part.data.name.startswith("math.") or part.data.name == "arith.divf")
        and total in walk(part)
        for part in parts
    )


Nest = tuple[Sequence[Var], Expr]
"""Nested variables, and a position among their steps that may be past the last."""


def _result_at(
    batch: Mapping[Var, Expr], rows: Nest, columns: Nest, component: Var
) -> dict[Var, Expr]:
    (row_vars, row), (column_vars, column) = rows, columns
    at = {**batch, **spread(clamp(row, count(row_vars)), row_vars)}
    inside = clamp_components(column + component, count(column_vars), component)
    return at | spread(inside, column_vars)


def store_results(
    kernel: KernelBuilder,
    job: Job,
    batch: Mapping[Var, Expr],
    rows: Nest,
    columns: Nest,
    vectors: Mapping[Expr, Value],
) -> None:
    """Stores the job's values, given `vectors` along the columns for some of their parts."""
    component = component_variable(next(iter(vectors.values())).type_as(VectorType).count)
    at = _result_at(batch, rows, columns, component)
    known = {part: as_expr(vector, component) for part, vector in vectors.items()}
    places = [substitute(place, at) for place in job.places]
    values = [substitute(value, at, known) for value in job.values]
    is_row, is_column = (
        less(rows[1], count(rows[0])),
        less(columns[1] + component, count(columns[0])),
    )
    kernel.store_all(places, values, all_of(is_row, is_column))


def _place_in_grid(kernel: KernelBuilder, grid: Sequence[Expr]) -> Sequence[Expr]:
    """This workgroup's batch, row and column.

    A large grid is walked in bands of rows, down the band first. The workgroups that run at one
    time then cover a square of the result, whose factors fit in the cache.
    """
    _, rows, columns = grid
    number = kernel.group(product(grid))
    if rows.constant == 1 or (columns.constant is not None and columns.constant <= 2 * _BAND):
        return delinearize(number, grid)
    batch, number = number // (rows * columns), number % (rows * columns)
    band, number = number // (columns * _BAND), number % (columns * _BAND)
    height = index(_BAND)
    if not is_multiple(rows, _BAND):
        height = clamp(height - 1, rows - band * _BAND) + 1
    row, column = band * _BAND + number % height, number // height
    return (
        batch,
        kernel.bind(kernel.evaluate(row), rows),
        kernel.bind(kernel.evaluate(column), columns),
    )


def tile_grid(problem: Contraction, rows: int, columns: int) -> list[Expr]:
    return [
        count(problem.batch),
        ceil_div(problem.left.size, rows),
        ceil_div(problem.right.size, columns),
    ]
