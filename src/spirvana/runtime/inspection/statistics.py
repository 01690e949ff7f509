"""Registers, spills and size of a kernel, as a device's driver builds it."""

from spirvana.plan import Kernel
from spirvana.runtime.devices.device import Device
from spirvana.runtime.requirements import check_kernel
from spirvana.runtime.vulkan.backend import VulkanBackend
from spirvana.runtime.vulkan.pipelines import Pipelines, Specialization
from spirvana.runtime.vulkan.statistics import Statistics


def kernel_statistics(
    device: Device, kernel: Kernel, specialization: Specialization = ()
) -> Statistics | None:
    """Builds the kernel afresh, without running it. None if the driver tells nothing."""
    backend = device.engine.backend
    if not isinstance(backend, VulkanBackend) or not backend.queue.adapter.gives_statistics:
        return None
    check_kernel(kernel, backend)
    pipelines: Pipelines = backend._pipelines
    with device.engine.lock:
        return pipelines.statistics(kernel, specialization)
