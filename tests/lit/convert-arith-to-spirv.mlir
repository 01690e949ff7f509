// RUN: spirvana opt %s --convert-arith-to-spirv | filecheck %s

// Only `arith` is converted. Where a type changes, a cast joins the two sides until a later pass.
// CHECK-LABEL: func.func @double(%arg0: index)
// CHECK:       %[[I:.*]] = builtin.unrealized_conversion_cast %arg0 : index to i32
// CHECK:       %[[SUM:.*]] = spirv.IAdd %[[I]], %{{.*}} : i32
// CHECK-NEXT:  %[[R:.*]] = builtin.unrealized_conversion_cast %[[SUM]] : i32 to index
// CHECK-NEXT:  return %[[R]]
func.func @double(%i: index) -> index {
  %r = arith.addi %i, %i : index
  return %r : index
}

// The driver may fuse a product with a sum only where the source allows it.
// CHECK-LABEL: @products(
// CHECK-NEXT:  spirv.FMul %arg0, %arg0 {no_contraction} : f32
// CHECK-NEXT:  spirv.FMul %{{.*}}, %arg0 : f32
func.func @products(%x: f32) -> f32 {
  %square = arith.mulf %x, %x : f32
  %cube = arith.mulf %square, %x fastmath<contract> : f32
  return %cube : f32
}

// SPIR-V has no i4. One lives in a byte, whose other bits are kept zero.
// CHECK-LABEL: @nibble(
// CHECK:       %[[MASK:.*]] = spirv.Constant 15 : i8
// CHECK:       %[[WIDE:.*]] = spirv.IMul
// CHECK-NEXT:  spirv.BitwiseAnd %[[WIDE]], %[[MASK]] : i8
func.func @nibble(%a: i4, %b: i4) -> i4 {
  %r = arith.muli %a, %b : i4
  return %r : i4
}
