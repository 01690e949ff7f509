"""Ops that make a tensor from numbers."""

from __future__ import annotations

from functools import partial
from typing import Any

from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Size,
    Tensor,
    select,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
)
from spirvana.frontends.torch.table import OpTable, aten, prims
from spirvana.ir import F64, I64

RULES = OpTable()
rule = RULES.register


def _filled(filler: int, call: OpCall, *_: Any) -> Tensor:
    return tensors.full(call.builder, call.shape, filler, call.element)


rule(
    *aten("zeros zeros_like new_zeros zero _efficientzerotensor"),
    *aten("empty empty_like new_empty empty_strided new_empty_strided empty_permuted"),
    *prims("empty empty_strided empty_permuted"),
)(partial(_filled, 0))
rule(*aten("ones ones_like new_ones"))(partial(_filled, 1))


@rule(
    *aten("full full_like new_full fill scalar_tensor"), *prims("full full_like fill scalar_tensor")
)
def _full(call: OpCall, *arguments: Any) -> Tensor:
    filler = arguments[-1]
    if isinstance(filler, Tensor):
        return tensors.broadcast_to(tensors.reshape(filler, []), call.shape)
    return tensors.full(call.builder, call.shape, filler, call.element)


def _sequence(call: OpCall, start: Any, step: Any) -> Tensor:
    builder, element = call.builder, call.element
    if tensors.is_integer(element):
        # The scheduler computes this in 32 bits wherever it can prove that those suffice.
        first, stride = builder.scalar(start, I64), builder.scalar(step, I64)
    else:
        first, stride = (builder.scalar(n, tensors.widened(element)) for n in (start, step))

    def term(index: Scalar) -> Any:
        value = index.to(first.type)
        value = value if step == 1 else value * stride
        return (value if start == 0 else value + first).to(element)

    return tensors.generate(builder, call.shape, term)


@rule("aten.arange")
def _arange(call: OpCall, *bounds: Any) -> Tensor:
    return _sequence(call, bounds[0] if bounds[1:] else 0, bounds[2] if bounds[2:] else 1)


@rule("prims.iota")
def _iota(call: OpCall, _: Size, start: Size, step: Size) -> Tensor:
    return _sequence(call, start, step)


@rule("aten.eye")
def _eye(call: OpCall, *_: Size) -> Tensor:
    return tensors.generate(call.builder, call.shape, Scalar.eq)


@rule("aten.linspace")
def _linspace(call: OpCall, start: Any, end: Any, steps: int) -> Tensor:
    """The second half counts back from the end, so that both ends are exact."""
    if tensors.is_integer(call.element) and isinstance(steps, int):
        return _whole_linspace(call, start, end, steps)
    if not all(isinstance(number, int | float | complex) for number in (start, end, steps)):
        raise UnsupportedError("for symbolic bounds")
    wide, step = tensors.widened(call.element), (end - start) / max(steps - 1, 1)

    def term(index: Scalar) -> Any:
        forwards, backwards = (
            index.to(wide) * step + start,
            end - (steps - 1 - index).to(wide) * step,
        )
        return select(index < max(steps // 2, 1), forwards, backwards)

    return tensors.generate(call.builder, [steps], term)


def _whole_linspace(call: OpCall, start: Any, end: Any, steps: int) -> Tensor:
    """PyTorch cuts both ends to integers first, and then steps in `f64`."""

    def term(index: Scalar) -> Any:
        ends = (each[()] if isinstance(each, Tensor) else each for each in (start, end))
        first, last = (call.builder.scalar(each, call.element).to(F64) for each in ends)
        step = (last - first) / max(steps - 1, 1)
        forwards, backwards = (
            first + index.to(F64) * step,
            last - (steps - 1 - index).to(F64) * step,
        )
        return select(index < max(steps // 2, 1), forwards, backwards).to(call.element)

    return tensors.generate(call.builder, [steps], term)
