"""What `arith` and `math` ops mean, in NumPy and Python's integers.

An integer array holds Python integers from 0 to 2^width - 1. A float array holds long doubles.
"""

import math
import operator
from dataclasses import dataclass

import ml_dtypes
import numpy as np

WIDE = np.longdouble


@dataclass(frozen=True)
class Integer:
    width: int

    def __str__(self):
        return f"i{self.width}"

    @property
    def dtype(self):
        return np.dtype(
            bool if self.width == 1 else f"i{1 << ((self.width - 1) // 8).bit_length()}"
        )

    def signed(self, values):
        return values - (values >> (self.width - 1) << self.width)

    def round(self, values):
        return np.array([int(value) % (1 << self.width) for value in values], object)

    def store(self, values):
        return (values if self.width == 1 else self.signed(values)).astype(self.dtype)

    load = round

    def edges(self):
        top = 1 << (self.width - 1)
        small = [0, 1, 2, 3, 5, 7, 17, self.width - 1, 0x5A5A5A5A5A5A5A5A, top - 1, top]
        carries = [0xFF, 0xFFFF, 0xFFFFFFFF, 1 << 32, 31, 32, 33]
        return np.unique(self.round([*small, *(-n for n in small), *carries]))

    def random(self, rng, count):
        lengths = rng.integers(1, self.width + 1, count)
        numbers = [int.from_bytes(rng.bytes(8), "little") >> 64 - int(n) for n in lengths]
        return self.round(numbers * rng.choice([1, -1], count).astype(object))


@dataclass(frozen=True)
class Real:
    name: str
    dtype: type

    def __str__(self):
        return self.name

    @property
    def info(self):
        return ml_dtypes.finfo(self.dtype)

    @property
    def width(self):
        return self.info.bits

    @property
    def may_flush(self):
        """Vulkan devices may treat the subnormal numbers of f32 and f64 as zero."""
        return self.info.nexp >= 8

    def ulp(self, values):
        exponent = np.maximum(
            np.frexp(np.where(np.isfinite(values), values, 0))[1] - 1, self.info.minexp
        )
        return np.ldexp(
            WIDE(1), np.where(values == 0, self.info.minexp, exponent) - self.info.nmant
        )

    def round(self, values, rounding=np.rint):
        values = np.asarray(values, WIDE)
        step = self.ulp(values)
        result = rounding(values / step) * step
        overflow = np.array(np.inf).astype(self.dtype).astype(float)  # NaN or the largest, for some
        return np.where(abs(result) > float(self.info.max), np.copysign(overflow, values), result)

    def store(self, values):
        return values.astype(float).astype(self.dtype)

    def load(self, values):
        return values.astype(float).astype(WIDE)

    def is_subnormal(self, values):
        return (values != 0) & (abs(values) < float(self.info.smallest_normal))

    def flush(self, values):
        return np.where(self.is_subnormal(values), np.copysign(WIDE(0), values), values)

    def edges(self):
        info = self.info
        eps, tiny, huge = float(info.eps), float(info.smallest_normal), float(info.max)
        near_one = [0.5 - eps / 4, 0.5, 1 - eps / 2, 1, 1 + eps]
        plain = [0, 1e-3, 1.5, 2, 2.5, 3, math.pi, 10, 49, 100, 1 / eps + 1, 1e10, math.inf]
        extremes = [tiny * eps, tiny, huge / 3, huge, math.log(huge), math.log(tiny)]
        values = np.array(near_one + plain + extremes)
        return self.round([*values, *-values, math.nan])

    def random(self, rng, count):
        """A third each: any magnitude, moderate, and below 2."""
        info = self.info
        anywhere = np.ldexp(rng.uniform(1, 2, count), rng.integers(info.minexp, info.maxexp, count))
        moderate = np.exp(rng.uniform(-8, 6.6, count))
        magnitudes = np.choose(
            rng.integers(0, 3, count), [anywhere, moderate, rng.uniform(0, 2, count)]
        )
        return self.round(magnitudes * rng.choice([1, -1], count))


I1, I8, I16, I32, I64 = (Integer(width) for width in (1, 8, 16, 32, 64))
F16, F32, F64 = Real("f16", np.float16), Real("f32", np.float32), Real("f64", np.float64)
BF16 = Real("bf16", ml_dtypes.bfloat16)


def each(function):
    return lambda *arrays: np.array(
        [function(*items) for items in zip(*arrays, strict=True)], object
    )


def _quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _power(base, exponent):
    return 0 if exponent < 0 and abs(base) != 1 else pow(base, abs(exponent), 1 << 64)


def _unsigned(function):
    return lambda type, *arrays: each(function)(*arrays)


def _signed(function):
    return lambda type, *arrays: each(function)(*map(type.signed, arrays))


