"""Whatever folds, folds to NumPy's value, bit for bit."""

import itertools

import ml_dtypes
import numpy as np
import pytest

from spirvana import ir
from support.mlir_text import transformed

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
DTYPES = {**FLOATS, "i8": np.int8, "i64": np.int64, "i1": np.bool_}
FLOAT_EDGES = [0.0, -0.0, 1.0, -2.5, 0.5, 0.1, 6e-8, 65504.0, 3e38, np.inf, -np.inf, np.nan]
INTEGER_EDGES = [0, 1, -1, 2, 7, -7, 8, 127, -128]


def unsigned(function):
    return lambda *operands: function(*(x.view(np.uint8) for x in operands))


def extreme(function, zero):
    return lambda a, b: np.where((a == 0) & (b == 0), zero(a, b), function(a, b))


def negated_sum(a, b):
    return -(-a + -b)


INTEGER_OPS = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.divsi": lambda a, b: np.trunc(a / b),
    "arith.ceildivsi": lambda a, b: np.ceil(a / b),
    "arith.floordivsi": np.floor_divide,
    "arith.divui": unsigned(np.floor_divide),
    "arith.ceildivui": unsigned(lambda a, b: np.ceil(a / b).astype(np.uint8)),
    "arith.remsi": np.fmod,
    "arith.remui": unsigned(np.fmod),
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "arith.shrui": unsigned(np.right_shift),
    "arith.maxsi": np.maximum,
    "arith.minsi": np.minimum,
    "arith.maxui": unsigned(np.maximum),
    "arith.minui": unsigned(np.minimum),
    "arith.cmpi slt,": np.less,
    "arith.cmpi uge,": unsigned(np.greater_equal),
    "arith.cmpi ne,": np.not_equal,
}
FLOAT_OPS = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.maximumf": extreme(np.maximum, np.add),
    "arith.minimumf": extreme(np.minimum, negated_sum),
    "arith.maxnumf": extreme(np.fmax, np.add),
    "arith.minnumf": extreme(np.fmin, negated_sum),
    "arith.cmpf ole,": np.less_equal,
    "arith.cmpf one,": lambda a, b: (a < b) | (a > b),
    "arith.cmpf ugt,": lambda a, b: ~(a <= b),
    "arith.cmpf uno,": lambda a, b: np.isnan(a) | np.isnan(b),
    "math.copysign": np.copysign,
}
ROUNDINGS = {
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
}


def folded(name, type_, operands, result=""):
    """The constant that each column of operands folds to, or None."""
    lines, count = [], len(operands[0])
    for row, column in itertools.product(range(len(operands)), range(count)):
        bits = operands[row][column : column + 1].tobytes()[::-1].hex()
        lines.append(f"%c{row}_{column} = arith.constant 0x{bits} : {type_}")
    for column in range(count):
        values = ", ".join(f"%c{row}_{column}" for row in range(len(operands)))
        lines.append(f"%{column} = {name} {values} : {type_}{f' to {result}' if result else ''}")
    types = ", ".join([result or ("i1" if "cmp" in name else type_)] * count)
    values = ", ".join(f"%{column}" for column in range(count))
    module = transformed(
        f"func.func @f() -> ({types}) {{ {' '.join(lines)} return {values} : {types} }}",
        "canonicalize",
    )
    return [
        value.op.attributes.get("value") for value in module.body.first.body.terminator.operands
    ]


def assert_folds(name, type_, arity, reference, edges, result=""):
    with np.errstate(all="ignore"):
        operands = [
            np.array(row).astype(DTYPES[type_])
            for row in zip(*itertools.product(edges, repeat=arity), strict=True)
        ]
        expected = reference(*operands).astype(DTYPES[result or ("i1" if "cmp" in name else type_)])
    constants = folded(name, type_, operands, result)
    assert sum(constant is not None for constant in constants) > len(constants) / 3
    for constant, wanted, *inputs in zip(constants, expected, *operands, strict=True):
        if constant is not None:
            assert repr(float(constant.value)) == repr(float(wanted)), (name, inputs)


@pytest.mark.parametrize("name", INTEGER_OPS)
def test_integers(name):
    assert_folds(name, "i8", 2, INTEGER_OPS[name], INTEGER_EDGES)


@pytest.mark.parametrize("type_", ["f16", "bf16", "f32"])
def test_floats(type_):
    for name, reference in FLOAT_OPS.items():
        assert_folds(name, type_, 2, reference, FLOAT_EDGES)
    for name, reference in ROUNDINGS.items():
        assert_folds(name, type_, 1, reference, [*FLOAT_EDGES, -0.25, 1.5])


def test_casts():
    assert_folds("arith.truncf", "f64", 1, np.positive, [*FLOAT_EDGES, 1 + 2**-11 + 2**-40], "f16")
    assert_folds("arith.fptosi", "f32", 1, np.trunc, [0.9, -0.9, -128.5, 127.9, 128.0], "i8")
    assert_folds("arith.extui", "i8", 1, unsigned(np.positive), INTEGER_EDGES, "i64")
    assert_folds("arith.sitofp", "i64", 1, np.positive, [-3, 2**24 + 1, 2**60 + 2**36 + 1], "f32")


def result_of(body, type_):
    text = f"func.func @f(%x: f32) -> {type_} {{ {body} return %r : {type_} }}"
    return transformed(text, "canonicalize").body.first.body.terminator.operands[0].op


@pytest.mark.parametrize(
    ("name", "a", "b", "type_"),
    [
        ("arith.divsi", 1, 0, "i8"),
        ("arith.divsi", -128, -1, "i8"),
        ("arith.shli", 1, 8, "i8"),
        ("arith.divui", -1, 2, "index"),  # Differs between a 32-bit and a 64-bit index.
        ("arith.maxsi", 2**31, 1, "index"),
    ],
)
def test_undefined_or_width_dependent_results_stay(name, a, b, type_):
    body = f"%a = arith.constant {a} : {type_} %b = arith.constant {b} : {type_} %r = {name} %a, %b : {type_}"
    assert result_of(body, type_).name == name


@pytest.mark.parametrize(
    ("name", "constant", "folds"),
    [
        ("addf", "-0.0", True),
        ("addf", "0.0", False),
        ("subf", "0.0", True),
        ("mulf", "1.0", True),
        ("mulf", "0.0", False),
    ],
)
def test_float_identities_respect_signed_zero_and_nan(name, constant, folds):
    op = result_of(f"%c = arith.constant {constant} : f32 %r = arith.{name} %x, %c : f32", "f32")
    assert (op is None) == folds


def test_true_is_minus_one_when_signed():
    op = result_of("%t = arith.constant true %r = arith.extsi %t : i1 to i32", "i32")
    assert op.attributes["value"] is ir.integer_attr(-1, ir.I32)
