// RUN: spirvana opt %s --spirv-webgpu-prepare | filecheck %s

// A sum that has wrapped around is less than its first term.
// CHECK-LABEL: @carry(
// CHECK-NEXT: %[[ONE:.*]] = spirv.Constant 1
// CHECK-NEXT: %[[ZERO:.*]] = spirv.Constant 0
// CHECK-NEXT: %[[SUM:.*]] = spirv.IAdd %arg0, %arg1
// CHECK-NEXT: %[[WRAPPED:.*]] = spirv.ULessThan %[[SUM]], %arg0
// CHECK-NEXT: %[[CARRY:.*]] = spirv.Select %[[WRAPPED]], %[[ONE]], %[[ZERO]]
// CHECK-NEXT: spirv.CompositeConstruct %[[SUM]], %[[CARRY]]
spirv.func @carry(%a: i32, %b: i32) -> !spirv.struct<(i32, i32)> "None" {
  %0 = spirv.IAddCarry %a, %b : !spirv.struct<(i32, i32)>
  spirv.ReturnValue %0 : !spirv.struct<(i32, i32)>
}

// CHECK-LABEL: @nan(
// CHECK: %[[BITS:.*]] = spirv.Bitcast %arg0 : f32 to i32
// CHECK-NEXT: %[[MAGNITUDE:.*]] = spirv.BitwiseAnd %[[BITS]]
// CHECK-NEXT: spirv.UGreaterThan %[[MAGNITUDE]]
spirv.func @nan(%x: f32) -> i1 "None" {
  %0 = spirv.IsNan %x : f32
  spirv.ReturnValue %0 : i1
}
