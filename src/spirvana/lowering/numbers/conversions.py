"""Conversions between kinds of number. Each rounds once."""

from spirvana import ir
from spirvana.lowering.numbers.components import choose
from spirvana.lowering.numbers.floats import Float, Real, floating, from_bits
from spirvana.lowering.numbers.integer_functions import bit_length
from spirvana.lowering.numbers.integers import Int, WideInt, from_bool
from spirvana.scalars.formats import F16, F32, F64, Format

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


def widen(x: Real) -> Float:
    """`x`, exactly, in the format that it is computed in: f64 for f64, and f32 for all others."""
    if not isinstance(x, Float):
        bits = x.bits()
        if bits.known is None:
            return _decode(bits.resize(32), x.format)
        return floating(x, F32, ir.FloatAttr(bits.known, ir.FloatType(x.format.name)).value)
    if x.format is not F16:
        return x
    return x.convert(F32) if x.known is None else floating(x, F32, x.known)


def _decode(bits: Int, format: Format) -> Float:
    padding = F32.mantissa_bits - format.mantissa_bits
    if format.exponent_bits == F32.exponent_bits:
        return Float.from_bits(bits << padding, F32)
    magnitude = bits & format.magnitude_mask
    result = (magnitude << padding) + ((F32.bias - format.bias) << F32.mantissa_bits)
    subnormal = Float.from_integer(magnitude, F32) * format.smallest_subnormal
    result = choose(magnitude.compare("ule", format.mantissa_mask), subnormal.bits(), result)
    if format.specials == "fnuz":
        result = choose(bits.compare("eq", format.nan_bits), F32.nan_bits, result)
    elif format.specials != "none":
        is_special = magnitude.compare("uge", format.overflow_bits)
        result = choose(is_special, result | F32.overflow_bits, result)
    return Float.from_bits(result | (bits & format.sign_mask) << (32 - format.width), F32)


def encode(x: Float, format: Format) -> Int:
    """The bits of the number of the narrower `format` that is nearest to `x`, ties to even."""
    source = x.format
    dropped = source.mantissa_bits - format.mantissa_bits

    def rounded(bits: Int) -> Int:
        return (bits + ((1 << (dropped - 1)) - 1) + (bits >> dropped & 1)) >> dropped

    if format.exponent_bits == source.exponent_bits:
        return choose(x.is_nan(), format.nan_bits, rounded(x.bits())).resize(format.width)
    rebiased = x.magnitude_bits() - ((source.bias - format.bias) << source.mantissa_bits)
    normal = rounded(rebiased).extreme("ult", format.overflow_bits)
    # Adding a number whose last place is the smallest subnormal makes the device do the rounding.
    anchor = x.lift(format.smallest_subnormal * 2.0**source.mantissa_bits)
    subnormal = (abs(x) + anchor).bits() & source.mantissa_mask
    return _signed(x, choose(abs(x) < format.smallest_normal, subnormal, normal), format)


def _signed(x: Float, magnitude: Int, format: Format) -> Int:
    """Completes the bits of `x` in `format`, given those of its magnitude if it is a number."""
    sign = x.bits() >> (x.format.width - format.width) & format.sign_mask
    if format.specials == "fnuz":
        sign = choose(magnitude.is_nonzero(), sign, 0)
    return (choose(x.is_nan(), format.nan_bits, magnitude) | sign).resize(format.width)


def _nearest(x: Float, format: Format) -> Real:
    registers = x.registers
    if format.width >= 32:
        return x.convert(format)
    # Vulkan lets OpFConvert truncate unless asked, and drivers narrow f64 to f16 by way of f32.
    if format is F16 and x.format is F32 and registers.has_float(F16) and registers.rounds_to_even:
        return x.convert(F16)
    return from_bits(encode(x, format), format)


