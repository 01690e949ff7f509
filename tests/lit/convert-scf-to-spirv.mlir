// RUN: spirvana opt %s --convert-scf-to-spirv | filecheck %s

// The counter and the `iter_args` become the arguments of the loop's header, which are OpPhis.
// CHECK-LABEL: spirv.func @sum(
// CHECK:       %[[R:.*]]:2 = spirv.mlir.loop -> i32, i32 {
// CHECK-NEXT:    spirv.Branch ^[[HEADER:bb[0-9]+]](
// CHECK-NEXT:  ^[[HEADER]](%[[I:[a-z0-9]+]]: i32, %[[TOTAL:[a-z0-9]+]]: i32):
// CHECK:         %[[MORE:.*]] = spirv.SLessThan %[[I]], %arg0
// CHECK-NEXT:    spirv.BranchConditional %[[MORE]]
// CHECK:         %[[NEXT_TOTAL:.*]] = spirv.IAdd %[[TOTAL]], %[[I]]
// CHECK-NEXT:    %[[NEXT_I:.*]] = spirv.IAdd %[[I]]
// CHECK:         spirv.Branch ^[[HEADER]](%[[NEXT_I]], %[[NEXT_TOTAL]] : i32, i32)
// CHECK:         spirv.mlir.merge %[[I]], %[[TOTAL]]
// CHECK:       spirv.ReturnValue %[[R]]#1
func.func @sum(%n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> i32 : i32 {
    %next = arith.addi %total, %i : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// CHECK-LABEL: spirv.func @either(
// CHECK-NEXT:  spirv.mlir.selection -> f32 {
// CHECK-NEXT:    spirv.BranchConditional %arg0
// CHECK:         spirv.Branch ^[[MERGE:bb[0-9]+]](%arg1 : f32)
// CHECK:         spirv.Branch ^[[MERGE]](%arg2 : f32)
func.func @either(%condition: i1, %a: f32, %b: f32) -> f32 {
  %r = scf.if %condition -> f32 {
    scf.yield %a : f32
  } else {
    scf.yield %b : f32
  }
  return %r : f32
}
