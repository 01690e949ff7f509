"""Allocates and fills the descriptor sets of one recording."""

import ctypes
from collections import Counter
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from spirvana.plan import Binding, Kernel
from spirvana.runtime.backend import WHOLE_MEMORY, BufferRange, Dispatch
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.images import Images
from spirvana.runtime.vulkan.loader import array
from spirvana.runtime.vulkan.memory import Buffer
from spirvana.runtime.vulkan.pipelines import DESCRIPTOR_TYPES, ComputePipeline
from spirvana.runtime.vulkan.queue import Queue

_BUFFER_KINDS = ("storage", "uniform")


class _Writes:
    """The structs that fill one kernel's sets. Making them costs more than changing them."""

    def __init__(self, kernel: Kernel) -> None:
        self.array = (vk.VkWriteDescriptorSet * len(kernel.bindings))()
        self.writes = list(self.array)
        self.buffers = [vk.VkDescriptorBufferInfo() for _ in kernel.bindings]
        for at, binding in enumerate(kernel.bindings):
            self.array[at] = vk.VkWriteDescriptorSet(
                dstBinding=binding.binding,
                dstArrayElement=binding.element,
                descriptorCount=1,
                descriptorType=DESCRIPTOR_TYPES[binding.kind],
                pBufferInfo=ctypes.pointer(self.buffers[at]),
            )


# By queue, since each device has a lock of its own.
_writes: WeakKeyDictionary[Queue, WeakKeyDictionary[Kernel, _Writes]] = WeakKeyDictionary()


class DescriptorSets:
    def __init__(
        self, queue: Queue, images: Images, address_cell: Callable[[Buffer], Buffer]
    ) -> None:
        self._queue = queue
        self._images = images
        self._address_cell = address_cell
        self._writes = _writes.setdefault(queue, WeakKeyDictionary())
        self._pool = 0

    def destroy(self) -> None:
        self._queue.api.vkDestroyDescriptorPool(self._queue.device, self._pool, None)

    def make(
        self, dispatches: Sequence[Dispatch], pipelines: Sequence[ComputePipeline]
    ) -> list[list[int]]:
        """For each dispatch, its filled sets."""
        queue = self._queue
        layouts = [layout for pipeline in pipelines for layout in pipeline.layout.sets]
        if not layouts:
            return [[] for _ in dispatches]
        counts = Counter(each.kind for dispatch in dispatches for each in dispatch.kernel.bindings)
        sizes = [vk.VkDescriptorPoolSize(DESCRIPTOR_TYPES[kind], n) for kind, n in counts.items()]
        pool = vk.VkDescriptorPoolCreateInfo(
            maxSets=len(layouts),
            poolSizeCount=len(sizes),
            pPoolSizes=array(vk.VkDescriptorPoolSize, sizes),
        )
        self._pool = queue.create(queue.api.vkCreateDescriptorPool, pool)
        info = vk.VkDescriptorSetAllocateInfo(
            descriptorPool=self._pool,
            descriptorSetCount=len(layouts),
            pSetLayouts=array(ctypes.c_uint64, layouts),
        )
        handles = (ctypes.c_uint64 * len(layouts))()
        queue.api.vkAllocateDescriptorSets(queue.device, info, handles)
        remaining = iter(handles)
        sets = [[next(remaining) for _ in pipeline.layout.sets] for pipeline in pipelines]
        for dispatch, its_sets in zip(dispatches, sets, strict=True):
            self._fill(dispatch, its_sets)
        return sets

    def _fill(self, dispatch: Dispatch, sets: list[int]) -> None:
        kernel, queue = dispatch.kernel, self._queue
        structs = self._writes.get(kernel) or self._writes.setdefault(kernel, _Writes(kernel))
        rows = zip(kernel.bindings, dispatch.ranges, structs.writes, structs.buffers, strict=True)
        for binding, bound, write, buffer in rows:
            write.dstSet = sets[binding.set]
            if binding.kind in _BUFFER_KINDS:
                memory, buffer.range = self._bound_part(binding, bound)
                buffer.buffer, buffer.offset = memory.handle, bound.offset
                continue
            for member, value in self._images.describe(dispatch, binding, bound).items():
                setattr(write, member, value)
        queue.api.vkUpdateDescriptorSets(queue.device, len(structs.writes), structs.array, 0, None)

    def _bound_part(self, binding: Binding, bound: BufferRange) -> tuple[Buffer, int]:
        """The buffer and the size that the descriptor gets."""
        memory, size, adapter = bound.memory, bound.size, self._queue.adapter
        limit = adapter.target.max_buffer_size
        if binding.kind == "uniform":
            # A block has a fixed size, so the rest of a larger array is never read. And a driver
            # may read it 16 bytes at a time, giving zeros for those that are bound only in part.
            return memory, min((size + 15) & -16, adapter.limits.maxUniformBufferRange)
        if size == WHOLE_MEMORY:
            return memory, vk.VK_WHOLE_SIZE if memory.size <= limit else limit
        return (self._address_cell(memory), vk.VK_WHOLE_SIZE) if size > limit else (memory, size)
