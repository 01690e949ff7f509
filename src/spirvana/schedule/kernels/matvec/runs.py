"""A thread's share of a row: a run of steps whose weights fill whole 128-bit loads.

Each step of a run is written out with its own constant position. Tests such as "even or odd
nibble" then fold, and reads whose offsets differ by constants are seen to be one vector.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from spirvana import ir
from spirvana.ir import BF16, F16, F32, I8, I16, I32, VectorType, byte_size
from spirvana.schedule.expr.algebra import Expr, Var, is_multiple, variable
from spirvana.schedule.expr.job import WIDE_BYTES, has_wide_access
from spirvana.schedule.expr.nodes import (
    FlatRead,
    accumulator,
    rewrite,
    substitute,
    unconditional_reads,
)
from spirvana.schedule.expr.scalars import apply
from spirvana.schedule.graph.matvec import Matvec
from spirvana.schedule.kernels.builder import KernelBuilder, as_expr
from spirvana.schedule.kernels.matvec.decoding import BitField
from spirvana.schedule.kernels.variants import has_few_registers

_LENGTHS = (4, 8, 16, 32, 64, 128)
_WORD_BYTES = 4
_MOST_TOGETHER = 12  # More loads at once would leave room for fewer workgroups.


class Run(NamedTuple):
    """With two `pieces`, half of it lies in each half of the row, whose nibbles share bytes."""

    length: int
    pieces: int

    def steps(self, number: Expr, depth: int) -> list[Expr]:
        piece = self.length // self.pieces
        starts = range(0, depth, depth // self.pieces)
        return [number * piece + start + i for start in starts for i in range(piece)]


class Vector(NamedTuple):
    """Adjacent reads that one aligned load makes."""

    reads: Sequence[FlatRead]

    @property
    def size(self) -> int:
        return len(self.reads) * byte_size(self.reads[0].type)


def choose_run(problem: Matvec) -> Run | None:
    """The shortest run with the widest loads. There is none if rows start within a word."""
    best, widest = None, _WORD_BYTES - 1
    for run in (Run(length, pieces) for pieces in (1, 2) for length in _LENGTHS):
        if problem.depth % run.length or widest == WIDE_BYTES:
            continue
        steps = run.steps(variable(problem.depth // run.length), problem.depth)
        width = min(_load_size(term.weight, term.total.var, steps) for term in problem.terms)
        if width > widest:
            best, widest = run, width
    return best


def _load_size(weight: Expr, var: Var, steps: Sequence[Expr]) -> int:
    """In bytes. It is 0 while the position within the row decides which bits are taken."""
    values = [substitute(weight, {var: step}) for step in steps]
    if any(rewrite(value, _unplaced, {}).free & steps[0].free for value in values):
        return 0
    return max(
        (vector.size for vector in vectors_of(values) if _is_weight(vector, weight)), default=0
    )


def _unplaced(expr: Expr) -> Expr | None:
    return accumulator(expr.type) if isinstance(expr, FlatRead) else None


def _is_weight(vector: Vector, weight: Expr) -> bool:
    return len(vector.reads[0].free) >= len(weight.free)


def coalesce(reads: Iterable[FlatRead]) -> list[Vector]:
    """Covers all the reads with as few loads as their alignment allows."""
    groups: dict[Expr, dict[int, FlatRead]] = defaultdict(dict)
    for read in reads:
        constant = read.args[0].terms.get((), 0)
        groups[read.rebuild([read.args[0] - constant])][constant] = read
    vectors = []
    for base, members in groups.items():
        most = WIDE_BYTES // byte_size(base.type) if has_wide_access(base.type) else 1
        while members:
            first, width = min(members), most
            while width > 1 and not (
                is_multiple(base.args[0] + first, width)
                and all(first + i in members for i in range(width))
            ):
                width //= 2
            vectors.append(Vector([members.pop(first + i) for i in range(width)]))
    return vectors


def fetch(kernel: KernelBuilder, vector: Vector, at: Mapping[Var, Expr] = {}) -> ir.Value:
    """Starts the load, with these values for some variables.

    It gives whole words, so that a loop can carry them without waiting to take them apart.
    """
    first, count = substitute(vector.reads[0], at), len(vector.reads)
    if count == 1:
        return kernel.evaluate(first)
    key = (Vector, first, count)
    value = kernel.recall(key) or kernel.remember(key, kernel.load(first, count))
    if vector.size < _WORD_BYTES or first.type not in (I8, I16, F16, BF16):
        return value
    return kernel.pure("vector.bitcast", [value], VectorType((vector.size // _WORD_BYTES,), I32))


def unpack(kernel: KernelBuilder, vector: Vector, words: ir.Value) -> dict[Expr, BitField]:
    """Lets the kernel take the reads from what `fetch` gave. Integers stay in their words."""
    first, count = vector.reads[0], len(vector.reads)
    if count == 1:
        kernel.remember(first, words)
        return {}
    if first.type not in (I8, I16, I32) or vector.size < _WORD_BYTES:
        type_ = VectorType((count,), first.type)
        elements = words if words.type is type_ else kernel.pure("vector.bitcast", [words], type_)
        for position, read in enumerate(vector.reads):
            kernel.remember(read, kernel.extract(elements, position))
        return {}
    bits = 8 * byte_size(first.type)
    fields: dict[Expr, BitField] = {}
    for position, read in enumerate(vector.reads):
        word, shift = divmod(position * bits, 8 * _WORD_BYTES)
        fields[read] = BitField(as_expr(kernel.extract(words, word), None), shift, bits, True)
    return fields


def vectors_of(values: Iterable[Expr]) -> list[Vector]:
    return coalesce(read for value in values for read in unconditional_reads(value))


def load(
    kernel: KernelBuilder, values: Iterable[Expr], together: bool = False
) -> dict[Expr, BitField]:
    """Fetches and unpacks all that `values` read. `together`, no `f32` is used until all are in."""
    fetched = [(vector, fetch(kernel, vector)) for vector in vectors_of(values)]
    fields = {read: at for each in fetched for read, at in unpack(kernel, *each).items()}
    floats = [vector.reads for vector, _ in fetched if vector.reads[0].type is F32]
    if together and len(floats) <= _MOST_TOGETHER and not has_few_registers(kernel.target):
        zero = kernel.zero_after([reads[0] for reads in floats])
        for read in chain(*floats):
            bits = apply("arith.ori", (apply("arith.bitcast", [read], I32), zero))
            kernel.remember(read, kernel.evaluate(apply("arith.bitcast", [bits], F32)))
    return fields
