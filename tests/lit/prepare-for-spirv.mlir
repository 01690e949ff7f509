// RUN: spirvana opt %s --prepare-for-spirv | filecheck %s

// The loop becomes an `scf.parallel`, then a launch, and then a kernel of its own.
// CHECK-LABEL: func.func @main(
// CHECK-NOT: affine.
// CHECK: gpu.launch_func @main_kernel::@main_kernel
// CHECK-LABEL: gpu.func @main_kernel(
// CHECK: scf.if
// CHECK: memref.store
func.func @main(%buffer: memref<100xf32>, %x: f32) {
  affine.parallel (%i) = (0) to (100) {
    affine.store %x, %buffer[%i] : memref<100xf32>
  }
  return
}
