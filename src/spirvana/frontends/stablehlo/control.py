"""Patterns for branches, loops, calls, and the ops that only pass values on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.stablehlo.context import HloLegalizer, call_target
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor
from spirvana.ir import Block, Operation

PATTERNS = Table("stablehlo.")

_COUNTING = {
    f"stablehlo.{name}"
    for name in (
        "add",
        "and",
        "compare",
        "constant",
        "maximum",
        "minimum",
        "multiply",
        "select",
        "subtract",
    )
}


def _is_integer_scalar(value: ir.Value) -> bool:
    type_ = value.type
    return isinstance(type_, ir.TensorType) and not type_.rank and tb.is_integer(type_.element)


def _counters(body: Block) -> set[int]:
    """The places of a loop's state that only count, from constants and from each other.

    The host keeps these, so a `scan` or `fori_loop` never waits for the device to test its end.
    """
    counters = {argument.index for argument in body.arguments if _is_integer_scalar(argument)}
    while True:
        counted = {body.arguments[place] for place in counters}
        for op in body.ops:
            is_known = all(x in counted or _is_outer_constant(x) for x in op.operands)
            if op.name in _COUNTING and is_known and _is_integer_scalar(op.result):
                counted.add(op.result)
        following = body.terminator.operands
        remaining = {place for place in counters if following[place] in counted}
        if remaining == counters:
            return counters
        counters = remaining


def _is_outer_constant(value: ir.Value) -> bool:
    return bool(value.defined_by("stablehlo.constant")) and _is_integer_scalar(value)


def _leaves(item: Any) -> list[Any]:
    """The tensors in a value, or in a list of values."""
    if isinstance(item, tuple | list):
        return [leaf for part in item for leaf in _leaves(part)]
    return [] if item is None else [item]


def _like(model: Any, leaves: Any) -> Any:
    """The reverse of `_leaves`, which takes from an iterator."""
    if isinstance(model, tuple | list):
        return type(model)(_like(part, leaves) for part in model)
    return None if model is None else next(leaves)


@PATTERNS.enter("while")
def _while(context: HloLegalizer, op: Operation, *operands: Any) -> list[Any]:
    builder, (condition, body) = context.builder, (region.blocks[0] for region in op.regions)
    if builder.is_in_body:
        raise UnsupportedError("it cannot run for each element of a tensor")
    counters = _counters(body)
    changing = [i for i, x in enumerate(body.terminator.operands) if x is not body.arguments[i]]

    def packed(state: Sequence[Any]) -> list[Any]:
        return _leaves(
            [state[place][()] if place in counters else state[place] for place in changing]
        )

    def unpacked(carried: Sequence[Any]) -> list[Any]:
        tensors = (tb.full(builder, [], x, x.type) if isinstance(x, Scalar) else x for x in carried)
        return [_like(x, tensors) if place in changing else x for place, x in enumerate(operands)]

    first = packed(
        [context.loosened(x, y.type) for x, y in zip(operands, op.operands, strict=True)]
    )
    if not first:
        return list(operands)
    return unpacked(
        tb.while_loop(
            first,
            lambda *carried: context.run_block(condition, unpacked(carried))[0][()],
            lambda *carried: packed(context.run_block(body, unpacked(carried))),
        )
    )


@PATTERNS.enter("if case")
def _branches(context: HloLegalizer, op: Operation, selector: Any) -> list[Any]:
    """An index outside a `case` takes its last branch."""
    choice = selector[()] if isinstance(selector, Tensor) else selector
    models: list[Any] = []

    def run(number: int) -> list[Any]:
        models[:] = context.run_block(op.regions[number].blocks[0], [])
        is_in_body = context.builder.is_in_body
        return [x[()] if is_in_body and isinstance(x, Tensor) else x for x in _leaves(models)]

    def from_branch(number: int) -> list[Any]:
        if number == len(op.regions) - 1:
            return run(number)
        is_taken = choice if op.name == "stablehlo.if" else choice.eq(number)
        return tb.conditional(is_taken, partial(run, number), partial(from_branch, number + 1))

    leaves = iter(from_branch(0))
    results: list[Any] = _like(models, leaves)
    return results


@PATTERNS.enter("composite")
def _composite(context: HloLegalizer, op: Operation, *operands: Any) -> Any:
    if context.is_native(op):
        return context.patterns[op.attr("name", ir.StringAttr).value](context, op, *operands)
    return context.call(context.callee(op, "decomposition"), operands)


@PATTERNS.enter("custom_call")
def _custom_call(context: HloLegalizer, op: Operation, *operands: Any) -> Any:
    return context.patterns[call_target(op)](context, op, *operands)


@PATTERNS.enter("shape_assertion", prefix="@")
def _shape_assertion(context: HloLegalizer, op: Operation, holds: Tensor, *_: Tensor) -> list[Any]:
    context.builder.require(holds[()], op.attr("error_message", ir.StringAttr).value)
    return []


@PATTERNS.enter("optimization_barrier")
@PATTERNS.enter("sdy.sharding_constraint sdy.reshard @Sharding @LayoutConstraint", prefix="")
def _unchanged(_: HloLegalizer, __: Operation, *operands: Any) -> list[Any]:
    return list(operands)


@PATTERNS.enter("tuple")
def _tuple(_: HloLegalizer, __: Operation, *operands: Any) -> tuple[Any, ...]:
    return operands


@PATTERNS.enter("get_tuple_element")
def _get_tuple_element(_: HloLegalizer, op: Operation, operand: tuple[Any, ...]) -> Any:
    return operand[integer(op, "index")]


@PATTERNS.enter("after_all create_token")
def _token(*_: Any) -> None:
    return None


@PATTERNS.enter("replica_id partition_id")
def _only_process(context: HloLegalizer, _: Operation) -> Tensor:
    return tb.full(context.builder, [], 0, tb.U32)
