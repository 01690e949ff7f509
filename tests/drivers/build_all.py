"""Builds the self-test's programs on the only Vulkan device, and prints what came of it as JSON.

It is run under scripts/as-gpu. Calls are recorded and submitted too, though nothing executes.
"""

import json
import time

from spirvana.runtime.inspection.statistics import kernel_statistics
from spirvana.runtime.vulkan.instance import instance
from spirvana.selftest import kernel_kinds
from support import devices

device = devices.vulkan_device()
kernels = []
for case in kernel_kinds.cases():
    program = case.compile(device)
    program(*map(device.upload, case.inputs))
    for kernel in program.kernels:
        start = time.process_time()
        statistics = kernel_statistics(device, kernel)
        seconds = time.process_time() - start
        kernels.append([f"{case.name}: {kernel.name}", *statistics[:2], seconds])

target = device.target
facts = {
    "subgroup_size": target.subgroup_size,
    "max_registers": target.max_registers,
    "has_matrix_units": bool(target.matrix_shapes) and not target.emulates_matrices,
}
report = {
    "facts": facts,
    "capabilities": sorted(target.capabilities),
    "matrix_shapes": target.matrix_shapes,
    "buffer_only_atomics": sorted(target.buffer_only_atomics),
    "validated": instance().validated,
    "messages": devices.messages,
    "kernels": kernels,
}
print(json.dumps(report))
