import pytest

import spirvana
from spirvana.errors import InvalidError
from spirvana.legacy import modernize
from support.mlir_text import SAMPLES, as_mlir_reads, chunks, parse
from support.oracles import spirv_val

OLD_SHADER = """
spv.module "Logical" "GLSL450" {
  spv.globalVariable @data bind(0, 1) : !spv.ptr<!spv.struct<i32 [0], !spv.array<4 x f32 [4]> [4]>, StorageBuffer>
  spv.specConstant @scale spec_id(3) = 2.0 : f32
  func @main() {
    %zero = spv.constant 0 : i32
    %one = spv.constant 1 : i32
    %0 = spv._address_of @data : !spv.ptr<!spv.struct<i32 [0], !spv.array<4 x f32 [4]> [4]>, StorageBuffer>
    %count = spv.AccessChain %0[%zero] : !spv.ptr<!spv.struct<i32 [0], !spv.array<4 x f32 [4]> [4]>, StorageBuffer>
    %i = spv.AtomicIAdd "Device" "None" %count, %one : !spv.ptr<i32, StorageBuffer>
    %item = spv.AccessChain %0[%one, %i] : !spv.ptr<!spv.struct<i32 [0], !spv.array<4 x f32 [4]> [4]>, StorageBuffer>
    %1 = spv._reference_of @scale : f32
    %2 = spv.GLSL.Sqrt %1 : f32
    %3 = spv.CompositeConstruct %1, %2 : vector<2xf32>
    spv.ControlBarrier "Workgroup", "Workgroup", "AcquireRelease|UniformMemory"
    spv.Store "StorageBuffer" %item, %2 : f32
    spv.Return
  }
  spv.EntryPoint "GLCompute" @main
  spv.ExecutionMode @main "LocalSize", 1, 1, 1
} attributes {
  capabilities = ["Shader"], extensions = ["SPV_KHR_storage_buffer_storage_class"]
}"""

PAIRS = {
    "standard ops": (
        """func @outside(f32) -> f32
           func @f(%m: memref<?xf32>, %v: vector<2xi32>, %b: i1) {
             %c = constant 1 : index
             %n = dim %m, 0 : memref<?xf32>
             loop.for %i = %c to %n step %c {
               %0 = load %m[%i] : memref<?xf32>
               %1 = call @outside(%0) : (f32) -> f32
               loop.if %b { store %1, %m[%i] : memref<?xf32> } else { }
             } {load = "spv.load", constant}
             %2 = cmpi "slt", %v, %v : vector<2xi32>
             %3 = select %2, %v, %v : vector<2xi32>
             %4 = divi_signed %3, %v : vector<2xi32>
             %5 = extract_element %4[%c] : vector<2xi32>
             %6 = splat %5 : vector<2xi32>
             cond_br %b, ^exit, ^exit
           ^exit:
             return
           }""",
        """func.func private @outside(f32) -> f32
           func.func @f(%m: memref<?xf32>, %v: vector<2xi32>, %b: i1) {
             %c = arith.constant 1 : index
             %z = arith.constant 0 : index
             %n = memref.dim %m, %z : memref<?xf32>
             scf.for %i = %c to %n step %c {
               %0 = memref.load %m[%i] : memref<?xf32>
               %1 = func.call @outside(%0) : (f32) -> f32
               scf.if %b { memref.store %1, %m[%i] : memref<?xf32> } else { }
             } {load = "spv.load", constant}
             %2 = arith.cmpi slt, %v, %v : vector<2xi32>
             %3 = arith.select %2, %v, %v : vector<2xi1>, vector<2xi32>
             %4 = arith.divsi %3, %v : vector<2xi32>
             %5 = vector.extract %4[%c] : i32 from vector<2xi32>
             %6 = vector.broadcast %5 : i32 to vector<2xi32>
             cf.cond_br %b, ^exit, ^exit
           ^exit:
             return
           }""",
    ),
    "views and maps": (
        """#next = (i) -> (i + 1)
           !grid = type memref<8x16xf32>
           func @f(%m: !grid, %i: index) {
             %0 = subview %m[][][] : !grid to memref<2x4xf32, offset: 19, strides: [32, 3]>
             %1 = affine.apply #next(%i)
             %2 = affine.apply (d0) -> (d0 * 2) (%i)
             return
           }""",
        """func.func @f(%m: memref<8x16xf32>, %i: index) {
             %0 = memref.subview %m[1, 3] [2, 4] [2, 3] : memref<8x16xf32> to memref<2x4xf32, strided<[32, 3], offset: 19>>
             %1 = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
             %2 = affine.apply affine_map<(d0) -> (d0 * 2)>(%i)
             return
           }""",
    ),
    "launch": (
        """module attributes {gpu.container_module} {
             module @kernels attributes {gpu.kernel_module} {
               func @k(%x: f32) attributes {gpu.kernel} {
                 %0 = "gpu.thread_id"() {dimension = "y"} : () -> index
                 return
               }
             }
             func @main(%n: index, %x: f32) {
               "gpu.launch_func"(%n, %n, %n, %n, %n, %n, %x) {kernel = "k", kernel_module = @kernels}
                 : (index, index, index, index, index, index, f32) -> ()
               return
             }
           }""",
        """module attributes {gpu.container_module} {
             gpu.module @kernels { gpu.func @k(%x: f32) kernel { %0 = gpu.thread_id y gpu.return } }
             func.func @main(%n: index, %x: f32) {
               gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : f32)
               return
             }
           }""",
    ),
    "ABI attributes": (
        """spv.module "Logical" "GLSL450" {
             func @k(%x: f32 {spirv.interface_var_abi = {binding = 1 : i32, descriptor_set = 2 : i32, storage_class = 12 : i32}})
                 attributes {spirv.entry_point_abi = {local_size = dense<[8, 4, 1]> : vector<3xi32>}} { spv.Return }
           }""",
        """spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [], []> {
             spirv.func @k(%x: f32 {spirv.interface_var_abi = #spirv.interface_var_abi<(2, 1), StorageBuffer>}) "None"
                 attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [8, 4, 1]>} { spirv.Return }
           }""",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_reads_as_todays_text(name):
    old, new = PAIRS[name]
    assert str(spirvana.parse(old)) == str(parse(new))


def test_old_shader_becomes_a_valid_binary():
    spirv_val(spirvana.serialize(spirvana.parse(OLD_SHADER)))


def test_errors_point_at_the_original_line():
    text = OLD_SHADER + "\nfunc @f() {\n  return %nothing : i32\n}"
    with pytest.raises(InvalidError) as caught:
        spirvana.parse(text)
    assert caught.value.location.line == text.count("\n")


def test_todays_text_is_untouched():
    decoy = (
        '// func @old and spv.Load\nfunc.func private @spv.x() attributes {note = "func @f spv.y"}'
    )
    for text in (decoy, *(sample.read_text(encoding="utf-8") for sample in SAMPLES)):
        assert modernize(text) is text


def test_corpus(corpus):
    files = [
        path
        for path in sorted((corpus / "mlir-2019").rglob("*.mlir"))
        if {"Serialization", "Transforms", "Conversion"} & set(path.parts[-3:])
    ]
    texts = [chunk for path in files for chunk in chunks(path.read_text(encoding="utf-8"))]
    assert len(texts) > 50
    printed = [str(spirvana.parse(text)) for text in texts]
    assert not any("spv." in text for text in printed)
    assert all(as_mlir_reads(printed))
