"""Each rewrite of the `spirv` dialect leaves a valid binary, which computes what it did before."""

import itertools

import numpy as np
import pytest

import spirvana
from spirvana import ir
from support.binaries import optimized
from support.mlir_text import chunks
from support.oracles import glslang, spirv_val

HEAD = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
"""
EDGES = np.array([0, 1, 2, 0xFFFF, 0x10000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x9E3779B9], "u4")


def shader(source):
    return spirvana.deserialize(optimized(glslang(HEAD + source)))


def results(module, buffers, threads):
    binary = spirvana.serialize(module)
    spirv_val(binary)
    buffers = [buffer.copy() for buffer in buffers]
    spirvana.compile(binary, device="sim")(*buffers, grid=(threads, 1, 1))
    return [buffer.tobytes() for buffer in buffers]


def rewritten(module, name, buffers, threads):
    """The text after the pass, which must have kept the values."""
    before = results(module, buffers, threads)
    assert before != [buffer.tobytes() for buffer in buffers]
    spirvana.run_passes(module, name)
    ir.verify(module)
    assert results(module, buffers, threads) == before
    return str(module)


@pytest.mark.parametrize("width", [1, 3])
def test_webgpu_prepare(width):
    u, s, f = ("uint", "int", "float") if width == 1 else ("uvec3", "ivec3", "vec3")
    module = shader(f"""
        struct Case {{ {u} a, b, sum, carry, low, high, inf, nan; {s} signed_low, signed_high; }};
        layout(binding = 0) buffer Cases {{ Case cases[]; }};
        #define C cases[gl_GlobalInvocationID.x]
        void main() {{
          C.sum = uaddCarry(C.a, C.b, C.carry);
          umulExtended(C.a, C.b, C.high, C.low);
          imulExtended({s}(C.a), {s}(C.b), C.signed_high, C.signed_low);
          {f} x = uintBitsToFloat(C.a);
          C.inf = {u}(isinf(x));
          C.nan = {u}(isnan(x));
        }}""")
    numbers = [*EDGES, 0x7F800000, 0xFF800000, 0x7F800001]
    pairs = np.array(list(itertools.product(numbers, numbers)), "u4")
    cases = np.zeros((len(pairs), 10, 1 if width == 1 else 4), "u4")
    cases[:, :2] = pairs[:, :, None]
    text = rewritten(module, "spirv-webgpu-prepare", [cases], len(pairs))
    assert not any(name in text for name in ("IAddCarry", "MulExtended", "IsInf", "IsNan"))


@pytest.mark.parametrize(("type_", "dtype"), [("float", "f4"), ("int", "i4"), ("uint", "u4")])
@pytest.mark.parametrize("less", ["<", "<="])
def test_canonicalize_gl(type_, dtype, less):
    module = shader(f"""
        layout(binding = 0) buffer Data {{ {type_} low, high, data[]; }};
        void main() {{
          uint i = 2 * gl_GlobalInvocationID.x;
          {type_} x = data[i], l = low, h = high;
          {type_} raised = l {less} x ? x : l;
          data[i] = raised {less} h ? raised : h;
          raised = x {less} l ? l : x;
          data[i + 1] = h {less} x ? h : raised;
        }}""")
    data = np.array([2, 5, *np.repeat(range(-2, 8), 2)]).astype(dtype)
    text = rewritten(module, "spirv-canonicalize-gl", [data], 10)
    assert text.count("Clamp") == 2
    assert "Select" not in text


def test_rewrite_inserts():
    module = spirvana.parse("""
    !buffer = !spirv.ptr<!spirv.struct<(vector<3xf32> [0], vector<3xf32> [16])>, StorageBuffer>
    !member = !spirv.ptr<vector<3xf32>, StorageBuffer>
    spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
      spirv.GlobalVariable @data bind(0, 0) : !buffer
      spirv.func @main() "None" {
        %zero = spirv.Constant 0 : i32
        %one = spirv.Constant 1 : i32
        %a = spirv.Constant 10.0 : f32
        %b = spirv.Constant 20.0 : f32
        %data = spirv.mlir.addressof @data : !buffer
        %first = spirv.AccessChain %data[%zero] : !buffer, i32 -> !member
        %second = spirv.AccessChain %data[%one] : !buffer, i32 -> !member
        %0 = spirv.Load "StorageBuffer" %first : vector<3xf32>
        %1 = spirv.CompositeInsert %a, %0[2 : i32] : f32 into vector<3xf32>
        %2 = spirv.CompositeInsert %a, %1[0 : i32] : f32 into vector<3xf32>
        %3 = spirv.CompositeInsert %b, %2[2 : i32] : f32 into vector<3xf32>
        %4 = spirv.CompositeInsert %b, %3[1 : i32] : f32 into vector<3xf32>
        spirv.Store "StorageBuffer" %first, %2 : vector<3xf32>
        spirv.Store "StorageBuffer" %second, %4 : vector<3xf32>
        spirv.Return
      }
      spirv.EntryPoint "GLCompute" @main
      spirv.ExecutionMode @main "LocalSize", 1, 1, 1
    }""")
    text = rewritten(module, "spirv-rewrite-inserts", [np.arange(8, dtype="f4")], 1)
    assert (text.count("CompositeInsert"), text.count("CompositeConstruct")) == (2, 1)


def test_promote_to_replicated_constants():
    module = shader("""
        layout(binding = 0) buffer Data { vec4 data[]; };
        void main() {
          uint i = gl_GlobalInvocationID.x;
          const vec2 pairs[2] = vec2[](vec2(1, 2), vec2(1, 2));
          const vec4 fives[2] = vec4[](vec4(5), vec4(5));
          data[i] = data[i] * vec4(3) + fives[i] + pairs[i].xyxy;
        }""")
    text = rewritten(module, "spirv-promote-to-replicated-constants", [np.arange(8, dtype="f4")], 2)
    assert text.count("ConstantCompositeReplicate") >= 3


def aliased(first, second, body):
    module = shader(f"""
        layout(binding = 0) buffer A {{ {first} a[]; }};
        layout(binding = 0) buffer B {{ {second} b[]; }};
        void main() {{ int i = int(gl_GlobalInvocationID.x); {body} }}""")
    for variable in module.find_all("spirv.GlobalVariable"):
        if "binding" in variable.attributes:
            variable.attributes["aliased"] = ir.UNIT
    return module


def unified(module):
    """The number of buffer variables after the pass."""
    data = np.random.default_rng(0).integers(0, 0x3C, 512, "u1")  # No float is a NaN.
    return rewritten(module, "spirv-unify-aliased-resource", [data], 1).count(" bind(")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("float", "float"),
        ("int", "float"),
        ("uint", "vec4"),
        ("int64_t", "float"),
        ("int64_t", "vec4"),
        ("double", "uint16_t"),
        ("vec4", "vec2"),
        ("vec4", "f16vec4"),
        ("vec2", "f16vec2"),
        ("vec3", "uvec2"),
        ("uvec4", "vec4"),
        ("dvec2", "u16vec2"),
    ],
)
def test_unify_aliased_resource(first, second):
    body = "a[i + 1] = a[i + 6]; b[i + 3] = b[i + 9]; a[i + 4] = a[i];"
    if "vec" in first:
        body += "a[i + 5][i + 1] = a[i + 7].x;"
    assert unified(aliased(first, second, body)) == 1


@pytest.mark.parametrize(
    ("first", "second", "body", "left"),
    [
        ("uint", "uvec4", "atomicAdd(a[i + 5], b[i].y);", 1),
        ("uint", "vec4", "atomicAdd(a[i + 5], uint(b[i].y) + 1);", 2),
        ("float", "vec3", "a[i + 3] = b[i + 2].y;", 2),
        ("uint16_t", "vec2", "a[i + 3] = uint16_t(b[i + 2].y);", 2),
        ("uint", "vec4", "b[i].x = a.length();", 2),
    ],
    ids=["an atomic", "an atomic of another type", "gaps", "half a component", "a length"],
)
def test_a_binding_is_unified_only_if_every_access_can_follow(first, second, body, left):
    assert unified(aliased(first, second, body)) == left


@pytest.mark.parametrize(
    ("file", "name", "gone"),
    [
        ("gl-canonicalize", "spirv-canonicalize-gl", "spirv.Select"),
        ("rewrite-inserts", "spirv-rewrite-inserts", "into !spirv.struct"),
        ("unify-aliased-resource", "spirv-unify-aliased-resource", "@var01s_f32 bind(0, 1) {al"),
        ("webgpu-prepare", "spirv-webgpu-prepare", "Extended %arg0, %arg1"),
    ],
)
def test_corpus(corpus, file, name, gone):
    text = (corpus / f"mlir-21/Dialect/SPIRV/Transforms/{file}.mlir").read_text(encoding="utf-8")
    assert gone in text
    for chunk in chunks(text):
        module = spirvana.parse(chunk)
        spirvana.run_passes(module, name)
        assert gone not in str(spirvana.parse(str(module)))
