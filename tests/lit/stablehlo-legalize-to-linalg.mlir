// RUN: spirvana opt %s --stablehlo-legalize-to-linalg | filecheck %s

// A broadcast is a copy whose input map leaves out the new dimension.
// CHECK-LABEL: @rows(
// CHECK: linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (0, d1)>, affine_map<(d0, d1) -> (d0, d1)>]
// CHECK-NEXT: ^bb0(%[[X:.*]]: f32, %{{.*}}: f32):
// CHECK-NEXT: linalg.yield %[[X]]
func.func @rows(%row: tensor<8xf32>) -> tensor<4x8xf32> {
  %r = stablehlo.broadcast_in_dim %row, dims = [1] : (tensor<8xf32>) -> tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}

// A contracted dimension is a reduction loop, which adds to zeros.
// CHECK-LABEL: @product(
// CHECK: %[[ZERO:.*]] = arith.constant 0.000000e+00 : f32
// CHECK-NEXT: %[[ZEROS:.*]] = tensor.splat %[[ZERO]]
// CHECK-NEXT: iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : {{.*}} outs(%[[ZEROS]] :
// CHECK: arith.mulf
// CHECK-NEXT: arith.addf
func.func @product(%a: tensor<4x8xf32>, %b: tensor<8x2xf32>) -> tensor<4x2xf32> {
  %r = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0]
      : (tensor<4x8xf32>, tensor<8x2xf32>) -> tensor<4x2xf32>
  return %r : tensor<4x2xf32>
}
