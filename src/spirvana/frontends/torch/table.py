"""Functions by the names of the ops that they serve."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class OpTable(dict[str, Callable[..., Any]]):
    """A key names one overload, "aten.add.Tensor", or all the overloads of an op, "aten.add"."""

    def register(self, *names: str) -> Callable[[F], F]:
        def add(function: F) -> F:
            self.update(dict.fromkeys(names, function))
            return function

        return add

    def find(self, op: Any) -> Callable[..., Any] | None:
        return self.get(str(op)) or self.get(str(op.overloadpacket))


def aten(names: str) -> list[str]:
    return [f"aten.{name}" for name in names.split()]


def prims(names: str) -> list[str]:
    return [f"prims.{name}" for name in names.split()]
