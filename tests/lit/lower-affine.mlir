// RUN: spirvana opt %s --lower-affine | filecheck %s

// CHECK-LABEL: @loop(
// CHECK: scf.for %[[I:.*]] = %{{.*}} to %arg2 step
// CHECK-NEXT: %[[TWO:.*]] = arith.constant 2 : index
// CHECK-NEXT: %[[AT:.*]] = arith.muli %[[I]], %[[TWO]]
// CHECK-NEXT: %[[X:.*]] = memref.load %arg0[%[[AT]]]
// CHECK-NEXT: memref.store %[[X]], %arg1[%[[I]]]
func.func @loop(%a: memref<?xf32>, %b: memref<?xf32>, %n: index) {
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i * 2] : memref<?xf32>
    affine.store %x, %b[%i] : memref<?xf32>
  }
  return
}

// `mod` is never negative, but `arith.remsi` may be.
// CHECK-LABEL: @modulo(
// CHECK: %[[REST:.*]] = arith.remsi %arg0, %[[THREE:.*]] :
// CHECK: %[[IS_NEGATIVE:.*]] = arith.cmpi slt, %[[REST]]
// CHECK-NEXT: %[[RAISED:.*]] = arith.addi %[[REST]], %[[THREE]]
// CHECK-NEXT: arith.select %[[IS_NEGATIVE]], %[[RAISED]], %[[REST]]
func.func @modulo(%i: index) -> index {
  %0 = affine.apply affine_map<(d0) -> (d0 mod 3)>(%i)
  return %0 : index
}
