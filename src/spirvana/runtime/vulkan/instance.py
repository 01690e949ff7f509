"""The process's one Vulkan instance."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from spirvana.errors import DeviceError
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.loader import (
    extension_names,
    instance_commands,
    listed,
    made,
    strings,
)

API_VERSION = (1, 4)
_VALIDATION_LAYER = "VK_LAYER_KHRONOS_validation"
_PORTABILITY = "VK_KHR_portability_enumeration"

_MessageCallback = ctypes.CFUNCTYPE(
    ctypes.c_uint32,
    ctypes.c_uint32,
    ctypes.c_uint32,
    ctypes.POINTER(vk.VkDebugUtilsMessengerCallbackDataEXT),
    ctypes.c_void_p,
)

# Listeners added before the first device is opened switch the validation layer on, if it is
# installed, and get its warnings and errors.
validation_listeners: list[Callable[[str], None]] = []


@_MessageCallback  # type: ignore[untyped-decorator]
def _on_message(severity: int, kind: int, data: Any, user: int) -> int:
    for listener in validation_listeners:
        listener(data.contents.pMessage.decode(errors="replace"))
    return 0


class Instance:
    """A connection to the installed drivers, which lasts as long as the process."""

    def __init__(self) -> None:
        loader = instance_commands(None)
        offered = extension_names(listed(loader.vkEnumerateInstanceExtensionProperties, None))
        self.validated = bool(validation_listeners) and _VALIDATION_LAYER.encode() in _layers()
        layers = [_VALIDATION_LAYER] if self.validated else []
        extensions = ["VK_EXT_debug_utils"] if self.validated else []
        flags = 0
        if _PORTABILITY in offered:  # Without it the loader hides MoltenVK.
            extensions.append(_PORTABILITY)
            flags = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
        application = vk.VkApplicationInfo(
            pEngineName=b"Spirvana", apiVersion=API_VERSION[0] << 22 | API_VERSION[1] << 12
        )
        info = vk.VkInstanceCreateInfo(
            flags=flags,
            pApplicationInfo=ctypes.pointer(application),
            enabledLayerCount=len(layers),
            ppEnabledLayerNames=strings(layers),
            enabledExtensionCount=len(extensions),
            ppEnabledExtensionNames=strings(extensions),
        )
        try:
            self.handle: int = made(loader.vkCreateInstance, info, None)
        except DeviceError as error:
            raise DeviceError(f"no driver starts: {error}") from None
        self.api = instance_commands(self.handle)
        if self.validated:
            self._listen()

    def _listen(self) -> None:
        info = vk.VkDebugUtilsMessengerCreateInfoEXT(
            messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
            | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT
            | vk.VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
            pfnUserCallback=ctypes.cast(_on_message, ctypes.c_void_p),
        )
        made(self.api.vkCreateDebugUtilsMessengerEXT, self.handle, info, None)


def _layers() -> set[bytes]:
    found: list[vk.VkLayerProperties]
    found = listed(instance_commands(None).vkEnumerateInstanceLayerProperties)
    return {layer.layerName for layer in found}


@cache
def instance() -> Instance:
    return Instance()
