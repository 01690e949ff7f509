"""What each elementwise op of StableHLO and CHLO does to one element.

Where the specification leaves a result open, as for a division by zero, it is XLA's.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from spirvana import ir
from spirvana.frontends import tensors as tb
from spirvana.frontends.tensors import Scalar, bits, function, make_complex, select, special
from spirvana.frontends.tensors.matrices import conjugate


def _is_integer(x: Scalar) -> bool:
    return tb.is_integer(x.type)


def _safe_divisor(a: Scalar, b: Scalar) -> Any:
    overflows = False if tb.is_unsigned(a.type) else a.eq(tb.limits(a.type)[0]) & b.eq(-1)
    return select(b.eq(0) | overflows, 1, b)


def _divide(a: Scalar, b: Scalar) -> Any:
    return select(b.eq(0), -1, a / _safe_divisor(a, b)) if _is_integer(a) else a / b


def _remainder(a: Scalar, b: Scalar) -> Any:
    if not _is_integer(a):
        return tb.binary("fmod", a, b)
    return select(b.eq(0), a, tb.binary("fmod", a, _safe_divisor(a, b)))


def _power(a: Scalar, b: Scalar) -> Any:
    if not _is_integer(a):
        return a**b
    if tb.is_unsigned(a.type):  # Half of the exponent is a valid signed one.
        squares = bits.as_signed(a * a) ** bits.as_signed(b >> 1)
        return squares.to(a.type) * select((b & 1).eq(0), 1, a)
    reciprocal = select(abs(a).eq(1), select((b & 1).eq(0), 1, a), 0)
    return select(b < 0, reciprocal, a ** tb.maximum(b, 0))


def total_order_key(x: Scalar) -> Any:
    """An integer that sorts as the float does, with -0 before 0 and NaNs at the ends."""
    key = bits.as_signed(x)
    return select(key < 0, key ^ tb.limits(key.type)[1], key)


def compare(relation: str, is_total: bool, a: Scalar, b: Scalar) -> Any:
    if is_total and tb.is_float(a.type):
        return tb.compare(relation, total_order_key(a), total_order_key(b))
    if tb.is_complex(a.type) and relation not in ("eq", "ne"):
        by_parts = [tb.compare(relation, a.imag, b.imag), tb.compare(relation, a.real, b.real)]
        return select(a.real.eq(b.real), *by_parts)
    return tb.compare(relation, a, b)


def _extreme(choose: Callable[[Any, Any], Any], relation: str) -> Callable[..., Any]:
    def body(a: Scalar, b: Scalar) -> Any:
        return (
            select(compare(relation, False, a, b), a, b) if tb.is_complex(a.type) else choose(a, b)
        )

    return body


_maximum, _minimum = _extreme(tb.maximum, "gt"), _extreme(tb.minimum, "lt")


def _sign(x: Scalar) -> Any:
    if tb.is_complex(x.type):
        return function("sign", x)
    return select(x > 0, 1, x if tb.is_unsigned(x.type) else select(x < 0, -1, x))


def convert(x: Scalar, element: ir.Type) -> Any:
    """A float that is too large for an integer type saturates, and NaN gives 0."""
    if tb.is_complex(x.type) and not tb.is_complex(element):
        x = x.real
    if not (tb.is_float(x.type) and tb.is_integer(element)) or element is ir.I1:
        return x.to(element)
    return bits.to_integer(x, element)


def reduce_precision(x: Scalar, exponent_bits: int, mantissa_bits: int) -> Any:
    info, word = bits.float_info(x.type), bits.as_unsigned(x)
    if mantissa_bits < info.nmant:
        dropped = info.nmant - mantissa_bits
        word = (word + ((word >> dropped) & 1) + (2 ** (dropped - 1) - 1)) & -(2**dropped)
    if exponent_bits < info.nexp:
        bias, reach = 2 ** (info.nexp - 1) - 1, 2 ** (exponent_bits - 1) - 1
        exponent, sign = (word >> info.nmant) & (2**info.nexp - 1), word & 2 ** (info.bits - 1)
        infinity = sign | (2**info.nexp - 1) << info.nmant
        word = select(
            exponent > bias + reach, infinity, select(exponent <= bias - reach, sign, word)
        )
    return select(tb.is_nan(x), x, word.bitcast(x.type))


def _rounding_once(formula: Callable[..., Any]) -> Callable[..., Any]:
    def body(*operands: Scalar) -> Any:
        return formula(*(x.to(tb.widened(x.type)) for x in operands)).to(operands[0].type)

    return body


def _times_i(z: Scalar, sign: int = 1) -> Scalar:
    return make_complex(-z.imag, z.real) if sign > 0 else make_complex(z.imag, -z.real)


def _root(real: Scalar, imaginary: Scalar) -> tuple[Scalar, Scalar]:
    root = function("sqrt", make_complex(real, imaginary))
    return root.real, root.imag


def _complex_asin(z: Scalar) -> Scalar:
    """This and the next two are Kahan's formulas, which keep the sides of the branch cuts."""
    (a, b), (c, d) = _root(1 - z.real, -z.imag), _root(1 + z.real, z.imag)
    return make_complex(function("atan2", z.real, a * c - b * d), function("asinh", a * d - b * c))


