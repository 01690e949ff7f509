"""Numbers that go to the host, assertions, and the ops that take graphs as arguments."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Tensor,
)
from spirvana.frontends.torch.arrays import element_of
from spirvana.frontends.torch.rules.call import (
    OpCall,
    refuse_complex,
)
from spirvana.frontends.torch.table import OpTable, aten
from spirvana.ir import F64, I1, I64

RULES = OpTable()
rule = RULES.register


@rule("aten._local_scalar_dense", "aten.item", "prims.item")
def _item(call: OpCall, x: Tensor) -> Scalar:
    """Python's numbers have 64 bits."""
    refuse_complex(x)
    value = x[[0] * x.rank]
    return value if x.element is I1 else value.to(F64 if tensors.is_float(x.element) else I64)


@rule(*aten("_assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size"))
def _nothing(call: OpCall, *_: Any, **__: Any) -> None:
    """Facts for the tracer. Those that can fail come with an assertion of their own."""


@rule("aten._assert_scalar")
def _assert_scalar(call: OpCall, condition: Any, message: str) -> None:
    call.builder.require(condition, f"{message} at {call.builder.location}")


@rule("aten._assert_async")
def _assert_async(call: OpCall, condition: Tensor, message: str = "an assertion failed") -> None:
    _assert_scalar(call, _truth(condition), message)


def _truth(condition: Any) -> Any:
    return condition[[0] * condition.rank].to(I1) if isinstance(condition, Tensor) else condition


@rule("higher_order.wrap_with_set_grad_enabled")
def _with_grad_mode(call: OpCall, _: bool, module: torch.fx.GraphModule, *inputs: Any) -> list[Any]:
    return call.reader.run_branch(module, inputs)


@rule("higher_order.wrap_with_autocast")
def _with_autocast(call: OpCall, *arguments: Any) -> list[Any]:
    """Only a disabled one gets here: see `mutation`."""
    return call.reader.run_branch(arguments[4], arguments[5:])


def _region(call: OpCall, module: torch.fx.GraphModule, inputs: Sequence[Any]) -> list[Any]:
    """The results of a graph that runs any number of times, as tensors and scalars."""
    context = call.reader.context
    context.region_depth += 1
    try:
        return [_carried(call, each) for each in call.reader.run_branch(module, inputs)]
    finally:
        context.region_depth -= 1


def _carried(call: OpCall, value: Any) -> Any:
    if isinstance(value, Tensor):
        return value
    is_boolean = isinstance(value, bool) or (isinstance(value, Scalar) and value.type is I1)
    return call.builder.scalar(value, I1 if is_boolean else I64)


@rule("higher_order.cond")
def _cond(
    call: OpCall, condition: Any, then: Any, otherwise: Any, operands: Sequence[Any]
) -> list[Any]:
    if isinstance(condition, bool):
        return call.reader.run_branch(then if condition else otherwise, operands)
    branches = (partial(_region, call, module, operands) for module in (then, otherwise))
    return tensors.conditional(_truth(condition), *branches)


@rule("higher_order.while_loop")
def _while_loop(
    call: OpCall, test: Any, body: Any, first: Sequence[Any], others: Sequence[Any]
) -> list[Any]:
    return tensors.while_loop(
        [_carried(call, each) for each in first],
        lambda *carried: _truth(_region(call, test, [*carried, *others])[0]),
        lambda *carried: _region(call, body, [*carried, *others]),
    )


@rule("higher_order.scan")
def _scan(
    call: OpCall,
    body: Any,
    first: Sequence[Tensor],
    sequences: Sequence[Tensor],
    others: Sequence[Any],
) -> list[Any]:
    """The body takes and gives what is carried, and then one row of each input or output."""
    shapes = map(call.reader.symbols.shape, call.example[len(first) :])
    elements = (element_of(example.dtype) for example in call.example[len(first) :])
    outputs = list(map(partial(tensors.empty, call.builder), shapes, elements))

    def step(index: Scalar, *carried: Tensor) -> list[Tensor]:
        rows = [tensors.reshape(tensors.narrow(x, 0, index, 1), x.shape[1:]) for x in sequences]
        results = _region(call, body, [*carried[: len(first)], *rows, *others])
        filled = [
            tensors.insert_slice(output, tensors.unsqueeze(row, 0), [index, *[0] * row.rank])
            for output, row in zip(carried[len(first) :], results[len(first) :], strict=True)
        ]
        return [*results[: len(first)], *filled]

    return tensors.for_loop(sequences[0].shape[0], [*first, *outputs], step)


@rule("higher_order.map_impl")
def _map(call: OpCall, body: Any, sequences: Sequence[Tensor], others: Sequence[Any]) -> list[Any]:
    return _scan(call, body, [], sequences, others)
