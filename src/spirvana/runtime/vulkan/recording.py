"""Records commands into a command buffer that can be submitted again and again."""

import ctypes
from collections import Counter
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_

from spirvana.plan import Binding
from spirvana.runtime.backend import (
    WHOLE_MEMORY,
    BufferRange,
    Command,
    CopyBytes,
    Discard,
    Dispatch,
    FillWords,
    accesses,
)
from spirvana.runtime.vulkan import barriers
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.barriers import Scope, barrier
from spirvana.runtime.vulkan.images import Images
from spirvana.runtime.vulkan.loader import array
from spirvana.runtime.vulkan.memory import Buffer
from spirvana.runtime.vulkan.pipelines import DESCRIPTOR_TYPES, Pipeline, Pipelines
from spirvana.runtime.vulkan.queue import Queue


def needs_barrier(commands: Sequence[Command]) -> list[bool]:
    """For each command, whether it conflicts with one since the last barrier."""
    answers = []
    written: dict[Buffer, bool] = {}
    for command in commands:
        touched = accesses(command)
        conflict = any(each in written and (writes or written[each]) for each, writes in touched)
        if conflict:
            written.clear()
        for buffer, writes in touched:
            written[buffer] = writes or written.get(buffer, False)
        answers.append(conflict)
    return answers


def _scopes(commands: Sequence[Command]) -> tuple[Scope, Scope]:
    """What the commands do, and the part of that in which they can conflict with each other."""
    written = {buffer for each in commands for buffer, writes in accesses(each) if writes}
    inner, opening = set(), set()
    for command in commands:
        if not isinstance(command, Dispatch):
            inner.add(barriers.TRANSFER)
            continue
        inner.add(barriers.COMPUTE)
        if command.grid_source:
            opening.add(barriers.INDIRECT)
        for binding, bound in zip(command.kernel.bindings, command.ranges, strict=True):
            if binding.kind == "uniform":
                (inner if bound.memory in written else opening).add(barriers.UNIFORM)
    conflicting = reduce(or_, inner or {barriers.COMPUTE})
    return reduce(or_, opening, conflicting), conflicting


def _may_reach_host(command: Command) -> bool:
    """Through addresses a kernel can write to buffers that it does not bind."""
    capabilities = command.kernel.requires.capabilities if isinstance(command, Dispatch) else ()
    follows_addresses = "PhysicalStorageBufferAddresses" in capabilities
    return follows_addresses or any(each.is_read_in_place for each, _ in accesses(command))


