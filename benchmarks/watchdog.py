"""Compares the estimates by which long calls are cut with the time that kernels really take.

    python benchmarks/watchdog.py [--small] [--only PATTERN]

For each program it prints the estimated operations, the device's time, and how long a submission
would last that was filled with such work. That must stay well under the two seconds after which a
system resets a GPU. A CPU has no such limit, and is given an integrated GPU's.
"""

import argparse
import operator
import re
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np

import spirvana
from spirvana.frontends import tensors
from spirvana.runtime.backend import Dispatch
from spirvana.runtime.inspection.timing import time_kernels
from spirvana.runtime.vulkan.hardware import max_work_of

RNG = np.random.default_rng(0)


def floats(*shape, dtype="float32"):
    return np.resize(RNG.uniform(0.5, 2, 100_003).astype(dtype), shape)


def repeated(step):
    """Sixteen times over, so that arithmetic and not memory is the limit."""

    def body(x, y):
        for _ in range(16):
            x = step(x, y) + y
        return x

    return partial(tensors.elementwise, body)


def function(name):
    return repeated(lambda x, _: tensors.function(name, x))


def programs(side):
    """Each with its name, what builds it, its inputs, and a capability to do without."""
    count = side * side * 8
    for dtype in ("float32", "float16", "float64"):
        yield f"product {dtype}", tensors.matmul, [floats(side, side, dtype=dtype)] * 2, ""
    doubles = [floats(side // 4, side // 4, dtype="float64")] * 2
    yield "product, emulated f64", tensors.matmul, doubles, "Float64"
    yield "matrix × vector", tensors.matmul, [floats(4 * side, 4 * side), floats(4 * side, 1)], ""
    convolve = partial(tensors.convolution, strides=[1, 1], dilations=[1, 1])
    images = [floats(side // 128, 64, 56, 56), floats(64, 64, 3, 3)]
    yield "convolution", partial(convolve, low=[1, 1], high=[1, 1]), images, ""
    for dtype in ("float32", "float16"):
        yield f"attention {dtype}", tensors.attention, [floats(8, side, 64, dtype=dtype)] * 3, ""
    yield "add", partial(tensors.elementwise, operator.add), [floats(count), floats(count)], ""
    yield "softmax", partial(tensors.softmax, axis=1), [floats(8 * side, side)], ""
    yield "column sums", partial(tensors.reduce, kind="sum", axes=[0]), [floats(8 * side, side)], ""
    yield "scan", lambda x: tensors.scan(x, 1, "sum"), [floats(8 * side, side)], ""
    yield "sort", lambda x: tensors.sort(x, 1)[0], [floats(side // 64, 64 * side)], ""
    places = [floats(count), RNG.integers(0, count, count, np.int32)]
    yield "gather at random", lambda x, at: tensors.gather(x, [0], [at]), places, ""
    for dtype in ("float32", "float64"):
        pair = [floats(count // 16, dtype=dtype)] * 2
        yield f"division {dtype}", repeated(operator.truediv), pair, ""
        for name in ("sin", "tanh", "erf", "log"):
            yield f"{name} {dtype}", function(name), pair, ""
    pair = [floats(count // 256, dtype="float64")] * 2
    yield "tanh, emulated f64", partial(tensors.elementwise, tanh_of_sum), pair, "Float64"
    for dtype, without in ("int32", ""), ("int64", ""), ("int64", "Int64"):
        pair = [RNG.integers(1, np.iinfo(dtype).max >> n, count // 16, dtype) for n in (2, 12)]
        name = f"remainder {dtype}{', emulated' * bool(without)}"
        yield name, repeated(operator.mod), pair, without


def tanh_of_sum(x, y):
    return tensors.function("tanh", x + y)


def compiled(build, inputs, device, without):
    builder = tensors.TensorBuilder()
    arguments = [builder.argument(x.shape, tensors.element_of(x.dtype)) for x in inputs]
    target = device.target.replace(capabilities=device.target.capabilities - {without})
    with warnings.catch_warnings(action="ignore"):
        return spirvana.compile(builder.finish([build(*arguments)]), device=device, target=target)


def estimate(program, inputs):
    backend, commands = program.device.engine.backend, []

    def record(given, record=backend.record):
        commands.extend(given)
        return record(given)

    with patch.multiple(backend, record=record, max_work=2**62):
        program(*inputs)
    return sum(each.work for each in commands if isinstance(each, Dispatch))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--small", action="store_true", help="sizes that suit a CPU")
    parser.add_argument("--only", default="", help="a pattern for the names of the programs")
    arguments = parser.parse_args()
    device = spirvana.device("vulkan")
    limit = max_work_of(device.engine.backend.queue.adapter)
    print(f"{device.name}: {limit:.1e} operations in a submission")
    print(f"{'program':<28} {'operations':>10} {'ms':>9} {'full submission, s':>19}")
    for name, build, inputs, without in programs(256 if arguments.small else 2048):
        if re.search(arguments.only, name):
            program = compiled(build, inputs, device, without)
            on_device = [device.upload(each) for each in inputs]
            work = estimate(program, on_device)
            seconds = sum(each.seconds for each in time_kernels(program, on_device, repeat=3))
            full = seconds * limit / work
            print(f"{name:<28} {work:10.1e} {seconds * 1e3:9.3f} {full:19.3f}", flush=True)


if __name__ == "__main__":
    main()
