"""Makes up the values that only a call would give: dynamic sizes, scalars, and a cache's length.

A kernel trusts the host's checks, which a sample has not been through. So a sample is kept only if
the kernel is seen to stay inside its buffers.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

from spirvana.ir import INDEX, FloatType, IntegerType
from spirvana.schedule.dispatch import Numbered
from spirvana.schedule.expr.algebra import Expr, Size, bounds
from spirvana.schedule.expr.attention import Attention
from spirvana.schedule.expr.job import Job, count, greatest
from spirvana.schedule.expr.nodes import (
    FlatRead,
    Host,
    JobBuffer,
    Loop,
    constant,
    find,
    number_of,
    rewrite,
    unconditional_reads,
    walk,
)
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.choices import Path
from spirvana.schedule.kernels.variants import compute_units
from spirvana.target import Target

# Multiples of every vector width, and some that are not.
_SIZES = (1, 2, 4, 8, 13, 16, 32, 45, 64, 128, 197, 256, 512, 999, 1024, 2048, 4096, 8192, 32768)
_MIXED_SAMPLES = 48  # In which the dynamic sizes differ from each other.
_MOST_ELEMENTS = 2**25
_MOST_WORK_FOR_A_UNIT, _MOST_NARROW_WORK = 2**29, 2**26
_WORK_OF_AN_ELEMENT = 16  # Of moving it through memory, in multiplications.


class Sample(NamedTuple):
    symbols: dict[Expr, Expr]  # The constant for each of the numbered symbols.
    sizes: list[int]  # The elements of each buffer.
    fills: dict[int, int]  # For some buffers of integers, the value of all their elements.
    work: int  # A rough measure of its time.

    def value(self, expr: Expr) -> int | None:
        return rewrite(expr, self.symbols.get, {}).constant

    def reaches(self, path: Path) -> bool:
        return all(bool(self.value(condition)) == holds for condition, holds in path)


def samples_of(numbered: Numbered, target: Target) -> list[Sample]:
    """The lightest first. There are none if the jobs cannot be timed on made-up values."""
    places = Expr(INDEX, tuple(place for job in numbered.jobs for place in job.places))
    if find(places, Host):  # With made-up strides, two results could have one place.
        return []
    originals = [*numbered.symbols.values(), *(tensor.size for tensor in numbered.buffers)]
    unknowns = list(dict.fromkeys(each for expr in originals for each in _unknowns(expr)))
    if any(each.type is not INDEX and not _is_number(each) for each in unknowns):
        return []
    found = [
        sample
        for sizes in _combinations(len(unknowns))
        for sample in _samples_at(numbered, dict(zip(unknowns, sizes, strict=True)))
    ]
    if unknowns:
        units = compute_units(target)
        most = _MOST_NARROW_WORK if is_narrow(target) else units * _MOST_WORK_FOR_A_UNIT
        # Whatever its static sizes make of it, the lightest call is one that can happen.
        most = max(most, min((sample.work for sample in found), default=0))
        found = [sample for sample in found if sample.work <= most]
    return sorted(found, key=lambda sample: sample.work)


def _is_number(expr: Expr) -> bool:
    return isinstance(expr.type, FloatType | IntegerType)


def _definition(expr: Expr) -> Expr | None:
    """What a size follows from, such as `height - 2`."""
    is_derived = isinstance(expr, Size) and isinstance(expr.data, Expr) and expr.data.on_host
    return expr.data if is_derived and isinstance(expr.data, Expr) else None


def _unknowns(root: Expr) -> Iterator[Expr]:
    for expr in walk(root):
        if definition := _definition(expr):
            yield from _unknowns(definition)
        elif isinstance(expr, Host | Size):
            yield expr


def _combinations(unknowns: int) -> list[tuple[int, ...]]:
    rng = random.Random(0)
    equal = ((size,) * unknowns for size in _SIZES)
    mixed = (tuple(rng.choices(_SIZES, k=unknowns)) for _ in range(_MIXED_SAMPLES))
    return list(dict.fromkeys(itertools.chain(equal, mixed)))


def _samples_at(numbered: Numbered, given: dict[Expr, int]) -> Iterator[Sample]:
    def known(expr: Expr) -> Expr | None:
        if expr in given:
            is_wide = expr.type is INDEX or _is_wide_integer(expr)
            return constant(given[expr] if is_wide else 1, expr.type)
        definition = _definition(expr)
        return rewrite(definition, known, {}) if definition else None

    symbols = {symbol: rewrite(own, known, {}) for symbol, own in numbered.symbols.items()}
    sizes = [rewrite(tensor.size, known, {}).constant or 0 for tensor in numbered.buffers]
    for symbol, value in symbols.items():
        if value.constant is None and number_of(value) is None:
            return
        if isinstance(symbol, Size) and (value.constant or 0) < 1:
            return
    if min(sizes) < 1 or (given and max(sizes) > _MOST_ELEMENTS and max(given.values()) > 1):
        return
    jobs = [job.rewrite(symbols.get) for job in numbered.jobs]
    if given and not all(_make_room(job, sizes, min(given.values())) for job in jobs):
        return
    work = sum(map(_steps, jobs)) + _WORK_OF_AN_ELEMENT * sum(sizes)
    for fills in _fills(jobs):
        yield Sample(symbols, sizes, fills, work)


def _is_wide_integer(expr: Expr) -> bool:
    return isinstance(expr.type, IntegerType) and expr.type.width >= 32


def _buffer(read: Expr) -> int:
    assert isinstance(read.data, JobBuffer)
    return read.data.number


def _make_room(job: Job, sizes: list[int], least_size: int) -> bool:
    """Whether the job's accesses can be shown to fit. `sizes` grow for those behind a test."""
    always = set(unconditional_reads(job.roots))
    for read in find(job.roots, FlatRead):
        low, high = (end and end.constant for end in bounds(read.args[0]))
        if not isinstance(low, int) or not isinstance(high, int):
            # It follows from data. Made-up indices are 0 and 1, which fit any size but 1.
            if least_size == 1:
                return False
        elif read not in always:
            sizes[_buffer(read)] = max(sizes[_buffer(read)], high + 1)
        elif low < 0 or high >= sizes[_buffer(read)]:
            return False
    return True


def _steps(job: Job) -> int:
    rows, length = (count(loops).constant or 1 for loops in (job.outer, job.inner))
    loops = find(job.roots, Loop)
    depth = sum(greatest(loop.var.extent) or 1 for loop in loops)
    if any(isinstance(loop, Attention) for loop in loops):
        return 2 * rows * length * depth
    return rows * (length + depth)


def _fills(jobs: list[Job]) -> list[dict[int, int]]:
    """An attention may skip the keys past a position that it reads, so that gets three values."""
    roots = Expr(INDEX, tuple(job.roots for job in jobs))
    attentions = find(roots, Attention)
    positions = {
        _buffer(read): greatest(attention.var.extent) or 1
        for attention in attentions
        for read in find(attention.score, FlatRead)
        if read.type is INDEX or _is_wide_integer(read)
    }
    offsets = Expr(INDEX, tuple(read.args[0] for read in find(roots, FlatRead)))
    if any(_buffer(read) in positions for read in find(offsets, FlatRead)):
        return []
    if not positions:
        return [{}]
    return [
        {buffer: (keys - 1) // divisor for buffer, keys in positions.items()}
        for divisor in (16, 2, 1)
    ]
