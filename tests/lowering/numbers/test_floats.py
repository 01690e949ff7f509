"""Every float op of arith and math, in every type, against NumPy, within docs/accuracy.md's bounds."""

import itertools
import math
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

from spirvana.target import profile
from support import number_reference as reference
from support.elementwise import Case, Runner, cross, in_region, samples, where
from support.number_cases import BOUNDS, approximate_cases, exact_cases, op
from support.number_reference import BF16, F16, F32, F64, I1, I8, I16, I32, I64, WIDE, Integer, Real

TYPES = [F16, BF16, F32, F64]


def small_type(name):
    return Real(name, getattr(ml_dtypes, f"float{name[1]}_{name[2:].lower()}"))


SMALL_TYPES = [small_type(name) for name in ("f8E5M2", "f8E4M3FN", "f8E4M3", "f8E3M4")]


RUNS = [
    *(("vulkan", type) for type in TYPES),
    *(("vulkan-bare", type) for type in (F16, F64)),
    *(("sim", type) for type in (F32, F64)),
    *(("sim-phone", type) for type in (F16, BF16, F32)),
]
each_type = pytest.mark.parametrize(("runner", "type"), RUNS, indirect=["runner"], ids=str)


@each_type
def test_exact_ops(runner, type):
    runner.check(exact_cases(type))


@each_type
def test_approximate_ops(runner, type):
    runner.check(list(approximate_cases(type)))


@each_type
def test_results_that_can_be_exact_are(runner, type):
    n = np.arange(1, 12, dtype=WIDE)
    a, b = cross(n, n)
    base, exponent = cross(np.array([-3, -2, 2, 3, 5], WIDE), np.arange(4, dtype=WIDE))
    tens = np.arange(4, dtype=WIDE)
    examples = [
        ("arith.divf", [a * b, b], a),
        ("math.sqrt", [n * n], n),
        ("math.cbrt", [n[:6] ** 3], n[:6]),
        ("math.powf", [base, exponent], base**exponent),
        ("math.exp2", [n - 6], 2 ** (n - 6)),
        ("math.log2", [2 ** (n - 6)], n - 6),
        ("math.log10", [10**tens], tens),
        *((f"math.{name}", [n * 0], n * 0 + 1) for name in ("exp", "cos", "cosh", "erfc")),
    ]
    runner.check([
        Case(op(name, len(operands)), [(type, each) for each in operands], [type], lambda *_, exact=exact: exact)
        for name, operands, exact in examples
    ])  # fmt: skip


@each_type
def test_constant_operands(runner, type):
    """These take shorter paths than run-time operands do."""
    runner.lanes = 1
    constants = {
        "arith.addf": (0.0, -0.0),
        "arith.subf": (0.0,),
        "arith.mulf": (0.0, math.inf),
        "arith.maximumf": (0.0, -0.0, 1.0, math.nan),
        "arith.minimumf": (0.0, -0.0, -math.inf),
        "arith.divf": (4.0, 3.0, 0.0, -0.0, float(type.info.max)),
        "math.powf": (0.0, 1.0, 2.0, 3.0, 4.0, -1.0),
    }
    functions = reference.EXACT_BINARY | reference.APPROXIMATE_BINARY
    cases = []
    for name, numbers in constants.items():
        ulp = BOUNDS.get(name.split(".")[1], {type: 0})[type]
        for number, order in itertools.product(numbers, (1,) if name == "math.powf" else (1, -1)):
            bits = np.array(number, type.dtype).view(f"u{type.width // 8}")
            body = f"%k = arith.constant {bits.item():#x} : {type}\n%out = {name} {', '.join(['{a}', '%k'][::order])} : {type}"
            cases.append(
                Case(
                    in_region(body, type),
                    samples(type),
                    [type],
                    lambda a, f=functions[name], k=number, order=order: f(
                        *[a, np.full_like(a, k)][::order]
                    ),
                    ulp,
                )
            )
    cases.append(Case("arith.subf {a}, {a} : {A}", samples(type), [type], lambda a: a - a))
    for n in (0, 1, 2, 3, 5, -1, -2):
        body = f"%k = arith.constant {n} : i64\n%out = math.fpowi {{a}}, %k : {type}, i64"
        cases.append(
            Case(
                in_region(body, type),
                samples(type),
                [type],
                lambda a, n=n: a ** WIDE(n),
                BOUNDS["fpowi"][type],
            )
        )
    runner.check(cases)


def near_ties(source, type):
    """Halfway between neighbours of `type`, and one step of `source` to each side."""
    values = np.concatenate([type.edges(), type.random(np.random.default_rng(0), 100)])
    ties = values + np.copysign(type.ulp(values) / 2, values)
    return source.round(np.concatenate([ties, ties + source.ulp(ties), ties - source.ulp(ties)]))


