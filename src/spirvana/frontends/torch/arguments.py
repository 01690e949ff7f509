"""The inputs of a graph as the arguments of a function, and the symbols that they define."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import Tensor, TensorBuilder
from spirvana.frontends.torch.arrays import element_of
from spirvana.frontends.torch.symbols import NUMBER_TYPES, SYMBOLIC, SymbolValues, expression_of


def add_argument(
    builder: TensorBuilder, node: torch.fx.Node, is_updated: bool = False, order: Sequence[int] = ()
) -> Any:
    """The function's next argument, for a placeholder. A tensor's axes come in `order`."""
    example = node.meta.get("val")
    attributes = {"spirvana.name": ir.StringAttr(node.name)}
    if type(example) in NUMBER_TYPES:
        return builder.scalar_argument(NUMBER_TYPES[type(example)], attributes)
    if not isinstance(example, torch.Tensor):
        raise UnsupportedError(f"an input of type {type(example).__name__} is not supported")
    if example.layout is not torch.strided:
        raise UnsupportedError("sparse tensors are not supported")
    sizes = [expression_of(example.shape[axis]) for axis in order or range(example.ndim)]
    shape = [int(size) if size.is_Integer else None for size in sizes]
    return builder.argument(
        shape, element_of(example.dtype), is_updated=is_updated, attributes=attributes
    )


def bind_arguments(
    symbols: SymbolValues, examples: Sequence[Any], values: Sequence[Any]
) -> list[Any]:
    """Learns the symbols from the arguments, and checks all that those must agree in."""
    builder = symbols.builder
    numbers = [
        (f"dimension {axis} of argument {position}", number, value.shape[axis])
        for position, (example, value) in enumerate(zip(examples, values, strict=True))
        if isinstance(example, torch.Tensor)
        for axis, number in enumerate(example.shape)
        if not isinstance(number, int)
    ]
    numbers += [
        (f"argument {position}", example, value)
        for position, (example, value) in enumerate(zip(examples, values, strict=True))
        if isinstance(example, SYMBOLIC)
    ]
    for name, number, value in sorted(numbers, key=lambda item: not item[1].node.expr.is_Symbol):
        expression = number.node.expr
        is_known = symbols.knows(expression)
        symbols.learn(number, value)
        if is_known or not expression.is_Symbol:
            wanted = symbols.spell(expression)
            builder.same_size(value, symbols.evaluate(expression), f"{name} must equal {wanted}")
        else:
            symbols.names[expression] = name
    # Equal sizes become the same scalars, so that later ops need not check them again.
    return [
        tensors.reshape(value, symbols.shape(example)) if isinstance(value, Tensor) else value
        for example, value in zip(examples, values, strict=True)
    ]
