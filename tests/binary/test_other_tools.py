"""Shapes of binary that need care for another tool's sake."""

import pytest

import spirvana
from support.binaries import differences, through_text
from support.oracles import run_tool, spirv_as, spirv_dis, spirv_val

HEADER = "OpCapability Shader\nOpCapability Linkage\n"


def serialized(body):
    vce = "#spirv.vce<v1.3, [Shader, Linkage], []>"
    text = f"spirv.module Logical GLSL450 requires {vce} {{ {body} }}"
    return spirvana.serialize(spirvana.parse(text))


def test_mlir_reads_a_function_that_opens_with_a_selection():
    binary = serialized("""spirv.func @f(%c: i1) "None" {
        spirv.mlir.selection {
          spirv.BranchConditional %c, ^then, ^merge
        ^then: spirv.Return
        ^merge: spirv.mlir.merge
        }
        spirv.Return }""")
    spirv_val(binary, "spv1.3")
    assert b"mlir.selection" in run_tool("mlir-translate-22", "--deserialize-spirv", stdin=binary)


def test_a_binary_that_opens_with_a_selection_gains_no_block():
    binary = spirv_as(f"""{HEADER} OpMemoryModel Logical GLSL450
        %void = OpTypeVoid %bool = OpTypeBool %type = OpTypeFunction %void %bool
        %f = OpFunction %void None %type %c = OpFunctionParameter %bool
        %entry = OpLabel OpSelectionMerge %merge None OpBranchConditional %c %then %merge
        %then = OpLabel OpReturn %merge = OpLabel OpReturn OpFunctionEnd""")
    assert not differences(binary, through_text(binary))


def test_memory_operands_that_bring_an_id():
    binary = spirv_as(f"""{HEADER} OpCapability MemoryAccessAliasingINTEL
        OpExtension "SPV_INTEL_memory_access_aliasing" OpMemoryModel Logical GLSL450
        %domain = OpAliasDomainDeclINTEL %scope = OpAliasScopeDeclINTEL %domain
        %list = OpAliasScopeListDeclINTEL %scope
        %void = OpTypeVoid %int = OpTypeInt 32 0 %pointer = OpTypePointer Function %int
        %type = OpTypeFunction %void %f = OpFunction %void None %type %entry = OpLabel
        %a = OpVariable %pointer Function %b = OpVariable %pointer Function
        OpCopyMemory %a %b Aligned|AliasScopeINTELMask 4 %list
        %x = OpLoad %int %a NoAliasINTELMask %list OpStore %b %x NoAliasINTELMask %list
        OpReturn OpFunctionEnd""")
    assert not differences(binary, through_text(binary))


def test_a_local_variable_of_a_buffers_struct_is_no_block():
    struct = "!spirv.struct<(f32 [0])>"
    binary = serialized(f"""
        spirv.GlobalVariable @buffer bind(0, 0) : !spirv.ptr<{struct}, StorageBuffer>
        spirv.GlobalVariable @shared : !spirv.ptr<{struct}, Workgroup>""")
    spirv_val(binary, "spv1.3")
    text = spirv_dis(binary)
    assert (text.count("= OpTypeStruct"), text.count(" Block\n")) == (2, 1)


def test_an_array_behind_a_physical_pointer_needs_its_stride():
    pointer = "!spirv.ptr<!spirv.array<2 x f32>, PhysicalStorageBuffer>"
    with pytest.raises(spirvana.InvalidError, match="has no stride; run --decorate"):
        serialized(
            f'spirv.func @f(%p: {pointer} {{spirv.decoration = #spirv.decoration<Aliased>}}) "None" {{ spirv.Return }}'
        )
