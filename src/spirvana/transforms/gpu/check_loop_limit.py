"""`check-loop-limit`: turns a driver's silent cap on loop steps into an error.

Older lavapipes give each thread one budget of steps for all its loops. Once that is spent, every
loop ends after its first step, so a short loop at the end of the kernel shows whether it was.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.dialects import arith, cf, gpu, scf
from spirvana.ir import constant_int
from spirvana.target import lookup

if TYPE_CHECKING:
    from spirvana.ir import Operation

_EMULATION_STEPS = 64  # One op can itself be a loop, as the division of emulated integers is.


def run(module: Operation) -> None:
    for kernel in module.find_all("gpu.func"):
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
    inside = sum(map(_steps, op.children()))
    if op.name != "scf.for":
        return inside
    lower, upper, step = map(constant_int, scf.bounds(op))
    if lower is None or upper is None or not step:
        return math.inf
    return (abs(upper - lower) // step + 1) * (1 + inside)


def _probe(builder: ir.Builder, message: str) -> None:
    # The bound depends on the workgroup, so that the driver cannot unroll the loop.
    group = gpu.block_id(builder, "x")
    zero, one = arith.constant(builder, 0), arith.constant(builder, 1)
    steps = arith.addi(builder, arith.andi(builder, group, 1), 2)
    (taken,) = scf.for_(builder, zero, steps, one, [zero], lambda i, _: [arith.addi(builder, i, 1)])
    cf.assert_(builder, arith.cmpi(builder, "eq", taken, steps), message)
