"""Times Spirvana beside PyTorch CUDA at its best, and prints a Markdown table.

    python benchmarks/speed.py [--only REGEX] [--chart docs/speed.svg] [--kernels] [--jobs N]

PyTorch runs eagerly, as a CUDA graph, and through `torch.compile` as a CUDA graph. All sides get
the same random inputs on the device and are timed alike: the median wall time of a call, over
batches of calls that end with a wait. Several processes compile at once; then each is timed alone.
"""

import argparse
import copy
import multiprocessing
import re
import statistics
import sys
import time
import traceback
from typing import NamedTuple

import ml_dtypes
import numpy as np
import torch
from workloads import WORKLOADS

import spirvana
from spirvana.runtime.inspection.timing import time_kernels

BATCHES, BATCH_SECONDS = 5, 0.02
REST_SECONDS = 0.15  # So that no side starts on a card that another has driven to its power limit.
# The error allowed, as a share of the largest result.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 2e-3, torch.bfloat16: 1e-2}
HEADER = """\
| Work | Eager ms | Graph ms | Compiled ms | Spirvana ms | Ratio | Rate | Dynamic shapes |
| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"""


class Result(NamedTuple):
    name: str
    seconds: dict[str, float]
    rate: str
    notes: list[str]

    @property
    def ratio(self):
        peers = [self.seconds.get(side, np.inf) for side in ("eager", "graph", "compiled")]
        return min(peers) / self.seconds["static"]

    def row(self):
        seconds = self.seconds
        sides = ("eager", "graph", "compiled", "static")
        times = [f"{seconds[side] * 1e3:.3f}" if side in seconds else "" for side in sides]
        extra = f"{seconds['dynamic'] / seconds['static'] - 1:+.0%}" if "dynamic" in seconds else ""
        return f"| {' | '.join([self.name, *times, f'{self.ratio:.2f}', self.rate, extra])} |"


def seconds_per_call(call, wait):
    def batch(calls):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    time.sleep(REST_SECONDS)
    batch(3)
    calls = max(5, round(BATCH_SECONDS / batch(3)))
    return statistics.median(batch(calls) for _ in range(BATCHES))


def to_numpy(tensor):
    if tensor.dtype == torch.bfloat16:
        return tensor.cpu().view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.cpu().numpy()


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def as_cuda_graph(call):
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        call()
        call()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        call()
    return graph.replay


