// RUN: spirvana link %s | filecheck %s

// The two built-ins become one, and the second @main gets a new name.
// CHECK: spirv.module
// CHECK-NEXT: spirv.GlobalVariable @id built_in("GlobalInvocationId")
// CHECK-NEXT: spirv.func @main(
// CHECK: spirv.EntryPoint "GLCompute" @main, @id
// CHECK-NEXT: spirv.func @main_1(
// CHECK-NEXT: spirv.mlir.addressof @id
// CHECK: spirv.EntryPoint "GLCompute" @main_1, @id
spirv.module Logical GLSL450 {
  spirv.GlobalVariable @id built_in("GlobalInvocationId") : !spirv.ptr<vector<3xi32>, Input>
  spirv.func @main() "None" {
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @id
}
spirv.module Logical GLSL450 {
  spirv.GlobalVariable @thread built_in("GlobalInvocationId") : !spirv.ptr<vector<3xi32>, Input>
  spirv.func @main() "None" {
    %0 = spirv.mlir.addressof @thread : !spirv.ptr<vector<3xi32>, Input>
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @thread
}
