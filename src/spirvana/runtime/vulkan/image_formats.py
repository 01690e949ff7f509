"""Which `VkFormat` holds an image's texels, and whether a device can use it so."""

from spirvana.errors import UnsupportedError
from spirvana.plan import Binding, Kernel
from spirvana.plan.descriptors import Image
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.adapter import Adapter
from spirvana.runtime.vulkan.loader import made

# By channels and bytes per channel. Vulkan numbers the other formats of each size around this one.
_UINT_FORMATS = {
    (1, 1): vk.VK_FORMAT_R8_UINT,
    (2, 1): vk.VK_FORMAT_R8G8_UINT,
    (4, 1): vk.VK_FORMAT_R8G8B8A8_UINT,
    (1, 2): vk.VK_FORMAT_R16_UINT,
    (2, 2): vk.VK_FORMAT_R16G16_UINT,
    (4, 2): vk.VK_FORMAT_R16G16B16A16_UINT,
    (1, 4): vk.VK_FORMAT_R32_UINT,
    (2, 4): vk.VK_FORMAT_R32G32_UINT,
    (4, 4): vk.VK_FORMAT_R32G32B32A32_UINT,
}
_DISTANCE_FROM_UINT = {"unorm": -4, "snorm": -3, "uint": 0, "sint": 1, "sfloat": 2}
_FEATURES = {
    "storage_image": vk.VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT,
    "sampled_image": vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
    "combined_image_sampler": vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
    "storage_texel_buffer": vk.VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT,
    "uniform_texel_buffer": vk.VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT,
}


def format_of(image: Image) -> int:
    return _UINT_FORMATS[image.channels, image.channel_size] + _DISTANCE_FROM_UINT[image.numeric]


def spell(image: Image) -> str:
    """Such as `640x480 R8G8_UNORM`."""
    channels = "".join(f"{letter}{8 * image.channel_size}" for letter in "RGBA"[: image.channels])
    return f"{'x'.join(map(str, image.sizes))} {channels}_{image.numeric.upper()}"


def check_features(adapter: Adapter, kernel: Kernel, binding: Binding) -> None:
    image = binding.image
    assert image is not None
    query = adapter.api.vkGetPhysicalDeviceFormatProperties
    properties: vk.VkFormatProperties = made(query, adapter.handle, format_of(image))
    offered = properties.bufferFeatures if image.is_buffer else properties.optimalTilingFeatures
    subject = f"set {binding.set}, binding {binding.binding}: {adapter.name}"
    if not offered & _FEATURES[binding.kind]:
        raise UnsupportedError(f"{subject} cannot use {spell(image)} as a {binding.kind}")
    samplers = [binding.sampler] if binding.sampler else []
    if binding.kind == "sampled_image" and image.numeric not in ("uint", "sint"):
        samplers = [x.sampler for x in kernel.bindings if x.sampler and x.kind == "sampler"]
    can_filter = offered & vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT
    if not can_filter and any(sampler.filter == "linear" for sampler in samplers):
        raise UnsupportedError(
            f"{subject} cannot filter {spell(image)} linearly; pass Sampler(filter='nearest')"
        )
