"""Faults at run time: each is a clear error, and the device stays usable where it can."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana.errors import DeviceError, ExecutionError, InvalidError
from spirvana.plan import Alloc, Fill, Plan
from spirvana.runtime import discovery
from spirvana.runtime.devices.device import Device
from spirvana.runtime.program import Program
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.backend import VulkanBackend
from spirvana.runtime.vulkan.loader import check
from support import plans

X = np.arange(100, dtype=np.float32)
MIB = 1 << 20


@pytest.fixture
def own_backend(gpu):
    return VulkanBackend(gpu.engine.backend.queue.adapter)


def test_a_failed_assertion_gives_its_message(device):
    program = Program(plans.checked_plan(), device)
    for bad, message in ((-X, "negative"), (2 * X, "too large")):
        with pytest.raises(ExecutionError, match=f"assertion failed in kernel 'copy': {message}"):
            program(bad)
        assert_array_equal(program(X), X)


@pytest.mark.parametrize("wait", [np.asarray, lambda array: array.device.synchronize()])
def test_an_enqueued_assertion_fails_at_the_next_wait(device, wait):
    program = Program(plans.checked_plan(), device)
    result = program(device.upload(-X))
    with pytest.raises(ExecutionError, match="negative"):
        wait(result)
    device.synchronize()
    assert_array_equal(np.asarray(program(device.upload(X))), X)
    with pytest.raises(ExecutionError, match=r"comes from a call that failed.*negative"):
        np.asarray(result)


def test_an_assertion_outranks_the_faults_that_follow_from_it(device):
    plan = plans.checked_plan()
    first = replace(plan.steps[1], kernel=1)
    steps = (plan.steps[0], first, plans.launch_axpy(1.0, "out", "out", "out"))
    program = Program(replace(plan, kernels=(plans.axpy(), *plan.kernels), steps=steps), device)
    with pytest.raises(ExecutionError, match="negative"):
        program(-X)
    assert_array_equal(program(X), 2 * X)


def test_a_buffer_past_the_limit(device):
    count = device.target.max_allocation_size // 4 + 1
    huge = Plan("f", steps=(Alloc("a", "f32", (count,)), Fill("a", 0.0)))
    program = Program(plans.chain_plan(1), device)
    zeros = np.broadcast_to(np.float32(0), count)
    for fault in (Program(huge, device), lambda: program(zeros), lambda: device.upload(zeros)):
        with pytest.raises(DeviceError, match="maxMemoryAllocationSize"):
            fault()
    assert_array_equal(program(X), 2 * X)


def test_out_of_memory(own_backend):
    allocator, device = own_backend.allocator, Device(own_backend)
    heap = allocator.device_heap
    allocator.heap_sizes[heap] = allocator.heap_usage[heap] + 10 * MIB
    chunk = np.ones(MIB, np.float32)
    held = [device.upload(chunk), device.upload(chunk)]
    program = Program(plans.chain_plan(2), device)
    for fault in (lambda: device.upload(chunk), lambda: program(held[0])):
        with pytest.raises(DeviceError, match="out of device memory"):
            fault()
    assert_array_equal(np.asarray(held[1]), chunk)
    held.clear()
    # Idle memory of other sizes, and intermediates that traces keep, are given up when needed.
    assert_array_equal(program(chunk[: 3 * MIB // 4]), 3)
    assert_array_equal(np.asarray(device.upload(np.ones(9 * MIB, np.uint8))), 1)


def test_a_lost_device(own_backend):
    device = Device(own_backend)
    program, x = Program(plans.chain_plan(1), device), device.upload(X)
    device.synchronize()
    own_backend.queue.api.vkQueueSubmit = lambda *_: check("vkQueueSubmit", vk.VK_ERROR_DEVICE_LOST)
    for fault in (lambda: program(x), device.synchronize):
        with pytest.raises(DeviceError, match=r"device was lost .*VK_ERROR_DEVICE_LOST"):
            fault()


def test_choosing_a_device(gpu):
    assert discovery.device() is discovery.device(gpu) is gpu
    assert discovery.device("0") is discovery.device(0)
    assert discovery.device("sim:h100").target.name == "h100"
    assert [each.selector for each in discovery.available()][::-1][0] == "sim"
    for number in (99, -1):
        with pytest.raises(DeviceError, match=f"no Vulkan device {number}; there are: 0"):
            discovery.device(number)
    for wrong in ("cuda", 1.5, True, [], "sim:nothing"):
        with pytest.raises(InvalidError, match="unknown"):
            discovery.device(wrong)
