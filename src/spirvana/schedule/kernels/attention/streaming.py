"""Attention for the few queries of a generated token. A subgroup takes one query.

Such a kernel waits far longer than it computes, so it has short code and no barrier, and keys and
values go straight to registers. `across` lanes share a key, each with a 128-bit piece of it and of
its value. A subgroup of 32 lanes and a head of 64 `f16` so has 4 *slots* of 8 lanes:

    for each run of keys, of which a slot takes every fourth:
        start loading the slot's keys and values
        dots = query × keys, added over the slot's lanes by shuffles
        advance the slot's own running softmax
    scale the slots' sums to their common peak, and add them by shuffles

With `sharers`, a workgroup has one query, and that many subgroups take turns at its runs. They
leave their sums in workgroup memory, where the slots of the first one combine them in the same way.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from spirvana.ir import BF16, F16, F32, Value, VectorType, byte_size
from spirvana.schedule.expr.algebra import Expr, ceil_div, clamp, index, product
from spirvana.schedule.expr.job import WIDE_BYTES, component_variable, count, spread
from spirvana.schedule.expr.nodes import FlatRead, constant, substitute
from spirvana.schedule.expr.scalars import add_product, apply, compare, is_op, less, select
from spirvana.schedule.graph.contraction import Operand
from spirvana.schedule.kernels.attention.problem import Problem
from spirvana.schedule.kernels.attention.share import LEAST_SCORE, Share, share_grid
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr
from spirvana.schedule.kernels.matmul.staging import RESULT_WIDTH, clamp_components
from spirvana.schedule.kernels.reduction.team import Team
from spirvana.schedule.kernels.variants import Recipe


class StreamingAttention(NamedTuple):
    rows: int
    columns: int
    keys: int
    across: int
    sharers: int = 1


def piece_width(problem: Problem) -> int:
    """The elements of a key in 128 bits."""
    key = problem.key.value
    is_narrow = is_op(key, "arith.extf") and key.args[0].type in (F16, BF16)
    return WIDE_BYTES // byte_size(F16 if is_narrow else F32)


def launch(problem: Problem, tiling: StreamingAttention, subgroup: int) -> Recipe:
    def build(kernel: KernelBuilder) -> None:
        _Writer(kernel, problem, tiling, subgroup).write()

    groups = product(share_grid(problem, tiling.rows, tiling.columns))
    return Recipe("attention", groups, tiling.rows * tiling.sharers * subgroup, build, light=False)


class _Writer:
    def __init__(
        self, kernel: KernelBuilder, problem: Problem, tiling: StreamingAttention, lanes: int
    ) -> None:
        self.kernel = kernel
        self.problem = problem
        self.tiling = tiling
        self.share = Share(kernel, problem, tiling.rows, tiling.columns, tiling.keys)
        self.team = Team(kernel, lanes, adjacent=True)
        self.row, self.sharer = (
            self.team.number // tiling.sharers,
            self.team.number % tiling.sharers,
        )
        self.slots = lanes // tiling.across
        self.slot, self.lane = self.team.member // tiling.across, self.team.member % tiling.across
        self.width = piece_width(problem)
        self.component = component_variable(self.width)

    def _pieces(self, size: Expr) -> list[Expr]:
        """Where this lane's pieces of a key or a value start. The last may lie past the end."""
        firsts = range(0, size.constant or 0, self.tiling.across * self.width)
        return [self.lane * self.width + first for first in firsts]

    def _read(self, operand: Operand, line: Expr, is_value: bool = False) -> list[Expr]:
        """This lane's elements of a query, a key or a value. Past the end they repeat others."""
        kernel, elements = self.kernel, []
        size = operand.size if is_value else operand.depth.extent
        for start in self._pieces(size):
            along = clamp_components(start + self.component, size, self.component)
            own, depth = (along, line) if is_value else (line, along)
            at = self.share.batch | spread(own, operand.own) | {operand.depth: depth}
            vector = kernel.vector(substitute(operand.value, at), self.component)
            elements += [as_expr(kernel.extract(vector, i), None) for i in range(self.width)]
        return elements

    def _over_slots(self, combiner: str, part: Expr) -> Expr:
        return self.team.by_shuffles(combiner, part, self.slots, stride=self.tiling.across)

    def _dot(self, query: Sequence[Expr], key: Sequence[Expr], dot: Expr) -> Expr:
        """Adds the product to `dot`."""
        depth = self.problem.attention.depth.extent
        for number, start in enumerate(self._pieces(depth)):
            for i in range(self.width):
                at = number * self.width + i
                dot = select(less(start + i, depth), add_product(dot, (query[at], key[at])), dot)
        return self.team.by_shuffles("arith.addf", dot, self.tiling.across)

    def _step(self, query: Sequence[Expr], number: Expr, state: Sequence[Value]) -> list[Value]:
        """The state is the slot's peak, its weight, and this lane's totals."""
        problem, share = self.problem, self.share
        old_peak, *sums = (as_expr(value, None) for value in state)
        run = number * self.tiling.sharers + self.sharer
        first = share.start + run * self.tiling.keys + self.slot
        positions = [first + i for i in range(0, self.tiling.keys, self.slots)]
        lines = [clamp(position, share.end) for position in positions]
        keys = [self._read(problem.key, line) for line in lines]
        values = [self._read(problem.value, line, is_value=True) for line in lines]
        firsts = [first for line in keys + values for first in line[:: self.width]]
        zero = apply("arith.bitcast", [self.kernel.zero_after(firsts)], F32)
        scores = [
            share.score(self._dot(query, key, zero), self.row, position)
            for key, position in zip(keys, positions, strict=True)
        ]
        peak = reduce(lambda a, b: apply("arith.maxnumf", (a, b)), scores, old_peak)
        scale = problem.weight(old_peak, peak)
        sums = [apply("arith.mulf", (each, scale)) for each in sums]
        for position, score, value in zip(positions, scores, values, strict=True):
            weight = problem.weight(score, peak)
            sums[0] = apply("arith.addf", (sums[0], weight))
            # A weight of zero would not cancel an infinity that is read in place of a later value.
            sums[1:] = [
                select(less(position, share.end), add_product(total, (weight, element)), total)
                for total, element in zip(sums[1:], value, strict=True)
            ]
        return [*map(self.kernel.evaluate, (peak, *sums))]

    def write(self) -> None:
        kernel, problem, share, row = self.kernel, self.problem, self.share, self.row
        query = self._read(problem.query, clamp(share.row + row, problem.query.size))
        share.find_keys()
        columns = self._pieces(count(problem.columns))
        starts = [LEAST_SCORE, 0, *[0] * len(columns) * self.width]
        state = [kernel.evaluate(constant(start, F32)) for start in starts]
        steps = ceil_div(share.steps - self.sharer, self.tiling.sharers)
        state = [*kernel.rolled_loop(steps, state, lambda *step: self._step(query, *step))]
        own = self._combined([[as_expr(value, None) for value in state]])
        if self.tiling.sharers == 1:
            self._store(own, columns)
            return
        others = self._exchange(own)
        is_first = compare("eq", self.sharer, 0)
        kernel.branch(is_first, lambda: self._store(self._combined(others), columns))

    def _combined(self, states: Sequence[Sequence[Expr]]) -> list[Expr]:
        """One state for these, and for those of all other slots."""
        own_peak = reduce(lambda a, b: apply("arith.maxnumf", (a, b)), [s[0] for s in states])
        peak = self._over_slots("arith.maxnumf", own_peak)
        scales = [self.problem.weight(state[0], peak) for state in states]
        sums = []
        for terms in list(zip(*states, strict=True))[1:]:
            first, *rest = zip(terms, scales, strict=True)
            own = reduce(add_product, rest, apply("arith.mulf", first))
            sums.append(self._over_slots("arith.addf", own))
        return [peak, *sums]

    def _exchange(self, state: Sequence[Expr]) -> list[list[Expr]]:
        """Gives this slot's share of all the sharers' states, with empty ones past the last."""
        kernel, sharers, across = self.kernel, self.tiling.sharers, self.tiling.across
        shared = kernel.shared(len(state) * sharers * across, F32, "states")

        def places(sharer: Expr) -> list[Expr]:
            firsts = range(0, len(state) * sharers * across, sharers * across)
            return [FlatRead(F32, (sharer * across + self.lane + at,), shared) for at in firsts]

        kernel.store_all(places(self.sharer), state, compare("eq", self.slot, 0))
        kernel.barrier()
        empty = [constant(LEAST_SCORE, F32), *[constant(0, F32)] * (len(state) - 1)]
        states = []
        for sharer in (self.slot + first for first in range(0, sharers, self.slots)):
            pairs = zip(places(clamp(sharer, index(sharers))), empty, strict=True)
            states.append([select(less(sharer, sharers), *pair) for pair in pairs])
        return states

    def _store(self, state: Sequence[Expr], columns: Sequence[Expr]) -> None:
        kernel, problem, share, row = self.kernel, self.problem, self.share, self.row
        peak, weight, *totals = state

        def store() -> None:
            if problem.split:
                share.store_statistic(problem.split.peak, row, self.lane, peak)
                share.store_statistic(problem.split.weight, row, self.lane, weight)
            results = [t if problem.split else problem.normalized(t, weight) for t in totals]
            for first in range(0, len(results), RESULT_WIDTH):
                parts = [*map(kernel.evaluate, results[first : first + RESULT_WIDTH])]
                type_ = VectorType((RESULT_WIDTH,), F32)
                column = columns[first // self.width] + index(first % self.width)
                share.store(row, column, kernel.pure("vector.from_elements", parts, type_))

        kernel.branch(compare("eq", self.slot, 0), store)
