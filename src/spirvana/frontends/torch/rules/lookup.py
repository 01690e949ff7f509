"""Finds the rule of an op, and passes the op's arguments to it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from spirvana.errors import UnsupportedError
from spirvana.frontends.torch.rules import (
    control,
    creation,
    indexing,
    matrices,
    normalization,
    pointwise,
    pooling,
    products,
    random,
    reductions,
    resizing,
    special,
    strided,
    views,
)
from spirvana.frontends.torch.rules.call import OpCall
from spirvana.frontends.torch.symbols import as_size
from spirvana.frontends.torch.table import OpTable

_MODULES = (
    control,
    creation,
    indexing,
    matrices,
    normalization,
    pointwise,
    pooling,
    products,
    random,
    reductions,
    resizing,
    special,
    strided,
    views,
)
_RULES = OpTable(item for module in _MODULES for item in module.RULES.items())

# Rules do not get these. They say where a tensor lies, or what `OpCall.element` says too.
_IGNORED_ARGUMENTS = {
    "dtype",
    "out_dtype",
    "layout",
    "device",
    "pin_memory",
    "memory_format",
    "requires_grad",
    "non_blocking",
    "cudnn_enable",
    "cudnn_enabled",
    "generator",
}


def add_rule(op: torch._ops.OpOverload, function: Callable[..., Any]) -> None:
    _RULES[str(op)] = function
    find_rule.cache_clear()


@cache
def find_rule(op: Any) -> Callable[[OpCall], Any] | None:
    if isinstance(op, torch._ops.HigherOrderOperator):
        found = _RULES.get(f"higher_order.{op.name()}")
        return found and (lambda call: found(call, *call.args, **call.kwargs))
    if not isinstance(op, torch._ops.OpOverload) or op._schema.is_mutable:
        return None
    function = _RULES.find(op)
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

    def apply(call: OpCall) -> Any:
        given = call.arguments()
        if op.namespace in ("aten", "prims") and given.get("generator") is not None:
            raise UnsupportedError("with a generator of its own")
        given.update({name: as_size(given[name]) for name in sizes})
        return function(call, *map(given.get, positional), **{k: given[k] for k in keywords})

    return apply
