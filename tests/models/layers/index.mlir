#map = affine_map<(d0, d1, d2) -> (d0)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0) -> (d0)>
#map3 = affine_map<(d0, d1, d2) -> (d0, 0, 0)>
#map4 = affine_map<(d0, d1, d2) -> (d1, 0)>
#map5 = affine_map<(d0, d1, d2) -> (d2)>
#map6 = affine_map<(d0, d1) -> (d0, 0)>
#map7 = affine_map<(d0, d1) -> (d1)>
#map8 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @main(%arg0: tensor<5x9x11xf32>, %arg1: tensor<2xi64>) -> (tensor<2x9x11xf32>, tensor<5x2x11xf32>, tensor<2x9xf32>) {
    %c9_i64 = arith.constant 9 : i64
    %c0_i64 = arith.constant 0 : i64
    %c11_i64 = arith.constant 11 : i64
    %c5_i64 = arith.constant 5 : i64
    %0 = tensor.empty() : tensor<2x9x11xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg1 : tensor<2xi64>) outs(%0 : tensor<2x9x11xf32>) {
    ^bb0(%in: i64, %out: f32):
      %15 = arith.cmpi slt, %in, %c0_i64 : i64
      %16 = arith.addi %in, %c5_i64 : i64
      %17 = arith.select %15, %16, %in : i64
      %18 = arith.index_cast %17 : i64 to index
      %19 = linalg.index 1 : index
      %20 = linalg.index 2 : index
      %extracted = tensor.extract %arg0[%18, %19, %20] : tensor<5x9x11xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x9x11xf32>
    %2 = tensor.empty() : tensor<2xi64>
    %3 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]} ins(%arg1 : tensor<2xi64>) outs(%2 : tensor<2xi64>) {
    ^bb0(%in: i64, %out: i64):
      %15 = arith.subi %in, %c5_i64 : i64
      linalg.yield %15 : i64
    } -> tensor<2xi64>
    %4 = tensor.empty() : tensor<11xi64>
    %5 = linalg.generic {indexing_maps = [#map2], iterator_types = ["parallel"]} outs(%4 : tensor<11xi64>) {
    ^bb0(%out: i64):
      %15 = linalg.index 0 : index
      %16 = arith.index_cast %15 : index to i64
      linalg.yield %16 : i64
    } -> tensor<11xi64>
    %expanded = tensor.expand_shape %3 [[0, 1]] output_shape [2, 1] : tensor<2xi64> into tensor<2x1xi64>
    %6 = tensor.empty() : tensor<5xi64>
    %7 = linalg.generic {indexing_maps = [#map2], iterator_types = ["parallel"]} outs(%6 : tensor<5xi64>) {
    ^bb0(%out: i64):
      %15 = linalg.index 0 : index
      %16 = arith.index_cast %15 : index to i64
      linalg.yield %16 : i64
    } -> tensor<5xi64>
    %expanded_0 = tensor.expand_shape %7 [[0, 1, 2]] output_shape [5, 1, 1] : tensor<5xi64> into tensor<5x1x1xi64>
    %8 = tensor.empty() : tensor<5x2x11xf32>
    %9 = linalg.generic {indexing_maps = [#map3, #map4, #map5, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_0, %expanded, %5 : tensor<5x1x1xi64>, tensor<2x1xi64>, tensor<11xi64>) outs(%8 : tensor<5x2x11xf32>) {
    ^bb0(%in: i64, %in_2: i64, %in_3: i64, %out: f32):
      %15 = arith.cmpi slt, %in, %c0_i64 : i64
      %16 = arith.addi %in, %c5_i64 : i64
      %17 = arith.select %15, %16, %in : i64
      %18 = arith.index_cast %17 : i64 to index
      %19 = arith.cmpi slt, %in_2, %c0_i64 : i64
      %20 = arith.addi %in_2, %c9_i64 : i64
      %21 = arith.select %19, %20, %in_2 : i64
      %22 = arith.index_cast %21 : i64 to index
      %23 = arith.cmpi slt, %in_3, %c0_i64 : i64
      %24 = arith.addi %in_3, %c11_i64 : i64
      %25 = arith.select %23, %24, %in_3 : i64
      %26 = arith.index_cast %25 : i64 to index
      %extracted = tensor.extract %arg0[%18, %22, %26] : tensor<5x9x11xf32>
      linalg.yield %extracted : f32
    } -> tensor<5x2x11xf32>
    %10 = tensor.empty() : tensor<5x11x9xf32>
    %transposed = linalg.transpose ins(%arg0 : tensor<5x9x11xf32>) outs(%10 : tensor<5x11x9xf32>) permutation = [0, 2, 1] 
    %11 = tensor.empty() : tensor<9xi64>
    %12 = linalg.generic {indexing_maps = [#map2], iterator_types = ["parallel"]} outs(%11 : tensor<9xi64>) {
    ^bb0(%out: i64):
      %15 = linalg.index 0 : index
      %16 = arith.index_cast %15 : index to i64
      linalg.yield %16 : i64
    } -> tensor<9xi64>
    %expanded_1 = tensor.expand_shape %arg1 [[0, 1]] output_shape [2, 1] : tensor<2xi64> into tensor<2x1xi64>
    %13 = tensor.empty() : tensor<2x9xf32>
    %14 = linalg.generic {indexing_maps = [#map6, #map6, #map7, #map8], iterator_types = ["parallel", "parallel"]} ins(%expanded_1, %expanded_1, %12 : tensor<2x1xi64>, tensor<2x1xi64>, tensor<9xi64>) outs(%13 : tensor<2x9xf32>) {
    ^bb0(%in: i64, %in_2: i64, %in_3: i64, %out: f32):
      %15 = arith.cmpi slt, %in, %c0_i64 : i64
      %16 = arith.addi %in, %c5_i64 : i64
      %17 = arith.select %15, %16, %in : i64
      %18 = arith.index_cast %17 : i64 to index
      %19 = arith.cmpi slt, %in_2, %c0_i64 : i64
      %20 = arith.addi %in_2, %c11_i64 : i64
      %21 = arith.select %19, %20, %in_2 : i64
      %22 = arith.index_cast %21 : i64 to index
      %23 = arith.cmpi slt, %in_3, %c0_i64 : i64
      %24 = arith.addi %in_3, %c9_i64 : i64
      %25 = arith.select %23, %24, %in_3 : i64
      %26 = arith.index_cast %25 : i64 to index
      %extracted = tensor.extract %transposed[%18, %22, %26] : tensor<5x11x9xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x9xf32>
    return %1, %9, %14 : tensor<2x9x11xf32>, tensor<5x2x11xf32>, tensor<2x9xf32>
  }
}
