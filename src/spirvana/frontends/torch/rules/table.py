"""The table of rules, and what a rule is given.

A rule builds the IR of one op. It takes a `Call` and then the arguments of the op's schema, with
tensors as `Tensor`s and symbolic numbers as `Scalar`s:

    @rule("aten.flip")
    def _flip(call: Call, x: Tensor, dims: list[int]) -> Tensor:
        return tensors.flip(x, axes_of(x, dims))

The interpreter converts the result to the dtype that PyTorch expects, and adds or drops
dimensions of size 1. A rule that raises `UnsupportedError` leaves the op to its decomposition.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch.fx.node import map_arg

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors
from spirvana.frontends.tensors import Scalar, Size, Tensor
from spirvana.frontends.torch.arrays import element_of
from spirvana.frontends.torch.symbols import as_size

if TYPE_CHECKING:
    from spirvana.frontends.torch.interpreter import Interpreter

F = TypeVar("F", bound=Callable[..., Any])

RULES: dict[str, Callable[..., Any]] = {}
"""By the name of an overload, "aten.add.Tensor", or of all the overloads of an op, "aten.add"."""

# Rules do not get these. They say where a tensor lies, or what `Call.element` says too.
_IGNORED_ARGUMENTS = {
    *("dtype", "out_dtype", "layout", "device", "pin_memory", "memory_format", "requires_grad"),
    *("non_blocking", "cudnn_enable", "cudnn_enabled", "generator"),
}


def rule(*names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def aten(names: str) -> list[str]:
    return [f"aten.{name}" for name in names.split()]


def prims(names: str) -> list[str]:
    return [f"prims.{name}" for name in names.split()]


@cache
def find_rule(op: Any) -> Callable[[Call], Any] | None:
    if isinstance(op, torch._ops.HigherOrderOperator):
        found = RULES.get(f"higher_order.{op.name()}")
        return found and (lambda call: found(call, *call.args, **call.kwargs))
    if not isinstance(op, torch._ops.OpOverload) or op._schema.is_mutable:
        return None
    function = RULES.get(str(op)) or RULES.get(str(op.overloadpacket))
    if function is None:
        return None
    schema = op._schema.arguments
    passed = [each for each in schema if each.name not in _IGNORED_ARGUMENTS]
    positional = [each.name for each in passed if not each.kwarg_only]
    keywords = [each.name for each in passed if each.kwarg_only]
    try:
        inspect.signature(function).bind(None, *positional, **dict.fromkeys(keywords))
    except TypeError:
        return None  # Another overload, with arguments that the rule does not know.
    sizes = [each.name for each in passed if "int" in str(each.type)]

    def apply(call: Call) -> Any:
        given = call.arguments()
        if given.get("generator") is not None:
            raise UnsupportedError("with a generator of its own")
        given.update({name: as_size(given[name]) for name in sizes})
        return function(call, *map(given.get, positional), **{k: given[k] for k in keywords})

    return apply


class Call:
    """One use of an op, and what PyTorch has worked out about its result."""

    def __init__(
        self, interpreter: Interpreter, node: torch.fx.Node, args: Any, kwargs: Any
    ) -> None:
        self.args = args
        self.kwargs = kwargs
        self.interpreter = interpreter
        self.builder = interpreter.builder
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
        return self.interpreter.symbols.shape(self._first)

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