def _complex_acos(z: Scalar) -> Scalar:
    (a, b), (c, d) = _root(1 - z.real, -z.imag), _root(1 + z.real, z.imag)
    return make_complex(2 * function("atan2", a, c), function("asinh", c * b - d * a))


def _complex_acosh(z: Scalar) -> Scalar:
    (a, b), (c, d) = _root(z.real - 1, z.imag), _root(z.real + 1, z.imag)
    return make_complex(function("asinh", a * c + b * d), 2 * function("atan2", b, c))


def _complex_atanh(z: Scalar) -> Scalar:
    x, y = abs(z.real), z.imag
    real = 0.25 * function("log1p", 4 * x / ((1 - x) * (1 - x) + y * y))
    imaginary = 0.5 * function("atan2", 2 * y, (1 - x) * (1 + x) - y * y)
    return make_complex(function("copysign", real, z.real), imaginary)


_OF_COMPLEX: dict[str, Callable[[Scalar], Scalar]] = {
    "asin": _complex_asin,
    "acos": _complex_acos,
    "acosh": _complex_acosh,
    "atanh": _complex_atanh,
    "asinh": lambda z: _times_i(_complex_asin(_times_i(z)), -1),
    "atan": lambda z: _times_i(_complex_atanh(_times_i(z)), -1),
    "sinh": lambda z: _times_i(function("sin", _times_i(z)), -1),
    "cosh": lambda z: function("cos", _times_i(z)),
    "cbrt": lambda z: z ** (1 / 3),
}


def _math(name: str, x: Scalar, *others: Scalar) -> Scalar:
    if tb.is_complex(x.type) and name in _OF_COMPLEX:
        return _OF_COMPLEX[name](x)
    return function(name, x, *others)


def _high_product(a: Scalar, b: Scalar) -> Any:
    name = "arith.mului_extended" if tb.is_unsigned(a.type) else "arith.mulsi_extended"
    op = a.builder.ops.create(name, [a.value, b.value], [a.value.type] * 2)
    return a.builder.wrap_scalar(op.results[1], a.type)


_STABLEHLO: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": _divide,
    "remainder": _remainder,
    "power": _power,
    "maximum": _maximum,
    "minimum": _minimum,
    "clamp": lambda low, x, high: _minimum(_maximum(x, low), high),
    "select": select,
    "negate": operator.neg,
    "abs": abs,
    "sign": _sign,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "shift_left": bits.shift_left,
    "shift_right_arithmetic": lambda a, b: bits.shift_right(bits.as_signed(a), b).to(a.type),
    "shift_right_logical": lambda a, b: bits.shift_right(bits.as_unsigned(a), b).to(a.type),
    "complex": make_complex,
    "real": lambda x: x.real,
    "imag": lambda x: x.imag,
    "is_finite": lambda x: abs(x.to(tb.widened(x.type))) < math.inf,
    "logistic": _rounding_once(lambda x: 1 / (1 + function("exp", -x))),
}
_RENAMED = {
    "cosine": "cos",
    "sine": "sin",
    "exponential": "exp",
    "exponential_minus_one": "expm1",
    "log_plus_one": "log1p",
    "popcnt": "ctpop",
    "count_leading_zeros": "ctlz",
    "round_nearest_afz": "round",
    "round_nearest_even": "roundeven",
}
for _name in ("atan2", "cbrt", "ceil", "floor", "log", "rsqrt", "sqrt", "tan", "tanh", *_RENAMED):
    _STABLEHLO[_name] = partial(_math, _RENAMED.get(_name, _name))

_CHLO: dict[str, Callable[..., Any]] = {
    "bessel_i1e": _rounding_once(partial(special.scaled_bessel, 1)),
    "next_after": special.next_after,
    "conj": conjugate,
    "square": lambda x: x * x,
    "mulhi": _high_product,
    "is_inf": lambda x: abs(x).eq(math.inf),
    "is_pos_inf": lambda x: x.eq(math.inf),
    "is_neg_inf": lambda x: x.eq(-math.inf),
}
for _name in ("digamma", "erf_inv", "lgamma", "polygamma", "zeta"):
    _CHLO[_name] = _rounding_once(getattr(special, _name))
for _name in ("erf", "erfc", "tan", *_OF_COMPLEX):
    _CHLO[_name] = partial(_math, _name)

ELEMENTWISE = {f"stablehlo.{name}": body for name, body in _STABLEHLO.items()}
ELEMENTWISE |= {f"chlo.{name}": body for name, body in _CHLO.items()}
