// RUN: spirvana opt %s --spirv-lower-abi-attrs | filecheck %s

// The buffer gets a binding, and the scalar becomes a push constant.
// CHECK: spirv.GlobalVariable @fill_arg_0 bind(0, 0) : {{.*}}StorageBuffer>
// CHECK-NEXT: spirv.GlobalVariable @fill_constants : !spirv.ptr<!spirv.struct<(f32 [0])>, PushConstant>
// CHECK-NEXT: spirv.func @fill() "None"
// CHECK: %[[X:.*]] = spirv.Load "PushConstant"
// CHECK-NEXT: spirv.Store "StorageBuffer" %{{.*}}, %[[X]]
// CHECK: spirv.EntryPoint "GLCompute" @fill
// CHECK-NEXT: spirv.ExecutionMode @fill "LocalSize", 64, 1, 1
spirv.module Logical GLSL450 {
  spirv.func @fill(%out: !spirv.ptr<f32, StorageBuffer>, %x: f32) "None"
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
    spirv.Store "StorageBuffer" %out, %x : f32
    spirv.Return
  }
}
