"""Times the tilings of products, convolutions and attention, to fit the scheduler's model of time.

    python benchmarks/sweep.py [--only TEXT] [--options N] > sweep.jsonl

Each line holds a problem, the model's rank for an option, the option, its microseconds, its
registers, and how far its result is from that of the problem's first option.
"""

import argparse
import json
import math
import multiprocessing
import time
from unittest.mock import patch

import numpy as np

import spirvana
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.runtime.inspection.statistics import kernel_statistics
from spirvana.runtime.program import Program
from spirvana.schedule.kernels.choices import choosing

LEAST_ROUNDS, LEAST_SECONDS = 4, 0.5


def tensor(shape, element):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def program_text(shapes, element, prologue, product):
    """`product` takes `%a` or `%padded`, and `%b`."""
    a, b = (tensor(shape, element) for shape in shapes[:2])
    sums, result = tensor(shapes[2], "f32"), tensor(shapes[2], element)
    narrow = f"%r = arith.truncf %p : {sums} to {result}" if element != "f32" else ""
    return f"""func.func @main(%a: {a}, %b: {b}) -> {result} {{
      %zero = arith.constant 0.0 : f32
      %blank = arith.constant 0.0 : {element}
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
    """3×3, with the channels last."""
    image, filters = (images, side, side, channels), (channels, 3, 3, channels)
    padded = tensor((images, side + 2, side + 2, channels), element)
    prologue = f"""%padded = tensor.pad %a low[0, 1, 1, 0] high[0, 1, 1, 0] {{
      ^bb0(%i: index, %j: index, %k: index, %l: index): tensor.yield %blank : {element}
    }} : {tensor(image, element)} to {padded}"""
    product = f"linalg.conv_2d_nhwc_fhwc ins(%padded, %b : {padded}, {tensor(filters, element)})"
    return program_text([image, filters, image], element, prologue, product)


def attention(element, heads, queries, keys, depth, is_causal):
    q, k = (tensor((heads, length, depth), element) for length in (queries, keys))
    mask = tensor((1, queries, keys), "i1")
    operands = (
        f"%q, %k, %v, %m : {q}, {k}, {k}, {mask}" if is_causal else f"%q, %k, %v : {q}, {k}, {k}"
    )
    return f"""func.func @main(%q: {q}, %k: {k}, %v: {k}) -> {q} {{
      %m = tensor.generate {{
      ^bb0(%h: index, %i: index, %j: index):
        %seen = arith.cmpi sle, %j, %i : index
        tensor.yield %seen : i1
      }} : {mask}
      %r = tm_tensor.attention ins({operands}) outs(%q : {q}) -> {q}
      return %r : {q} }}"""


PROBLEMS = [
    (matmul, "f32", 1, 4096, 4096, 4096, False),
    (matmul, "f32", 1, 8192, 384, 1536, True),
    (matmul, "f32", 1, 128, 384, 384, True),
    (matmul, "f32", 1, 128, 1536, 384, True),
    (matmul, "f32", 1, 128, 384, 1536, True),
    (convolution, "f32", 32, 128, 56),
    (convolution, "f32", 1, 128, 28),
    (matmul, "f16", 1, 4096, 4096, 4096, False),
    (matmul, "f16", 1, 2048, 8192, 2048, True),
    (matmul, "f16", 1, 16384, 768, 768, True),
    (matmul, "f16", 1, 2048, 512, 2048, True),
    (matmul, "f16", 1, 100352, 256, 64, True),
    (matmul, "f16", 1, 6272, 256, 1024, True),
    (matmul, "f16", 1, 128, 768, 768, True),
    (matmul, "f16", 1, 128, 3072, 768, True),
    (matmul, "f16", 1, 128, 768, 3072, True),
    (matmul, "f16", 1, 16, 14336, 4096, True),
    (matmul, "f16", 1, 64, 14336, 4096, True),
    (matmul, "f16", 1, 3136, 64, 256, True),
    (matmul, "f16", 1, 49, 2048, 512, True),
    (convolution, "f16", 32, 64, 56),
    (convolution, "f16", 32, 256, 14),
    (convolution, "f16", 1, 128, 28),
    (convolution, "f16", 1, 512, 7),
    (attention, "f16", 32, 4096, 4096, 128, False),
    (attention, "f16", 48, 2000, 2000, 64, True),
    (attention, "f16", 384, 512, 512, 64, False),
    (attention, "f16", 12, 128, 128, 64, False),
    (attention, "f16", 8, 4, 1024, 64, False),
    (attention, "f32", 768, 128, 128, 32, False),
    (attention, "f32", 12, 128, 128, 32, False),
    (attention, "f32", 48, 2000, 2000, 64, True),
]


def options_of(problem, target):
    found = []

    def note(_, options):
        found.extend(options)
        return 0

    with choosing(note):
        spirvana.compile(problem[0](*problem[1:]), target=target)
    return found


def compile_with(problem, rank, target):
    with choosing(lambda *_: rank):
        return spirvana.compile(problem[0](*problem[1:]), target=target).plan


class Bench:
    """Times plans on shared random inputs."""

    def __init__(self):
        self.gpu = spirvana.device("vulkan")
        self.backend = self.gpu.engine.backend
        self.random = np.random.default_rng(0).standard_normal(2**26 + 2**20, np.float32)
        self.arrays = {}

    def inputs(self, plan):
        keys = [(i, each.dtype, each.shape) for i, each in enumerate(plan.parameters)]
        for key in set(keys) - set(self.arrays):
            position, dtype, shape = key
            values = self.random[position:][: math.prod(shape)].reshape(shape)
            self.arrays[key] = self.gpu.upload(values.astype(numpy_dtype(dtype), copy=False))
        return [self.arrays[key] for key in keys]

    def commands(self, plan):
        """What a call submits, and the result and the program, which keep its buffers."""
        program, inputs, found = Program(plan, self.gpu), self.inputs(plan), []

        def record(commands, *_):
            found.append(commands)
            return []

        with patch.multiple(self.backend, record=record, submit=lambda *_: None, release=id):
            result = program(*inputs)
        return found[0], result, program

    def seconds(self, recording):
        start = time.perf_counter()
        self.backend.submit(recording)
        self.backend.synchronize()
        return time.perf_counter() - start

    def microseconds(self, batches):
        """Long command buffers of repeats leave out the host.

        A GPU that idles even briefly drops to a fifth of its clock rate, so all are recorded
        first. They then run back to back until the rate is up again, and the least time counts.
        """
        once = [self.backend.record(list(commands) * 2) for commands in batches]
        guesses = [min(self.seconds(each), self.seconds(each)) / 2 for each in once]
        repeats = [min(max(round(0.01 / guess), 4), 100) for guess in guesses]
        recordings = [
            self.backend.record(list(commands) * count)
            for commands, count in zip(batches, repeats, strict=True)
        ]
        rounds = []
        while len(rounds) < LEAST_ROUNDS or np.sum(rounds) < LEAST_SECONDS:
            rounds.append([self.seconds(recording) for recording in recordings])
        return np.round(np.min(rounds, axis=0) / repeats * 1e6, 1).tolist()

    def inspect(self, plans):
        """For each plan of one problem: its call, registers, and distance from the first result."""
        calls, first = [self.commands(plan) for plan in plans], None
        # Building all pipelines at once uses all cores.
        self.seconds(self.backend.record([command for call in calls for command in call[0]]))
        for call in calls:
            sample = np.asarray(call[1]).ravel()[::61].astype(np.float32)
            first = sample if first is None else first
            error = float(np.abs(sample - first).max() / np.abs(first).max())
            statistics = kernel_statistics(self.gpu, call[2].kernels[0])
            yield call, statistics and statistics.registers, round(error, 4)


def main(problems=PROBLEMS, wanted=lambda problem, option: True):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="only the problems whose line holds this text")
    parser.add_argument("--options", type=int, default=16, help="how many to time for each")
    arguments = parser.parse_args()
    names = {each: " ".join([each[0].__name__, *map(str, each[1:])]) for each in problems}
    problems = [problem for problem in problems if arguments.only in names[problem]]
    bench = Bench()
    target = bench.gpu.target
    with multiprocessing.get_context("spawn").Pool() as pool:
        trials = []
        listed = pool.starmap(options_of, [(problem, target) for problem in problems])
        for problem, options in zip(problems, listed, strict=True):
            kept = [each for each in enumerate(options) if wanted(problem, each[1])]
            kept = kept[: arguments.options]
            jobs = [(problem, rank, target) for rank, _ in kept]
            trials.append((problem, kept, pool.starmap_async(compile_with, jobs, chunksize=1)))
        trials = [(problem, kept, plans.get()) for problem, kept, plans in trials]
    lines = [
        (names[problem], *option, *found)
        for problem, kept, plans in trials
        for option, found in zip(kept, bench.inspect(plans), strict=True)
    ]
    times = bench.microseconds([line[3][0] for line in lines])
    for line, microseconds in zip(lines, times, strict=True):
        print(json.dumps([*line[:3], microseconds, *line[4:]], ensure_ascii=False))


if __name__ == "__main__":
    main()
