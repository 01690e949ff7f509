"""Views of device arrays, their export, and whose fault a failed assertion is."""

from contextlib import suppress
from dataclasses import replace
from unittest.mock import Mock

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana.errors import ExecutionError, InvalidError
from spirvana.plan import Alloc, Launch, Plan
from spirvana.runtime.devices.collector import collector
from spirvana.runtime.devices.device import Device
from spirvana.runtime.devices.host_arrays import as_array
from spirvana.runtime.program import Program
from spirvana.runtime.sim import Simulator
from spirvana.target import PROFILES
from support import plans
from support.oracles import spirv_val

X = np.arange(24, dtype=np.float32)


def add_into(device):
    """b += a"""
    parameters = (plans.vector("a", "memref"), plans.vector("b", "memref"))
    return Program(
        Plan("f", parameters, (), (plans.axpy(),), (plans.launch_axpy(1.0, "a", "b", "b"),)), device
    )


@pytest.mark.parametrize(
    "rows", [0, -1, np.int64(2), slice(None), slice(1, 3), slice(-2, 99), slice(3, 1)]
)
def test_reshape_and_rows_are_as_in_numpy(device, rows):
    array = device.upload(X).reshape(-1, 2, 3)
    assert_array_equal(np.asarray(array[rows]), X.reshape(4, 2, 3)[rows], strict=True)
    assert_array_equal(
        np.asarray(array[1:][rows].reshape((-1,))[1:]), X.reshape(4, 2, 3)[1:][rows].ravel()[1:]
    )


def test_bad_views():
    array = Program(plans.axpy_plan(), "sim").device.upload(X)
    for shape in ((5, -1), (25,), (-1, -1), (2.5,)):
        with pytest.raises(InvalidError, match="cannot reshape"):
            array.reshape(shape)
    for rows in (slice(None, None, 2), (0, 1), [1], True):
        with pytest.raises(InvalidError, match="an integer, or a slice of step 1"):
            array[rows]
    with pytest.raises(IndexError):
        array[24]
    assert len(list(array.reshape(3, 8))) == len(array[:3]) == 3


@pytest.mark.parametrize("rows", [slice(0, 8), slice(0, 3), slice(5, 12), slice(4, 4)])
def test_a_slice_is_a_view_that_calls_read_and_update(device, rows):
    array, expected = device.upload(X), X.copy()
    assert_array_equal(
        np.asarray(Program(plans.chain_plan(1), device)(array[rows])), 2 * X[rows], strict=True
    )
    program = add_into(device)
    program(X[rows], array[rows])
    program(array[rows], array[rows])
    expected[rows] *= 4
    assert_array_equal(np.asarray(array), expected)


def test_slices_of_one_array_may_not_overlap_in_part(device):
    array, program = device.upload(X), add_into(device)
    program(array[:12], array[12:])
    assert_array_equal(np.asarray(array[12:]), X[:12] + X[12:])
    with pytest.raises(InvalidError, match="overlap in part"):
        program(array[:12], array[11:23])


def test_dlpack_exports_a_copy_on_the_host(device):
    class OnlyDlpack:
        def __init__(self, array):
            self.__dlpack__ = array.__dlpack__

    assert_array_equal(np.from_dlpack(device.upload(X)[3:]), X[3:], strict=True)
    halves = X.astype(ml_dtypes.bfloat16)
    assert_array_equal(as_array(OnlyDlpack(device.upload(halves)), ""), halves, strict=True)
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(device.upload(X), copy=False)


def test_an_assertion_fails_only_its_own_call_and_what_uses_that(device):
    checked = Program(plans.checked_plan(), device)
    copy = Program(plans.identity_plan("f32", 1), device)
    before, bad, after = (checked(device.upload(x)) for x in (X, -X, X))
    derived = copy(copy(bad)[1:])
    assert_array_equal(checked(X), X)
    assert_array_equal([np.asarray(before), np.asarray(copy(after))], [X, X])
    with pytest.raises(ExecutionError, match="negative"):
        device.synchronize()
    for spoilt in (bad, derived, copy(bad)):
        with pytest.raises(ExecutionError, match="negative"):
            np.asarray(spoilt)
    device.synchronize()


