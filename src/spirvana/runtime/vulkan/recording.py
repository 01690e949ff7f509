"""Records commands into a command buffer that can be submitted again and again."""

import ctypes
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_

from spirvana.runtime.backend import (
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
from spirvana.runtime.vulkan.descriptor_sets import DescriptorSets
from spirvana.runtime.vulkan.images import Images
from spirvana.runtime.vulkan.loader import array
from spirvana.runtime.vulkan.memory import Buffer
from spirvana.runtime.vulkan.pipelines import ComputePipeline, Pipelines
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
    written = (buffer for buffer, writes in accesses(command) if writes)
    return follows_addresses or any(buffer.is_read_in_place for buffer in written)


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
        self._pipelines = pipelines.get(dispatches)
        self._images = Images(queue)
        self._descriptors = DescriptorSets(queue, self._images, address_cell)
        self.prints = False
        self.is_brief = False  # Whether a batch of such would still not wake a watchdog.
        self.buffer = queue.command_buffer()
        try:
            self._record(commands, self._descriptors.make(dispatches, self._pipelines), timestamps)
        except BaseException:
            self.destroy()
            raise

    def destroy(self) -> None:
        self._queue.free_command_buffer(self.buffer)
        self._descriptors.destroy()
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

    def _dispatch(self, dispatch: Dispatch, pipeline: ComputePipeline, sets: list[int]) -> None:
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
