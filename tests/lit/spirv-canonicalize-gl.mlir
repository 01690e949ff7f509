// RUN: spirvana opt %s --spirv-canonicalize-gl | filecheck %s

// CHECK-LABEL: @clamp(
// CHECK-NEXT: %[[Y:.*]] = spirv.GL.FClamp %arg0, %arg1, %arg2
// CHECK-NEXT: spirv.ReturnValue %[[Y]]
spirv.func @clamp(%x: f32, %low: f32, %high: f32) -> f32 "None" {
  %0 = spirv.FOrdLessThan %low, %x : f32
  %raised = spirv.Select %0, %x, %low : i1, f32
  %1 = spirv.FOrdLessThan %raised, %high : f32
  %y = spirv.Select %1, %raised, %high : i1, f32
  spirv.ReturnValue %y : f32
}

// Read as unsigned, -1 is above 5, and a clamp would be undefined.
// CHECK-LABEL: @crossed_bounds(
// CHECK-NOT: Clamp
spirv.func @crossed_bounds(%x: i32) -> i32 "None" {
  %low = spirv.Constant -1 : i32
  %high = spirv.Constant 5 : i32
  %0 = spirv.ULessThan %x, %low : i32
  %raised = spirv.Select %0, %low, %x : i1, i32
  %1 = spirv.ULessThan %high, %x : i32
  %y = spirv.Select %1, %high, %raised : i1, i32
  spirv.ReturnValue %y : i32
}

// CHECK-LABEL: @length(
// CHECK-NEXT: spirv.GL.FAbs %arg0
spirv.func @length(%x: f32) -> f32 "None" {
  %y = spirv.GL.Length %x : f32 -> f32
  spirv.ReturnValue %y : f32
}
