"""Numbers of twice the precision, as the unevaluated sum of two floats."""

from __future__ import annotations

import math

from spirvana.lowering.numbers.floats import Float
from spirvana.records import Record

Ratio = tuple[int, int]
"""A constant with more digits than a Python float: its numerator and denominator."""


def split_constant(number: Ratio, bits: int) -> tuple[float, float]:
    """The leading `bits` binary digits of `number`, and the rest."""
    numerator, denominator = number
    scale = 1 << bits - math.frexp(numerator / denominator)[1]
    head = (numerator * scale + denominator // 2) // denominator
    return head / scale, (numerator * scale - head * denominator) / (denominator * scale)


def _halves(x: Float) -> tuple[Float, Float]:
    head = x.with_bits(x.bits() & -(1 << (x.format.precision + 1) // 2))
    return head, x - head


class Pair(Record):
    high: Float
    low: Float

    @staticmethod
    def of(x: Float) -> Pair:
        return Pair(x, x.lift(0))

    @staticmethod
    def constant(model: Float, number: Ratio) -> Pair:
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
