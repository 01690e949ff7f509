"""Times Spirvana beside PyTorch CUDA, and prints a Markdown table.

    python benchmarks/speed.py build/workloads [--only TEXT] [--chart docs/speed.svg] [--kernels]

The folder comes from `export.py`. Both sides get the same random inputs on the device and are
timed alike: the median wall time of a call, over batches of calls that end with a wait.
"""

import argparse
import statistics
import time
from typing import NamedTuple

import ml_dtypes
import numpy as np
import torch
from export import mlir_path
from workloads import WORKLOADS, Workload

import spirvana
from spirvana.runtime.inspection.timing import time_kernels

BATCHES, BATCH_SECONDS = 5, 0.02
# The error allowed, as a share of the largest result.
TOLERANCES = {torch.float16: 2e-3, torch.bfloat16: 1e-2}
HEADER = """\
| Work | PyTorch ms | Spirvana ms | Ratio | Goal | Rate | Dynamic shapes | `torch.compile` ms |
| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"""


class Result(NamedTuple):
    workload: Workload
    eager: float
    static: float
    dynamic: float
    compiled: float | None
    moved: int

    def row(self):
        work = self.workload
        amount, unit = (work.flops, "TFLOP/s") if work.flops else (self.moved, "TB/s")
        cells = [
            work.name,
            f"{self.eager * 1e3:.3f}",
            f"{self.static * 1e3:.3f}",
            f"{self.eager / self.static:.2f}",
            str(work.goal),
            f"{amount / self.static / 1e12:.3g} {unit}",
            f"{self.dynamic / self.static - 1:+.0%}",
            f"{self.compiled * 1e3:.3f}" if self.compiled else "",
        ]
        return f"| {' | '.join(cells)} |"


def seconds_per_call(call, wait):
    def batch(calls):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    batch(3)
    calls = max(5, round(BATCH_SECONDS / batch(3)))
    return statistics.median(batch(calls) for _ in range(BATCHES))


def to_numpy(tensor):
    if tensor.dtype == torch.bfloat16:
        return tensor.cpu().view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.cpu().numpy()


def check(workload, found, expected):
    found = torch.from_numpy(np.asarray(found).astype(np.float32)).to(expected.device)
    assert found.shape == expected.shape, f"{workload.name}: the shape is {found.shape}"
    error = ((found - expected).abs().max() / expected.abs().max()).item()
    assert error <= TOLERANCES.get(workload.dtype, 1e-4), f"{workload.name}: off by {error:.2g}"


def measure(workload, options, gpu):
    inputs, function = workload.inputs("cuda"), workload.callable("cuda")
    expected = function(*inputs)
    arrays = [gpu.upload(to_numpy(tensor)) for tensor in inputs]

    def time_torch(call):
        return seconds_per_call(lambda: call(*inputs), torch.cuda.synchronize)

    def time_ours(dynamic):
        program = spirvana.compile(mlir_path(options.folder, workload, dynamic), device=gpu)
        check(workload, program(*arrays), expected)
        for kernel, launches, seconds, _ in (
            time_kernels(program, arrays) if options.kernels else ()
        ):
            print(f"    {kernel.name} ×{launches}: {seconds * 1e6:.1f} µs")
        return seconds_per_call(lambda: program(*arrays), gpu.synchronize)

    eager, static, dynamic = time_torch(function), time_ours(False), time_ours(True)
    compiled = (
        time_torch(torch.compile(function, dynamic=False))
        if workload.compiled and options.compile
        else None
    )
    moved = sum(tensor.nbytes for tensor in (*inputs, expected))
    return Result(workload, eager, static, dynamic, compiled, moved)


def enqueue_seconds(gpu):
    """The host's time for a call of a program of many kernels, while the device keeps up."""
    square = "tensor<32x32xf32>"
    lines = [f"func.func @main(%x0: {square}) -> {square} {{"]
    for i in range(50):
        lines.append(
            f"%x{i + 1} = linalg.matmul ins(%x{i}, %x0 : {square}, {square}) "
            f"outs(%x{i} : {square}) -> {square}"
        )
    program = spirvana.compile("\n".join([*lines, f"return %x50 : {square} }}"]), device=gpu)
    array, times = gpu.upload(np.zeros((32, 32), np.float32)), []
    for call in range(1000):
        start = time.perf_counter()
        program(array)
        times.append(time.perf_counter() - start)
        if call % 4 == 3:
            gpu.synchronize()
    return statistics.median(times)


def draw(results, path):
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 0.26 * len(results) + 1), layout="constrained")
    names = [result.workload.name for result in results]
    ratios = [result.eager / result.static for result in results]
    bars = axes.barh(names, ratios, color=["#2a7f62" if r >= 1 else "#7a8fa6" for r in ratios])
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel=f"PyTorch CUDA's time over Spirvana's, {torch.cuda.get_device_name()}")
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.01)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--only", default="", help="only the work whose name holds this text")
    parser.add_argument("--chart", help="draw the ratios to this file")
    parser.add_argument("--kernels", action="store_true", help="show each kernel's device time")
    parser.add_argument("--compile", default=True, action=argparse.BooleanOptionalAction)
    options = parser.parse_args()
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.set_grad_enabled(False)
    gpu = spirvana.device("vulkan")
    print(f"{gpu.name}, PyTorch {torch.__version__}\n\n{HEADER}")
    results = []
    for workload in WORKLOADS:
        if options.only in workload.name:
            results.append(measure(workload, options, gpu))
            print(results[-1].row(), flush=True)
    print(f"\nEnqueueing 50 kernels takes {enqueue_seconds(gpu) * 1e6:.1f} µs.")
    if options.chart:
        draw(results, options.chart)


if __name__ == "__main__":
    main()
