"""Builds the small shaders of these tests with outside compilers, and runs them."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import spirvana
from support.oracles import glslang, run_tool, spirv_as, spirv_val

EXTENSIONS = [
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_8bit_storage",
    "EXT_shader_16bit_storage",
    "EXT_scalar_block_layout",
    "EXT_shader_atomic_float",
    "EXT_shader_atomic_int64",
    "KHR_memory_scope_semantics",
    "KHR_shader_subgroup_vote",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_shuffle_relative",
    "KHR_shader_subgroup_clustered",
    "KHR_shader_subgroup_quad",
]


def buffers(**types):
    """Declares a runtime array for each keyword, bound in order."""
    return "".join(
        f"layout(binding = {number}) buffer Block{number} {{ {type} {name}[]; }};\n"
        for number, (name, type) in enumerate(types.items())
    )


def compile_glsl(declarations, body, *flags, size=8, extensions=(), env="vulkan1.3"):
    """In the body, `i` is the global and `t` the local invocation. Its lines count from 1."""
    enabled = "".join(f"#extension GL_{name} : require\n" for name in [*EXTENSIONS, *extensions])
    source = f"""#version 460
{enabled}layout(local_size_x = {size}) in;
{declarations}
void main() {{ uint i = gl_GlobalInvocationID.x, t = gl_LocalInvocationID.x;
#line 1
{body}
}}"""
    binary = glslang(source, *flags, env=env)
    spirv_val(binary, env, "--scalar-block-layout")
    return binary


def optimized(binary):
    return run_tool(
        "spirv-opt",
        "-O",
        "--preserve-bindings",
        "--preserve-spec-constants",
        "--scalar-block-layout",
        "-",
        "-o",
        "-",
        stdin=binary,
    )


def assemble(body, declarations="", capabilities="", size=4, interface=""):
    """A shader on one buffer of words. `%x` is the invocation's word and `%place` points to it."""
    binary = spirv_as(
        f"""
        OpCapability Shader
        {capabilities}
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %id %buffer {interface}
        OpExecutionMode %main LocalSize {size} 1 1
        OpDecorate %id BuiltIn LocalInvocationIndex
        OpDecorate %words ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        {"".join(line for line in declarations.splitlines(True) if "OpDecorate" in line)}
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %pair = OpTypeVector %uint 2
        %words = OpTypeRuntimeArray %uint
        %block = OpTypeStruct %words
        %to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %uint
        %to_input = OpTypePointer Input %uint
        %buffer = OpVariable %to_block StorageBuffer
        %id = OpVariable %to_input Input
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %two = OpConstant %uint 2
        {"".join(line for line in declarations.splitlines(True) if "OpDecorate" not in line)}
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %t = OpLoad %uint %id
        %place = OpAccessChain %to_word %buffer %zero %t
        %x = OpLoad %uint %place
        {body}
        OpReturn
        OpFunctionEnd""",
        "vulkan1.3",
    )
    spirv_val(binary)
    return binary


def run(binary, *arguments, grid=1, device="sim", **options):
    """Returns what copies of the arrays hold afterwards."""
    copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    spirvana.compile(binary, device=device)(*copies, grid=grid, **options)
    return [each for each in copies if isinstance(each, np.ndarray)]


def run_like(gpu, binary, *arguments, tolerance=0, device="sim", **options):
    """Requires the GPU's results of the simulator, also after spirv-opt, and returns them."""
    expected = run(binary, *arguments, device=gpu, **options)
    for variant in (binary, optimized(binary)):
        results = run(variant, *arguments, device=device, **options)
        for result, reference in zip(results, expected, strict=True):
            if tolerance:
                assert_allclose(result, reference, rtol=tolerance, atol=tolerance)
            else:
                assert_array_equal(result, reference)
    return results


def words(*values):
    return np.array(values, np.int64).astype(np.uint32)


def counting(count):
    return np.arange(count, dtype=np.uint32)


def zeros(shape, dtype=np.uint32):
    return np.zeros(shape, dtype)
