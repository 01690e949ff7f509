// spirvana run f8-constant.mlir --input 2xf32=1,2
// Right: [1.5, 4]; docs/accuracy.md lists f8E4M3FN as computed in f32.
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %w = arith.constant dense<[1.5, 2.0]> : tensor<2xf8E4M3FN>
  %e = arith.extf %w : tensor<2xf8E4M3FN> to tensor<2xf32>
  %y = arith.mulf %x, %e : tensor<2xf32>
  return %y : tensor<2xf32>
}
