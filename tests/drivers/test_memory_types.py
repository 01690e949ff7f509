"""Which memory serves what, on the memory types that real drivers report."""

import copy

import numpy as np
import pytest

from spirvana.errors import DeviceError
from spirvana.runtime.devices.arrays import download_all
from spirvana.runtime.devices.device import Device
from spirvana.runtime.program import Program
from spirvana.runtime.vulkan import staging
from spirvana.runtime.vulkan.backend import VulkanBackend
from spirvana.runtime.vulkan.memory import Place, choose_type, rank_types
from support import plans

RENOIR = [1, 1, 6, 7, 7, 14, 14, 193, 198, 199, 206]
IRIS_XE = [1, 7, 15, 33, 1, 7, 15]
MIB = 1 << 20


def backend_as(gpu, kind):
    adapter = copy.copy(gpu.engine.backend.queue.adapter)
    adapter.kind = kind
    return VulkanBackend(adapter)


@pytest.mark.parametrize(("flags", "best"), [(RENOIR, 7), (IRIS_XE, 15)])
def test_an_integrated_gpu_gets_memory_that_the_host_can_reach(flags, best):
    assert flags[choose_type(flags, -1, Place.DEVICE, unified=True)] == best
    assert flags[choose_type(flags, -1, Place.DEVICE)] == 1


def test_only_an_integrated_gpu_may_use_the_systems_memory():
    assert {RENOIR[each] for each in rank_types(RENOIR, -1, Place.DEVICE)} == {1, 7}
    assert {RENOIR[each] for each in rank_types(RENOIR, -1, Place.DEVICE, True)} == {1, 6, 7, 14}


def test_buffers_have_addresses(gpu):
    backend = gpu.engine.backend
    arrays = [gpu.upload(np.zeros(100, np.uint32)) for _ in range(2)]
    first, second = (backend.allocator.address(each.lease.memory) for each in arrays)
    assert first and abs(first - second) >= 400


def test_a_driver_without_memory():
    with pytest.raises(DeviceError, match="no memory for the device"):
        choose_type([], -1, Place.DEVICE)


def test_a_full_heap_gives_way_to_the_next(gpu):
    backend = backend_as(gpu, "integrated GPU")
    allocator = backend.allocator
    # The best type gets a small heap of its own, as an integrated GPU's reserved memory is.
    best = choose_type(allocator._flags, -1, Place.DEVICE, unified=True)
    if len(allocator._flags) > 1:
        pytest.skip("this device has several memory types")
    allocator._flags.append(allocator._flags[best] & ~1)
    allocator._heaps.append(1)
    allocator.heap_sizes = [allocator.heap_usage[0] + 50 * MIB, 100 * MIB]
    allocator.heap_usage.append(0)
    allocator._types = lambda allowed, place, types=allocator._types: types(-1, place)
    allocate = backend.queue.api.vkAllocateMemory

    def from_the_only_type(device, info, *others):
        info.memoryTypeIndex = best
        return allocate(device, info, *others)

    from_the_only_type.argtypes = allocate.argtypes
    backend.queue.api.vkAllocateMemory = from_the_only_type
    heaps = [backend.allocate(40 * MIB).allocation.heap for _ in range(3)]
    assert heaps == [0, 1, 1]
    with pytest.raises(DeviceError, match="out of device memory"):
        backend.allocate(40 * MIB)


@pytest.mark.parametrize(("kind", "is_staged"), [("discrete GPU", True), ("CPU", False)])
def test_only_separate_memory_is_staged(gpu, kind, is_staged):
    if gpu.engine.backend.queue.adapter.kind != "CPU":
        pytest.skip("a real GPU cannot pose as the other kind")
    backend = backend_as(gpu, kind)
    device = Device(backend)
    data = np.arange(staging.CHUNK_SIZE * 10 // 4 + 3, dtype=np.uint32)
    assert np.array_equal(np.asarray(device.upload(data)), data)
    assert (backend.queue.submitted > 0) == is_staged
    # An upload into memory that earlier work still reads must queue behind that work.
    program, x = Program(plans.chain_plan(1), device), np.arange(100, dtype=np.float32)
    results = [program(device.upload(x + step)) for step in range(20)]
    for step, result in enumerate(results):
        assert np.array_equal(np.asarray(result), 2 * (x + step))


def test_a_discrete_card_takes_and_gives_a_token_without_a_copy(gpu):
    assert RENOIR[choose_type(RENOIR, -1, Place.BOTH)] == 7
    if gpu.engine.backend.queue.adapter.kind != "CPU":
        pytest.skip("a real GPU may have no such memory")
    backend = backend_as(gpu, "discrete GPU")
    device, token = Device(backend), np.array([[7]])
    assert np.array_equal(np.asarray(device.upload(token)), token)
    assert backend.queue.submitted == 0

    allocator = backend.allocator
    allocator.heap_sizes = allocator.heap_usage[:]  # Now only blocks that exist have room.
    allocator._allocations[Place.DEVICE], allocator._allocations[Place.BOTH] = (
        allocator._allocations[Place.BOTH],
        [],
    )
    assert backend.allocate(8).place is Place.DEVICE


def test_many_reads_share_the_staging_chunks(gpu):
    if gpu.engine.backend.queue.adapter.kind != "CPU":
        pytest.skip("a real GPU cannot pose as the other kind")
    backend = backend_as(gpu, "discrete GPU")
    device, random = Device(backend), np.random.default_rng(0)
    sizes = [0, 1, 65, *[1001] * 40, staging.CHUNK_SIZE * 9 + 3, 7]
    hosts = [random.integers(256, size=size, dtype=np.uint8) for size in sizes]
    arrays = list(map(device.upload, hosts))
    device.synchronize()
    before = backend.queue.submitted
    found = download_all([*arrays, arrays[3][5:]])
    assert backend.queue.submitted - before <= 11
    assert all(map(np.array_equal, found, [*hosts, hosts[3][5:]]))
