"""The special functions, judged by mpmath."""

import mpmath
import numpy as np
import pytest

import spirvana
from spirvana.frontends import tensors
from spirvana.frontends.tensors import special

WIDE = [
    1e-30,
    1e-3,
    0.4,
    0.6,
    0.999,
    1.001,
    1.7,
    2.001,
    3.3,
    5.9,
    6.1,
    8.9,
    9.1,
    18.9,
    19.1,
    250.5,
    1e9,
]
SIGNED = [*WIDE, -1e-20, -0.3, -1.5, -7.25, -30.6]
FUNCTIONS = {
    "lgamma": (special.lgamma, lambda x: mpmath.re(mpmath.loggamma(x)), SIGNED),
    "digamma": (special.digamma, mpmath.digamma, SIGNED),
    "trigamma": (
        lambda x: special.polygamma(x.like(1), x),
        lambda x: mpmath.polygamma(1, x),
        [*WIDE[1:], -0.3, -30.6],
    ),
    "zeta": (
        lambda x: special.zeta(x + 1, x.like(1.5)),
        lambda x: mpmath.zeta(x + 1, 1.5),
        [0.25, 1, 4.5, 30],
    ),
    "erf_inv": (
        special.erf_inv,
        mpmath.erfinv,
        [1e-30, -1e-4, 0.09, 0.11, 0.49, -0.51, 0.99, 1 - 2**-24],
    ),
    "i0e": (
        lambda x: special.scaled_bessel(0, x),
        lambda x: mpmath.besseli(0, x) / mpmath.exp(abs(x)),
        SIGNED,
    ),
    "i1e": (
        lambda x: special.scaled_bessel(1, x),
        lambda x: mpmath.besseli(1, x) / mpmath.exp(abs(x)),
        SIGNED,
    ),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_accuracy(gpu, name, dtype):
    ours, theirs, points = FUNCTIONS[name]
    x, builder = np.array(points, dtype), tensors.TensorBuilder()
    result = tensors.elementwise(ours, builder.argument(x.shape, tensors.element_of(x.dtype)))
    found = spirvana.compile(builder.finish([result]), device=gpu)(x)
    with mpmath.workdps(60):
        wanted = [float(mpmath.re(theirs(mpmath.mpf(point)))) for point in x.tolist()]
    # Digamma's series keeps only its absolute accuracy near its zeros.
    error = 16 * np.finfo(dtype).eps
    np.testing.assert_allclose(found, wanted, error, error if name == "digamma" else 0)
