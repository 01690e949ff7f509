#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @main(%arg0: tensor<0x11xf32>, %arg1: tensor<11x3xf32>, %arg2: tensor<5x0xf32>) -> (tensor<0x3xf32>, tensor<11xf32>, tensor<5x11xf32>, tensor<3x11xf32>) {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<0x3xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<0x3xf32>) -> tensor<0x3xf32>
    %2 = linalg.matmul ins(%arg0, %arg1 : tensor<0x11xf32>, tensor<11x3xf32>) outs(%1 : tensor<0x3xf32>) -> tensor<0x3xf32>
    %3 = tensor.empty() : tensor<11xf32>
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<11xf32>) -> tensor<11xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["reduction", "parallel"]} ins(%arg0 : tensor<0x11xf32>) outs(%4 : tensor<11xf32>) {
    ^bb0(%in: f32, %out: f32):
      %10 = arith.addf %in, %out : f32
      linalg.yield %10 : f32
    } -> tensor<11xf32>
    %6 = tensor.empty() : tensor<5x11xf32>
    %7 = linalg.fill ins(%cst : f32) outs(%6 : tensor<5x11xf32>) -> tensor<5x11xf32>
    %8 = linalg.matmul ins(%arg2, %arg0 : tensor<5x0xf32>, tensor<0x11xf32>) outs(%7 : tensor<5x11xf32>) -> tensor<5x11xf32>
    %9 = tensor.empty() : tensor<3x11xf32>
    %transposed = linalg.transpose ins(%arg1 : tensor<11x3xf32>) outs(%9 : tensor<3x11xf32>) permutation = [1, 0] 
    return %2, %5, %8, %transposed : tensor<0x3xf32>, tensor<11xf32>, tensor<5x11xf32>, tensor<3x11xf32>
  }
}
