"""The product in which one factor goes straight from the device's memory into matrices.

Workgroup memory is what limits `cooperative`. Here each subgroup has lines of its *own* along the
tile's longer side, which it loads as `fragments`, and only the other factor is *shared*. That
leaves room for two buffers of it, so a step has one barrier, and stores the next panel meanwhile:

    tile 256×128, depth 64, 8 subgroups of 32×128:
    for each step:
        for each chunk of depth 32:
            make 4 matrices of the own rows' vectors
            for each 16 columns:                      # a *turn*; 16 in a step
                load 2 matrices from this buffer, and add the 4 products of the turn before
                in the first turns, store the next panel in the other buffer
                from the second on, start to load the next rows, and the panel after the next
        barrier

The order matters. All subgroups keep pace, so a burst of loads holds up all their products, and a
late load is waited for by all. NVIDIA's GPUs also wait for all loads at once, so none may start
just before an earlier one is needed. A subgroup barrier after each turn holds the driver to this.

A driver with another layout of matrices runs the loop of `cooperative` instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import islice, product
from typing import NamedTuple

from spirvana import ir
from spirvana.ir import Value
from spirvana.schedule.expr.algebra import Expr, ceil_div, clamp, index, is_multiple
from spirvana.schedule.expr.job import WIDE_BYTES
from spirvana.schedule.expr.nodes import FlatRead
from spirvana.schedule.expr.scalars import all_of
from spirvana.schedule.graph.contraction import Contraction, Operand
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.matmul import fragments
from spirvana.schedule.kernels.matmul.cooperative import CooperativeTiling, Writer
from spirvana.schedule.kernels.matmul.drain import drain_units
from spirvana.schedule.kernels.matmul.fragments import CHUNK, SIDE, FragmentPanel
from spirvana.schedule.kernels.matmul.matrices import UNIT
from spirvana.schedule.kernels.matmul.staging import Edge, Piece, Side
from spirvana.target import MatrixShape

_STRIP = 4  # Matrices that are stored side by side, so that a row of results fills a cache line.
_STORES_IN_A_TURN = 2


class DirectTiling(NamedTuple):
    rows: int
    columns: int  # Twins have half of them each.
    depth: int
    subgroups: int
    loading_turns: int  # The turns over which a step's loads are spread.

    @property
    def owns_rows(self) -> bool:
        return self.rows >= self.columns

    @property
    def fallback(self) -> CooperativeTiling:
        """Its subgroups have the same blocks of sums."""
        down, across = (self.subgroups, 1) if self.owns_rows else (1, self.subgroups)
        return CooperativeTiling(self.rows, self.columns, SIDE, down, across, lags=False)

    def operands(self, problem: Contraction) -> tuple[list[Operand], list[Operand]]:
        """The own ones, and the shared ones."""
        lefts, rights = [problem.left], [each.right for each in problem.products]
        return (lefts, rights) if self.owns_rows else (rights, lefts)

    def panels(self, problem: Contraction) -> list[FragmentPanel]:
        """Of the shared operands, in the first buffer."""
        _, shared = self.operands(problem)
        lines, panels = min(self.rows, self.columns) // len(shared), list[FragmentPanel]()
        for operand in shared:
            first = index(sum(panel.units for panel in panels))
            panels.append(FragmentPanel(lines, self.depth, operand.runs_along_depth, first))
        return panels

    def memory(self, problem: Contraction, shape: MatrixShape) -> int:
        """In bytes."""
        buffers = 2 * sum(panel.units for panel in self.panels(problem))
        strip = min(_STRIP, self.fallback.block()[1] // SIDE)
        units = max(buffers, drain_units(shape, self.subgroups, strip))
        return max(units * WIDE_BYTES, self.fallback.memory(problem, shape))


class _Turn(NamedTuple):
    """Pairs of matrices: one for each 16 own lines, and one for the 16 shared lines `number`."""

    own: Sequence[Sequence[Value]]
    shared: Sequence[Value]
    number: int


class DirectWriter(Writer):
    def __init__(
        self, kernel: KernelBuilder, problem: Contraction, tiling: DirectTiling, shape: MatrixShape
    ) -> None:
        super().__init__(kernel, problem, tiling.fallback, shape, tiling.memory(problem, shape))
        self.direct = tiling
        self.chunks = range(tiling.depth // CHUNK)
        self.steps = ceil_div(self.tile.depth, tiling.depth)
        self.buffers = tiling.panels(problem)

        # For each matrix down or across the block: the number of its operand, and its first line.
        rows = [(0, first) for first in self.rows]
        columns = [(self.panels.index(panel) - 1, first) for panel, first in self.columns]
        left = rows, self.tile.row, self.matrices.left_type
        right = columns, self.tile.column, self.matrices.right_type
        own, shared = (left, right) if tiling.owns_rows else (right, left)
        self.own_lines, own_start, self.own_type = own
        self.shared_lines, shared_start, self.shared_type = shared

        own_operands, shared_operands = tiling.operands(self.problem)
        own_sides = [self.side(self.panels[0], operand, own_start) for operand in own_operands]
        self.own_pieces = [
            (own_sides[number], Piece(first + line, depth + chunk * CHUNK, all_of()))
            for chunk, (number, first) in product(self.chunks, self.own_lines)
            for line, depth in fragments.positions(self.matrices.lane)
        ]
        self.shared_pieces: list[tuple[Side, Piece]] = []
        for operand, panel in zip(shared_operands, self.buffers, strict=True):
            side = self.side(panel.plain, operand, shared_start)
            side = side._replace(put=partial(self._put, panel))
            self.shared_pieces += [(side, piece) for piece in side.pieces]

    def sums(self) -> Sequence[Value]:
        self.kernel.attributes["spirvana.ordered_reads"] = ir.UNIT
        is_direct = fragments.is_as_expected(self.matrices)
        return self.kernel.branch(is_direct, self._direct_sums, super().sums)

    def _in_buffer(self, panel: FragmentPanel, step: Expr) -> FragmentPanel:
        size = sum(each.units for each in self.buffers)
        return panel._replace(first=panel.first + step % 2 * size)

    def _put(self, panel: FragmentPanel, piece: Piece, vector: Value, step: Expr) -> None:
        place = FlatRead(UNIT, (self._in_buffer(panel, step).unit(piece),), self.matrices.shared)
        self.kernel.branch(piece.valid, partial(self.kernel.write, place, vector))

    def _fetch(self, side: Side, piece: Piece, number: Expr) -> Value:
        """Of the whole tile with this number. One past the last is never used."""
        depth = self.direct.depth
        if self.steps.constant in (None, 1):
            return self.tile.fetch(side, piece, number * depth, Edge.CLAMP)
        return self.tile.fetch(side, piece, clamp(number, self.steps - 1) * depth, Edge.NONE)

    def _add(self, sums: list[Value], turn: _Turn) -> None:
        for half, (number, own) in product((0, 1), enumerate(turn.own)):
            left, right, row, column = own[half], turn.shared[half], number, turn.number
            if not self.direct.owns_rows:
                left, right, row, column = right, left, column, row
            at = row * len(self.columns) + column
            sums[at] = self.matrices.multiply_add(left, right, sums[at])

    def _step(self, step: Expr, state: Sequence[Value]) -> list[Value]:
        """The state is this step's own vectors, the next step's shared ones, and the sums."""
        matrices, own_count = self.matrices, len(self.own_pieces)
        loads = [(*each, step) for each in self.own_pieces]
        loads += [(*each, step + 1) for each in self.shared_pieces]
        vectors = iter(state[:own_count])
        stores = zip(self.shared_pieces, state[own_count : len(loads)], strict=True)
        sums = list(state[len(loads) :])
        loaded: list[Value] = []
        turns: list[_Turn] = []
        for chunk in self.chunks:
            pairs = ([*islice(vectors, 2)] for _ in self.own_lines)
            own = [fragments.factors(matrices, lines, self.own_type) for lines in pairs]
            for number, (which, first) in enumerate(self.shared_lines):
                panel = self._in_buffer(self.buffers[which], step)
                shared = panel.factors(matrices, first, chunk, self.shared_type)
                if turns:
                    self._add(sums, turns[-1])
                for (side, piece), vector in islice(stores, _STORES_IN_A_TURN):
                    side.put(piece, vector, step + 1)
                due = -(-len(loads) * len(turns) // self.direct.loading_turns)
                loaded += [self._fetch(*each) for each in loads[len(loaded) : due]]
                matrices.subgroup_barrier()
                turns.append(_Turn(own, shared, number))
        assert len(loaded) == len(loads) and not any(stores), "a step has too few turns"
        self.kernel.barrier()
        self._add(sums, turns[-1])
        return [*loaded, *sums]

    def _direct_sums(self) -> Sequence[Value]:
        kernel, tile = self.kernel, self.tile
        # The last tile goes first, so that the loop never meets a ragged one.
        last = tile.last_step(self.steps) * self.direct.depth
        vectors = [tile.fetch(*each, last, Edge.ZEROS) for each in self.shared_pieces]
        state = [tile.fetch(*each, last, Edge.ZEROS) for each in self.own_pieces]
        state += [tile.fetch(*each, index(0), Edge.ZEROS) for each in self.shared_pieces]
        for (side, piece), vector in zip(self.shared_pieces, vectors, strict=True):
            side.put(piece, vector, index(0))
        kernel.barrier()
        # At the end of each trip the driver copies all that is being loaded, so two steps make one.
        copies = 2 if is_multiple(self.steps, 2) else 1

        def trip(number: Expr, values: Sequence[Value]) -> Sequence[Value]:
            for copy in range(copies):
                values = self._step(number * copies + copy, values)
            return values

        values = kernel.rolled_loop(self.steps // copies, [*state, *self.first_sums()], trip)
        return values[len(state) :]
