"""Where the value tests run."""

from dataclasses import replace

import numpy as np
import pytest

import spirvana
from spirvana.target import profile
from support.devices import vulkan_device
from support.elementwise import Runner


def _with(target, *capabilities):
    return replace(target, capabilities=target.capabilities.union(capabilities))


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(params=["vulkan", "vulkan-bare", "sim", "sim-phone"])
def runner(request):
    """The device's own types on scalars and the emulations on vectors; the simulator the reverse.

    The bare target has the two float types without the integers of their widths.
    """
    if request.param == "vulkan":
        return Runner(vulkan_device())
    if request.param == "vulkan-bare":
        return Runner(vulkan_device(), _with(profile("phone"), "Float16", "Float64"), lanes=2)
    if request.param == "sim":
        return Runner(spirvana.device("sim"), lanes=3)
    return Runner(spirvana.device("sim:phone"), profile("phone"))
