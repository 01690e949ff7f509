"""The orthogonal polynomials of `torch.special`, by their three-term recurrences."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Tensor,
    maximum,
    select,
)
from spirvana.frontends.torch.rules.table import (
    Call,
    rule,
)
from spirvana.ir import I32, INDEX


class _Family(NamedTuple):
    """All start with 1. `following` takes `x`, a degree `k`, and the polynomials `k` and `k - 1`."""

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


def _polynomial(family: _Family, is_shifted: bool, call: Call, x: Any, degree: Any) -> Tensor:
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
