// RUN: spirvana opt %s --canonicalize | filecheck %s

// Constants fold, and a constant operand moves to the right.
// CHECK-LABEL: @fold(
// CHECK-NEXT: %[[FOUR:.*]] = arith.constant 4 : i32
// CHECK-NEXT: %[[Y:.*]] = arith.muli %arg0, %[[FOUR]]
// CHECK-NEXT: return %[[Y]]
func.func @fold(%x: i32) -> i32 {
  %two = arith.constant 2 : i32
  %four = arith.addi %two, %two : i32
  %y = arith.muli %four, %x : i32
  return %y : i32
}

// A loop of one trip is its body, and then the branch in it is known.
// CHECK-LABEL: @one_trip(
// CHECK-NEXT: %[[Y:.*]] = arith.negf %arg0
// CHECK-NEXT: return %[[Y]]
func.func @one_trip(%x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %c1 step %c1 iter_args(%value = %x) -> f32 {
    %is_first = arith.cmpi eq, %i, %c0 : index
    %next = scf.if %is_first -> f32 {
      %negated = arith.negf %value : f32
      scf.yield %negated : f32
    } else {
      scf.yield %value : f32
    }
    scf.yield %next : f32
  }
  return %y : f32
}

// -0.0 + 0.0 is 0.0, so this is no identity.
// CHECK-LABEL: @signed_zero(
// CHECK: arith.addf
func.func @signed_zero(%x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %y = arith.addf %x, %zero : f32
  return %y : f32
}