INTEGER_UNARY = {
    "math.absi": _signed(abs),
    "math.ctlz": lambda type, a: type.width - each(int.bit_length)(a),
    "math.cttz": lambda type, a: each(int.bit_count)((~a & a - 1) % (1 << type.width)),
    "math.ctpop": _unsigned(int.bit_count),
}
INTEGER_BINARY = {
    "arith.addi": _unsigned(operator.add),
    "arith.subi": _unsigned(operator.sub),
    "arith.muli": _unsigned(operator.mul),
    "arith.andi": _unsigned(operator.and_),
    "arith.ori": _unsigned(operator.or_),
    "arith.xori": _unsigned(operator.xor),
    "arith.minui": _unsigned(min),
    "arith.maxui": _unsigned(max),
    "arith.minsi": _signed(min),
    "arith.maxsi": _signed(max),
}
# These are defined only for some operands.
DIVISIONS = {
    "arith.divui": _unsigned(operator.floordiv),
    "arith.remui": _unsigned(operator.mod),
    "arith.ceildivui": _unsigned(lambda a, b: -(-a // b)),
    "arith.divsi": _signed(_quotient),
    "arith.remsi": _signed(lambda a, b: a - _quotient(a, b) * b),
    "arith.ceildivsi": _signed(lambda a, b: -(-a // b)),
    "arith.floordivsi": _signed(operator.floordiv),
}
SHIFTS = {
    "arith.shli": _unsigned(operator.lshift),
    "arith.shrui": _unsigned(operator.rshift),
    "arith.shrsi": lambda type, a, b: type.signed(a) >> b,
}
integer_power = _signed(_power)

_RELATIONS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")}
INTEGER_PREDICATES = {
    "eq": _unsigned(operator.eq),
    "ne": _unsigned(operator.ne),
    **{f"u{name}": _unsigned(relation) for name, relation in _RELATIONS.items()},
    **{f"s{name}": _signed(relation) for name, relation in _RELATIONS.items()},
}


def _unordered(a, b):
    return np.isnan(a) | np.isnan(b)


_ORDERED = {**_RELATIONS, "eq": operator.eq, "ne": lambda a, b: (a < b) | (a > b)}
FLOAT_PREDICATES = {
    **{f"o{name}": relation for name, relation in _ORDERED.items()},
    **{f"u{name}": lambda a, b, f=f: f(a, b) | _unordered(a, b) for name, f in _ORDERED.items()},
    "uno": _unordered,
    "ord": lambda a, b: ~_unordered(a, b),
    "true": lambda a, b: np.ones(a.shape, bool),
    "false": lambda a, b: np.zeros(a.shape, bool),
}


def _in_doubles(function):
    """Rounding to a long double first would be rounding twice."""
    return lambda *arrays: function(*(array.astype(float) for array in arrays))


def round_away(x):
    return np.copysign(np.floor(abs(x)) + (abs(x) - np.floor(abs(x)) >= 0.5), x)


def maximum(a, b):
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def minimum(a, b):
    return -maximum(-a, -b)


EXACT_UNARY = {
    "arith.negf": np.negative,
    "math.absf": np.abs,
    "math.ceil": np.ceil,
    "math.floor": np.floor,
    "math.round": round_away,
    "math.roundeven": np.rint,
    "math.trunc": np.trunc,
}
EXACT_BINARY = {
    "arith.addf": _in_doubles(np.add),
    "arith.subf": _in_doubles(np.subtract),
    "arith.mulf": _in_doubles(np.multiply),
    "arith.remf": np.fmod,
    "arith.maximumf": maximum,
    "arith.minimumf": minimum,
}
APPROXIMATE_UNARY = {
    **{f"math.{name}": getattr(np, f"arc{name[1:]}") for name in ("acos", "acosh", "asin", "asinh", "atan", "atanh")},
    **{f"math.{name}": getattr(np, name) for name in ("cbrt", "cos", "cosh", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2", "sin", "sinh", "sqrt", "tan", "tanh")},
    "math.erf": _in_doubles(np.vectorize(math.erf)),
    "math.erfc": _in_doubles(np.vectorize(math.erfc)),
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
}  # fmt: skip
APPROXIMATE_BINARY = {"arith.divf": np.divide, "math.atan2": np.arctan2, "math.powf": np.power}


def to_wide(integers):
    """Exactly, as a long double has 64 digits."""
    return (integers >> 32).astype(WIDE) * 2**32 + (integers & 0xFFFFFFFF).astype(WIDE)


def errors_in_ulp(type, actual, exact):
    """Infinite for a wrong NaN or a zero of the wrong sign. Infinity follows the largest number."""
    beyond = np.ldexp(WIDE(1), type.info.maxexp)
    limited = np.clip(exact, -beyond, beyond)
    errors = abs(np.clip(actual, -beyond, beyond) - limited) / type.ulp(
        np.clip(limited, -beyond / 2, beyond / 2)
    )
    is_wrong = (exact == 0) & ((actual != 0) | (np.signbit(actual) != np.signbit(exact)))
    is_wrong |= np.isinf(exact) & (actual != exact)
    errors = np.where(is_wrong | (np.isnan(actual) != np.isnan(exact)), np.inf, errors)
    return np.where(np.isnan(actual) & np.isnan(exact), 0, errors)
