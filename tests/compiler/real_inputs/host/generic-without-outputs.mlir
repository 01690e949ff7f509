// spirvana run generic-without-outputs.mlir --input 4xf32=1   (mlir-opt 22 accepts it; it makes this form from torch-mlir's batch norm:
//   mlir-opt --linalg-generalize-named-ops --linalg-fuse-elementwise-ops --canonicalize cnn.mlir)
// Expected: out0 = [1 1 1 1].
func.func @main(%a: tensor<4xf32>) -> tensor<4xf32> {
  %z = arith.constant 0.0 : f32
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%a : tensor<4xf32>) {
  ^bb0(%x: f32):
    %c = arith.cmpf one, %x, %z : f32
    cf.assert %c, "zero element"
    linalg.yield
  }
  return %a : tensor<4xf32>
}
