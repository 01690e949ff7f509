"""Traces one op through its decomposition, which gives a graph of simpler ops.

An op is decomposed only when it has no rule, and equal calls share their trace. That is many
times faster than `run_decompositions`, which traces the whole model again.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import sympy
import torch
from torch._decomp import decomposition_table
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import tracing
from torch._subclasses.fake_tensor import FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensorMode, dispatch_functionalize
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

from spirvana.errors import UnsupportedError
from spirvana.frontends.torch.formulas import (
    experts,
    fused,
    general,
    gradients,
    linear_algebra,
    quantized,
    resampling,
)
from spirvana.frontends.torch.symbols import SYMBOLIC, expression_of
from spirvana.frontends.torch.table import OpTable

_FORMULAS = OpTable(
    experts.FORMULAS
    | fused.FORMULAS
    | general.FORMULAS
    | gradients.FORMULAS
    | linear_algebra.FORMULAS
    | quantized.FORMULAS
    | resampling.FORMULAS
)
# What these give depends on their input's strides, which a trace does not keep.
_READ_MEMORY = {"as_strided", "as_strided_copy", "as_strided_scatter", "resize", "resize_as"}


class TracedOp(NamedTuple):
    module: torch.fx.GraphModule
    """Takes the tensors and symbolic numbers among the op's arguments, and returns a flat list."""
    symbols: dict[sympy.Symbol, sympy.Basic]
    """The trace has symbols of its own. Each stands for an expression of the caller's."""
    guards: list[sympy.Basic]
    """What the decomposition assumed of those."""
    structure: pytree.TreeSpec


def is_input(argument: Any) -> bool:
    return isinstance(argument, (torch.Tensor, *SYMBOLIC))


def decomposition_of(op: Any) -> Callable[..., Any] | None:
    """Ours where PyTorch has none, then what the op is made of, then PyTorch's reference."""
    if not isinstance(op, torch._ops.OpOverload):
        return None
    if op._schema.is_mutable or op.overloadpacket.__name__ in _READ_MEMORY:
        return None
    formula = _FORMULAS.find(op)
    found: Callable[..., Any] | None
    found = formula or (op.decompose if op._can_decompose() else decomposition_table.get(op))
    return found


def call_key(op: Any, arguments: Any) -> Hashable:
    """Equal for calls that have the same trace."""

    def describe(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor):
            return leaf.dtype, *(n if isinstance(n, int) else n.node.expr for n in leaf.shape)
        return type(leaf), expression_of(leaf) if isinstance(leaf, SYMBOLIC) else repr(leaf)

    leaves, structure = pytree.tree_flatten(arguments)
    return op, structure, *map(describe, leaves)


def mutates(module: torch.fx.GraphModule) -> bool:
    return any(
        isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable
        for node in module.graph.nodes
    )


@contextmanager
def outside_tracing() -> Iterator[None]:
    """`torch.compile` calls us in the middle of its own tracing, which must not see our tensors."""
    with _disable_current_modes(), tracing(None), torch.autocast("cpu", enabled=False):
        yield


@contextmanager
def _without_onednn() -> Iterator[None]:
    """With it, an LSTM decomposes into an op of that library."""
    was_enabled = torch._C._get_mkldnn_enabled()
    torch._C._set_mkldnn_enabled(False)
    try:
        yield
    finally:
        torch._C._set_mkldnn_enabled(was_enabled)


def trace(decomposition: Callable[..., Any], args: Any, kwargs: Any) -> TracedOp:
    """`args` and `kwargs` hold the example tensors of the caller's graph."""
    leaves, structure = pytree.tree_flatten((args, kwargs))
    result_structures = []

    def flat(*inputs: Any) -> list[Any]:
        remaining = iter(inputs)
        given = [next(remaining) if is_input(leaf) else leaf for leaf in leaves]
        new_args, new_kwargs = pytree.tree_unflatten(given, structure)
        new_args = [list(x) if isinstance(x, list) else x for x in new_args]  # FX's are immutable.
        returned = decomposition(*new_args, **new_kwargs)
        if returned is NotImplemented:
            raise UnsupportedError("PyTorch has no decomposition for these arguments")
        results, result_structure = pytree.tree_flatten(returned)
        result_structures.append(result_structure)
        return list(results)

    examples = _Examples()
    try:
        with (
            outside_tracing(),
            _without_onednn(),
            examples.mode,
            enable_python_dispatcher(),
            torch.no_grad(),
        ):
            inputs = [examples.copy(leaf) for leaf in leaves if is_input(leaf)]
            module = make_fx(flat)(*inputs)
            if mutates(module):
                functional = dispatch_functionalize(flat, FunctionalTensorMode())
                module = make_fx(lambda *given: functional(*given))(*inputs)
    except UnsupportedError:
        raise
    except Exception as error:  # A decomposition refuses its arguments with any kind of error.
        reason = str(error).strip().partition("\n")[0][:200]
        raise UnsupportedError(f"its decomposition failed: {reason}") from error
    guards = [guard.expr for guard in examples.sizes.guards]
    return TracedOp(module, examples.symbols, guards, result_structures[-1])


class _Examples:
    """Contiguous fake inputs with new symbols, so that tracing leaves the user's as they are."""

    def __init__(self) -> None:
        self.sizes = ShapeEnv(duck_shape=False)
        self.mode = FakeTensorMode(shape_env=self.sizes, allow_non_fake_inputs=True)
        self.symbols: dict[sympy.Symbol, sympy.Basic] = {}
        self._numbers: dict[sympy.Basic, Any] = {}

    def copy(self, example: Any) -> Any:
        if isinstance(example, torch.Tensor):
            return torch.empty([self._number(n, True) for n in example.shape], dtype=example.dtype)
        return self._number(example, is_size=False)

    def _number(self, number: Any, is_size: bool) -> Any:
        if isinstance(number, int):
            return number
        expression = number.node.expr
        if expression.is_Integer:
            return int(expression)
        if expression not in self._numbers:
            fresh = self._numbers[expression] = self._fresh(number, is_size)
            (symbol,) = fresh.node.expr.free_symbols
            self.symbols[symbol] = expression
        return self._numbers[expression]

    def _fresh(self, number: Any, is_size: bool) -> Any:
        hint = number.node.hint
        if isinstance(number, torch.SymInt) and hint is not None and hint >= 2:
            # As `torch.export` does, this assumes that what holds from 2 on holds for 0 and 1.
            source = torch._dynamo.source.ConstantSource(f"size{len(self.symbols)}")
            symbol = self.sizes.create_symbol(int(hint), source, DimDynamic.DYNAMIC)
            return self.sizes.create_symintnode(symbol, hint=int(hint))
        with self.sizes.ignore_fresh_unbacked_symbols():
            if isinstance(number, torch.SymFloat):
                return self.sizes.create_unbacked_symfloat()
            if isinstance(number, torch.SymBool):
                return self.sizes.create_unbacked_symbool()
            fresh = self.sizes.create_unbacked_symint()
        if is_size:
            torch._check(fresh >= 0)
        return fresh
