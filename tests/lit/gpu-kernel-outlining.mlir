// RUN: spirvana opt %s --gpu-kernel-outlining | filecheck %s

// The buffer becomes an argument, and the constant is copied.
// CHECK: gpu.container_module
// CHECK: gpu.launch_func @main_kernel::@main_kernel {{.*}} args(%arg0 : memref<64xf32>)
// CHECK: gpu.func @main_kernel(%[[BUFFER:.*]]: memref<64xf32>) kernel
// CHECK-SAME: known_block_size = array<i32: 64, 1, 1>
// CHECK-NEXT: %[[HALF:.*]] = arith.constant 5.000000e-01
// CHECK-NEXT: %[[I:.*]] = gpu.thread_id x
// CHECK-NEXT: memref.store %[[HALF]], %[[BUFFER]][%[[I]]]
// CHECK-NEXT: gpu.return
func.func @main(%buffer: memref<64xf32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %half = arith.constant 0.5 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    memref.store %half, %buffer[%tx] : memref<64xf32>
    gpu.terminator
  }
  return
}
