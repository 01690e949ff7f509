// RUN: spirvana opt %s --convert-to-spirv | filecheck %s
// RUN: spirvana opt %s --convert-vector-to-spirv --convert-math-to-spirv --convert-complex-to-spirv --convert-index-to-spirv --convert-ub-to-spirv --convert-memref-to-spirv --convert-tensor-to-spirv --convert-cf-to-spirv --convert-func-to-spirv | filecheck %s

// The passes for one dialect each, in any order, give what the one for all gives.

// A memref is a pointer, and then the sizes that its type leaves open.
// CHECK-LABEL: spirv.func @element(
// CHECK-SAME:  !spirv.rtarray<f32, stride=4> [0])>, StorageBuffer>, %arg1: i32, %arg2: i32, %arg3: i32)
// CHECK:       %[[ROW:.*]] = spirv.IMul %arg2, %arg1
// CHECK-NEXT:  %[[POSITION:.*]] = spirv.IAdd %[[ROW]], %arg3
// CHECK-NEXT:  spirv.AccessChain %arg0[%{{.*}}, %[[POSITION]]]
// CHECK-NEXT:  spirv.Load
func.func @element(%m: memref<4x?xf32>, %i: index, %j: index) -> f32 {
  %x = memref.load %m[%i, %j] : memref<4x?xf32>
  return %x : f32
}

// SPIR-V's vectors have at most four components, so a longer one is a struct of such chunks.
// CHECK-LABEL: spirv.func @floor(%arg0: !spirv.struct<(vector<4xf32>, vector<2xf32>)>)
// CHECK:       spirv.GL.Floor %{{.*}} : vector<4xf32>
// CHECK-NEXT:  spirv.GL.Floor %{{.*}} : vector<2xf32>
func.func @floor(%v: vector<6xf32>) -> vector<6xf32> {
  %r = math.floor %v : vector<6xf32>
  return %r : vector<6xf32>
}

// CHECK-LABEL: spirv.func @conjugate(%arg0: !spirv.struct<(f32, f32)>)
// CHECK:       %[[IMAGINARY:.*]] = spirv.CompositeExtract %arg0[1 : i32]
// CHECK-NEXT:  spirv.FNegate %[[IMAGINARY]]
func.func @conjugate(%z: complex<f32>) -> complex<f32> {
  %r = complex.conj %z : complex<f32>
  return %r : complex<f32>
}

// CHECK-LABEL: spirv.func @pair(
// CHECK:       %[[ANY:.*]] = spirv.Undef : i32
// CHECK:       %[[LEAST:.*]] = spirv.GL.SMin %arg0, %arg1
// CHECK:       spirv.CompositeConstruct %[[LEAST]], %[[ANY]] : (i32, i32) -> vector<2xi32>
func.func @pair(%a: index, %b: index) -> vector<2xindex> {
  %least = index.mins %a, %b
  %any = ub.poison : index
  %r = vector.from_elements %least, %any : vector<2xindex>
  return %r : vector<2xindex>
}
