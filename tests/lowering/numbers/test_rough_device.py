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


@pytest.fixture
def rough(monkeypatch):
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
    return Runner(spirvana.device("sim:h100"))


@pytest.mark.parametrize("type", [F16, F32], ids=str)
def test_bounds(rough, type):
    rough.check(list(approximate_cases(type)))


def test_exact_quotients_and_roots_are_restored(rough):
    a, b = cross(np.arange(1, 60, dtype=WIDE), np.arange(3, 60, 2, dtype=WIDE))
    rough.check([
        Case("arith.divf {a}, {b} : {A}", [(F32, a * b), (F32, b)], [F32], np.divide),
        Case("math.sqrt {a} : {A}", [(F32, a * a * b * b)], [F32], np.sqrt),
    ])  # fmt: skip
