"""`spirv-update-vce` finds all that a module needs, and nothing more."""

import re

import pytest

import spirvana
from support.oracles import glslang, spirv_dis, spirv_val

EXTENSIONS = """
    EXT_shader_explicit_arithmetic_types EXT_shader_16bit_storage EXT_shader_8bit_storage
    KHR_shader_subgroup_arithmetic KHR_shader_subgroup_clustered KHR_shader_subgroup_ballot
    EXT_shader_atomic_float EXT_shader_atomic_int64 KHR_memory_scope_semantics
    KHR_cooperative_matrix EXT_buffer_reference EXT_nonuniform_qualifier EXT_debug_printf
"""
BUFFER = "layout(binding = 0) buffer B {{ {} x[]; }};"
# Declarations, the body of main, and the capabilities besides Shader.
SHADERS = [
    (BUFFER.format("float"), "memoryBarrier();", ""),
    (
        "layout(binding = 1) uniform U { float16_t h; };" + BUFFER.format("float"),
        "x[0] = float(h);",
        "UniformAndStorageBuffer16BitAccess",
    ),
    (BUFFER.format("float"), "x[0] = sqrt(x[1]);", ""),
    ("layout(constant_id = 0) const double unused = 1;", "", "Float64"),
    ("layout(constant_id = 0) const uint8_t unused = uint8_t(1);", "", "Int8"),
    (BUFFER.format("double"), "x[0] *= 2;", "Float64"),
    (BUFFER.format("float16_t"), "x[0] = float16_t(float(x[1]) * 2);", "StorageBuffer16BitAccess"),
    (BUFFER.format("uint8_t"), "x[0] += x[1];", "Int8 StorageBuffer8BitAccess"),
    (BUFFER.format("uint64_t"), "atomicAdd(x[0], x[1]);", "Int64Atomics"),
    (BUFFER.format("float"), "atomicAdd(x[0], x[1]);", "AtomicFloat32AddEXT"),
    (BUFFER.format("int"), "x[0] = subgroupAdd(x[1]);", "GroupNonUniformArithmetic"),
    (BUFFER.format("int"), "x[0] = subgroupClusteredAdd(x[1], 2);", "GroupNonUniformClustered"),
    (BUFFER.format("int"), "x[0] = int(gl_SubgroupSize);", "GroupNonUniform"),
    (BUFFER.format("int"), 'debugPrintfEXT("%d", x[0]);', ""),
    (
        "#pragma use_vulkan_memory_model\n" + BUFFER.format("int"),
        "atomicAdd(x[0], 1, gl_ScopeDevice, 0, 0);",
        "VulkanMemoryModel VulkanMemoryModelDeviceScope",
    ),
    (
        "#pragma use_vulkan_memory_model\n" + BUFFER.format("float"),
        "coopMatStore(coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>(1), x, 0, 8, 0);",
        "CooperativeMatrixKHR VulkanMemoryModel",
    ),
    (
        "layout(buffer_reference) buffer R { int x; }; layout(push_constant) uniform P { R r; };",
        "r.x = 1;",
        "PhysicalStorageBufferAddresses",
    ),
    (
        "layout(binding = 0, rg16f) uniform image1D i;",
        "imageStore(i, imageSize(i), vec4(0));",
        "Image1D ImageQuery StorageImageExtendedFormats",
    ),
    (
        "layout(binding = 0) writeonly uniform image2D i[];",
        "imageStore(i[nonuniformEXT(gl_LocalInvocationIndex)], ivec2(0), vec4(0));",
        "RuntimeDescriptorArray StorageImageArrayNonUniformIndexing StorageImageWriteWithoutFormat",
    ),
]


@pytest.mark.parametrize(("declarations", "body", "capabilities"), SHADERS)
def test_capabilities_of_glslang_output(declarations, body, capabilities):
    header = "".join(f"#extension GL_{name} : enable\n" for name in EXTENSIONS.split())
    source = f"#version 450\n{header}{declarations}\nvoid main() {{ {body} }}"
    module = spirvana.deserialize(glslang(source))
    spirvana.run_passes(module, "spirv-update-vce")
    binary = spirvana.serialize(module)
    spirv_val(binary, "vulkan1.2")
    assert set(re.findall(r"OpCapability (\w+)", spirv_dis(binary))) == {
        "Shader",
        *capabilities.split(),
    }


def updated(binary):
    module = spirvana.deserialize(binary)
    spirvana.run_passes(module, "spirv-update-vce")
    return spirvana.serialize(module)


def test_the_interface_does_not_raise_the_version():
    source = f"#version 450\n{BUFFER.format('int')} void main() {{ x[0] = 1; }}"
    spirv_val(updated(glslang(source, env="vulkan1.3")), "vulkan1.0")


@pytest.mark.parametrize("built_in", ["SubgroupSize", "NumSubgroups", "SubgroupId"])
def test_a_shader_stays_a_shader(built_in):
    module = spirvana.parse(f"""spirv.module Logical GLSL450 {{
        spirv.GlobalVariable @v built_in("{built_in}") : !spirv.ptr<i32, Input> }}""")
    spirvana.run_passes(module, "spirv-update-vce")
    assert "<v1.3, [GroupNonUniform, Shader], []>" in str(module)