def _encode_directed(x: Float, format: Format, rounding: str) -> Int:
    """Like `encode`, for the other rounding modes."""
    source = x.format
    rebias = source.bias - format.bias
    # A subnormal result drops more bits, of the significand alone.
    deficit = (rebias + 1 - x.biased_exponent().extreme("ugt", 1)).extreme("sgt", 0)
    dropped = (deficit + (source.mantissa_bits - format.mantissa_bits)).extreme(
        "ult", source.precision + 1
    )
    rebiased = x.magnitude_bits() - (rebias << source.mantissa_bits)
    bits = choose(deficit.is_nonzero(), x.significand(), rebiased)
    unit = bits.lift(1) << dropped
    largest = bits.lift(format.largest_bits)
    if rounding == "to_nearest_away":
        increment, limit = unit >> 1, bits.lift(format.overflow_bits)
    elif rounding == "toward_zero":
        increment, limit = bits.lift(0), largest
    else:
        is_outward = x.sign_bit() if rounding == "downward" else ~x.sign_bit()
        increment = choose(is_outward, unit - 1, 0)
        limit = choose(is_outward, format.overflow_bits, largest)
    result = ((bits + increment) >> dropped).extreme("ult", limit)
    return _signed(x, choose(x.is_infinite(), format.overflow_bits, result), format)


def convert_float(x: Real, format: Format, rounding: str = "to_nearest_even") -> Real:
    if x.format is format:
        return x
    exact = widen(x)
    if rounding == "to_nearest_even" or format.width >= exact.format.width:
        return _nearest(exact, format)
    return from_bits(_encode_directed(exact, format, rounding), format)


def integer_to_float(number: Int, format: Format, signed: bool) -> Real:
    working = F64 if format is F64 else F32
    # f16 and the smaller formats overflow before f32 starts to round.
    rounds_twice = format is not working and format.bias >= F32.precision < number.width
    is_direct = number.registers.has_float(working) or number.width <= 32
    if is_direct and not rounds_twice and not isinstance(number, WideInt):
        whole = number.resize(max(number.capacity, 32), signed)
        return convert_float(Float.from_integer(whole, working, signed), format)
    magnitude = abs(number) if signed else number
    if format is F64:
        low, high = (Float.from_integer(word, F64) for word in magnitude.words())
        result = high * 2.0**32 + low
    else:
        # Keep the leading bits, and in the last of them whether any other was set.
        kept = F32.precision if rounds_twice else 32
        excess = (bit_length(magnitude) - kept).extreme("sgt", 0)
        leading = magnitude >> excess
        sticky = from_bool((leading << excess).compare("ne", magnitude), 32)
        result = Float.from_integer(leading.resize(32) | sticky, F32)
        result *= result.power_of_two(excess)
    if signed:
        result = choose(number.is_negative(), -result, result)
    return convert_float(result, format)


def float_to_integer(number: Real, width: int, signed: bool) -> Int:
    x = widen(number)
    capacity = max(x.registers.capacity(width), 32)
    if x.is_emulated or x.registers.has_integer(capacity):
        return x.to_integer(capacity, signed).resize(width)
    return float_to_words(x, signed).resize(width)


def float_to_words(x: Float, signed: bool) -> Int:
    """`x` as a 64-bit integer, toward zero, by conversions to 32 bits alone."""
    magnitude = abs(x)
    high = (magnitude * 2.0**-32).floor()
    low = magnitude - high * 2.0**32
    result = high.to_integer(32).resize(64) << 32 | low.to_integer(32).resize(64)
    return result.negate_if(x < 0) if signed else result


def scale_factor(exponent: Int) -> Float:
    """The f32 for the bits of an f8E8M0FNU, which is an exponent field and nothing else."""
    biased = exponent.resize(32)
    factor = Float.from_bits((biased << F32.mantissa_bits).extreme("ugt", 1 << 22), F32)
    return choose(biased.compare("eq", 255), floating(factor, F32, float("nan")), factor)
