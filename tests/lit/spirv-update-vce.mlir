// RUN: spirvana opt %s --spirv-attach-target=target=h100 --spirv-update-vce | filecheck %s

// Of all that the target allows, the module asks only for what it uses.
// CHECK: spirv.target_env = #spirv.target_env<
// CHECK: spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Float64, Shader], []>
spirv.module Logical GLSL450 {
  spirv.func @double(%x: f64) -> f64 "None" {
    %y = spirv.FAdd %x, %x : f64
    spirv.ReturnValue %y : f64
  }
}
