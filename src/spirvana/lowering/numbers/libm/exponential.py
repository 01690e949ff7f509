"""Exponentials, logarithms and powers for f32 and f64.

GLSL.std.450 has these for f32 only, with errors that grow with the argument (exp), that are
absolute near 1 (log), or with results left undefined (pow).
"""

import math

from spirvana.lowering.numbers.arithmetic import divide, library
from spirvana.lowering.numbers.components import Bool, choose, outline
from spirvana.lowering.numbers.conversions import integer_to_float, widen
from spirvana.lowering.numbers.floats import Float, floating
from spirvana.lowering.numbers.integers import Int, from_bool
from spirvana.lowering.numbers.libm import polynomials
from spirvana.lowering.numbers.pairs import Pair, split_constant
from spirvana.scalars.formats import F32

LN_2 = 6931471805599453094172321214581765680755, 10**40
LOG10_E = 4342944819032518276511289189166050822944, 10**40
LOG2_E = LN_2[1] / LN_2[0]


def _ln_2_parts(x: Float) -> tuple[float, float]:
    """A head short enough that its product with any exponent is exact, and the rest."""
    return split_constant(LN_2, x.format.precision - x.format.exponent_bits - 1)


def clamp(x: Float, low: float, high: float) -> Float:
    """Limits `x`, and keeps NaN even where the driver turns the choices into min and max."""
    return choose(x.is_nan(), x, choose(x < low, low, choose(x > high, high, x)))


def _nearest_integer(x: Float) -> tuple[Float, Int]:
    """A small `x` rounded, as a float and an integer. Unlike a conversion, defined for NaN."""
    anchor = 1.5 * 2.0**x.format.mantissa_bits
    anchored = x + anchor
    return anchored - anchor, (anchored.bits() - x.lift(anchor).bits()).resize(32)


def _exponent_limit(x: Float) -> int:
    """2 to this overflows, and 2 to its negative is zero."""
    return x.format.bias + x.format.precision + 2


def _reduced_expm1(x: Pair) -> tuple[Pair, Int]:
    """`m` and `k` such that exp(x) = (1 + m) 2^k."""
    head, tail = _ln_2_parts(x.high)
    multiple, exponent = _nearest_integer(x.high * LOG2_E)
    high, low = multiple.fma(-head, x.high), multiple.fma(-tail, x.low)
    r = high + low
    return Pair(high, (r * r).fma(r.polynomial(polynomials.EXP), low)), exponent


def exp_of_pair(x: Pair, doublings: int = 0) -> Float:
    """exp(x) 2^doublings, close enough that a representable result comes out exactly."""
    limit = _exponent_limit(x.high) / LOG2_E
    x = Pair(clamp(x.high, -limit, limit), choose(abs(x.high) < limit, x.low, 0))
    m, exponent = _reduced_expm1(x)
    total = Pair.sum(x.high.lift(1), m.high)
    return (total.high + (total.low + m.low)).scale(exponent + doublings)


@library("exp", shared=False)
def exp(x: Float) -> Float:
    if x.format is not F32:
        return outline("exp", lambda x: exp_of_pair(Pair.of(x)), x)
    # The device's Exp is good near zero, so take out a power of two. Only that power is limited:
    # what remains overflows or underflows by itself. The anchor leaves the power's biased
    # exponent in the low bits.
    anchor = 1.5 * 2.0**F32.mantissa_bits + F32.bias
    anchor_bits = (F32.bias + F32.mantissa_bits << F32.mantissa_bits) + (1 << 22)
    bits = x.fma(LOG2_E, anchor).bits()
    bits = bits.emit("GL.SClamp", bits.lift(anchor_bits + 1), bits.lift(anchor_bits + 2 * F32.bias))
    multiple = Float.from_bits(bits, F32) - anchor
    head, tail = _ln_2_parts(x)
    rest = multiple.fma(-tail, multiple.fma(-head, x))
    result = rest.emit("GL.Exp") * Float.from_bits(bits << F32.mantissa_bits, F32)
    # SignedZeroInfNanPreserve does not cover Exp, and SwiftShader's makes NaN an infinity.
    return choose(x.is_nan(), x, result)


def rough_exp(x: Float) -> Float:
    """exp(x) for callers that damp its error where |x| is large."""
    return x.emit("GL.Exp") if x.format is F32 else exp(x)


@library("exp2")
def exp2(x: Float) -> Float:
    x = clamp(x, -_exponent_limit(x), _exponent_limit(x))
    whole, exponent = _nearest_integer(x)
    r = (x - whole) * math.log(2)
    return ((r * r).fma(r.polynomial(polynomials.EXP), r) + 1).scale(exponent)


def _is_negligible(x: Float) -> Bool:
    """Whether x^2 vanishes beside x."""
    return abs(x) < 2.0 ** -(x.format.precision + 1)


@library("expm1")
def expm1(x: Float) -> Float:
    format = x.format
    limited = clamp(x, -format.precision, (format.bias + 1.25) / LOG2_E)
    m, exponent = _reduced_expm1(Pair.of(limited))
    # Halved throughout, as 2^k itself may overflow where the result does not.
    half = x.power_of_two(exponent - 1)
    result = half.fma(m.low, half.fma(m.high, half - 0.5)) * 2
    return choose(_is_negligible(x), x, result)


