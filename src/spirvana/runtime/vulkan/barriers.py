"""Global memory barriers, as narrow as the commands around them allow."""

from functools import cache
from typing import NamedTuple

from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.loader import Commands


class Scope(NamedTuple):
    """Pipeline stages, and the ways in which they read and write."""

    stages: int = 0
    reads: int = 0
    writes: int = 0

    def __or__(self, other: "Scope") -> "Scope":
        return Scope(*(mine | theirs for mine, theirs in zip(self, other, strict=True)))


COMPUTE = Scope(
    vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
    vk.VK_ACCESS_SHADER_READ_BIT,
    vk.VK_ACCESS_SHADER_WRITE_BIT,
)
UNIFORM = Scope(vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_ACCESS_UNIFORM_READ_BIT)
INDIRECT = Scope(vk.VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, vk.VK_ACCESS_INDIRECT_COMMAND_READ_BIT)
TRANSFER = Scope(
    vk.VK_PIPELINE_STAGE_TRANSFER_BIT,
    vk.VK_ACCESS_TRANSFER_READ_BIT,
    vk.VK_ACCESS_TRANSFER_WRITE_BIT,
)
HOST = Scope(vk.VK_PIPELINE_STAGE_HOST_BIT, vk.VK_ACCESS_HOST_READ_BIT)
# Every command buffer opens with a barrier from this scope, which orders it after all earlier ones.
# Waiting for the compute stage also waits for the reading of indirect grids, which comes before it.
EARLIER_WORK = COMPUTE | TRANSFER


@cache
def _memory_barrier(before: int, after: int) -> vk.VkMemoryBarrier:
    return vk.VkMemoryBarrier(srcAccessMask=before, dstAccessMask=after)


def barrier(api: Commands, command_buffer: int, before: Scope, after: Scope) -> None:
    memory = _memory_barrier(before.writes, after.reads | after.writes)
    api.vkCmdPipelineBarrier(
        command_buffer, before.stages, after.stages, 0, 1, memory, 0, None, 0, None
    )
