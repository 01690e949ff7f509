"""The images, samplers and texel buffer views of one recording.

Between dispatches an image's texels live in an ordinary buffer. They are copied into a `VkImage`
before each dispatch that binds it, and back if that may write. So the rest of the runtime orders,
aliases and downloads images as it does any buffer.
"""

import ctypes
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from spirvana.errors import UnsupportedError
from spirvana.plan import Binding
from spirvana.plan.descriptors import Image, Sampler
from spirvana.runtime.backend import BufferRange, Dispatch
from spirvana.runtime.vulkan import barriers
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.barriers import barrier
from spirvana.runtime.vulkan.image_formats import check_features, format_of, spell
from spirvana.runtime.vulkan.loader import made
from spirvana.runtime.vulkan.memory import Place, choose_type
from spirvana.runtime.vulkan.queue import Queue

_IMAGE_TYPES = {1: vk.VK_IMAGE_TYPE_1D, 2: vk.VK_IMAGE_TYPE_2D, 3: vk.VK_IMAGE_TYPE_3D}
# By the number of dimensions, and whether there are layers.
_VIEW_TYPES = {
    (1, False): vk.VK_IMAGE_VIEW_TYPE_1D,
    (2, False): vk.VK_IMAGE_VIEW_TYPE_2D,
    (3, False): vk.VK_IMAGE_VIEW_TYPE_3D,
    (1, True): vk.VK_IMAGE_VIEW_TYPE_1D_ARRAY,
    (2, True): vk.VK_IMAGE_VIEW_TYPE_2D_ARRAY,
}
_FILTERS = {"nearest": vk.VK_FILTER_NEAREST, "linear": vk.VK_FILTER_LINEAR}
_ADDRESS_MODES = {
    "repeat": vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,
    "mirrored_repeat": vk.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
    "clamp_to_edge": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "clamp_to_border": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
}
_COLOR = vk.VK_IMAGE_ASPECT_COLOR_BIT
_GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
_ALL_WORK = barriers.EARLIER_WORK | barriers.UNIFORM

# Bindings that see the same bytes as the same image share one `VkImage`.
_Key = tuple[BufferRange, Image]


