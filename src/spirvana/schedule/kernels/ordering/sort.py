"""The two kernels of a merge sort: one sorts tiles in workgroup memory, and one merges longer runs.

Both deal out a merge by the *merge path*. The first `d` records of the merge of `a` and `b` are
the first `i` of `a` and the first `d - i` of `b`, and `i` is found by bisection:

    a = 1 4 5 9    b = 2 3 7 8    d = 4   →   i = 2, as a[1] = 4 <= b[2] = 7 but a[2] = 5 > b[1] = 3

So each thread finds where its own stretch of the result begins, and merges from there in order.
Of equal keys, that of `a` comes first, which keeps the sort stable.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spirvana.ir import I32, I64, INDEX, Value
from spirvana.schedule.expr.algebra import Expr, ceil_div, clamp, index
from spirvana.schedule.expr.job import Job, count, spread
from spirvana.schedule.expr.nodes import FlatRead, constant, find, substitute
from spirvana.schedule.expr.ordering import MergedRuns, Sorted
from spirvana.schedule.expr.scalars import all_of, apply, compare, less, select, to_index
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr
from spirvana.schedule.kernels.variants import Recipe, Schedule, usual_threads
from spirvana.target import Target

Record = Sequence[Expr]

_LAST_WORD = 2**31 - 1  # What pads a tile. A real key of this value still comes first.


class _Runs(NamedTuple):
    """Two sorted runs, from `first` to `middle` and from there to `end`."""

    first: Expr
    middle: Expr
    end: Expr


def schedule_sort(job: Job, target: Target) -> Schedule:
    (node,) = find(job.roots, Sorted)
    tile = node.data
    rows = count([var for var in job.outer if var not in (node.position, node.word)])
    tiles = rows * ceil_div(node.var.extent, tile.size)
    # Short rows have small tiles, several of which share a workgroup.
    together = max(usual_threads(target) // 4 // tile.threads, 1)
    groups = ceil_div(tiles, together)

    def build(kernel: KernelBuilder) -> None:
        number = kernel.group(groups) * together + kernel.thread() // tile.threads
        writer = _Writer(kernel, job, node, clamp(number, tiles), less(number, tiles))
        if isinstance(node, MergedRuns):
            writer.merge_runs()
        else:
            writer.sort_tile()

    name = "merge" if isinstance(node, MergedRuns) else "sort"
    return [Recipe(name, groups, together * tile.threads, build, light=False)]


def _least(first: Expr, second: Expr) -> Expr:
    return apply("arith.minsi", (first, second))


def _precedes(first: Record, second: Record) -> Expr:
    """Whether one key is strictly less than another."""
    result = less(first[-1], second[-1])
    for a, b in reversed(list(zip(first[:-1], second[:-1], strict=True))):
        result = apply("arith.ori", (less(a, b), all_of(compare("eq", a, b), result)))
    return result


def _pick(condition: Expr, then: Record, otherwise: Record) -> list[Expr]:
    return [select(condition, *pair) for pair in zip(then, otherwise, strict=True)]


class _Writer:
    """One team's work on one tile. Workgroup memory has an array for each word of the records."""

    def __init__(
        self, kernel: KernelBuilder, job: Job, node: Sorted, number: Expr, is_tile: Expr
    ) -> None:
        self.kernel = kernel
        self.job = job
        self.node = node
        self.is_tile = is_tile
        self.tile = tile = node.data
        tiles = ceil_div(node.var.extent, tile.size)
        rows = [var for var in job.outer if var not in (node.position, node.word)]
        self.row, self.number = spread(number // tiles, rows), number % tiles
        self.member = kernel.thread() % tile.threads
        # A merge looks one record past the end of a run.
        self.base = kernel.thread() // tile.threads * (tile.size + 1)
        size = kernel.threads // tile.threads * (tile.size + 1)
        self.arrays = [kernel.shared(size, I32, f"word {i}") for i in range(len(node.record))]
        self.key_arrays = self.arrays[:-1]

    def _value(self, expr: Expr) -> Expr:
        """Keeps a position from being spelt out again in each expression that holds it."""
        return as_expr(self.kernel.evaluate(expr), None)

    def _source(self, position: Expr) -> list[Expr]:
        at = self.row | {self.node.var: clamp(position, self.node.var.extent)}
        return [substitute(word, at) for word in self.node.record]

    def _read(self, arrays: Sequence[Expr], position: Expr) -> list[Expr]:
        places = [FlatRead(I32, (self.base + position,), array) for array in arrays]
        return [as_expr(self.kernel.load(place), None) for place in places]

    def _write(self, position: Expr, record: Record) -> None:
        for array, word in zip(self.arrays, record, strict=True):
            self.kernel.write(
                FlatRead(I32, (self.base + position,), array), self.kernel.evaluate(word)
            )

    def _strided(self) -> list[Expr]:
        """The places that this thread loads and stores, each beside those of its neighbours."""
        return [self.member + first for first in range(0, self.tile.size, self.tile.threads)]

    def _load(self, source_of: Callable[[Expr], Expr], filled: Expr) -> None:
        last = constant(_LAST_WORD, I32)
        records = [
            [
                self._value(select(less(at, filled), word, last))
                for word in self._source(source_of(at))
            ]
            for at in self._strided()
        ]
        for at, record in zip(self._strided(), records, strict=True):
            self._write(at, record)
        is_first = compare("eq", self.member, 0)
        self.kernel.branch(
            is_first, lambda: self._write(index(self.tile.size), [last] * len(self.arrays))
        )
        self.kernel.barrier()

    def _store(self, first: Expr, filled: Expr) -> None:
        node, job = self.node, self.job
        length = node.position.args[0] if node.position in job.outer else index(1)
        for at in self._strided():
            if filled.constant is not None and less(at, filled).constant == 0:
                break
            places, values = [], []
            for number, word in enumerate(self._read(self.arrays, at)):
                loops = {node.position: first + at, node.word: index(number)}
                where = self.row | {var: loops[var] for var in job.outer if var in loops}
                places.append(substitute(job.place, where))
                values.append(substitute(job.value, where, {node: word}))
            is_kept = all_of(self.is_tile, less(at, filled), less(first + at, length))
            self.kernel.store_all(places, values, is_kept)

    def _path(self, runs: _Runs, rank: Expr, steps: Expr, key: Callable[[Expr], Record]) -> Expr:
        """Where the first run stands once `rank` records have been merged."""
        kernel, (first, middle, end) = self.kernel, runs

        def halve(_: Expr, bounds: Sequence[Value]) -> list[Value]:
            low, high = (as_expr(bound, None) for bound in bounds)
            trial = self._value(apply("arith.shrui", (low + high, index(1))))
            rival = self._value(apply("arith.maxsi", (middle + rank - 1 - trial + first, first)))
            is_taken = all_of(less(low, high), _not(_precedes(key(rival), key(trial))))
            nexts = select(is_taken, trial + 1, low), select(is_taken, high, trial)
            return [kernel.evaluate(bound) for bound in nexts]

        low = apply("arith.maxsi", (first, first + rank - (end - middle)))
        bounds = [kernel.evaluate(low), kernel.evaluate(_least(first + rank, middle))]
        return as_expr(kernel.loop(steps, bounds, halve)[0], None)

    def _merge(self, runs: _Runs, rank: Expr, steps: Expr) -> list[Value]:
        """This thread's stretch of the merge of two runs in workgroup memory, word after word."""

        def key(position: Expr) -> Record:
            return self._read(self.key_arrays, position)

        a = self._path(runs, rank, steps, key)
        b = self._value(runs.middle + rank - (a - runs.first))
        key_a, key_b = key(a), key(b)
        words: list[Value] = []
        for _ in range(self.tile.share):
            is_a_done = compare("sge", a, runs.middle)
            takes_b = all_of(
                less(b, runs.end), apply("arith.ori", (is_a_done, _precedes(key_b, key_a)))
            )
            taken = self._value(select(takes_b, b, a))
            record = [*_pick(takes_b, key_b, key_a), *self._read(self.arrays[-1:], taken)]
            words += map(self.kernel.evaluate, record)
            following = self._value(_least(taken + 1, index(self.tile.size)))
            a, b = map(self._value, _pick(takes_b, (a, following), (following, b)))
            new = key(following)
            key_a = [self._value(word) for word in _pick(takes_b, key_a, new)]
            key_b = [self._value(word) for word in _pick(takes_b, new, key_b)]
        return words

    def _put_back(self, words: Sequence[Value]) -> None:
        size = len(self.arrays)
        for i in range(self.tile.share):
            record = [as_expr(word, None) for word in words[i * size : (i + 1) * size]]
            self._write(self.member * self.tile.share + i, record)

    def _sort_share(self) -> None:
        """Exchanges only neighbours, which keeps equal keys in their order."""
        share = self.tile.share
        records = [self._read(self.arrays, self.member * share + i) for i in range(share)]
        for sweep in range(share):
            for i in range(sweep % 2, share - 1, 2):
                first, second = records[i : i + 2]
                swaps = _precedes(second[:-1], first[:-1])
                records[i] = [self._value(word) for word in _pick(swaps, second, first)]
                records[i + 1] = [self._value(word) for word in _pick(swaps, first, second)]
        self._put_back([self.kernel.evaluate(word) for record in records for word in record])
        self.kernel.barrier()

    def sort_tile(self) -> None:
        kernel, tile, kept = self.kernel, self.tile, self.node.run
        start = self.number * tile.size
        self._load(lambda at: start + at, self.node.var.extent - start)
        self._sort_share()

        def merge_pairs(level: Expr, _: Sequence[Value]) -> None:
            run = self._value(apply("arith.shli", (index(tile.share), level)))
            leader = apply("arith.andi", (self.member, apply("arith.shli", (index(-2), level))))
            first = self._value(leader * tile.share)
            rank = self._value(self.member * tile.share - first)
            steps = level + tile.share.bit_length()
            # Records past those that are kept can never come to the front, and are left unsorted.
            is_needed = all_of() if kept.constant == tile.size else less(rank, kept)
            runs = _Runs(first, first + run, first + run * 2)
            words = kernel.branch(
                is_needed,
                lambda: self._merge(runs, rank, steps),
                lambda: [kernel.number(_LAST_WORD, I32)] * (tile.share * len(self.arrays)),
            )
            kernel.barrier()
            self._put_back(words)
            kernel.barrier()

        kernel.rolled_loop(tile.threads.bit_length() - 1, (), merge_pairs)
        self._store(self.number * kept, kept)

    def merge_runs(self) -> None:
        kernel, size, run, length = self.kernel, self.tile.size, self.node.run, self.node.var.extent
        start = self.number * size
        first = self._value(start // (run * 2) * (run * 2))
        middle = self._value(first + _least(run, length - first))
        runs = _Runs(first, middle, self._value(middle + _least(run, length - middle)))
        filled = self._value(_least(runs.end - start, index(size)))
        ends = kernel.shared(2, INDEX, "path")
        steps = index(64) - to_index(apply("math.ctlz", [apply("arith.index_cast", [run], I64)]))

        def find_end() -> None:
            rank = self._value(start - first + self.member * filled)
            found = self._path(runs, rank, steps, lambda position: self._source(position)[:-1])
            kernel.write(FlatRead(INDEX, (self.member,), ends), kernel.evaluate(found))

        kernel.branch(less(self.member, 2), find_end)
        kernel.barrier()
        a, a_end = (as_expr(kernel.load(FlatRead(INDEX, (index(i),), ends)), None) for i in (0, 1))
        b, from_a = self._value(middle + start - a), self._value(a_end - a)
        self._load(lambda at: self._value(at + select(less(at, from_a), a, b - from_a)), filled)
        rank = self._value(_least(self.member * self.tile.share, filled))
        words = self._merge(_Runs(index(0), from_a, filled), rank, index(size.bit_length()))
        kernel.barrier()
        self._put_back(words)
        kernel.barrier()
        self._store(start, filled)


def _not(condition: Expr) -> Expr:
    return apply("arith.xori", (condition, constant(1, condition.type)))
