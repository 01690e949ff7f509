// RUN: spirvana opt %s --linalg-decompose-winograd | filecheck %s

// Tiles of 4 × 4 start two pixels apart. Each is multiplied by Bᵀ from the left and B from the right.
// CHECK: %[[BT:.*]] = arith.constant dense<{{..}}-1.000000e+00, 0.000000e+00, 1.000000e+00, 0.000000e+00]
// CHECK: linalg.fill
// CHECK: linalg.generic
// CHECK-SAME: (d4, d2 * 2 + d6, d3 * 2 + d7, d5)
// CHECK-SAME: ins(%[[BT]], %arg0,
func.func @input(%image: tensor<1x6x6x3xf32>, %out: tensor<4x4x2x2x1x3xf32>) -> tensor<4x4x2x2x1x3xf32> {
  %0 = linalg.winograd_input_transform fmr(F_2_3) ins(%image : tensor<1x6x6x3xf32>)
         outs(%out : tensor<4x4x2x2x1x3xf32>) -> tensor<4x4x2x2x1x3xf32>
  return %0 : tensor<4x4x2x2x1x3xf32>
}
