"""Short forms of the activations that follow a product on the matrix units.

No product overlaps with such an epilogue, so its instructions add to the kernel's time in full.
Most of those in `exp`, `tanh`, `erf` and a division serve arguments that these forms rule out:

    a / (1 + exp(z))     the divisor is at least 1
    1 + tanh(z)          is 2 / (1 + exp(-2 z)), with no special case near 0
    1 + erf(z)           is erfc(-z), likewise

Each is within 1e-6 of its greatest value, and is used only where the result has 16 bits.
"""

from __future__ import annotations

from functools import reduce
from itertools import permutations

from spirvana.ir import BF16, F16, F32
from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import constant, number_of, rewrite
from spirvana.schedule.expr.scalars import APPROXIMATE, apply, compare, is_op, select

# log2(erfc(x)) / x, highest power first: a minimax fit on [0, 5.5], weighted by max(erfc(x), 1e-5).
# Times x it falls for ever, so no argument is too large.
_LOG2_ERFC = (
    -1.12658208e-05,
    0.000151828193,
    -0.000518015644,
    -0.00235635205,
    0.0295984372,
    -0.149062097,
    -0.918303788,
    -1.62791562,
)


def with_short_activations(job: Job) -> Job:
    if any(place.type not in (F16, BF16) for place in job.places):
        return job
    done: dict[Expr, Expr] = {total: total for total in job.totals}

    def shortened(expr: Expr) -> Expr:
        return rewrite(expr, replace, done)

    def replace(expr: Expr) -> Expr | None:
        if is_op(expr, "arith.divf") and (power := _one_plus("math.exp", expr.args[1])):
            return _over_one_plus_exp(shortened(expr.args[0]), shortened(power))
        if argument := _one_plus("math.tanh", expr):
            power = apply("arith.mulf", (shortened(argument), constant(-2, F32)))
            return _over_one_plus_exp(constant(2, F32), power)
        if argument := _one_plus("math.erf", expr):
            return _one_plus_erf(shortened(argument))
        return None

    return job._replace(values=tuple(map(shortened, job.values)))


def _one_plus(function: str, expr: Expr) -> Expr | None:
    """The `z` of `1 + function(z)`."""
    if is_op(expr, "arith.addf") and expr.type is F32:
        for one, term in permutations(expr.args):
            if number_of(one) == 1 and is_op(term, function):
                return term.args[0]
    return None


def _over_one_plus_exp(dividend: Expr, power: Expr) -> Expr:
    exponential = apply("math.exp", [power], attributes=APPROXIMATE)
    root = apply("math.rsqrt", [apply("arith.addf", (exponential, constant(1, F32)))])
    return apply("arith.mulf", (apply("arith.mulf", (dividend, root)), root))


def _one_plus_erf(z: Expr) -> Expr:
    x = apply("math.absf", [z])
    coefficients = [constant(each, F32) for each in _LOG2_ERFC]
    slope = reduce(lambda total, each: apply("math.fma", (total, x, each)), coefficients)
    erfc = apply("math.exp2", [apply("arith.mulf", (slope, x))], attributes=APPROXIMATE)
    is_negative = compare("olt", z, constant(0, F32))
    return select(is_negative, erfc, apply("arith.subf", (constant(2, F32), erfc)))
