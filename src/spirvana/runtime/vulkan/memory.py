"""Buffers and the device memory behind them.

Small buffers share allocations, since a driver may allow as few as 4096. Where the device and the
host share their memory, the device's buffers are mapped too, which saves a copy each way. So are
the smallest ones on a discrete card, such as a token or a step's scalars, if it lets the host in.
"""

import ctypes
import itertools
from bisect import bisect
from contextlib import suppress
from enum import Enum

import numpy as np

from spirvana.errors import DeviceError
from spirvana.runtime.backend import Bytes, OutOfMemoryError
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.loader import chain, made
from spirvana.runtime.vulkan.queue import Queue

_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)
_LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_MAPPED = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_CACHED = vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
# Types with any other flag are for images, or need a feature that is not switched on.
_PLAIN = _LOCAL | _MAPPED | _CACHED
# The widest transaction of a GPU's memory system.
_ALIGNMENT = 256


class Place(Enum):
    """What memory is for: the device's work, or the host's reading and writing."""

    DEVICE = "device"
    HOST = "host"
    BOTH = "device and the host"  # A discrete card's own memory, which the host reaches by the bus.


_SHARED_SIZES = {Place.DEVICE: 128 << 20, Place.HOST: 1 << 20, Place.BOTH: 1 << 20}
_LARGEST_FOR_BOTH = 4096
# Each read across the bus takes a microsecond, and brings only a few words.
_LARGEST_READ_UNCACHED = 256


def rank_types(flags: list[int], allowed: int, place: Place, unified: bool = False) -> list[int]:
    """The allowed memory types that can serve a place, the best first.

    A discrete card's own memory has no substitute: work on the host's is many times slower. With
    `unified` memory, a heap that is not called device-local is the same chips, and will do.
    """
    if place is Place.HOST:
        needed, wished = _MAPPED, _MAPPED | _CACHED
    elif place is Place.BOTH:
        needed = wished = _LOCAL | _MAPPED
    else:
        needed, wished = (0, _LOCAL | _MAPPED | _CACHED) if unified else (_LOCAL, _LOCAL)

    def distance(index: int) -> tuple[int, int]:
        missed = flags[index] ^ wished
        return missed & wished & _LOCAL, missed.bit_count()

    fitting = [
        index
        for index, each in enumerate(flags)
        if allowed >> index & 1 and not needed & ~each and not each & ~_PLAIN
    ]
    return sorted(fitting, key=distance)


def choose_type(flags: list[int], allowed: int, place: Place, unified: bool = False) -> int:
    """Vulkan promises a type for each place, but a driver that only compiles may have none."""
    for index in rank_types(flags, allowed, place, unified):
        return index
    raise DeviceError(f"the driver offers no memory for the {place.value}")


class Allocation:
    """One `VkDeviceMemory`, and the gaps in it as sorted (start, end) pairs."""

    def __init__(
        self, handle: int, size: int, heap: int, address: int | None, is_cached: bool = False
    ) -> None:
        self.handle = handle
        self.size = size
        self.heap = heap
        self.address = address
        self.is_cached = is_cached
        self.gaps = [(0, size)]

    def take(self, size: int, alignment: int) -> int | None:
        for index, (start, end) in enumerate(self.gaps):
            offset = (start + alignment - 1) & -alignment
            if offset + size <= end:
                rests = [(start, offset), (offset + size, end)]
                self.gaps[index : index + 1] = [(a, b) for a, b in rests if a < b]
                return offset
        return None

    def give_back(self, start: int, size: int) -> None:
        end = start + size
        first = last = bisect(self.gaps, (start, end))
        if last < len(self.gaps) and self.gaps[last][0] == end:
            end, last = self.gaps[last][1], last + 1
        if first and self.gaps[first - 1][1] == start:
            start, first = self.gaps[first - 1][0], first - 1
        self.gaps[first:last] = [(start, end)]


class Buffer:
    """A Vulkan buffer. `mapped` is its contents, if the host can reach them."""

    __slots__ = ("allocation", "handle", "mapped", "offset", "place", "size")

    def __init__(
        self, handle: int, place: Place, allocation: Allocation, offset: int, size: int
    ) -> None:
        self.handle = handle
        self.place = place
        self.allocation = allocation
        self.offset = offset
        self.size = size
        self.mapped: Bytes | None = None
        if allocation.address:
            data = (ctypes.c_uint8 * size).from_address(allocation.address + offset)
            self.mapped = np.frombuffer(memoryview(data), np.uint8)

    @property
    def is_read_in_place(self) -> bool:
        """Uncached memory is so slow to read that it pays to let the device copy it first."""
        if self.mapped is None:
            return False
        is_fast = self.allocation.is_cached or self.size <= _LARGEST_READ_UNCACHED
        return is_fast or self.place is Place.HOST


