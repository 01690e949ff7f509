"""Builds compute pipelines, in parallel and through the disk cache."""

import ctypes
import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from spirvana.errors import UnsupportedError
from spirvana.plan import Kernel
from spirvana.runtime.backend import Dispatch
from spirvana.runtime.requirements import workgroup_size
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.disk_cache import DiskCache
from spirvana.runtime.vulkan.loader import array, chain, made
from spirvana.runtime.vulkan.queue import Queue
from spirvana.runtime.vulkan.statistics import Statistics, read_statistics
from spirvana.runtime.vulkan.threads import run_side_by_side

DESCRIPTOR_TYPES = {
    "storage": vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    "uniform": vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    "storage_image": vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
    "sampled_image": vk.VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
    "combined_image_sampler": vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    "sampler": vk.VK_DESCRIPTOR_TYPE_SAMPLER,
    "storage_texel_buffer": vk.VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
    "uniform_texel_buffer": vk.VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
}
# The kinds of descriptor that count towards each limit.
_DESCRIPTOR_LIMITS = {
    "maxPerStageDescriptorUniformBuffers": ("uniform",),
    "maxPerStageDescriptorStorageBuffers": ("storage",),
    "maxPerStageDescriptorStorageImages": ("storage_image", "storage_texel_buffer"),
    "maxPerStageDescriptorSamplers": ("sampler", "combined_image_sampler"),
    "maxPerStageDescriptorSampledImages": (
        "sampled_image",
        "combined_image_sampler",
        "uniform_texel_buffer",
    ),
}
_MAX_VARIANTS = 64

Specialization = tuple[tuple[int, bytes], ...]


class PipelineLayout(NamedTuple):
    """A pipeline layout, and the layouts of its sets from 0 up."""

    handle: int
    sets: tuple[int, ...]


class ComputePipeline:
    """Lives as long as its kernel, or a recording that uses it."""

    def __init__(self, queue: Queue, handle: int, layout: PipelineLayout) -> None:
        self.handle = handle
        self.layout = layout
        self._queue = queue
        self._destroy = partial(queue.api.vkDestroyPipeline, queue.device, handle, None)

    def __del__(self) -> None:
        if hasattr(self, "_destroy"):  # Ctrl-C may have come during `__init__`.
            self._queue.when_done(self._destroy)


