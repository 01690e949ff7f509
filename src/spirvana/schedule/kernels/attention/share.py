"""What one workgroup does of an attention: which queries and columns, and which keys."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

from spirvana.ir import F32, I32, Type, Value
from spirvana.schedule.expr.algebra import Expr, Var, ceil_div, clamp, delinearize, index, product
from spirvana.schedule.expr.combiners import identity
from spirvana.schedule.expr.job import component_of, count, spread
from spirvana.schedule.expr.nodes import Reduce, constant, guard, substitute
from spirvana.schedule.expr.scalars import all_of, apply, compare, less, select, to_index
from spirvana.schedule.graph.contraction import Operand
from spirvana.schedule.kernels.attention.problem import Problem
from spirvana.schedule.kernels.attention.visibility import visibility
from spirvana.schedule.kernels.builder import KernelBuilder
from spirvana.schedule.kernels.matmul.staging import Piece, store_results
from spirvana.schedule.kernels.reduction.team import Team

LEAST_SCORE = -3.4028234663852886e38
"""Where the running maximum starts. From -∞, a masked score would give `exp(-∞ + ∞)`."""


def share_grid(problem: Problem, rows: int, columns: int) -> list[Expr]:
    return [
        count(problem.batch),
        ceil_div(count(problem.rows), rows),
        ceil_div(count(problem.columns), columns),
    ]


def _least(*values: Expr) -> Expr:
    return reduce(lambda a, b: apply("arith.minsi", (a, b)), values)


def _greatest(*values: Expr) -> Expr:
    return reduce(lambda a, b: apply("arith.maxsi", (a, b)), values)


class Share:
    """The workgroup takes `steps` runs of `keys` keys, from the key `start` on.

    None of its queries sees a key from `end` on.
    """

    def __init__(
        self, kernel: KernelBuilder, problem: Problem, rows: int, columns: int, keys: int
    ) -> None:
        self.kernel = kernel
        self.problem = problem
        self.rows = rows
        self.keys = keys
        attention = problem.attention
        self.visibility = visibility(attention.score, attention.var)
        grid = share_grid(problem, rows, columns)
        number = kernel.group(product(grid))
        if self.visibility.ends:
            # Under a causal mask the last queries take longest, so they start first.
            from_last, batch, column = delinearize(number, [grid[1], grid[0], grid[2]])
            row = self._bound(grid[1] - 1 - from_last, grid[1])
        else:
            batch, row, column = delinearize(number, grid)
        self.batch = spread(batch, problem.batch)
        self.row, self.column = row * rows, column * columns
        self.start = self.steps = index(0)
        self.end = attention.var.extent

    def _bound(self, value: Expr, extent: Expr) -> Expr:
        if value.constant is not None:
            return value
        return self.kernel.bind(self.kernel.evaluate(value), extent)

    def _query_at(self, row: Expr) -> dict[Var, Expr]:
        rows = self.problem.rows
        return self.batch | spread(clamp(self.row + row, count(rows)), rows)

    def _rises_with_row(self) -> bool:
        """Whether no limit on the keys falls from one query to the next, as with a causal mask."""
        row, *others = self.problem.rows
        limits = self.visibility.firsts + self.visibility.ends
        return not others and all(row not in e.free or row not in (e - row).free for e in limits)

    def _over_queries(self, combiner: str, limit: Expr) -> Expr:
        """The least or greatest of a limit on the keys, over this workgroup's queries."""
        kernel, keys = self.kernel, self.problem.attention.var.extent
        if not limit.free:
            return limit
        if limit.free.isdisjoint(self.problem.rows):
            return self._bound(substitute(limit, self.batch), keys + 1)
        if self.rows == 1 or self._rises_with_row():
            # A driver sees that all threads get this alike, and keeps the loop's code plain.
            row = index(0 if combiner == "arith.minsi" else self.rows - 1)
            return self._bound(substitute(limit, self._query_at(row)), keys + 1)
        team = Team(kernel, kernel.threads, adjacent=True)
        firsts = range(0, self.rows, kernel.threads)
        rows = [clamp(team.member + first, index(self.rows)) for first in firsts]
        own = [substitute(limit, self._query_at(row)) for row in rows]
        part = apply("arith.index_cast", [reduce(lambda a, b: apply(combiner, (a, b)), own)], I32)
        total = Reduce(I32, (self.problem.attention.var, identity(combiner, I32), part), combiner)
        return self._bound(to_index(team.combine(total, part)), keys + 1)

    def _limits(self) -> tuple[Expr, Expr]:
        """The first key that a query sees, and the end of those that it sees."""
        keys, zero = self.problem.attention.var.extent, index(0)
        first = _least(_greatest(zero, *self.visibility.firsts), keys)
        end = _greatest(_least(keys, *self.visibility.ends), zero)
        if not self.visibility.firsts:
            first = zero
        return first, end if self.visibility.ends else keys

    def find_keys(self) -> None:
        """All threads must come here."""
        runs = ceil_div(self.problem.attention.var.extent, self.keys) + 1
        first, end = self._limits()
        first, end = (
            self._over_queries("arith.minsi", first),
            self._over_queries("arith.maxsi", end),
        )
        is_limited = bool(self.visibility.firsts or self.visibility.ends)
        self.end = self._bound(end, self.end + 1) if is_limited else end
        first_run, end_run = first // self.keys, ceil_div(self.end, self.keys)
        if self.problem.split:
            part = self.problem.split.part
            stretch = ceil_div(_greatest(end_run - first_run, index(0)), part.extent)
            first_run = _least(first_run + self.batch[part] * stretch, end_run)
            end_run = _least(first_run + stretch, end_run)
            self.end = self._bound(_least(self.end, end_run * self.keys), runs * self.keys)
        self.start = self._bound(first_run, runs) * self.keys
        self.steps = self._bound(_greatest(end_run - first_run, index(0)), runs)

    def inner_keys(self) -> tuple[Expr, Expr]:
        """The range of the keys that pass the comparisons of all queries. All threads must ask."""
        first, end = self._limits()
        return self._over_queries("arith.maxsi", first), self._over_queries("arith.minsi", end)

    def score(self, dot: Expr, row: Expr, key: Expr, is_inner: bool = False) -> Expr:
        attention = self.problem.attention
        at = self._query_at(row) | {attention.dot: dot}
        if is_inner:
            return substitute(self.visibility.inner_score, at | {attention.var: key})
        score = substitute(attention.score, at | {attention.var: clamp(key, attention.var.extent)})
        return select(less(key, self.end), score, constant(-math.inf, F32))

    def _fetch(
        self, operand: Operand, own: Expr, depth: Expr, is_inside: Expr, packed: Type | None
    ) -> Value:
        """A vector of a factor, or zeros. `packed` is the type in which it then waits."""
        kernel, component = self.kernel, component_of(own) or component_of(depth)
        at = self.batch | spread(own, operand.own) | {operand.depth: depth}
        value = substitute(operand.value.args[0] if packed else operand.value, at)
        return kernel.carry(guard(is_inside, value, constant(0, value.type)), component, packed)

    def fetch_queries(
        self, pieces: Sequence[Piece], depth: Expr, packed: Type | None = None
    ) -> list[Value]:
        query = self.problem.query
        vectors = []
        for piece in pieces:
            row, at = self.row + piece.own, depth + piece.depth
            is_inside = all_of(less(row, query.size), less(at, query.depth.extent))
            vectors.append(self._fetch(query, row, at, is_inside, packed))
        return vectors

    def fetch_keys(
        self, pieces: Sequence[Piece], first: Expr, depth: Expr, packed: Type | None = None
    ) -> list[Value]:
        """Keys past `end` come too where that keeps a vector whole. Their scores are masked."""
        key = self.problem.key
        vectors = []
        for piece in pieces:
            own, at = first + piece.own, depth + piece.depth
            is_wanted = less(own, self.end)
            if component_of(own):
                is_wanted = all_of(less(first, self.end), less(own, key.size))
            is_inside = all_of(is_wanted, less(at, key.depth.extent))
            vectors.append(self._fetch(key, own, at, is_inside, packed))
        return vectors

    def fetch_values(
        self, pieces: Sequence[Piece], first: Expr, packed: Type | None = None
    ) -> list[Value]:
        """Those past `end` are zeros, since a weight of zero would not cancel a NaN."""
        value = self.problem.value
        vectors = []
        for piece in pieces:
            column, key = self.column + piece.own, first + piece.depth
            is_inside = all_of(less(key, self.end), less(column, value.size))
            vectors.append(self._fetch(value, column, key, is_inside, packed))
        return vectors

    def store(self, row: Expr, column: Expr, results: Value) -> None:
        problem = self.problem
        rows, columns = (problem.rows, self.row + row), (problem.columns, self.column + column)
        vectors: dict[Expr, Value] = {problem.attention: results}
        store_results(self.kernel, problem.job, self.batch, rows, columns, vectors)

    def store_statistic(self, place: Expr, row: Expr, column: Expr, value: Expr) -> None:
        """Stores one number for each query. The thread that holds its first column does."""
        is_query = less(self.row + row, count(self.problem.rows))
        is_first = compare("eq", self.column + column, 0)
        self.kernel.store(substitute(place, self._query_at(row)), value, all_of(is_query, is_first))
