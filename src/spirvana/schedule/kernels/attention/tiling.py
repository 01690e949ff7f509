"""Chooses how many queries, keys and columns a workgroup of an attention takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirvana.errors import UnsupportedError
from spirvana.schedule.expr.job import count
from spirvana.schedule.kernels.attention import cooperative
from spirvana.schedule.kernels.attention.cooperative import MatrixAttention
from spirvana.schedule.kernels.attention.problem import Problem
from spirvana.schedule.kernels.attention.registers import WIDTH, RegisterAttention
from spirvana.schedule.kernels.attention.streaming import StreamingAttention, piece_width
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.variants import (
    compute_units,
    has_few_registers,
    most_threads,
    power_of_two,
)
from spirvana.target import MatrixShape, Target

Tiling = MatrixAttention | RegisterAttention | StreamingAttention

FEW_ROWS = 16
"""With no more queries than this, as when text is generated, the keys are the only long side."""

_MOST_COLUMNS = 256  # Wider values take several workgroups, which each compute the scores.
_USUAL_HEAD, _USUAL_KEYS = 64, 1024
_LEAST_PANEL = 32
_TEAM_BYTES = 4  # For each thread, where the threads agree on the keys that they can see.
_SPARE_REGISTERS = 24

# In order of preference: the matrices of queries in a subgroup, the subgroups, and the keys.
_COOPERATIVE = [(1, 4, 128), (1, 8, 64), (1, 4, 64), (1, 4, 32), (1, 2, 32), (1, 1, 16)]
_COOPERATIVE_FEW = [(1, 1, 32), (1, 1, 16)]
# Likewise: the rows, those of one thread, and the keys.
_REGISTERS = [
    (64, 4, 64),
    (64, 4, 32),
    (32, 4, 32),
    (32, 2, 32),
    (16, 2, 64),
    (16, 1, 16),
    (8, 1, 8),
]
_REGISTERS_FEW = [(4, 1, 32), (4, 1, 16), (4, 1, 8)]
_REGISTERS_SMALL, _REGISTERS_SMALL_FEW = _REGISTERS[-2:], _REGISTERS_FEW[-2:]
_REGISTERS_NARROW = [(16, 4, 16)]
_STREAMING_LOADS = (4, 8, 2)  # Of pieces of keys, that a thread starts at once.
SHARED_LOADS = (6, *_STREAMING_LOADS)  # Where the subgroups must then combine their sums.
_STREAMING_ROWS = 4
_MOST_SHARERS = 20  # More would leave a thread too few registers.
# Each query that shares keys repeats their loads. Past this many scores, matrices are faster.
_MOST_STREAMED_SCORES = 2**16


class Queries(NamedTuple):
    batches: int
    rows: int
    is_step: bool


def _has_room(target: Target, threads: int, memory: int, registers: int) -> bool:
    return (
        threads <= most_threads(target)
        and memory + threads * _TEAM_BYTES <= target.max_workgroup_memory
        and registers + _SPARE_REGISTERS <= target.max_registers
    )


def _cooperative_registers(tiling: MatrixAttention, depth: int, lanes: int) -> int:
    """Of one thread: queries, scores, results, the softmax's state, and the loads in flight."""
    floats = depth // 2 + tiling.keys + tiling.columns + 2 * 16
    in_flight = tiling.keys * max(depth, tiling.columns) // 2
    return (tiling.rows * floats + in_flight) // (tiling.subgroups * lanes)