class Images:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._images: dict[tuple[_Key, int], tuple[int, int]] = {}  # By key and usage; with a view.
        self._cleanups: list[Callable[[], None]] = []

    def destroy(self) -> None:
        while self._cleanups:
            self._cleanups.pop()()

    def describe(self, dispatch: Dispatch, binding: Binding, bound: BufferRange) -> dict[str, Any]:
        """The member of a `VkWriteDescriptorSet` that points to a binding's contents."""
        image, info = binding.image, vk.VkDescriptorImageInfo(imageLayout=_GENERAL)
        if image:
            check_features(self._queue.adapter, dispatch.kernel, binding)
            if image.is_buffer:
                view = ctypes.c_uint64(self._buffer_view(image, bound))
                return {"pTexelBufferView": ctypes.pointer(view)}
            _, info.imageView = self._image(dispatch, (bound, image))
        if binding.sampler:
            info.sampler = self._sampler(binding.sampler, image)
        return {"pImageInfo": ctypes.pointer(info)}

    def copy_in(self, commands: int, dispatch: Dispatch) -> None:
        api = self._queue.api
        keys = dict.fromkeys(key for key, _ in _images_of(dispatch))
        for bound, image in keys:
            handle, _ = self._image(dispatch, (bound, image))
            self._discard_contents(commands, handle, image)
            region = _whole(image, bound)
            api.vkCmdCopyBufferToImage(commands, bound.memory.handle, handle, _GENERAL, 1, region)
        if keys:
            barrier(api, commands, _ALL_WORK, _ALL_WORK)

    def copy_out(self, commands: int, dispatch: Dispatch) -> None:
        api = self._queue.api
        written = dict.fromkeys(key for key, binding in _images_of(dispatch) if binding.writes)
        if not written:
            return
        barrier(api, commands, _ALL_WORK, _ALL_WORK)
        for bound, image in written:
            handle, _ = self._image(dispatch, (bound, image))
            region = _whole(image, bound)
            api.vkCmdCopyImageToBuffer(commands, handle, _GENERAL, bound.memory.handle, 1, region)
        barrier(api, commands, _ALL_WORK, _ALL_WORK | barriers.HOST)

    def _discard_contents(self, commands: int, handle: int, image: Image) -> None:
        """Also orders all earlier work before the copy that follows."""
        stages, access = _ALL_WORK.stages, _ALL_WORK.reads | _ALL_WORK.writes
        memory = vk.VkMemoryBarrier(srcAccessMask=access, dstAccessMask=access)
        transition = vk.VkImageMemoryBarrier(
            srcAccessMask=access,
            dstAccessMask=access,
            oldLayout=vk.VK_IMAGE_LAYOUT_UNDEFINED,
            newLayout=_GENERAL,
            image=handle,
            subresourceRange=_all_layers(image),
        )
        self._queue.api.vkCmdPipelineBarrier(
            commands, stages, stages, 0, 1, memory, 0, None, 1, transition
        )

    def _create(self, create: Any, destroy: Any, info: ctypes.Structure) -> int:
        handle = self._queue.create(create, info)
        self._cleanups.append(partial(destroy, self._queue.device, handle, None))
        return handle

    def _image(self, dispatch: Dispatch, key: _Key) -> tuple[int, int]:
        usage = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        for binding in (binding for each, binding in _images_of(dispatch) if each == key):
            is_storage = binding.kind == "storage_image"
            usage |= vk.VK_IMAGE_USAGE_STORAGE_BIT if is_storage else vk.VK_IMAGE_USAGE_SAMPLED_BIT
        if (key, usage) not in self._images:
            self._images[key, usage] = self._new_image(key[1], usage)
        return self._images[key, usage]

    def _new_image(self, image: Image, usage: int) -> tuple[int, int]:
        api, rank = self._queue.api, len(image.extent)
        self._check_size(image)
        info = vk.VkImageCreateInfo(
            imageType=_IMAGE_TYPES[rank],
            format=format_of(image),
            extent=_extent(image),
            mipLevels=1,
            arrayLayers=image.layers or 1,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            tiling=vk.VK_IMAGE_TILING_OPTIMAL,
            usage=usage,
        )
        handle = self._create(api.vkCreateImage, api.vkDestroyImage, info)
        self._give_memory(handle)
        view = vk.VkImageViewCreateInfo(
            image=handle,
            viewType=_VIEW_TYPES[rank, bool(image.layers)],
            format=info.format,
            subresourceRange=_all_layers(image),
        )
        return handle, self._create(api.vkCreateImageView, api.vkDestroyImageView, view)

    def _give_memory(self, handle: int) -> None:
        """An allocation of its own keeps an image clear of `bufferImageGranularity`."""
        api, device, adapter = self._queue.api, self._queue.device, self._queue.adapter
        needs: vk.VkMemoryRequirements = made(api.vkGetImageMemoryRequirements, device, handle)
        memory = made(adapter.api.vkGetPhysicalDeviceMemoryProperties, adapter.handle)
        flags = [each.propertyFlags for each in memory.memoryTypes[: memory.memoryTypeCount]]
        chosen = choose_type(flags, needs.memoryTypeBits, Place.DEVICE)
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=chosen)
        allocation = self._create(api.vkAllocateMemory, api.vkFreeMemory, info)
        api.vkBindImageMemory(device, handle, allocation, 0)

    def _check_size(self, image: Image) -> None:
        adapter = self._queue.adapter
        longest = f"maxImageDimension{len(image.extent)}D"
        limits = {
            "maxTexelBufferElements" if image.is_buffer else longest: max(image.extent),
            "maxImageArrayLayers": image.layers,
        }
        for name, amount in limits.items():
            if amount > getattr(adapter.limits, name):
                raise UnsupportedError(
                    f"an image of {spell(image)} needs {name} of {amount}, "
                    f"but {adapter.name} has {getattr(adapter.limits, name)}"
                )

    def _buffer_view(self, image: Image, bound: BufferRange) -> int:
        api = self._queue.api
        self._check_size(image)
        info = vk.VkBufferViewCreateInfo(
            buffer=bound.memory.handle,
            format=format_of(image),
            offset=bound.offset,
            range=math.prod(image.extent) * image.channels * image.channel_size,
        )
        return self._create(api.vkCreateBufferView, api.vkDestroyBufferView, info)

    def _sampler(self, sampler: Sampler, image: Image | None) -> int:
        api, mode = self._queue.api, _ADDRESS_MODES[sampler.address_mode]
        border = vk.VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK
        if image and image.numeric in ("uint", "sint"):
            border = vk.VK_BORDER_COLOR_INT_TRANSPARENT_BLACK
        info = vk.VkSamplerCreateInfo(
            magFilter=_FILTERS[sampler.filter],
            minFilter=_FILTERS[sampler.filter],
            addressModeU=mode,
            addressModeV=mode,
            addressModeW=mode,
            borderColor=border,
        )
        return self._create(api.vkCreateSampler, api.vkDestroySampler, info)


def _images_of(dispatch: Dispatch) -> Iterator[tuple[_Key, Binding]]:
    for binding, bound in zip(dispatch.kernel.bindings, dispatch.ranges, strict=True):
        if binding.image and not binding.image.is_buffer:
            yield (bound, binding.image), binding


def _extent(image: Image) -> vk.VkExtent3D:
    return vk.VkExtent3D(*(*image.extent, 1, 1)[:3])


def _all_layers(image: Image) -> vk.VkImageSubresourceRange:
    return vk.VkImageSubresourceRange(_COLOR, 0, 1, 0, image.layers or 1)


def _whole(image: Image, bound: BufferRange) -> vk.VkBufferImageCopy:
    layers = vk.VkImageSubresourceLayers(_COLOR, 0, 0, image.layers or 1)
    return vk.VkBufferImageCopy(
        bufferOffset=bound.offset, imageSubresource=layers, imageExtent=_extent(image)
    )
