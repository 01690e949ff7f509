#map = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @main(%arg0: tensor<5x37xf32>, %arg1: tensor<37x9xf32>) -> tensor<5x9xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0.000000e+00 : bf16
    %0 = tensor.empty() : tensor<5x37xbf16>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<5x37xf32>) outs(%0 : tensor<5x37xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %11 = arith.truncf %in : f32 to bf16
      linalg.yield %11 : bf16
    } -> tensor<5x37xbf16>
    %2 = tensor.empty() : tensor<37x9xbf16>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<37x9xf32>) outs(%2 : tensor<37x9xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %11 = arith.truncf %in : f32 to bf16
      linalg.yield %11 : bf16
    } -> tensor<37x9xbf16>
    %4 = tensor.empty() : tensor<5x9xf32>
    %5 = linalg.fill ins(%cst : f32) outs(%4 : tensor<5x9xf32>) -> tensor<5x9xf32>
    %6 = linalg.matmul ins(%1, %3 : tensor<5x37xbf16>, tensor<37x9xbf16>) outs(%5 : tensor<5x9xf32>) -> tensor<5x9xf32>
    %7 = tensor.empty() : tensor<5x9xbf16>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%6 : tensor<5x9xf32>) outs(%7 : tensor<5x9xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %11 = arith.truncf %in : f32 to bf16
      linalg.yield %11 : bf16
    } -> tensor<5x9xbf16>
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<5x9xbf16>) outs(%7 : tensor<5x9xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %11 = arith.cmpf ugt, %in, %cst_0 : bf16
      %12 = arith.select %11, %in, %cst_0 : bf16
      linalg.yield %12 : bf16
    } -> tensor<5x9xbf16>
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<5x9xbf16>) outs(%4 : tensor<5x9xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %11 = arith.extf %in : bf16 to f32
      linalg.yield %11 : f32
    } -> tensor<5x9xf32>
    return %10 : tensor<5x9xf32>
  }
}
