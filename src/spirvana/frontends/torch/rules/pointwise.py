"""Ops that compute each element from the same element of their operands."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from spirvana import ir
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Operand,
    Scalar,
    Tensor,
    function,
    is_nan,
    maximum,
    minimum,
    select,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
)
from spirvana.frontends.torch.table import OpTable, aten, prims
from spirvana.ir import F32, I1, I64

RULES = OpTable()
rule = RULES.register


def _sigmoid(x: Scalar) -> Any:
    return 1 / (1 + function("exp", -x))


def _gelu(x: Scalar, approximate: str = "none") -> Any:
    if approximate == "tanh":
        inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)
        return 0.5 * x * (1 + function("tanh", inner))
    return 0.5 * x * (1 + function("erf", x * math.sqrt(0.5)))


def _sign(x: Scalar) -> Any:
    if tensors.is_complex(x.type):
        return function("sign", x)
    return x if x.type is I1 else (x > 0).to(x.type) - (x < 0).to(x.type)


def _clamp(x: Scalar, low: Scalar | None = None, high: Scalar | None = None) -> Any:
    raised = x if low is None else maximum(x, low)
    return raised if high is None else minimum(raised, high)


def _divisor(value: Scalar) -> Scalar:
    """An integer divisor of zero fails the call, as it raises an error in PyTorch."""
    if tensors.is_integer(value.type):
        value.builder.require(value.ne(0), f"division by zero at {value.builder.location}")
    return value


def _floor_divide(x: Scalar, y: Scalar) -> Any:
    """Python's `//`, for which `1 // 0.1` is 9 although `1 / 0.1` rounds to 10."""
    if tensors.is_integer(x.type):
        return x // _divisor(y)
    rest = tensors.binary("fmod", x, y)
    multiple = (x - rest) / y - (rest.ne(0) & ((rest < 0) ^ (y < 0))).to(x.type)
    whole = function("copysign", function("roundeven", multiple), x / y)
    return select(y.eq(0), x / y, whole)


