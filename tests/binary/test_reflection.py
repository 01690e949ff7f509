"""What `reflect` finds in glslang's output."""

from pathlib import Path

import pytest

from spirvana.binary.reflection import DeclaredSpecConstant, Field, reflect
from support.binaries import assembled, shader
from support.oracles import glslang

SOURCE = """#version 450
layout(local_size_x_id = 7, local_size_y = 3) in;
layout(constant_id = 1) const float SCALE = -0.5;
layout(constant_id = 2) const int COUNT = -3;
layout(constant_id = 4) const bool FLAG = true;
struct Light { vec3 color; int on; };
layout(push_constant) uniform Push { uint n; layout(row_major) mat2x3 m; Light lights[2]; };
layout(set = 1, binding = 0) uniform Settings { float bias; vec4 table[2]; };
layout(set = 0, binding = 3) buffer Output { int head; float results[]; };
layout(set = 0, binding = 1) buffer Input { float inputs[]; };
layout(set = 0, binding = 1) buffer Alias { vec4 wide[]; };
layout(set = 0, binding = 2) buffer Counter { int count; } counters[2];
layout(set = 2, binding = 0) buffer Unused { int nothing; };
shared vec2 tile[-COUNT * 2];

void store(float x) { results[n] = x; }
void main() {
    tile[n] = wide[0].xy;
    store(inputs[n] * SCALE + bias + m[1].z + lights[1].color.y + float(FLAG) + results.length());
    atomicAdd(counters[1].count, 1);
}"""


@pytest.fixture(scope="module", params=["vulkan1.0", "vulkan1.3"])
def reflection(request):
    return reflect(glslang(SOURCE, env=request.param))


def test_bindings(reflection):
    found = [
        (b.set, b.binding, b.kind, b.count, b.size, b.used, b.reads, b.writes)
        for b in reflection.entry_points[0].bindings
    ]
    assert found == [
        (0, 1, "storage", 1, 0, True, True, False),
        (0, 2, "storage", 2, 4, True, True, True),
        (0, 3, "storage", 1, 4, True, False, True),
        (1, 0, "uniform", 1, 48, True, True, False),
        (2, 0, "storage", 1, 4, False, False, False),
    ]


def test_push_constants(reflection):
    entry = reflection.entry_points[0]
    assert entry.push_constants == (
        Field("n", 0, "ui32"),
        Field("m", 8, "f32", (2, 3), (4, 8)),
        Field("lights[0].color", 32, "f32", (3,), (4,)),
        Field("lights[0].on", 44, "i32"),
        Field("lights[1].color", 48, "f32", (3,), (4,)),
        Field("lights[1].on", 60, "i32"),
    )
    assert entry.push_constant_size == 64


def test_specialization_and_workgroup(reflection):
    assert reflection.spec_constants == (
        DeclaredSpecConstant(1, "SCALE", "f32", -0.5),
        DeclaredSpecConstant(2, "COUNT", "i32", -3),
        DeclaredSpecConstant(4, "FLAG", "i1", True),
        DeclaredSpecConstant(7, "", "ui32", 1),
    )
    entry = reflection.entry_points[0]
    assert (entry.name, entry.model) == ("main", "GLCompute")
    assert (entry.workgroup_size, entry.workgroup_size_ids) == ((1, 3, 1), (7, None, None))
    assert entry.workgroup_memory == 48


def test_computed_workgroup_size():
    assert reflect(assembled("specialization.spvasm")).entry_points[0].workgroup_size == (8, 2, 16)


def test_matrix_shapes_and_requirements():
    found = reflect(shader("matrices.comp"))
    assert found.entry_points[0].matrix_shapes == ((16, 32, 8, "f16", "f16", "f32", "f32"),)
    assert found.version == (1, 6) and "CooperativeMatrixKHR" in found.capabilities
    assert "SPV_KHR_cooperative_matrix" in found.extensions


def test_integer_matrices_are_signed_as_the_product_says():
    source = (Path(__file__).parent / "shaders/matrices.comp").read_text(encoding="utf-8")
    source = source.replace("<float16_t, gl_ScopeSubgroup, 8", "<uint8_t, gl_ScopeSubgroup, 8")
    source = source.replace("<float16_t", "<int8_t").replace("<float,", "<int,")
    entry = reflect(glslang(source, env="vulkan1.3")).entry_points[0]
    assert entry.matrix_shapes == ((16, 32, 8, "si8", "ui8", "si32", "si32"),)


def test_images():
    bindings = reflect(shader("textures.frag")).entry_points[0].bindings
    found = [(b.kind, b.count, b.writes) for b in bindings[:4]]
    assert found == [
        ("image", 0, False),
        ("sampler", 1, False),
        ("sampled_image", 1, False),
        ("image", 1, True),
    ]
