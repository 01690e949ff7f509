"""The simulator as a backend: its profiles, its memory, and binaries that make no sense."""

import contextlib
import random
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spirvana
from spirvana import binary
from spirvana.errors import Error, ExecutionError, InvalidError, UnsupportedError
from spirvana.plan import Binding, Kernel
from spirvana.runtime.backend import BufferRange, CopyBytes, Discard, Dispatch, FillWords
from spirvana.runtime.sim import Simulator
from support.shader_control_flow import BODIES, HELPERS
from support.shaders import buffers, compile_glsl, counting, optimized, run, zeros


def kernel(spirv, count):
    """Claims no requirements, so that only the simulator's own checks apply."""
    return Kernel("test", spirv, bindings=tuple(Binding(0, number) for number in range(count)))


def filled(simulator, data):
    memory = simulator.allocate(data.nbytes)
    simulator.write(memory, 0, data.view(np.uint8))
    return BufferRange(memory, data.nbytes, data.nbytes)


def dispatch(simulator, kernel, *regions, grid=1):
    simulator.submit([Dispatch(kernel, regions, b"", (grid, 1, 1))])


def contents(simulator, region):
    data = np.empty(region.used, np.uint8)
    simulator.read(region.memory, 0, data)
    return data.view(np.uint32)


@pytest.fixture(scope="module")
def copy():
    return kernel(compile_glsl(buffers(a="uint", r="uint"), "r[i] = a[i];"), 2)


@pytest.mark.parametrize(
    ("declarations", "body", "size", "env", "message"),
    [
        ("", "r[i] = uint(uint64_t(i) * i >> 3);", 8, "vulkan1.1", "lacks the capability Int64"),
        ("", "r[i] = subgroupAdd(i);", 8, "vulkan1.1", "GroupNonUniformArithmetic"),
        ("", "r[i] = i;", 8, "vulkan1.2", "SPIR-V 1.5"),
        ("", "if (i == 0) r[0] = 0;", 256, "vulkan1.1", "256 invocations along x.* 128"),
        (
            "",
            "if (gl_LocalInvocationIndex == 0) r[0] = 0;",
            "16, local_size_y = 16",
            "vulkan1.1",
            "256 invocations,",
        ),
        ("shared uint big[5000];", "big[i] = 1; r[i] = big[i];", 8, "vulkan1.1", "20000 bytes"),
    ],
)
def test_a_phone_refuses_what_a_desktop_runs(declarations, body, size, env, message):
    shader = kernel(compile_glsl(buffers(r="uint") + declarations, body, size=size, env=env), 1)
    desktop, phone = Simulator("h100"), Simulator("phone")
    dispatch(desktop, shader, filled(desktop, zeros(8)))
    with pytest.raises(UnsupportedError, match=message):
        dispatch(phone, shader, filled(phone, zeros(8)))


def test_names_and_options():
    assert spirvana.device("sim").name == "sim"
    simulator = Simulator("subgroup16,steps=7")
    assert (simulator.name, simulator.target.subgroup_size, simulator.step_limit) == (
        "sim:subgroup16",
        16,
        7,
    )
    for name in ("sim:h1000", "sim:opencl2.2", "sim:steps=many"):
        with pytest.raises(
            InvalidError, match=r"steps=N, keep-going, ignore=.* or a profile: .*phone"
        ):
            spirvana.device(name)


def test_initialization_follows_the_commands(copy):
    simulator = Simulator()
    first, second, result = (BufferRange(simulator.allocate(32), 32, 32) for _ in range(3))
    simulator.submit(
        [FillWords(first.memory, 0, 28, 7), CopyBytes(first.memory, 0, second.memory, 0, 32)]
    )
    with pytest.raises(ExecutionError, match=r"invocation \(7, 0, 0\).*uninitialized"):
        dispatch(simulator, copy, second, result)
    simulator.submit([CopyBytes(first.memory, 0, second.memory, 28, 4)])
    dispatch(simulator, copy, second, result)
    dispatch(simulator, copy, result, first)
    assert_array_equal(contents(simulator, first), [7] * 8)
    simulator.submit([Discard(result.memory)])
    with pytest.raises(ExecutionError, match="uninitialized"):
        dispatch(simulator, copy, result, first)


