"""What Vulkan does not say about a device, and the scheduler needs: registers, cores, matrix units.

These come from the vendors' documents and their drivers' sources. None changes a result, so a
device that is missing here only gets slower code.
"""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from spirvana.runtime.vulkan import generated as vk
from spirvana.target.quirks import DEFAULT_QUIRKS, OLD_LAVAPIPE_QUIRKS, SWIFTSHADER_QUIRKS

if TYPE_CHECKING:
    from spirvana.runtime.vulkan.adapter import Adapter

# PCI vendor numbers. Apple's is the one that MoltenVK reports.
AMD, APPLE, ARM, INTEL, NVIDIA, QUALCOMM = 0x1002, 0x106B, 0x13B5, 0x8086, 0x10DE, 0x5143

_REGISTERS = {AMD: 256, APPLE: 128, ARM: 64, NVIDIA: 255, QUALCOMM: 96}
# A CPU has far fewer, but what it spills stays in its nearest cache, and large tiles are up to
# twice as fast on lavapipe. SwiftShader takes too long to build them.
_LAVAPIPE_REGISTERS, _CPU_REGISTERS = 256, 128
_UNKNOWN_REGISTERS = 64

# By the device's name, where no extension tells. The first match counts.
_COMPUTE_UNITS = {
    r"Apple M\d+ Ultra": 64,
    r"Apple M\d+ Max": 32,
    r"Apple M\d+ Pro": 16,
    r"Apple M\d": 8,
    r"Apple A\d": 5,
    r"Arc.*\bA7\d0": 32,
    r"Arc.*\b[AB]5\d0": 20,
    r"Arc.*\bA3\d0": 8,
    r"Intel.*\bU?HD Graphics": 3,
}
_INTEGRATED_COMPUTE_UNITS = 6

# Windows resets a device after 2 s in one submission, and others after 5 to 10 s. An estimate of a
# quarter of a second, at rates that a weak GPU of its kind reaches, leaves room for being wrong.
_SECONDS_IN_A_SUBMISSION = 0.25
_INTEGRATED_RATE = 4e10  # Operations in a second.
_RATE_OF_A_COMPUTE_UNIT = 3e10
_FEWEST_COMPUTE_UNITS = 16


def preferred_subgroup_size(adapter: Adapter) -> int | None:
    """The size that kernels are written for, among those that a pipeline can count on."""
    sizes = adapter.subgroup_sizes
    # Intel's drivers name 32, at which each invocation has half the registers that it has at 16.
    usual = 16 if adapter.vendor == INTEL else adapter.subgroups.subgroupSize
    return usual if usual in sizes else max(sizes, default=None)


def max_registers(adapter: Adapter) -> int:
    if adapter.kind == "CPU":
        return _LAVAPIPE_REGISTERS if adapter.name.startswith("llvmpipe") else _CPU_REGISTERS
    if adapter.vendor == INTEL:
        # A thread has 128 in subgroups of 16 from Xe2 on, and before that in subgroups of 8, which
        # the driver falls back to if it may. Addresses and messages take over a third of them.
        return 80 if _is_xe2(adapter) else 64
    if adapter.name.startswith("Apple"):  # Mesa's driver gives its own vendor number.
        return _REGISTERS[APPLE]
    return _REGISTERS.get(adapter.vendor, _UNKNOWN_REGISTERS)


def emulates_matrices(adapter: Adapter) -> bool:
    """Whether the cooperative matrices that the driver offers are made of ordinary arithmetic."""
    if adapter.vendor == AMD:
        # AMD's own driver offers them on every GPU. The units came with RDNA3, as did this product.
        products = adapter.query(vk.VkPhysicalDeviceShaderIntegerDotProductProperties)
        return not products.integerDotProduct4x8BitPackedMixedSignednessAccelerated
    if adapter.vendor == INTEL:
        is_alchemist = adapter.properties.deviceID >> 8 == 0x56
        return not (is_alchemist or _is_xe2(adapter))
    return adapter.kind == "CPU"


def matrix_overhead(adapter: Adapter) -> int:
    """Fitted to the register counts of Mesa 25.0's compilers.

    RDNA3 keeps a copy of each factor in every 16 lanes. Mesa's Intel driver loads a matrix one
    element at a time. On Arc's first series, llama.cpp finds them slower than plain arithmetic.
    """
    is_costly_intel = adapter.vendor == INTEL and ("Mesa" in adapter.driver or not _is_xe2(adapter))
    return 6 if adapter.vendor == AMD or is_costly_intel else 1


def has_matrix_fragments(adapter: Adapter) -> bool:
    """The layout is the driver's choice, and has been seen only with NVIDIA's own."""
    return adapter.vendor == NVIDIA and "Mesa" not in adapter.driver


def compute_units(adapter: Adapter) -> int | None:
    if "VK_NV_shader_sm_builtins" in adapter.extensions:
        return int(adapter.query(vk.VkPhysicalDeviceShaderSMBuiltinsPropertiesNV).shaderSMCount)
    if "VK_AMD_shader_core_properties2" in adapter.extensions:
        cores = adapter.query(vk.VkPhysicalDeviceShaderCoreProperties2AMD)
        return int(cores.activeComputeUnitCount)
    if "VK_ARM_shader_core_builtins" in adapter.extensions:
        arm = adapter.query(vk.VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM)
        return int(arm.shaderCoreCount)
    if adapter.kind == "CPU":
        return os.cpu_count()
    for pattern, count in _COMPUTE_UNITS.items():
        if re.search(pattern, adapter.name):
            return count
    return _INTEGRATED_COMPUTE_UNITS if adapter.kind == "integrated GPU" else None


def max_work_of(adapter: Adapter) -> int:
    """The operations that one submission may hold, if the device has a watchdog."""
    units = max(adapter.target.compute_units or 0, _FEWEST_COMPUTE_UNITS)
    rate = units * _RATE_OF_A_COMPUTE_UNIT if adapter.kind == "discrete GPU" else _INTEGRATED_RATE
    return int(rate * _SECONDS_IN_A_SUBMISSION)


def max_loop_steps(adapter: Adapter) -> int | None:
    """lavapipe 22 has a limit and 26 has none; versions between are checked as if they had."""
    version = re.match(r"llvmpipe Mesa (\d+)", adapter.driver)
    return 65535 if version and int(version.group(1)) < 26 else None


def quirks(adapter: Adapter) -> frozenset[str]:
    if adapter.name.startswith("SwiftShader"):
        return SWIFTSHADER_QUIRKS
    return OLD_LAVAPIPE_QUIRKS if max_loop_steps(adapter) else DEFAULT_QUIRKS


def _is_xe2(adapter: Adapter) -> bool:
    """Xe2 dropped subgroups of 8."""
    return min(adapter.subgroup_sizes, default=0) == 16
