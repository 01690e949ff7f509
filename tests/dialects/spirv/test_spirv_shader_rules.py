"""What `check_shaders` refuses, spirv-val refuses too."""

import pytest

import spirvana
from spirvana.dialects.spirv.shader_rules import check_shaders
from support.oracles import glslang, spirv_val

TEMPLATE = """
!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>, StorageBuffer>
spirv.module Logical GLSL450 requires #spirv.vce<v1.4, [Shader, GroupNonUniform], []> {{
  spirv.GlobalVariable @index built_in("LocalInvocationIndex") : !spirv.ptr<{index}, Input>
  spirv.GlobalVariable @buffer {binding} : !buffer
  spirv.func @helper() "None" {{
    {helper}
    spirv.Return
  }}
  spirv.func @main({arguments}) "None" {{
    %cell = spirv.Variable : !spirv.ptr<i32, Function>
    %yes = spirv.Constant true
    %one = spirv.Constant 1 : i32
    %index = spirv.mlir.addressof @index : !spirv.ptr<{index}, Input>
    %buffer = spirv.mlir.addressof @buffer : !buffer
    %i = spirv.Load "Input" %index : {index}
    %zero = spirv.Constant 0 : i32
    %item = spirv.AccessChain %buffer[%zero, %one] : !buffer, i32, i32 -> !spirv.ptr<i32, StorageBuffer>
    spirv.Store "StorageBuffer" %item, %one : i32
    spirv.FunctionCall @helper() : () -> ()
    {body}
    spirv.Return
  }}
  spirv.EntryPoint "GLCompute" @main, @index, @buffer
  spirv.ExecutionMode @main "LocalSize", {size}
}}
"""
VALID = {
    "index": "i32",
    "binding": "bind(0, 0)",
    "helper": "",
    "arguments": "",
    "body": "",
    "size": "1, 1, 1",
}
FAULTS = {
    "recursive": {"helper": "spirv.FunctionCall @helper() : () -> ()"},
    "no arguments": {"arguments": "%n: i32"},
    "descriptor set": {"binding": ""},
    "built-in": {"index": "f32"},
    "positive size": {"size": "4, 0, 1"},
    "fragment shaders": {"helper": "spirv.Kill ^after:"},
    "write to Input": {"body": 'spirv.Store "Input" %index, %one : i32'},
    "Function storage": {"body": "spirv.AtomicIAdd <Device> <None> %cell, %one : !spirv.ptr<i32, Function>"},
    "runtime array": {"body": 'spirv.Load "StorageBuffer" %buffer : !spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>'},
    "scope Subgroup": {"body": "spirv.GroupNonUniformElect <Workgroup> : i1"},
    "makes a loop": {"body": "spirv.Branch ^again ^again: spirv.Branch ^again ^after:"},
    "must be in a spirv.mlir.selection": {"body": "spirv.BranchConditional %yes, ^a, ^b ^a: spirv.Return ^b:"},
}  # fmt: skip


def shader(**changes):
    return spirvana.parse(TEMPLATE.format(**VALID | changes)).body.first


def test_the_template_is_valid():
    check_shaders(shader())
    spirv_val(spirvana.serialize(shader()))


@pytest.mark.parametrize(("rule", "changes"), FAULTS.items(), ids=list(FAULTS))
def test_fault_is_refused(rule, changes):
    with pytest.raises(spirvana.Error, match=f"error: .*{rule}"):
        check_shaders(shader(**changes))
    with pytest.raises(AssertionError, match="error"):
        spirv_val(spirvana.serialize(shader(**changes)))


def test_the_interface_must_be_complete():
    text = TEMPLATE.format(**VALID).replace("@index, @buffer", "@index")
    with pytest.raises(spirvana.Error, match="must list @buffer"):
        check_shaders(spirvana.parse(text).body.first)
    check_shaders(spirvana.parse(text.replace("v1.4", "v1.3")).body.first)


def test_glslang_output_passes():
    source = """#version 450
        layout(binding = 0) buffer Data { int values[]; };
        void main() {
            for (uint i = 0; i < values.length(); i++) {
                switch (values[i]) { case 1: continue; case 2: return; default: break; }
                do { if (atomicAdd(values[i], 1) > 3) break; } while (values[0] < 9);
            }
        }"""
    module = spirvana.deserialize(glslang(source)).body.first
    check_shaders(module)
    assert "spirv.mlir.continue" in str(module)
