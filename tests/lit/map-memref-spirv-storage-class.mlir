// RUN: spirvana opt %s --map-memref-spirv-storage-class | filecheck %s
// RUN: spirvana opt %s --map-memref-spirv-storage-class=client-api=opencl | filecheck %s --check-prefix=OPENCL

// CHECK:       memref<4xf32, #spirv.storage_class<StorageBuffer>>
// CHECK-SAME:  memref<4xf32, #spirv.storage_class<Workgroup>>
// OPENCL:      memref<4xf32, #spirv.storage_class<CrossWorkgroup>>
// OPENCL-SAME: memref<4xf32, #spirv.storage_class<Workgroup>>
func.func private @spaces(memref<4xf32>, memref<4xf32, 3>)