def test_only_an_access_that_starts_in_the_data_may_reach_the_padding(copy):
    simulator = Simulator()
    padded = filled(simulator, counting(8))._replace(used=24)
    wide = kernel(compile_glsl(buffers(a="uvec4", r="uint"), "uvec4 v = a[i / 4]; r[i] = v.y;"), 2)
    result = filled(simulator, zeros(8))
    dispatch(simulator, wide, padded, result)
    assert_array_equal(contents(simulator, result), [1] * 4 + [5] * 4)
    with pytest.raises(ExecutionError, match="out of bounds: index 6 into 6 elements"):
        dispatch(simulator, copy, padded, result)


def test_one_memory_at_two_bindings_can_race():
    simulator = Simulator()
    region = filled(simulator, counting(8))
    with pytest.raises(ExecutionError, match="race"):
        dispatch(
            simulator,
            kernel(compile_glsl(buffers(a="uint", r="uint"), "r[i] = a[7 - i];"), 2),
            region,
            region,
        )


def test_a_binding_that_claims_no_writes_gets_none(copy):
    simulator = Simulator()
    lying = replace(copy, bindings=(Binding(0, 0), Binding(0, 1, writes=False)))
    with pytest.raises(ExecutionError, match="read-only"):
        dispatch(simulator, lying, filled(simulator, zeros(8)), filled(simulator, zeros(8)))


def test_images_are_needed_only_where_they_are_used():
    declarations = buffers(r="uint") + "layout(binding = 1, r32ui) uniform uimage2D picture;"
    simulator = Simulator()
    region = filled(simulator, zeros(8))
    dispatch(simulator, kernel(compile_glsl(declarations, "r[i] = i;"), 1), region)
    assert_array_equal(contents(simulator, region), counting(8))
    reading = kernel(compile_glsl(declarations, "r[i] = imageLoad(picture, ivec2(0)).x;"), 1)
    with pytest.raises(InvalidError, match="no buffer is given for binding 1"):
        dispatch(simulator, reading, region)


def test_a_misaligned_layout_is_refused(copy):
    module, simulator = binary.decode(copy.spirv), Simulator()
    instructions = [
        each._replace(operands=(*each.operands[:2], 6)) if "ArrayStride" in each.operands else each
        for each in module.instructions
    ]
    misaligned = kernel(binary.encode(module._replace(instructions=instructions)), 2)
    with pytest.raises(InvalidError, match="stride of 6 misaligns"):
        dispatch(simulator, misaligned, filled(simulator, zeros(16)), filled(simulator, zeros(16)))


def test_the_device_is_usable_after_a_fault():
    shader = compile_glsl(buffers(r="uint"), "r[i] = 12 / r[i];")
    with pytest.raises(ExecutionError):
        run(shader, counting(8))
    assert_array_equal(run(shader, counting(8) + 1)[0], 12 // (counting(8) + 1))


def mutate(module, rng):
    """Keeps the grammar, so that the damage gets past the decoder."""
    instructions = list(module.instructions)
    for _ in range(rng.randint(1, 2)):
        position = rng.randrange(len(instructions))
        victim = instructions[position]
        numbers = [
            n for n, operand in enumerate(victim.operands) if type(operand) in (int, binary.Id)
        ]
        if not numbers or rng.random() < 0.2:
            instructions.pop(position)
            if rng.random() < 0.5:
                instructions.insert(rng.randrange(len(instructions)), victim)
            continue
        operands, n = list(victim.operands), rng.choice(numbers)
        is_id = type(operands[n]) is binary.Id
        operands[n] = (
            binary.Id(rng.randrange(1, module.header.bound))
            if is_id
            else rng.choice([0, 1, 3, 64, 2**31, 2**32 - 1])
        )
        instructions[position] = victim._replace(operands=tuple(operands))
    return binary.encode(module._replace(instructions=instructions))


def test_damaged_binaries_give_a_result_or_an_error(programs):
    shared = (
        "tile[t] = vec2(i); barrier(); atomicAdd(r[0], subgroupAdd(uint(length(tile[7 - t]))));"
    )
    sources = [
        compile_glsl(f"{buffers(r='uint')} shared vec2 tile[8]; {HELPERS}", body)
        for body in (BODIES["calls"], BODIES["structs"], shared)
    ]
    modules = [binary.decode(each) for each in [*sources, *map(optimized, sources)]]
    simulator, count, finished = Simulator(step_limit=3000), programs or 300, 0
    for seed in range(count):
        damaged = mutate(modules[seed % len(modules)], random.Random(seed))
        with contextlib.suppress(Error):
            dispatch(simulator, kernel(damaged, 1), filled(simulator, zeros(16)), grid=2)
            finished += 1
    assert 0 < finished < count
