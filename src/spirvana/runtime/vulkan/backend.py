"""A Vulkan device as a backend."""

import ctypes
import itertools
import os
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from spirvana.errors import DeviceError
from spirvana.plan import Kernel
from spirvana.runtime.backend import Backend, Bytes, Command, Discard, Dispatch, fork_error
from spirvana.runtime.printf import prints
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.adapter import Adapter
from spirvana.runtime.vulkan.hardware import max_work_of
from spirvana.runtime.vulkan.instance import instance
from spirvana.runtime.vulkan.memory import Allocator, Buffer, Place
from spirvana.runtime.vulkan.pipelines import Pipelines
from spirvana.runtime.vulkan.queue import MAX_BATCH, Queue
from spirvana.runtime.vulkan.recording import Recording
from spirvana.runtime.vulkan.staging import Staging

if TYPE_CHECKING:
    from spirvana.runtime.vulkan.printing import PrintLog

_CELL_SIZE = 16

_inherited_instance = False


def _after_fork() -> None:
    global _inherited_instance
    _inherited_instance = instance.cache_info().currsize > 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class VulkanBackend(Backend):
    """Stays open until the process ends."""

    survives_fork = False
    has_indirect_dispatch = True

    def __init__(self, adapter: Adapter) -> None:
        if _inherited_instance:
            raise fork_error("Vulkan")
        self.name = adapter.name
        self.target = adapter.target
        self.queue = Queue(adapter)
        self.allocator = Allocator(self.queue)
        self.memory_size = self.allocator.capacity
        self._staging = Staging(self.queue, self.allocator)
        self._pipelines = Pipelines(self.queue)
        self.max_work = max_work_of(adapter) if adapter.may_drive_display else None
        needed = {"PhysicalStorageBufferAddresses", "Int64"}
        self.binds_addresses = needed <= self.target.capabilities
        # For each buffer that is too large to bind, a small one that holds its address.
        self._address_cells: dict[Buffer, Buffer] = {}

    def offers_subgroup_size(self, size: int) -> bool:
        return size in self.queue.adapter.subgroup_sizes

    def allocate(self, size: int, *, polled: bool = False) -> Buffer:
        return self.allocator.allocate(size, Place.HOST if polled else Place.DEVICE)

    def free(self, memory: Buffer) -> None:
        self.queue.when_done(partial(self.allocator.free, memory))
        if memory in self._address_cells:
            self.free(self._address_cells.pop(memory))

    def write(self, memory: Buffer, offset: int, data: Bytes) -> None:
        # A staged write queues behind earlier work, where a direct one would have to wait for it.
        is_busy = self.queue.completed < self.queue.submitted
        if memory.mapped is None or (is_busy and memory.place is not Place.HOST):
            self._staging.write(memory, offset, data)
        else:
            self.synchronize()
            memory.mapped[offset : offset + len(data)] = data

    def read(self, memory: Buffer, offset: int, data: Bytes) -> None:
        if memory.mapped is None or not memory.is_read_in_place:
            self._staging.read([(memory, offset, data)])
        else:
            self.synchronize()
            data[:] = memory.mapped[offset : offset + len(data)]

    def read_all(self, reads: Sequence[tuple[Buffer, int, Bytes]]) -> None:
        if all(memory.mapped is not None and memory.is_read_in_place for memory, _, _ in reads):
            super().read_all(reads)
        else:
            self._staging.read(reads)

    def build(self, kernels: Sequence[Kernel]) -> None:
        """Builds their pipelines side by side now, and not at the first call that needs each."""
        self._pipelines.get([Dispatch(kernel, (), b"", (1, 1, 1), ()) for kernel in kernels])

    def words_in_place(self, memory: Buffer) -> memoryview | None:
        if memory.mapped is None or not memory.is_read_in_place:
            return None
        return memory.mapped.data.cast("I")

    def record(self, commands: Sequence[Command]) -> list[Recording]:
        """One for each submission."""
        return [self._record(part) for part in _within(commands, self.max_work)]

    def _record(self, commands: Sequence[Command], timestamps: int = 0) -> Recording:
        logs = any(isinstance(each, Dispatch) and prints(each.kernel) for each in commands)
        if logs:
            commands = self._print_log.attach(commands)
        recording = Recording(self.queue, self._pipelines, self._address_cell, commands, timestamps)
        recording.prints = logs
        work = sum(each.work for each in commands if isinstance(each, Dispatch))
        recording.is_brief = not self.max_work or 0 < work * MAX_BATCH <= self.max_work
        return recording

    @cached_property
    def _print_log(self) -> "PrintLog":
        from spirvana.runtime.vulkan.printing import PrintLog

        return PrintLog(self.allocator)

    def address(self, memory: Buffer, size: int) -> int:
        if "PhysicalStorageBufferAddresses" not in self.target.capabilities:
            return super().address(memory, size)
        return self.allocator.address(memory)

    def _address_cell(self, memory: Buffer) -> Buffer:
        if memory not in self._address_cells:
            cell = self.allocate(_CELL_SIZE)
            address = np.array([self.allocator.address(memory)], np.uint64)
            self.write(cell, 0, address.view(np.uint8))
            self._address_cells[memory] = cell
        return self._address_cells[memory]

    def submit(self, recording: list[Recording]) -> None:
        for part in recording:
            if part.is_brief:
                self.queue.submit_soon(part.buffer)
            else:
                self.queue.submit(part.buffer)
            if part.prints:
                self.synchronize()
                self._print_log.flush()

    def submit_lazily(self, recording: list[Recording]) -> None:
        for part in recording:
            if part.prints:
                self.submit([part])
            else:
                self.queue.hold(part.buffer)

    def release(self, recording: list[Recording]) -> None:
        for part in recording:
            self.queue.when_done(part.destroy)

    def synchronize(self) -> None:
        self.queue.wait(self.queue.submitted)

    def time(self, commands: Sequence[Command]) -> list[float]:
        return [each for part in _within(commands, self.max_work) for each in self._time(part)]

    def _time(self, commands: Sequence[Command]) -> list[float]:
        queue, adapter = self.queue, self.queue.adapter
        bits = adapter.queue_families[adapter.queue_family]
        if not bits:
            raise DeviceError(f"{self.name} has no timestamps")
        count = 1 + sum(not isinstance(command, Discard) for command in commands)
        info = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=count)
        pool = queue.create(queue.api.vkCreateQueryPool, info)
        ticks = (ctypes.c_uint64 * count)()
        try:
            recording = self._record(commands, pool)
            self.submit([recording])
            self.synchronize()
            self.release([recording])
            flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
            queue.api.vkGetQueryPoolResults(
                queue.device, pool, 0, count, ctypes.sizeof(ticks), ticks, 8, flags
            )
        finally:
            queue.when_done(partial(queue.api.vkDestroyQueryPool, queue.device, pool, None))
        spans = ((end - start) % 2**bits for start, end in itertools.pairwise(ticks))
        tick = adapter.limits.timestampPeriod * 1e-9
        return [0.0 if isinstance(each, Discard) else next(spans) * tick for each in commands]


def _within(commands: Sequence[Command], max_work: int | None) -> Sequence[Sequence[Command]]:
    """Cuts the commands into parts of at most that much work, or of one dispatch."""
    if not max_work:
        return [commands]
    parts: list[list[Command]] = [[]]
    total = 0
    for command in commands:
        work = command.work if isinstance(command, Dispatch) else 0
        if total and work and total + work > max_work:
            parts.append([])
            total = 0
        parts[-1].append(command)
        total += work
    return parts
