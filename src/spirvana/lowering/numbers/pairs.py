"""Numbers of twice the precision, as the unevaluated sum of two floats."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

from spirvana.lowering.numbers.floats import Float


def split_constant(number: Fraction, bits: int) -> tuple[float, float]:
    """The leading `bits` binary digits of `number`, and the rest."""
    unit = Fraction(2) ** (math.frexp(number)[1] - bits)
    head = round(number / unit) * unit
    return float(head), float(number - head)


def _halves(x: Float) -> tuple[Float, Float]:
    head = x.with_bits(x.bits() & -(1 << (x.format.precision + 1) // 2))
    return head, x - head


@dataclass(frozen=True)
class Pair:
    high: Float
    low: Float

    @staticmethod
    def of(x: Float) -> Pair:
        return Pair(x, x.lift(0))

    @staticmethod
    def constant(model: Float, number: Fraction) -> Pair:
        high, low = split_constant(number, model.format.precision)
        return Pair(model.lift(high), model.lift(low))

    @staticmethod
    def sum(larger: Float, smaller: Float) -> Pair:
        """The exact sum. `larger` is zero, or its exponent is no less than that of `smaller`."""
        total = larger + smaller
        return Pair(total, smaller - (total - larger))

    @staticmethod
    def product(a: Float, b: Float) -> Pair:
        """The exact product. Half-width factors multiply exactly, so `fma` need not be fused."""
        product = a * b
        (a_head, a_tail), (b_head, b_tail) = _halves(a), _halves(b)
        error = a_head.fma(b_tail, a_head.fma(b_head, -product))
        return Pair(product, a_tail.fma(b_tail, a_tail.fma(b_head, error)))

    def __add__(self, smaller: Pair) -> Pair:
        total = Pair.sum(self.high, smaller.high)
        return Pair.sum(total.high, total.low + (self.low + smaller.low))

    def __mul__(self, other: Pair) -> Pair:
        product = Pair.product(self.high, other.high)
        return Pair(product.high, self.high.fma(other.low, self.low.fma(other.high, product.low)))

    def rounded(self) -> Float:
        return self.high + self.low
