"""Each fault is refused with its rule."""

import pytest

import spirvana

HEADER = """
!image = !spirv.image<f32, Dim2D, NoDepth, NonArrayed, SingleSampled, NeedSampler, Unknown>
!block = !spirv.struct<(f32, !spirv.rtarray<f32>)>
!a = !spirv.coopmatrix<8x4xf16, Subgroup, MatrixA>
!b = !spirv.coopmatrix<8x8xf16, Subgroup, MatrixB>
!c = !spirv.coopmatrix<8x8xf16, Subgroup, MatrixAcc>
spirv.module Logical GLSL450 {
  spirv.SpecConstant @size = 4 : i32
  spirv.func @f(%i: i32, %s: si32, %l: i64, %x: f32, %t: i1, %v: vector<3xf32>, %uv: vector<2xi32>,
      %p: !spirv.ptr<i32, Workgroup>, %q: !spirv.ptr<!block, StorageBuffer>, %image: !image,
      %m: !spirv.matrix<2 x vector<3xf32>>, %a: !a, %b: !b, %c: !c) "None" {
"""
SCOPE = "{memory_scope = #spirv.scope<Device>, semantics = #spirv.memory_semantics<None>}"
LOOP = "spirv.mlir.loop { spirv.Branch ^h ^h: %s ^c: spirv.Branch ^h ^m: spirv.mlir.merge }"
FAULTS = {
    "spirv.FAdd %i, %i : i32": "must be a float",
    '"spirv.IAdd"(%i, %s) : (i32, si32) -> i32': "the type of 'operand1'",
    '"spirv.OpIAdd"(%i, %l) : (i32, i64) -> i32': "same bit width",
    '"spirv.OpIAdd"(%i) : (i32) -> i32': "fewer operands than OpIAdd",
    '"spirv.GL.Trunc"(%x, %x) : (f32, f32) -> f32': "1 more operands than Trunc",
    '"spirv.GL.NMax"(%x, %v) : (f32, vector<3xf32>) -> f32': "same number of components",
    '"spirv.All"(%x) : (f32) -> i1': "must be made of bools",
    '"spirv.OpBitcast"(%i) : (i32) -> f64': "casts 32 bits to 64",
    '"spirv.OpUConvert"(%s) : (si32) -> i32': "must change the bit width",
    f'"spirv.AtomicLoad"(%p) {SCOPE} : (!spirv.ptr<i32, Workgroup>) -> f32': "same type",
    '"spirv.AtomicLoad"(%p) : (!spirv.ptr<i32, Workgroup>) -> i32': "needs the attribute 'memory_scope'",
    '"spirv.ArrayLength"(%q) {array_member = 0 : i32} : (!spirv.ptr<!block, StorageBuffer>) -> i32': "last member, 1",
    '"spirv.ArrayLength"(%q) {array_member = "1"} : (!spirv.ptr<!block, StorageBuffer>) -> i32': "must hold",
    '"spirv.Frobnicate"() : () -> ()': "has no op",
    '"spirv.mlir.id"() {value = @missing} : () -> none': "not defined",
    '"spirv.mlir.instruction"() {opcode = "OpFrobnicate"} : () -> ()': "unknown opcode",
    "spirv.Bitcast %p : !spirv.ptr<i32, Workgroup> to i32": "spirv.OpBitcast",
    "spirv.ConvertPtrToU %p : !spirv.ptr<i32, Workgroup> to i64": "physical pointer",
    "spirv.ConvertFToS %v : vector<3xf32> to i32": "same number of components",
    "spirv.CompositeExtract %m[1 : i32, 3 : i32] : !spirv.matrix<2 x vector<3xf32>>": "out of bounds",
    "spirv.CompositeConstruct %v, %v : (vector<3xf32>, vector<3xf32>) -> vector<4xf32>": "needs 4 constituents",
    "spirv.VectorShuffle [0 : i32, 6 : i32] %v, %v : vector<3xf32>, vector<3xf32> -> vector<2xf32>": "out of range",
    "spirv.MatrixTimesVector %m, %v : !spirv.matrix<2 x vector<3xf32>>, vector<3xf32> -> vector<3xf32>": "2 columns",
    "spirv.KHR.CooperativeMatrixMulAdd %a, %b, %c : !a, !b -> !c": "dimension K",
    "spirv.AccessChain %q[%i] : !spirv.ptr<!block, StorageBuffer>, i32 -> !spirv.ptr<f32, StorageBuffer>": "needs a spirv.Constant",
    'spirv.Load "Workgroup" %p ["Aligned", 12] : i32': "power of two",
    'spirv.Load "Workgruop" %p : i32': "did you mean Workgroup",
    "spirv.Variable init(%i) : !spirv.ptr<i32, Function>": "must be a constant",
    "spirv.AtomicOr <Device> <Release|AcquireRelease> %p, %i : !spirv.ptr<i32, Workgroup>": "at most one",
    "spirv.GroupNonUniformIMul <Subgroup> <ClusteredReduce> %i : i32 -> i32": "needs a cluster size",
    "spirv.GroupNonUniformBroadcast <Subgroup> %x, %i : f32, i32": "before SPIR-V 1.5",
    'spirv.ImageFetch %image, %uv ["ConstOffset"] : !image, vector<2xi32> -> vector<4xf32>': "ConstOffset needs 1",
    "spirv.Constant [1 : i32] : !spirv.array<2 x i32>": "takes 2",
    "spirv.mlir.referenceof @size : f32": "constant's type i32",
    "spirv.FunctionCall @size() : () -> ()": "no spirv.func",
    "spirv.Branch ^b(%i : i32) ^b(%y: f32):": r"passes \(i32\) to a block that takes \(f32\)",
    "spirv.Switch %i : i32, [default: ^b, 1: ^b, 1: ^b] ^b:": "same literal",
    "spirv.ReturnValue %i : i32 ^b:": "its function gives",
    "spirv.mlir.selection -> i32 { spirv.Branch ^m ^m: spirv.mlir.merge }": "but merges",
    LOOP % '"spirv.mlir.break"() {depth = 1 : i32} : () -> ()': "no enclosing loop",
    LOOP % '"spirv.mlir.continue"(%i) {depth = 0 : i32} : (i32) -> ()': "passes",
    LOOP % "spirv.BranchConditional %t, ^h, ^c": "only from its entry and continue",
    "spirv.Undef : !spirv.struct<s, (f32)> spirv.Undef : !spirv.struct<s, (i32)>": "another body",
    "spirv.Undef : !spirv.struct<(f32 [0], f32)>": "every member",
    "spirv.Undef : !spirv.array<4294967296 x f32>": "array's length",
    "spirv.Undef {spirv.target_env = 1} : f32": "must be a #spirv.target_env",
}


@pytest.mark.parametrize(("body", "rule"), FAULTS.items(), ids=list(FAULTS.values()))
def test_fault_is_refused(body, rule):
    with pytest.raises(spirvana.Error, match=f"error: .*{rule}"):
        spirvana.parse(f"{HEADER}{body}\nspirv.Return }} }}")


def test_surroundings_are_valid():
    assert "spirv.func @f" in str(spirvana.parse(f"{HEADER}spirv.Return }} }}"))
