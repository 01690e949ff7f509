"""Compiles functions on tensors and memrefs for the scheduler's tests, under the outside judges."""

import re
from contextlib import contextmanager
from functools import cache
from unittest import mock

import ml_dtypes
import numpy as np

import spirvana
from spirvana.compiler import sources
from spirvana.compiler.pipeline import Pipeline
from spirvana.runtime.backend import Dispatch
from spirvana.runtime.program import Program
from spirvana.runtime.sim import Simulator
from support.oracles import least_environment, spirv_dis, spirv_val

PROFILES = ("h100", "phone", "vulkan1.1", "subgroup8", "subgroup16", "subgroup32", "subgroup64")
DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}

scheduled = []
"""The IR that `linalg-to-gpu` has made. It goes to mlir-opt in batches, which is much quicker."""


@cache
def _validate(binary, version):
    spirv_val(binary, least_environment(version))


def build(source, device="sim:h100"):
    def keep(stage, module):
        if stage == "linalg-to-gpu":
            scheduled.append(str(module))

    device = spirvana.device(device)
    plan = Pipeline(None, device.target, after_stage=keep).to_plan(sources.read(source))
    for kernel in plan.kernels:
        _validate(kernel.spirv, kernel.requires.version)
    return Program(plan, device)


@cache
def posing(profile, **limits):
    """The simulator as that profile, but for these limits."""
    target = spirvana.device(f"sim:{profile}").target
    return spirvana.device(Simulator(target=target.replace(**limits)))


def assembly(program):
    return "\n".join(spirv_dis(kernel.spirv) for kernel in program.kernels)


def shaped(shape, element="f32", kind="tensor"):
    """The type's text. `None` is a dynamic size."""
    return f"{kind}<{''.join(f'{size}x' for size in shape).replace('None', '?')}{element}>"


def function(arguments, results, body):
    """`@main`, where `arguments` maps names to types, and `results` names to return to types."""
    parameters = ", ".join(f"%{name}: {type_}" for name, type_ in arguments.items())
    types = ", ".join(results.values())
    returned = f"{', '.join(f'%{name}' for name in results)} : {types}" if results else ""
    numbers = sorted(set(re.findall(r"%c(\d+)\b", body)))
    constants = "".join(f"  %c{n} = arith.constant {n} : index\n" for n in numbers)
    return f"func.func @main({parameters}) -> ({types}) {{\n{constants}{body}\n  return {returned}\n}}\n"


def whole_numbers(shape, element="f32", most=4, seed=0):
    """Sums of these are exact in any order, so that one wrong term shows."""
    values = np.random.default_rng([seed, *shape]).integers(-most, most + 1, shape)
    return np.asarray(values > 0 if element == "i1" else values).astype(DTYPES[element])


def assert_same(actual, expected):
    """Equal in shape, type and value. A tuple stands for several results."""
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if actual.dtype == DTYPES["bf16"]:
        actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(actual, expected)


def type_like(array, dynamic=False, kind="tensor"):
    element = next(name for name, dtype in DTYPES.items() if dtype == array.dtype)
    return shaped([None] * array.ndim if dynamic else array.shape, element, kind)


def element_of(type_):
    return re.match(r"\w+<(?:[\d?]+x)*(complex<\w+>|\w+)", type_)[1] if "<" in type_ else type_


def operand_lists(inputs, outputs):
    return " ".join(
        f"{word}({', '.join(f'%{name}' for name in group)} : {', '.join(group.values())})"
        for word, group in (("ins", inputs), ("outs", outputs))
        if group
    )


def generic(maps, inputs, outputs, body, results="r"):
    """A `linalg.generic` whose `maps` read `i, j: [i, j] [j] [2 * i]`.

    The operands map names to types. `body` sees their elements as `%a`, `%b`... and ends with
    `yield` and names. Each letter of `results` names one.
    """
    loops, indices = maps.split(":")[0], re.findall(r"\[(.*?)\]", maps)
    spelt = ", ".join(f"affine_map<({loops}) -> ({at})>" for at in indices)
    kept = re.findall(r"\w+", indices[-1]) if outputs else loops
    kinds = ['"parallel"' if name in kept else '"reduction"' for name in re.findall(r"\w+", loops)]
    elements = [element_of(type_) for type_ in (*inputs.values(), *outputs.values())]
    arguments = ", ".join(f"%{name}: {e}" for name, e in zip("abcdefghij", elements, strict=False))
    body, _, yielded = body.rpartition("yield")
    types = f" : {', '.join(elements[len(inputs) :])}" if outputs else ""
    text = f"""linalg.generic {{indexing_maps = [{spelt}], iterator_types = [{", ".join(kinds)}]}} {operand_lists(inputs, outputs)} {{
  ^bb0({arguments}):
    {body}
    linalg.yield {yielded}{types}
  }}"""
    if not any(type_.startswith("tensor") for type_ in outputs.values()):
        return f"  {text}\n"
    return f"  {', '.join(f'%{name}' for name in results)} = {text} -> ({', '.join(outputs.values())})\n"


def generic_function(maps, inputs, outputs, body, dynamic=False, kind="tensor"):
    """A function of one generic on arrays like these, which it takes as `%x0`... and `%o0`..."""
    ins = {f"x{i}": type_like(array, dynamic, kind) for i, array in enumerate(inputs)}
    outs = {f"o{i}": type_like(array, dynamic, kind) for i, array in enumerate(outputs)}
    results = dict(zip("rst", outs.values(), strict=False)) if kind == "tensor" else {}
    return function(ins | outs, results, generic(maps, ins, outs, body, results))


def run_generic(device, maps, inputs, outputs, body, dynamic=False, kind="tensor"):
    """The final outputs, as a tuple."""
    program = build(generic_function(maps, inputs, outputs, body, dynamic, kind), device)
    copies = [output.copy() for output in outputs]
    results = program(*inputs, *copies)
    if kind == "memref":
        return tuple(copies)
    assert_same(tuple(copies), tuple(outputs))
    return results if isinstance(results, tuple) else (results,)


@contextmanager
def launched(program):
    """The dispatches that calls of `program` record meanwhile."""
    launches, backend = [], program.device.engine.backend
    record = backend.record

    def watch(commands):
        launches.extend(each for each in commands if isinstance(each, Dispatch))
        return record(commands)

    with mock.patch.object(backend, "record", watch):
        yield launches
