// RUN: spirvana opt %s --lift-cf-to-scf --canonicalize | filecheck %s

// The branch sets a label, and the block that may be skipped runs under a test of it.
// CHECK-LABEL: @triangle(
// CHECK: %[[LABEL:.*]] = arith.select %arg0
// CHECK-NEXT: %[[TAKEN:.*]] = arith.cmpi eq, %[[LABEL]]
// CHECK-NEXT: %[[R:.*]] = scf.if %[[TAKEN]] -> i32 {
// CHECK-NEXT: %[[Y:.*]] = arith.muli %arg1, %arg1
// CHECK-NEXT: scf.yield %[[Y]]
// CHECK-NEXT: } else {
// CHECK-NEXT: scf.yield %arg1
// CHECK: return %[[R]]
func.func @triangle(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^square, ^end(%x : i32)
^square:
  %y = arith.muli %x, %x : i32
  cf.br ^end(%y : i32)
^end(%r: i32):
  return %r : i32
}

// CHECK-LABEL: @cycle(
// CHECK: scf.while
// CHECK: arith.addi
// CHECK: scf.condition
// CHECK-NOT: cf.cond_br
func.func @cycle(%x: i32, %limit: i32) -> i32 {
  cf.br ^double(%x : i32)
^double(%value: i32):
  %next = arith.addi %value, %value : i32
  %again = arith.cmpi slt, %next, %limit : i32
  cf.cond_br %again, ^double(%next : i32), ^end
^end:
  return %next : i32
}
