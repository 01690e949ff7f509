"""Each fault is found, and the nearest correct shader passes."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana.errors import ExecutionError
from support.oracles import glslang
from support.shaders import assemble, buffers, compile_glsl, counting, optimized, run, words, zeros

DECLARATIONS = buffers(a="uint", r="uint") + "shared uint tile[64]; shared uint cell;"


def check(body, *flags, grid=2):
    """Runs workgroups of two subgroups, with `a` counting from 0 and `r` zeroed."""
    binary = compile_glsl(DECLARATIONS, body, *flags, size=64)
    arrays = counting(64 * grid), zeros(64 * grid)
    return run(binary, *arrays, grid=grid)[1]


FAULTS = {
    "out of bounds": [
        "r[i] = a[i + 1];",
        "r[i + 1] = 1;",
        "r[i] = a[int(i) - 1];",
        "r[i] = a[a[1] << 30];",
        "atomicAdd(r[128], 1);",
        "tile[t + 1] = 0;",
        "uint v[2][3]; v[0][t % 4] = 1; r[i] = v[0][0];",
        "uvec4 v = uvec4(i); r[i] = (v + 1)[t % 5];",
    ],
    "race": [
        "tile[t] = i; r[i] = tile[63 - t];",
        "tile[t] = i; barrier(); r[i] = tile[63 - t]; tile[t] = 0;",
        "tile[t] = i; barrier(); for (int j = 0; j < 2; j++) { r[i] += tile[t ^ 1]; barrier(); tile[t] += 1; }",
        "tile[t] = i; memoryBarrierShared(); r[i] = tile[t ^ 1];",
        "tile[t] = i; subgroupBarrier(); r[i] = tile[t ^ 32];",
        "tile[t] = i; if (i < 64) barrier(); r[i] = tile[t ^ 1];",
        "if (t == 0) cell = 0; atomicAdd(cell, 1);",
        "tile[t] = 0; barrier(); r[i] = tile[t % 16]; if (t >= 32) tile[t] = 1; if (t == 20) tile[15] = 1;",
        "if (t < 32) tile[t] = 1; if (t >= 48) tile[t] = 2; if (t == 40) r[i] = tile[31];",
        "cell = t;",
        "cell = 3;",
        "if (t == 0) r[0] = 5;",
        "if (t == 0) cell = 1; if (t == 1) cell = 1;",
        "a[i] += 1; barrier(); r[i] = a[i ^ 63];",
        "a[i] += 1; memoryBarrierShared(); barrier(); r[i] = a[i ^ 63];",
        "memoryBarrierBuffer(); a[i] += 1; barrier(); r[i] = a[i ^ 63];",
        "tile[t] = i; controlBarrier(2, 2, 0, 0); r[i] = tile[t ^ 63];",
        # Hand-overs that lack one part each.
        "r[i] = 1; memoryBarrier(); if (t == 0 && atomicAdd(a[0], 1) == 1) a[1] = r[5];",
        "r[i] = 1; memoryBarrier(); if (t == 0) atomicAdd(a[0], 1); if (i == 65) a[1] = r[0];",
        "if (t == 0) { r[i] = 1; groupMemoryBarrier(); if (atomicAdd(a[0], 1) == 1) a[1] = r[0]; }",
        "if (t == 0) { r[i] = 1; memoryBarrierShared(); if (atomicAdd(a[0], 1) == 1) a[1] = r[0]; }",
        "if (i == 0) { r[0] = 1; memoryBarrier(); atomicAdd(a[0], 1); } if (i == 64) { atomicAdd(a[2], 1); a[1] = r[0]; }",
        "r[0] += 1;",
        "r[t] = i;",
        "r[i] = i; barrier(); a[i] = r[127 - i];",
        "r[i] = a[i ^ 64]; barrier(); a[i] = 7;",
        "r[i] = a[0]; if (t == 63) a[0] = 7;",
        "atomicAdd(a[0], 1); r[i] = a[0];",
        "r[i] = a[0]; atomicAdd(a[0], 1);",
        "if (t == 0) { r[i] = 1 + i; if (atomicAdd(a[0], 1) == 1) a[1] = r[0] + r[64]; }",
    ],
    "uninitialized": [
        "r[i] = tile[t];",
        "if (t < 63) tile[t] = 1; barrier(); if (tile[63 - t] > 0) r[i] = 1;",
        "if (i == 0) cell = 1; barrier(); r[i] = cell;",
        "atomicAdd(cell, 1);",
        "atomicOr(cell, 1); barrier(); r[i] = cell;",
        "uint x; if (i != 70) x = 1; r[i] = x;",
        "uvec2 v; v.x = 1; r[i] = v.x + v.y;",
        "uint v[4]; v[t % 4] = 1; r[i] = v[t % 3];",
        "r[tile[t]] = 0;",
    ],
    "barrier in divergent control flow": [
        "if (t < 32) barrier();",
        "if (i == 100) return; barrier();",
        "for (uint j = 0; j <= t % 2; j++) barrier();",
        "if (t % 2 == 0) barrier(); else barrier();",
    ],
    "undefined": [
        "r[i] = 1 << i;",
        "r[i] = 5 / a[i];",
        "r[i] = 5 % a[i];",
        "r[i] = (int(i) - 1) % 3;",
        "r[i] = int(0x80000000) / (int(i) * 2 - 1);",
        "r[i] = uint(float(i) - 1.0);",
        "r[i] = int(float(i) * 1e8);",
        "r[i] = bitfieldExtract(i, int(t), 4);",
        "r[i] = floatBitsToUint(pow(float(i) - 1, 2.5));",
        "r[i] = floatBitsToUint(sqrt(float(i) - 1));",
        "r[i] = floatBitsToUint(log(float(i)));",
        "r[i] = floatBitsToUint(max(float(i) / float(a[i]), 0.0));",
        "r[i] = clamp(3u, i, 100u);",
        "if (5 / a[i] > 1) r[i] = 1;",
        "switch (5 / a[i]) { case 1: r[i] = 1; }",
        "tile[t] = 5 / a[i];",
        "r[i] = subgroupShuffleDown(i, 1);",
        "if (t % 2 == 0) r[i] = subgroupShuffleXor(i, 1);",
        "uint x = subgroupAdd(5 / a[i]); if (i == 1) r[i] = x;",
        "r[i] = mix(1u, 2u, 5 / a[i] > 1);",
    ],
}


@cache
def faulty_shader(kind):
    """One shader for each kind, because glslang is slow to start."""
    cases = "".join(f"if (CASE == {n}) {{ {body} }}\n" for n, body in enumerate(FAULTS[kind]))
    return compile_glsl(
        f"{DECLARATIONS} layout(constant_id = 0) const int CASE = 0;", cases, size=64
    )


@pytest.mark.parametrize(
    ("kind", "body"), [(kind, body) for kind in FAULTS for body in FAULTS[kind]]
)
def test_faults(kind, body):
    case = {0: FAULTS[kind].index(body)}
    with pytest.raises(ExecutionError, match=kind):
        run(faulty_shader(kind), counting(128), zeros(128), grid=2, specialization=case)


INDEX = counting(128).astype(np.int64)
CORRECT = {
    "if (i + 1 < 128) r[i] = a[i + 1];": np.append(INDEX[1:], 0),
    "tile[t] = i; barrier(); r[i] = tile[63 - t]; barrier(); tile[t] = 0;": INDEX ^ 63,
    "tile[t] = i; tile[t] += 1; r[i] = tile[t];": INDEX + 1,
    "tile[t] = i; subgroupBarrier(); r[i] = tile[t ^ 31]; subgroupBarrier(); tile[t] = 0;": INDEX
    ^ 31,
    "if (i < 64) return; tile[t] = i; barrier(); r[i] = tile[t ^ 1]; barrier(); tile[t] = 0;": (
        INDEX ^ 1
    )
    * (INDEX >= 64),
    "for (uint j = 0; j <= i / 64; j++) { tile[t] = j; barrier(); r[i] += tile[t ^ 1]; barrier(); }": INDEX
    // 64,
    "a[i] += 1; memoryBarrierBuffer(); barrier(); r[i] = a[i ^ 63];": (INDEX ^ 63) + 1,
    "a[i] += 1; groupMemoryBarrier(); barrier(); r[i] = a[i ^ 63];": (INDEX ^ 63) + 1,
    "uint x = a[i ^ 63]; barrier(); a[i] = x; r[i] = a[i];": INDEX ^ 63,
    "if (t < 32) { atomicAdd(a[i / 64], 1); memoryBarrier(); } else { atomicAdd(a[i / 64], 2); memoryBarrier(); } barrier(); r[i] = a[i / 64];": 96
    + INDEX // 64,
    "tile[t] = i; memoryBarrierShared(); controlBarrier(2, 2, 0, 0); r[i] = tile[t ^ 63];": INDEX
    ^ 63,
    # The last workgroup to arrive reads what all wrote.
    """a[i] += 1; memoryBarrierBuffer(); barrier(); if (t == 0) cell = atomicAdd(r[127], 1);
    barrier(); if (cell == 1) r[t] = a[t] + a[t + 64];""": (2 * INDEX + 66) * (INDEX < 64)
    + (INDEX == 127) * 2,
    """a[i] += 1; groupMemoryBarrier(); barrier();
    if (t == 0) { memoryBarrier(); if (atomicAdd(r[1], 1) == 1) r[0] = a[5] + a[69]; }""": (
        INDEX == 0
    )
    * 76
    + (INDEX == 1) * 2,
    # A lock.
    """for (bool done = false; !done;) if (atomicCompSwap(a[0], 0, 1) == 0) {
    r[0] += i; memoryBarrier(); atomicExchange(a[0], 0); done = true; }""": (INDEX == 0) * 8128,
    """if (i == 9) { r[1] = 7; atomicStore(a[0], 1u, 1, gl_StorageSemanticsBuffer, gl_SemanticsRelease); }
    if (i == 99 && atomicLoad(a[0], 1, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) == 1) r[0] = r[1];""": (
        INDEX < 2
    )
    * 7,
    "atomicAdd(r[0], 1); atomicMax(r[0], 0);": (INDEX == 0) * 128,
    "if (t == 0) { r[i] = 1 + i; memoryBarrier(); if (atomicAdd(a[0], 1) == 1) r[1] = r[0] + r[64]; }": (
        INDEX == 0
    )
    + (INDEX == 1) * 66
    + (INDEX == 64) * 65,
    "if (t < 9) tile[t] = 1; barrier(); uint x = tile[t]; r[i] = t < 9 ? x : 2;": 2
    - (INDEX % 64 < 9),
    "uvec2 v; v.x = i; uvec2 w = v + 1; r[i] = w.x;": INDEX + 1,
    "uint x = 500 / a[i], y = x + 1; if (i > 0) r[i] = y;": (500 // np.maximum(INDEX, 1) + 1)
    * (INDEX > 0),
    "bool big = 500 / a[i] > 9, valid = i > 0; if (valid && big) r[i] = 1;": (INDEX > 0)
    & (INDEX <= 50),
    "r[i] = (1u << i) & (i < 32 ? ~0u : 0u);": (1 << INDEX % 32) * (INDEX < 32),
    "uint x = subgroupInclusiveAdd(1 / (31 - t % 32)); if (t % 32 < 31) r[i] = x;": INDEX % 32
    == 30,
    "r[i] = uint(-0.5 + float(i % 2));": INDEX * 0,
}


@pytest.mark.parametrize("body", CORRECT)
def test_no_false_alarms(body):
    binary = compile_glsl(DECLARATIONS, body, size=64)
    for variant in (binary, optimized(binary)):
        assert_array_equal(run(variant, counting(128), zeros(128), grid=2)[1], CORRECT[body])


@pytest.mark.parametrize(
    "body",
    [
        "if (i == 0) r[5] = 1; if (i == 63999) a[0] = r[5];",
        "if (i == 0) a[0] = r[5]; if (i == 63999) r[5] = 1;",
        "if (i % 63999 == 0) r[5] = i + 1;",
    ],
)
def test_races_are_found_between_batches(body):
    with pytest.raises(
        ExecutionError, match=r"workgroup \(999, 0, 0\).*race.*workgroup \(0, 0, 0\)"
    ):
        check(body, grid=1000)


def test_bytes_stored_by_atomics_are_initialized():
    body = """uint shift = t % 4 * 8;
        if (t < 7) { atomicAnd(tile[t / 4], ~(0xFFu << shift)); atomicOr(tile[t / 4], t << shift); }
        barrier(); if (t < 7) r[i] = tile[t / 4] >> shift & 0xFF;"""
    assert_array_equal(check(body, grid=1)[:8], [0, 1, 2, 3, 4, 5, 6, 0])


def test_a_grid_that_only_repeats_itself_may_write_but_not_update():
    source = """#version 450
    layout(binding = 0) buffer Data { uint data[]; };
    void main() { data[1] = data[0]; if (data[0] == 2) data[2] += 1; }"""
    binary = glslang(source)
    assert_array_equal(run(binary, words(1, 0, 0), grid=4)[0], [1, 1, 0])
    with pytest.raises(ExecutionError, match="race"):
        run(binary, words(2, 0, 0), grid=4)


def test_a_float_needs_all_of_its_bytes():
    declarations = """shared Bytes { uint8_t bytes[4]; }; shared Float { float whole; };"""
    body = "if (t < a[0]) bytes[t] = uint8_t(0); barrier(); r[i] = whole;"
    binary = compile_glsl(
        buffers(a="uint", r="float") + declarations, body, extensions=["EXT_shared_memory_block"]
    )
    assert_array_equal(run(binary, words(4), np.ones(8, np.float32))[1], 0)
    with pytest.raises(ExecutionError, match="uninitialized"):
        run(binary, words(3), np.ones(8, np.float32))


def test_neighbouring_bytes_do_not_race_but_overlapping_views_do():
    declarations = "layout(binding = 0) buffer A { uint8_t bytes[]; }; layout(binding = 0) buffer B { uint whole[]; };"
    binary = compile_glsl(declarations, "bytes[i] = uint8_t(i); if (i == 7) whole[2] = 9;")
    assert_array_equal(run(binary, zeros(3))[0], [0x03020100, 0x07060504, 9])
    with pytest.raises(ExecutionError, match="race"):
        run(
            compile_glsl(declarations, "bytes[i] = uint8_t(i); if (i == 4) whole[2] = whole[1];"),
            zeros(3),
        )


@pytest.mark.parametrize(
    ("decoration", "instruction", "largest"),
    [
        ("NoSignedWrap", "OpIAdd %uint %x %two", 2**31 - 3),
        ("NoUnsignedWrap", "OpIAdd %uint %x %two", 2**32 - 3),
        ("NoUnsignedWrap", "OpISub %uint %two %x", 2),
        ("NoSignedWrap", "OpISub %uint %two %x", 2**31 - 1),
        ("NoSignedWrap", "OpIMul %uint %x %two", 2**30 - 1),
        ("NoUnsignedWrap", "OpIMul %uint %x %two", 2**31 - 1),
        ("NoSignedWrap", "OpShiftLeftLogical %uint %x %two", 2**29 - 1),
        ("NoUnsignedWrap", "OpShiftLeftLogical %uint %x %two", 2**30 - 1),
        ("NoSignedWrap", "OpSNegate %uint %x", 2**31 - 1),
    ],
)
def test_overflow_that_is_declared_impossible(decoration, instruction, largest):
    binary = assemble(f"%r = {instruction}\nOpStore %place %r", f"OpDecorate %r {decoration}")
    small = -7 if decoration == "NoSignedWrap" else 0
    with pytest.raises(ExecutionError, match=r"invocation \(3, 0, 0\).*overflows"):
        run(binary, words(small, 1, largest, largest + 1))


def test_a_pointer_may_stray_if_it_is_not_used():
    body = "%stray = OpAccessChain %to_word %buffer %zero %x\nOpStore %place %t"
    assert_array_equal(run(assemble(body), words(9, -1, 9, 9))[0], counting(4))


def test_undefined_components_are_tracked_one_by_one():
    body = """%half = OpCompositeInsert %pair %x %unset 0
        %turned = OpVectorShuffle %pair %half %half 0xFFFFFFFF 0
        %r = OpCompositeExtract %uint %turned {}
        OpStore %place %r"""
    assert_array_equal(
        run(assemble(body.format(1), "%unset = OpUndef %pair"), counting(4))[0], counting(4)
    )
    with pytest.raises(ExecutionError, match="undefined value reaches memory"):
        run(assemble(body.format(0), "%unset = OpUndef %pair"), counting(4))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "uint j = i + 1;\nr[i] = a[j];",
            r"kernel 'main', invocation \(63, 0, 0\) of workgroup \(1, 0, 0\), at \S* ?2\S* \(OpLoad\): "
            r"access out of bounds: index 128 into 128 elements of the buffer 'a' \(binding 0\)$",
        ),
        (
            "uint x = 9 / (i ^ 5);\n\nr[i] = x;",
            r"invocation \(5, 0, 0\) of workgroup \(0, 0, 0\), at \S* ?3\S* \(OpStore\): an undefined value "
            r"reaches memory, in the buffer 'r' \(binding 1\): division by zero at \S* ?1\S* \(OpUDiv\)$",
        ),
        ("a[i] = 1; barrier(); r[i] = a[i ^ 1];", r"call memoryBarrierBuffer\(\) before it"),
        (
            "tile[t] = 1;\nr[i] = tile[t ^ 2];",
            r"invocation \(0, 0, 0\) .* at \S* ?2\S* \(OpLoad\): race on the workgroup variable 'tile': this "
            r"read conflicts with the write at \S* ?1\S* \(OpStore\) by invocation \(2, 0, 0\) of "
            r"workgroup \(0, 0, 0\), and no barrier lies between them$",
        ),
    ],
)
@pytest.mark.parametrize("debug", ["-g", "-gV"])
def test_messages_name_the_invocation_and_the_line(body, message, debug):
    with pytest.raises(ExecutionError, match=message):
        check(body, debug)
