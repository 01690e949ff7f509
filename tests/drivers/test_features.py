"""What the Vulkan backend makes of a device's features."""

import pytest

import spirvana
from spirvana import spec
from spirvana.plan import Kernel, Requirements
from spirvana.runtime.requirements import SUPPORTED_CAPABILITIES, check_kernel
from spirvana.runtime.vulkan import features
from support.devices import swiftshader


def test_the_supported_capabilities_are_those_that_a_device_can_get():
    possible = {
        *features.ALWAYS.split(),
        *features.CORE_FEATURES,
        *(name for feature in features.FEATURES for name in feature.members if name),
        *features.SUBGROUP_CAPABILITIES,
        *features.FLOAT_CONTROL_CAPABILITIES,
    }
    assert possible == SUPPORTED_CAPABILITIES == spec.implied_capabilities(possible)


@pytest.mark.parametrize(
    ("capability", "blame"),
    [("RayQueryKHR", "Spirvana does not support"), ("Float64", "apple lacks")],
)
def test_a_refusal_says_whose_limit_it_is(capability, blame):
    kernel = Kernel("k", b"", requires=Requirements(capabilities=(capability,)))
    with pytest.raises(spirvana.UnsupportedError, match=blame):
        check_kernel(kernel, spirvana.device("sim:apple").engine.backend)


def test_a_capability_comes_only_with_those_that_it_implies():
    capabilities = swiftshader().target.capabilities
    assert "DotProduct" in capabilities and "Int8" not in capabilities
    assert spec.implied_capabilities(capabilities) == capabilities
