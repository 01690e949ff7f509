"""The GroupNonUniform instructions. Subgroups are runs of consecutive local invocation indices."""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spirvana.binary import Instruction
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.runtime.sim import numerics
from spirvana.runtime.sim.arithmetic import LOGICAL_AND
from spirvana.runtime.sim.barriers import SUBGROUP
from spirvana.runtime.sim.builder import Handler, Slots, StepBuilder
from spirvana.runtime.sim.componentwise import ComponentRule, apply, each, fold
from spirvana.runtime.sim.machine import Batch
from spirvana.runtime.sim.values import SIGNED, Array, Component, DType, Registers, split

_PREFIX = "OpGroupNonUniform"


class _Combiner(NamedTuple):
    ufunc: np.ufunc
    identity: Callable[[DType], Array]
    is_signed: bool = False


def _zero(dtype: DType) -> Array:
    return dtype.type(0)


def _one(dtype: DType) -> Array:
    return dtype.type(1)


def _largest(dtype: DType) -> Array:
    return dtype.type(np.inf if dtype.kind == "f" else np.iinfo(dtype).max)


def _least(dtype: DType) -> Array:
    return dtype.type(-np.inf if dtype.kind == "f" else np.iinfo(dtype).min)


_COMBINERS = {
    "IAdd": _Combiner(np.add, _zero),
    "FAdd": _Combiner(np.add, _zero),
    "IMul": _Combiner(np.multiply, _one),
    "FMul": _Combiner(np.multiply, _one),
    "SMin": _Combiner(np.minimum, _largest, is_signed=True),
    "UMin": _Combiner(np.minimum, _largest),
    "FMin": _Combiner(np.fmin, _largest),
    "SMax": _Combiner(np.maximum, _least, is_signed=True),
    "UMax": _Combiner(np.maximum, _least),
    "FMax": _Combiner(np.fmax, _least),
    "BitwiseAnd": _Combiner(np.bitwise_and, _largest),
    "BitwiseOr": _Combiner(np.bitwise_or, _zero),
    "BitwiseXor": _Combiner(np.bitwise_xor, _zero),
    "LogicalAnd": _Combiner(np.logical_and, _one),
    "LogicalOr": _Combiner(np.logical_or, _zero),
    "LogicalXor": _Combiner(np.logical_xor, _zero),
}
_ANY_CAUSE = _Combiner(np.maximum, _zero)

# The lane to read, from a lane's own position, the instruction's operand and the cluster's size.
_SOURCES: dict[str, Callable[[Array, Array, int], Array]] = {
    "Broadcast": lambda lane, id, size: id,
    "Shuffle": lambda lane, id, size: id,
    "ShuffleXor": lambda lane, mask, size: lane ^ mask,
    "ShuffleUp": lambda lane, delta, size: lane - delta,
    "ShuffleDown": lambda lane, delta, size: lane + delta,
    "QuadBroadcast": lambda lane, index, size: np.where(index < 4, lane - lane % 4 + index, -1),
    "QuadSwap": lambda lane, direction, size: lane ^ (direction + 1),
    "RotateKHR": lambda lane, delta, size: lane - lane % size + (lane + delta) % size,
}


def _emit(builder: StepBuilder, function: Callable[..., Component], *operands: Slots) -> Slots:
    """Emits `function(machine, *components)` for each component of the first operand."""
    first, *scalars = operands or ([builder.constant(np.True_)],)
    others = [slot for slots in scalars for slot in slots]
    results = builder.temporaries(len(first))

    def step(registers: Registers, machine: Batch) -> None:
        shared = [registers[slot] for slot in others]
        for result, slot in zip(results, first, strict=True):
            registers[result] = function(machine, registers[slot], *shared)

    builder.emit(step, [*first, *others])
    return results


def _scan(machine: Batch, data: Array, combiner: _Combiner, mode: str, width: int) -> Array:
    """Combines the active lanes of each run of `width`."""
    dtype = data.dtype
    if combiner.is_signed:
        data = data.view(SIGNED[dtype.itemsize])
    identity = combiner.identity(data.dtype)
    # Adding +0 for an inactive lane would turn a sum of -0 into +0.
    neutral = -identity if combiner.ufunc is np.add and mode != "ExclusiveScan" else identity
    rows = np.where(machine.lanes.mask, data, neutral).reshape(-1, width)
    totals = combiner.ufunc.accumulate(rows, axis=1, dtype=rows.dtype)
    if mode == "ExclusiveScan":
        totals = np.column_stack([np.full(len(rows), identity), totals[:, :-1]])
    elif mode != "InclusiveScan":
        totals = np.repeat(totals[:, -1], width)
    return totals.ravel().view(dtype)


