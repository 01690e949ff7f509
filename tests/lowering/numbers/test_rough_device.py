"""The documented bounds hold on a device that errs as much as Vulkan allows, and fuses Fma.

lavapipe and the simulator divide and take roots exactly, which GPUs do not.
"""

import numpy as np
import pytest

import spirvana
from spirvana.runtime.sim import arithmetic, glsl, numerics
from support.elementwise import Case, Runner, cross
from support.number_cases import approximate_cases
from support.number_reference import F16, F32, WIDE


def roughly(function, ulp):
    rng = np.random.default_rng(0)

    def compute(*operands):
        exact = function(*(np.asarray(each, float) for each in operands))
        error = (ulp(*operands) - 0.5) * F32.ulp(exact) * rng.choice([-1, 1], np.shape(exact))
        is_ordinary = (abs(exact) > 2.0**-126) & (abs(exact) < 2.0**127)
        return np.where(is_ordinary, exact + error, exact).astype(np.float32)[()]

    return compute


@pytest.fixture(params=["h100", "vulkan1.3"])
def rough(monkeypatch, request):
    """Only the first target is known to be a GPU, and so divides without OpFDiv."""

    def divide(a, b):
        return np.where(abs(b) > 2.0**126, a * 0 / b, a / b)

    changes = [
        (arithmetic.HANDLERS["OpFDiv"], roughly(divide, lambda a, b: 2.5)),
        (glsl.HANDLERS["Sqrt"], roughly(np.sqrt, lambda x: 4.5)),
        (glsl.HANDLERS["InverseSqrt"], roughly(lambda x: 1 / np.sqrt(x), lambda x: 2)),
        (glsl.HANDLERS["Exp"], roughly(np.exp, lambda x: 3 + 2 * abs(x))),
        (glsl.HANDLERS["Exp2"], roughly(np.exp2, lambda x: 3 + 2 * abs(x))),
        (glsl.HANDLERS["Fma"], numerics.fused_multiply_add),
    ]
    for rule, compute in changes:
        monkeypatch.setitem(vars(rule), "compute", compute)
    return Runner(spirvana.device("sim:h100"), request.param)


@pytest.mark.parametrize("type", [F16, F32], ids=str)
def test_bounds(rough, type):
    rough.check(list(approximate_cases(type)))


def test_exact_quotients_and_roots_are_restored(rough):
    a, b = cross(np.arange(1, 60, dtype=WIDE), np.arange(3, 60, 2, dtype=WIDE))
    rough.check([
        Case("arith.divf {a}, {b} : {A}", [(F32, a * b), (F32, b)], [F32], np.divide),
        Case("math.sqrt {a} : {A}", [(F32, a * a * b * b)], [F32], np.sqrt),
    ])  # fmt: skip


def test_a_gpus_quotients_are_close_where_fma_rounds_twice(gpu):
    """A program that was saved for a GPU may run on lavapipe."""
    target = gpu.target.replace(subgroup_size=32)
    names = ("divf", "sqrt", "tanh")
    cases = [case for case in approximate_cases(F32) if case.text.split()[0].endswith(names)]
    Runner(gpu, target).check(cases)


def test_a_gpus_quotients_are_nearly_always_the_nearest(rough):
    rng = np.random.default_rng(0)
    a, b = (F32.round(rng.normal(size=20_000) * 10) for _ in range(2))
    tiny = F32.round([0, 1e-45, -1e-40, 3e-39, 1e-30])
    a, b = (np.concatenate(pair) for pair in zip((a, b), cross(tiny, tiny[1:]), strict=True))
    case = Case("arith.divf {a}, {b} : {A}", [(F32, a), (F32, b)], [F32], np.divide)
    [(_, [quotients])] = Runner(rough.device).evaluate([case])
    assert np.isfinite(quotients).all()
    assert (quotients != F32.round(a / b)).sum() <= 2
