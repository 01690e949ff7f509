"""Builds the self-test's programs on the only Vulkan device, and prints what came of it as JSON.

It is run under scripts/as-gpu. Calls are recorded and submitted too, though nothing executes.
"""

import json
import time
from unittest import mock

import numpy as np

import spirvana
from spirvana.runtime.inspection.statistics import kernel_statistics
from spirvana.runtime.vulkan.instance import instance
from spirvana.selftest import kernel_kinds
from support import devices
from support.kernels import kernel as kernel_text
from support.products import product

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


def submissions(action, *arguments):
    queue = device.engine.backend.queue
    device.synchronize()
    with mock.patch.object(queue.api, "vkQueueSubmit", wraps=queue.api.vkQueueSubmit) as submit:
        action(*arguments)
    return submit.call_count


def submissions_of_a_product(side):
    factor = device.upload(np.zeros((side, side), np.float32))
    program = spirvana.compile(product(side, side, side), device=device)
    program(factor, factor)
    return submissions(program, factor, factor)


def count_in_64_bits():
    body = """%step = arith.constant 1 : i64
      %old = memref.atomic_rmw addi %step, %total[] : (i64, memref<i64>) -> i64"""
    program = spirvana.compile(kernel_text("%total: memref<i64>", body), device=device)
    program(np.zeros((), np.int64), grid=1)
    return program.kernels[0].requires.capabilities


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
    "atomic_capabilities": count_in_64_bits(),
    "submissions": {
        "upload": submissions(device.upload, np.zeros(2**22, np.float32)),
        "short product": submissions_of_a_product(512),
        "long product": submissions_of_a_product(8192),
    },
    "validated": instance().validated,
    "messages": devices.messages,
    "kernels": kernels,
}
print(json.dumps(report))
