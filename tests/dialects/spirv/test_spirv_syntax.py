"""Printing loses nothing, and mlir-opt reads what we print."""

import pytest

import spirvana
from spirvana import ir
from spirvana.dialects.spirv import types
from support.oracles import mlir_opt

IN_MLIR = """
!tile = !spirv.coopmatrix<16x16xf16, Subgroup, MatrixA>
!block = !spirv.struct<Block, (!spirv.matrix<2 x vector<4xf32>> [0, MatrixStride=16, ColMajor], !spirv.rtarray<f16, stride=2> [32, NonWritable]), Block>
!texture = !spirv.sampled_image<!spirv.image<f32, Dim2D, NoDepth, Arrayed, SingleSampled, NeedSampler, Unknown>>
spirv.module @all PhysicalStorageBuffer64 Vulkan requires #spirv.vce<v1.5, [Shader, StorageUniform16], [SPV_KHR_16bit_storage]> attributes {
  spirv.target_env = #spirv.target_env<#spirv.vce<v1.6, [], []>, api=Vulkan, NVIDIA:DiscreteGPU:9, #spirv.resource_limits<max_compute_workgroup_size = [8, 8, 8], subgroup_size = 64,
    cooperative_matrix_properties_khr = [#spirv.coop_matrix_props_khr<m_size = 16, n_size = 8, k_size = 16, a_type = f16, b_type = f16, c_type = f32, result_type = f32, acc_sat = false, scope = <Subgroup>>]>>} {
  spirv.GlobalVariable @data bind(2, 5) {restrict} : !spirv.ptr<!block, StorageBuffer>
  spirv.GlobalVariable @id built_in("WorkgroupId") : !spirv.ptr<vector<3xi32>, Input>
  spirv.SpecConstant @width spec_id(9) = 24 : i32
  spirv.SpecConstantComposite @pair (@width, @width) : vector<2xi32>
  spirv.EXT.SpecConstantCompositeReplicate @many (@width) : !spirv.array<5 x i32>
  spirv.GlobalVariable @kept initializer(@width) : !spirv.ptr<i32, Private>
  spirv.func @imported(f32) -> f32 "Const|DontInline" attributes {linkage_attributes = #spirv.linkage_attributes<linkage_name = "a \\22name\\22", linkage_type = <Import>>}
  spirv.func @work(%n: i32, %x: f32, %far: !spirv.ptr<f32, PhysicalStorageBuffer> {spirv.decoration = #spirv.decoration<Restrict>}, %t: !texture, %uv: vector<3xf32>) -> i32 "None" {
    %one = spirv.Constant 1 : i32
    %table = spirv.Constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8> : !spirv.array<2 x !spirv.array<2 x i8>>
    %halves = spirv.Constant dense<0.5> : !tile
    %cell = spirv.Variable init(%one) {relaxed_precision} : !spirv.ptr<i32, Function>
    %other = spirv.Variable : !spirv.ptr<i32, Function>
    spirv.CopyMemory "Function" %other, "Function" %cell ["Volatile"], ["Aligned", 4] : i32
    spirv.Store "PhysicalStorageBuffer" %far, %x ["Nontemporal|Aligned", 16] : f32
    %base = spirv.mlir.addressof @data : !spirv.ptr<!block, StorageBuffer>
    %p = spirv.AccessChain %base[%one, %n] : !spirv.ptr<!block, StorageBuffer>, i32, i32 -> !spirv.ptr<f16, StorageBuffer>
    %m = spirv.KHR.CooperativeMatrixLoad %p, %n, <ColumnMajor>, <Aligned>, 16 : !spirv.ptr<f16, StorageBuffer>, i32 -> !tile
    %w = spirv.mlir.referenceof @width : i32
    %twice = spirv.SpecConstantOperation wraps "spirv.IAdd"(%w, %w) : (i32, i32) -> i32
    %old = spirv.AtomicCompareExchange <Device> <UniformMemory|Release> <None> %cell, %n, %one : !spirv.ptr<i32, Function>
    %sum = spirv.GroupNonUniformFAdd <Subgroup> <ClusteredReduce> %x cluster_size(%one) : f32, i32 -> f32
    %next = spirv.GroupNonUniformQuadSwap <Subgroup> %x %one : f32, i32
    %fused = spirv.GL.Fma %x, %sum, %next {fp_fast_math_mode = #spirv.fastmath_mode<NSZ|NotNaN>} : f32
    %texel = spirv.ImageSampleImplicitLod %t, %uv ["Bias"], %x : !texture, vector<3xf32>, f32 -> vector<4xf32>
    %packed = spirv.GL.PackSnorm4x8 %texel : vector<4xf32> -> i32
    %carry = spirv.IAddCarry %n, %packed : !spirv.struct<(i32, i32)>
    %high = spirv.CompositeExtract %carry[1 : i32] : !spirv.struct<(i32, i32)>
    %count = spirv.mlir.loop control(DontUnroll) -> i32 {
      spirv.Branch ^header(%one : i32)
    ^header(%i: i32):
      %more = spirv.SLessThan %i, %n : i32
      spirv.BranchConditional %more [9, 1], ^continue, ^merge(%i : i32)
    ^continue:
      %step = spirv.mlir.selection control(Flatten) -> i32 {
        spirv.Switch %i : i32, [default: ^done(%one : i32), -3: ^done(%n : i32), 8: ^case]
      ^case:
        spirv.Branch ^done(%twice : i32)
      ^done(%chosen: i32):
        spirv.mlir.merge %chosen : i32
      }
      spirv.Branch ^header(%step : i32)
    ^merge(%last: i32):
      spirv.mlir.merge %last : i32
    }
    spirv.ReturnValue %count : i32
  }
  spirv.EntryPoint "GLCompute" @work, @id
  spirv.ExecutionMode @work "LocalSize", 8, 4, 2
}
"""
GRAPH = """
spirv.ARM.Graph @net(%x: !spirv.arm.tensor<?x?xi8>) -> (!spirv.arm.tensor<?x?xi8>, !spirv.arm.tensor<3xf32>) attributes {entry_point = true} {
  %weights = spirv.ARM.GraphConstant {graph_constant_id = 6 : i32} : !spirv.arm.tensor<3xf32>
  spirv.ARM.GraphOutputs %x, %weights : !spirv.arm.tensor<?x?xi8>, !spirv.arm.tensor<3xf32>
}
spirv.ARM.GraphEntryPoint @net
"""
# Ops that MLIR lacks, and decorations for which its custom syntax has no place.
BEYOND_MLIR = """
spirv.module Logical GLSL450 {
  "spirv.mlir.instruction"() {opcode = "OpString", sym_name = "file", operands = ["a.glsl"]} : () -> ()
  spirv.func @main(%u: i32, %s: si32, %c: i1, %p: !spirv.ptr<i32, Workgroup>, %v: vector<2xf32>) "None" {
    %file = "spirv.mlir.id"() {value = @file} : () -> none
    %named = "spirv.Constant"() {value = 2 : i32, spirvana.name = "TWO"} : () -> i32
    %mixed = "spirv.OpIAdd"(%u, %s) : (i32, si32) -> si32
    %seen = "spirv.AtomicLoad"(%p) {memory_scope = #spirv.scope<Workgroup>, semantics = #spirv.memory_semantics<None>} : (!spirv.ptr<i32, Workgroup>) -> i32
    %same = "spirv.AccessChain"(%p) : (!spirv.ptr<i32, Workgroup>) -> !spirv.ptr<i32, Workgroup>
    %x = "spirv.CompositeExtract"(%v) {indices = [0 : i32], relaxed_precision} : (vector<2xf32>) -> f32
    %step = "spirv.GL.Step"(%x, %x) : (f32, f32) -> f32
    "spirv.Store"(%p, %u) {memory_access = #spirv.memory_access<MakePointerAvailable|NonPrivatePointer>, make_pointer_available = #spirv.scope<Workgroup>} : (!spirv.ptr<i32, Workgroup>, i32) -> ()
    "spirv.mlir.loop"() ({
      spirv.Branch ^header
    ^header:
      spirv.mlir.selection {
        spirv.BranchConditional %c, ^leave, ^again
      ^leave:
        "spirv.mlir.break"(%u) {depth = 1 : i32} : (i32) -> ()
      ^again:
        "spirv.mlir.continue"() {depth = 1 : i32} : () -> ()
      ^merge:
        spirv.mlir.merge
      }
      spirv.Branch ^continue
    ^continue:
      spirv.Branch ^header
    ^merge(%result: i32):
      spirv.mlir.merge
    }) {loop_control = #spirv.loop_control<MaxIterations>, loop_parameters = [7 : i32]} : () -> ()
    spirv.Return
  }
  "spirv.EntryPoint"() {execution_model = #spirv.execution_model<GLCompute>, fn = @main, interface = [], spirvana.name = "other"} : () -> ()
}
"""


