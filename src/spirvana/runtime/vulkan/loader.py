"""Loads Vulkan's commands, and turns their error codes into exceptions."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from spirvana.errors import DeviceError
from spirvana.runtime.backend import OutOfMemoryError
from spirvana.runtime.vulkan import generated as vk

# MoltenVK also works without the loader. Android's loader has no version in its name.
_LIBRARIES = {"win32": "vulkan-1.dll", "darwin": "libvulkan.1.dylib libMoltenVK.dylib"}
_OTHER_LIBRARIES = "libvulkan.so.1 libvulkan.so"
# Where the Vulkan SDK, Homebrew and MacPorts install. macOS searches none of them by itself.
_MACOS_FOLDERS = ("/usr/local/lib", "/opt/homebrew/lib", "/opt/local/lib")


def check(command: str, result: int, *_: object) -> int:
    """Passes a success code on."""
    if result >= 0:
        return result
    code = f"{command}: {vk.RESULT_NAMES.get(result, result)}"
    if result == vk.VK_ERROR_DEVICE_LOST:
        raise DeviceError(
            f"the device was lost ({code}): a kernel ran too long or left its buffers, or the "
            "driver failed; restart the process, and try the program on the simulator"
        )
    if result == vk.VK_ERROR_OUT_OF_DEVICE_MEMORY:
        raise OutOfMemoryError(f"out of device memory ({code})")
    if result == vk.VK_ERROR_OUT_OF_HOST_MEMORY:
        raise OutOfMemoryError(f"the driver is out of memory on the host ({code})")
    raise DeviceError(f"the Vulkan driver failed in {code}")


class Commands:
    """The commands of an instance or of a device, each loaded when first used."""

    def __init__(self, find: Callable[[bytes], int | None]) -> None:
        self._find = find

    def __getattr__(self, name: str) -> Any:
        if name not in vk.COMMANDS:
            raise AttributeError(name)
        address = self._find(name.encode())
        if not address:
            raise DeviceError(f"the Vulkan driver lacks {name}")
        function = ctypes.CFUNCTYPE(*vk.COMMANDS[name])(address)
        if function.restype is ctypes.c_int32:
            function.errcheck = partial(check, name)  # type: ignore[assignment]
        setattr(self, name, function)
        return function


def library_paths(platform: str) -> list[str]:
    """What to try in turn. A bare name leaves the search to the system."""
    folders = [""]
    if platform == "darwin":
        if sdk := os.environ.get("VULKAN_SDK"):
            folders.append(os.path.join(sdk, "lib"))
        folders += [os.path.join(sys.prefix, "lib"), *_MACOS_FOLDERS]
    names = _LIBRARIES.get(platform, _OTHER_LIBRARIES).split()
    return [os.path.join(folder, name) for name in names for folder in folders]


def _load_library() -> ctypes.CDLL:
    paths = library_paths(sys.platform)
    for path in paths:
        with suppress(OSError):
            return ctypes.CDLL(path)
    raise DeviceError(f"{paths[0]} is not installed")


@cache
def _library() -> ctypes.CDLL:
    library = _load_library()
    result, *parameters = vk.COMMANDS["vkGetInstanceProcAddr"]
    library.vkGetInstanceProcAddr.restype = result
    library.vkGetInstanceProcAddr.argtypes = parameters
    return library


def instance_commands(instance: int | None) -> Commands:
    return Commands(partial(_library().vkGetInstanceProcAddr, instance))


def made(command: Any, *arguments: Any) -> Any:
    """Calls a command whose last parameter receives a handle, a number or a struct."""
    result = command.argtypes[-1]._type_()
    command(*arguments, result)
    return result if isinstance(result, ctypes.Structure) else result.value


def listed(command: Any, *arguments: Any) -> list[Any]:
    """Calls a command whose last two parameters are a count and an array."""
    element = command.argtypes[-1]._type_
    count = ctypes.c_uint32()
    command(*arguments, count, None)
    items = array(element, [element() for _ in range(count.value)])
    command(*arguments, count, items)
    return list(items[: count.value])


def array(element: Any, items: Sequence[Any]) -> Any:
    return (element * len(items))(*items)


def strings(names: Sequence[str]) -> Any:
    return array(ctypes.c_char_p, [name.encode() for name in names])


def chain(structs: Sequence[Any]) -> int | None:
    """Links structs through `pNext` and returns the head. The caller keeps them alive."""
    head = None
    for struct in reversed(structs):
        struct.pNext, head = head, ctypes.addressof(struct)
    return head


def extension_names(properties: Sequence[vk.VkExtensionProperties]) -> set[str]:
    return {each.extensionName.decode() for each in properties}
