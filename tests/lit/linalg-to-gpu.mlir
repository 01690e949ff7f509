// RUN: spirvana opt %s --linalg-to-gpu | filecheck %s

// Two ops become one kernel, and the tensor between them never reaches memory.
// CHECK: gpu.func
// CHECK: %[[X:.*]] = vector.load
// CHECK-NEXT: %[[EXP:.*]] = math.exp %[[X]]
// CHECK-NEXT: %[[SUM:.*]] = arith.addf %[[EXP]], %[[X]]
// CHECK-NEXT: vector.store %[[SUM]]
// CHECK-NOT: gpu.func
// CHECK-LABEL: func.func @main(%arg0: memref<4096xf32>
// CHECK: memref.alloc
// CHECK-NOT: memref.alloc
// CHECK: gpu.launch_func
// CHECK-NOT: gpu.launch_func
func.func @main(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  %empty = tensor.empty() : tensor<4096xf32>
  %exp = linalg.exp ins(%x : tensor<4096xf32>) outs(%empty : tensor<4096xf32>) -> tensor<4096xf32>
  %sum = linalg.add ins(%exp, %x : tensor<4096xf32>, tensor<4096xf32>)
                    outs(%empty : tensor<4096xf32>) -> tensor<4096xf32>
  return %sum : tensor<4096xf32>
}