@pytest.mark.parametrize("wait", [np.asarray, lambda result: result], ids=["waiting", "burst"])
def test_assertions_take_no_command_buffer_of_their_own(gpu, wait):
    program, good = Program(plans.checked_plan(), gpu), gpu.upload(X)
    queue = gpu.engine.backend.queue
    np.asarray(program(good))
    before = queue.submitted
    results = [wait(program(good)) for _ in range(20)]
    assert queue.submitted - before == 20
    assert_array_equal([np.asarray(result) for result in results], [X] * 20)


def test_the_first_failure_is_told_among_more_kernels_than_one_collector_binds():
    device = Device(Simulator(target=replace(PROFILES["h100"], max_storage_buffers=4)))
    kernels = tuple(plans.checked_copy().replace(name=f"k{number}") for number in range(8))
    parameters = tuple(plans.vector(f"a{number}") for number in range(8))
    launches = [Launch(number, (len(X), 1, 1), (f"a{number}", "out")) for number in range(8)]
    steps = (Alloc("out", "f32", (len(X),)), *launches)
    program = Program(Plan("f", parameters, (plans.vector_result("out"),), kernels, steps), device)
    good, bad = device.upload(X), device.upload(-X)
    results = [program(*[good] * count, *[bad] * (8 - count)) for count in range(9)]
    assert_array_equal(np.asarray(results.pop()), X)
    for number, result in enumerate(results):
        with pytest.raises(ExecutionError, match=f"kernel 'k{number}'"):
            np.asarray(result)


@pytest.mark.parametrize("place", ["execution.trace.Trace.replay", "devices.assertions.Verdict"])
def test_no_call_is_blamed_for_one_that_was_interrupted(device, monkeypatch, place):
    """Before its work is enqueued, and after."""
    program, good, bad = Program(plans.checked_plan(), device), device.upload(X), device.upload(-X)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"spirvana.runtime.{place}", Mock(side_effect=KeyboardInterrupt))
        program(bad)
    before, failed, after = program(good), program(bad), program(good)
    assert_array_equal([np.asarray(before), np.asarray(after)], [X, X])
    with pytest.raises(ExecutionError, match="negative"):
        np.asarray(failed)
    with suppress(ExecutionError):  # That of the interrupted call, if it ran.
        device.synchronize()


def test_the_collector_is_valid_spirv():
    spirv_val(collector(range(2, 5), 2048).spirv, "vulkan1.0")


def test_more_calls_than_the_log_of_assertions_holds(gpu, monkeypatch):
    monkeypatch.setattr("spirvana.runtime.devices.assertions.LOG_ROWS", 20)
    program, good, bad = Program(plans.checked_plan(), gpu), gpu.upload(X), gpu.upload(-X)
    results = [program(bad if number % 5 == 3 else good) for number in range(97)]
    for number, result in enumerate(results):
        if number % 5 == 3:
            with pytest.raises(ExecutionError, match="negative"):
                np.asarray(result)
        else:
            assert_array_equal(np.asarray(result), X)


def test_a_call_that_waits_for_its_turn_sees_the_failure_of_the_one_before(gpu, monkeypatch):
    parameters = (plans.vector("a"), plans.vector("b", "memref"))
    launch = Launch(0, (len(X), 1, 1), ("a", "b"))
    write = Program(Plan("f", parameters, (), (plans.checked_copy(),), (launch,)), gpu)
    copy = Program(plans.identity_plan("f32", 1), gpu)
    shared, bad, lock = gpu.upload(X), gpu.upload(-X), gpu.engine.lock
    copy(shared)

    class Overtaken:
        """Lets the failing call in first, as when another thread wins the lock."""

        def __enter__(self):
            monkeypatch.undo()
            write(bad, shared)
            lock.acquire()

        def __exit__(self, *_):
            lock.release()

    monkeypatch.setattr(gpu.engine, "lock", Overtaken())
    result = copy(shared)
    with pytest.raises(ExecutionError, match="negative"):
        np.asarray(result)
