// spirvana run unused-assertion.mlir --input 4xf32=0
// Right: fails with "zero element"; mlir-opt --canonicalize keeps the assertion.
func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {
  %z = arith.constant 0.0 : f32
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>) {
  ^bb0(%x: f32, %o: f32):
    %c = arith.cmpf one, %x, %z : f32
    cf.assert %c, "zero element"
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return %a : tensor<4xf32>
}
