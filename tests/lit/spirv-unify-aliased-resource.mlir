// RUN: spirvana opt %s --spirv-unify-aliased-resource | filecheck %s

!ints = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>, StorageBuffer>
!vectors = !spirv.ptr<!spirv.struct<(!spirv.rtarray<vector<4xf32>, stride=16> [0])>, StorageBuffer>

spirv.module Logical GLSL450 {
  // CHECK-NOT: @ints
  // CHECK: spirv.GlobalVariable @vectors bind(0, 0) : !spirv.ptr
  spirv.GlobalVariable @ints bind(0, 0) {aliased} : !ints
  spirv.GlobalVariable @vectors bind(0, 0) {aliased} : !vectors

  // CHECK: %[[BASE:.*]] = spirv.mlir.addressof @vectors
  // CHECK-NEXT: %[[FOUR:.*]] = spirv.Constant 4
  // CHECK-NEXT: %[[VECTOR:.*]] = spirv.SDiv %arg0, %[[FOUR]]
  // CHECK-NEXT: %[[COMPONENT:.*]] = spirv.SMod %arg0, %[[FOUR]]
  // CHECK-NEXT: %[[POINTER:.*]] = spirv.AccessChain %[[BASE]][%{{.*}}, %[[VECTOR]], %[[COMPONENT]]]
  // CHECK-NEXT: %[[FLOAT:.*]] = spirv.Load "StorageBuffer" %[[POINTER]] : f32
  // CHECK-NEXT: spirv.Bitcast %[[FLOAT]] : f32 to i32
  spirv.func @read(%i: i32) -> i32 "None" {
    %zero = spirv.Constant 0 : i32
    %base = spirv.mlir.addressof @ints : !ints
    %pointer = spirv.AccessChain %base[%zero, %i] : !ints, i32, i32 -> !spirv.ptr<i32, StorageBuffer>
    %value = spirv.Load "StorageBuffer" %pointer : i32
    spirv.ReturnValue %value : i32
  }
}
