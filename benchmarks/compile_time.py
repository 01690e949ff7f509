"""Times `spirvana compile` beside `iree-compile` for Vulkan, each as a cold process.

    python benchmarks/compile_time.py --iree-compile PATH MODEL.mlir...

`iree-compile` comes from the PyPI package iree-base-compiler. Its `iree-compile` script is a Python
wrapper; give the native program in iree/compiler/_mlir_libs to leave that start-up out.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IREE_OPTIONS = ["--iree-hal-target-device=vulkan", "--iree-vulkan-target=ampere"]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str]) -> tuple[float, float] | None:
    """Wall and CPU seconds, or None if the command fails."""
    cpu, wall = children_cpu_seconds(), time.perf_counter()
    if subprocess.run(command, capture_output=True).returncode:
        return None
    return time.perf_counter() - wall, children_cpu_seconds() - cpu


def compare(commands: list[list[str]], repeat: int) -> list[tuple[float, ...] | None]:
    """Medians for each command. They take turns, so that a busy machine slows both alike."""
    rounds = [[measure(command) for command in commands] for _ in range(repeat + 1)][1:]
    return [
        None if None in runs else tuple(map(statistics.median, zip(*runs, strict=True)))
        for runs in zip(*rounds, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--iree-compile", default="iree-compile")
    parser.add_argument("--repeat", type=int, default=5)
    options = parser.parse_args()

    print("| Model | Spirvana (s) | IREE (s) | Ratio | Ratio of CPU time |")
    print("| --- | --- | --- | --- | --- |")
    for model in options.models:
        with tempfile.TemporaryDirectory() as folder:
            spirvana = [sys.executable, "-m", "spirvana", "compile", "--target=h100"]
            commands = [
                [*spirvana, str(model), "-o", f"{folder}/program"],
                [options.iree_compile, *IREE_OPTIONS, str(model), "-o", f"{folder}/module.vmfb"],
            ]
            ours, theirs = compare(commands, options.repeat)
        cells = [f"{times[0]:.2f}" if times else "fails" for times in (ours, theirs)]
        cells += [f"{theirs[i] / ours[i]:.1f}" if ours and theirs else "" for i in (0, 1)]
        print(f"| {model.stem} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