class Recording:
    """A command buffer and its descriptor sets.

    With a query pool, commands run one at a time with a timestamp before, between and after them.
    """

    def __init__(
        self,
        queue: Queue,
        pipelines: Pipelines,
        address_cell: Callable[[Buffer], Buffer],
        commands: Sequence[Command],
        timestamps: int = 0,
    ) -> None:
        commands = [command for command in commands if not isinstance(command, Discard)]
        dispatches = [command for command in commands if isinstance(command, Dispatch)]
        self._queue = queue
        self._address_cell = address_cell
        self._pipelines = pipelines.get(dispatches)
        self._descriptor_pool = 0
        self._images = Images(queue)
        self.prints = False
        self.buffer = queue.command_buffer()
        try:
            self._record(commands, self._descriptor_sets(dispatches), timestamps)
        except BaseException:
            self.destroy()
            raise

    def destroy(self) -> None:
        queue = self._queue
        queue.free_command_buffer(self.buffer)
        queue.api.vkDestroyDescriptorPool(queue.device, self._descriptor_pool, None)
        self._images.destroy()

    def _record(self, commands: Sequence[Command], sets: list[list[int]], timestamps: int) -> None:
        api, handle = self._queue.api, self.buffer.handle
        begin = vk.VkCommandBufferBeginInfo(flags=vk.VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT)
        api.vkBeginCommandBuffer(handle, begin)
        everything, scope = _scopes(commands)
        barrier(api, handle, barriers.EARLIER_WORK, everything)
        last_stage = vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
        if timestamps:
            api.vkCmdResetQueryPool(handle, timestamps, 0, len(commands) + 1)
            api.vkCmdWriteTimestamp(handle, last_stage, timestamps, 0)
        bound = zip(self._pipelines, sets, strict=True)
        for index, conflict in enumerate(needs_barrier(commands)):
            command = commands[index]
            if conflict or timestamps:
                barrier(api, handle, scope, scope)
            if isinstance(command, Dispatch):
                self._images.copy_in(handle, command)
                self._dispatch(command, *next(bound))
                self._images.copy_out(handle, command)
            elif isinstance(command, CopyBytes):
                span = vk.VkBufferCopy(command.source_offset, command.target_offset, command.size)
                api.vkCmdCopyBuffer(handle, command.source.handle, command.target.handle, 1, span)
            elif isinstance(command, FillWords):
                api.vkCmdFillBuffer(handle, command.memory.handle, *command[1:])
            if timestamps:
                api.vkCmdWriteTimestamp(handle, last_stage, timestamps, index + 1)
        if any(map(_may_reach_host, commands)):
            barrier(api, handle, scope, barriers.HOST)
        api.vkEndCommandBuffer(handle)

    def _dispatch(self, dispatch: Dispatch, pipeline: Pipeline, sets: list[int]) -> None:
        api, handle = self._queue.api, self.buffer.handle
        compute, layout = vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout.handle
        api.vkCmdBindPipeline(handle, compute, pipeline.handle)
        if sets:
            handles = array(ctypes.c_uint64, sets)
            api.vkCmdBindDescriptorSets(handle, compute, layout, 0, len(sets), handles, 0, None)
        if data := dispatch.push_constants:
            stage = vk.VK_SHADER_STAGE_COMPUTE_BIT
            api.vkCmdPushConstants(handle, layout, stage, 0, len(data), data)
        if source := dispatch.grid_source:
            api.vkCmdDispatchIndirect(handle, source.memory.handle, source.offset)
        else:
            api.vkCmdDispatch(handle, *dispatch.grid)

    def _descriptor_sets(self, dispatches: Sequence[Dispatch]) -> list[list[int]]:
        """For each dispatch, its filled sets."""
        queue = self._queue
        layouts = [layout for pipeline in self._pipelines for layout in pipeline.layout.sets]
        if not layouts:
            return [[] for _ in dispatches]
        counts = Counter(each.kind for dispatch in dispatches for each in dispatch.kernel.bindings)
        sizes = [vk.VkDescriptorPoolSize(DESCRIPTOR_TYPES[kind], n) for kind, n in counts.items()]
        pool = vk.VkDescriptorPoolCreateInfo(
            maxSets=len(layouts),
            poolSizeCount=len(sizes),
            pPoolSizes=array(vk.VkDescriptorPoolSize, sizes),
        )
        self._descriptor_pool = queue.create(queue.api.vkCreateDescriptorPool, pool)
        info = vk.VkDescriptorSetAllocateInfo(
            descriptorPool=self._descriptor_pool,
            descriptorSetCount=len(layouts),
            pSetLayouts=array(ctypes.c_uint64, layouts),
        )
        handles = (ctypes.c_uint64 * len(layouts))()
        queue.api.vkAllocateDescriptorSets(queue.device, info, handles)
        remaining = iter(handles)
        sets = [[next(remaining) for _ in pipeline.layout.sets] for pipeline in self._pipelines]
        for dispatch, its_sets in zip(dispatches, sets, strict=True):
            self._fill(dispatch, its_sets)
        return sets

    def _descriptor(self, binding: Binding, bound: BufferRange) -> vk.VkDescriptorBufferInfo:
        memory, size, adapter = bound.memory, bound.size, self._queue.adapter
        limit = adapter.target.max_buffer_size
        if binding.kind == "uniform":
            # A block has a fixed size, so the rest of a larger array is never read. And a
            # driver may read it in 16 bytes at a time, giving zeros for those bound only in part.
            size = min((size + 15) & -16, adapter.limits.maxUniformBufferRange)
        elif size == WHOLE_MEMORY:
            size = vk.VK_WHOLE_SIZE if memory.size <= limit else limit
        elif size > limit:
            memory, size = self._address_cell(memory), vk.VK_WHOLE_SIZE
        return vk.VkDescriptorBufferInfo(memory.handle, bound.offset, size)

    def _fill(self, dispatch: Dispatch, sets: list[int]) -> None:
        queue = self._queue
        writes = []
        for binding, bound in zip(dispatch.kernel.bindings, dispatch.ranges, strict=True):
            if binding.kind in ("storage", "uniform"):
                contents = {"pBufferInfo": ctypes.pointer(self._descriptor(binding, bound))}
            else:
                contents = self._images.describe(dispatch, binding, bound)
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[binding.set],
                dstBinding=binding.binding,
                dstArrayElement=binding.element,
                descriptorCount=1,
                descriptorType=DESCRIPTOR_TYPES[binding.kind],
                **contents,
            )
            writes.append(write)
        queue.api.vkUpdateDescriptorSets(
            queue.device, len(writes), array(vk.VkWriteDescriptorSet, writes), 0, None
        )
