"""`rng_bit_generator`. The specification leaves its bits open, and these are the ones XLA gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.stablehlo.context import HloLegalizer
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import U32, U64, Scalar, Tensor, select
from spirvana.frontends.tensors.random import philox

PATTERNS = Table("stablehlo.")

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


def _halves(word: Scalar) -> list[Scalar]:
    return [word.to(U32), (word >> 32).to(U32)]


def _joined(low: Scalar, high: Scalar) -> Any:
    return low.to(U64) | high.to(U64) << 32


def _threefry(counter: Sequence[Scalar], key: Sequence[Scalar]) -> list[Scalar]:
    """Threefry 2×32-20 (Salmon et al., SC 2011)."""
    keys = [*key, key[0] ^ key[1] ^ 0x1BD11BDA]
    first, second = counter[0] + keys[0], counter[1] + keys[1]
    for group in range(1, 6):
        for distance in _ROTATIONS[(group - 1) % 2]:
            first += second
            second = ((second << distance) | (second >> (32 - distance))) ^ first
        first, second = first + keys[group % 3], second + keys[(group + 1) % 3] + group
    return [first, second]


def _by_threefry(state: Tensor, shape: list[int], element: ir.Type) -> tuple[Tensor, Any]:
    """Gives the bits, and the number of counters used.

    A counter gives 64 bits. Narrower elements share one with their neighbour along the first axis
    of even size, or else along the longest.
    """
    even = [axis for axis, size in enumerate(shape) if size % 2 == 0]
    is_paired = bool(shape) and tb.width_of(element) < 64
    paired = (even or [shape.index(max(shape))])[0] if is_paired else None
    blocks = [(size + 1) // 2 if axis == paired else size for axis, size in enumerate(shape)]

    def bits(*at: Scalar) -> Any:
        block = tb.linear_index([i // 2 if a == paired else i for a, i in enumerate(at)], blocks)
        low, high = _threefry(_halves(state[1] + block), _halves(state[0]))
        word = _joined(low, high) if paired is None else select((at[paired] % 2).eq(0), low, high)
        return word.to(element)

    return tb.generate(state.builder, shape, bits), tb.count(blocks)


def _by_philox(state: Tensor, shape: list[int], element: ir.Type) -> tuple[Tensor, Any]:
    """A counter gives 128 bits. With a state of two words, the key is also its upper half."""
    per_block = 2 if tb.width_of(element) == 64 else 4

    def bits(*at: Scalar) -> Any:
        number = state.builder.scalar(tb.linear_index(at, shape), ir.INDEX)
        low = state[1] + number // per_block
        high = state[2 if state.shape[0] == 3 else 0] + (low < state[1]).to(U64)
        words = list(philox(_halves(low) + _halves(high), _halves(state[0])))
        words = words if per_block == 4 else [_joined(*words[:2]), _joined(*words[2:])]
        chosen = words[0]
        for place in range(1, per_block):
            chosen = select((number % per_block).eq(place), words[place], chosen)
        return chosen.to(element)

    return tb.generate(state.builder, shape, bits), tb.ceil_div(tb.count(shape), per_block)


@PATTERNS.enter("rng_bit_generator")
def _rng_bit_generator(context: HloLegalizer, op: ir.Operation, state: Tensor) -> list[Tensor]:
    type_, element = op.results[1].type_as(ir.TensorType), context.element(op.results[1])
    is_threefry = op.attr("rng_algorithm", ir.EnumAttr).value == "THREE_FRY"
    if state.element is not U64 or state.shape not in ([(2,)] if is_threefry else [(2,), (3,)]):
        raise InvalidError(f"{state} is no state of this algorithm")
    if not (type_.is_static and tb.is_integer(element)):
        raise UnsupportedError("only integers of a static shape can be generated")
    output, used = (_by_threefry if is_threefry else _by_philox)(state, list(type_.shape), element)

    def advanced(place: Scalar) -> Any:
        counter = state[1] + used
        carried = state[place] + ((counter < state[1]) & place.eq(2)).to(U64)
        return select(place.eq(1), counter, carried)

    return [tb.generate(context.builder, state.shape, advanced), output]
