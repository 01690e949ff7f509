"""Devices for tests. Vulkan runs under the validation layers, and any message fails the test."""

import os
import tempfile

import pytest

from spirvana.errors import DeviceError
from spirvana.runtime import discovery
from spirvana.runtime.vulkan.instance import instance, validation_listeners
from support.oracles import missing

messages = []
validation_listeners.append(messages.append)

os.environ["VK_KHRONOS_VALIDATION_VALIDATE_SYNC"] = "true"
os.environ["VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC"] = "true"
os.environ["VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT"] = "false"

# Tests neither use nor fill the user's pipeline cache.
_cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ["XDG_CACHE_HOME"] = _cache.name


def vulkan_device():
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
