"""`math` to `spirv`. docs/accuracy.md states the error of each function."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.lowering.context import ConversionPattern
from spirvana.lowering.numbers import arithmetic, integer_functions, operations
from spirvana.lowering.numbers.bits import to_integer
from spirvana.lowering.numbers.components import Bool, Components
from spirvana.lowering.numbers.floats import Float, Real
from spirvana.lowering.numbers.libm import exponential, hyperbolic, trigonometric
from spirvana.lowering.patterns.elementwise import elementwise, integer_pattern, map_chunks
from spirvana.scalars.formats import F32

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext

_FUNCTIONS: dict[str, Callable[..., Float]] = {
    "acos": trigonometric.acos,
    "acosh": hyperbolic.acosh,
    "asin": trigonometric.asin,
    "asinh": hyperbolic.asinh,
    "atan": trigonometric.atan,
    "atan2": trigonometric.atan2,
    "atanh": hyperbolic.atanh,
    "cbrt": exponential.cbrt,
    "ceil": lambda x: x.extended("ceil"),
    "cos": trigonometric.cos,
    "cosh": hyperbolic.cosh,
    "erf": hyperbolic.erf,
    "erfc": hyperbolic.erfc,
    "exp": exponential.exp,
    "exp2": exponential.exp2,
    "expm1": exponential.expm1,
    "floor": Float.floor,
    "fpowi": lambda x, n: exponential.integer_power(x, to_integer(n)),
    "log": exponential.log,
    "log10": exponential.log10,
    "log1p": exponential.log1p,
    "log2": exponential.log2,
    "powf": exponential.power,
    "round": arithmetic.round_away,
    "roundeven": arithmetic.round_to_even,
    "rsqrt": arithmetic.rsqrt,
    "sin": trigonometric.sin,
    "sinh": hyperbolic.sinh,
    "sqrt": arithmetic.sqrt,
    "tan": trigonometric.tan,
    "tanh": hyperbolic.tanh,
    "trunc": arithmetic.truncate,
}

# What `afn` allows for f32 on Vulkan: the instruction, and whether Vulkan leaves it undefined
# where C gives NaN or an infinity, so that it needs `nnan` and `ninf` too.
_APPROXIMATIONS = {
    "acos": ("GL.Acos", True),
    "asin": ("GL.Asin", True),
    "atan": ("GL.Atan", False),
    "cos": ("GL.Cos", False),
    "exp": ("GL.Exp", False),
    "exp2": ("GL.Exp2", False),
    "log": ("GL.Log", True),
    "log2": ("GL.Log2", True),
    "rsqrt": ("GL.InverseSqrt", True),
    "sin": ("GL.Sin", False),
    "sqrt": ("GL.Sqrt", True),
    "tan": ("GL.Tan", False),
}


def _evaluate(name: str, flags: operations.Flags, *operands: Any) -> Real:
    def function(x: Float, *others: Any) -> Float:
        x.registers.preserve_specials(x.format)
        if "afn" in flags and name in _APPROXIMATIONS and x.format is F32:
            instruction, is_partial = _APPROXIMATIONS[name]
            if not x.registers.is_opencl and (not is_partial or {"nnan", "ninf"} <= flags):
                return x.emit(instruction)
        return _FUNCTIONS[name](x, *others)

    return operations.in_working_precision(function, *operands)


def _function(ctx: LoweringContext, op: ir.Operation) -> None:
    name = op.name.removeprefix("math.")
    map_chunks(ctx, op, partial(_evaluate, name, operations.fastmath(op)))


def _sine_and_cosine(ctx: LoweringContext, op: ir.Operation) -> None:
    flags = operations.fastmath(op)
    map_chunks(ctx, op, lambda x: (_evaluate("sin", flags, x), _evaluate("cos", flags, x)))


def _multiply_add(ctx: LoweringContext, op: ir.Operation) -> None:
    exact = operations.is_exact(operations.fastmath(op))
    map_chunks(ctx, op, partial(operations.multiply_add, exact=exact))


def _clamp(ctx: LoweringContext, op: ir.Operation) -> None:
    combine = partial(operations.combine, flags=operations.fastmath(op))

    def clamp(x: Components, low: Components, high: Components) -> Components:
        return combine("maximumf", combine("minimumf", x, high), low)

    map_chunks(ctx, op, clamp)


# Classes are read from the bits, which no driver assumes away or flushes.


def _is_finite(x: Real) -> Bool:
    if x.format.specials == "fnuz":
        return ~_is_nan(x)
    return x.magnitude_bits().compare("ule", x.format.largest_bits)


def _is_infinite(x: Real) -> Bool:
    infinity = x.format.overflow_bits if x.format.specials == "ieee" else x.format.sign_mask
    return x.magnitude_bits().compare("eq", infinity)


def _is_nan(x: Real) -> Bool:
    if x.format.specials == "fnuz":
        return x.bits().compare("eq", x.format.nan_bits)
    largest_number = (
        x.format.overflow_bits if x.format.specials == "ieee" else x.format.largest_bits
    )
    return x.magnitude_bits().compare("ugt", largest_number)


def _is_normal(x: Real) -> Bool:
    return _is_finite(x) & x.magnitude_bits().compare("ugt", x.format.mantissa_mask)


PATTERNS: dict[str, ConversionPattern] = {
    **{f"math.{name}": _function for name in _FUNCTIONS},
    "math.absf": elementwise(abs),
    "math.absi": integer_pattern(abs),
    "math.clampf": _clamp,
    "math.copysign": elementwise(Real.copy_sign),
    "math.ctlz": integer_pattern(integer_functions.count_leading_zeros),
    "math.ctpop": integer_pattern(integer_functions.count_ones),
    "math.cttz": integer_pattern(integer_functions.count_trailing_zeros),
    "math.fma": _multiply_add,
    "math.ipowi": integer_pattern(integer_functions.power),
    "math.isfinite": elementwise(_is_finite),
    "math.isinf": elementwise(_is_infinite),
    "math.isnan": elementwise(_is_nan),
    "math.isnormal": elementwise(_is_normal),
    "math.sincos": _sine_and_cosine,
}
