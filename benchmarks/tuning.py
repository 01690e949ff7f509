"""Times some programs before and after tuning, on the default Vulkan device.

    python benchmarks/tuning.py [--small] [--only PATTERN] [--seconds N] [--cpu-time]

It uses a cache folder of its own, so earlier tuning does not count and none is left behind.
"""

import argparse
import logging
import math
import re
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sweep import attention, convolution, matmul, tensor

import spirvana
from spirvana.runtime.dtypes import numpy_dtype


def softmax(element, rows, length):
    x = tensor((rows, length), element)
    return f"""func.func @main(%x: {x}) -> {x} {{
      %r = linalg.softmax dimension(1) ins(%x : {x}) outs(%x : {x}) -> {x}
      return %r : {x} }}"""


def sums(element, rows, columns, axis):
    x, result = tensor((rows, columns), element), tensor([(columns, rows)[axis]], element)
    return f"""func.func @main(%x: {x}) -> {result} {{
      %zeros = arith.constant dense<0.0> : {result}
      %r = linalg.reduce {{ arith.addf }} ins(%x : {x}) outs(%zeros : {result})
        dimensions = [{axis}]
      return %r : {result} }}"""


def dynamic_matmul(element, rows, n, k):
    """Compiled and tuned for any number of rows, and then called with `rows`."""
    text = matmul(element, 1, "?", n, k, True)
    a = tensor((1, "?", k), element)
    size = f"%one = arith.constant 1 : index\n%m = tensor.dim %a, %one : {a}"
    return text.replace("%c = tensor.splat %zero", f"{size}\n%c = tensor.splat %zero[%m]")


LARGE = [
    (matmul, "f16", 1, 40, 11008, 4096, True),
    (matmul, "f16", 1, 512, 1024, 4096, True),
    (matmul, "f16", 1, 200, 1280, 5120, True),
    (matmul, "f16", 16, 300, 300, 200, False),
    (matmul, "f32", 1, 200, 768, 3072, True),
    (matmul, "f32", 1, 1000, 3000, 700, False),
    (dynamic_matmul, "f16", 256, 1024, 4096),
    (convolution, "f16", 8, 96, 40),
    (convolution, "f16", 2, 320, 16),
    (attention, "f16", 16, 1024, 1024, 80, False),
    (attention, "f16", 8, 77, 4096, 64, False),
    (softmax, "f32", 3000, 5000),
    (softmax, "f32", 20000, 200),
    (sums, "f32", 3000, 3000, 0),
]
SMALL = [
    (matmul, "f32", 1, 256, 256, 256, False),
    (matmul, "f32", 1, 100, 100, 1000, False),
    (dynamic_matmul, "f32", 100, 256, 256),
    (convolution, "f32", 1, 32, 28),
    (convolution, "f32", 1, 64, 7),
    (softmax, "f32", 300, 1000),
    (sums, "f32", 1000, 1000, 0),
]


def inputs_of(program, rows):
    """`rows` is what a dynamic size is called with."""
    rng = np.random.default_rng(0)
    for each in program.plan.parameters:
        shape = [size if isinstance(size, int) and size > 0 else rows for size in each.shape]
        values = np.resize(rng.standard_normal(100_003, np.float32), shape)
        yield program.device.upload(values.astype(numpy_dtype(each.dtype)))


def seconds_of(program, inputs, calls):
    """Of one among that many calls, which are queued without waiting."""
    start = time.perf_counter()
    for _ in range(calls):
        program(*inputs)
    program.device.synchronize()
    return (time.perf_counter() - start) / calls


def compare(programs, inputs):
    """The least microseconds of each. They take turns, so that all see the same clock rate."""
    guess = min(seconds_of(each, inputs, 2) for each in programs * 2)
    calls = math.ceil(0.03 / guess)
    rounds = [[seconds_of(each, inputs, calls) for each in programs] for _ in range(6)]
    return np.min(rounds, axis=0) * 1e6


def report(name, text, rows, budget):
    default = spirvana.compile(text)
    start = time.perf_counter()
    tuned = spirvana.compile(text, tune=budget)
    spent = time.perf_counter() - start
    before, after = compare([default, tuned], list(inputs_of(default, rows)))
    is_same = [each.spirv for each in default.kernels] == [each.spirv for each in tuned.kernels]
    gain = "same" if is_same else f"{before / after:.2f}"
    print(f"{name:<44} {before:11.1f} {after:11.1f} {gain:>6} {spent:9.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--small", action="store_true", help="sizes that suit a CPU")
    parser.add_argument("--only", default="", help="a pattern for the names of the programs")
    parser.add_argument("--seconds", type=float, default=10, help="the budget of each program")
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="for lavapipe with LP_NUM_THREADS=1 on a busy machine: tune and measure by CPU time",
    )
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    logging.basicConfig(format="    %(message)s", level=logging.INFO, stream=sys.stdout)
    print(spirvana.device("vulkan").name)
    print(f"{'program':<44} {'default µs':>11} {'tuned µs':>11} {'gain':>6} {'tuning s':>9}")
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("time.perf_counter", clock),
        patch("spirvana.compiler.tuning.winners.cache_folder", lambda: Path(folder)),
    ):
        for text_of, *sizes in SMALL if arguments.small else LARGE:
            name = " ".join([text_of.__name__, *map(str, sizes)])
            if re.search(arguments.only, name):
                report(name, text_of(*sizes), sizes[1], arguments.seconds)


if __name__ == "__main__":
    main()
