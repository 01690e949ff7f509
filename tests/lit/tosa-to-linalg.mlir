// RUN: spirvana opt %s --tosa-to-linalg | filecheck %s

// A dimension of size 1 is broadcast by reading it at 0.
// CHECK-LABEL: @biased(
// CHECK: linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (0, d1)>,
// CHECK: arith.addf
func.func @biased(%x: tensor<4x8xf32>, %bias: tensor<1x8xf32>) -> tensor<4x8xf32> {
  %r = tosa.add %x, %bias : (tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}

// A reduced axis stays in the result, with size 1.
// CHECK-LABEL: @row_sums(
// CHECK: affine_map<(d0, d1) -> (d0, 0)>], iterator_types = ["parallel", "reduction"]
// CHECK: arith.addi
// CHECK: } -> tensor<4x1xi32>
func.func @row_sums(%x: tensor<4x8xi32>) -> tensor<4x1xi32> {
  %r = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<4x8xi32>) -> tensor<4x1xi32>
  return %r : tensor<4x1xi32>
}
