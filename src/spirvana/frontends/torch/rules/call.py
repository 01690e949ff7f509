"""What a rule is given, and helpers for the conventions that many ops share."""

from __future__ import annotations

import operator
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

_RELUS = {torch.ops.aten.relu.default, torch.ops.aten.relu_.default}
_GELUS = {torch.ops.aten.gelu.default, torch.ops.aten.gelu_.default}
_ADDS = {torch.ops.aten.add.Tensor, torch.ops.aten.add_.Tensor}
_BATCH_NORMS = {
    torch.ops.aten.batch_norm.default,
    torch.ops.aten._native_batch_norm_legit_no_training.default,
}
_CONTRACT = ir.EnumAttr("arith.fastmath", "contract")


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
                return self.widened(value.to(element), operand)
            return value if value is None or isinstance(value, str) else builder.scalar(value, wide)

        def body(*values: Any) -> Any:
            return formula(*map(convert, operands, values))

        return self.rounded(body, *operands)

    def widened(self, value: Scalar, operand: Tensor) -> Scalar:
        """An element of `operand` in at least 32 bits."""
        wide = tensors.widened(value.type)
        may_skip = self._may_read_unrounded(operand) and wide is not value.type
        if may_skip and operand.value in self.reader.context.optionally_rounded:
            return self.builder.scalar_op("arith.extf", [value], wide, fastmath=_CONTRACT)
        return value.to(wide)

    def _may_read_unrounded(self, operand: Tensor) -> bool:
        """A convolution, its batch norm, a residual and a ReLU are one kernel in cuDNN too."""
        if self.node.target in _ADDS and self._only_relus_read:
            sources = self.node.all_input_nodes
            return any(self.reader.value(x) is operand and _is_batch_norm(x) for x in sources)
        return self.node.target in _RELUS | _GELUS | _BATCH_NORMS

    @property
    def _only_relus_read(self) -> bool:
        return all(user.target in _RELUS for user in self.node.users)

    def rounded(self, body: Callable[..., Any], *operands: Any, is_product: bool = False) -> Tensor:
        """An elementwise op whose result is converted to this op's type.

        A ReLU gives the same whether its operand was rounded or not, and PyTorch's own kernel for a
        product with a GELU does not round between them. There the rounding and the activation's
        widening both get the flag `contract`, which lets them cancel if the two ops are fused.
        Any other rounding can be seen: `x @ w + 1024 - 1024` gives whole numbers in f16.
        """
        element = self.element
        is_optional = is_product or self._only_relus_read or self.node.target in _BATCH_NORMS
        may_skip = is_optional and element in (ir.F16, ir.BF16)

        def converted(*values: Any) -> Scalar:
            result = body(*values)
            if may_skip and result.type is ir.F32:
                return self.builder.scalar_op("arith.truncf", [result], element, fastmath=_CONTRACT)
            return self.builder.scalar(result, element)

        tensor = tensors.elementwise(converted, *operands)
        if may_skip:
            self.reader.context.optionally_rounded.add(tensor.value)
        return tensor


def _is_batch_norm(node: torch.fx.Node) -> bool:
    return (node.args[0] if node.target is operator.getitem else node).target in _BATCH_NORMS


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
