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

// Tensors are not in memory, so an op on them stays, even one without results.
// CHECK-LABEL: @on_tensors(
// CHECK-NEXT: linalg.generic
func.func @on_tensors(%flags: tensor<4xi1>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%flags : tensor<4xi1>) {
  ^bb0(%flag: i1):
    cf.assert %flag, "a flag is not set"
    linalg.yield
  }
  return
}
