"""The main loop of a matrix product: tiles pass through registers into workgroup memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from spirvana.ir import Type, Value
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
from spirvana.schedule.expr.job import component_variable, count, spread, width_of
from spirvana.schedule.expr.nodes import constant, guard, substitute
from spirvana.schedule.expr.scalars import all_of, apply, less
from spirvana.schedule.graph.contraction import Contraction, Operand
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr, same_in_all_components

RESULT_WIDTH = 4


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
        batch, row, column = delinearize(kernel.group(product(grid)), grid)
        self.batch = spread(batch, problem.batch)
        self.row, self.column = row * rows, column * columns
        self.depth = substitute(problem.total.var.extent, self.batch)

    def _fetch(self, side: Side, piece: Piece, first: Expr, edge: Edge) -> Value:
        kernel, operand, depth = self.kernel, side.operand, first + piece.depth
        if edge is Edge.CLAMP:
            depth = clamp_components(depth, self.depth, side.component)
        # Rows past the edge repeat the last one, and their sums are dropped.
        own = clamp_components(side.start + piece.own, operand.size, side.component)
        at = self.batch | spread(own, operand.own) | {operand.depth: depth}
        value, zero = substitute(operand.value, at), constant(0, operand.value.type)

        def carried(expr: Expr) -> list[Value]:
            vector = [kernel.vector(expr, side.component)]
            return kernel.create("vector.bitcast", vector, [side.packed]) if side.packed else vector

        is_inside = (
            same_in_all_components(less(depth, self.depth)) if edge is Edge.ZEROS else all_of()
        )
        if side.component in is_inside.free:
            return carried(guard(is_inside, value, zero))[0]
        return kernel.branch(is_inside, lambda: carried(value), lambda: carried(zero))[0]

    def accumulate(
        self,
        sides: Sequence[Side],
        depth: int,
        buffers: int,
        state: Sequence[Value],
        multiply: Callable[[Expr, Sequence[Value]], Sequence[Value]],
    ) -> Sequence[Value]:
        """`multiply` advances the state by the tiles in one of the `buffers`.

        The next tiles load meanwhile. A second buffer saves one of the two barriers of a step.
        The last tile goes first, so that the loop never meets a ragged one.
        """
        kernel, steps = self.kernel, ceil_div(self.depth, depth)
        carried = [(side, piece) for side in sides for piece in side.pieces]
        whole = steps - 1

        def fetch(tile: Expr, edge: Edge) -> list[Value]:
            return [self._fetch(side, piece, tile * depth, edge) for side, piece in carried]

        def advance(step: Expr, values: Sequence[Value]) -> list[Value]:
            vectors, state = values[: len(carried)], values[len(carried) :]
            buffer = step % buffers
            for (side, piece), vector in zip(carried, vectors, strict=True):
                kernel.branch(piece.valid, partial(side.put, piece, vector, buffer))
            kernel.barrier()
            # Loading one tile too many is much cheaper than a branch.
            if whole.constant is None:
                vectors = fetch(step, Edge.CLAMP)
            elif whole.constant:
                vectors = fetch(clamp(step, whole), Edge.NONE)
            state = multiply(buffer, state)
            if buffers == 1:
                kernel.barrier()
            return [*vectors, *state]

        last = apply("arith.maxsi", (whole, index(0)))  # There may be no tile at all.
        if last.constant is None:
            last = kernel.bind(kernel.evaluate(last), steps + 1)
        return kernel.loop(steps, [*fetch(last, Edge.ZEROS), *state], advance)[len(carried) :]

    def store(self, row: Expr, column: Expr, sums: Value) -> None:
        """Finishes and stores the `RESULT_WIDTH` elements from `column` on."""
        job, total, _, left, right = self.problem
        component = component_variable(RESULT_WIDTH)
        row, column = self.row + row, self.column + column + component
        at = self.batch | spread(clamp(row, left.size), left.own)
        at |= spread(clamp_components(column, right.size, component), right.own)
        value = substitute(job.value, at, {total: as_expr(sums, component)})
        valid = all_of(less(row, left.size), less(column, right.size))
        self.kernel.store(substitute(job.place, at), value, valid)


def tile_grid(problem: Contraction, rows: int, columns: int) -> list[Expr]:
    return [
        count(problem.batch),
        ceil_div(problem.left.size, rows),
        ceil_div(problem.right.size, columns),
    ]
