"""The shared tables and the meaning of scalar ops, against NumPy."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest

from spirvana.scalars import floats, integers, spirv_integers
from spirvana.scalars.dtypes import DTYPES
from spirvana.scalars.formats import FORMATS

EDGES = [0.0, -0.0, 1.5, -7.0, 5e-324, 1e308, math.inf, -math.inf, math.nan]


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=DTYPES)
def test_sizes_and_widths_are_numpys(dtype):
    assert np.dtype(dtype.numpy).itemsize == dtype.size
    if dtype.kind == "float":
        assert ml_dtypes.finfo(dtype.numpy).bits == dtype.width


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_formats_are_those_of_ml_dtypes(format):
    info = ml_dtypes.finfo(DTYPES[format.name].numpy)
    assert (format.width, format.mantissa_bits) == (info.bits, info.nmant)
    assert format.smallest_normal == float(info.smallest_normal)


@pytest.mark.parametrize(("op", "function"), [("divf", np.divide), ("remf", np.fmod)])
def test_float_ops_raise_nothing_at_the_edges(op, function):
    for a, b in itertools.product(EDGES, EDGES):
        with np.errstate(all="ignore"):
            assert repr(floats.OPS[op](a, b)) == repr(float(function(a, b))), (a, b)


def test_an_operand_may_be_given_signed_or_unsigned():
    assert integers.apply("divsi", (249, 2), 8) == integers.apply("divsi", (-7, 2), 8) == -3
    assert integers.apply("divui", (249, 2), 8) == integers.apply("divui", (-7, 2), 8) == 124


def test_what_is_undefined():
    assert not integers.is_defined("divsi", (-128, -1), 8)
    assert not integers.is_defined("remui", (1, 256), 8)
    assert not integers.is_defined("shli", (1, 8), 8)
    assert integers.is_defined("remsi", (-128, -1), 8)
    assert spirv_integers.apply("SRem", (128, 255), 8) is None
    assert spirv_integers.apply("ShiftLeftLogical", (1, 257), 8) is None
    assert spirv_integers.apply("SMod", (249, 3), 8) == 2
