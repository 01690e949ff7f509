"""Workgroup memory through which collective ops exchange values."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from spirvana.errors import UnsupportedError
from spirvana.lowering.memory.buffers import GlobalBuffer

if TYPE_CHECKING:
    from spirvana.ir import Type, Value
    from spirvana.lowering.context import LoweringContext
    from spirvana.lowering.memory.addresses import Index


def most_invocations(ctx: LoweringContext) -> int:
    if ctx.interface is None:
        raise UnsupportedError("only a kernel knows the size of its workgroup")
    sizes = ctx.interface.workgroup_size
    return ctx.target.max_workgroup_invocations if None in sizes else math.prod(filter(None, sizes))


class Scratch:
    """Ops share it, so each must end with a barrier after its last read."""

    def __init__(self, ctx: LoweringContext, unit: Type, count: int) -> None:
        key = (unit, count)
        if key not in ctx.scratch:
            ctx.scratch[key] = GlobalBuffer(ctx, "scratch", unit, count)
        self.ctx = ctx
        self.buffer = ctx.scratch[key]

    def read(self, index: Index) -> Value:
        value = self.ctx.load(self.buffer.address(self.ctx, self.buffer.unit, index))
        self.ctx.barriers.note(self.buffer, value.op, reads=True, writes=False)
        return value

    def write(self, index: Index, value: Value) -> None:
        store = self.ctx.store(self.buffer.address(self.ctx, self.buffer.unit, index), value)
        self.ctx.barriers.note(self.buffer, store, reads=False, writes=True)
