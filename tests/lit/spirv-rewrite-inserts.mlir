// RUN: spirvana opt %s --spirv-rewrite-inserts | filecheck %s

// The order does not matter, and of two inserts at one place the later counts.
// CHECK-LABEL: @whole(
// CHECK-NEXT: %[[V:.*]] = spirv.CompositeConstruct %arg2, %arg1
// CHECK-NEXT: spirv.ReturnValue %[[V]]
spirv.func @whole(%v: vector<2xf32>, %x: f32, %y: f32) -> vector<2xf32> "None" {
  %0 = spirv.CompositeInsert %x, %v[1 : i32] : f32 into vector<2xf32>
  %1 = spirv.CompositeInsert %x, %0[0 : i32] : f32 into vector<2xf32>
  %2 = spirv.CompositeInsert %y, %1[0 : i32] : f32 into vector<2xf32>
  spirv.ReturnValue %2 : vector<2xf32>
}

// CHECK-LABEL: @partial(
// CHECK-NOT: CompositeConstruct
spirv.func @partial(%v: vector<3xf32>, %x: f32) -> vector<3xf32> "None" {
  %0 = spirv.CompositeInsert %x, %v[0 : i32] : f32 into vector<3xf32>
  %1 = spirv.CompositeInsert %x, %0[2 : i32] : f32 into vector<3xf32>
  spirv.ReturnValue %1 : vector<3xf32>
}