class Contest:
    """All sides of one workload, compiled and checked."""

    def __init__(self, workload, options):
        torch.manual_seed(0)
        self.workload, self.options = workload, options
        self.gpu = spirvana.device("vulkan")
        with torch.device("cuda"):
            module, inputs = workload.module(), workload.inputs()
        on_host = copy.deepcopy(module).cpu(), tuple(tensor.cpu() for tensor in inputs)
        self.arrays = [self.gpu.upload(to_numpy(tensor)) for tensor in inputs]
        if workload.network and workload.shapes == "bchh" and workload.dtype != torch.float32:
            module = module.to(memory_format=torch.channels_last)
            inputs = [inputs[0].contiguous(memory_format=torch.channels_last)]
        expected = as_tuple(module(*inputs))
        self.reference, self.tolerance = expected[0], TOLERANCES[workload.dtype]
        if workload.network and workload.dtype != torch.float32:
            # A network magnifies roundings, so both sides are held against its result in f32.
            wide = [each.float() if each.is_floating_point() else each for each in inputs]
            self.reference = copy.deepcopy(module).float()(*wide)
            self.tolerance = max(self.tolerance, 1.5 * self.error(expected[0]))
        self.moved = sum(each.nbytes for each in (*inputs, *expected, *module.parameters()))

        self.peers = {"eager": lambda: module(*inputs)}
        self.peers["graph"] = as_cuda_graph(self.peers["eager"])
        if options.compile:
            torch.compiler.reset()
            compiled = torch.compile(module, dynamic=False)
            self.kept = compiled  # A graph does not keep the compiled code's constants alive.
            self.peers["compiled"] = as_cuda_graph(lambda: compiled(*inputs))
        shapes = {"static": None}
        if workload.dynamic and options.dynamic:
            shapes["dynamic"] = workload.dynamic_shapes()
        self.programs, self.notes = {}, []
        for side, dynamic_shapes in shapes.items():
            exported = torch.export.export(*on_host, dynamic_shapes=dynamic_shapes)
            self.programs[side] = spirvana.compile(exported, device=self.gpu)
            self.check(as_tuple(self.programs[side](*self.arrays))[0])
        torch.cuda.empty_cache()

    def error(self, found):
        assert found.shape == self.reference.shape, f"the shape is {found.shape}"
        return ((found - self.reference).abs().max() / self.reference.abs().max()).item()

    def check(self, result):
        error = self.error(torch.from_numpy(np.asarray(result).astype(np.float32)).cuda())
        note = f"{self.workload.name}: off by {error:.2g}, where {self.tolerance:.2g} is allowed"
        assert error <= self.tolerance, note
        if self.options.kernels:
            self.notes.append(note)

    def run(self):
        seconds = {
            side: seconds_per_call(call, torch.cuda.synchronize)
            for side, call in self.peers.items()
        }
        for side, program in self.programs.items():
            seconds[side] = seconds_per_call(lambda: program(*self.arrays), self.gpu.synchronize)  # noqa: B023
            if self.options.kernels:
                times = time_kernels(program, self.arrays, repeat=5)
                cells = [f"{t.kernel.name} ×{t.launches} {t.seconds * 1e6:.0f}" for t in times]
                self.notes.append(f"{self.workload.name}, {side}, µs: {', '.join(cells)}")
        flops = self.workload.flops
        amount, unit = (flops, "TFLOP/s") if flops else (self.moved, "TB/s")
        rate = f"{amount / seconds['static'] / 1e12:.3g} {unit}"
        return Result(self.workload.name, seconds, rate, self.notes)


def work(numbers, options, all_ready, alone, results):
    """One process. It takes numbers of workloads until there are no more."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    contests = {}
    while (number := numbers.get()) is not None:
        try:
            contests[number] = Contest(WORKLOADS[number], options)
        except Exception:
            results.put((number, traceback.format_exc()))
    if all_ready.wait() == 0:
        print("Compiled. Timing now.", file=sys.stderr)
    with alone:
        for number, contest in contests.items():
            try:
                results.put((number, contest.run()))
            except Exception:
                results.put((number, traceback.format_exc()))
    all_ready.wait()


def measure(chosen, options):
    context, jobs = multiprocessing.get_context("spawn"), min(options.jobs, len(chosen))
    numbers, results = context.Queue(), context.Queue()
    for number in [*chosen, *[None] * jobs]:
        numbers.put(number)
    shared = numbers, options, context.Barrier(jobs), context.Lock(), results
    for _ in range(jobs):
        context.Process(target=work, args=shared).start()
    found = dict(results.get() for _ in chosen)
    return [found[number] for number in chosen]


def draw(results, path):
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 0.26 * len(results) + 1), layout="constrained")
    names, ratios = zip(*((result.name, result.ratio) for result in results), strict=True)
    bars = axes.barh(names, ratios, color=["#2a7f62" if r >= 1 else "#7a8fa6" for r in ratios])
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel=f"PyTorch CUDA's best time over Spirvana's, {torch.cuda.get_device_name()}")
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.01)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="only the work whose name matches this")
    parser.add_argument("--chart", help="draw the ratios to this file")
    parser.add_argument("--kernels", action="store_true", help="show each kernel's device time")
    parser.add_argument("--jobs", type=int, default=12, help="how many processes compile")
    for side in ("compile", "dynamic"):
        parser.add_argument(f"--{side}", default=True, action=argparse.BooleanOptionalAction)
    options = parser.parse_args()
    chosen = [i for i, workload in enumerate(WORKLOADS) if re.search(options.only, workload.name)]
    outcomes = measure(chosen, options)
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n\n{HEADER}")
    print(*(result.row() for result in results), sep="\n")
    print("", *(note for result in results for note in result.notes), sep="\n")
    if options.chart:
        draw(results, options.chart)
    failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
    raise SystemExit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
