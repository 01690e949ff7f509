"""The host's CPU time to enqueue a call, which does not depend on the sizes.

python benchmarks/steps.py

The programs are tiny, so that the device keeps up even if it is a CPU.
"""

import statistics
import time

import numpy as np
import torch
from llama import Llama, Sizes

import spirvana

DYNAMIC = torch.export.Dim.DYNAMIC


class Step(torch.nn.Module):
    """30 layers with their cache in the program's state."""

    def __init__(self):
        super().__init__()
        self.model = Llama(Sizes(30, 32, 64, heads=2, key_heads=1, words=64, positions=256))

    def forward(self, token, position):
        return self.model(token, position + torch.arange(1)).argmax(-1, keepdim=True)


class GrowingCaches(torch.nn.Module):
    """30 layers whose caches are arguments and results, a row longer each time."""

    def forward(self, x, *caches):
        grown = []
        for cache in caches:
            grown.append(torch.cat((cache, x)))
            x = (x @ grown[-1].T).softmax(-1) @ grown[-1]
        return x, *grown


def measure(name, device, call, steps):
    times = []
    for step in steps:
        start = time.thread_time()
        call(step)
        times.append(time.thread_time() - start)
        device.synchronize()
    middle, *_, late = statistics.quantiles(times, n=10)[4:]
    print(f"{name:32} median {middle * 1e6:5.0f} µs, 9 in 10 below {late * 1e6:5.0f} µs")


def main():
    device, token = spirvana.device(), torch.ones(1, 1, dtype=torch.int64)
    print(device.name)
    step = spirvana.compile(torch.export.export(Step(), (token, 2), dynamic_shapes=(None, DYNAMIC)))
    token = device.upload(token)
    measure("A position never seen", device, lambda position: step(token, position), range(256))
    measure("The same position", device, lambda _: step(token, 9), range(256))

    x, caches = torch.ones(1, 16), [torch.ones(200, 16) for _ in range(30)]
    sizes = None, ({0: torch.export.Dim("length", max=4096)},) * 30
    grow = spirvana.compile(
        torch.export.export(GrowingCaches(), (x, *caches), dynamic_shapes=sizes)
    )
    arrays = [device.upload(each) for each in (x, *caches)]

    def append(_):
        arrays[:] = grow(*arrays)

    measure("31 arrays of a length never seen", device, append, range(256))
    grown = arrays[:]
    measure("31 arrays of the same length", device, lambda _: grow(*grown), range(256))
    assert np.allclose(np.asarray(arrays[0]), 1)


if __name__ == "__main__":
    main()
