"""A physical device: what it offers, as a target, and how to open it."""

import ctypes
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, TypeVar

from spirvana import spec
from spirvana.errors import DeviceError
from spirvana.runtime.vulkan import features, hardware
from spirvana.runtime.vulkan import generated as vk
from spirvana.runtime.vulkan.features import Feature
from spirvana.runtime.vulkan.instance import API_VERSION, Instance, instance
from spirvana.runtime.vulkan.loader import (
    Commands,
    array,
    chain,
    extension_names,
    listed,
    made,
    strings,
)
from spirvana.target import MatrixShape, Target

# Best first.
_KINDS = {
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: "discrete GPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: "integrated GPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: "virtual GPU",
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER: "other",
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU: "CPU",
}
_SPIRV_VERSIONS = {(1, 1): (1, 3), (1, 2): (1, 5), (1, 3): (1, 6), (1, 4): (1, 6)}

_Properties = TypeVar("_Properties", bound=vk.Tagged)


class Adapter:
    """A physical device."""

    def __init__(self, api: Commands, handle: int) -> None:
        self.handle = handle
        self.api = api
        self.properties: vk.VkPhysicalDeviceProperties
        self.properties = made(api.vkGetPhysicalDeviceProperties, handle)
        self.limits = self.properties.limits
        self.name: str = self.properties.deviceName.decode(errors="replace")
        self.vendor: int = self.properties.vendorID
        self.kind = _KINDS.get(self.properties.deviceType, "other")
        self.rank = list(_KINDS.values()).index(self.kind)
        packed = self.properties.apiVersion
        self.version: tuple[int, int] = min((packed >> 22, packed >> 12 & 0x3FF), API_VERSION)
        self.extensions = extension_names(
            listed(api.vkEnumerateDeviceExtensionProperties, handle, None)
        )
        families: list[vk.VkQueueFamilyProperties]
        families = listed(api.vkGetPhysicalDeviceQueueFamilyProperties, handle)
        # The timestamp bits of each family that can compute.
        self.queue_families: dict[int, int] = {
            index: family.timestampValidBits
            for index, family in enumerate(families)
            if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT
        }
        self._draws = [bool(each.queueFlags & vk.VK_QUEUE_GRAPHICS_BIT) for each in families]

    @property
    def queue_family(self) -> int:
        """On an H100, a queue that cannot draw idles half as long between two submissions."""
        timed = self.queue_families
        return min(timed, key=lambda index: (not timed[index], self._draws[index]))

    @property
    def driver(self) -> str:
        if not self._has(Feature("VK_KHR_driver_properties", (1, 2))):
            return f"version {self.properties.driverVersion:#x}"
        driver = self.query(vk.VkPhysicalDeviceDriverProperties)
        return b" ".join([driver.driverName, driver.driverInfo]).decode(errors="replace")

    @property
    def identity(self) -> bytes:
        """Differs between devices or drivers whose compiled pipelines differ."""
        known = self.properties
        numbers = f"{known.vendorID} {known.deviceID} {known.driverVersion} {self.driver}"
        return numbers.encode() + bytes(known.pipelineCacheUUID)

    @property
    def may_drive_display(self) -> bool:
        """The system resets such a device when one submission takes a few seconds."""
        return self.kind != "CPU" and any(self._draws)

    @cached_property
    def max_allocation_size(self) -> int:
        """The largest buffer, of which a kernel may bind `target.max_buffer_size` at a time."""
        size = self.query(vk.VkPhysicalDeviceMaintenance3Properties).maxMemoryAllocationSize
        if self._has(features.MAINTENANCE_4):
            buffer_size = self.query(vk.VkPhysicalDeviceMaintenance4Properties).maxBufferSize
            # Only the limit on buffers is a rule. Past that on allocations a driver may answer
            # that it is out of memory, and NVIDIA's, which names 4 GiB, does not.
            size = buffer_size if self.vendor == hardware.NVIDIA else min(size, buffer_size)
        # Some drivers say 2**64 - 1, which no signed integer holds.
        return int(min(size, 2**62)) & -256

    @property
    def gives_statistics(self) -> bool:
        return self._is_on("pipelineExecutableInfo")

    @cached_property
    def subgroups(self) -> vk.VkPhysicalDeviceSubgroupProperties:
        return self.query(vk.VkPhysicalDeviceSubgroupProperties)

    @cached_property
    def subgroup_control(self) -> vk.VkPhysicalDeviceSubgroupSizeControlProperties:
        return self.query(vk.VkPhysicalDeviceSubgroupSizeControlProperties)

    @cached_property
    def subgroup_sizes(self) -> tuple[int, ...]:
        """The sizes that a pipeline can count on. If there are several, it must ask for one."""
        if not self._is_on("computeFullSubgroups"):
            return ()
        control = self.subgroup_control
        least, most = control.minSubgroupSize, control.maxSubgroupSize
        if self.vendor == hardware.APPLE:
            # MoltenVK can only guess at a least size. Apple's GPUs always use the largest.
            least = most
        stages = control.requiredSubgroupSizeStages if self._is_on("subgroupSizeControl") else 0
        if least != most and not stages & vk.VK_SHADER_STAGE_COMPUTE_BIT:
            return ()
        return tuple(2**bits for bits in range(8) if least <= 2**bits <= most)

    @cached_property
    def target(self) -> Target:
        limits = self.limits
        capabilities = self._capabilities()
        shapes = self._matrix_shapes(capabilities)
        subgroup_size = hardware.preferred_subgroup_size(self)
        invocations = limits.maxComputeWorkGroupInvocations
        if subgroup_size and len(self.subgroup_sizes) > 1:
            most_subgroups = self.subgroup_control.maxComputeWorkgroupSubgroups
            invocations = min(invocations, subgroup_size * most_subgroups)
        largest = min(limits.maxStorageBufferRange, self.max_allocation_size)
        offered = [feature.spirv_extensions for feature in features.FEATURES if self._has(feature)]
        return Target(
            name=self.name,
            version=_SPIRV_VERSIONS[self.version],
            capabilities=frozenset(capabilities),
            extensions=frozenset(" ".join(offered).split()),
            subgroup_size=subgroup_size,
            max_workgroup_invocations=invocations,
            max_workgroup_size=tuple(limits.maxComputeWorkGroupSize),
            max_workgroup_count=tuple(limits.maxComputeWorkGroupCount),
            max_workgroup_memory=limits.maxComputeSharedMemorySize,
            max_push_constant_size=limits.maxPushConstantsSize,
            max_buffer_size=largest & -256,
            max_storage_buffers=limits.maxPerStageDescriptorStorageBuffers,
            compute_units=hardware.compute_units(self),
            matrix_shapes=shapes,
            max_loop_steps=hardware.max_loop_steps(self),
            max_registers=hardware.max_registers(self),
            emulates_matrices=bool(shapes) and hardware.emulates_matrices(self),
            quirks=hardware.quirks(self),
            buffer_only_atomics=self._buffer_only_atomics(capabilities),
            matrix_overhead=hardware.matrix_overhead(self) if shapes else 1,
            max_allocation_size=self.max_allocation_size,
            has_matrix_fragments=bool(shapes) and hardware.has_matrix_fragments(self),
        )

    def open(self) -> int:
        """Creates a logical device with one queue, and with the features behind `target`."""
        extensions = [
            feature.extension
            for feature in features.FEATURES
            if self._has(feature) and self.version < feature.core
        ]
        queue = vk.VkDeviceQueueCreateInfo(
            queueFamilyIndex=self.queue_family,
            queueCount=1,
            pQueuePriorities=array(ctypes.c_float, [1.0]),
        )
        info = vk.VkDeviceCreateInfo(
            pNext=chain(list(self._enabled.values())),
            queueCreateInfoCount=1,
            pQueueCreateInfos=ctypes.pointer(queue),
            enabledExtensionCount=len(extensions),
            ppEnabledExtensionNames=strings(extensions),
            pEnabledFeatures=ctypes.pointer(self._core_features),
        )
        handle: int = made(self.api.vkCreateDevice, self.handle, info, None)
        return handle

    def _has(self, feature: Feature) -> bool:
        return self.version >= feature.core or feature.extension in self.extensions

    def query(self, struct: type[_Properties]) -> _Properties:
        """One struct of properties. Its members stay zero if the driver does not know it."""
        result = struct()
        query = vk.VkPhysicalDeviceProperties2(pNext=chain([result]))
        self.api.vkGetPhysicalDeviceProperties2(self.handle, query)
        return result

    @cached_property
    def _core_features(self) -> vk.VkPhysicalDeviceFeatures:
        offered = made(self.api.vkGetPhysicalDeviceFeatures, self.handle)
        return vk.VkPhysicalDeviceFeatures(**_offered(offered, features.CORE_FEATURES.values()))

    @cached_property
    def _enabled(self) -> dict[Any, Any]:
        """By type, the feature structs with the members that we want and the device has."""
        enabled = {}
        for feature in features.FEATURES:
            if feature.struct and self._has(feature):
                offered = feature.struct()
                query = vk.VkPhysicalDeviceFeatures2(pNext=chain([offered]))
                self.api.vkGetPhysicalDeviceFeatures2(self.handle, query)
                enabled[feature.struct] = feature.struct(**_offered(offered, feature.wanted))
        return enabled

    def _capabilities(self) -> set[str]:
        found = set(features.ALWAYS.split())
        found |= _allowed(self._core_features, features.CORE_FEATURES)
        for feature in features.FEATURES:
            if feature.struct in self._enabled:
                found |= _allowed(self._enabled[feature.struct], feature.members)
        subgroups = self.subgroups
        if subgroups.supportedStages & vk.VK_SHADER_STAGE_COMPUTE_BIT:
            bits = features.SUBGROUP_CAPABILITIES
            found |= {name for name, bit in bits.items() if subgroups.supportedOperations & bit}
        if self._has(features.FLOAT_CONTROLS):
            controls = self.query(vk.VkPhysicalDeviceFloatControlsProperties)
            widths = [32, *(bits for bits in (16, 64) if f"Float{bits}" in found)]
            found |= {
                name
                for name in features.FLOAT_CONTROL_CAPABILITIES
                if all(getattr(controls, f"shader{name}Float{bits}") for bits in widths)
            }
        # To declare a capability is to declare those that it implies, so the device needs them too.
        return {name for name in found if spec.implied_capabilities((name,)) <= found}

    def _buffer_only_atomics(self, capabilities: set[str]) -> frozenset[str]:
        return frozenset(
            capability
            for capability in capabilities & features.WORKGROUP_ATOMICS.keys()
            if not self._is_on(features.WORKGROUP_ATOMICS[capability])
        )

    def _is_on(self, member: str) -> bool:
        return any(getattr(struct, member, False) for struct in self._enabled.values())

    def _matrix_shapes(self, capabilities: set[str]) -> tuple[MatrixShape, ...]:
        if "CooperativeMatrixKHR" not in capabilities:
            return ()
        names = dict(features.MATRIX_DTYPES)
        if "BFloat16CooperativeMatrixKHR" not in capabilities:
            del names[vk.VK_COMPONENT_TYPE_BFLOAT16_KHR]
        offered: list[vk.VkCooperativeMatrixPropertiesKHR]
        offered = listed(self.api.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, self.handle)
        shapes = []
        for each in offered:
            types = (each.AType, each.BType, each.CType, each.ResultType)
            plain = each.scope == vk.VK_SCOPE_SUBGROUP_KHR and not each.saturatingAccumulation
            if plain and names.keys() >= set(types):
                dtypes = [names[type] for type in types]
                shapes.append(MatrixShape(each.MSize, each.NSize, each.KSize, *dtypes))
        return tuple(dict.fromkeys(shapes))


def _offered(struct: Any, members: Iterable[str]) -> dict[str, int]:
    return {name: getattr(struct, name) for name in members}


def _allowed(struct: Any, members: dict[str, str]) -> set[str]:
    return {
        capability
        for capability, name in members.items()
        if capability and (not name or getattr(struct, name))
    }


@cache
def adapters() -> list[Adapter]:
    """Those of the process's instance."""
    return adapters_of(instance())


def adapters_of(connection: Instance) -> list[Adapter]:
    """The devices that can compute and have Vulkan 1.1, in the loader's order. Never empty."""
    api = connection.api
    found = [
        Adapter(api, each) for each in listed(api.vkEnumeratePhysicalDevices, connection.handle)
    ]
    usable = [each for each in found if each.version >= (1, 1) and each.queue_families]
    if not usable:
        raise DeviceError("no driver offers a device with Vulkan 1.1")
    return usable
