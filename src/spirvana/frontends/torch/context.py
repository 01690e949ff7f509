"""What the graphs of one function share, and the ops that were missing in them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import sympy
from torch.fx import Node

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends.tensors import TensorBuilder
from spirvana.frontends.tensors.random import Generator
from spirvana.frontends.torch import tracing


class MissingOp(NamedTuple):
    node: Node
    location: ir.Location
    reason: str
    outermost: Node
    """The node itself, or the one of the top graph in whose branch it is."""

    def __str__(self) -> str:
        place = f"{self.node.target} at {self.location}"
        return f"{place} ({self.reason})" if self.reason else place


class FunctionContext:
    """What the graphs of one function share: the top one, its branches and its decompositions."""

    def __init__(self, builder: TensorBuilder, make_generator: Callable[[], Generator]) -> None:
        self.builder = builder
        self.twins: dict[Node, Any] = {}  # See `mutation`.
        self.optionally_rounded: set[ir.Value] = set()
        """Tensors whose rounding to 16 bits a fused reader may skip: see `OpCall.rounded`."""
        self.missing: list[MissingOp] = []
        self.traces: dict[Hashable, tracing.TracedOp] = {}
        self.calling: list[Node] = []
        self.decomposing: list[Any] = []
        self.region_depth = 0  # How many loops and branches surround the ops being built.
        self.generator: Generator | None = None
        self.make_generator = make_generator
        self.check_guard: Callable[[sympy.Basic], bool] = lambda guard: False
        """Whether an assumption on the top graph's sizes is seen to without an assertion."""

    def raise_missing(self) -> None:
        """Names each missing op once, with its first use."""
        firsts = {each.node.target: each for each in reversed(self.missing)}
        if firsts:
            listed = "".join(f"\n  {each}" for each in self.missing if each in firsts.values())
            count = "this op is" if len(firsts) == 1 else f"these {len(firsts)} ops are"
            raise UnsupportedError(f"{count} not supported:{listed}")
