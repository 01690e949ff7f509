"""`spirv-lower-abi-attrs` makes entry points of functions."""

import numpy as np
import pytest

import spirvana
from support.oracles import mlir_opt, spirv_val

ABI = "attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>}"
ARRAY = "!spirv.ptr<!spirv.array<2 x f32>, StorageBuffer>"
KERNEL = f"""
  spirv.GlobalVariable @id built_in("WorkgroupId") : !spirv.ptr<vector<3xi32>, Input>
  spirv.func @position() -> i32 "None" {{
    %p = spirv.mlir.addressof @id : !spirv.ptr<vector<3xi32>, Input>
    %v = spirv.Load "Input" %p : vector<3xi32>
    %x = spirv.CompositeExtract %v[0 : i32] : vector<3xi32>
    spirv.ReturnValue %x : i32
  }}
  spirv.func @main(%pushed: f32, %out: {ARRAY}, %first: i1,
      %bound: f32 {{spirv.interface_var_abi = #spirv.interface_var_abi<(2, 5), Uniform>}}) "None" {ABI} {{
    %i = spirv.FunctionCall @position() : () -> i32
    %p = spirv.AccessChain %out[%i] : {ARRAY}, i32 -> !spirv.ptr<f32, StorageBuffer>
    %x = spirv.Select %first, %pushed, %bound : i1, f32
    spirv.Store "StorageBuffer" %p, %x : f32
    spirv.Return
  }}"""


def lowered(body, vce="v1.3, [Shader], []", models="Logical GLSL450", then=",spirv-update-vce"):
    module = spirvana.parse(f"""spirv.module {models} attributes {{
        spirv.target_env = #spirv.target_env<#spirv.vce<{vce}>, #spirv.resource_limits<>>}} {{ {body} }}""")
    spirvana.run_passes(module, "spirv-lower-abi-attrs" + then)
    return module


@pytest.mark.parametrize(
    ("version", "interface"),
    [("v1.3", "@id"), ("v1.4", "@main_arg_1, @main_arg_3, @main_constants, @id")],
)
def test_arguments_become_variables(version, interface, device):
    module = lowered(KERNEL, f"{version}, [Shader], []", then="")
    text = mlir_opt(str(module))
    assert f'spirv.EntryPoint "GLCompute" @main, {interface}\n' in text
    assert "@main_arg_1 bind(0, 1)" in text
    assert "@main_arg_3 bind(2, 5)" in text
    spirvana.run_passes(module, "spirv-update-vce")
    binary = spirvana.serialize(module)
    spirv_val(binary, "vulkan1.1")
    program, out = spirvana.compile(binary, device=device), np.zeros(2, np.float32)
    program(out, np.float32([5]), 3.0, 0, grid=2)
    program(out, np.float32([5]), 3.0, 1, grid=1)
    assert out.tolist() == [3, 5]


def test_opencl_kernels_keep_their_arguments():
    body = f'spirv.func @main(%p: !spirv.ptr<f32, CrossWorkgroup>, %x: f32) "None" {ABI} {{ spirv.Return }}'
    module = lowered(body, "v1.2, [Kernel, Addresses], []", "Physical64 OpenCL")
    spirv_val(spirvana.serialize(module), "opencl2.2")
    assert "GlobalVariable" not in str(module)
    assert 'spirv.EntryPoint "Kernel" @main' in str(module)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            f'spirv.func @f(%x: f32) -> f32 "None" {ABI} {{ spirv.ReturnValue %x : f32 }}',
            "cannot return",
        ),
        (
            f'spirv.func @f(%p: !spirv.ptr<f32, Function>) "None" {ABI} {{ spirv.Return }}',
            "no descriptor",
        ),
    ],
)
def test_what_cannot_be_an_entry_point(body, message):
    with pytest.raises(spirvana.InvalidError, match=message):
        lowered(body)
