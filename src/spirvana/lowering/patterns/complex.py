"""`complex` to `spirv`. A complex number is a struct of its two parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.lowering.context import ConversionPattern
from spirvana.lowering.numbers.bits import to_integer
from spirvana.lowering.numbers.components import Bool, Components, choose, loop
from spirvana.lowering.numbers.conversions import convert_float, widen
from spirvana.lowering.numbers.floats import Float
from spirvana.lowering.numbers.integers import Int
from spirvana.lowering.numbers.libm import complex_functions as functions
from spirvana.lowering.numbers.libm.complex_functions import Complex
from spirvana.lowering.numbers.representation import format_of, scalar_of
from spirvana.lowering.patterns import arith

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext


def _constant(ctx: LoweringContext, op: ir.Operation) -> None:
    parts = op.attr("value", ir.ArrayAttr).values
    ctx.set(op.result, ctx.numbers.from_scalars(op.result.type, parts))


def _structural(function: Callable[..., list[Components]]) -> ConversionPattern:
    """For a function of the operands' parts as they are held."""

    def lower(ctx: LoweringContext, op: ir.Operation) -> None:
        parts = [part for value in op.operands for part in ctx.chunks(value)]
        ctx.define(op.result, function(*parts))

    return lower


def _numeric(function: Callable[..., Any]) -> ConversionPattern:
    """For a function of `Complex` numbers, which are f32 or f64."""

    def lower(ctx: LoweringContext, op: ir.Operation) -> None:
        operands = [
            Complex(*map(widen, ctx.chunks(value)))
            if isinstance(value.type, ir.ComplexType)
            else to_integer(ctx.scalar(value))
            for value in op.operands
        ]
        result = function(*operands)
        if isinstance(result, Bool):
            ctx.define(op.result, [result])
            return
        parts = result if isinstance(result, Complex) else [result]
        format = format_of(scalar_of(op.result.type))
        ctx.define(op.result, [convert_float(part, format) for part in parts])

    return lower


def _equal(a: Complex, b: Complex) -> Bool:
    return a.re.equals(b.re) & a.im.equals(b.im)


def _integer_power(base: Complex, exponent: Int) -> Complex:
    def step(rest: Int, *parts: Float) -> list[Components]:
        result, square = Complex(*parts[:2]), Complex(*parts[2:])
        is_odd = (rest & 1).is_nonzero()
        product = zip(functions.multiply(result, square), result, strict=True)
        chosen = [choose(is_odd, new, old) for new, old in product]
        return [rest >> 1, *chosen, *functions.multiply(square, square)]

    inverse = functions.divide(base.like(1), base)
    factor = [choose(exponent.is_negative(), a, b) for a, b in zip(inverse, base, strict=True)]
    state = [abs(exponent), *base.like(1), *factor]
    return Complex(*loop(state, lambda rest, *_: rest.is_nonzero(), step)[1:3])


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": functions.magnitude,
    "add": lambda a, b: Complex(a.re + b.re, a.im + b.im),
    "angle": functions.angle,
    "atan2": functions.atan2,
    "cos": functions.cos,
    "div": functions.divide,
    "eq": _equal,
    "exp": functions.exp,
    "expm1": functions.expm1,
    "log": functions.log,
    "log1p": functions.log1p,
    "mul": functions.multiply,
    "neq": lambda a, b: ~_equal(a, b),
    "pow": functions.power,
    "powi": _integer_power,
    "rsqrt": functions.rsqrt,
    "sign": functions.sign,
    "sin": functions.sin,
    "sqrt": functions.sqrt,
    "sub": lambda a, b: Complex(a.re - b.re, a.im - b.im),
    "tan": functions.tan,
    "tanh": functions.tanh,
}

PATTERNS: dict[str, ConversionPattern] = {
    **{f"complex.{name}": _numeric(function) for name, function in _FUNCTIONS.items()},
    "complex.bitcast": arith.bitcast,
    "complex.conj": _structural(lambda re, im: [re, -im]),
    "complex.constant": _constant,
    "complex.create": _structural(lambda re, im: [re, im]),
    "complex.im": _structural(lambda re, im: [im]),
    "complex.neg": _structural(lambda re, im: [-re, -im]),
    "complex.re": _structural(lambda re, im: [re]),
}