@pytest.mark.parametrize("text", [IN_MLIR, GRAPH, BEYOND_MLIR], ids=["mlir", "graph", "beyond"])
def test_custom_syntax_keeps_the_meaning(text):
    module = spirvana.parse(text)
    generic = ir.print_op(module, generic=True)
    assert ir.print_op(spirvana.parse(str(module)), generic=True) == generic
    assert str(spirvana.parse(generic)) == str(module)
    flags = ("--allow-unregistered-dialect", "--mlir-print-op-generic")
    ours, theirs = mlir_opt(str(module), *flags), mlir_opt(text, *flags)
    # For an op that it lacks, mlir-opt keeps properties and attributes as they were written.
    assert ours.replace("<{", "{").replace("}>", "}") == theirs.replace("<{", "{").replace(
        "}>", "}"
    )


def test_generic_syntax_is_that_of_mlir():
    theirs = mlir_opt(IN_MLIR, "--mlir-print-op-generic")
    assert ir.print_op(spirvana.parse(theirs), True) == ir.print_op(spirvana.parse(IN_MLIR), True)


def parse_type(text):
    function = spirvana.parse(f"func.func private @f({text})").body.first
    return function.attributes["function_type"].value.inputs[0]


@pytest.mark.parametrize(
    "text",
    [
        "!spirv.sampler",
        "!spirv.ptr<!spirv.acceleration_structure_khr, UniformConstant>",
        "!spirv.pipe<0 : i32>",
        "!spirv.ptr<vector<16xi8>, CrossWorkgroup, stride=16>",
        "!spirv.array<64 x f32, stride=4, length=@n>",
        "!spirv.coopmatrix<8x8xf16, Subgroup, MatrixB, rows=@k, columns=@n>",
        "!spirv.image<none, Dim2D, NoDepth, NonArrayed, SingleSampled, SamplerUnknown, Unknown, ReadOnly>",
        "!spirv.sampled_buffer<!spirv.image<f32, Buffer, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>>",
        '!spirv.struct<"light[]", (f32 [BuiltIn=1, UserSemantic="PSIZE"])>',
        "!spirv.arm.tensor<*xi8>",
    ],
)
def test_types_print_as_written(text):
    assert str(parse_type(text)) == text


def test_unknown_extensions_are_quoted():
    text = '#spirv.vce<v1.0, [FloatControls2], [SPV_KHR_non_semantic_info, "SPV_ACME_x"]>'
    assert text in str(spirvana.parse(f"module attributes {{a.b = {text}}} {{}}"))


def test_mutually_recursive_structs_have_one_spelling():
    def pointer(to):
        return f"!spirv.ptr<{to}, PhysicalStorageBuffer>"

    def struct(name, other):
        inner = f"!spirv.struct<{other}, ({pointer(f'!spirv.struct<{name}>')})>"
        return parse_type(f"!spirv.struct<{name}, ({pointer(inner)})>")

    node, edge = struct("node", "edge"), struct("edge", "node")
    assert types.element_type(node, 0).pointee is edge
    assert types.element_type(edge, 0).pointee is node
