"""ONNX's own node tests, which the `onnx` package generates."""

import importlib
import pkgutil
import re
import warnings
from functools import cache

import ml_dtypes
import numpy as np
import onnx
from onnx.backend.test.case import node

from spirvana import onnx_backend
from support.suites import RoundingError

UNSUPPORTED = re.compile(
    "adagrad|adam|momentum|ai_onnx_ml_tree|bernoulli|training_dropout|dequantizepacked|image_decoder|tfidf"
    "|scatter.*mean_integer"
    "|dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)
"""The cases that may be refused."""
TOO_EXACT = re.compile("small_log_probability.*expanded|attention.*fp16_expanded|dft_inverse")
"""The cases whose tolerance is below the rounding of the ops that they are made of."""


def _is_numeric(case):
    values = [*case.model.graph.input, *case.model.graph.output]
    return all(
        each.type.HasField("tensor_type")
        and each.type.tensor_type.elem_type != onnx.TensorProto.STRING
        for each in values
    )


def generators():
    """The names of the modules that make the cases, most of them for one op each."""
    return sorted(each.name for each in pkgutil.iter_modules(node.__path__))


@cache
def cases_of(generator):
    """Those with numeric inputs and outputs. Importing a generator runs it."""
    before = len(node._NodeTestCases)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        importlib.import_module(f"{node.__name__}.{generator}")
    return list(filter(_is_numeric, node._NodeTestCases[before:]))


def _array(value):
    return (
        onnx.numpy_helper.to_array(value)
        if isinstance(value, onnx.TensorProto)
        else np.asarray(value)
    )


def check(case, device="CPU"):
    """Compares as ONNX's own runner does, with the case's tolerances."""
    compiled = onnx_backend.prepare(case.model, device)
    for inputs, expected in case.data_sets:
        found = compiled.run([_array(each) for each in inputs])
        for result, wanted in zip(found, map(_array, expected), strict=True):
            assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape), (
                f"got {result.dtype}{result.shape}, not {wanted.dtype}{wanted.shape}"
            )
            rtol = max(case.rtol, 2**-6) if wanted.dtype.name == "bfloat16" else case.rtol
            if "int" in wanted.dtype.name or wanted.dtype == bool:
                np.testing.assert_array_equal(result.tolist(), wanted.tolist())
            else:
                _compare_floats(result, wanted, rtol, case.atol)


def _compare_floats(result, wanted, rtol, atol):
    wide = np.complex128 if wanted.dtype.kind == "c" else np.float64
    found, expected = result.astype(wide), wanted.astype(wide)
    try:
        np.testing.assert_allclose(found, expected, rtol, atol)
    except AssertionError as error:
        if wanted.itemsize == 1:
            raise
        unit = float(ml_dtypes.finfo(wanted.dtype).eps) * abs(expected[np.isfinite(expected)]).max(
            initial=0
        )
        np.testing.assert_allclose(found, expected, rtol, atol + 2 * unit)
        raise RoundingError(str(error)) from None
