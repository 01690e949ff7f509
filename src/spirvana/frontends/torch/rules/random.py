"""Random ops. Their numbers have PyTorch's distributions, but are not PyTorch's numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Shape,
    Size,
    Tensor,
    function,
    maximum,
    random,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
)
from spirvana.frontends.torch.table import OpTable
from spirvana.ir import F32, I1, I64

RULES = OpTable()
rule = RULES.register


def _draw(call: OpCall, shape: Shape, convert: Callable[[random.Words], Any]) -> Tensor:
    context = call.reader.context
    if context.region_depth:
        raise UnsupportedError("random numbers inside a loop or a branch")
    context.generator = context.generator or context.make_generator()
    return context.generator.draw(shape, convert)


def _real_element(call: OpCall) -> ir.Type:
    if not tensors.is_float(call.element):
        raise UnsupportedError(f"for {call.element}")
    return call.element


@rule("aten.rand", "aten.rand_like")
def _rand(call: OpCall, _: Any) -> Tensor:
    return _draw(call, call.shape, partial(random.uniform, element=_real_element(call)))


@rule("aten.uniform", "prims.uniform")
def _uniform(call: OpCall, _: Any, low: float, high: float, stride: Any = None) -> Tensor:
    return call.map(lambda share, a, b: a + share * (b - a), _rand(call, None), low, high)


@rule("aten.randn", "aten.randn_like")
def _randn(call: OpCall, _: Any) -> Tensor:
    return _draw(call, call.shape, partial(random.normal, element=_real_element(call)))


@rule("aten.normal_functional", "prims.normal")
def _normal_like(call: OpCall, _: Any, mean: Any, std: Any) -> Tensor:
    return _normal(call, mean, std)


@rule("aten.normal")
def _normal(call: OpCall, mean: Any, std: Any, _: Any = None) -> Tensor:
    return call.map(lambda z, center, spread: center + z * spread, _randn(call, None), mean, std)


@rule("aten.exponential")
def _exponential(call: OpCall, _: Tensor, rate: float) -> Tensor:
    """Never 0, because sampling divides by it."""
    wide = tensors.widened(_real_element(call))

    def convert(words: random.Words) -> Any:
        return -function("log1p", -maximum(random.uniform(words, wide), 2.0**-24)) / rate

    return _draw(call, call.shape, convert)


def _integers(call: OpCall, low: Any, high: Any) -> Tensor:
    if high is None or isinstance(high, Tensor):
        raise UnsupportedError("unless its upper bound is a number")
    span = call.builder.scalar(high - low, tensors.U64)
    return _draw(call, call.shape, lambda words: (random.bits64(words) % span).to(I64) + low)


rule("aten.randint")(lambda call, *rest: _integers(call, *(0, *rest[:-1])[-2:]))
rule("aten.randint_like")(lambda call, _, *bounds: _integers(call, *(0, *bounds)[-2:]))
rule("aten.random.from")(lambda call, _, low, high: _integers(call, low, high))
rule("aten.random.to")(lambda call, _, high: _integers(call, 0, high))


@rule("aten.randperm")
def _randperm(call: OpCall, size: Size) -> Tensor:
    return tensors.sort(_draw(call, [size], random.bits64), 0)[1]


@rule("aten.bernoulli")
def _bernoulli(call: OpCall, x: Tensor, chance: Any = None) -> Tensor:
    shares = _draw(call, x.shape, partial(random.uniform, element=F32))
    chances = x if chance is None else chance
    return tensors.elementwise(lambda share, p: share < share.like(p), shares, chances)


@rule("aten.native_dropout")
def _native_dropout(
    call: OpCall, x: Tensor, chance: float, train: bool | None
) -> tuple[Tensor, Tensor]:
    if train is False or chance == 0:
        return x, tensors.full(call.builder, x.shape, True, I1)
    mask = _bernoulli(call, x, 1 - chance)
    scale = 0.0 if chance == 1 else 1 / (1 - chance)
    return call.map(lambda value, kept: value * kept * scale, x, mask), mask


@rule("aten.dropout")
def _dropout(call: OpCall, x: Tensor, chance: float, train: bool) -> Tensor:
    return _native_dropout(call, x, chance, train)[0] if train else x


@rule("aten.multinomial")
def _multinomial(call: OpCall, weights: Tensor, samples: Size, replacement: bool) -> Tensor:
    """Each category waits for a time drawn at the rate of its weight, and the first ones win."""
    *batch, categories = weights.shape
    races = samples if replacement else 1
    shares = _draw(call, [*batch, races, categories], partial(random.uniform, element=F32))

    def speed(weight: Scalar, share: Scalar) -> Any:
        is_proper = (weight >= 0) & (weight < math.inf)
        call.builder.require(is_proper, "multinomial needs finite weights that are not negative")
        return weight.to(F32) / -function("log1p", -maximum(share, 2.0**-25))

    speeds = tensors.elementwise(speed, tensors.unsqueeze(weights, len(batch)), shares)
    if replacement or samples == 1:
        best, winners = tensors.arg_reduce(speeds, "max", len(batch) + 1)
    else:
        best, winners = tensors.top_k(speeds, len(batch) + 1, samples)

    def checked(fastest: Scalar, winner: Scalar) -> Scalar:
        call.builder.require(fastest > 0, "multinomial needs enough weights above zero")
        return winner

    return tensors.elementwise(checked, best, winners)