@rule("aten.div", "prims.div")
def _divide(call: OpCall, x: Any, y: Any, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode == "floor":
        return call.map(_floor_divide, x, y)
    # PyTorch rounds a 16-bit quotient before it truncates it, unless the divisor is one number.
    rounds_first = isinstance(y, Tensor) and y.rank > 0

    def quotient(a: Scalar, b: Scalar) -> Any:
        exact = a / _divisor(b)
        if rounding_mode != "trunc":
            return exact
        return _whole("trunc", exact.to(call.element).to(exact.type) if rounds_first else exact)

    return call.map(quotient, x, y)


def _whole(rounding: str, x: Scalar) -> Scalar:
    return x if tensors.is_integer(x.type) else function(rounding, x)


def _shift(symbol: str, x: Scalar, count: Scalar) -> Any:
    """A count that is negative or too large shifts all bits out."""
    width = tensors.width_of(x.type)
    is_proper = (count >= 0) & (count < width)
    shifted = tensors.binary(symbol, x, select(is_proper, count, width - 1))
    keeps_sign = symbol == ">>" and not tensors.is_unsigned(x.type)
    return shifted if keeps_sign else select(is_proper, shifted, 0)


def _hypot(x: Scalar, y: Scalar) -> Scalar:
    return abs(tensors.make_complex(x, y))


def _gcd(x: Scalar, y: Scalar) -> Any:
    def step(_: Scalar, a: Scalar, b: Scalar) -> list[Scalar]:
        is_done = b.eq(0)
        return [
            select(is_done, a, b),
            tensors.binary("fmod", select(is_done, 0, a), select(is_done, 1, b)),
        ]

    # Euclid's algorithm is slowest for Fibonacci numbers, which gain 0.69 bits a step.
    return tensors.for_loop(tensors.width_of(x.type) * 3 // 2, [abs(x), abs(y)], step)[0]


def _ignoring_nan(choose: Callable[..., Any], x: Scalar, y: Scalar) -> Any:
    return select(is_nan(x), y, select(is_nan(y), x, choose(x, y)))


def _conjugate(x: Scalar) -> Scalar:
    return function("conj", x) if tensors.is_complex(x.type) else x


_AS_IN_MATH = (
    "acos acosh asin asinh atan atan2 atanh cbrt copysign cos cosh erf erfc exp exp2 expm1 "
    "log log10 log1p log2 rsqrt sin sinh sqrt tan tanh"
)
# Each gets its operands in the type that it computes in. `aten` and `prims` share these names.
_FORMULAS: dict[str, Callable[..., Any]] = {
    **{name: partial(function, name) for name in _AS_IN_MATH.split()},
    **{name: partial(_whole, name) for name in ("ceil", "floor", "trunc")},
    "round.default": partial(_whole, "roundeven"),
    "neg": operator.neg,
    "mul": operator.mul,
    "floor_divide": _floor_divide,
    "fmod": lambda x, y: tensors.binary("fmod", x, _divisor(y)),
    "remainder": lambda x, y: x % _divisor(y),
    "reciprocal": lambda x: 1 / x,
    "square": lambda x: x * x,
    "hypot": _hypot,
    "gcd": _gcd,
    "maximum": maximum,
    "minimum": minimum,
    "fmax": partial(_ignoring_nan, maximum),
    "fmin": partial(_ignoring_nan, minimum),
    "clamp": _clamp,
    "clamp_min": maximum,
    "clamp_max": minimum,
    "hardtanh": _clamp,
    "sign": _sign,
    "sgn": _sign,
    "conj": _conjugate,
    "_conj": _conjugate,
    "conj_physical": _conjugate,
    "_conj_physical": _conjugate,
    "_neg_view": operator.neg,
    "bitwise_not": operator.invert,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "__and__": operator.and_,
    "__or__": operator.or_,
    "__xor__": operator.xor,
    **dict.fromkeys(("bitwise_left_shift", "__lshift__", "shift_left"), partial(_shift, "<<")),
    **dict.fromkeys(
        ("bitwise_right_shift", "__rshift__", "shift_right_arithmetic"), partial(_shift, ">>")
    ),
    # Their results are boolean, so their operands are made so.
    "logical_not": operator.invert,
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_xor": operator.xor,
    "relu": lambda x: maximum(x, 0),
    "leaky_relu": lambda x, slope: select(x > 0, x, x * slope),
    "threshold_backward": lambda gradient, x, threshold: select(x <= threshold, 0, gradient),
    "sigmoid": _sigmoid,
    "silu": lambda x: x / (1 + function("exp", -x)),
    "gelu": _gelu,
}


def pointwise_rules(formulas: dict[str, Callable[..., Any]]) -> OpTable:
    def apply(formula: Callable[..., Any], call: OpCall, *operands: Any, **options: Any) -> Tensor:
        return call.map(partial(formula, **options), *operands)

    table = OpTable()
    for name, formula in formulas.items():
        table.register(*aten(name), *prims(name))(partial(apply, formula))
    return table


RULES.update(pointwise_rules(_FORMULAS))


def _with_alpha(
    combine: Callable[..., Any], call: OpCall, x: Any, y: Any, alpha: Any = 1
) -> Tensor:
    if alpha == 1:
        return call.map(combine, x, y)
    return call.map(lambda a, b, factor: combine(a, b * factor), x, y, alpha)


rule("aten.add", "prims.add")(partial(_with_alpha, operator.add))
rule("aten.sub", "prims.sub")(partial(_with_alpha, operator.sub))
rule("aten.rsub")(lambda call, x, y, alpha=1: _with_alpha(operator.sub, call, y, x, alpha))

_FIXED_POWERS: dict[float, Callable[[Scalar], Any]] = {
    0: lambda x: x.like(1),
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: partial(function, "sqrt"),
    -0.5: partial(function, "rsqrt"),
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / (x * x),
}


@rule("aten.pow", "prims.pow")
def _pow(call: OpCall, base: Any, exponent: Any) -> Tensor:
    if isinstance(exponent, int | float) and exponent in _FIXED_POWERS:
        return call.map(_FIXED_POWERS[exponent], base)
    if tensors.is_unsigned(call.element):
        return call.map(lambda x, y: x.to(I64) ** y.to(I64), base, exponent)
    return call.map(operator.pow, base, exponent)


def _compare(relation: str, call: OpCall, x: Any, y: Any) -> Tensor:
    element = call.promoted

    def body(*values: Operand) -> Scalar:
        return tensors.compare(relation, *(call.builder.scalar(v, element) for v in values))

    return tensors.elementwise(body, x, y)


for _relation in ("eq", "ne", "lt", "le", "gt", "ge"):
    rule(*aten(_relation), *prims(_relation))(partial(_compare, _relation))


def _is_infinite(x: Scalar) -> Any:
    if tensors.is_complex(x.type):
        return function("isinf", x.real) | function("isinf", x.imag)
    return function("isinf", x) if tensors.is_float(x.type) else x.ne(x)


def _has_sign_bit(x: Scalar) -> Scalar:
    if tensors.is_float(x.type):
        return x.bitcast(ir.IntegerType(tensors.width_of(x.type))) < 0
    return x < 0


def _angle(x: Scalar) -> Any:
    if tensors.is_complex(x.type):
        return function("atan2", x.imag, x.real)
    real = x if tensors.is_float(x.type) else x.to(F32)
    return select(is_nan(real), real, select(real < 0, real.like(math.pi), 0))


# Each gets its operand as it is, since the result has another type.
_PROPERTIES: dict[str, Callable[[Scalar], Any]] = {
    "abs": abs,
    "angle": _angle,
    "real": lambda x: x.real,
    "imag": lambda x: x.imag,
    "isnan": is_nan,
    "isinf": _is_infinite,
    "isfinite": lambda x: ~(_is_infinite(x) | is_nan(x)),
    "signbit": _has_sign_bit,
}


def _property(formula: Callable[[Scalar], Any], call: OpCall, x: Tensor) -> Tensor:
    return tensors.elementwise(formula, x)


for _name, _formula in _PROPERTIES.items():
    rule(*aten(_name), *prims(_name))(partial(_property, _formula))


@rule("aten.where", "prims.where")
def _where(call: OpCall, condition: Tensor, then: Any, otherwise: Any) -> Tensor:
    def body(flag: Scalar, *choices: Operand) -> Any:
        return select(flag.to(I1), *(call.builder.scalar(x, call.element) for x in choices))

    return tensors.elementwise(body, condition, then, otherwise)


@rule("aten.masked_fill")
def _masked_fill(call: OpCall, x: Tensor, mask: Tensor, filler: Any) -> Tensor:
    return _where(call, mask, filler, x)


@rule("aten.complex")
def _complex(call: OpCall, real: Tensor, imaginary: Tensor) -> Tensor:
    return tensors.elementwise(tensors.make_complex, real, imaginary)


@rule("aten.polar")
def _polar(call: OpCall, radius: Tensor, angle: Tensor) -> Tensor:
    def body(r: Scalar, phase: Scalar) -> Scalar:
        return tensors.make_complex(r * function("cos", phase), r * function("sin", phase))

    return tensors.elementwise(body, radius, angle)
