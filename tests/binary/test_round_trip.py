"""Binary → text → binary keeps a module valid and the same."""

import os
import subprocess
import sys

import numpy as np
import pytest

import spirvana
from spirvana import binary
from spirvana.binary.serializer import serialize
from support.binaries import (
    ASSEMBLY,
    SHADERS,
    assembled,
    differences,
    optimized,
    shader,
    through_text,
)
from support.oracles import glslang, mlir_opt, spirv_as, spirv_dis, spirv_val

NAMES = [path.name for path in SHADERS]
RUNNABLE = ["control_flow.comp", "buffers.comp", "subgroups.comp"]
FORMS = {
    "plain": shader,
    "optimized": lambda name: optimized(shader(name)),
    "lines": lambda name: shader(name, "-g"),
    "debug": lambda name: shader(name, "-gVS"),
    "optimized debug": lambda name: optimized(shader(name, "-gVS")),
}


def check(before, env="vulkan1.3"):
    spirv_val(before, env)
    after = through_text(before)
    spirv_val(after, env)
    assert differences(before, after) == []
    return after


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", ["plain", "optimized"])
def test_every_stage(name, form):
    check(FORMS[form](name))


@pytest.mark.parametrize("name", ["control_flow.comp", "buffers.comp", "pointers.comp"])
@pytest.mark.parametrize("form", ["lines", "debug", "optimized debug"])
def test_debug_information(name, form):
    check(FORMS[form](name))


@pytest.mark.parametrize("name", [path.name for path in ASSEMBLY])
def test_what_only_assembly_spells(name):
    check(assembled(name), "spv1.6")


def test_mlir_reads_the_text_and_keeps_its_meaning():
    # MLIR has no types for samplers, ray tracing or specialized sizes, which the others use.
    names = ["control_flow.comp", "subgroups.comp", "fan.geom", "blend.tese", "cull.task"]
    binaries = [FORMS[form](name) for name in names for form in ("plain", "optimized", "lines")]
    binaries.append(assembled("nested_values.spvasm"))
    text = "// -----\n".join(str(spirvana.deserialize(each)) for each in binaries)
    chunks = mlir_opt(text, "--split-input-file", "--mlir-print-op-generic").split("// -----\n")
    for before, chunk in zip(binaries, chunks, strict=True):
        assert differences(before, spirvana.serialize(spirvana.parse(chunk))) == []


def test_control_flow_is_structured():
    text = str(spirvana.deserialize(optimized(shader("control_flow.comp"))))
    for op in ("mlir.loop", "mlir.selection", "mlir.break", "Switch"):
        assert f"spirv.{op}" in text
    assert "Merge" not in text and "Phi" not in text


def test_nesting_too_deep_for_regions_stays_flat():
    ladder = " else ".join(f"if (x == {i}) x = {i * i};" for i in range(60))
    before = glslang(
        f"#version 450\nlayout(binding = 0) buffer B {{ int x; }};\nvoid main() {{ {ladder} }}"
    )
    assert "OpSelectionMerge" in str(spirvana.deserialize(before))
    check(before)


def test_a_merge_block_that_is_never_reached_may_branch_on():
    """As a region, the inner selection seems to fall through, past the definition of %x."""
    before = spirv_as("""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid  %bool = OpTypeBool  %fn = OpTypeFunction %void  %c = OpConstantTrue %bool
        %main = OpFunction %void None %fn
        %entry = OpLabel  OpSelectionMerge %end None  OpBranchConditional %c %inner %define
        %inner = OpLabel  OpSelectionMerge %never None  OpBranchConditional %c %a %b
        %a = OpLabel  OpReturn
        %b = OpLabel  OpReturn
        %never = OpLabel  OpBranch %end
        %define = OpLabel  %x = OpLogicalNot %bool %c  OpBranch %end
        %end = OpLabel  %y = OpLogicalNot %bool %x  OpReturn
        OpFunctionEnd""")
    check(before)


def test_buffer_block_keeps_its_meaning():
    after = spirv_dis(check(shader("control_flow.comp", env="vulkan1.0"), "vulkan1.0"))
    assert "OpDecorate %Data BufferBlock" in after and " Block" not in after


@pytest.mark.parametrize("name", ["control_flow.comp", "buffers.comp", "textures.frag"])
def test_serializing_reaches_a_fixed_point(name):
    once = through_text(optimized(shader(name)))
    assert through_text(once) == once


def test_output_does_not_depend_on_the_process():
    before = shader("pointers.comp", "-gVS")
    code = "import sys, spirvana as s; sys.stdout.buffer.write(s.serialize(s.deserialize(sys.stdin.buffer.read())))"
    environment = {**os.environ, "PYTHONHASHSEED": "12345"}
    done = subprocess.run(
        [sys.executable, "-c", code], input=before, capture_output=True, env=environment
    )
    assert done.stdout == through_text(before)


def test_both_byte_orders():
    module = spirvana.deserialize(assembled("names.spvasm"))
    little, big = serialize(module), serialize(module, big_endian=True)
    assert big == np.frombuffer(little, "<u4").astype(">u4").tobytes()
    assert str(spirvana.deserialize(big)) == str(spirvana.deserialize(little))


def test_the_judge_sees_changes():
    module = binary.decode(shader("buffers.comp"))
    for name in ("OpName", "OpMemberName", "OpDecorate", "OpMemberDecorate", "OpStore", "OpSource"):
        kept = list(module.instructions)
        kept.remove(next(instruction for instruction in kept if instruction.name == name))
        assert differences(binary.encode(module), binary.encode(module._replace(instructions=kept)))


@pytest.mark.parametrize("name", RUNNABLE)
@pytest.mark.parametrize("form", ["plain", "optimized"])
def test_compute_shaders_give_the_same_values(gpu, name, form):
    data = np.random.default_rng(0).integers(0, 1000, 64, dtype=np.int32)
    before, after = data.copy(), data.copy()
    original = FORMS[form](name)
    spirvana.compile(original, device=gpu)(before, grid=(1, 1, 1))
    spirvana.compile(through_text(original), device=gpu)(after, grid=(1, 1, 1))
    assert not np.array_equal(before, data)
    np.testing.assert_array_equal(after, before)
