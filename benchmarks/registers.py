"""Prints the registers, spills and build time of the kernels of each of `speed.py`'s workloads.

    python benchmarks/registers.py [--only REGEX] [--dynamic] [--kernels] [GPU ...]

A GPU is a name that scripts/as-gpu knows, such as rdna3 or arc; it need not be in the machine.
Without one, the default Vulkan device builds them. Nothing is run, so no weight gets a value.
The exit status is 1 if a kernel spills, or takes too long to build.
"""

import argparse
import pickle
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import spirvana
from spirvana.runtime.inspection.statistics import kernel_statistics

MOST_SECONDS = 3
AS_GPU = Path(__file__).parents[1] / "scripts" / "as-gpu"


class Figures(NamedTuple):
    registers: int
    spills: int
    seconds: float  # Of CPU time.


def serve():
    """Sends the device's target, and then the figures of each kernel that it is sent."""

    def send(message):
        pickle.dump(message, sys.stdout.buffer)
        sys.stdout.flush()

    device = spirvana.device("vulkan")
    send(device.target)
    while sys.stdin.buffer.peek(1):
        kernel, start = pickle.load(sys.stdin.buffer), time.process_time()
        statistics = kernel_statistics(device, kernel)
        if statistics is None:
            sys.exit(f"the driver of {device.name} gives no statistics")
        send((statistics.registers or 0, statistics.spills or 0, time.process_time() - start))


class Driver:
    """A process of its own, since a stand-in for a kernel driver must be loaded at the start.

    Each serves one workload, since AMD's stand-in crashes after some hundreds of pipelines.
    """

    def __init__(self, gpu):
        command = [*([AS_GPU, gpu] if gpu else []), sys.executable, __file__, "--serve"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.target = pickle.load(self.process.stdout)
        self.name = gpu or self.target.name

    def build(self, kernel):
        pickle.dump(kernel, self.process.stdin)
        self.process.stdin.flush()
        if not self.process.stdout.peek(1):
            sys.exit(f"{self.name} ended with status {self.process.wait()} on {kernel.name}")
        return Figures(*pickle.load(self.process.stdout))

    def close(self):
        self.process.communicate()


def imported(workload, is_dynamic):
    import torch

    with torch.device("meta"):
        module, inputs = workload.module(), workload.inputs()
    inputs = tuple(torch.empty_like(each, device="cpu") for each in inputs)
    shapes = workload.dynamic_shapes() if is_dynamic and workload.dynamic else None
    with torch.no_grad():
        exported = torch.export.export(module.to_empty(device="cpu"), inputs, dynamic_shapes=shapes)
    return spirvana.parse(exported)


def show(label, figures):
    print(
        f"  {label:<32} {figures.registers:9} {figures.spills:7} {figures.seconds:8.2f}", flush=True
    )


def main():
    from workloads import WORKLOADS

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gpus", metavar="GPU", nargs="*", default=[None])
    parser.add_argument("--only", default="", help="only the workloads whose name matches")
    parser.add_argument("--dynamic", action="store_true", help="with their sizes left open")
    parser.add_argument("--kernels", action="store_true", help="each kernel, not only the worst")
    arguments = parser.parse_args()
    failures = 0
    print(f"{'the most of any kernel':<34} registers  spills  seconds")
    for workload in (each for each in WORKLOADS if re.search(arguments.only, each.name)):
        print(workload.name)
        module = imported(workload, arguments.dynamic)
        for driver in map(Driver, arguments.gpus):
            kernels = spirvana.compile(module, target=driver.target).kernels
            built = {kernel.name: driver.build(kernel) for kernel in kernels}
            driver.close()
            worst = Figures(*map(max, zip(*built.values(), strict=True)))
            show(f"{driver.name}, {len(built)} kernels", worst)
            for name, figures in built.items():
                has_failed = figures.spills > 0 or figures.seconds > MOST_SECONDS
                failures += has_failed
                if has_failed or arguments.kernels:
                    show(f"  {name}", figures)
    print(f"{failures} kernels spill, or take over {MOST_SECONDS} seconds to build")
    sys.exit(failures > 0)


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
