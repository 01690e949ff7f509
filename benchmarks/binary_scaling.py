"""Shows how the time and memory of reading and writing a binary grow with its size.

python benchmarks/binary_scaling.py
"""

import gc
import time
import tracemalloc

import spirvana
from spirvana.binary import decode
from spirvana.binary.reflection import reflect

INSTRUCTIONS_PER_STEP = 10


def selections(instructions):
    """One function that is a run of selections, each with an OpPhi."""
    steps = (
        f"""%c{i} = spirv.SLessThan %x{i}, %x0 : i32
        %x{i + 1} = spirv.mlir.selection -> i32 {{
          spirv.BranchConditional %c{i}, ^then, ^merge(%x{i} : i32)
        ^then:
          %a = spirv.IMul %x{i}, %x{i} : i32
          %b = spirv.IAdd %a, %x0 : i32
          %d = spirv.BitwiseXor %a, %b : i32
          spirv.Branch ^merge(%d : i32)
        ^merge(%m: i32):
          spirv.mlir.merge %m : i32
        }}\n"""
        for i in range(instructions // INSTRUCTIONS_PER_STEP)
    )
    return spirvana.parse(f"""
        spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {{
          spirv.func @main() "None" {{ %x0 = spirv.Constant 3 : i32 {"".join(steps)} spirv.Return }}
          spirv.EntryPoint "GLCompute" @main
          spirv.ExecutionMode @main "LocalSize", 1, 1, 1
        }}""")


def measure(stage, argument):
    """Seconds of CPU, and peak bytes from a second run, because tracing slows it."""
    gc.collect()
    gc.freeze()  # Or the collector would walk the inputs of the other stages.
    start = time.process_time()
    stage(argument)
    seconds = time.process_time() - start
    tracemalloc.start()
    stage(argument)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def main():
    spirvana.deserialize(spirvana.serialize(selections(100)))  # Imports are not measured.
    print(f"{'stage':<12}{'instructions':>13}{'µs each':>9}{'bytes each':>12}")
    for count in (10_000, 100_000):
        module = selections(count)
        data = spirvana.serialize(module)
        stages = {
            decode: data,
            reflect: data,
            spirvana.deserialize: data,
            spirvana.serialize: module,
        }
        for stage, argument in stages.items():
            seconds, peak = measure(stage, argument)
            print(
                f"{stage.__name__:<12}{count:>13}{seconds / count * 1e6:>9.1f}{peak / count:>12.0f}"
            )


if __name__ == "__main__":
    main()
