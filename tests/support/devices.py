"""Devices for tests. Vulkan runs under the validation layers, and any message fails the test."""

import os
import tempfile
from functools import cache
from unittest import mock

import pytest

from spirvana.errors import DeviceError
from spirvana.runtime import discovery
from spirvana.runtime.vulkan.adapter import adapters_of
from spirvana.runtime.vulkan.backend import VulkanBackend
from spirvana.runtime.vulkan.instance import Instance, instance, validation_listeners
from support.oracles import missing, other_driver

messages = []
validation_listeners.append(messages.append)

os.environ["VK_KHRONOS_VALIDATION_VALIDATE_SYNC"] = "true"
os.environ["VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC"] = "true"
os.environ["VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT"] = "false"

# Tests neither use nor fill the user's pipeline cache.
_cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ["XDG_CACHE_HOME"] = _cache.name


# The Vulkan device of the running test, if that is not the default one.
_chosen = None


@cache
def swiftshader():
    """On an instance of its own, so that the other tests and their processes never see it."""
    manifest = str(other_driver("swiftshader") / "swiftshader" / "vk_swiftshader_icd.json")
    vulkan_device()  # First, since lavapipe does not load beside libraries that SwiftShader brought.
    with mock.patch.dict(os.environ, VK_DRIVER_FILES=manifest, VK_ICD_FILENAMES=manifest):
        (adapter,) = adapters_of(Instance())
        return discovery.device(VulkanBackend(adapter))


@pytest.fixture(autouse=True)
def vulkan_driver(request):
    """conftest.py gives this the parameter "swiftshader", to repeat a test there."""
    global _chosen
    _chosen = swiftshader() if getattr(request, "param", None) == "swiftshader" else None
    yield
    _chosen = None


def vulkan_device():
    if _chosen:
        return _chosen
    try:
        found = discovery.device("vulkan")
    except DeviceError:
        missing("a Vulkan driver")
    if not instance().validated and os.environ.get("CI") == "true":
        missing("the Vulkan validation layer")
    return found


@pytest.fixture
def gpu():
    return vulkan_device()


@pytest.fixture(params=["vulkan", "sim"])
def device(request):
    return vulkan_device() if request.param == "vulkan" else discovery.device("sim")


@pytest.fixture(autouse=True)
def _no_validation_messages():
    yield
    seen = "\n".join(messages)
    messages.clear()
    assert not seen, f"the validation layers said:\n{seen}"
