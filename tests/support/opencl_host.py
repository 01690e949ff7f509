"""Runs one pickled launch from stdin on OpenCL, and pickles its arguments to stdout.

It is a process of its own because PoCL crashes in one that has loaded lavapipe.
"""

import pickle
import sys

import numpy as np
import pyopencl as cl


def run(binary, arguments, blocks, threads):
    try:
        found = [d for p in cl.get_platforms() for d in p.get_devices() if "SPIR-V" in d.il_version]
    except cl.Error:
        found = []
    if not found:
        return None
    context = cl.Context(found[:1])
    queue = cl.CommandQueue(context)
    [function] = cl.Program(context, binary).build().all_kernels()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    passed = [
        cl.Buffer(context, flags, hostbuf=x) if isinstance(x, np.ndarray) else x for x in arguments
    ]
    function(queue, (blocks * threads,), (threads,), *passed)
    for array, buffer in zip(arguments, passed, strict=True):
        if isinstance(array, np.ndarray):
            cl.enqueue_copy(queue, array, buffer)
    return arguments


if __name__ == "__main__":
    pickle.dump(run(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