def _reduce(builder: StepBuilder, slots: Slots, name: str, mode: str, width: int) -> Slots:
    combiner = _COMBINERS[name]
    all_nan = builder.note("every operand is NaN") if name in ("FMin", "FMax") else None

    def reduce(machine: Batch, value: Component) -> Component:
        data, cause = split(value)
        if np.count_nonzero(cause):
            cause = _scan(machine, cause, _ANY_CAUSE, mode, width)
        if all_nan and np.count_nonzero(nan := np.isnan(data)):
            some, other = (_scan(machine, x, _ANY_CAUSE, mode, width) for x in (nan, ~nan))
            cause = np.maximum(cause, (some & ~other) * all_nan)
        return machine.poison(_scan(machine, data, combiner, mode, width), cause)

    return _emit(builder, reduce, slots)


def _cluster_size(builder: StepBuilder, operands: list[int]) -> int:
    size = builder.integer(operands[0]) if operands else builder.subgroup_size
    if size.bit_count() != 1 or size > builder.subgroup_size:
        raise InvalidError(
            f"a cluster of {size} must be a power of two within "
            f"the subgroup of {builder.subgroup_size}"
        )
    return size


def _arithmetic(builder: StepBuilder, name: str, mode: str, value: int, *cluster: int) -> Slots:
    if mode not in ("Reduce", "InclusiveScan", "ExclusiveScan", "ClusteredReduce"):
        raise UnsupportedError(f"the simulator has no group operation {mode}")
    return _reduce(builder, builder.value(value), name, mode, _cluster_size(builder, [*cluster]))


def _vote(builder: StepBuilder, name: str, predicate: int) -> Slots:
    combiner = "LogicalAnd" if "All" in name else "LogicalOr"
    width = 4 if name.startswith("Quad") else builder.subgroup_size
    return _reduce(builder, builder.value(predicate), combiner, "Reduce", width)


def _read_lanes(machine: Batch, value: Component, lanes: Array) -> tuple[Array, Array]:
    data, cause = (part[lanes] if part.ndim else part for part in split(value))
    return data, cause


def _first_active(machine: Batch) -> Array:
    first = machine.by_subgroup(machine.lanes.mask).argmax(axis=1)
    return machine.subgroup_start + np.repeat(first, machine.launch.subgroup_size)


def _read_first(machine: Batch, value: Component) -> Component:
    return machine.poison(*_read_lanes(machine, value, _first_active(machine)))


def _elect(builder: StepBuilder, name: str) -> Slots:
    return _emit(builder, lambda machine, _: _first_active(machine) == np.arange(machine.size))


def _broadcast_first(builder: StepBuilder, name: str, value: int) -> Slots:
    return _emit(builder, _read_first, builder.value(value))


def _all_equal(builder: StepBuilder, name: str, value: int) -> Slots:
    slots = builder.value(value)
    equal = apply(builder, operator.eq, slots, _emit(builder, _read_first, slots))
    same = fold(builder, LOGICAL_AND, each(equal))
    return _reduce(builder, same, "LogicalAnd", "Reduce", builder.subgroup_size)


def _shuffle(builder: StepBuilder, name: str, value: int, operand: int, *cluster: int) -> Slots:
    size, cluster_size = builder.subgroup_size, _cluster_size(builder, [*cluster])
    note = builder.note("the invocation that is read is inactive or outside the subgroup")

    def shuffle(machine: Batch, value: Component, operand: Component) -> Component:
        operand, operand_cause = split(operand)
        source = _SOURCES[name](machine.subgroup_lane, operand.astype(np.int64), cluster_size)
        lanes = machine.subgroup_start + source % size
        absent = (source < 0) | (source >= size) | ~machine.lanes.mask[lanes]
        data, cause = _read_lanes(machine, value, lanes)
        return machine.poison(data, np.maximum(operand_cause, np.where(absent, note, cause)))

    return _emit(builder, shuffle, builder.value(value), builder.value(operand))


def _lane_positions(builder: StepBuilder) -> Slots:
    return _emit(builder, lambda machine, _: machine.subgroup_lane.astype(np.uint32))


