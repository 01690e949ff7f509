"""A logical device's one queue: submissions, waits, and clean-up once work is done."""

import ctypes
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from spirvana.errors import Error
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.adapter import Adapter
from spirvana.runtime.vulkan.loader import Commands, array, made

# Most submissions carry no fence, which makes them cheaper. These two bound how far the host may
# run ahead, and with that the memory that waits to be freed.
_FENCE_PERIOD = 128
_MAX_FENCES = 16
_MAX_HELD = 32
MAX_BATCH = _MAX_HELD + 1  # The command buffers of one submission.
# Calls that follow each other this closely, with no wait between, are a burst.
_BURST_SECONDS = 0.0002
_BURST_SHARE = 8  # At most this part of a burst is held back, so the device has the rest to do.
_GRACE_SECONDS = 0.001
# Waits come back this often, so that Python can handle Ctrl-C.
_WAIT_NANOSECONDS = 50_000_000
# A thread that sleeps wakes late and with cold caches, which costs a tenth of a millisecond. So a
# short wait polls, unless the device shares its power or its cores with the host.
_POLL_SECONDS = 0.005


class CommandBuffer:
    def __init__(self, handle: int) -> None:
        self.handle = handle


class Queue:
    """Numbers its command buffers from 1, and knows up to which one they are complete."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.device = adapter.open()
        self.api = Commands(partial(adapter.api.vkGetDeviceProcAddr, self.device))
        self.submitted = 0
        self.completed = 0
        self.interrupted = False
        self._poll_seconds = _POLL_SECONDS if adapter.kind == "discrete GPU" else 0
        self._handle = made(self.api.vkGetDeviceQueue, self.device, adapter.queue_family, 0)
        pool = vk.VkCommandPoolCreateInfo(
            flags=vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
            queueFamilyIndex=adapter.queue_family,
        )
        self._pool = self.create(self.api.vkCreateCommandPool, pool)
        # The command buffers of the next `vkQueueSubmit`, which takes microseconds however few.
        self._held = (ctypes.c_void_p * MAX_BATCH)()
        self._held_count = 0
        self._batches = [
            ctypes.pointer(vk.VkSubmitInfo(commandBufferCount=count, pCommandBuffers=self._held))
            for count in range(len(self._held) + 1)
        ]
        self._sending = threading.Lock()  # Guards those, and the queue, against `_end_burst`.
        self._burst_length = 0
        self._burst_ends = 0.0
        self._is_burst_watched = False
        self._next_fence = _FENCE_PERIOD
        self._fences: deque[tuple[int, ctypes.c_uint64]] = deque()
        self._idle_fences: list[ctypes.c_uint64] = []
        self._cleanups: deque[tuple[int, Callable[[], None]]] = deque()

    def create(self, command: Any, info: ctypes.Structure) -> int:
        handle: int = made(command, self.device, info, None)
        return handle

    def command_buffer(self) -> CommandBuffer:
        info = vk.VkCommandBufferAllocateInfo(
            commandPool=self._pool, level=vk.VK_COMMAND_BUFFER_LEVEL_PRIMARY, commandBufferCount=1
        )
        return CommandBuffer(made(self.api.vkAllocateCommandBuffers, self.device, info))

    def free_command_buffer(self, buffer: CommandBuffer) -> None:
        self.api.vkFreeCommandBuffers(
            self.device, self._pool, 1, array(ctypes.c_void_p, [buffer.handle])
        )

    def submit(self, buffer: CommandBuffer) -> None:
        if self.submitted >= self._next_fence:
            self.submit_to_await(buffer)
            return
        # Every call passes here, so `_add` is spelt out.
        with self._sending:
            held, self._held_count = self._held_count, 0
            self._held[held] = buffer.handle
            self.submitted += 1
            self.api.vkQueueSubmit(self._handle, 1, self._batches[held + 1], 0)

    def submit_soon(self, buffer: CommandBuffer) -> None:
        """Within a burst, several share a submission, since a device idles between any two."""
        now = time.perf_counter()
        self._burst_length = self._burst_length + 1 if now < self._burst_ends else 0
        self._burst_ends = now + _BURST_SECONDS
        if self._held_count >= self._burst_length // _BURST_SHARE:
            self.submit(buffer)
            return
        self.hold(buffer)
        if not self._is_burst_watched:
            self._is_burst_watched = True
            with suppress(RuntimeError):  # No thread starts once Python exits, and none is needed.
                threading.Thread(target=self._end_burst, name="spirvana-burst").start()

    def _end_burst(self) -> None:
        """Sends the last of a burst, so that the device runs it while the caller does otherwise."""
        while time.perf_counter() < self._burst_ends:
            time.sleep(_GRACE_SECONDS)
        # After a failure they are still held, and so the caller's next submission meets it too.
        with self._sending, suppress(Error):
            self._is_burst_watched = False
            if self._held_count:
                self.api.vkQueueSubmit(self._handle, 1, self._batches[self._held_count], 0)
                self._held_count = 0

    def submit_to_await(self, buffer: CommandBuffer) -> None:
        self._add(buffer)
        self._submit_with_fence()

    def hold(self, buffer: CommandBuffer) -> None:
        """Submits it along with the next one, or at the next wait."""
        if self._held_count < _MAX_HELD:
            self._add(buffer)
        else:
            self.submit(buffer)

    def wait(self, number: int) -> None:
        """Returns when that submission, and all before it, are complete."""
        number = min(number, self.submitted)
        self._burst_length = 0
        while self.completed < number:
            if not self._fences or self._fences[-1][0] < number:
                self._submit_with_fence()
            self._await_oldest_fence()
        while self._cleanups and self._cleanups[0][0] <= self.completed:
            self._cleanups.popleft()[1]()

    def when_done(self, cleanup: Callable[[], None]) -> None:
        """Runs `cleanup` in a later wait, after the work submitted so far. Needs no lock."""
        self._cleanups.append((self.submitted, cleanup))

    def _add(self, buffer: CommandBuffer) -> None:
        with self._sending:
            self.submitted += 1
            self._held[self._held_count] = buffer.handle
            self._held_count += 1

    def _submit_with_fence(self) -> None:
        if not self._idle_fences:
            handle = self.create(self.api.vkCreateFence, vk.VkFenceCreateInfo())
            self._idle_fences.append(ctypes.c_uint64(handle))
        fence = self._idle_fences.pop()
        with self._sending:
            held, self._held_count = self._held_count, 0
            self.api.vkQueueSubmit(self._handle, min(held, 1), self._batches[held], fence)
        self._next_fence = self.submitted + _FENCE_PERIOD
        self._fences.append((self.submitted, fence))
        if len(self._fences) > _MAX_FENCES:
            self.wait(self._fences[0][0])

    def _await_oldest_fence(self) -> None:
        number, fence = self._fences[0]
        self.interrupted = True
        polls_until = time.perf_counter() + self._poll_seconds
        timeout = 0 if self._poll_seconds else _WAIT_NANOSECONDS
        while self.api.vkWaitForFences(self.device, 1, fence, 1, timeout):
            if time.perf_counter() > polls_until:
                timeout = _WAIT_NANOSECONDS
        self.interrupted = False
        self.completed = number
        self._fences.popleft()
        self.api.vkResetFences(self.device, 1, fence)
        self._idle_fences.append(fence)
