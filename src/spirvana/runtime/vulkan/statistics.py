"""What a driver says about the code that it built, by `VK_KHR_pipeline_executable_properties`."""

from typing import NamedTuple

from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.loader import listed
from spirvana.runtime.vulkan.queue import Queue

_FORMATS = {
    vk.VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR: "b32",
    vk.VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR: "i64",
    vk.VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR: "u64",
    vk.VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR: "f64",
}

# Each driver has its own names. These are in lower case.
_REGISTERS = ("register count", "vgprs", "numusedvgprs", "max live registers", "registers used")
_SPILLED_REGISTERS = ("spilled vgprs", "spill count")
_SPILLED_BYTES = ("local memory size", "scratchmemusageinbytes")
_INSTRUCTIONS = ("instructions", "instruction count")


class Statistics(NamedTuple):
    """Figures of one pipeline, or None for those that its driver does not give.

    Intel's driver counts the registers of a subgroup, and the instructions that spill. The others
    count the registers that one invocation holds, and those that it spills.
    """

    registers: int | None
    spills: int | None
    instructions: int | None
    reported: dict[str, float]
    """All that the driver says, by its own names."""


def read_statistics(queue: Queue, pipeline: int) -> Statistics:
    """The pipeline must have been built to capture them."""
    executable = vk.VkPipelineExecutableInfoKHR(pipeline=pipeline, executableIndex=0)
    entries: list[vk.VkPipelineExecutableStatisticKHR]
    entries = listed(queue.api.vkGetPipelineExecutableStatisticsKHR, queue.device, executable)
    return summarize(
        {
            entry.name.decode(errors="replace"): getattr(entry.value, _FORMATS[entry.format])
            for entry in entries
        }
    )


def summarize(reported: dict[str, float]) -> Statistics:
    by_name = {name.lower(): int(value) for name, value in reported.items()}

    def figure(names: tuple[str, ...]) -> int | None:
        return next((by_name[name] for name in names if name in by_name), None)

    spills, spilled_bytes = figure(_SPILLED_REGISTERS), figure(_SPILLED_BYTES)
    if spills is None and spilled_bytes is not None:
        # NVIDIA's driver leaves other bits in the upper half.
        spills = spilled_bytes % 2**32 // 4
    return Statistics(figure(_REGISTERS), spills, figure(_INSTRUCTIONS), reported)