class Pipelines:
    """The pipelines and layouts of one device."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._identity = queue.adapter.identity
        self._disk = DiskCache()
        self._layouts: dict[tuple[tuple[int, int, str], ...], PipelineLayout] = {}
        self._built: WeakKeyDictionary[Kernel, dict[Specialization, ComputePipeline]] = (
            WeakKeyDictionary()
        )

    def get(self, dispatches: Sequence[Dispatch]) -> list[ComputePipeline]:
        keys = [(dispatch.kernel, dispatch.specialization) for dispatch in dispatches]
        found = {key: self._built.get(key[0], {}).get(key[1]) for key in keys}
        pipelines = {key: pipeline for key, pipeline in found.items() if pipeline}
        missing = [key for key in found if key not in pipelines]
        for (kernel, values), pipeline in zip(missing, self._build_all(missing), strict=True):
            variants = self._built.setdefault(kernel, {})
            if len(variants) >= _MAX_VARIANTS:
                del variants[next(iter(variants))]
            pipelines[kernel, values] = variants[values] = pipeline
        return [pipelines[key] for key in keys]

    def statistics(self, kernel: Kernel, values: Specialization) -> Statistics:
        """Builds the kernel once more, since a driver may keep none for what it has cached."""
        queue = self._queue
        capture = vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
        handle = self._create(kernel, values, self._layout(kernel), cache=0, flags=capture)
        try:
            return read_statistics(queue, handle)
        finally:
            queue.api.vkDestroyPipeline(queue.device, handle, None)

    def _build_all(self, keys: list[tuple[Kernel, Specialization]]) -> list[ComputePipeline]:
        jobs = [
            partial(self._build, kernel, values, self._layout(kernel)) for kernel, values in keys
        ]
        return run_side_by_side(jobs, f"building kernels for {self._queue.adapter.name}")

    def _build(
        self, kernel: Kernel, values: Specialization, layout: PipelineLayout
    ) -> ComputePipeline:
        queue = self._queue
        variant = (kernel.entry_point, values, *self._subgroup_control(kernel, values))
        key = hashlib.sha256(self._identity + repr(variant).encode() + kernel.spirv).hexdigest()
        saved = self._disk.get(key)
        info = vk.VkPipelineCacheCreateInfo(
            initialDataSize=len(saved), pInitialData=_address(saved)
        )
        cache = queue.create(queue.api.vkCreatePipelineCache, info)
        try:
            pipeline = ComputePipeline(queue, self._create(kernel, values, layout, cache), layout)
            if not saved:
                self._disk.put(key, self._cache_data(cache))
        finally:
            queue.api.vkDestroyPipelineCache(queue.device, cache, None)
        return pipeline

    def _create(
        self,
        kernel: Kernel,
        values: Specialization,
        layout: PipelineLayout,
        cache: int,
        flags: int = 0,
    ) -> int:
        api, device = self._queue.api, self._queue.device
        stage_flags, required_size = self._subgroup_control(kernel, values)
        pin = vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(
            requiredSubgroupSize=required_size
        )
        data = b"".join(value for _, value in values)
        module = self._queue.create(api.vkCreateShaderModule, _module_info(kernel.spirv))
        try:
            stage = vk.VkPipelineShaderStageCreateInfo(
                pNext=chain([pin] if required_size else []),
                flags=stage_flags,
                stage=vk.VK_SHADER_STAGE_COMPUTE_BIT,
                module=module,
                pName=kernel.entry_point.encode(),
                pSpecializationInfo=_specialization_info(values, data),
            )
            info = vk.VkComputePipelineCreateInfo(flags=flags, stage=stage, layout=layout.handle)
            handle: int = made(api.vkCreateComputePipelines, device, cache, 1, info, None)
        finally:
            api.vkDestroyShaderModule(device, module, None)
        return handle

    def _subgroup_control(self, kernel: Kernel, values: Specialization) -> tuple[int, int]:
        """The stage's flags, and the subgroup size to ask for or 0."""
        adapter, needs = self._queue.adapter, kernel.requires
        size = needs.subgroup_size
        if any(name.startswith(("GroupNonUniform", "Cooperative")) for name in needs.capabilities):
            size = size or adapter.target.subgroup_size
        if size is None:
            return 0, 0
        shape = workgroup_size(kernel, values)
        full = shape[0] % size == 0
        flags = vk.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT if full else 0
        if len(adapter.subgroup_sizes) == 1:
            return flags, 0
        most_subgroups = adapter.subgroup_control.maxComputeWorkgroupSubgroups
        if math.prod(shape) > size * most_subgroups:
            raise UnsupportedError(
                f"kernel '{kernel.name}' has workgroups of {math.prod(shape)} invocations in "
                f"subgroups of {size}, but {adapter.name} allows {most_subgroups} subgroups "
                "(maxComputeWorkgroupSubgroups); compile it for this device"
            )
        return flags, size

    def _cache_data(self, cache: int) -> bytes:
        api, device = self._queue.api, self._queue.device
        size = ctypes.c_size_t()
        api.vkGetPipelineCacheData(device, cache, size, None)
        data = ctypes.create_string_buffer(size.value)
        api.vkGetPipelineCacheData(device, cache, size, data)
        return data.raw[: size.value]

    def _layout(self, kernel: Kernel) -> PipelineLayout:
        key = tuple(sorted((each.set, each.binding, each.kind) for each in kernel.bindings))
        if key in self._layouts:
            return self._layouts[key]
        queue, limits = self._queue, self._queue.adapter.limits
        count = max((binding.set + 1 for binding in kernel.bindings), default=0)
        amounts = {"maxBoundDescriptorSets": count} | {
            name: sum(binding.kind in kinds for binding in kernel.bindings)
            for name, kinds in _DESCRIPTOR_LIMITS.items()
        }
        for name, amount in amounts.items():
            if amount > getattr(limits, name):
                raise UnsupportedError(
                    f"kernel '{kernel.name}' needs {name} of {amount}, "
                    f"but {queue.adapter.name} has {getattr(limits, name)}"
                )
        sets = tuple(self._set_layout(kernel, number) for number in range(count))
        push_constants = vk.VkPushConstantRange(
            vk.VK_SHADER_STAGE_COMPUTE_BIT, 0, limits.maxPushConstantsSize
        )
        info = vk.VkPipelineLayoutCreateInfo(
            setLayoutCount=count,
            pSetLayouts=array(ctypes.c_uint64, sets),
            pushConstantRangeCount=1,
            pPushConstantRanges=ctypes.pointer(push_constants),
        )
        self._layouts[key] = PipelineLayout(
            queue.create(queue.api.vkCreatePipelineLayout, info), sets
        )
        return self._layouts[key]

    def _set_layout(self, kernel: Kernel, number: int) -> int:
        # An array of descriptors is listed once for each of its elements.
        counts = Counter((x.binding, x.kind) for x in kernel.bindings if x.set == number)
        bindings = [
            vk.VkDescriptorSetLayoutBinding(
                binding, DESCRIPTOR_TYPES[kind], count, vk.VK_SHADER_STAGE_COMPUTE_BIT
            )
            for (binding, kind), count in counts.items()
        ]
        info = vk.VkDescriptorSetLayoutCreateInfo(
            bindingCount=len(bindings), pBindings=array(vk.VkDescriptorSetLayoutBinding, bindings)
        )
        return self._queue.create(self._queue.api.vkCreateDescriptorSetLayout, info)


def _address(data: bytes) -> int | None:
    """The caller keeps the data alive."""
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value if data else None


def _module_info(spirv: bytes) -> vk.VkShaderModuleCreateInfo:
    words = np.frombuffer(spirv, ">u4" if spirv[0] == 0x07 else "<u4").astype(np.uint32)
    code = (ctypes.c_uint32 * len(words)).from_buffer(words.data)
    return vk.VkShaderModuleCreateInfo(codeSize=len(spirv), pCode=code)


def _specialization_info(values: Specialization, data: bytes) -> Any:
    entries, offset = [], 0
    for number, value in values:
        entries.append(vk.VkSpecializationMapEntry(number, offset, len(value)))
        offset += len(value)
    info = vk.VkSpecializationInfo(
        len(entries), array(vk.VkSpecializationMapEntry, entries), len(data), _address(data)
    )
    return ctypes.pointer(info) if values else None
