// RUN: spirvana opt %s --convert-parallel-loops-to-gpu --canonicalize | filecheck %s
// RUN: spirvana opt %s --gpu-map-parallel-loops --canonicalize | filecheck %s

// 10 × 30 iterations take three blocks of 128 threads, and the spare threads do nothing.
// CHECK-LABEL: @fill(
// CHECK-DAG: %[[THREE:.*]] = arith.constant 3 : index
// CHECK-DAG: %[[THREADS:.*]] = arith.constant 128 : index
// CHECK: gpu.launch blocks{{.*}} = %[[THREE]], {{.*}} threads{{.*}} = %[[THREADS]],
// CHECK: %[[NUMBER:.*]] = arith.addi
// CHECK-NEXT: %[[HAS_WORK:.*]] = arith.cmpi slt, %[[NUMBER]]
// CHECK-NEXT: scf.if %[[HAS_WORK]]
// CHECK-NEXT: %[[J:.*]] = arith.remui %[[NUMBER]]
// CHECK-NEXT: %[[I:.*]] = arith.divui %[[NUMBER]]
// CHECK-NEXT: memref.store %arg1, %arg0[%[[I]], %[[J]]]
func.func @fill(%a: memref<10x30xf32>, %x: f32) {
  scf.forall (%i, %j) in (10, 30) {
    memref.store %x, %a[%i, %j] : memref<10x30xf32>
  }
  return
}

// Only the host can print, so this loop runs there.
// CHECK-LABEL: @print(
// CHECK-NOT: gpu.launch
// CHECK: scf.for
func.func @print() {
  scf.forall (%i) in (4) {
    vector.print %i : index
  }
  return
}
