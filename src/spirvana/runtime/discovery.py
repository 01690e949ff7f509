"""Finds and opens devices. Each is opened once per process."""

import atexit
import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from spirvana.errors import DeviceError, InvalidError
from spirvana.runtime.backend import Backend
from spirvana.runtime.devices.device import Device

if TYPE_CHECKING:
    from spirvana.runtime.vulkan.adapter import Adapter
    from spirvana.runtime.vulkan.backend import VulkanBackend

Selector: TypeAlias = Device | Backend | str | int | None

_HOW_TO_GET_A_DRIVER = {
    "win32": "install the graphics driver from your GPU's maker, which includes a Vulkan driver",
    "darwin": "install the Vulkan driver MoltenVK (brew install molten-vk vulkan-loader)",
    "android": "the system's Vulkan driver must be of version 1.1 or later",
}
_HOW_TO_GET_A_LINUX_DRIVER = (
    "install NVIDIA's Vulkan driver, or Mesa's for other GPUs and the CPU: the package "
    "mesa-vulkan-drivers on Debian, Ubuntu and Fedora"
)

_lock = threading.RLock()
_opened: dict[str | int | None, Device] = {}


class DeviceInfo(NamedTuple):
    """A device that `device(selector)` opens."""

    selector: str
    name: str
    kind: str
    driver: str
    api_version: str


def device(which: Selector = None) -> Device:
    """Opens the best Vulkan device, else the simulator.

    `which` may be "vulkan", a Vulkan device's number, "sim", or "sim:PROFILE".
    """
    if isinstance(which, Device):
        return which
    if isinstance(which, Backend):
        return Device(which)
    if isinstance(which, bool) or not isinstance(which, str | int | None):
        raise _unknown(which)
    if isinstance(which, str) and which.isdecimal() and len(which) < 10:
        which = int(which)
    with _lock:
        if which not in _opened:
            _opened[which] = _open(which)
        return _opened[which]


def available() -> list[DeviceInfo]:
    """The Vulkan devices, then the simulator."""
    from spirvana.runtime.vulkan.adapter import adapters

    with _lock:
        try:
            found = adapters()
        except DeviceError:
            found = []
    infos = [
        DeviceInfo(str(number), each.name, each.kind, each.driver, "{}.{}".format(*each.version))
        for number, each in enumerate(found)
    ]
    return [*infos, DeviceInfo("sim", "checking simulator", "simulator", "Spirvana", "")]


def _open(which: str | int | None) -> Device:
    if which is None:
        try:
            return device("vulkan")
        except DeviceError as error:
            print(f"spirvana: running on the slow simulator: {error}", file=sys.stderr)
            return device("sim")
    if isinstance(which, int) or which == "vulkan":
        return _open_vulkan(which if isinstance(which, int) else None)
    kind, _, profile = which.partition(":")
    if kind != "sim":
        raise _unknown(which)
    from spirvana.runtime.sim import Simulator

    return Device(Simulator(profile=profile) if profile else Simulator(), which)


def _open_vulkan(number: int | None) -> Device:
    from spirvana.runtime.vulkan.adapter import adapters
    from spirvana.runtime.vulkan.backend import VulkanBackend

    try:
        found = adapters()
    except DeviceError as error:
        advice = _HOW_TO_GET_A_DRIVER.get(sys.platform, _HOW_TO_GET_A_LINUX_DRIVER)
        raise DeviceError(f"no Vulkan device ({error}); {advice}") from None
    if number is None:
        return _open_best(found)
    if not 0 <= number < len(found):
        names = ", ".join(f"{each} ({adapter.name})" for each, adapter in enumerate(found))
        raise DeviceError(f"there is no Vulkan device {number}; there are: {names}")
    try:
        backend = VulkanBackend(found[number])
    except DeviceError as error:
        raise DeviceError(f"{found[number].name} does not open: {error}") from None
    opened = Device(backend, number)
    atexit.register(_finish, opened, backend, os.getpid())
    return opened


def _open_best(found: "list[Adapter]") -> Device:
    """A device that does not open is passed over, with a word of why."""
    failures: list[str] = []
    for number in sorted(range(len(found)), key=lambda each: found[each].rank):
        try:
            opened = device(number)
        except DeviceError as error:
            failures.append(str(error))
            continue
        if failures:
            print(f"spirvana: running on {opened.name}: {'; '.join(failures)}", file=sys.stderr)
        return opened
    raise DeviceError("; ".join(failures))


def _finish(opened: Device, backend: "VulkanBackend", process: int) -> None:
    """Lets enqueued work end before the driver unloads, unless Ctrl-C gave up on it."""
    if os.getpid() == process:
        with suppress(DeviceError, KeyboardInterrupt):
            opened.engine.lock.__enter__()  # For good, so that daemon threads submit nothing more.
            if not backend.queue.interrupted:
                backend.synchronize()


def _unknown(which: object) -> InvalidError:
    return InvalidError(
        f"unknown device {which!r}; use 'vulkan', a device's number, 'sim' or 'sim:PROFILE'"
    )
