// RUN: spirvana opt %s --convert-linalg-to-loops | filecheck %s

// CHECK-LABEL: @matvec(
// CHECK: %[[ROWS:.*]] = memref.dim %arg0
// CHECK: scf.for %[[I:.*]] = %{{.*}} to %[[ROWS]]
// CHECK-NEXT: scf.for %[[K:.*]] = %
// CHECK-NEXT: %[[A:.*]] = memref.load %arg0[%[[I]], %[[K]]]
// CHECK-NEXT: %[[X:.*]] = memref.load %arg1[%[[K]]]
// CHECK-NEXT: %[[Y:.*]] = memref.load %arg2[%[[I]]]
// CHECK-NEXT: %[[PRODUCT:.*]] = arith.mulf %[[A]], %[[X]]
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %[[Y]], %[[PRODUCT]]
// CHECK-NEXT: memref.store %[[SUM]], %arg2[%[[I]]]
func.func @matvec(%a: memref<?x8xf32>, %x: memref<8xf32>, %y: memref<?xf32>) {
  linalg.matvec ins(%a, %x : memref<?x8xf32>, memref<8xf32>) outs(%y : memref<?xf32>)
  return
}
