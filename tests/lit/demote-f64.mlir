// RUN: spirvana opt %s --demote-f64 | filecheck %s

// Memory keeps its type, and the arithmetic between a load and a store is f32.
// CHECK-LABEL: gpu.func @square(%arg0: memref<f64>)
// CHECK-NEXT:  %[[LOADED:.*]] = memref.load
// CHECK-NEXT:  %[[X:.*]] = arith.truncf %[[LOADED]] : f64 to f32
// CHECK-NEXT:  %[[Y:.*]] = arith.mulf %[[X]], %[[X]] : f32
// CHECK-NEXT:  %[[WIDE:.*]] = arith.extf %[[Y]] : f32 to f64
// CHECK-NEXT:  memref.store %[[WIDE]]
gpu.module @kernels {
  gpu.func @square(%m: memref<f64>) kernel {
    %x = memref.load %m[] : memref<f64>
    %y = arith.mulf %x, %x : f64
    memref.store %y, %m[] : memref<f64>
    gpu.return
  }
}
