"""Times some programs before and after tuning, on the default Vulkan device.

    python benchmarks/tuning.py [--small] [--seconds N] [--cpu-time]

It uses a cache folder of its own, so earlier tuning does not count and none is left behind.
"""

import argparse
import logging
import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sweep import attention, convolution, matmul

import spirvana
from spirvana.runtime.dtypes import numpy_dtype

LARGE = [
    (matmul, "f32", 1, 1000, 3000, 700, False),
    (matmul, "f32", 1, 200, 768, 3072, True),
    (matmul, "f16", 1, 512, 1024, 4096, True),
    (matmul, "f16", 1, 40, 11008, 4096, True),
    (matmul, "f16", 16, 300, 300, 200, False),
    (convolution, "f16", 8, 96, 40),
    (attention, "f16", 16, 1024, 1024, 80, False),
]
SMALL = [
    (matmul, "f32", 1, 256, 256, 256, False),
    (matmul, "f32", 1, 24, 512, 512, True),
    (matmul, "f32", 1, 100, 100, 1000, False),
    (matmul, "f16", 1, 200, 48, 256, True),
    (convolution, "f32", 1, 32, 28),
    (convolution, "f32", 1, 64, 7),
]


def microseconds(program, inputs):
    """Of one call, among enough to take a twentieth of a second."""
    calls = 1
    while True:
        start = time.perf_counter()
        for _ in range(calls):
            program(*inputs)
        program.device.synchronize()
        seconds = time.perf_counter() - start
        if seconds > 0.05:
            return seconds / calls * 1e6
        calls *= 2


def compare(text, budget):
    default = spirvana.compile(text)
    start = time.perf_counter()
    tuned = spirvana.compile(text, tune=budget)
    spent = time.perf_counter() - start
    rng = np.random.default_rng(0)
    inputs = [
        default.device.upload(rng.random(each.shape, np.float32).astype(numpy_dtype(each.dtype)))
        for each in default.plan.parameters
    ]
    rounds = [[microseconds(each, inputs) for each in (default, tuned)] for _ in range(7)]
    before, after = (statistics.median(times) for times in zip(*rounds, strict=True))
    return before, after, spent


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--small", action="store_true", help="sizes that suit a CPU")
    parser.add_argument("--seconds", type=float, default=10, help="the budget of each program")
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="for lavapipe with LP_NUM_THREADS=1 on a busy machine: tune and measure by CPU time",
    )
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    logging.basicConfig(format="    %(message)s", level=logging.INFO)
    print(spirvana.device("vulkan").name)
    print(f"{'program':<44} {'default µs':>11} {'tuned µs':>11} {'gain':>6} {'tuning s':>9}")
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("time.perf_counter", clock),
        patch("spirvana.compiler.tuning.winners.cache_folder", lambda: Path(folder)),
    ):
        for text_of, *sizes in SMALL if arguments.small else LARGE:
            name = " ".join([text_of.__name__, *map(str, sizes)])
            before, after, spent = compare(text_of(*sizes), arguments.seconds)
            print(f"{name:<44} {before:11.1f} {after:11.1f} {before / after:6.2f} {spent:9.1f}")


if __name__ == "__main__":
    main()
