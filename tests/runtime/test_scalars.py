"""Host arithmetic, against NumPy and against the edges that MLIR defines."""

import itertools
import math

import numpy as np
import pytest

from spirvana.errors import Error
from spirvana.plan import ITEM_SIZES
from spirvana.plan.operators import OPERATORS
from spirvana.runtime.execution.scalars import apply

NAN, INF = math.nan, math.inf
ON_BYTES = {
    "addi": (np.add, np.int8),
    "subi": (np.subtract, np.int8),
    "muli": (np.multiply, np.int8),
    "floordivsi": (np.floor_divide, np.int8),
    "remsi": (np.fmod, np.int8),
    "divui": (np.floor_divide, np.uint8),
    "remui": (np.mod, np.uint8),
    "xori": (np.bitwise_xor, np.int8),
    "maxsi": (np.maximum, np.int8),
    "minui": (np.minimum, np.uint8),
}


@pytest.mark.parametrize("op", ON_BYTES)
def test_integers_wrap_as_in_numpy(op):
    function, dtype = ON_BYTES[op]
    for a, b in itertools.product([-128, -7, 0, 5, 127], [-128, -3, 1, 2, 127]):
        expected = function(np.int8([a]).view(dtype), np.int8([b]).view(dtype)).view(np.int8)
        assert apply(op, (a, b), "i8", "i8") == expected[0], (a, b)


@pytest.mark.parametrize(
    ("op", "operands", "source", "dtype", "expected"),
    [
        ("divsi", (-7, 2), "i32", "i32", -3),
        ("ceildivsi", (-7, 2), "i32", "i32", -3),
        ("ceildivui", (-1, 2), "i8", "i8", -128),
        ("shrsi", (-8, 1), "i8", "i8", -4),
        ("shrui", (-8, 1), "i8", "i8", 124),
        ("muli", (2**31, 4), "index", "index", 2**33),
        ("cmpi.ult", (-1, 1), "i32", "i1", 0),
        ("cmpi.slt", (1, 0), "i1", "i1", 1),
        ("extsi", (1,), "i1", "i32", -1),
        ("extui", (-1,), "i8", "i32", 255),
        ("trunci", (258,), "i32", "i1", 0),
        ("ctlz", (1,), "i16", "i16", 15),
        ("cttz", (0,), "i16", "i16", 16),
        ("uitofp", (-1,), "i32", "f32", 2.0**32),
        ("sitofp", (2**60 + 2**36 + 1,), "i64", "f32", 2.0**60 + 2.0**37),
        ("fptosi", (-2.9,), "f32", "i32", -2),
        ("bitcast", (1.0,), "f32", "i32", 0x3F800000),
        ("truncf", (1e10,), "f32", "f16", INF),
        ("truncf", (1.01,), "f32", "bf16", 1.0078125),
        ("addf", (2.0**24, 1.0), "f32", "f32", 2.0**24),
        ("divf", (-1.0, 0.0), "f64", "f64", -INF),
        ("remf", (-7.0, 2.0), "f32", "f32", -1.0),
        ("maximumf", (NAN, 1.0), "f32", "f32", NAN),
        ("maxnumf", (NAN, 1.0), "f32", "f32", 1.0),
        ("minimumf", (0.0, -0.0), "f32", "f32", -0.0),
        ("cmpf.one", (NAN, 1.0), "f32", "i1", 0),
        ("cmpf.ueq", (NAN, 1.0), "f32", "i1", 1),
        ("round", (-2.5,), "f32", "f32", -3.0),
        ("roundeven", (2.5,), "f32", "f32", 2.0),
        ("sqrt", (-1.0,), "f32", "f32", NAN),
        ("fpowi", (-2.0, 3), "f32", "f32", -8.0),
        ("fma", (1 + 2.0**-30, 1 - 2.0**-30, -1.0), "f64", "f64", -(2.0**-60)),
        ("select", (0, 1.5, 2.5), "f32", "f32", 2.5),
    ],
)
def test_edges(op, operands, source, dtype, expected):
    assert repr(apply(op, operands, dtype, source)) == repr(expected)


@pytest.mark.parametrize("op", OPERATORS)
def test_every_operator_gives_a_value_or_an_error(op):
    values = 0
    for dtype, operand in itertools.product(ITEM_SIZES, (0, -3, 2**63, 0.5, 1e308, INF, NAN, 1j)):
        try:
            apply(op, (operand,) * OPERATORS[op], dtype, dtype)
            values += 1
        except Error:
            pass
    assert values
