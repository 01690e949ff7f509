"""`check-loop-limit`: turns a driver's silent cap on loop steps into an error.

Older lavapipes give each thread one budget of steps for all its loops. Once that is spent, every
loop ends after its first step, so a short loop at the end of the kernel shows whether it was.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.dialects.common.folding import constant_int
from spirvana.target import lookup
from spirvana.transforms.index_builder import arith, compare, constant, for_loop

if TYPE_CHECKING:
    from spirvana.ir import Operation

_EMULATION_STEPS = 64  # One op can itself be a loop, as the division of emulated integers is.


def run(module: Operation) -> None:
    for kernel in [op for op in module.walk() if op.name == "gpu.func"]:
        target = lookup(kernel)
        limit = target.max_loop_steps
        if (
            limit
            and "gpu.kernel" in kernel.attributes
            and _steps(kernel) * _EMULATION_STEPS > limit
        ):
            message = (
                f"{target.name} cuts a thread's loops short after {limit} steps; "
                "use Mesa 26 or later, or the simulator"
            )
            _probe(ir.Builder.ahead_of(kernel.body.terminator), message)


def _steps(op: Operation) -> float:
    """A bound on the loop steps that one run of `op` takes."""
    if op.name in ("scf.while", "func.call"):
        return math.inf
    inside = sum(_steps(each) for region in op.regions for b in region.blocks for each in b.ops)
    if op.name != "scf.for":
        return inside
    lower, upper, step = map(constant_int, op.operands[:3])
    if lower is None or upper is None or not step:
        return math.inf
    return (abs(upper - lower) // step + 1) * (1 + inside)


def _probe(builder: ir.Builder, message: str) -> None:
    # The bound depends on the workgroup, so that the driver cannot unroll the loop.
    group = builder.value("gpu.block_id", (), ir.INDEX, dimension=ir.EnumAttr("gpu.dim", "x", True))
    zero, one = constant(builder, 0), constant(builder, 1)
    steps = arith(builder, "addi", arith(builder, "andi", group, 1), 2)
    (taken,) = for_loop(
        builder, [zero, steps, one], [zero], lambda i, _: [arith(builder, "addi", i, 1)]
    )
    builder.create(
        "cf.assert", [compare(builder, "eq", taken, steps)], (), {"msg": ir.StringAttr(message)}
    )