def narrowing_operands(wide, narrow):
    return [(wide, np.concatenate([samples(wide)[0][1], near_ties(wide, narrow)]))]


def test_float_casts(runner):
    cases = []
    for wide in TYPES:
        for narrow in TYPES + SMALL_TYPES:
            if narrow.width < wide.width:
                every = (
                    np.arange(256, dtype=np.uint8).view(narrow.dtype) if narrow.width == 8 else None
                )
                operands = samples(narrow) if every is None else [(narrow, narrow.load(every))]
                cases.append(Case("arith.extf {a} : {A} to {R}", operands, [wide], lambda a: a))
                cases.append(
                    Case(
                        "arith.truncf {a} : {A} to {R}",
                        narrowing_operands(wide, narrow),
                        [narrow],
                        lambda a: a,
                    )
                )
        integer = Integer(wide.width)
        numbers = where(~np.isnan(samples(wide)[0][1]), samples(wide))
        bits = integer.round(wide.store(numbers[0][1]).view(integer.dtype))
        cases.append(
            Case("arith.bitcast {a} : {A} to {R}", numbers, [integer], lambda a, bits=bits: bits)
        )
        cases.append(
            Case(
                "arith.bitcast {a} : {A} to {R}",
                [(integer, bits)],
                [wide],
                lambda a, numbers=numbers: numbers[0][1],
            )
        )
    runner.check(cases)


@pytest.mark.parametrize("runner", ["vulkan", "sim-phone"], indirect=True)
def test_formats_without_special_values_saturate(runner):
    cases = []
    for name in ("f4E2M1FN", "f6E2M3FN", "f6E3M2FN"):
        type = small_type(name)
        every = type.load(np.arange(2**type.width, dtype=np.uint8).view(type.dtype))
        operands = narrowing_operands(F32, type)
        numbers = where(~np.isnan(operands[0][1]), operands)
        cases.append(Case("arith.extf {a} : {A} to {R}", [(type, every)], [F32], lambda a: a))
        cases.append(Case("arith.truncf {a} : {A} to {R}", numbers, [type], lambda a: a))
    runner.check(cases)


def test_rounding_modes(runner):
    modes = {
        "to_nearest_even": np.rint,
        "downward": np.floor,
        "upward": np.ceil,
        "toward_zero": np.trunc,
        "to_nearest_away": reference.round_away,
    }

    def rounded(narrow, mode, a):
        inward = {"downward": a > 0, "upward": a < 0, "toward_zero": True}.get(mode, False)
        largest = float(narrow.info.max)
        return narrow.round(
            np.where(np.isfinite(a) & inward, np.clip(a, -largest, largest), a), modes[mode]
        )

    runner.check([
        Case(f"arith.truncf {{a}} {mode} : {{A}} to {{R}}", narrowing_operands(wide, narrow), [narrow], lambda a, n=narrow, m=mode: rounded(n, m, a))
        for wide in (F32, F64)
        for narrow in TYPES[: TYPES.index(wide)]
        for mode in modes
    ])  # fmt: skip


def conversion_cases(type):
    cases = []
    for integer in (I1, I8, I16, Integer(24), I32, Integer(48), I64):
        # Just past a tie, which a conversion by way of a wider float would round to even.
        ties = [
            ((2 << type.info.nmant) + 1 << shift) + step
            for shift in range(0, 56, 5)
            for step in (-1, 0, 1)
        ]
        integers = [(integer, np.concatenate([samples(integer)[0][1], integer.round(ties)]))]
        floats = [
            (
                type,
                np.concatenate(
                    [
                        samples(type)[0][1],
                        type.round(reference.to_wide(integer.signed(integers[0][1]))),
                    ]
                ),
            )
        ]
        whole, top = np.trunc(floats[0][1]), WIDE(2) ** integer.width
        cases += [
            Case("arith.uitofp {a} : {A} to {R}", integers, [type], reference.to_wide),
            Case(
                "arith.sitofp {a} : {A} to {R}",
                integers,
                [type],
                lambda a, i=integer: reference.to_wide(i.signed(a)),
            ),
            Case(
                "arith.fptoui {a} : {A} to {R}",
                where((whole >= 0) & (whole < top), floats),
                [integer],
                np.trunc,
            ),
            Case(
                "arith.fptosi {a} : {A} to {R}",
                where((whole >= -top / 2) & (whole < top / 2), floats),
                [integer],
                np.trunc,
            ),
        ]
    return cases


@each_type
def test_integer_conversions(runner, type):
    runner.check(conversion_cases(type))


