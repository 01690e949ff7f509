"""Ops that work on each element alone, and ONNX's broadcasting."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx import folding
from spirvana.frontends.onnx.node import Node, axis_in
from spirvana.frontends.onnx.values import Known
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, function, maximum, minimum, select
from spirvana.frontends.tensors.bits import shift_left, shift_right
from spirvana.frontends.tensors.stretching import stretch_together

OPS = Table()


def broadcasting(node: Node, body: Callable[..., Any]) -> Tensor:
    operands = node.tensors
    if node.attributes.keys() >= {"broadcast", "axis"}:  # Before operator set 7.
        first, second = operands
        ones = first.rank - axis_in(node["axis"], first.rank) - second.rank
        operands = [first, tb.reshape(second, [*second.shape, *[1] * ones])]
    return tb.elementwise(body, *stretch_together(operands, node.scope.model.input_sizes))


def rounding_once(formula: Callable[..., Any]) -> Callable[..., Any]:
    """A formula of several steps works on 16-bit floats in 32 bits."""

    def body(first: Scalar, *others: Any) -> Any:
        wide = tb.widened(first.type)
        rest = [x.to(wide) if isinstance(x, Scalar) else x for x in others]
        return formula(first.to(wide), *rest).to(first.type)

    return body


def sigmoid(x: Scalar) -> Any:
    return 1 / (1 + function("exp", -x))


def softplus(x: Scalar) -> Any:
    return maximum(x, 0) + function("log1p", function("exp", -abs(x)))


def gelu(x: Scalar) -> Any:
    return x * 0.5 * (1 + function("erf", x * math.sqrt(0.5)))


def tanh_gelu(x: Scalar) -> Any:
    return x * 0.5 * (1 + function("tanh", (x + 0.044715 * x * x * x) * math.sqrt(2 / math.pi)))


def _sign(x: Scalar) -> Any:
    return select(x > 0, 1, x if tb.is_unsigned(x.type) else select(x < 0, -1, x))


def _erf(x: Scalar) -> Any:
    return function("erf", x) if tb.is_float(x.type) else function("erf", x.to(ir.F32)).to(x.type)


_PLAIN: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Neg": operator.neg,
    "Abs": abs,
    "Sign": _sign,
    "Erf": _erf,
    "Reciprocal": lambda x: 1 / x,
    "Relu": lambda x: maximum(x, 0),
    "PRelu": lambda x, slope: select(x < 0, x * slope, x),
    "Equal": Scalar.eq,
    "Less": operator.lt,
    "LessOrEqual": operator.le,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
    "IsNaN": lambda x: tb.is_nan(x.to(tb.widened(x.type))),
    "Where": select,
    "Max": lambda *terms: functools.reduce(maximum, terms),
    "Min": lambda *terms: functools.reduce(minimum, terms),
    "Sum": rounding_once(lambda *terms: functools.reduce(operator.add, terms)),
    "Mean": rounding_once(lambda *terms: functools.reduce(operator.add, terms) / len(terms)),
}
for _name, _operator in {"And": operator.and_, "Or": operator.or_, "Xor": operator.xor}.items():
    _PLAIN[_name] = _PLAIN[f"Bitwise{_name}"] = _operator
_PLAIN["Not"] = _PLAIN["BitwiseNot"] = operator.invert
_MATH = "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Exp Expm1 Floor Log Log1p Sin Sinh Sqrt Tan"
for _name in [*_MATH.split(), "Tanh"]:
    _PLAIN[_name] = functools.partial(function, _name.lower())
_PLAIN["Round"] = functools.partial(function, "roundeven")
for _name, _body in _PLAIN.items():
    OPS[_name] = functools.partial(broadcasting, body=_body)

ACTIVATIONS: dict[str, tuple[Callable[..., Any], dict[str, float]]] = {
    "Sigmoid": (sigmoid, {}),
    "Softplus": (softplus, {}),
    "Softsign": (lambda x: x / (1 + abs(x)), {}),
    "Mish": (lambda x: x * function("tanh", softplus(x)), {}),
    "HardSwish": (lambda x: x * tb.clamp(x * (1 / 6) + 0.5, 0, 1), {}),
    "Swish": (lambda x, a: x * sigmoid(x * a), {"alpha": 1.0}),
    "LeakyRelu": (lambda x, a: select(x < 0, x * a, x), {"alpha": 0.01}),
    "ThresholdedRelu": (lambda x, a: select(x > a, x, 0), {"alpha": 1.0}),
    "Elu": (lambda x, a: select(x < 0, a * function("expm1", x), x), {"alpha": 1.0}),
    "Celu": (lambda x, a: select(x < 0, a * function("expm1", x / a), x), {"alpha": 1.0}),
    "HardSigmoid": (lambda x, a, b: tb.clamp(x * a + b, 0, 1), {"alpha": 0.2, "beta": 0.5}),
    "Selu": (
        lambda x, a, gamma: gamma * select(x > 0, x, a * function("expm1", x)),
        {"alpha": 1.6732632, "gamma": 1.050701},
    ),
}
"""A formula, and the attributes that it takes after the element, with their defaults."""


@OPS.enter(" ".join(ACTIVATIONS))
def _activation(node: Node) -> Tensor:
    formula, defaults = ACTIVATIONS[node.op_type]
    numbers = [node.get(name, default) for name, default in defaults.items()]
    return tb.elementwise(rounding_once(formula), node.tensor(0), *numbers)


@OPS.enter("Gelu")
def _gelu(node: Node) -> Tensor:
    is_exact = node.choice("approximate", "none tanh") == "none"
    return tb.elementwise(rounding_once(gelu if is_exact else tanh_gelu), node.tensor(0))


@OPS.enter("Shrink")
def _shrink(node: Node) -> Tensor:
    bias, limit = node["bias"], node["lambd"]

    def body(element: Scalar) -> Any:
        x = element.to(tb.widened(element.type) if tb.is_float(element.type) else ir.F64)
        return select(x < -limit, x + bias, select(x > limit, x - bias, 0)).to(element.type)

    return tb.elementwise(body, node.tensor(0))


@OPS.enter("Clip")
def _clip(node: Node) -> Tensor:
    def body(x: Scalar, low: Any, high: Any) -> Any:
        x = x if low is None else maximum(x, low)
        return x if high is None else minimum(x, high)

    if node.version < 11:
        return tb.elementwise(body, node.tensor(0), node.get("min"), node.get("max"))
    bounds = [node.scalar(position) if node.has(position) else None for position in (1, 2)]
    return tb.elementwise(body, node.tensor(0), *bounds)


@OPS.enter("IsInf")
def _is_inf(node: Node) -> Tensor:
    def body(narrow: Scalar) -> Any:
        x = narrow.to(tb.widened(narrow.type))
        above, below = bool(node["detect_positive"]), bool(node["detect_negative"])
        return (x.eq(math.inf) & above) | (x.eq(-math.inf) & below)

    return tb.elementwise(body, node.tensor(0))


@OPS.enter("Pow")
def _pow(node: Node) -> Tensor:
    def general(base: Scalar, exponent: Scalar) -> Any:
        if tb.is_integer(base.type) and tb.is_integer(exponent.type):
            return (base.to(ir.I64) ** exponent.to(ir.I64)).to(base.type)
        wide = tb.widened(base.type) if tb.is_float(base.type) else ir.F64
        if exponent.type is ir.F64:
            wide = ir.F64
        return (base.to(wide) ** exponent.to(wide)).to(base.type)

    # Norms and GELU are spelt with these powers, and a product costs far less than a logarithm.
    exponent = node.array(1)
    if isinstance(exponent, Known) and exponent.is_constant and exponent.array.size == 1:
        count = exponent.array.item()
        if count in (1, 2, 3):
            product = rounding_once(lambda x: math.prod([x] * (int(count) - 1), start=x))
            return broadcasting(node, lambda base, _: product(base))
    return broadcasting(node, general)


@OPS.enter("Mod")
def _mod(node: Node) -> Any:
    def floored(a: Any, b: Any) -> Any:
        if not (isinstance(a, Scalar) and tb.is_float(a.type)):
            return a % b
        rest = a % b
        return select(rest.eq(0), function("copysign", rest, b), rest)

    if node["fmod"]:
        return broadcasting(node, lambda a, b: tb.binary("fmod", a, b))
    dividend, divisor = node.array(0), node.array(1)
    if isinstance(dividend, Known) and isinstance(divisor, Known) and divisor.is_constant:
        is_positive = tb.is_integer(divisor.element) and (divisor.array > 0).all()
        if is_positive and folding.can_fold(node.inputs):
            return folding.apply(operator.mod, [dividend, divisor], divisor.element)
    return broadcasting(node, floored)


@OPS.enter("BitShift")
def _bit_shift(node: Node) -> Tensor:
    is_left = node.choice("direction", "LEFT RIGHT") == "LEFT"
    return broadcasting(node, shift_left if is_left else shift_right)


@OPS.enter("Dropout")
def _dropout(node: Node) -> tuple[Tensor, Tensor]:
    is_training = bool(node.constant(2).item()) if node.has(2) else node.get("is_test") == 0
    if is_training and not (node.has(1) and node.constant(1).item() == 0):
        raise UnsupportedError("random numbers are not supported, so neither is training mode")
    data = node.tensor(0)
    return data, tb.full(node.builder, data.shape, 1, ir.I1 if node.version >= 10 else data.element)