def test_a_vertex_shader_that_chooses_its_layer():
    source = """#version 450
        #extension GL_ARB_shader_viewport_layer_array : enable
        void main() { gl_Layer = 1; }"""
    spirv_val(updated(glslang(source, stage="vert")))


def test_a_choice_between_buffers():
    pointer = "!spirv.ptr<!spirv.struct<(f32 [0])>, StorageBuffer>"
    module = spirvana.parse(f"""spirv.module Logical GLSL450 {{
        spirv.GlobalVariable @a : {pointer}
        spirv.GlobalVariable @b : {pointer}
        spirv.func @f(%c: i1) "None" {{
          %a = spirv.mlir.addressof @a : {pointer}
          %b = spirv.mlir.addressof @b : {pointer}
          %p = spirv.Select %c, %a, %b : i1, {pointer}
          spirv.Return
        }} }}""")
    spirvana.run_passes(module, "spirv-update-vce")
    assert "[Shader, VariablePointers]" in str(module)


def test_blocks_in_workgroup_memory():
    source = """#version 450
        #extension GL_EXT_shared_memory_block : enable
        #extension GL_EXT_shader_explicit_arithmetic_types : enable
        shared S { uint8_t a; uint16_t b; }; void main() { a = uint8_t(b); }"""
    binary = updated(glslang(source, env="vulkan1.2"))
    spirv_val(binary)
    assert "WorkgroupMemoryExplicitLayout8BitAccessKHR" in spirv_dis(binary)


def deduced(allowed, signature, body=""):
    module = spirvana.parse(f"""spirv.module Logical GLSL450 attributes {{
        spirv.target_env = #spirv.target_env<#spirv.vce<{allowed}>, #spirv.resource_limits<>>}} {{
      spirv.func @f({signature}) "None" {{
        {body}
        spirv.Return
      }}
    }}""")
    spirvana.run_passes(module, "spirv-update-vce")
    return re.search(r"requires #spirv.vce<(.*?)>", str(module))[1]


STORAGE = "%p: !spirv.ptr<f32, StorageBuffer>"
SELECT = "%c: i1, %v: vector<2xf32>", "%r = spirv.Select %c, %v, %v : i1, vector<2xf32>"
ELECT = "", "%r = spirv.GroupNonUniformElect <Subgroup> : i1"


@pytest.mark.parametrize(
    ("allowed", "function", "expected"),
    [
        ("v1.6, [Geometry, Int64], [SPV_KHR_8bit_storage]", ["%x: i32"], "v1.0, [Shader], []"),
        ("v1.6, [Shader], []", [STORAGE], "v1.3, [Shader], []"),
        (
            "v1.6, [Shader], [SPV_KHR_storage_buffer_storage_class]",
            [STORAGE],
            "v1.0, [Shader], [SPV_KHR_storage_buffer_storage_class]",
        ),
        (
            "v1.6, [Shader], [SPV_KHR_storage_buffer_storage_class]",
            [f"{STORAGE}, {SELECT[0]}", SELECT[1]],
            "v1.4, [Shader], []",
        ),
        (
            "v1.3, [Shader, VariablePointers], []",
            ["", "%v = spirv.Variable : !spirv.ptr<!spirv.ptr<f32, Workgroup>, Function>"],
            "v1.3, [Shader, VariablePointers], []",
        ),
        (
            "v1.3, [Shader, StorageBuffer16BitAccess, Int16], []",
            [
                "%p: !spirv.ptr<!spirv.struct<(i16 [0])>, StorageBuffer>",
                '%v = spirv.Load "StorageBuffer" %p : !spirv.struct<(i16 [0])>',
            ],
            "v1.3, [Int16, Shader, StorageBuffer16BitAccess], []",
        ),
        ("v1.5, [Shader, GroupNonUniformVote], []", ELECT, "v1.3, [GroupNonUniform, Shader], []"),
    ],
)
def test_least_triple(allowed, function, expected):
    assert deduced(allowed, *function) == expected


@pytest.mark.parametrize(
    ("allowed", "function", "message"),
    [
        (
            "v1.3, [Shader], []",
            ELECT,
            "4:.*'spirv.GroupNonUniformElect' needs the capability GroupNonUniform",
        ),
        ("v1.3, [Shader], []", SELECT, "4:.*'spirv.Select' needs SPIR-V 1.4"),
        (
            "v1.3, [Shader], []",
            ["", "%c = spirv.Constant 1 : i64"],
            "4:.*'spirv.Constant' needs .* Int64",
        ),
        (
            "v1.0, [Shader], []",
            [STORAGE],
            "needs SPIR-V 1.3 or the extension SPV_KHR_storage_buffer",
        ),
    ],
)
def test_error_names_the_op(allowed, function, message):
    with pytest.raises(spirvana.UnsupportedError, match=message):
        deduced(allowed, *function)
