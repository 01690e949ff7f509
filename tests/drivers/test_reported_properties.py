"""The default device runs programs while it reports the properties of drivers that are not here."""

import numpy as np
import pytest

import spirvana
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan import hardware
from spirvana.runtime.vulkan.adapter import Adapter
from spirvana.runtime.vulkan.backend import VulkanBackend
from spirvana.selftest import edge_values, kernel_kinds
from support.kernels import kernel
from support.oracles import spirv_dis

KINDS = {case.name: case for case in kernel_kinds.cases()}
INTEGRATED = "integrated GPU"


class Posing(Adapter):
    """`members` replace those of their names in whichever struct of properties has them."""

    def __init__(self, gpu, name, vendor, kind, **members):
        real = gpu.engine.backend.queue.adapter
        super().__init__(real.api, real.handle)
        self.name, self.vendor, self.kind, self.members = name, vendor, kind, members
        self.extensions -= {"VK_NV_shader_sm_builtins", "VK_AMD_shader_core_properties2"}

    def query(self, struct):
        result = super().query(struct)
        for name in self.members.keys() & dir(result):
            setattr(result, name, self.members[name])
        return result

    def device(self):
        return spirvana.device(VulkanBackend(self))


@pytest.fixture
def moltenvk(gpu):
    """It names a range of subgroup sizes, of which a pipeline cannot ask for one."""
    members = {
        "minSubgroupSize": 4,
        "requiredSubgroupSizeStages": 0,
        "shaderRoundingModeRTEFloat64": False,
    }
    adapter = Posing(gpu, "Apple M2 Max", hardware.APPLE, INTEGRATED, **members)
    adapter._core_features.shaderFloat64 = False
    return adapter.device()


def test_apple_silicon_reduces_with_subgroups(gpu, moltenvk):
    assert moltenvk.target.subgroup_size == gpu.target.subgroup_size
    case = KINDS["softmax of 1001"]
    program = case.compile(moltenvk)
    needs = program.kernels[0].requires
    assert needs.subgroup_size and any("GroupNonUniform" in each for each in needs.capabilities)
    assert not list(case.faults(program))


def test_f16_asks_for_no_rounding_mode_of_a_width_that_the_device_lacks(moltenvk):
    (case,) = (case for case in edge_values.cases(moltenvk.target) if case.name == "float16")
    program = case.compile(moltenvk)
    text = "".join(spirv_dis(each.spirv) for each in program.kernels)
    assert "RoundingModeRTE 16" in text and "RoundingModeRTE 64" not in text
    assert not list(case.faults(program))


@pytest.mark.parametrize(
    ("name", "vendor", "kind", "units"),
    [
        ("Apple M1", hardware.APPLE, INTEGRATED, 8),
        ("Apple M2 Max", hardware.APPLE, INTEGRATED, 32),
        ("Intel(R) Arc(tm) A380 Graphics (DG2)", hardware.INTEL, "discrete GPU", 8),
        ("Intel(R) UHD Graphics 620 (KBL GT2)", hardware.INTEL, INTEGRATED, 3),
        ("Turnip Adreno (TM) 740", hardware.QUALCOMM, INTEGRATED, 6),
    ],
)
def test_compute_units_follow_from_the_name(gpu, name, vendor, kind, units):
    assert Posing(gpu, name, vendor, kind).target.compute_units == units


@pytest.fixture
def few_subgroups(gpu):
    """As on Intel's GPUs, a workgroup can have more threads than its subgroups of a pinned size."""
    members = {
        "minSubgroupSize": 4,
        "requiredSubgroupSizeStages": vk.VK_SHADER_STAGE_COMPUTE_BIT,
        "maxComputeWorkgroupSubgroups": 8,
    }
    return Posing(gpu, "Few subgroups", 0, INTEGRATED, **members).device()


@pytest.mark.parametrize("name", ["one long sum", "f32 product", "scan", "sort"])
def test_kernels_keep_to_the_subgroups_of_a_workgroup(few_subgroups, name):
    program, size = KINDS[name].compile(few_subgroups), few_subgroups.target.subgroup_size
    assert all(np.prod(each.workgroup_size) <= 8 * size for each in program.kernels)
    assert not list(KINDS[name].faults(program))


def test_a_kernel_for_smaller_subgroups_than_it_can_have_is_refused(gpu, few_subgroups):
    body = """%mine = memref.load %x[%tid] : memref<64xf32>
      %sum = gpu.all_reduce add %mine uniform {} : (f32) -> f32
      memref.store %sum, %x[%tid] : memref<64xf32>"""
    source, target = kernel("%x: memref<64xf32>", body, (64, 1, 1)), gpu.target
    program = spirvana.compile(source, device=few_subgroups, target=target.replace(subgroup_size=4))
    with pytest.raises(
        spirvana.UnsupportedError, match=r"allows 8 subgroups \(maxComputeWorkgroup"
    ):
        program(np.ones(64, np.float32), grid=1)
