"""Buffers and the device memory behind them.

Small buffers share blocks, since a driver may allow as few as 4096 allocations.
"""

import ctypes
from bisect import bisect
from enum import Enum

import numpy as np

from spirvana.runtime.backend import Bytes, OutOfMemoryError
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.loader import made
from spirvana.runtime.vulkan.queue import Queue

_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)
_LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_MAPPED = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_CACHED = vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
# The widest transaction of a GPU's memory system.
_ALIGNMENT = 256


class Place(Enum):
    """Where memory lies: the flags that it must have, those it had best have, and a block size."""

    DEVICE = (_LOCAL, _LOCAL, 128 << 20)
    HOST = (_MAPPED, _MAPPED | _CACHED, 1 << 20)


def choose_type(flags: list[int], allowed: int, place: Place) -> int:
    """The allowed memory type whose flags are nearest to the place's wish. Vulkan promises one."""
    needed, wished, _ = place.value
    fitting = [
        index for index, each in enumerate(flags) if allowed >> index & 1 and not needed & ~each
    ]
    return min(fitting, key=lambda index: (flags[index] ^ wished).bit_count())


class Block:
    """One allocation, and the gaps in it as sorted (start, end) pairs."""

    def __init__(self, handle: int, size: int, heap: int, address: int | None) -> None:
        self.handle = handle
        self.size = size
        self.heap = heap
        self.address = address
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
    """A Vulkan buffer. `mapped` is its contents, if it is on the host."""

    __slots__ = ("block", "handle", "mapped", "offset", "place", "size")

    def __init__(self, handle: int, place: Place, block: Block, offset: int, size: int) -> None:
        self.handle = handle
        self.place = place
        self.block = block
        self.offset = offset
        self.size = size
        self.mapped: Bytes | None = None
        if block.address:
            data = (ctypes.c_uint8 * size).from_address(block.address + offset)
            self.mapped = np.frombuffer(memoryview(data), np.uint8)


class Allocator:
    """Creates and destroys buffers."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        adapter = queue.adapter
        memory: vk.VkPhysicalDeviceMemoryProperties
        memory = made(adapter.api.vkGetPhysicalDeviceMemoryProperties, adapter.handle)
        self._types = memory.memoryTypes[: memory.memoryTypeCount]
        self._flags = [type.propertyFlags for type in self._types]
        self.heap_sizes = [heap.size for heap in memory.memoryHeaps[: memory.memoryHeapCount]]
        self.heap_usage = [0] * len(self.heap_sizes)
        self.device_heap: int = self._types[choose_type(self._flags, -1, Place.DEVICE)].heapIndex
        # Buffers of one usage all allow the same memory types, so a place has one type.
        self._blocks: dict[Place, list[Block]] = {place: [] for place in Place}

    def allocate(self, size: int, place: Place) -> Buffer:
        api, device = self._queue.api, self._queue.device
        handle = self._queue.create(
            api.vkCreateBuffer, vk.VkBufferCreateInfo(size=size, usage=_USAGE)
        )
        try:
            needs: vk.VkMemoryRequirements = made(api.vkGetBufferMemoryRequirements, device, handle)
            block, offset = self._find_room(needs, place)
            api.vkBindBufferMemory(device, handle, block.handle, offset)
        except BaseException:
            api.vkDestroyBuffer(device, handle, None)
            raise
        return Buffer(handle, place, block, offset, needs.size)

    def free(self, buffer: Buffer) -> None:
        api, device = self._queue.api, self._queue.device
        api.vkDestroyBuffer(device, buffer.handle, None)
        block = buffer.block
        block.give_back(buffer.offset, buffer.size)
        if block.gaps == [(0, block.size)]:
            self._blocks[buffer.place].remove(block)
            self.heap_usage[block.heap] -= block.size
            api.vkFreeMemory(device, block.handle, None)

    def _find_room(self, needs: vk.VkMemoryRequirements, place: Place) -> tuple[Block, int]:
        alignment = max(needs.alignment, _ALIGNMENT)
        for block in reversed(self._blocks[place]):
            offset = block.take(needs.size, alignment)
            if offset is not None:
                return block, offset
        type = choose_type(self._flags, needs.memoryTypeBits, place)
        shared_size = place.value[2]
        size = needs.size if needs.size > shared_size // 4 else shared_size
        try:
            block = self._new_block(size, type, place)
        except OutOfMemoryError:
            block = self._new_block(needs.size, type, place)
        block.take(needs.size, alignment)
        self._blocks[place].append(block)
        return block, 0

    def _new_block(self, size: int, type: int, place: Place) -> Block:
        api, device = self._queue.api, self._queue.device
        heap = self._types[type].heapIndex
        used, total = self.heap_usage[heap], self.heap_sizes[heap]
        refusal = (
            f"out of device memory: {self._queue.adapter.name} cannot give {size:,} more bytes; "
            f"this process holds {used:,} of its {total:,}"
        )
        # A driver may promise more than the heap holds, and fail only when it is used.
        if used + size > total:
            raise OutOfMemoryError(refusal)
        info = vk.VkMemoryAllocateInfo(allocationSize=size, memoryTypeIndex=type)
        try:
            handle = self._queue.create(api.vkAllocateMemory, info)
        except OutOfMemoryError:
            raise OutOfMemoryError(refusal) from None
        self.heap_usage[heap] += size
        address = made(api.vkMapMemory, device, handle, 0, size, 0) if place is Place.HOST else None
        return Block(handle, size, heap, address)
