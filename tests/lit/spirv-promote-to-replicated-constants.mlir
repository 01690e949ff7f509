// RUN: spirvana opt %s --spirv-promote-to-replicated-constants | filecheck %s

// CHECK: requires #spirv.vce<v1.3, [Shader, ReplicatedCompositesEXT], [SPV_EXT_replicated_composites]>
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.SpecConstant @x = 1 : i32
  // CHECK: spirv.EXT.SpecConstantCompositeReplicate @all (@x) : vector<3xi32>
  spirv.SpecConstantComposite @all (@x, @x, @x) : vector<3xi32>

  spirv.func @constants() "None" {
    // CHECK: spirv.EXT.ConstantCompositeReplicate [2 : i32] : vector<4xi32>
    %0 = spirv.Constant dense<2> : vector<4xi32>
    // CHECK-NEXT: spirv.EXT.ConstantCompositeReplicate [dense<[1, 2]> : vector<2xi32>]
    %1 = spirv.Constant [dense<[1, 2]> : vector<2xi32>, dense<[1, 2]> : vector<2xi32>] : !spirv.array<2 x vector<2xi32>>
    // CHECK-NEXT: spirv.Constant dense<[1, 2]>
    %2 = spirv.Constant dense<[1, 2]> : vector<2xi32>
    spirv.Return
  }
}
