"""Reductions, scans and sorts."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Size,
    Tensor,
    function,
    is_nan,
    maximum,
    minimum,
    select,
)
from spirvana.frontends.torch.arrays import as_array
from spirvana.frontends.torch.constants import constant_value
from spirvana.frontends.torch.rules.call import (
    OpCall,
    at_least_1d,
    axes_of,
    axis_of,
    flattened,
    refuse_complex,
)
from spirvana.frontends.torch.table import OpTable, prims
from spirvana.ir import I1, I32, INDEX

RULES = OpTable()
rule = RULES.register


def _reduce(kind: str, call: OpCall, x: Tensor, dims: Any = None, keepdim: bool = False) -> Tensor:
    return tensors.reduce(tensors.cast(x, call.element), kind, axes_of(x, dims), keepdim)


rule("aten.sum")(partial(_reduce, "sum"))
rule("aten.prod")(partial(_reduce, "prod"))
rule("aten.amax", "aten.max.default")(partial(_reduce, "max"))
rule("aten.amin", "aten.min.default")(partial(_reduce, "min"))


def _reduce_exactly(
    kind: str, call: OpCall, x: Tensor, dims: Any, output_dtype: Any = None
) -> Tensor:
    """In `prims`, an empty list of dimensions means none."""
    return x if dims == [] else _reduce(kind, call, x, dims)


for _name, _kind in {"sum": "sum", "prod": "prod", "amax": "max", "amin": "min"}.items():
    rule(*prims(_name))(partial(_reduce_exactly, _kind))


def _test(kind: str, call: OpCall, x: Tensor, dims: Any = None, keepdim: bool = False) -> Tensor:
    flags = tensors.cast(x, I1)
    return flags if dims == [] else tensors.reduce(flags, kind, axes_of(x, dims), keepdim)


rule("aten.any", "aten._is_any_true")(partial(_test, "max"))
rule("aten.all", "aten._is_all_true")(partial(_test, "min"))


@rule("aten.mean")
def _mean(call: OpCall, x: Tensor, dims: Any = None, keepdim: bool = False) -> Tensor:
    return tensors.mean(x, axes_of(x, dims), keepdim, call.element)


@rule("aten.var_mean.correction")
def _var_mean(
    call: OpCall, x: Tensor, dims: Any, correction: Any = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    refuse_complex(x)
    axes = axes_of(x, dims)
    center, spread = tensors.moments(x, axes)
    terms = call.builder.scalar(tensors.count([x.shape[axis] for axis in axes]), spread.element)
    if correction == 0:
        return spread, center
    freedom = maximum(terms - terms.like(1 if correction is None else correction), 0)
    return tensors.elementwise(lambda mean_square: mean_square * terms / freedom, spread), center


@rule("aten.var.correction")
def _var(
    call: OpCall, x: Tensor, dims: Any, correction: Any = None, keepdim: bool = False
) -> Tensor:
    return _var_mean(call, x, dims, correction)[0]


@rule("prims.var")
def _prims_var(
    call: OpCall, x: Tensor, dims: Any, correction: Any, output_dtype: Any = None
) -> Tensor:
    return _var(call, x, dims, correction)


def _best(kind: str, call: OpCall, x: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return tensors.arg_reduce(at_least_1d(x), kind, axis_of(x, dim), keepdim)


def _place_of_best(kind: str, call: OpCall, x: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    return _best(kind, call, flattened(x) if dim is None else x, dim or 0, keepdim)[1]


def _running_best(kind: str, call: OpCall, x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The last of equal elements counts."""
    x, axis = at_least_1d(x), axis_of(x, dim)
    best = tensors.scan(x, axis, kind)

    def place_if_best(value: Scalar, record: Scalar) -> Any:
        place = tensors.loop_index(call.builder, axis).to(I32)
        return select(value.eq(record) | is_nan(value), place, 0)

    return best, tensors.scan(tensors.elementwise(place_if_best, x, best), axis, "max")


for _kind in ("max", "min"):
    rule(f"aten.{_kind}.dim")(partial(_best, _kind))
    rule(f"aten.arg{_kind}")(partial(_place_of_best, _kind))
    rule(f"aten.cum{_kind}.default")(partial(_running_best, _kind))


def _scan(kind: str, call: OpCall, x: Tensor, dim: int) -> Tensor:
    # Models find positions and masks by scans of constants, which no later pass sees through.
    known = constant_value(call.node)
    if known is not None:
        return call.builder.constant(as_array(known))
    return tensors.scan(tensors.cast(at_least_1d(x), call.element), axis_of(x, dim), kind)


rule("aten.cumsum.default")(partial(_scan, "sum"))
rule("aten.cumprod.default")(partial(_scan, "prod"))


@rule("aten.logcumsumexp.default", "aten._logcumsumexp")
def _logcumsumexp(call: OpCall, x: Tensor, dim: int) -> Tensor:
    refuse_complex(x)

    def add_logarithms(a: Scalar, b: Scalar) -> Any:
        high, low = maximum(a, b), minimum(a, b)
        total = high + function("log1p", function("exp", low - high))
        return select(function("isinf", high), high, total)

    wide = tensors.cast(at_least_1d(x), tensors.widened(x.element))
    return tensors.scan(wide, axis_of(x, dim), add_logarithms)


@rule("aten.sort.default", "aten.sort.stable")
def _sort(
    call: OpCall, x: Tensor, dim: int = -1, descending: bool = False, stable: Any = None
) -> tuple[Tensor, Tensor]:
    return tensors.sort(at_least_1d(x), axis_of(x, dim), descending)


@rule("aten.topk")
def _topk(
    call: OpCall, x: Tensor, k: Size, dim: int, largest: bool, _: bool
) -> tuple[Tensor, Tensor]:
    return tensors.top_k(at_least_1d(x), axis_of(x, dim), k, largest)


@rule("aten.searchsorted")
def _searchsorted(
    call: OpCall,
    sequence: Tensor,
    values: Any,
    out_int32: bool,
    right: bool,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    builder, length, element = call.builder, sequence.shape[-1], call.promoted
    if sorter:
        sequence = tensors.gather_elements(sequence, sequence.rank - 1, sorter)
    steps = length.bit_length() if isinstance(length, int) else 31
    is_after = operator.gt if right or side == "right" else operator.ge

    def place(*indices: Scalar) -> Any:
        value = builder.scalar(values[indices] if isinstance(values, Tensor) else values, element)
        row = indices[: sequence.rank - 1]

        def bisect(step: Scalar, found: Scalar) -> list[Scalar]:
            trial = found + (found.like(1 << steps - 1) >> step)
            is_past = tensors.when(
                trial <= length,
                lambda: is_after(sequence[[*row, trial.to(INDEX) - 1]].to(element), value),
                True,
            )
            return [select(is_past, found, trial)]

        first = builder.scalar(0, I32)
        return tensors.for_loop(steps, [first], bisect)[0] if steps else first

    return tensors.generate(builder, call.shape, place)
