"""Sorts by a key of integer words, which the kernels of `kernels.ordering.sort` can compare.

Most comparisons are `key(first) < key(second)` or the reverse. Each key is mapped to words of
`i32` whose signed order is the wanted one, and these are sorted along with their positions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.ir import BF16, F16, F32, F64, I32, I64, INDEX, IntegerType, Value
from spirvana.schedule.expr.algebra import Expr, Size, ceil_div, index, variable
from spirvana.schedule.expr.nodes import accumulator, constant, host, substitute
from spirvana.schedule.expr.ordering import MergedRuns, SortedTiles, SortTile
from spirvana.schedule.expr.scalars import apply, compare, less, predicate_of, select, to_index
from spirvana.schedule.graph.tensors import Graph, LazyTensor, moved
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.target import Target

Key = Callable[[Sequence[Expr]], list[Expr]]
"""Gives the words for one element of each sorted tensor."""

# The records of one thread. Odd, so that neighbouring threads start in different banks.
_SHARES = (11, 7, 5, 3)
_MOST_THREADS = 256
_DYNAMIC_SELECTIONS = 2


def find_key(
    holds: Callable[[Sequence[Expr], Sequence[Expr]], Expr], types: Sequence[ir.Type]
) -> Key | None:
    """The key that the comparison `holds` sorts elements of these types by, if it has one."""
    firsts, seconds = ([accumulator(type_) for type_ in types] for _ in range(2))
    test = holds(firsts, seconds)
    predicate = predicate_of(test)
    if predicate[1:] not in ("lt", "le", "gt", "ge"):
        return None
    mine, other = test.args
    is_descending = predicate[1] == "g"
    if mine.free.isdisjoint(firsts):
        mine, other, is_descending = other, mine, not is_descending
    is_same_key = substitute(mine, dict(zip(firsts, seconds, strict=True))) is other
    is_number = mine.type in (F16, BF16, F32, F64) or isinstance(mine.type, IntegerType)
    if not (is_same_key and is_number and mine.free.isdisjoint(seconds)):
        return None

    def key(elements: Sequence[Expr]) -> list[Expr]:
        value = substitute(mine, dict(zip(firsts, elements, strict=True)))
        words = _words(value, is_unsigned=predicate[0] == "u")
        return (
            [apply("arith.xori", (word, constant(-1, I32))) for word in words]
            if is_descending
            else words
        )

    return key


def _ordered_bits(value: Expr) -> Expr:
    """A float as a signed integer of the same order. Both zeros are 0, and NaN is the greatest."""
    assert isinstance(value.type, ir.FloatType)
    type_ = IntegerType(value.type.width)
    bits, greatest = apply("arith.bitcast", [value], type_), (1 << type_.width - 1) - 1
    magnitude = apply("arith.andi", (bits, constant(greatest, type_)))
    if type_.width < I32.width:
        bits, magnitude = (apply("arith.extsi", [each], I32) for each in (bits, magnitude))
    zero, infinity = constant(0, bits.type), ir.float_attr(float("inf"), value.type).bits
    signed = select(less(bits, zero), apply("arith.subi", (zero, magnitude)), magnitude)
    is_nan = compare("sgt", magnitude, constant(infinity, bits.type))
    return select(is_nan, constant(greatest, bits.type), signed)


def _words(value: Expr, is_unsigned: bool) -> list[Expr]:
    if isinstance(value.type, ir.FloatType):
        value, is_unsigned = _ordered_bits(value), False
    assert isinstance(value.type, IntegerType)
    wide = I32 if value.type.width <= I32.width else I64
    if value.type is not wide:
        value = apply("arith.extui" if is_unsigned else "arith.extsi", [value], wide)

    def word(bits: Expr, is_unsigned: bool) -> Expr:
        low = bits if wide is I32 else apply("arith.trunci", [bits], I32)
        return apply("arith.xori", (low, constant(-(2**31), I32))) if is_unsigned else low

    if wide is I32:
        return [word(value, is_unsigned)]
    return [word(apply("arith.shrui", (value, constant(32, I64))), is_unsigned), word(value, True)]


def _tile(target: Target, words: int, length: Expr) -> SortTile:
    """The least tile that holds a row, or else the largest that fits in workgroup memory."""
    most = min(_MOST_THREADS, target.max_workgroup_invocations, target.max_workgroup_size[0])
    tiles = [
        SortTile(1 << power, share)
        for power in range(most.bit_length())
        for share in (_SHARES[1:] if is_narrow(target) else _SHARES)
        # Several small tiles may share a workgroup, and each has one record to spare.
        if max(1 << power, most // 4) * (share + 1) * words * 4 <= target.max_workgroup_memory
    ]
    enough = [
        tile for tile in tiles if length.constant is not None and length.constant <= tile.size
    ]
    return (
        min(enough, key=lambda tile: tile.size)
        if enough
        else max(tiles, key=lambda tile: tile.size)
    )


def sorted_positions(
    graph: Graph, target: Target, tensors: Sequence[LazyTensor], axis: int, key: Key, kept: Expr
) -> LazyTensor:
    """Along `axis`, where each of the first `kept` elements in sorted order comes from.

    Records are tensors of the shape (word, other dimensions…, position).
    """
    shape = [graph.canonical(size) for size in tensors[0].shape]
    others, kept = [*shape[:axis], *shape[axis + 1 :]], graph.canonical(kept)

    def first_record(row: Sequence[Expr], position: Expr) -> list[Expr]:
        elements = [graph.read(tensor, [*row[:axis], position, *row[axis:]]) for tensor in tensors]
        return [*key(elements), apply("arith.index_cast", [position], I32)]

    words = len(key([accumulator(tensor.element) for tensor in tensors])) + 1

    def records_of(tensor: LazyTensor) -> Callable[[Sequence[Expr], Expr], list[Expr]]:
        return lambda row, at: [graph.read(tensor, [index(i), *row, at]) for i in range(words)]

    def step(kind: type[SortedTiles | MergedRuns], run: Expr, size: Expr) -> LazyTensor:
        """Of the current `record`s, `length` and `tile`."""

        def element(indices: Sequence[Expr]) -> Expr:
            word, *row, position = indices
            var = variable(length)
            return kind(I32, (var, position, word, run, *record(row, var)), tile)

        return graph.define([index(words), *others, size], element)

    record: Callable[[Sequence[Expr], Expr], list[Expr]] = first_record
    length = shape[axis]
    tile, selections = _tile(target, words, length), 0
    # Where few are wanted, only the first of each tile go on to the next round.
    while kept.constant is not None and 0 < kept.constant <= tile.size // 2:
        if (length.constant or 0) <= tile.size and (
            length.constant or selections == _DYNAMIC_SELECTIONS
        ):
            break
        candidates = step(SortedTiles, kept, ceil_div(length, tile.size) * kept)
        record, length = records_of(candidates), candidates.shape[-1]
        tile, selections = _tile(target, words, length), selections + 1
    if length.constant is not None and length.constant <= tile.size:
        records = step(SortedTiles, kept if kept.constant else index(tile.size), kept)
    else:
        records = step(SortedTiles, index(tile.size), length)

        def merge_pass(_: Expr, carried: Sequence[Value]) -> Sequence[Value]:
            nonlocal record
            record = records_of(graph.in_memory(records.shape, carried[0]))
            merged = step(MergedRuns, Size(INDEX, (), host(carried[1])) * tile.size, length)
            graph.settle()
            return [merged.storage, graph.host.evaluate(host(carried[1]) * 2)]

        graph.settle()
        start = [records.storage, graph.host.number(1)]
        passes = doublings(ceil_div(length, tile.size))
        records = graph.in_memory(records.shape, graph.host.loop(passes, start, merge_pass)[0])

    def position(indices: Sequence[Expr]) -> Expr:
        row = [*indices[:axis], *indices[axis + 1 :]]
        return graph.read(records, [index(words - 1), *row, indices[axis]])

    return graph.define(moved(shape, axis, kept), position)


def doublings(length: Expr) -> Expr:
    """How often 1 must be doubled to reach `length`.

    It is never a constant, so that the loop over the passes stays a loop which carries buffers.
    """
    last = apply("arith.maxsi", (length - 1, index(0)))
    return index(64) - to_index(apply("math.ctlz", [apply("arith.index_cast", [last], I64)]))