def _cooperative_tilings(
    problem: Problem, target: Target, shape: MatrixShape, is_few: bool
) -> list[Tiling]:
    lanes, depth = target.subgroup_size or 1, cooperative.padded_depth(problem, shape)
    width = count(problem.columns).constant or _USUAL_HEAD
    tilings: list[Tiling] = []
    pieces = -(-width // _MOST_COLUMNS)
    while not tilings and pieces <= max(width // shape.n, 1):
        columns = -(-width // (pieces * shape.n)) * shape.n
        for matrices, subgroups, keys in _COOPERATIVE_FEW if is_few else _COOPERATIVE:
            tiling = MatrixAttention(matrices * subgroups * shape.m, columns, keys, subgroups)
            memory = cooperative.memory(problem, tiling, shape, target)
            registers = _cooperative_registers(tiling, depth, lanes)
            # The queries and weights are factors, as is a slice of the keys or of the values.
            factors = matrices * shape.m * (depth + keys) + shape.k * keys
            registers += factors // 2 // lanes * (target.matrix_overhead - 1)
            if keys % shape.k == 0 and _has_room(target, subgroups * lanes, memory, registers):
                tilings.append(tiling)
        pieces *= 2
    return tilings


def _register_tilings(problem: Problem, target: Target, is_few: bool) -> list[Tiling]:
    width = count(problem.columns).constant or _USUAL_HEAD
    depth = min(power_of_two(problem.attention.depth.extent.constant or _USUAL_HEAD), _USUAL_HEAD)
    shapes = _REGISTERS_FEW if is_few else _REGISTERS_NARROW if is_narrow(target) else _REGISTERS
    widest = _MOST_COLUMNS // 2
    if has_few_registers(target):  # The exponentials of more scores, or wider results, would spill.
        shapes, widest = _REGISTERS_SMALL_FEW if is_few else _REGISTERS_SMALL, widest // 2
    tilings: list[Tiling] = []
    for most in (widest, _MOST_COLUMNS // 8):
        for rows, thread_rows, keys in shapes:
            across = 4 if width <= 16 else 16 if is_few and width > 32 and keys >= 16 else 8
            step = across * WIDTH
            columns = -(-width // (-(-width // most) * step)) * step
            for panel in (max(depth, WIDTH), min(max(depth, WIDTH), _LEAST_PANEL)):
                tiling = RegisterAttention(rows, columns, keys, panel, thread_rows, across)
                registers = 2 * tiling.thread_floats + keys * columns // tiling.threads
                if _has_room(target, tiling.threads, tiling.memory, registers):
                    tilings.append(tiling)
                    break
        if tilings:
            break
    return tilings


def streaming_tilings(
    problem: Problem, target: Target, rows: int, choices: Sequence[int] = _STREAMING_LOADS
) -> list[StreamingAttention]:
    lanes, width = target.subgroup_size, piece_width(problem)
    depth, columns = problem.attention.depth.extent.constant, count(problem.columns).constant
    if not (lanes and depth and columns and "GroupNonUniformShuffle" in target.capabilities):
        return []
    if not problem.key.runs_along_depth or problem.value.runs_along_depth:
        return []
    vectors = -(-max(depth, columns) // width)
    across = min(power_of_two(vectors), lanes)
    pieces, rows = -(-vectors // across), min(rows, _STREAMING_ROWS)
    return [
        StreamingAttention(rows, columns, lanes // across * loads // pieces, across)
        for loads in choices
        if loads % pieces == 0
        and _has_room(target, rows * lanes, 0, 12 * loads + 2 * pieces * width)
    ]


def most_sharers(tile: StreamingAttention, target: Target) -> int:
    lanes = target.subgroup_size or 1
    floats = 2 * tile.columns + 16 * tile.across  # A bound on a state, with its padded pieces.
    room = target.max_workgroup_memory // (4 * floats)
    return max(min(most_threads(target) // lanes, room, _MOST_SHARERS), 1)


def candidates(problem: Problem, target: Target, sizes: Queries) -> list[Tiling]:
    """The tilings that fit, the likely fastest first."""
    shape, is_few = cooperative.matrix_shape(problem, target), sizes.rows <= FEW_ROWS
    tilings = _cooperative_tilings(problem, target, shape, is_few) if shape else []
    tilings = tilings or _register_tilings(problem, target, is_few)
    if not tilings:
        raise UnsupportedError(f"the target '{target.name}' has no room for a tile of attention")

    def is_too_large(tiling: Tiling) -> bool:
        groups = sizes.batches * -(-sizes.rows // tiling.rows)
        # Where the device is not full, a thread's own share of the work is what takes the time.
        least = FEW_ROWS if isinstance(tiling, RegisterAttention) else 4 * FEW_ROWS
        is_idle = groups < compute_units(target) and tiling.rows > least
        # A narrow head leaves a thread too little work for the registers of a long run.
        is_long = (
            isinstance(tiling, RegisterAttention)
            and tiling.keys > tiling.columns
            and groups >= compute_units(target)
        )
        return is_idle or is_long or tiling.rows >= 2 * max(sizes.rows, FEW_ROWS)

    tilings.sort(key=is_too_large)
    streaming = streaming_tilings(problem, target, sizes.rows) if is_few and sizes.is_step else []
    scores = sizes.batches * sizes.rows * (problem.attention.var.extent.constant or _USUAL_KEYS)
    has_matrices = isinstance(tilings[0], MatrixAttention)
    if has_matrices and sizes.rows > 1 and scores > _MOST_STREAMED_SCORES:
        return [*tilings, *streaming]
    return [*streaming, *tilings]
