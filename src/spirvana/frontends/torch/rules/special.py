"""`torch.special`: the functions of `tensors.special`, and orthogonal polynomials."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Tensor,
    function,
    maximum,
    select,
    special,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
)
from spirvana.frontends.torch.rules.pointwise import pointwise_rules
from spirvana.frontends.torch.table import OpTable
from spirvana.ir import F32, I32, INDEX

RULES = OpTable()
rule = RULES.register


def _digamma(x: Scalar) -> Any:
    return select(x.eq(0), -1 / x, special.digamma(x))


def _zeta(s: Scalar, q: Scalar) -> Any:
    is_pole = (s > 1) & (q <= 0) & q.eq(function("floor", q))
    return select(is_pole, math.inf, special.zeta(s, q))


@rule("aten.polygamma")
def _polygamma(call: OpCall, order: int, x: Tensor) -> Tensor:
    factor = (-1) ** (order + 1) * float(math.factorial(order))
    return call.map(lambda y: factor * _zeta(y.like(order + 1), y) if order else _digamma(y), x)


def _bessel_i(order: int, x: Scalar) -> Any:
    return special.scaled_bessel(order, x) * function("exp", abs(x))


def _erfcx(x: Scalar) -> Any:
    """exp(x²) erfc(x), from its asymptotic series where those would overflow and underflow."""
    limit, terms = (8, 5) if x.type is F32 else (25, 9)
    series = x.like(1)
    for k in range(terms, 0, -1):
        series = 1 - (k - 0.5) / (x * x) * series
    direct = function("exp", x * x) * function("erfc", x)
    return select(x < limit, direct, series / (x * math.sqrt(math.pi)))


def _ndtri(p: Scalar) -> Any:
    """Solves erfc(z) = 2p by Newton's method on the logarithms, which keeps tiny p apart."""
    twice = 2 * tensors.minimum(p, 1 - p)
    z = function("sqrt", -function("log", twice))
    for _ in range(5 if p.type is F32 else 7):
        scaled = _erfcx(z)
        z += (function("log", scaled / twice) - z * z) * scaled * (math.sqrt(math.pi) / 2)
    tail = function("copysign", select(twice.eq(0), math.inf, z), p - 0.5)
    return math.sqrt(2) * select(twice > 0.5, special.erf_inv(2 * p - 1), tail)


_FORMULAS: dict[str, Callable[..., Any]] = {
    "lgamma": special.lgamma,
    "digamma": _digamma,
    "zeta": _zeta,
    "erf_inv": special.erf_inv,
    "erfcx": _erfcx,
    "ndtri": _ndtri,
    "spherical_bessel_j0": lambda x: select(
        function("isinf", x), 0, select(x.eq(0), 1, function("sin", x) / x)
    ),
    **{f"bessel_i{n}e": partial(special.scaled_bessel, n) for n in (0, 1)},
    **{
        f"{kind}bessel_i{n}": partial(_bessel_i, n)
        for n in (0, 1)
        for kind in ("", "special_modified_")
    },
}
RULES.update(pointwise_rules(_FORMULAS))


@rule("aten.nextafter", "prims.nextafter")
def _nextafter(call: OpCall, x: Tensor, target: Tensor) -> Tensor:
    return tensors.elementwise(
        lambda *pair: special.next_after(*(y.to(call.element) for y in pair)), x, target
    )


class _Family(NamedTuple):
    """All start with 1. `following` takes `x`, `k` and polynomials `k` and `k - 1`."""

    first: Callable[[Scalar], Any]
    following: Callable[[Scalar, Scalar, Scalar, Scalar], Any]


def _chebyshev(first: Callable[[Scalar], Any]) -> _Family:
    return _Family(first, lambda x, _, last, before: 2 * x * last - before)


_FAMILIES = {
    "chebyshev_polynomial_t": _chebyshev(lambda x: x),
    "chebyshev_polynomial_u": _chebyshev(lambda x: 2 * x),
    "chebyshev_polynomial_v": _chebyshev(lambda x: 2 * x - 1),
    "chebyshev_polynomial_w": _chebyshev(lambda x: 2 * x + 1),
    "hermite_polynomial_h": _Family(
        lambda x: 2 * x, lambda x, k, last, before: 2 * x * last - 2 * k * before
    ),
    "hermite_polynomial_he": _Family(lambda x: x, lambda x, k, last, before: x * last - k * before),
    "laguerre_polynomial_l": _Family(
        lambda x: 1 - x,
        lambda x, k, last, before: ((2 * k + (1 - x)) * last - k * before) / (k + 1),
    ),
    "legendre_polynomial_p": _Family(
        lambda x: x, lambda x, k, last, before: ((2 * k + 1) * x * last - k * before) / (k + 1)
    ),
}


def _polynomial(family: _Family, is_shifted: bool, call: OpCall, x: Any, degree: Any) -> Tensor:
    def evaluate(given: Scalar, number: Scalar) -> Any:
        point, whole = 2 * given - 1 if is_shifted else given, number.to(I32)

        def step(done: Scalar, last: Scalar, before: Scalar) -> list[Scalar]:
            return [family.following(point, (done + 1).to(point.type), last, before), last]

        start = [family.first(point), point.like(1)]
        value = tensors.for_loop(maximum(whole - 1, 0).to(INDEX), start, step)[0]
        return select(whole > 0, value, whole.eq(0).to(point.type))

    return call.map(evaluate, x, degree)


for _name, _family in _FAMILIES.items():
    rule(f"aten.special_{_name}")(partial(_polynomial, _family, False))
    if _name.startswith("chebyshev"):
        rule(f"aten.special_shifted_{_name}")(partial(_polynomial, _family, True))
