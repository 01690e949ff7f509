// RUN: spirvana opt %s --decorate-spirv-composite-type-layout | filecheck %s

spirv.module Logical GLSL450 {
  // A vector of three is aligned like one of four.
  // CHECK: !spirv.struct<(f32 [0], !spirv.rtarray<vector<3xf32>, stride=16> [16])>
  spirv.GlobalVariable @storage bind(0, 0) : !spirv.ptr<!spirv.struct<(f32, !spirv.rtarray<vector<3xf32>>)>, StorageBuffer>
  // In a uniform buffer, each element of an array takes 16 bytes.
  // CHECK: !spirv.struct<(!spirv.array<2 x f32, stride=16> [0], f32 [32])>
  spirv.GlobalVariable @uniform bind(0, 1) : !spirv.ptr<!spirv.struct<(!spirv.array<2 x f32>, f32)>, Uniform>
}
