"""Random numbers from Philox 4×32-10, a counter-based generator (Salmon et al., SC 2011).

Each number is a pure function of the seed, the call, the op and the element's position. So random
tensors fuse like any other, and are the same on every device.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.frontends.tensors.builder import Shape, Tensor
from spirvana.frontends.tensors.elements import U32, U64, widened
from spirvana.frontends.tensors.loops import generate
from spirvana.frontends.tensors.scalars import Scalar, function
from spirvana.frontends.tensors.views import linear_index
from spirvana.ir import BF16, F16, F32, F64, I32, I64, Type

_ROUNDS = 10
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_PRECISIONS: dict[Type, int] = {F16: 11, BF16: 8, F32: 24, F64: 53}

Words = Sequence[Scalar]
"""Four random 32-bit integers."""


def initial_state(seed: int) -> NDArray[np.int64]:
    """The seed, and the number of calls made so far."""
    return np.array([seed, 0], np.int64)


def philox(counter: Words, key: Sequence[Scalar]) -> Words:
    builder = key[0].builder
    for _ in range(_ROUNDS):
        products = []
        for word, multiplier in zip(counter[::2], _MULTIPLIERS, strict=True):
            operands = [word.value, word.like(multiplier).value]
            op = builder.ops.create("arith.mului_extended", operands, [I32, I32])
            products.append([builder.wrap_scalar(half, U32) for half in op.results])
        (low0, high0), (low1, high1) = products
        counter = [high1 ^ counter[1] ^ key[0], low1, high0 ^ counter[3] ^ key[1], low0]
        key = [word + step for word, step in zip(key, _KEY_STEPS, strict=True)]
    return counter


class Generator:
    """The random tensors of one call. `state` has the form of `initial_state`."""

    def __init__(self, state: Tensor) -> None:
        self._state = state
        self._draws = 0

    def draw(self, shape: Shape, convert: Callable[[Words], Any]) -> Tensor:
        builder, draw = self._state.builder, self._draws
        self._draws += 1

        def element(*indices: Scalar) -> Any:
            position = builder.scalar(linear_index(indices, shape), U32)
            counter = [position, position.like(draw), *_halves(self._state[1])]
            return convert(philox(counter, _halves(self._state[0])))

        return generate(builder, shape, element)

    def next_state(self) -> Tensor:
        """The state for the next call."""
        return generate(self._state.builder, [2], lambda i: self._state[i] + i.to(I64))


def _halves(value: Scalar) -> list[Scalar]:
    return [value.to(U32), (value.to(U64) >> 32).to(U32)]


def bits64(words: Words) -> Scalar:
    bits: Scalar = words[0].to(U64) << 32 | words[1].to(U64)
    return bits


def uniform(words: Words, element: Type) -> Scalar:
    """In [0, 1), with only as many bits as `element` has, so that nothing rounds up to 1."""
    precision = _PRECISIONS.get(element, 24)
    bits = bits64(words) >> (64 - precision) if element is F64 else words[0] >> (32 - precision)
    number: Scalar = bits.to(widened(element)) * 2.0**-precision
    return number


def normal(words: Words, element: Type) -> Scalar:
    """A standard normal number in at least 32 bits, by the Box-Muller transform."""
    first, second = uniform(words[:2], widened(element)), uniform(words[2:], widened(element))
    radius = function("sqrt", -2 * function("log", 1 - first))
    number: Scalar = radius * function("cos", second * (2 * math.pi))
    return number