@pytest.mark.parametrize("capabilities", [(), ("Int64",)])
def test_software_doubles_round_correctly(gpu, capabilities):
    target = replace(
        profile("phone"), capabilities=profile("phone").capabilities.union(capabilities)
    )
    rng = np.random.default_rng(0)
    close = F64.random(rng, 2000)
    (_, a), (_, b) = samples(F64, F64, count=4000)
    pairs = [
        (F64, np.concatenate([a, close])),
        (F64, np.concatenate([b, F64.round(-close * rng.normal(1, 1e-3, 2000) ** 9)])),
    ]
    functions = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
    cases = [Case(op(f"arith.{name}", 2), pairs, [F64], f) for name, f in functions.items()]
    cases.append(Case(op("math.sqrt", 1), pairs[:1], [F64], np.sqrt))
    for case, (actual,) in Runner(gpu, target).evaluate(cases):
        expected = case.reference(*(values.astype(float) for _, values in case.operands))
        np.testing.assert_array_equal(actual.astype(float), expected, str(case))  # Subnormals too.


@pytest.mark.parametrize("runner", ["sim-phone"], indirect=True)
def test_all_else_is_built_on_software_doubles(runner):
    """A sample, as the simulator is slow at it."""
    chosen = ("floor", "ceil", "cmpf", "maximumf", "math.exp ", "fptosi", "tofp")
    cases = [*exact_cases(F64), *approximate_cases(F64), *conversion_cases(F64)]
    runner.check([case for case in cases if any(name in case.text for name in chosen)])


def test_scaling_casts(runner):
    small = SMALL_TYPES[1]
    values, scales = cross(small.edges(), F32.round([0.25, 1, 3, 2.0**40]))
    operands = [(small, values), (F32, scales)]

    def factor(scale):
        return 2 ** np.floor(np.log2(scale))

    runner.check([
        Case("arith.scaling_extf {a}, {b} : {A}, {B} to {R}", operands, [F32], lambda a, b: a * factor(b)),
        Case("arith.scaling_truncf {a}, {b} : {A}, {B} to {R}", [(F32, values), operands[1]], [small], lambda a, b: a / factor(b)),
    ])  # fmt: skip


@pytest.mark.parametrize("runner", ["vulkan", "vulkan-bare"], indirect=True)
def test_rounding_survives_widening(runner):
    runner.lanes = 1
    cases = []
    for wide, narrow in ((F32, F16), (F32, BF16), (F64, F32), (F64, F16)):
        pairs = [
            (wide, wide.round(each)) for each in np.random.default_rng(0).normal(size=(2, 256))
        ]
        start = f"%x = arith.truncf {{a}} : {wide} to {narrow}\n%y = arith.truncf {{b}} : {wide} to {narrow}\n"
        steps = {
            f"%z = arith.negf %x : {narrow}": lambda x, y: -x,
            f"%z = arith.maxnumf %x, %y : {narrow}": np.fmax,
            f"%z = arith.mulf %x, %y : {narrow}": np.multiply,
            f"%z = arith.bitcast %x : {narrow} to {narrow}": lambda x, y: x,
        }
        for step, function in steps.items():
            body = f"{start}{step}\n%out = arith.extf %z : {narrow} to {wide}"
            cases.append(
                Case(
                    in_region(body, wide),
                    pairs,
                    [wide],
                    lambda a, b, f=function, n=narrow: n.round(f(n.round(a), n.round(b))),
                )
            )
    runner.check(cases)


def test_drivers_may_not_rearrange(runner):
    """Each of these is algebraically trivial, and a compensated sum depends on it not being."""
    pairs = [
        (F32, F32.round(values)) for values in np.random.default_rng(0).lognormal(0, 3, (2, 256))
    ]
    steps = {
        "%s = arith.addf {a}, {b} : {A}\n%out = arith.subf %s, {a} : {A}": lambda a, b: (
            F32.round(a + b) - a
        ),
        "%s = arith.mulf {a}, {a} : {A}\n%out = arith.addf %s, {b} : {A}": lambda a, b: (
            F32.round(a * a) + b
        ),
        "%s = arith.truncf {a} : f32 to f16\n%out = arith.extf %s : f16 to f32": lambda a, b: (
            F16.round(a)
        ),
    }
    runner.lanes = 1
    runner.check(
        [Case(in_region(body, F32), pairs, [F32], function) for body, function in steps.items()]
    )


@pytest.mark.parametrize("runner", ["vulkan", "sim"], indirect=True)
def test_fast_math_forms_are_close(runner):
    operands = [(F32, F32.round(np.linspace(0.1, 0.9, 50)))]
    cases = [
        Case(f"{name} {{a}} fastmath<fast> : {{A}}", operands, [F32], f, 2**16)
        for name, f in reference.APPROXIMATE_UNARY.items()
        if name != "math.acosh"
    ]
    pairs = [operands[0], (F32, operands[0][1][::-1])]
    functions = reference.EXACT_BINARY | reference.APPROXIMATE_BINARY
    cases += [
        Case(f"{name} {{a}}, {{b}} fastmath<fast> : {{A}}", pairs, [F32], f, 4)
        for name, f in functions.items()
    ]
    runner.check(cases)
