"""Buffers are read by their declared layout, and atomics take turns."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.oracles import glslang, spirv_val
from support.shaders import assemble, buffers, compile_glsl, counting, run, run_like, words, zeros


@pytest.mark.parametrize("major", ["row_major", "column_major"])
@pytest.mark.parametrize("rule", ["std140", "std430"])
def test_layouts(gpu, rule, major):
    declarations = f"""
        struct Item {{ float a; vec3 b[2]; mat2x3 m[2]; vec2 c; }};
        layout(binding = 0, std140, {major}) uniform Source {{ float pad; Item items[3]; mat3 n; }};
        layout(binding = 1, {rule}, {major}) buffer Result {{ uint count; Item copies[]; }};"""
    body = """Item item = items[i % 3]; item.b[1] += n[i % 3] + items[1].m[i % 2] * item.c;
        copies[i] = item; copies[i].m[1][i % 2][i % 3] = n[1][i % 3]; if (i == 0) count = copies.length();"""
    source = np.arange(256, dtype=np.float32)
    _, result = run_like(gpu, compile_glsl(declarations, body), source, zeros(1000))
    assert result[0] >= 8


def test_mixed_widths_in_one_struct(gpu):
    declarations = "struct Item { uint8_t a; float16_t b; u8vec2 c; double d; int e; };" + buffers(
        s="Item", r="Item"
    )
    body = "Item item = s[i]; item.a++; item.b += 1.0hf; item.c = item.c.yx; item.d *= 2; r[7 - i] = item;"
    source = np.random.default_rng(0).integers(0, 64, 8 * 24, np.uint8)
    run_like(gpu, compile_glsl(declarations, body), source, zeros(8 * 24, np.uint8))


def test_variables_of_different_types_share_a_binding():
    declarations = """layout(binding = 0) buffer A { uvec4 wide[]; }; layout(binding = 0) buffer B { uint16_t halves[]; };
        layout(binding = 0) buffer C { uint8_t bytes[]; };"""
    body = "wide[i] += 1; halves[i * 8 + 1] = uint16_t(bytes[i * 16 + 4]);"
    expected = counting(32) + 1
    expected[::4] |= expected[1::4] << 16
    assert_array_equal(run(compile_glsl(declarations, body), counting(32))[0], expected)


def test_push_and_specialization_constants(gpu):
    declarations = f"""{buffers(r="float")}
        layout(push_constant) uniform Constants {{ uint limit; float scale; }};
        layout(constant_id = 0) const int N = 2; layout(constant_id = 1) const bool FLIP = false;
        layout(constant_id = 2) const float BIAS = 0.5;
        const int M = (N * 3 + 1) / 2 - (FLIP ? 1 : 0); const ivec2 V = ivec2(N, M).yx; shared float tile[M + 4];"""
    body = """tile[t] = t; barrier(); if (i < limit) r[i] = tile[gl_WorkGroupSize.x - 1 - t] * scale + BIAS + V.x + tile.length();"""
    binary = compile_glsl(declarations, body, size="4, local_size_x_id = 3", env="vulkan1.1")
    for specialization in ({}, {0: 5, 1: True, 2: -3.0, 3: 6}):
        arguments = (zeros(12, np.float32), 7, 2.0)
        (result,) = run_like(gpu, binary, *arguments, grid=2, specialization=specialization)
        assert np.count_nonzero(result) == 7


def test_hlsl(gpu):
    source = """struct Body { float3 position; float mass; };
        [[vk::binding(0)]] cbuffer Parameters { float4x4 transform; };
        [[vk::binding(1)]] RWStructuredBuffer<Body> bodies;
        [[vk::binding(2)]] RWByteAddressBuffer counter;
        groupshared float masses[8];
        [numthreads(8, 1, 1)] void main(uint3 id : SV_DispatchThreadID, uint t : SV_GroupIndex) {
            Body body = bodies[id.x]; masses[t] = body.mass; GroupMemoryBarrierWithGroupSync();
            body.position = mul(transform, float4(body.position, masses[7 - t])).xyz;
            bodies[id.x] = body; uint old; counter.InterlockedAdd(4, id.x, old); }"""
    binary = glslang(source, "-D", "-e", "main", env="vulkan1.0")
    spirv_val(binary)
    data = np.arange(64, dtype=np.float32)
    *_, counter = run_like(gpu, binary, data[:16], data, zeros(2), grid=2)
    assert_array_equal(counter, [0, 120])


def test_variable_pointers():
    body = """%first = OpAccessChain %to_word %buffer %zero %zero
        %four = OpIAdd %uint %two %two
        %other = OpPtrAccessChain %to_word %place %four
        %odd = OpIEqual %bool %x %one
        %chosen = OpSelect %to_word %odd %other %place
        %distance = OpPtrDiff %uint %chosen %first
        OpStore %chosen %distance"""
    binary = assemble(
        body, "OpDecorate %to_word ArrayStride 4", "OpCapability VariablePointersStorageBuffer"
    )
    assert_array_equal(run(binary, words(1, 9, 9, 1, 9, 9, 9, 9))[0], [1, 1, 2, 1, 4, 9, 9, 7])


def test_lanes_may_point_into_different_variables():
    declarations = """%to_shared = OpTypePointer Workgroup %uint
        %left = OpVariable %to_shared Workgroup
        %right = OpVariable %to_shared Workgroup
        %orders_shared = OpConstant %uint 0x108"""
    body = """%odd = OpIEqual %bool %t %one
        %own = OpSelect %to_shared %odd %left %right
        %other = OpSelect %to_shared %odd %right %left
        OpStore %own %x
        OpControlBarrier %two %two %orders_shared
        %swapped = OpLoad %uint %other
        OpStore %place %swapped"""
    binary = assemble(
        body, declarations, "OpCapability VariablePointers", size=2, interface="%left %right"
    )
    assert_array_equal(run(binary, words(5, 6))[0], [6, 5])


@pytest.mark.parametrize("cells", [1, 29])
@pytest.mark.parametrize("type", ["int", "uint", "int64_t"])
def test_atomics(gpu, type, cells):
    names = ["Add", "Min", "Max", "And", "Or", "Xor"]
    body = "".join(
        f"atomic{name}(r[{n * cells} + i % {cells}], a[i]);" for n, name in enumerate(names)
    )
    values = np.random.default_rng(0).integers(-1000, 1000, 64 + 6 * cells)
    values = values.astype(np.int64 if "64" in type else np.int32)
    run_like(gpu, compile_glsl(buffers(a=type, r=type), body), values[:64], values[64:], grid=8)


@pytest.mark.parametrize("cells", [1, 50])
def test_atomics_return_each_value_once(cells):
    body = f"tickets[i] = atomicAdd(r[i % {cells}], 1); swapped[i] = atomicExchange(r[50 + i % {cells}], i + 1);"
    binary = compile_glsl(buffers(r="uint", tickets="uint", swapped="uint"), body)
    r, tickets, swapped = run(binary, zeros(100), zeros(200), zeros(200), grid=25)
    assert_array_equal(np.sort(tickets), counting(200) // cells)
    assert sorted([*swapped, *r[50 : 50 + cells]]) == [0] * cells + list(range(1, 201))


def test_float_atomics_and_compare_exchange_loops():
    body = """atomicAdd(total[0], float(i)); uint old = bits[i % 2], seen;
        do { seen = old; old = atomicCompSwap(bits[i % 2], seen, floatBitsToUint(uintBitsToFloat(seen) + i)); } while (old != seen);"""
    binary = compile_glsl(buffers(total="float", bits="uint"), body)
    total, sums = run(binary, zeros(1, np.float32), zeros(2, np.float32), grid=100)
    assert total[0] == 799 * 400
    assert_array_equal(sums, [399 * 400, 400 * 400])


def test_workgroup_memory_belongs_to_its_workgroup(gpu):
    declarations = (
        buffers(r="uint")
        + "struct Cell { bool odd; uint64_t n; }; shared Cell cells[8]; shared uint total;"
    )
    body = """if (t == 0) total = 0; cells[t] = Cell(i % 3 == 1, i); barrier(); atomicAdd(total, i); barrier();
        r[i] = total * 100 + (cells[7 - t].odd ? uint(cells[t ^ 1].n) : 0);"""
    run_like(gpu, compile_glsl(declarations, body), zeros(32), grid=4)


def test_workgroup_blocks_alias_and_initializers_clear():
    declarations = (
        buffers(r="uint") + "shared A { uint wide[8]; }; shared B { uint8_t narrow[32]; };"
    )
    body = "wide[t] = t << 8; barrier(); r[i] = narrow[(7 - t) * 4 + 1];"
    binary = compile_glsl(declarations, body, extensions=["EXT_shared_memory_block"])
    assert_array_equal(run(binary, zeros(8))[0], counting(8)[::-1])
    declarations = buffers(r="uint") + "shared uint cleared[8] = {};"
    binary = compile_glsl(declarations, "r[i] = cleared[t];", extensions=["EXT_null_initializer"])
    assert_array_equal(run(binary, counting(8))[0], zeros(8))
