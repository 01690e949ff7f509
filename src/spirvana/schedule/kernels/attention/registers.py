"""Attention in which each thread keeps a block of scores and of results in registers.

It serves `f32`, devices without matrix units, and heads of any size. Threads form a grid: those in
one row of it share some queries, and deal out the keys of a run and the columns of the result.

    for each run of keys:
        scores  = score(queries × keysᵀ)              # by panels of the depth
        peak    = max(peak, the row's scores)         # through workgroup memory
        weights = exp(scores - peak)                  # also through workgroup memory
        totals  = totals × exp(old peak - peak) + weights × values
        weight  = weight × exp(old peak - peak) + Σ weights
    result = totals / weight
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from spirvana.ir import F32, Attribute, EnumAttr, Value, VectorType
from spirvana.schedule.expr.algebra import Expr, ceil_div, product
from spirvana.schedule.expr.job import component_variable
from spirvana.schedule.expr.nodes import FlatRead, constant
from spirvana.schedule.expr.scalars import apply
from spirvana.schedule.kernels.attention.problem import Problem
from spirvana.schedule.kernels.attention.share import LEAST_SCORE, Share, share_grid
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr
from spirvana.schedule.kernels.matmul.staging import Piece, pieces_of
from spirvana.schedule.kernels.variants import Recipe

WIDTH = 4
_VECTOR = VectorType((WIDTH,), F32)
_CONTRACT: dict[str, Attribute] = {"fastmath": EnumAttr("arith.fastmath", "contract")}


class RegisterAttention(NamedTuple):
    rows: int
    columns: int
    keys: int
    depth: int
    thread_rows: int
    threads_across: int

    @property
    def threads(self) -> int:
        return self.rows // self.thread_rows * self.threads_across

    @property
    def thread_floats(self) -> int:
        """The scores and results that one thread holds."""
        return self.thread_rows * (self.keys + self.columns) // self.threads_across

    def grids(self) -> _Grids:
        """The weights take the room of the queries and keys, once those are used up."""
        queries = _Grid(self.rows, self.depth, 0)
        keys = _Grid(self.keys, self.depth, queries.end)
        weights = _Grid(self.rows, self.keys, 0)
        values = _Grid(self.keys, self.columns, max(keys.end, weights.end))
        return _Grids(
            queries, keys, weights, values, _Grid(self.rows, self.threads_across, values.end)
        )

    @property
    def memory(self) -> int:
        return self.grids().parts.end * 4


class _Grid(NamedTuple):
    """Lines of floats in workgroup memory, each padded so that neighbours lie in other banks."""

    lines: int
    length: int
    first: int

    @property
    def end(self) -> int:
        return self.first + self.lines * (self.length + WIDTH)

    def offset(self, line: Expr, along: Expr | int) -> Expr:
        return line * (self.length + WIDTH) + along + self.first


class _Grids(NamedTuple):
    queries: _Grid
    keys: _Grid
    weights: _Grid
    values: _Grid
    parts: _Grid  # For each query, one number from each thread that shares it.


def launch(problem: Problem, tiling: RegisterAttention) -> Recipe:
    def build(kernel: KernelBuilder) -> None:
        _Writer(kernel, problem, tiling).write()

    groups = product(share_grid(problem, tiling.rows, tiling.columns))
    return Recipe("attention", groups, tiling.threads, build, light=False)


def _combined(name: str, values: Sequence[Expr]) -> Expr:
    return reduce(lambda a, b: apply(name, (a, b)), values)


class _Writer:
    def __init__(self, kernel: KernelBuilder, problem: Problem, tiling: RegisterAttention) -> None:
        self.kernel = kernel
        self.problem = problem
        self.tiling = tiling
        self.grids = tiling.grids()
        self.shared = kernel.shared(self.grids.parts.end, F32, "attention")
        self.share = Share(kernel, problem, tiling.rows, tiling.columns, tiling.keys)
        self.component = component_variable(WIDTH)
        self.thread = kernel.thread()
        across = tiling.threads_across
        y, self.x = self.thread // across, self.thread % across
        self.rows = [y + i for i in range(0, tiling.rows, tiling.threads // across)]
        self.keys = [self.x + j for j in range(0, tiling.keys, across)]
        self.columns = [self.x * WIDTH + j for j in range(0, tiling.columns, across * WIDTH)]

    def _place(self, grid: _Grid, line: Expr, along: Expr | int) -> Expr:
        return FlatRead(F32, (grid.offset(line, along),), self.shared)

    def _read(self, grid: _Grid, line: Expr, along: Expr | int) -> list[Value]:
        vector = self.kernel.load(self._place(grid, line, along), WIDTH)
        return [self.kernel.extract(vector, i) for i in range(WIDTH)]

    def _pieces(self, own: int, depth: int, runs_along_depth: bool) -> list[Piece]:
        lines, length = (own, depth) if runs_along_depth else (depth, own)
        pieces = []
        for line, vector, valid in pieces_of(self.kernel, self.thread, lines, length // WIDTH):
            along = vector * WIDTH + self.component
            pieces.append(
                Piece(line, along, valid) if runs_along_depth else Piece(along, line, valid)
            )
        return pieces

    def _put(self, grid: _Grid, line: Expr, along: Expr, valid: Expr, vector: Value) -> None:
        self.kernel.branch(
            valid, partial(self.kernel.write, self._place(grid, line, along), vector)
        )

    def _dots(self, first: Expr) -> list[Expr]:
        """This thread's products of queries and keys, row by row."""
        kernel, tiling, grids, problem = self.kernel, self.tiling, self.grids, self.problem
        query_pieces = self._pieces(tiling.rows, tiling.depth, problem.query.runs_along_depth)
        key_pieces = self._pieces(tiling.keys, tiling.depth, problem.key.runs_along_depth)

        def add_vectors(step: Expr, sums: Sequence[Value]) -> list[Value]:
            queries = [self._read(grids.queries, row, step * WIDTH) for row in self.rows]
            keys = [self._read(grids.keys, key, step * WIDTH) for key in self.keys]
            pairs = [(query, key) for query in queries for key in keys]
            for i in range(WIDTH):
                sums = [
                    kernel.create("math.fma", [query[i], key[i], total], [F32], _CONTRACT)[0]
                    for (query, key), total in zip(pairs, sums, strict=True)
                ]
            return list(sums)

        def add_panel(step: Expr, sums: Sequence[Value]) -> Sequence[Value]:
            queries = self.share.fetch_queries(query_pieces, step * tiling.depth)
            keys = self.share.fetch_keys(key_pieces, first, step * tiling.depth)
            kernel.barrier()
            for grid, pieces, vectors in (
                (grids.queries, query_pieces, queries),
                (grids.keys, key_pieces, keys),
            ):
                for piece, vector in zip(pieces, vectors, strict=True):
                    self._put(grid, piece.own, piece.depth, piece.valid, vector)
            kernel.barrier()
            return kernel.loop(tiling.depth // WIDTH, sums, add_vectors, unroll=True)

        zeros = [kernel.evaluate(constant(0, F32))] * (len(self.rows) * len(self.keys))
        panels = ceil_div(problem.attention.depth.extent, tiling.depth)
        if panels.constant is None or panels.constant == 0:
            kernel.barrier()  # There may be no panel, whose barrier ends the last run's reads.
        return [as_expr(total, None) for total in kernel.loop(panels, zeros, add_panel)]

    def _across_threads(self, name: str, parts: Sequence[Expr]) -> list[Expr]:
        """Combines a number for each query over the threads that share the query."""
        grid = self.grids.parts
        for row, part in zip(self.rows, parts, strict=True):
            self.kernel.write(self._place(grid, row, self.x), self.kernel.evaluate(part))
        self.kernel.barrier()
        totals = []
        for row in self.rows:
            found = [
                value for at in range(0, grid.length, WIDTH) for value in self._read(grid, row, at)
            ]
            totals.append(_combined(name, [as_expr(value, None) for value in found]))
        return totals

    def _add_values(self, totals: Sequence[Value]) -> Sequence[Value]:
        kernel, grids = self.kernel, self.grids

        def add_keys(step: Expr, totals: Sequence[Value]) -> Sequence[Value]:
            weights = [self._read(grids.weights, row, step * WIDTH) for row in self.rows]
            for i in range(WIDTH):
                places = [self._place(grids.values, step * WIDTH + i, at) for at in self.columns]
                values = [kernel.load(place, WIDTH) for place in places]
                splats = [kernel.pure("vector.broadcast", [each[i]], _VECTOR) for each in weights]
                pairs = [(splat, value) for splat in splats for value in values]
                totals = [
                    kernel.create("vector.fma", [*pair, total], [_VECTOR])[0]
                    for pair, total in zip(pairs, totals, strict=True)
                ]
            return totals

        return kernel.loop(self.tiling.keys // WIDTH, totals, add_keys, unroll=True)

    def _step(self, number: Expr, state: Sequence[Value]) -> list[Value]:
        """The state is each query's peak, this thread's part of its weight, and the totals."""
        kernel, tiling, share, grids = self.kernel, self.tiling, self.share, self.grids
        height, first = len(self.rows), share.start + number * tiling.keys
        old_peaks = [as_expr(value, None) for value in state[:height]]
        pieces = self._pieces(tiling.columns, tiling.keys, self.problem.value.runs_along_depth)
        values = share.fetch_values(pieces, first)
        dots = iter(self._dots(first))
        scores = [
            [share.score(next(dots), row, first + key) for key in self.keys] for row in self.rows
        ]
        for piece, vector in zip(pieces, values, strict=True):
            self._put(grids.values, piece.depth, piece.own, piece.valid, vector)
        highs = [
            _combined("arith.maxnumf", [*own, old])
            for own, old in zip(scores, old_peaks, strict=True)
        ]
        peaks = self._across_threads("arith.maxnumf", highs)

        sums, totals, vectors = [], [], iter(state[2 * height :])
        for i, row in enumerate(self.rows):
            weights = [self.problem.weight(score, peaks[i]) for score in scores[i]]
            for key, weight in zip(self.keys, weights, strict=True):
                kernel.write(self._place(grids.weights, row, key), kernel.evaluate(weight))
            scale = self.problem.weight(old_peaks[i], peaks[i])
            earlier = apply("arith.mulf", (as_expr(state[height + i], None), scale))
            sums.append(kernel.evaluate(_combined("arith.addf", [*weights, earlier])))
            for _ in self.columns:
                total = apply("arith.mulf", (as_expr(next(vectors), self.component), scale))
                totals.append(kernel.vector(total, self.component))
        kernel.barrier()
        return [*map(kernel.evaluate, peaks), *sums, *self._add_values(totals)]

    def write(self) -> None:
        kernel, share, problem, height = self.kernel, self.share, self.problem, len(self.rows)
        share.find_keys()
        zero = constant(0, F32)
        state = [kernel.evaluate(constant(LEAST_SCORE, F32))] * height
        state += [kernel.evaluate(zero)] * height
        state += [kernel.vector(zero, self.component)] * (height * len(self.columns))
        state = list(kernel.rolled_loop(share.steps, state, self._step))
        parts = [as_expr(value, None) for value in state[height : 2 * height]]
        weights, vectors = self._across_threads("arith.addf", parts), iter(state[2 * height :])
        for row, peak, weight in zip(self.rows, state, weights, strict=False):
            if problem.split:
                share.store_statistic(problem.split.peak, row, self.x, as_expr(peak, None))
                share.store_statistic(problem.split.weight, row, self.x, weight)
            for column in self.columns:
                total = as_expr(next(vectors), self.component)
                result = total if problem.split else problem.normalized(total, weight)
                share.store(row, column, kernel.vector(result, self.component))
