"""Shows how time and memory grow with the size of the input text.

python benchmarks/scaling.py ops       # 10,000 to 100,000 ops through each stage
python benchmarks/scaling.py weights   # 200 MB of weights in each spelling
python benchmarks/scaling.py tensors   # long concatenations and scatters
"""

import argparse
import random
import resource
import struct
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import spirvana
from spirvana import ir
from spirvana.transforms.general.passes import PASSES

STAGES = ("parse", "verify", "print", "inline", "canonicalize", "cse")
WEIGHT_TEXT_BYTES = 200_000_000


def straight_line(count):
    lines = (f"%{i + 1} = arith.{('addi', 'xori')[i % 2]} %{i}, %0 : i32" for i in range(count))
    return f"func.func @f(%0: i32) -> i32 {{\n{chr(10).join(lines)}\nreturn %{count} : i32\n}}"


def many_blocks(count):
    blocks = count // 2
    lines = (
        f"^bb{i}(%a{i}: i32):\n%b{i} = arith.muli %a{i}, %x : i32\n"
        f"cf.cond_br %c, ^bb{i + 1}(%b{i} : i32), ^bb{blocks}(%a{i} : i32)"
        for i in range(blocks)
    )
    return (
        f"func.func @f(%x: i32, %c: i1) -> i32 {{\ncf.br ^bb0(%x : i32)\n{chr(10).join(lines)}\n"
        f"^bb{blocks}(%r: i32):\nreturn %r : i32\n}}"
    )


def many_functions(count):
    functions = count // 4
    lines = (
        f"func.func {'private ' * (i > 0)}@f{i}(%x: f32) -> f32 {{\n%0 = math.exp %x : f32\n"
        f"%1 = call @f{i + 1}(%0) : (f32) -> f32\nreturn %1 : f32\n}}"
        for i in range(functions)
    )
    return f"{chr(10).join(lines)}\nfunc.func private @f{functions}(f32) -> f32"


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_ops(program, count):
    ir.verify(ir.parse_module(program(8)))
    text, before = program(count), peak_megabytes()
    times = [time.process_time()]
    module = ir.parse_module(text)
    times.append(time.process_time())
    for stage in (ir.verify, ir.print_op):
        stage(module)
        times.append(time.process_time())
    for name in STAGES[3:]:
        ir.run_pipeline(module, name, PASSES)
        times.append(time.process_time())
    costs = [(times[i + 1] - times[i]) / count * 1e6 for i in range(len(STAGES))]
    return [*costs, (peak_megabytes() - before) * 1024 / count]


def write_weights(file, spelling):
    numbers = [random.gauss(0, 1) for _ in range(10_000)]
    if spelling == "decimal":
        row = f"[{', '.join(f'{number:.8e}' for number in numbers)}]"
    else:
        row = struct.pack(f"<{len(numbers)}f", *numbers).hex()
    rows = WEIGHT_TEXT_BYTES // len(row)
    type_ = f"tensor<{rows}x{len(numbers)}xf32>"
    head, separator, tail = {
        "decimal": ("%0 = arith.constant dense<[", ", ", f"]> : {type_}"),
        "hexadecimal": ('%0 = arith.constant dense<"0x', "", f'"> : {type_}'),
        "dense_resource": (
            f"%0 = arith.constant dense_resource<w> : {type_}\n"
            '{-# dialect_resources: {builtin: {w: "0x04000000',
            "",
            '"}} #-}',
        ),
    }[spelling]
    file.writelines([head, *[row + separator] * (rows - 1), row, tail])
    file.flush()


def measure_weights(path):
    text = Path(path).read_text()
    start = time.process_time()
    ir.verify(ir.parse_module(text))
    return time.process_time() - start, peak_megabytes()


def concatenation(count, size):
    part = f"tensor<{size}x8xf32>"
    whole = f"tensor<{size if size == '?' else size * count}x8xf32>"
    names = [f"%x{i}" for i in range(count)]
    text = f"""func.func @main({", ".join(f"{name}: {part}" for name in names)}) -> {whole} {{
      %r = tensor.concat dim(0) {", ".join(names)} : ({", ".join([part] * count)}) -> {whole}
      return %r : {whole}
    }}"""
    return text, [np.ones((3, 8), np.float32)] * count


def dynamic_concat(count):
    return concatenation(count, "?")


def static_concat(count):
    return concatenation(count, 3)


def scatter(count):
    values, places = f"tensor<{count}xf32>", f"tensor<{count}x1xi32>"
    text = f"""func.func @main(%x: {values}, %at: {places}) -> {values} {{
      %r = tensor.scatter %x into %x[%at] scatter_dims([0]) unique
        : ({values}, {values}, {places}) -> {values}
      return %r : {values}
    }}"""
    return text, [np.ones(count, np.float32), np.arange(count, dtype=np.int32)[::-1, None]]


def measure_tensors(program, count):
    """The seconds of compiling and of the first call, and the peak memory."""
    text, arguments = program(2)
    spirvana.compile(text)(*arguments)
    text, arguments = program(count)
    start = time.process_time()
    compiled = spirvana.compile(text)
    middle = time.process_time()
    compiled(*arguments)
    return middle - start, time.process_time() - middle, peak_megabytes()


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report_ops():
    print(f"| Program | Ops | {' | '.join(f'{stage} µs/op' for stage in STAGES)} | kB/op |")
    for program in (straight_line, many_blocks, many_functions):
        for count in (10_000, 100_000):
            figures = " | ".join(f"{x:.1f}" for x in in_fresh_process(measure_ops, program, count))
            print(f"| {program.__name__.replace('_', ' ')} | {count:,} | {figures} |")


def report_weights():
    print("| Spelling | Seconds | Peak MB |")
    for spelling in ("hexadecimal", "dense_resource", "decimal"):
        with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
            write_weights(file, spelling)
            seconds, peak = in_fresh_process(measure_weights, file.name)
        print(f"| {spelling} | {seconds:.1f} | {peak:.0f} |")


def report_tensors():
    print("| Program | Parts | Compiling s | First call s | Peak MB |")
    sizes = {dynamic_concat: (100, 1000), static_concat: (100, 1000), scatter: (10**5, 10**6)}
    for program, counts in sizes.items():
        for count in counts:
            compiling, calling, peak = in_fresh_process(measure_tensors, program, count)
            name = program.__name__.replace("_", " ")
            print(f"| {name} | {count:,} | {compiling:.2f} | {calling:.2f} | {peak:.0f} |")


if __name__ == "__main__":
    reports = {"ops": report_ops, "weights": report_weights, "tensors": report_tensors}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("report", choices=reports)
    reports[parser.parse_args().report]()
