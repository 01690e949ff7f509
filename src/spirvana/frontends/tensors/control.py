"""Branches and loops, on the host or inside the body of a tensor op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from spirvana import ir
from spirvana.errors import InvalidError
from spirvana.frontends.tensors.builder import Tensor, TensorBuilder
from spirvana.frontends.tensors.scalars import Operand, Scalar, Size
from spirvana.ir import DYNAMIC, INDEX, Block, Region

Carried: TypeAlias = Sequence[Any]
"""Tensors and scalars."""


def when(condition: Scalar | bool, then: Callable[[], Scalar], otherwise: Operand) -> Scalar:
    """As `select`, but `then` runs only if the condition holds, so it may guard a read."""
    if isinstance(condition, bool):
        assert condition, "the type of the result is unknown"
        return then()
    chosen: list[Scalar] = []

    def first() -> Carried:
        chosen.append(then())
        return chosen

    result: Scalar = conditional(condition, first, lambda: [chosen[0].like(otherwise)])[0]
    return result


def conditional(
    condition: Scalar, then: Callable[[], Carried], otherwise: Callable[[], Carried]
) -> list[Any]:
    """An `scf.if`. A size in which the branches differ becomes dynamic."""
    builder, blocks = condition.builder, (Block(), Block())
    branches = []
    for block, branch in zip(blocks, (then, otherwise), strict=True):
        with builder.inside(block):
            branches.append(list(branch()))
    if len(branches[0]) != len(branches[1]):
        raise InvalidError("the two branches must have equally many results")
    types = [_joined(a.value.type, b.value.type) for a, b in zip(*branches, strict=True)]
    for block, results in zip(blocks, branches, strict=True):
        with builder.inside(block):
            builder.ops.create("scf.yield", _values_as(builder, results, types))
    regions = [Region([block]) for block in blocks]
    op = builder.ops.create("scf.if", [condition.value], types, None, regions)
    return _adopt(builder, op.results, branches[0])


def while_loop(
    first: Carried, goes_on: Callable[..., Scalar], step: Callable[..., Carried]
) -> list[Any]:
    """An `scf.while` on the host. Only sizes that are dynamic at first may change: see `loosen`."""
    builder: TensorBuilder = first[0].builder
    types = [item.value.type for item in first]
    before, after = Block(types), Block(types)
    with builder.inside(before):
        condition = goes_on(*_adopt(builder, before.arguments, first))
        builder.ops.create("scf.condition", [condition.value, *before.arguments])
    with builder.inside(after):
        following = step(*_adopt(builder, after.arguments, first))
        builder.ops.create("scf.yield", _values_as(builder, following, types))
    operands = [item.value for item in first]
    op = builder.ops.create("scf.while", operands, types, None, [Region([before]), Region([after])])
    return _adopt(builder, op.results, first)


def for_loop(steps: Size, first: Carried, step: Callable[..., Carried]) -> list[Any]:
    """An `scf.for`, in which `step(index, *carried)` gives what is carried next."""
    builder: TensorBuilder = first[0].builder
    types = [item.value.type for item in first]
    block = Block([INDEX, *types])
    with builder.inside(block):
        index = builder.wrap_scalar(block.arguments[0])
        following = step(index, *_adopt(builder, block.arguments[1:], first))
        builder.ops.create("scf.yield", _values_as(builder, following, types))
    bounds = [builder.scalar(bound, INDEX).value for bound in (0, steps, 1)]
    operands = [*bounds, *(item.value for item in first)]
    op = builder.ops.create("scf.for", operands, types, None, [Region([block])])
    return _adopt(builder, op.results, first)


def loosen(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """The same tensor, with dynamic sizes along `axes`."""
    type_ = tensor.value.type_as(ir.TensorType)
    shape = tuple(DYNAMIC if axis in axes else size for axis, size in enumerate(type_.shape))
    (value,) = _values_as(tensor.builder, [tensor], [type_.replace(shape=shape)])
    return tensor.builder.wrap(value, tensor.element)


def _joined(first: ir.Type, second: ir.Type) -> ir.Type:
    if isinstance(first, ir.TensorType) and isinstance(second, ir.TensorType):
        if first.rank == second.rank and first.element is second.element:
            pairs = zip(first.shape, second.shape, strict=True)
            return first.replace(shape=tuple(a if a == b else DYNAMIC for a, b in pairs))
    elif first is second:
        return first
    raise InvalidError(f"one branch gives {first} and the other {second}")


def _values_as(builder: TensorBuilder, items: Carried, types: Sequence[ir.Type]) -> list[ir.Value]:
    return [
        item.value if item.value.type is type_ else builder.pure("tensor.cast", [item.value], type_)
        for item, type_ in zip(items, types, strict=True)
    ]


def _adopt(builder: TensorBuilder, values: Sequence[ir.Value], models: Carried) -> list[Any]:
    """Wraps values, with the signs of the elements of their models."""
    return [
        builder.wrap(value, model.element)
        if isinstance(model, Tensor)
        else builder.wrap_scalar(value, model.type)
        for value, model in zip(values, models, strict=True)
    ]
