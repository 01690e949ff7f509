"""Times tilings of matrix products and convolutions, to fit the model in `schedule.tiling`.

    python benchmarks/sweep.py > sweep.jsonl

Each line holds a problem, a tiling, the parts that its depth is split into, and microseconds.
"""

import json
import math
import multiprocessing
import time
from unittest.mock import patch

import numpy as np

import spirvana
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.runtime.program import Program
from spirvana.schedule.kernels.matmul import tiling


def tensor(shape, element):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def program_text(shapes, element, prologue, product):
    """`product` takes `%a` or `%padded`, and `%b`."""
    a, b = (tensor(shape, element) for shape in shapes[:2])
    sums, result = tensor(shapes[2], "f32"), tensor(shapes[2], element)
    narrow = f"%r = arith.truncf %p : {sums} to {result}" if element != "f32" else ""
    return f"""func.func @main(%a: {a}, %b: {b}) -> {result} {{
      %zero = arith.constant 0.0 : f32
      %c = tensor.splat %zero : {sums}
      {prologue}
      %p = {product} outs(%c : {sums}) -> {sums}
      {narrow}
      return {"%r" if narrow else "%p"} : {result} }}"""


def matmul(element, batches, m, n, k, transposed):
    shapes = [(batches, m, k), (batches, n, k) if transposed else (batches, k, n), (batches, m, n)]
    indices = ["b, m, k", "b, n, k" if transposed else "b, k, n", "b, m, n"]
    maps = ", ".join(f"affine_map<(b, m, n, k) -> ({results})>" for results in indices)
    types = ", ".join(tensor(shape, element) for shape in shapes[:2])
    product = f"linalg.contract indexing_maps = [{maps}] ins(%a, %b : {types})"
    return program_text(shapes, element, "", product)


def convolution(element, images, channels, side):
    image, filters = (images, channels, side, side), (channels, channels, 3, 3)
    padded = tensor((images, channels, side + 2, side + 2), element)
    prologue = f"""%padded = tensor.pad %a low[0, 0, 1, 1] high[0, 0, 1, 1] {{
      ^bb0(%i: index, %j: index, %k: index, %l: index): tensor.yield %zero : f32
    }} : {tensor(image, element)} to {padded}"""
    product = f"linalg.conv_2d_nchw_fchw ins(%padded, %b : {padded}, {tensor(filters, element)})"
    return program_text([image, filters, image], element, prologue, product)


LARGE = [
    (matmul, "f32", 1, 4096, 4096, 4096, False),
    (matmul, "f32", 1, 4096, 4096, 4096, True),
    (matmul, "f32", 1, 8192, 384, 1536, True),
    (matmul, "f32", 1, 8192, 1536, 384, True),
    (matmul, "f32", 768, 128, 128, 32, True),
    (matmul, "f32", 768, 128, 32, 128, False),
    (convolution, "f32", 32, 128, 56),
    (matmul, "f16", 1, 4096, 4096, 4096, False),
    (matmul, "f16", 1, 4096, 4096, 4096, True),
    (matmul, "f16", 1, 1024, 1024, 1024, False),
]
SMALL = [
    (matmul, "f32", 1, 128, 384, 384, True),
    (matmul, "f32", 1, 128, 1536, 384, True),
    (matmul, "f32", 1, 128, 384, 1536, True),
    (matmul, "f32", 1, 512, 512, 512, False),
    (convolution, "f32", 1, 64, 56),
    (convolution, "f32", 1, 128, 28),
    (convolution, "f32", 1, 512, 7),
]


def compile_with(text, choice, target):
    tiling.best = lambda *_, **__: choice
    return spirvana.compile(text, target=target).plan


class Bench:
    """Times plans on shared random inputs."""

    def __init__(self):
        self.gpu = spirvana.device("vulkan")
        self.random = np.random.default_rng(0).standard_normal(2**26 + 2**20, np.float32)
        self.arrays = {}

    def inputs(self, plan):
        keys = [(i, each.dtype, each.shape) for i, each in enumerate(plan.parameters)]
        for key in set(keys) - set(self.arrays):
            position, dtype, shape = key
            values = self.random[position:][: math.prod(shape)].reshape(shape)
            self.arrays[key] = self.gpu.upload(values.astype(numpy_dtype(dtype), copy=False))
        return [self.arrays[key] for key in keys]

    def commands(self, plan, inputs):
        """What a call submits, and the program, which keeps its buffers."""
        backend, program, found = self.gpu.engine.backend, Program(plan, self.gpu), []
        with patch.multiple(backend, record=found.append, submit=id, release=id):
            program(*inputs)
        return found[0], program

    def microseconds(self, commands, seconds=0.01):
        """A long command buffer of repeats leaves out the host, and holds the clock rate up."""
        backend, repeats, best = self.gpu.engine.backend, 2, math.inf
        for _ in range(3):
            recording = backend.record(list(commands) * repeats)
            start = time.perf_counter()
            backend.submit(recording)
            backend.synchronize()
            best = min(best, (time.perf_counter() - start) / repeats)
            backend.release(recording)
            repeats = min(max(round(seconds / best), 4), 1 + 150 // len(commands))
        return round(best * 1e6, 1)

    def measure(self, plans, shapes):
        """`shapes` holds a static plan for each, whose parameters give the inputs' sizes."""
        calls = [
            self.commands(plan, self.inputs(static))
            for plan, static in zip(plans, shapes, strict=True)
        ]
        backend = self.gpu.engine.backend
        everything = backend.record([command for call in calls for command in call[0]])
        backend.submit(everything)  # Building all pipelines at once uses all cores.
        backend.synchronize()
        return [self.microseconds(call[0]) for call in calls]


def main():
    tables = {"f32": tiling.REGISTER_TILINGS, "f16": tiling.COOPERATIVE_TILINGS}
    trials = [
        (problem, tiling.Option(candidate, parts))
        for problem in LARGE + SMALL
        for candidate in tables[problem[1]]
        for parts in ((1,) if problem in LARGE else (1, 3, 6, 12, 24))
    ]
    bench = Bench()
    jobs = [(problem[0](*problem[1:]), choice, bench.gpu.target) for problem, choice in trials]
    with multiprocessing.get_context("spawn").Pool() as pool:
        plans = pool.starmap(compile_with, jobs)
    for (problem, choice), time_ in zip(trials, bench.measure(plans, plans), strict=True):
        print(json.dumps([problem[1:], choice.candidate.tiling, choice.parts, time_]))


if __name__ == "__main__":
    main()
