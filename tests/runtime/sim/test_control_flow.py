"""Lanes that take different paths keep their own values."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spirvana
from spirvana.errors import ExecutionError
from support.shader_control_flow import BODIES, HELPERS
from support.shaders import assemble, buffers, compile_glsl, counting, run, run_like, words, zeros


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_matches_the_gpu(gpu, body):
    (result,) = run_like(gpu, compile_glsl(buffers(r="uint") + HELPERS, body), zeros(40), grid=5)
    assert result.any()


def random_statements(rng, depth, in_loop):
    def value():
        return rng.choice(
            ["x", "y", "z", "i", "gl_WorkGroupID.x", f"{rng.randrange(9)}u", "v[x % 3]"]
        )

    def block(loop=in_loop):
        return f"{{ {random_statements(rng, depth - 1, loop)} }}"

    def statement():
        condition, counter = f"({value()} + {value()}) % 3 == 0", f"k{depth}"
        exits = ["break", "continue"] * 2 * in_loop + ["{ r[i] = x + y; return; }"]
        kinds = [
            lambda: f"{rng.choice(['x', 'y', 'z', 'v[y % 3]'])} = {value()} * 3 + {value()};",
            lambda: f"x += {value()}; swap(y, z);",
            lambda: f"if ({condition} && {value()} > 2) {rng.choice(exits)};",
            lambda: f"if ({condition}) {block()} else {block()}",
            lambda: (
                f"for (uint {counter} = {value()} % 4; {counter} < 4; {counter}++) {block(True)}"
            ),
            lambda: (
                f"{{ uint {counter} = 0; do {block(True)} while (++{counter} < {value()} % 4); }}"
            ),
            lambda: (
                f"switch ({value()} % 4) {{ case 0: {block()} case 1: {block()} break; default: {block()} }}"
            ),
        ]
        return rng.choice(kinds if depth else kinds[:3])()

    return "\n".join(statement() for _ in range(rng.randint(1, 3)))


def test_random_programs(gpu, programs):
    for seed in range(programs or 8):
        statements = random_statements(random.Random(seed), 3, False)
        body = f"""uint x = i, y = i * 7 + 1, z = 2, v[3] = uint[](1, 2, 3); {statements}
            r[i] = x + 31 * y + 977 * z + v[0] + 5 * v[1] + 11 * v[2] + calls;"""
        run_like(gpu, compile_glsl(buffers(r="uint") + HELPERS, body), zeros(24), grid=3)


def test_a_value_of_the_last_trip_outlives_its_loop():
    body = """OpBranch %loop
        %loop = OpLabel
        %n = OpPhi %uint %zero %entry %next %loop
        %next = OpIAdd %uint %n %one
        %pointer = OpAccessChain %to_word %buffer %zero %n
        %again = OpULessThan %bool %n %t
        OpLoopMerge %done %loop None
        OpBranchConditional %again %loop %done
        %done = OpLabel
        %sum = OpIAdd %uint %n %next
        OpStore %pointer %sum"""
    assert_array_equal(run(assemble(body), zeros(4))[0], [1, 3, 5, 7])


def test_three_dimensional_grids_run_in_several_batches():
    body = """uvec3 g = gl_GlobalInvocationID, n = gl_NumWorkGroups * gl_WorkGroupSize;
        r[(g.z * n.y + g.y) * n.x + g.x] = g.z * 1000000 + g.y * 1000 + g.x;"""
    binary = compile_glsl(buffers(r="uint"), body, size="3, local_size_y = 5, local_size_z = 2")
    z, y, x = np.indices((14, 65, 51))
    (result,) = run(binary, zeros(x.shape), grid=(17, 13, 7))
    assert_array_equal(result, z * 1000000 + y * 1000 + x)


def test_an_endless_loop_hits_the_step_limit():
    binary = compile_glsl(buffers(r="uint"), "while (r[i] == 3) {}")
    with pytest.raises(ExecutionError, match=r"invocation \(3, 0, 0\).*step limit of 5000 "):
        run(binary, counting(8), device="sim:steps=5000")


def test_the_step_limit_is_for_each_batch_and_call():
    binary = compile_glsl(buffers(r="uint"), "for (int j = 0; j < 100; j++) r[i]++;")
    program, data = spirvana.compile(binary, device="sim:steps=3000"), zeros(40000)
    for _ in range(2):
        program(data, grid=5000)
    assert (data == 200).all()


def test_reaching_unreachable_code_is_an_error():
    body = """%odd = OpIEqual %bool %x %one
        OpSelectionMerge %done None
        OpBranchConditional %odd %never %done
        %never = OpLabel
        OpUnreachable
        %done = OpLabel"""
    assert_array_equal(run(assemble(body), zeros(4))[0], zeros(4))
    with pytest.raises(ExecutionError, match=r"invocation \(2, 0, 0\).*unreachable"):
        run(assemble(body), words(0, 0, 1, 0))
