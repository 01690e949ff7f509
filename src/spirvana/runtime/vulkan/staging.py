"""Moves data between the host and device-local memory, through a ring of mapped buffers.

The host copies one chunk while the device copies another.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spirvana.runtime.backend import Bytes
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.barriers import EARLIER_WORK, HOST, TRANSFER, barrier
from spirvana.runtime.vulkan.memory import Allocator, Buffer, Place
from spirvana.runtime.vulkan.queue import CommandBuffer, Queue

CHUNK_SIZE = 4 << 20
_CHUNKS = 8
# A small write travels inside a command buffer, and the host may be this many of them ahead.
_MAX_INLINE_SIZE = 16 << 10
_MAX_INLINE_WRITES = 1024
_ALIGNMENT = 64
_ONE_TIME = vk.VkCommandBufferBeginInfo(flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)


class _Chunk:
    def __init__(self, queue: Queue, allocator: Allocator) -> None:
        self.buffer = allocator.allocate(CHUNK_SIZE, Place.HOST)
        assert self.buffer.mapped is not None
        self.data = self.buffer.mapped
        self.commands = queue.command_buffer()
        self.last_use = 0


class _Piece(NamedTuple):
    """A part of a read: `span` goes from `buffer` to a chunk, and from there to `data`."""

    buffer: Buffer
    span: vk.VkBufferCopy
    data: Bytes


def _in_chunks(reads: Sequence[tuple[Buffer, int, Bytes]]) -> Iterator[list[_Piece]]:
    """A large read takes several chunks, and small ones share one."""
    pieces: list[_Piece] = []
    used = 0
    for buffer, offset, data in reads:
        for start in range(0, len(data), CHUNK_SIZE):
            part = data[start : start + CHUNK_SIZE]
            if used + len(part) > CHUNK_SIZE:
                yield pieces
                pieces, used = [], 0
            pieces.append(_Piece(buffer, vk.VkBufferCopy(offset + start, used, len(part)), part))
            used += -(-len(part) // _ALIGNMENT) * _ALIGNMENT
    if pieces:
        yield pieces


class Staging:
    """Its memory is taken at once, so that results can still be read when the device is full."""

    def __init__(self, queue: Queue, allocator: Allocator) -> None:
        self._queue = queue
        self._ring = deque(_Chunk(queue, allocator) for _ in range(_CHUNKS))
        # Each with the number of its last submission, the oldest first.
        self._inline: deque[tuple[int, CommandBuffer]] = deque()

    def write(self, buffer: Buffer, offset: int, data: Bytes) -> None:
        if 0 < len(data) <= _MAX_INLINE_SIZE and len(data) % 4 == offset % 4 == 0:
            self._write_inline(buffer, offset, data)
            return
        for start in range(0, len(data), CHUNK_SIZE):
            part = data[start : start + CHUNK_SIZE]
            chunk = self._next_chunk()
            chunk.data[: len(part)] = part
            span = vk.VkBufferCopy(0, offset + start, len(part))
            self._copy(chunk, [(chunk.buffer, buffer, span)])

    def read(self, reads: Sequence[tuple[Buffer, int, Bytes]]) -> None:
        pending: deque[tuple[_Chunk, list[_Piece]]] = deque()
        for pieces in _in_chunks(reads):
            if len(pending) == _CHUNKS:
                self._collect(*pending.popleft())
            chunk = self._next_chunk()
            self._copy(chunk, [(piece.buffer, chunk.buffer, piece.span) for piece in pieces])
            pending.append((chunk, pieces))
        for chunk, pieces in pending:
            self._collect(chunk, pieces)

    def _write_inline(self, buffer: Buffer, offset: int, data: Bytes) -> None:
        queue, api = self._queue, self._queue.api
        if len(self._inline) == _MAX_INLINE_WRITES:
            queue.wait(self._inline[0][0])
        is_idle = self._inline and self._inline[0][0] <= queue.completed
        commands = self._inline.popleft()[1] if is_idle else queue.command_buffer()
        api.vkBeginCommandBuffer(commands.handle, _ONE_TIME)
        barrier(api, commands.handle, EARLIER_WORK, TRANSFER)
        api.vkCmdUpdateBuffer(commands.handle, buffer.handle, offset, len(data), data.tobytes())
        if buffer.is_read_in_place:
            barrier(api, commands.handle, TRANSFER, HOST)
        api.vkEndCommandBuffer(commands.handle)
        queue.hold(commands)
        self._inline.append((queue.submitted, commands))

    def _collect(self, chunk: _Chunk, pieces: Sequence[_Piece]) -> None:
        self._queue.wait(chunk.last_use)
        for _, span, part in pieces:
            part[:] = chunk.data[span.dstOffset : span.dstOffset + len(part)]

    def _next_chunk(self) -> _Chunk:
        self._ring.rotate()
        self._queue.wait(self._ring[0].last_use)
        return self._ring[0]

    def _copy(
        self, chunk: _Chunk, copies: Sequence[tuple[Buffer, Buffer, vk.VkBufferCopy]]
    ) -> None:
        api, commands = self._queue.api, chunk.commands.handle
        api.vkResetCommandBuffer(commands, 0)  # Ctrl-C may have left it half recorded.
        api.vkBeginCommandBuffer(commands, _ONE_TIME)
        barrier(api, commands, EARLIER_WORK, TRANSFER)
        for source, target, span in copies:
            api.vkCmdCopyBuffer(commands, source.handle, target.handle, 1, span)
        if any(target.is_read_in_place for _, target, _ in copies):
            barrier(api, commands, TRANSFER, HOST)
        api.vkEndCommandBuffer(commands)
        chunk.last_use = self._queue.submitted + 1
        self._queue.submit_to_await(chunk.commands)
