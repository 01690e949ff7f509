"""Attention on cooperative matrices.

Each subgroup keeps its queries as matrices, and the workgroup walks the keys in runs:

    for each run of keys:
        scores  = score(queries × keysᵀ)
        if some score is far above its row's `peak`:     # rare after the first run
            raise `peak` to the row's maximum, and scale `weight` and `totals` down to match
        weights = exp(scores - peak)
        totals += weights × values
        weight += weights × ones
    result = totals / weight

Vulkan does not say which thread holds which element of a matrix, only that matrices of one type
agree. So `peak` and `weight` are matrices that repeat one number along each row, and all steps but
one are elementwise or products. That one is the maximum of a row, which takes a trip through
workgroup memory. Any `peak` near the maximum gives the same quotient, so it is raised lazily.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects.spirv.enums import enum
from spirvana.ir import BF16, F16, F32, I1, I32, Value, VectorType
from spirvana.schedule.expr.algebra import Expr, index, is_multiple, product
from spirvana.schedule.expr.job import WIDE_BYTES, component_variable
from spirvana.schedule.expr.nodes import FlatRead, constant
from spirvana.schedule.expr.scalars import all_of, apply, compare, less, to_index
from spirvana.schedule.kernels.attention.problem import Problem
from spirvana.schedule.kernels.attention.share import LEAST_SCORE, Share, share_grid
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr
from spirvana.schedule.kernels.matmul.drain import Drain, drain_units
from spirvana.schedule.kernels.matmul.matrices import (
    SUMS_PER_UNIT,
    UNIT,
    Matrices,
    Panel,
    matrix_shapes,
    unit_width,
)
from spirvana.schedule.kernels.matmul.staging import Piece, has_long_epilogue, result_width
from spirvana.schedule.kernels.variants import Recipe
from spirvana.target import MatrixShape, Target

_HEADROOM = 5.5  # How far a score may pass `peak`. Its weight stays below 250, which f16 holds.
_SUMS = VectorType((SUMS_PER_UNIT,), F32)
# A NaN among the scores spoils its row by its own weight, so the peak may then be anything.
_ANY_PEAK = {"fastmath": ir.EnumAttr("arith.fastmath", "nnan,nsz")}
_POSITION_BITS = 0x4B000000  # The float 2²³, whose low bits can carry a small integer.


class MatrixAttention(NamedTuple):
    rows: int
    columns: int
    keys: int
    subgroups: int


class Layout(NamedTuple):
    """Where things lie in workgroup memory. The queries leave before the keys and values come."""

    queries: Panel
    keys: Panel
    values: Panel
    positions: int  # Of a matrix whose elements tell where they are.
    scratch: int  # Of a room for each subgroup: a strip of `f32`, and then one of weights.
    scratch_pitch: int
    scratch_units: int
    units: int


def matrix_shape(problem: Problem, target: Target) -> MatrixShape | None:
    attention = problem.attention
    if not attention.data.narrows_weights or attention.depth.extent.constant is None:
        return None
    if "GroupNonUniformVote" not in target.capabilities:
        return None
    for shape in matrix_shapes([attention.query, attention.key, attention.value], target):
        if shape.k % shape.n == 0 and shape.m <= (target.subgroup_size or 0):
            return shape
    return None


def _converts(shape: MatrixShape, target: Target) -> bool:
    """Whether a matrix of sums can become a factor without a trip through memory."""
    return shape.n == shape.k and "CooperativeMatrixConversionsNV" in target.capabilities


def padded_depth(problem: Problem, shape: MatrixShape) -> int:
    return -(-max(problem.attention.depth.extent.constant or 0, 1) // shape.k) * shape.k


def layout(problem: Problem, tiling: MatrixAttention, shape: MatrixShape, target: Target) -> Layout:
    depth, width = padded_depth(problem, shape), unit_width(shape)
    queries = Panel(tiling.rows, depth, problem.query.runs_along_depth, width)
    keys = Panel(tiling.keys, depth, problem.key.runs_along_depth, width)
    values = Panel(tiling.columns, tiling.keys, problem.value.runs_along_depth, width, keys.units)
    pitch = shape.k // SUMS_PER_UNIT + 1
    room = shape.m * pitch
    if not _converts(shape, target):
        room += Panel(shape.m, shape.k, True, width).units
    scratch = keys.units + values.units
    positions = max(queries.units, scratch + tiling.subgroups * room)
    units = positions + shape.m * shape.n // SUMS_PER_UNIT
    units = max(units, drain_units(shape, tiling.subgroups, 1))
    return Layout(queries, keys, values, positions, scratch, pitch, room, units)


def memory(problem: Problem, tiling: MatrixAttention, shape: MatrixShape, target: Target) -> int:
    return layout(problem, tiling, shape, target).units * WIDE_BYTES


def launch(problem: Problem, tiling: MatrixAttention, shape: MatrixShape, subgroup: int) -> Recipe:
    def build(kernel: KernelBuilder) -> None:
        _Writer(kernel, problem, tiling, shape).write()

    groups = product(share_grid(problem, tiling.rows, tiling.columns))
    return Recipe("attention", groups, tiling.subgroups * subgroup, build, light=False)


class _Running(NamedTuple):
    """The softmax so far, for as many queries as one matrix has rows."""

    peak: Value
    weight: Value
    totals: Sequence[Value]

    def flat(self) -> list[Value]:
        return [self.peak, self.weight, *self.totals]

    @staticmethod
    def of(values: Sequence[Value]) -> _Running:
        return _Running(values[0], values[1], values[2:])


def _in_groups(values: Sequence[Value], groups: int) -> list[Sequence[Value]]:
    size = len(values) // groups
    return [values[first : first + size] for first in range(0, len(values), size)]


def _greatest(values: Sequence[Expr]) -> Expr:
    return reduce(lambda a, b: apply("arith.maxnumf", (a, b), attributes=_ANY_PEAK), values)


class _Writer:
    def __init__(
        self, kernel: KernelBuilder, problem: Problem, tiling: MatrixAttention, shape: MatrixShape
    ) -> None:
        self.kernel = kernel
        self.problem = problem
        self.tiling = tiling
        self.shape = shape
        self.layout = layout(problem, tiling, shape, kernel.target)
        self.matrices = matrices = Matrices(kernel, shape, self.layout.units)
        self.share = Share(kernel, problem, tiling.rows, tiling.columns, tiling.keys)
        height = tiling.rows // tiling.subgroups
        self.rows = [matrices.subgroup * height + i for i in range(0, height, shape.m)]
        self.components = shape.m * shape.n // matrices.lanes
        self.scratch = matrices.subgroup * self.layout.scratch_units + self.layout.scratch
        self.zeros = matrices.constant(constant(0, F32), matrices.sum_type)

    def _elements(self, matrix: Value) -> list[Expr]:
        """This thread's part of a matrix of sums."""
        parts = []
        for number in range(self.components):
            operands = [matrix, self.kernel.number(number)]
            parts.append(as_expr(self.matrices.op("extract_thread_local", operands, F32), None))
        return parts

    def _matrix(self, elements: Sequence[Expr]) -> Value:
        """Should a driver give a thread more than its share of elements, they show as NaN."""
        matrix = self.matrices.constant(constant(math.nan, F32), self.matrices.sum_type)
        for number, element in enumerate(elements):
            operands = [self.kernel.evaluate(element), matrix, self.kernel.number(number)]
            matrix = self.matrices.op("insert_thread_local", operands, matrix.type)
        return matrix

    def _unit(self, position: Expr) -> Expr:
        return FlatRead(UNIT, (position,), self.matrices.shared)

    def _bitcast(self, vector: Value, type_: VectorType) -> Value:
        return self.kernel.create("vector.bitcast", [vector], [type_])[0]

    def _read_sums(self, first: Expr, units: int) -> list[Expr]:
        vectors = [self.kernel.load(self._unit(first + i)) for i in range(units)]
        return [
            as_expr(self.kernel.extract(self._bitcast(vector, _SUMS), i), None)
            for vector in vectors
            for i in range(SUMS_PER_UNIT)
        ]

    def _write_positions(self) -> None:
        kernel, units = self.kernel, self.shape.m * self.shape.n // SUMS_PER_UNIT
        component = component_variable(SUMS_PER_UNIT)
        for first in range(0, units, kernel.threads):
            unit = self.matrices.thread + first
            bits = apply("arith.index_cast", [unit * SUMS_PER_UNIT + component], I32)
            vector = kernel.vector(
                apply("arith.ori", (bits, constant(_POSITION_BITS, I32))), component
            )
            kernel.store(
                self._unit(unit + self.layout.positions), as_expr(vector, None), less(unit, units)
            )

    def _positions(self) -> list[tuple[Expr, Expr]]:
        """The row and column of each element that this thread holds of a matrix of sums."""
        kernel, matrices, (m, n, *_) = self.kernel, self.matrices, self.shape
        start, pitch = index(self.layout.positions), n // SUMS_PER_UNIT
        table = matrices.load(matrices.shared, start, pitch, matrices.sum_type, by_columns=False)
        positions = []
        for element in self._elements(table):
            bits = apply("arith.bitcast", [element], I32)
            number = to_index(apply("arith.andi", (bits, constant(m * n - 1, I32))))
            position = kernel.bind(kernel.evaluate(number), m * n)
            positions.append((position // n, position % n))
        return positions

    def _put(self, panel: Panel, pieces: Sequence[Piece], units: Sequence[Value]) -> None:
        for piece, unit in zip(pieces, units, strict=True):
            self.kernel.branch(piece.valid, lambda: self.matrices.put(panel, piece, unit))  # noqa: B023

    def _dots(self, queries: Sequence[Sequence[Value]]) -> list[list[Value]]:
        """The queries' products with the keys in workgroup memory, by row and column."""
        (_, n, k, *_), columns = self.shape, self.tiling.keys // self.shape.n
        dots = [[self.zeros] * columns for _ in self.rows]
        for step in range(len(queries[0])):
            for j in range(columns):
                keys = self.matrices.right(self.layout.keys, j * n, step * k)
                for i, row in enumerate(dots):
                    row[j] = self.matrices.multiply_add(queries[i][step], keys, row[j])
        return dots

    def _scores(
        self, dots: Sequence[Sequence[Value]], first: Expr, inner_keys: tuple[Expr, Expr]
    ) -> list[list[list[Expr]]]:
        """This thread's scores by row, column and component. Only edges pay for comparisons."""
        kernel, share, attention = self.kernel, self.share, self.problem.attention
        elements = [[self._elements(matrix) for matrix in row] for row in dots]

        def scores(is_inner: bool) -> list[Value]:
            positions = [(index(0), index(0))] * self.components
            places = {attention.var, *self.problem.rows}
            if not is_inner or not places.isdisjoint(share.visibility.inner_score.free):
                positions = self._positions()
            return [
                kernel.evaluate(
                    share.score(dot, top + row, first + j * self.shape.n + key, is_inner)
                )
                for top, matrices in zip(self.rows, elements, strict=True)
                for j, matrix in enumerate(matrices)
                for dot, (row, key) in zip(matrix, positions, strict=True)
            ]

        low, high = inner_keys
        is_inner = all_of(
            compare("sle", low, first), compare("sle", first + self.tiling.keys, high)
        )
        if (
            low.constant == 0
            and high is attention.var.extent
            and is_multiple(high, self.tiling.keys)
        ):
            is_inner = all_of()
        values = kernel.branch(is_inner, lambda: scores(True), lambda: scores(False))
        return [
            [[as_expr(score, None) for score in matrix] for matrix in _in_groups(row, len(dots[0]))]
            for row in _in_groups(values, len(dots))
        ]

    def _row_maxima(self, matrix: Value) -> Value:
        """The matrix that has each row's greatest element all along that row."""
        kernel, matrices, pitch = self.kernel, self.matrices, self.layout.scratch_pitch
        units = self.shape.n // SUMS_PER_UNIT

        def replace_row() -> None:
            first = self.scratch + matrices.lane * pitch
            peak = _greatest(self._read_sums(first, units))
            unit = self._bitcast(kernel.vector(peak, component_variable(SUMS_PER_UNIT)), UNIT)
            for i in range(units):
                kernel.write(self._unit(first + i), unit)

        matrices.store(matrix, matrices.shared, self.scratch, pitch)
        matrices.subgroup_barrier()
        kernel.branch(less(matrices.lane, self.shape.m), replace_row)
        matrices.subgroup_barrier()
        maxima = matrices.load(matrices.shared, self.scratch, pitch, matrices.sum_type, False)
        matrices.subgroup_barrier()
        return maxima

    def _with_room_for(self, scores: Sequence[Sequence[Expr]], running: _Running) -> _Running:
        """The same softmax, about a `peak` that none of these scores is far above."""
        kernel, peaks = self.kernel, self._elements(running.peak)
        highs = [_greatest(column) for column in zip(*scores, strict=True)]
        excess = _greatest([apply("arith.subf", pair) for pair in zip(highs, peaks, strict=True)])
        is_high = compare("ogt", excess, constant(_HEADROOM / self.problem.scale, F32))
        scope: dict[str, ir.Attribute] = {"execution_scope": enum("Scope", "Subgroup")}
        (vote,) = kernel.create("spirv.GroupNonUniformAny", [kernel.evaluate(is_high)], [I1], scope)

        def rescaled() -> list[Value]:
            own = [_greatest(pair) for pair in zip(highs, peaks, strict=True)]
            peak = self._row_maxima(self._matrix(own))
            scale = self._matrix(list(map(self.problem.weight, peaks, self._elements(peak))))
            sums = [running.weight, *running.totals]
            return [peak, *(self.matrices.elementwise("mulf", [each, scale]) for each in sums)]

        return _Running.of(kernel.branch(as_expr(vote, None), rescaled, running.flat))

    def _as_factor(self, strip: Sequence[Value]) -> Value:
        """Rounds weights, which are matrices of sums side by side, to one left factor."""
        kernel, matrices, (m, n, k, *_) = self.kernel, self.matrices, self.shape
        if _converts(self.shape, kernel.target):
            # MLIR's one name for a conversion between float matrices is `extf`.
            return matrices.elementwise("extf", strip, matrices.left_type)
        pitch, width = self.layout.scratch_pitch, unit_width(self.shape)
        for j, matrix in enumerate(strip):
            matrices.store(matrix, matrices.shared, self.scratch + j * n // SUMS_PER_UNIT, pitch)
        matrices.subgroup_barrier()
        panel = Panel(m, k, True, width, self.scratch + m * pitch)
        narrow = VectorType((width,), BF16 if self.shape.a == "bf16" else F16)

        def round_unit(number: Expr) -> None:
            row, key = number // panel.line_units, number % panel.line_units * width
            first = self.scratch + row * pitch + key // SUMS_PER_UNIT
            wide = self._read_sums(first, width // SUMS_PER_UNIT)
            parts = [
                kernel.evaluate(apply("arith.truncf", [each], narrow.element)) for each in wide
            ]
            vector = kernel.pure("vector.from_elements", parts, narrow)
            kernel.write(self._unit(panel.unit(row, key)), self._bitcast(vector, UNIT))

        units = m * panel.line_units
        for number in (matrices.lane + first for first in range(0, units, matrices.lanes)):
            kernel.branch(less(number, units), lambda: round_unit(number))  # noqa: B023
        matrices.subgroup_barrier()
        factor = matrices.left(panel, 0, 0)
        matrices.subgroup_barrier()
        return factor

    def _weights(self, scores: Sequence[Sequence[Expr]], peak: Value) -> list[Value]:
        peaks = self._elements(peak)
        sums = [self._matrix(list(map(self.problem.weight, each, peaks))) for each in scores]
        strips = _in_groups(sums, self.tiling.keys // self.shape.k)
        return [self._as_factor(strip) for strip in strips]

    def _add_values(
        self, weights: Sequence[Sequence[Value]], running: Sequence[_Running]
    ) -> list[_Running]:
        """The sum of the weights is their product with one more column of values: all ones."""
        matrices, (_, n, k, *_) = self.matrices, self.shape
        ones = matrices.factor_of(1, matrices.right_type)
        sums = [[each.weight, *each.totals] for each in running]
        for step in range(len(weights[0])):
            for j in range(len(sums[0])):
                values = matrices.right(self.layout.values, (j - 1) * n, step * k) if j else ones
                for i, row in enumerate(sums):
                    row[j] = matrices.multiply_add(weights[i][step], values, row[j])
        return [
            _Running(each.peak, row[0], row[1:]) for each, row in zip(running, sums, strict=True)
        ]

    def write(self) -> None:
        kernel, matrices, share, layout = self.kernel, self.matrices, self.share, self.layout
        query_pieces, key_pieces, value_pieces = (
            panel.pieces(kernel, matrices.thread) for panel in layout[:3]
        )
        query_units = share.fetch_queries(query_pieces, index(0), UNIT)
        share.find_keys()
        first_keys = share.fetch_keys(key_pieces, share.start, index(0), UNIT)
        inner_keys = share.inner_keys()
        self._write_positions()
        self._put(layout.queries, query_pieces, query_units)
        kernel.barrier()
        depths = range(0, layout.queries.depth, self.shape.k)
        queries = [[matrices.left(layout.queries, row, at) for at in depths] for row in self.rows]
        kernel.barrier()

        def step(number: Expr, carried: Sequence[Value]) -> list[Value]:
            """The values load while the keys are in use, and the next keys the other way round."""
            key_units, state = carried[: len(key_pieces)], carried[len(key_pieces) :]
            first = share.start + number * self.tiling.keys
            value_units = share.fetch_values(value_pieces, first, UNIT)
            self._put(layout.keys, key_pieces, key_units)
            kernel.barrier()
            scores = self._scores(self._dots(queries), first, inner_keys)
            running = [
                self._with_room_for(own, _Running.of(values))
                for own, values in zip(scores, _in_groups(state, len(self.rows)), strict=True)
            ]
            self._put(layout.values, value_pieces, value_units)
            key_units = share.fetch_keys(key_pieces, first + self.tiling.keys, index(0), UNIT)
            kernel.barrier()
            weights = [
                self._weights(own, each.peak) for own, each in zip(scores, running, strict=True)
            ]
            running = self._add_values(weights, running)
            return [*key_units, *(value for each in running for value in each.flat())]

        peak = matrices.constant(constant(LEAST_SCORE, F32), matrices.sum_type)
        start = _Running(peak, self.zeros, [self.zeros] * (self.tiling.columns // self.shape.n))
        state = kernel.rolled_loop(share.steps, [*first_keys, *start.flat() * len(self.rows)], step)
        self._finish(
            [_Running.of(each) for each in _in_groups(state[len(key_pieces) :], len(self.rows))]
        )

    def _finish(self, running: Sequence[_Running]) -> None:
        problem, share, top = self.problem, self.share, self.rows[0]

        def store(row: Expr, column: Expr, results: Sequence[Value], _: Expr) -> None:
            share.store(top + row, column, results[0])

        results = [each.totals if problem.split else self._normalized(each) for each in running]
        if problem.split:
            positions = self._positions()
            for first, each in zip(self.rows, running, strict=True):
                for place, matrix in (
                    (problem.split.peak, each.peak),
                    (problem.split.weight, each.weight),
                ):
                    for (row, column), value in zip(positions, self._elements(matrix), strict=True):
                        share.store_statistic(place, first + row, column, value)
        width = result_width(problem.job, problem.columns)
        is_long = has_long_epilogue(problem.job, problem.attention)
        Drain(self.matrices, results, width).run(store, is_long)

    def _normalized(self, running: _Running) -> list[Value]:
        weights = self._elements(running.weight)
        return [
            self._matrix(list(map(self.problem.normalized, self._elements(total), weights)))
            for total in running.totals
        ]
