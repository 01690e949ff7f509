"""What a rule is given, and helpers for the conventions that many ops share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch.fx.node import map_arg

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import Scalar, Size, Tensor
from spirvana.frontends.torch.arrays import element_of
from spirvana.frontends.torch.context import FunctionContext
from spirvana.frontends.torch.symbols import SymbolValues


class Reader(Protocol):
    """What rules may ask of the `GraphReader` that calls them."""

    context: FunctionContext
    symbols: SymbolValues

    def value(self, node: torch.fx.Node) -> Any: ...
    def run_branch(self, module: torch.fx.GraphModule, inputs: Sequence[Any]) -> list[Any]: ...


class OpCall:
    """One use of an op, and what PyTorch has worked out about its result."""

    def __init__(self, reader: Reader, node: torch.fx.Node, args: Any, kwargs: Any) -> None:
        self.args = args
        self.kwargs = kwargs
        self.reader = reader
        self.builder = reader.context.builder
        self.node = node
        self.example = node.meta.get("val")

    def arguments(self) -> dict[str, Any]:
        """All that the op's schema has, in its order and with its defaults."""
        defaults = {each.name: each.default_value for each in self.node.target._schema.arguments}
        return {**defaults, **dict(zip(defaults, self.args, strict=False)), **self.kwargs}

    @property
    def _first(self) -> torch.Tensor:
        return self.example[0] if isinstance(self.example, list | tuple) else self.example

    @property
    def element(self) -> ir.Type:
        """Of the first result."""
        return element_of(self._first.dtype)

    @property
    def shape(self) -> list[Size]:
        """Of the first result."""
        return self.reader.symbols.shape(self._first)

    @property
    def promoted(self) -> ir.Type:
        """The type to which the first two arguments promote."""
        examples = map_arg(self.node.args[:2], lambda node: node.meta["val"])
        stand_ins = {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}
        return element_of(torch.result_type(*(stand_ins.get(type(x), x) for x in examples)))

    def map(self, formula: Callable[..., Any], *operands: Any) -> Tensor:
        """A pointwise op, computed in the result's type, or as in PyTorch in f32 for 16 bits."""
        element, builder = self.element, self.builder
        wide = tensors.widened(element)

        def convert(operand: Any, value: Any) -> Any:
            if isinstance(operand, Tensor) and operand.rank:
                return value.to(element).to(wide)
            return value if value is None or isinstance(value, str) else builder.scalar(value, wide)

        def body(*values: Any) -> Scalar:
            return builder.scalar(formula(*map(convert, operands, values)), element)

        return tensors.elementwise(body, *operands)


def axis_of(tensor: Tensor, dim: int) -> int:
    return dim % max(tensor.rank, 1)


def axes_of(tensor: Tensor, dims: Sequence[int] | int | None) -> list[int]:
    """No dimensions mean all, as for PyTorch's reductions."""
    listed = [dims] if isinstance(dims, int) else dims or range(tensor.rank)
    return sorted(dim % tensor.rank for dim in listed) if tensor.rank else []


def at_least_1d(tensor: Tensor) -> Tensor:
    return tensor if tensor.rank else tensors.reshape(tensor, [1])


def flattened(tensor: Tensor) -> Tensor:
    return tensors.reshape(tensor, [tensor.size])


def refuse_complex(*operands: Tensor) -> None:
    if any(tensors.is_complex(operand.element) for operand in operands):
        raise UnsupportedError("for complex numbers")