def _ballot(builder: StepBuilder, name: str, predicate: int) -> Slots:
    size = builder.subgroup_size
    starts = [builder.constant(np.uint32(start)) for start in range(0, size, 32)]
    # A shift that wraps around, or passes the word, gives zero.
    votes = apply(
        builder,
        lambda vote, lane, start: vote.astype(np.uint32) << lane - start,
        builder.value(predicate),
        _lane_positions(builder),
        starts,
    )
    words = _reduce(builder, votes, "BitwiseOr", "Reduce", size)
    return [*words, *[builder.constant(np.uint32(0))] * (4 - len(words))]


def ballot_below(limit: Array) -> list[Array]:
    """The four words of a ballot with the bits below `limit` set."""
    counts = [np.clip(np.int64(limit) - start, 0, 32) for start in range(0, 128, 32)]
    return [numerics.low_mask(count, np.dtype(np.uint32)) for count in counts]


def _bits_below(limit: Array, words: tuple[Array, ...]) -> list[Array]:
    return [word & mask for word, mask in zip(words, ballot_below(limit), strict=True)]


def _count_below(limit: Array, *words: Array) -> Array:
    return sum(map(numerics.count_bits, _bits_below(limit, words)))


def _ballot_bit(builder: StepBuilder, name: str, ballot: int, *index: int) -> Slots:
    size, words = builder.subgroup_size, each(builder.value(ballot))
    rule = ComponentRule(
        lambda bit, *words: _count_below(np.int64(bit) + 1, *words) != _count_below(bit, *words),
        lambda bit, *words: bit >= size,
        "the index is outside the subgroup",
    )
    position = builder.value(index[0]) if index else _lane_positions(builder)
    return apply(builder, rule, position, *words)


def _ballot_bit_count(builder: StepBuilder, name: str, mode: str, ballot: int) -> Slots:
    size, dtype = builder.subgroup_size, builder.result_type.dtype

    def count(lane: Array, *words: Array) -> Array:
        limit = {"Reduce": size, "InclusiveScan": lane + 1}.get(mode, lane)
        return _count_below(limit, *words).astype(dtype)

    return apply(builder, count, _lane_positions(builder), *each(builder.value(ballot)))


def _ballot_find(builder: StepBuilder, name: str, ballot: int) -> Slots:
    size, dtype, lowest = builder.subgroup_size, builder.result_type.dtype, name.endswith("LSB")
    find_in_word = numerics.lowest_bit if lowest else numerics.highest_bit

    def find(*words: Array) -> Array:
        numbered = list(enumerate(_bits_below(size, words)))
        position: Array = np.uint32(0)
        for number, word in reversed(numbered) if lowest else numbered:
            position = np.where(word != 0, find_in_word(word) + 32 * number, position)
        return position.astype(dtype)

    rule = ComponentRule(
        find, lambda *words: _count_below(size, *words) == 0, "the ballot is empty"
    )
    return apply(builder, rule, *each(builder.value(ballot)))


_INSTRUCTIONS: dict[str, Callable[..., Slots]] = {
    **dict.fromkeys(_COMBINERS, _arithmetic),
    **dict.fromkeys(_SOURCES, _shuffle),
    **dict.fromkeys(("All", "Any", "QuadAllKHR", "QuadAnyKHR"), _vote),
    "Elect": _elect,
    "AllEqual": _all_equal,
    "BroadcastFirst": _broadcast_first,
    "Ballot": _ballot,
    "InverseBallot": _ballot_bit,
    "BallotBitExtract": _ballot_bit,
    "BallotBitCount": _ballot_bit_count,
    "BallotFindLSB": _ballot_find,
    "BallotFindMSB": _ballot_find,
}


def _translate(builder: StepBuilder, instruction: Instruction) -> Slots:
    name, operands = instruction.name.removeprefix(_PREFIX), list(instruction.operands)
    has_scope = name not in ("QuadAllKHR", "QuadAnyKHR")
    if has_scope and builder.integer(operands.pop(0)) != SUBGROUP:
        raise InvalidError("Vulkan allows only the Subgroup scope here")
    builder.uses_subgroups = True
    return _INSTRUCTIONS[name](builder, name, *operands)


HANDLERS: dict[str, Handler] = {_PREFIX + name: _translate for name in _INSTRUCTIONS}
