"""What the float ops of `arith` compute, on Python's floats. None raises an error.

The caller rounds the result to its type. A double has over twice the digits of each narrower
float, so rounding to a double first does no harm.
"""

import math
import operator
from collections.abc import Callable
from functools import partial

from spirvana.scalars.predicates import FLOAT_PREDICATES, compare_floats


def _divide(a: float, b: float) -> float:
    return a / b if b != 0 else a * math.copysign(math.inf, b)


def _remainder(a: float, b: float) -> float:
    return math.nan if b == 0 or math.isinf(a) else math.fmod(a, b)


def _extreme(pick: Callable[..., float], a: float, b: float) -> float:
    """NaN wins, and -0 is less than +0."""
    if math.isnan(a) or math.isnan(b):
        return math.nan
    return pick(a, b, key=lambda x: (x, math.copysign(1.0, x)))


def _extreme_number(pick: Callable[..., float], a: float, b: float) -> float:
    """NaN loses."""
    if math.isnan(a):
        return b
    return a if math.isnan(b) else _extreme(pick, a, b)


OPS: dict[str, Callable[..., float]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": _divide,
    "remf": _remainder,
    "negf": operator.neg,
    "maximumf": partial(_extreme, max),
    "minimumf": partial(_extreme, min),
    "maxnumf": partial(_extreme_number, max),
    "minnumf": partial(_extreme_number, min),
    **dict.fromkeys(("extf", "truncf", "fptosi", "fptoui"), float),
    **{f"cmpf.{name}": partial(compare_floats, name) for name in FLOAT_PREDICATES},
}
"""Names without the dialect. A comparison has its predicate after a dot: `cmpf.olt`."""