class Allocator:
    """Creates and destroys buffers."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        adapter = queue.adapter
        memory: vk.VkPhysicalDeviceMemoryProperties
        memory = made(adapter.api.vkGetPhysicalDeviceMemoryProperties, adapter.handle)
        types = memory.memoryTypes[: memory.memoryTypeCount]
        self._flags: list[int] = [each.propertyFlags for each in types]
        self._heaps: list[int] = [each.heapIndex for each in types]
        self._unified = adapter.kind in ("integrated GPU", "CPU")
        self._serves_both = not self._unified and bool(rank_types(self._flags, -1, Place.BOTH))
        self._has_addresses = "PhysicalStorageBufferAddresses" in adapter.target.capabilities
        self.heap_sizes = [heap.size for heap in memory.memoryHeaps[: memory.memoryHeapCount]]
        self.heap_usage = [0] * len(self.heap_sizes)
        self.device_heap = self._heaps[choose_type(self._flags, -1, Place.DEVICE, self._unified)]
        # Buffers of one usage all allow the same memory types, so any of a place's will do.
        self._allocations: dict[Place, list[Allocation]] = {place: [] for place in Place}

    @property
    def capacity(self) -> int:
        """The bytes of all heaps that may hold the device's buffers."""
        return sum(self.heap_sizes[self._heaps[each]] for each in self._types(-1, Place.DEVICE))

    def allocate(self, size: int, place: Place) -> Buffer:
        if place is Place.DEVICE and self._serves_both and size <= _LARGEST_FOR_BOTH:
            with suppress(DeviceError):  # The heap of such memory may be small, and others use it.
                return self._allocate(size, Place.BOTH)
        return self._allocate(size, place)

    def _allocate(self, size: int, place: Place) -> Buffer:
        api, device = self._queue.api, self._queue.device
        usage = _USAGE
        if self._has_addresses:
            usage |= vk.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
        info = vk.VkBufferCreateInfo(size=size, usage=usage)
        handle = self._queue.create(api.vkCreateBuffer, info)
        try:
            needs: vk.VkMemoryRequirements = made(api.vkGetBufferMemoryRequirements, device, handle)
            allocation, offset = self._find_room(needs, place)
            api.vkBindBufferMemory(device, handle, allocation.handle, offset)
        except BaseException:
            api.vkDestroyBuffer(device, handle, None)
            raise
        return Buffer(handle, place, allocation, offset, needs.size)

    def address(self, buffer: Buffer) -> int:
        """Where kernels find the buffer, on a target with `PhysicalStorageBufferAddresses`."""
        info = vk.VkBufferDeviceAddressInfo(buffer=buffer.handle)
        return int(self._queue.api.vkGetBufferDeviceAddress(self._queue.device, info))

    def free(self, buffer: Buffer) -> None:
        api, device = self._queue.api, self._queue.device
        api.vkDestroyBuffer(device, buffer.handle, None)
        allocation = buffer.allocation
        allocation.give_back(buffer.offset, buffer.size)
        if allocation.gaps == [(0, allocation.size)]:
            self._allocations[buffer.place].remove(allocation)
            self.heap_usage[allocation.heap] -= allocation.size
            api.vkFreeMemory(device, allocation.handle, None)

    def _types(self, allowed: int, place: Place) -> list[int]:
        """The types to try in turn: the best, and with unified memory that of each other heap."""
        best = choose_type(self._flags, allowed, place, self._unified)
        by_heap = {self._heaps[best]: best}
        if self._unified:
            for each in rank_types(self._flags, allowed, place, unified=True):
                by_heap.setdefault(self._heaps[each], each)
        return list(by_heap.values())

    def _find_room(self, needs: vk.VkMemoryRequirements, place: Place) -> tuple[Allocation, int]:
        alignment = max(needs.alignment, _ALIGNMENT)
        for allocation in reversed(self._allocations[place]):
            offset = allocation.take(needs.size, alignment)
            if offset is not None:
                return allocation, offset
        shared_size = _SHARED_SIZES[place]
        sizes = [needs.size] if needs.size > shared_size // 4 else [shared_size, needs.size]
        types = self._types(needs.memoryTypeBits, place)
        for memory_type, size in itertools.product(types, sizes):
            with suppress(OutOfMemoryError):
                allocation = self._new_allocation(size, memory_type, place)
                allocation.take(needs.size, alignment)
                self._allocations[place].append(allocation)
                return allocation, 0
        heaps = [self._heaps[each] for each in types]
        used = sum(self.heap_usage[heap] for heap in heaps)
        total = sum(self.heap_sizes[heap] for heap in heaps)
        raise OutOfMemoryError(
            f"out of device memory: {self._queue.adapter.name} cannot give {needs.size:,} more "
            f"bytes; this process holds {used:,} of its {total:,}"
        )

    def _new_allocation(self, size: int, memory_type: int, place: Place) -> Allocation:
        api, device = self._queue.api, self._queue.device
        heap, flags = self._heaps[memory_type], self._flags[memory_type]
        # A driver may promise more than the heap holds, and fail only when it is used.
        if self.heap_usage[heap] + size > self.heap_sizes[heap]:
            raise OutOfMemoryError("the heap is full")
        addressed = vk.VkMemoryAllocateFlagsInfo(flags=vk.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
        info = vk.VkMemoryAllocateInfo(
            pNext=chain([addressed] if self._has_addresses else []),
            allocationSize=size,
            memoryTypeIndex=memory_type,
        )
        handle = self._queue.create(api.vkAllocateMemory, info)
        is_mapped = place is not Place.DEVICE or (self._unified and flags & _MAPPED == _MAPPED)
        try:
            address = made(api.vkMapMemory, device, handle, 0, size, 0) if is_mapped else None
        except DeviceError:
            api.vkFreeMemory(device, handle, None)
            raise
        self.heap_usage[heap] += size
        return Allocation(handle, size, heap, address, bool(flags & _CACHED))
