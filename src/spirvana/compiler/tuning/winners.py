"""The fastest option for each problem, kept in the user's cache folder."""

import hashlib
from collections.abc import Sequence

import spirvana
from spirvana.runtime.devices.device import Device
from spirvana.runtime.vulkan.backend import VulkanBackend
from spirvana.runtime.vulkan.disk_cache import DiskCache, cache_folder


class Winners:
    """Those of one device and driver. They lapse when Spirvana, or the list of options, changes."""

    def __init__(self, identity: bytes) -> None:
        self._identity = identity
        self._disk = DiskCache(cache_folder() / "tuning")
        # So that a cache that cannot be written still serves the compilation that tuned.
        self._found: dict[str, str] = {}

    def get(self, problem: str, options: Sequence[str]) -> int | None:
        key = self._key(problem, options)
        winner = self._found.get(key) or self._disk.get(key).decode()
        return options.index(winner) if winner in options else None

    def put(self, problem: str, options: Sequence[str], winner: int) -> None:
        key = self._key(problem, options)
        self._found[key] = options[winner]
        self._disk.put(key, options[winner].encode())

    def _key(self, problem: str, options: Sequence[str]) -> str:
        text = "\n".join([spirvana.__version__, problem, *options])
        return hashlib.sha256(self._identity + text.encode()).hexdigest()


def winners_on(device: Device) -> Winners | None:
    """None for the simulator, whose times say nothing."""
    backend = device.engine.backend
    return Winners(backend.queue.adapter.identity) if isinstance(backend, VulkanBackend) else None
