"""Integer operations that no single instruction does on every width."""

from spirvana.lowering.numbers.components import Bool, choose, loop
from spirvana.lowering.numbers.integers import Int, from_bool, integer


def ceiling_divide_unsigned(a: Int, b: Int) -> Int:
    return choose(a.is_nonzero(), (a - 1) // b + 1, 0)


def ceiling_divide_signed(a: Int, b: Int) -> Int:
    quotient = a.divide_signed(b)
    is_short = (quotient * b).compare("ne", a) & (a ^ b).compare("sge", 0)
    return choose(is_short, quotient + 1, quotient)


def floor_divide_signed(a: Int, b: Int) -> Int:
    quotient = a.divide_signed(b)
    is_over = (quotient * b).compare("ne", a) & (a ^ b).is_negative()
    return choose(is_over, quotient - 1, quotient)


def add_extended(a: Int, b: Int) -> tuple[Int, Bool]:
    total = a + b
    return total, total.compare("ult", a)


def multiply_extended_unsigned(a: Int, b: Int) -> tuple[Int, Int]:
    return a * b, a.multiply_high(b)


def multiply_extended_signed(a: Int, b: Int) -> tuple[Int, Int]:
    # Read as unsigned, a negative factor is too large by 2^width.
    excess: Int = choose(a.is_negative(), b, 0) + choose(b.is_negative(), a, 0)
    return a * b, a.multiply_high(b) - excess


# Vulkan counts and finds bits in 32-bit words only.


def count_ones(a: Int) -> Int:
    first, *others = (word.emit("BitCount") for word in a.words())
    return sum(others, first).resize(a.width)


def count_trailing_zeros(a: Int) -> Int:
    return count_ones(~a & (a - 1))


def bit_length(a: Int) -> Int:
    """The position of the highest set bit, from 1, as a 32-bit integer. It is 0 for zero."""
    words = a.words()
    if a.registers.is_opencl:
        lengths = [32 - word.emit("CL.clz") for word in words]
    else:
        lengths = [word.emit("GL.FindUMsb") + 1 for word in words]
    if len(words) == 1:
        return lengths[0]
    return choose(words[1].is_nonzero(), lengths[1] + 32, lengths[0])


def count_leading_zeros(a: Int) -> Int:
    return (a.width - bit_length(a)).resize(a.width)


def power(base: Int, exponent: Int) -> Int:
    def step(result: Int, square: Int, rest: Int) -> list[Int]:
        result = choose((rest & 1).is_nonzero(), result * square, result)
        return [result, square * square, rest >> 1]

    state = [integer(base, base.width, 1), base, abs(exponent)]
    result: Int = loop(state, lambda _, __, rest: rest.is_nonzero(), step)[0]
    # A negative power is a fraction, which truncates to zero, unless the base is 1 or -1.
    is_fraction = exponent.is_negative() & abs(base).compare("ne", 1)
    return choose(is_fraction, 0, result)


def multiply_words(a: list[Int], b: list[Int]) -> list[Int]:
    """The lowest `len(a)` words of the product of two numbers of 32-bit words, lowest first."""
    total = [a[0].lift(0)] * len(a)
    for offset, factor in enumerate(b):
        carry = factor.lift(0)
        for index, word in enumerate(a[: len(a) - offset], offset):
            partial, first_overflow = add_extended(word * factor, carry)
            total[index], second_overflow = add_extended(partial, total[index])
            carry = word.multiply_high(factor) + from_bool(first_overflow, 32)
            carry += from_bool(second_overflow, 32)
    return total
