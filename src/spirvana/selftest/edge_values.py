"""Each kind of arithmetic, on every pair of the values that drivers most often get wrong."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.frontends import tensors
from spirvana.frontends.tensors import Scalar
from spirvana.ir import F16, F32, I32
from spirvana.selftest.case import Case, Expectation
from spirvana.target import Target

Operation = Callable[[Any, Any], Any]

# The loosest of the bounds in docs/accuracy.md, and one more for the reference's own rounding.
_ULPS = {"float16": 2, "float32": 8, "float64": 8}
_ORDINARY = (0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 0.1, -7.25, 20.0, -90.0, 1000.0)

# These spell the same for a `Scalar` and for an array.
_SHARED: dict[str, Operation] = {
    "sum": operator.add,
    "difference": operator.sub,
    "product": operator.mul,
    "less": operator.lt,
    "negation": lambda x, _: -x,
    "magnitude": lambda x, _: abs(x),
}
_SHARED_BY_INTEGERS: dict[str, Operation] = {
    "quotient": lambda x, y: x // (y & 62 | 1),
    "remainder": lambda x, y: x % (y & 62 | 1),
    "left shift": lambda x, y: x << (y & 7),
    "right shift": lambda x, y: x >> (y & 7),
}
# By their names in the `math` dialect.
_EXACT_FUNCTIONS = {"floor": np.floor, "roundeven": np.rint}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf),
}


def cases(target: Target) -> Iterator[Case]:
    for name in ("int8", "int16", "int32", "int64"):
        yield Case(name, _pairs(_integer_edges(name)), list(_integer_results()))
    # Without this capability, a driver may assume that no number is NaN, infinite or -0.
    is_strict = "SignedZeroInfNanPreserve" in target.capabilities
    for name in _ULPS:
        # Emulated f64 is made of integer arithmetic, and takes drivers long to build.
        if name != "float64" or "Float64" in target.capabilities:
            results = list(_float_results(name, is_strict))
            if is_strict:
                yield Case(name, _pairs(_float_edges(name)), results)
            else:
                yield Case(name, _pairs(np.array([0.1, 0.5, 1, 2.5, 3], name)), results)


def _pairs(values: NDArray[Any]) -> list[NDArray[Any]]:
    return [grid.ravel() for grid in np.meshgrid(values, values, indexing="ij")]


def _integer_edges(name: str) -> NDArray[Any]:
    least, most = np.iinfo(name).min, np.iinfo(name).max
    half_width = 1 << np.iinfo(name).bits // 2
    values = [0, 1, -1, 2, -7, 100, half_width - 1, half_width, most // 3, least + 1, least, most]
    return np.array(values, name)


def _float_edges(name: str) -> NDArray[Any]:
    """No subnormals, which a device may take for zero."""
    info = np.finfo(name)
    special = [-0.0, math.inf, -math.inf, math.nan, info.max, -4 * info.tiny, 1 + info.eps]
    return np.array([*_ORDINARY, *special], name)


def _result(label: str, body: Operation, reference: Operation, **bounds: Any) -> Expectation:
    return Expectation(label, partial(tensors.elementwise, body), reference, **bounds)


def _integer_results() -> Iterator[Expectation]:
    for label, operation in (_SHARED | _SHARED_BY_INTEGERS).items():
        yield _result(label, operation, operation)
    yield _result("maximum", tensors.maximum, np.maximum)
    yield _result("conversion to f32", lambda x, _: x.to(F32), lambda x, _: x.astype(np.float32))


def _float_results(name: str, is_strict: bool) -> Iterator[Expectation]:
    info = np.finfo(name)
    # A subnormal result may become zero.
    exact = {"absolute": float(info.tiny), "signs_zero": is_strict}
    approximate = exact | {"relative": _ULPS[name] * float(info.eps)}
    for label, operation in _SHARED.items():
        yield _result(label, operation, operation, **exact)
    yield _result("maximum", tensors.maximum, np.maximum, absolute=float(info.tiny))
    yield _result("remainder", partial(tensors.binary, "fmod"), np.fmod, **exact)
    yield _result("quotient", operator.truediv, operator.truediv, **approximate)
    yield _result("power", operator.pow, lambda x, y: np.float64(x) ** np.float64(y), **approximate)
    yield _result("conversion to f16", lambda x, _: x.to(F16), lambda x, _: x, absolute=2.0**-14)
    yield _result(
        "conversion to i32",
        lambda x, _: tensors.select(abs(x) < 2000, x, 0).to(I32),
        lambda x, _: np.where(abs(x) < 2000, x, 0).astype(np.int32),
    )
    for functions, bounds in ((_EXACT_FUNCTIONS, exact), (_FUNCTIONS, approximate)):
        for label, function in functions.items():
            yield _result(label, partial(_call, label), partial(_call_in_f64, function), **bounds)


def _call(name: str, value: Scalar, _: Scalar) -> Scalar:
    return tensors.function(name, value)


def _call_in_f64(function: Callable[[Any], Any], values: NDArray[Any], _: object) -> Any:
    return function(values.astype(np.float64))
