"""Comparison with the simulator, and timing."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana.errors import ExecutionError
from spirvana.plan import Alloc, Plan, PrintBuffer, SourceLine
from spirvana.runtime.backend import Dispatch
from spirvana.runtime.devices.device import Device
from spirvana.runtime.inspection.compare import compare
from spirvana.runtime.inspection.observer import Observer
from spirvana.runtime.inspection.timing import time_kernels
from spirvana.runtime.program import Program
from support import plans

X = np.arange(1, 101, dtype=np.float32)


class Miscomputing(Observer):
    """A driver that gets one kernel's scale wrong."""

    def __init__(self, inner, scale):
        super().__init__(inner)
        self.scale = np.float32(scale).tobytes()

    def submit(self, recording):
        self.run_inner([self.spoil(command) for command in recording])

    def spoil(self, command):
        if isinstance(command, Dispatch) and command.kernel.name != "first":
            return command._replace(push_constants=command.push_constants[:4] + self.scale)
        return command


def three_kernels():
    plan = plans.chain_plan(3)
    sources = (SourceLine("model.mlir", 7),)
    kernels = tuple(
        replace(plans.axpy(), name=n, sources=sources) for n in ("first", "second", "third")
    )
    steps = [
        replace(step, kernel=at // 2) if at % 2 else step for at, step in enumerate(plan.steps)
    ]
    return replace(plan, kernels=kernels, steps=tuple(steps))


def test_the_first_kernel_that_differs_is_named(gpu):
    program = Program(three_kernels(), Device(Miscomputing(gpu.engine.backend, 1.5)))
    expected = r"kernel 'second' \(model.mlir:7\) differs in 100 of 100 .* element 0 is 4.0 on .* and 3.0 on"
    with pytest.raises(ExecutionError, match=expected):
        compare(program, [X])


def test_rounding_does_not_add_up(gpu):
    program = Program(plans.chain_plan(10), Device(Miscomputing(gpu.engine.backend, 1.00008)))
    assert compare(program, [gpu.upload(X)]) == 10


def test_comparing_has_no_side_effects_and_skips_what_is_undefined(gpu, capsys):
    steps = (
        Alloc("wide", "f32", (300,)),
        plans.launch_axpy(1.0, "x", "x", "wide"),
        plans.launch_axpy(1.0, "x", "wide", "x"),
        PrintBuffer("x"),
    )
    x = X.copy()
    assert (
        compare(
            Program(Plan("f", (plans.vector("x", "memref"),), (), (plans.axpy(),), steps), gpu), [x]
        )
        == 2
    )
    assert_array_equal(x, X)
    assert not capsys.readouterr().out


def test_the_simulators_checks_apply(gpu):
    with pytest.raises(ExecutionError, match="out of bounds"):
        compare(Program(plans.axpy_plan(), gpu), [1.0, X, X[:10]])


def test_each_kernel_gets_its_time_and_traffic(device):
    times = time_kernels(Program(three_kernels(), device), [X], repeat=3)
    assert [(t.kernel.name, t.launches, t.bytes) for t in times] == [
        (n, 1, 1200) for n in ("first", "second", "third")
    ]
    assert all(0 < each.seconds < 5 for each in times)