def _decompose(x: Float) -> tuple[Float, Int]:
    """`m` in [√½, √2) and `k` such that a positive, finite x = m 2^k."""
    format = x.format
    # A subnormal x is scaled without being an operand, which a device might read as zero.
    is_subnormal = x.bits().compare("ule", format.mantissa_mask)
    scaled = x.with_bits(x.bits() | format.bias << format.mantissa_bits) - 1
    bits = choose(is_subnormal, scaled, x).bits()
    root_half = round(math.sqrt(0.5) * 2**format.precision) & format.mantissa_mask
    root_half |= (format.bias - 1) << format.mantissa_bits
    offset = bits - root_half
    exponent = offset.shift_right_signed(format.mantissa_bits).resize(32)
    m = x.with_bits((offset & format.mantissa_mask) + root_half)
    return m, exponent - from_bool(is_subnormal, 32, format.bias - 1)


def _log_parts(x: Float) -> tuple[Float, Float]:
    """log(m) and k, for x = m 2^k."""
    m, exponent = _decompose(x)
    # log(m) = 2 atanh(s), and 2 s = f - s f, which keeps the division's error out of the lead.
    f = m - 1
    s = f / (m + 1)
    z = s * s
    series = z.fma(z.polynomial(polynomials.LOG), 2 / 3)
    return s.fma(z.fma(series, -f), f), Float.from_integer(exponent, x.format, signed=True)


def _log_pair(x: Float) -> Pair:
    m, exponent = _decompose(x)
    f, denominator = m - 1, Pair.sum(x.lift(1), m)
    s = f / denominator.high
    product = Pair.of(s) * denominator
    s_low = (f - product.high - product.low) / denominator.high
    square = Pair.product(s, s)
    z = square.high
    two_thirds = Pair.constant(x, (2, 3))
    series = Pair.sum(two_thirds.high, z.fma(z.polynomial(polynomials.LOG), two_thirds.low))
    log_m = Pair(s * 2, s_low * z.fma(2, 2)) + square * Pair.of(s) * series
    multiple = Float.from_integer(exponent, x.format, signed=True)
    return Pair.of(multiple) * Pair.constant(x, LN_2) + log_m


def _at_log_edges(x: Float, result: Float) -> Float:
    result = choose(x < math.inf, result, x)
    return choose(x > 0, result, choose(x.equals(0), x.lift(-math.inf), math.nan))


@library("log")
def log(x: Float) -> Float:
    log_m, multiple = _log_parts(x)
    head, tail = _ln_2_parts(x)
    return _at_log_edges(x, multiple.fma(head, multiple.fma(tail, log_m)))


@library("log2")
def log2(x: Float) -> Float:
    log_m, multiple = _log_parts(x)
    return _at_log_edges(x, log_m.fma(LOG2_E, multiple))


@library("log10")
def log10(x: Float) -> Float:
    return _at_log_edges(x, (_log_pair(x) * Pair.constant(x, LOG10_E)).rounded())


@library("log1p")
def log1p(x: Float) -> Float:
    total = x + 1
    was_rounded = (total > 0) & (total < 2.0**x.format.precision)
    lost: Float = choose(was_rounded, (x - (total - 1)) / total, 0)
    return choose(_is_negligible(x), x, log(total) + lost)


def _power_of_magnitude(x: Float, y: Float) -> Float:
    magnitude = abs(x)
    # Past this limit every base but 1 overflows or underflows, and the product stays finite.
    limit = 2.0 ** (x.format.precision + x.format.exponent_bits + 1)
    product = _log_pair(magnitude) * Pair.of(clamp(y, -limit, limit))
    result = exp_of_pair(product)
    is_zero = magnitude.equals(0)
    at_edge = choose(is_zero ^ (y < 0), x.lift(0), math.inf)
    result = choose(is_zero | x.is_infinite(), at_edge, result)
    result = choose(x.is_nan() | y.is_nan(), math.nan, result)
    return choose(y.equals(0) | x.equals(1), 1, result)


@library("pow")
def _general_power(x: Float, y: Float) -> Float:
    result = outline("pow_magnitude", _power_of_magnitude, x, y)
    is_whole = y.floor().equals(y)
    is_odd = is_whole & ((y * 0.5).floor() * 2 < y)
    result = choose(is_odd, result.copy_sign(x), result)
    return choose((x < 0) & x.is_finite() & ~is_whole, math.nan, result)


def _small_power(x: Float, exponent: float | None) -> Float | None:
    """x to a constant exponent, if a few multiplications do it."""
    if exponent == -1:
        return divide(x.lift(1), x)
    if exponent == 0:
        return x.lift(1)
    if exponent == 1:
        return x
    if exponent not in (2, 3, 4):
        return None
    square = x * x
    return square if exponent == 2 else square * (x if exponent == 3 else square)


def power(x: Float, y: Float) -> Float:
    """C's `pow`."""
    return _small_power(x, y.known) or _general_power(x, y)


def integer_power(x: Float, n: Int) -> Float:
    known = n.resize(64, signed=True).known if n.known is not None else None
    small = _small_power(x, -1 if known == 2**64 - 1 else known)
    if small is not None:
        return small
    # The conversion may round a large exponent, so its parity comes from the integer.
    result = _general_power(abs(x), widen(integer_to_float(n, x.format, signed=True)))
    return choose((n & 1).is_nonzero(), result.copy_sign(x), result)


@library("cbrt")
def cbrt(x: Float) -> Float:
    m, exponent = _decompose(abs(x))
    offset = 1200  # A multiple of 3 that makes every exponent positive.
    third = (exponent + offset) // 3 - offset // 3
    y = m * x.power_of_two(exponent - third * 3)
    estimate = y.convert(F32).emit("GL.Log2") * floating(x, F32, 1 / 3)
    root = estimate.emit("GL.Exp2").convert(x.format)
    for _ in range(x.format.width // 32):
        square = Pair.product(root, root)
        cube = square * Pair.of(root)
        root -= (cube.high - y + cube.low) / (square.high * 3)
    result = (root * x.power_of_two(third)).copy_sign(x)
    return choose(x.is_finite() & ~x.equals(0), result, x)
