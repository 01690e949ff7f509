"""The tables of float and integer ops that each executor is held to."""

import math
import re
from pathlib import Path

import numpy as np

from support import number_reference as reference
from support.elementwise import Case, cross, samples, where
from support.number_reference import BF16, F16, F32, F64, I1, I32, WIDE


def documented_bounds():
    """By op and type, from the rows "| `exp`, `log` | f32 bound | f64 bound |"."""
    text = (Path(__file__).parents[2] / "docs/accuracy.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*`) \| ([\d.]+) \| ([\d.]+) \|", text, re.MULTILINE)
    return {
        name: {F16: 1, BF16: 1, F32: float(single), F64: float(double)}
        for names, single, double in rows
        for name in re.findall(r"\w+", names)
    }


BOUNDS = documented_bounds()


def op(name, arity, result="{A}"):
    return f"{name} {', '.join(['{a}', '{b}', '{c}'][:arity])} : {result}"


def exact_cases(type):
    singles, pairs = samples(type), samples(type, type)
    tiny = float(type.info.smallest_normal)
    cases = [Case(op(name, 1), singles, [type], f) for name, f in reference.EXACT_UNARY.items()]
    cases += [Case(op(name, 2), pairs, [type], f) for name, f in reference.EXACT_BINARY.items()]
    classes = {
        "isnan": np.isnan,
        "isinf": np.isinf,
        "isfinite": np.isfinite,
        "isnormal": lambda a: np.isfinite(a) & (abs(a) >= tiny),
    }
    cases += [Case(op(f"math.{name}", 1), singles, [I1], f) for name, f in classes.items()]
    cases += [
        Case(op(f"arith.cmpf {name},", 2), pairs, [I1], f)
        for name, f in reference.FLOAT_PREDICATES.items()
    ]
    # Small integers, for which it does not matter whether the product is rounded.
    whole = [
        (type, values)
        for values in cross(*[type.round([0, -0.0, 1, -3, 7, math.inf, math.nan])] * 3)
    ]
    cases += [
        Case(op("math.copysign", 2), pairs, [type], np.copysign),
        Case(op("arith.maxnumf", 2), pairs, [type], np.fmax, any_zero=True),
        Case(op("arith.minnumf", 2), pairs, [type], np.fmin, any_zero=True),
        Case(op("math.fma", 3), whole, [type], lambda a, b, c: a * b + c),
        Case("math.clampf {a} to [{b}, {c}] : {A}", where(~(whole[1][1] > whole[2][1]), whole), [type], lambda a, b, c: reference.maximum(reference.minimum(a, c), b)),
        Case("arith.select {a}, {b}, {c} : {A}, {R}", [(I1, np.arange(len(pairs[0][1]), dtype=object) % 2), *pairs], [type], lambda a, b, c: np.where(a == 1, b, c)),
    ]  # fmt: skip
    return cases


def hard_arguments(type):
    """Near multiples of π/2, where reduction cancels, and dense where the algorithms change."""
    multiples = np.array([1, 2, 3, 4, 29, 355, 103993, 2**22 + 1], WIDE) * np.arccos(WIDE(0))
    worst = [16367173 * 2.0**72, 6381956970095103 * 2.0**797]
    return type.round([*multiples, *worst, *np.linspace(-11, 28, 400), *np.linspace(0.4, 1.5, 200)])


def powers(type):
    """Besides the edges: exponents that keep the result in range, whole ones too."""
    rng = np.random.default_rng(0)
    (_, x), (_, y) = samples(type, type)
    bases = np.concatenate([abs(type.random(rng, 300)), type.round(rng.uniform(0.7, 1.4, 300))])
    exponents = type.round(rng.uniform(-1, 1, 600) * type.info.maxexp / np.log2(bases))
    return [
        (type, np.concatenate([x, bases, -bases])),
        (type, np.concatenate([y, exponents, np.rint(exponents)])),
    ]


def approximate_cases(type):
    singles = [(type, np.concatenate([samples(type, count=1500)[0][1], hard_arguments(type)]))]
    for name, function in reference.APPROXIMATE_UNARY.items():
        yield Case(op(name, 1), singles, [type], function, BOUNDS[name.split(".")[1]][type])
    for name, function in reference.APPROXIMATE_BINARY.items():
        pairs = powers(type) if name == "math.powf" else samples(type, type, count=1000)
        yield Case(op(name, 2), pairs, [type], function, BOUNDS[name.split(".")[1]][type])
    yield Case(
        op("math.sincos", 1),
        singles,
        [type, type],
        lambda a: (np.sin(a), np.cos(a)),
        BOUNDS["sincos"][type],
    )
    bases, exponents = cross(
        type.edges(), I32.round([0, 1, 2, 3, 8, 31, 200, -1, -2, -7, 2**31 - 1, -(2**31)])
    )
    operands = [(type, bases), (I32, exponents)]
    yield Case(
        "math.fpowi {a}, {b} : {A}, {B}",
        operands,
        [type],
        lambda a, n: a ** I32.signed(n).astype(WIDE),
        BOUNDS["fpowi"][type],
    )


def defined_divisions(type, operands):
    (_, a), (_, b) = operands
    overflows = (a == 1 << type.width - 1) & (type.signed(b) == -1)
    return where((b != 0) & ~overflows, operands)


def integer_cases(type):
    pairs, width = samples(type, type), type.width

    def case(text, function, operands, results=(type,)):
        return Case(text, operands, results, lambda *arrays: function(type, *arrays))

    for name, function in reference.INTEGER_UNARY.items():
        yield case(f"{name} {{a}} : {{A}}", function, samples(type))
    for name, function in {
        **reference.INTEGER_BINARY,
        "math.ipowi": reference.integer_power,
    }.items():
        yield case(f"{name} {{a}}, {{b}} : {{A}}", function, pairs)
    for name, function in reference.DIVISIONS.items():
        is_unsigned = name.endswith("ui")
        operands = where(pairs[1][1] != 0, pairs) if is_unsigned else defined_divisions(type, pairs)
        yield case(f"{name} {{a}}, {{b}} : {{A}}", function, operands)
    for name, function in reference.SHIFTS.items():
        yield case(
            f"{name} {{a}}, {{b}} : {{A}}", function, [pairs[0], (type, pairs[1][1] % width)]
        )
    for name, function in reference.INTEGER_PREDICATES.items():
        yield case(f"arith.cmpi {name}, {{a}}, {{b}} : {{A}}", function, pairs, [I1])

    def halves(whole):
        return whole, whole >> width

    yield Case(
        "arith.addui_extended {a}, {b} : {A}, {R}", pairs, [type, I1], lambda a, b: halves(a + b)
    )
    yield Case(
        "arith.mului_extended {a}, {b} : {A}", pairs, [type, type], lambda a, b: halves(a * b)
    )
    yield Case(
        "arith.mulsi_extended {a}, {b} : {A}",
        pairs,
        [type, type],
        lambda a, b: halves(type.signed(a) * type.signed(b)),
    )
    yield Case(
        "arith.select {a}, {b}, {c} : {A}, {R}",
        samples(I1, type, type),
        [type],
        lambda a, b, c: np.where(a == 1, b, c),
    )
