"""Reuse of traces, recordings and memory, and the ordering that makes it safe."""

import gc
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana.errors import ExecutionError
from spirvana.plan import Alloc, Copy, Fill, Plan, Query
from spirvana.runtime.devices.device import Device
from spirvana.runtime.program import Program
from spirvana.runtime.vulkan.recording import needs_barrier
from support import plans
from support.spies import Spy

X = np.arange(100, dtype=np.float32)


@pytest.fixture
def spy(gpu):
    return Spy(gpu.engine.backend)


def test_repeated_calls_are_one_submission_each_and_record_nothing(spy):
    device = Device(spy)
    program, x = Program(plans.chain_plan(20), device), device.upload(X)
    for _ in range(50):
        y = program(x)
    assert_array_equal(np.asarray(y), 21 * X)
    assert (spy.submitted, len(spy.recorded)) == (50, 2)
    # The argument, two results that take turns, and two intermediates for the whole chain.
    assert len(spy.memories) == 5


def pipeline_plan():
    """2**12 * x + y, in which only the first and the last kernel see an argument."""
    steps = [step for i in range(12) for step in plans.new_axpy(1.0, f"x{i}", f"x{i}", f"x{i + 1}")]
    steps += plans.new_axpy(1.0, "x12", "y", "out")
    parameters = (plans.vector("x0"), plans.vector("y"))
    return Plan("f", parameters, (plans.vector_result("out"),), (plans.axpy(),), tuple(steps))


def test_new_arrays_record_only_the_kernels_that_use_them(spy):
    device = Device(spy)
    program, y = Program(pipeline_plan(), device), device.upload(X)
    inputs = [device.upload(X + number) for number in range(30)]
    results = [program(x, y) for x in inputs]
    assert_array_equal(
        [np.asarray(each) for each in results], [4096 * (X + n) + X for n in range(30)]
    )
    assert [len(each) for each in spy.recorded] == [13] * 4 + [1, 11, 1] + [1, 1] * 25


def test_many_results_that_feed_the_next_call_are_soon_recorded_no_more(spy):
    device, names = Device(spy), [f"x{i}" for i in range(12)]
    steps = tuple(step for x in names for step in plans.new_axpy(-2.0, x, x, f"new {x}"))
    results = tuple(plans.vector_result(f"new {x}") for x in names)
    plan = Plan("f", tuple(map(plans.vector, names)), results, (plans.axpy(),), steps)
    program, arrays = Program(plan, device), [device.upload(X + i) for i in range(12)]
    for seed in range(30):
        old, arrays = list(arrays), program(*arrays)
        while old:  # A framework frees its tensors in any order.
            old.pop(random.Random(seed).randrange(len(old)))
    assert_array_equal([np.asarray(each) for each in arrays], [X + i for i in range(12)])
    assert len(spy.recorded) <= 4


def test_any_pattern_of_arrays_gets_the_right_ones(device):
    program, rng = Program(pipeline_plan(), device), random.Random(0)
    arrays = [device.upload(X + number) for number in range(8)]
    calls = [(rng.randrange(1, 8), rng.randrange(8) if count > 15 else 0) for count in range(40)]
    for a, b in calls:
        assert_array_equal(np.asarray(program(arrays[a], arrays[b])), 4096 * (X + a) + X + b)


def test_independent_kernels_share_barriers(spy):
    branches = [
        step
        for b in "abc"
        for step in (*plans.new_axpy(1.0, "x", "x", b), *plans.new_axpy(1.0, b, "x", b * 2))
    ]
    results = tuple(plans.vector_result(b * 2) for b in "abc")
    plan = Plan("f", (plans.vector("x"),), results, (plans.axpy(),), tuple(branches))
    assert_array_equal(Program(plan, Device(spy))(X), [3 * X] * 3)
    assert needs_barrier(spy.recorded[0]) == [False, False, False, True, False, False]


@pytest.mark.parametrize("seed", range(15))
def test_random_graphs_keep_their_order(device, seed):
    choose = random.Random(seed).choice
    values, steps = {"x": X}, []
    for number in range(25):
        a, b = choose(list(values)), choose(list(values))
        out = choose([f"t{number}", f"t{number}", *list(values)[1:][-2:]])
        if out not in values:
            steps.append(Alloc(out, "f32", (Query("x"),)))
        step, values[out] = choose(
            [
                (plans.launch_axpy(-1.0, a, b, out), values[b] - values[a]),
                (plans.launch_axpy(1.0, a, b, out), values[b] + values[a]),
                (Copy(a, out), values[a]),
                (Fill(out, float(number)), np.full_like(X, number)),
            ]
        )
        steps.append(step)
    names = list(values)[-3:]
    results = tuple(map(plans.vector_result, names))
    program = Program(
        Plan("f", (plans.vector("x"),), results, (plans.axpy(),), tuple(steps)), device
    )
    assert_array_equal(program(X), [values[name] for name in names])


def test_calls_that_feed_each_other_need_no_wait(gpu):
    program = Program(plans.axpy_plan(), gpu)
    x = total = gpu.upload(X)
    kept = []
    for count in range(300):
        total = program(1.0, x, total)
        if count % 100 == 0:
            kept.append(total)
            gpu.upload(-X)
    assert_array_equal(
        [np.asarray(each) for each in [*kept, total]], np.outer([2, 102, 202, 301], X)
    )


def test_caches_are_bounded_and_go_with_their_program(spy, monkeypatch):
    monkeypatch.setattr("spirvana.runtime.calling.runner._MAX_TRACES", 10)
    monkeypatch.setattr("spirvana.runtime.calling.families._COMMANDS_BEFORE_GENERALIZING", 100)
    device = Device(spy)
    program, x = Program(plans.axpy_plan(), device), device.upload(X)
    for scale in range(50):
        program(scale, x, x)
    assert len(spy.recorded) - spy.released <= 12
    assert len(spy.memories) == 2
    del program
    gc.collect()
    device.synchronize()
    assert spy.released == len(spy.recorded)


def test_threads_share_a_program(device):
    program = Program(plans.chain_plan(3), device)

    def work(number):
        x = X[: 10 + number % 3] + number
        for place in (np.copy, device.upload) * 3:
            assert_array_equal(np.asarray(program(place(x))), 4 * x)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as threads:
            list(threads.map(work, range(12)))
    finally:
        sys.setswitchinterval(interval)


def test_an_assertion_reaches_the_thread_at_fault(gpu):
    program = Program(plans.checked_plan(), gpu)
    program(gpu.upload(-X))
    with ThreadPoolExecutor(1) as threads:
        assert_array_equal(threads.submit(program, X).result(), X)
    with pytest.raises(ExecutionError, match="negative"):
        gpu.synchronize()
