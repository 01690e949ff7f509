"""The time of one generated token near position 1024, with Llama 3.2 1B's sizes and random weights.

python benchmarks/generate.py [--kinds f16 int8 int4] [--kernels] [--layers 16]

Each step of the loop takes the last token and its position, and the host reads the new token.
PyTorch runs the same f16 model on the same GPU, eagerly and as a CUDA graph.
"""

import argparse
import copy
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from llama import Llama, Sizes

import spirvana
from spirvana.runtime.inspection.timing import time_kernels

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from quantized import KINDS, quantize

WARM_UP, TIMED = range(704, 992), range(992, 1056)


class Step(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, token, position):
        positions = position + torch.arange(1, device=token.device)
        return self.model(token, positions).argmax(-1, keepdim=True)


class QuantizedEmbedding(torch.nn.Module):
    """Looks tokens up in 16 bits. The last product reads `weight`, all of it, so that is packed."""

    def __init__(self, embedding, kind):
        super().__init__()
        self.lookup, self.head = embedding, KINDS[kind](embedding.weight.detach(), None)

    @property
    def weight(self):
        return self.head.weight

    def forward(self, tokens):
        return self.lookup(tokens)


def time_loop(step, token, read, warm_up=WARM_UP):
    """The median seconds of a whole step, and of the call that enqueues it."""
    whole, enqueueing = [], []
    for position in (*warm_up, *TIMED):
        start = time.perf_counter()
        token = step(token, position)
        enqueued = time.perf_counter()
        read(token)
        whole.append(time.perf_counter() - start)
        enqueueing.append(enqueued - start)
    return [statistics.median(times[-len(TIMED) :]) for times in (whole, enqueueing)]


def report(name, whole, enqueueing, note=""):
    print(
        f"{name:22} {whole * 1e3:8.3f} ms a token, {enqueueing * 1e6:6.0f} µs to enqueue{note}",
        flush=True,
    )


@torch.no_grad()
def run_pytorch(model):
    step, token = Step(model), torch.ones(1, 1, dtype=torch.int64, device="cuda")
    report("PyTorch f16, eager", *time_loop(step, token, torch.Tensor.item, WARM_UP[-16:]))
    graph, place = torch.cuda.CUDAGraph(), torch.zeros((), dtype=torch.int64, device="cuda")
    with torch.cuda.graph(graph):
        token.copy_(step(token, place))

    def replay(_, position):
        place.fill_(position)
        graph.replay()
        return token

    report("PyTorch f16, CUDA graph", *time_loop(replay, token, torch.Tensor.item, WARM_UP[-64:]))


def run_spirvana(model, kind, options):
    model = copy.deepcopy(model)
    if kind != "f16":
        quantize(model, kind)
        model.embedding = QuantizedEmbedding(model.embedding, kind)
    step, first = Step(model).cpu(), torch.ones(1, 1, dtype=torch.int64)
    start = time.perf_counter()
    sizes = None, torch.export.Dim.DYNAMIC
    program = spirvana.compile(torch.export.export(step, (first, 2), dynamic_shapes=sizes))
    note = f", {time.perf_counter() - start:.1f} s to export and compile"
    warm_up = WARM_UP[-options.warm_up :]
    report(
        f"Spirvana {kind}",
        *time_loop(program, program.device.upload(first), np.asarray, warm_up),
        note,
    )
    if options.kernels:
        times = time_kernels(program, (first.numpy(), 1024), repeat=5)
        for kernel, launches, seconds, traffic, *_ in times:
            each = seconds / launches
            print(
                f"  {kernel.name:24} {launches:3} × {each * 1e6:7.1f} µs = {seconds * 1e6:7.0f} µs"
                f" {traffic / launches / 1e6:8.2f} MB {traffic / seconds / 1e9:6.0f} GB/s"
            )
        print(f"  {sum(each.launches for each in times)} launches", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kinds", nargs="*", choices=["f16", *KINDS], default=["f16", "int4"])
    parser.add_argument("--kernels", action="store_true", help="also time each kernel")
    parser.add_argument("--warm-up", type=int, default=len(WARM_UP), help="steps before timing")
    parser.add_argument("--no-pytorch", action="store_true")
    for name in ("layers", "hidden", "inner", "words"):
        parser.add_argument(f"--{name}", type=int, default=Sizes._field_defaults[name])
    options = parser.parse_args()

    has_cuda = torch.cuda.is_available()
    torch.manual_seed(0)
    with torch.device("cuda" if has_cuda else "cpu"):
        sizes = Sizes(options.layers, options.hidden, options.inner, words=options.words)
        model = Llama(sizes).half().eval().requires_grad_(False)
    print(f"{spirvana.device().name}, PyTorch {torch.__version__}")
    for kind in options.kinds:
        run_spirvana(model, kind, options)
    if has_cuda and not options.no_pytorch:
        run_pytorch(model)


if __name__ == "__main__":
    main()
