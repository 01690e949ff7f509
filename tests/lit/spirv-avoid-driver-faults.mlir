// RUN: spirvana opt %s --spirv-avoid-driver-faults | filecheck %s

spirv.module Logical GLSL450 {
  // A zero that no driver can know is made of the number of workgroups. It keeps NVIDIA's from
  // seeing a minimum in this choice, and forgetting about NaN.
  // CHECK-LABEL: spirv.func @least(
  // CHECK:       spirv.mlir.addressof @NumWorkgroups
  // CHECK:       spirv.GL.FindUMsb
  // CHECK:       %[[ZERO:.*]] = spirv.ISub
  // CHECK-NEXT:  %[[BITS:.*]] = spirv.Bitcast %arg1 : f32 to i32
  // CHECK-NEXT:  %[[SAME:.*]] = spirv.BitwiseXor %[[BITS]], %[[ZERO]]
  // CHECK-NEXT:  %[[B:.*]] = spirv.Bitcast %[[SAME]] : i32 to f32
  // CHECK-NEXT:  %[[IS_LESS:.*]] = spirv.FOrdLessThan %arg0, %[[B]]
  // CHECK-NEXT:  spirv.Select %[[IS_LESS]], %arg0, %arg1
  spirv.func @least(%a: f32, %b: f32) -> f32 "None" {
    %is_less = spirv.FOrdLessThan %a, %b : f32
    %r = spirv.Select %is_less, %a, %b : i1, f32
    spirv.ReturnValue %r : f32
  }

  // No driver is known to get this wrong.
  // CHECK-LABEL: spirv.func @sum(
  // CHECK-NEXT:  spirv.IAdd %arg0, %arg1
  // CHECK-NEXT:  spirv.ReturnValue
  spirv.func @sum(%a: i32, %b: i32) -> i32 "None" {
    %r = spirv.IAdd %a, %b : i32
    spirv.ReturnValue %r : i32
  }

  spirv.func @main() "None" {
    spirv.Return
  }
  // CHECK: spirv.EntryPoint "GLCompute" @main, @NumWorkgroups
  spirv.EntryPoint "GLCompute" @main
  spirv.ExecutionMode @main "LocalSize", 1, 1, 1
}
