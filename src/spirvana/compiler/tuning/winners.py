"""The fastest options of each kernel, kept in the user's cache folder."""

import hashlib
import json
from typing import NamedTuple

import spirvana
from spirvana.runtime.devices.device import Device
from spirvana.runtime.vulkan.backend import VulkanBackend
from spirvana.runtime.vulkan.disk_cache import DiskCache, cache_folder
from spirvana.target import Target


class Outcome(NamedTuple):
    """Of the search for one problem. It is repeated only under a larger budget than `budget`."""

    winner: str | None  # None if the default stays.
    budget: float  # Infinite if the search was not cut short.


class Winners:
    """Those of one device, driver and target. They lapse with the version of Spirvana."""

    def __init__(self, identity: bytes, target: Target) -> None:
        self._identity = identity + f"\n{spirvana.__version__}\n{target.name}\n".encode()
        self._disk = DiskCache(cache_folder() / "tuning")
        # So that a cache that cannot be written still serves the compilation that tuned.
        self._known: dict[str, dict[str, Outcome]] = {}

    def outcomes(self, kernel: str) -> dict[str, Outcome]:
        """By problem. `kernel` is a fingerprint."""
        if kernel not in self._known:
            stored = json.loads(self._disk.get(self._key(kernel)) or "{}")
            self._known[kernel] = {problem: Outcome(*each) for problem, each in stored.items()}
        return self._known[kernel]

    def picks(self, kernel: str) -> dict[str, str]:
        outcomes = self.outcomes(kernel).items()
        return {problem: outcome.winner for problem, outcome in outcomes if outcome.winner}

    def put(self, kernel: str, problem: str, outcome: Outcome) -> None:
        outcomes = self.outcomes(kernel)
        outcomes[problem] = outcome
        self._disk.put(self._key(kernel), json.dumps(outcomes).encode())

    def _key(self, kernel: str) -> str:
        return hashlib.sha256(self._identity + kernel.encode()).hexdigest()


def winners_on(device: Device, target: Target) -> Winners | None:
    """None for the simulator, whose times say nothing."""
    backend = device.engine.backend
    if not isinstance(backend, VulkanBackend):
        return None
    return Winners(backend.queue.adapter.identity, target)
