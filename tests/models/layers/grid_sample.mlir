#map = affine_map<(d0, d1, d2, d3, d4) -> (d0, d2, d3, d4)>
#map1 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map2 = affine_map<(d0) -> (d0)>
#map3 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map4 = affine_map<(d0, d1, d2, d3) -> ()>
#map5 = affine_map<(d0, d1, d2, d3) -> (d0, 0, 0, 0)>
#map6 = affine_map<(d0, d1, d2, d3) -> (0, d1, 0, 0)>
module {
  func.func @main(%arg0: tensor<2x2x9x11xf32>, %arg1: tensor<2x5x3x2xf32>) -> tensor<2x2x5x3xf32> {
    %c9_i64 = arith.constant 9 : i64
    %c11_i64 = arith.constant 11 : i64
    %c0_i64 = arith.constant 0 : i64
    %c2_i64 = arith.constant 2 : i64
    %cst = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_0 = arith.constant 5.500000e+00 : f32
    %cst_1 = arith.constant 5.000000e+00 : f32
    %cst_2 = arith.constant 4.500000e+00 : f32
    %cst_3 = arith.constant 4.000000e+00 : f32
    %cst_4 = arith.constant 1.000000e+00 : f32
    %cst_5 = arith.constant 0.000000e+00 : f32
    %cst_6 = arith.constant 1.100000e+01 : f32
    %cst_7 = arith.constant 9.000000e+00 : f32
    %cst_8 = arith.constant dense<0> : tensor<i64>
    %0 = tensor.empty() : tensor<2x2x5x3x2xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%arg1 : tensor<2x5x3x2xf32>) outs(%0 : tensor<2x2x5x3x2xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x2x5x3x2xf32>
    %2 = tensor.empty() : tensor<2xi64>
    %3 = linalg.generic {indexing_maps = [#map2], iterator_types = ["parallel"]} outs(%2 : tensor<2xi64>) {
    ^bb0(%out: i64):
      %68 = linalg.index 0 : index
      %69 = arith.index_cast %68 : index to i64
      linalg.yield %69 : i64
    } -> tensor<2xi64>
    %expanded = tensor.expand_shape %3 [[0, 1, 2, 3]] output_shape [2, 1, 1, 1] : tensor<2xi64> into tensor<2x1x1x1xi64>
    %expanded_9 = tensor.expand_shape %3 [[0, 1, 2, 3]] output_shape [1, 2, 1, 1] : tensor<2xi64> into tensor<1x2x1x1xi64>
    %extracted_slice = tensor.extract_slice %1[0, 0, 0, 0, 0] [2, 2, 5, 3, 1] [1, 1, 1, 1, 1] : tensor<2x2x5x3x2xf32> to tensor<2x2x5x3x1xf32>
    %collapsed = tensor.collapse_shape %extracted_slice [[0], [1], [2], [3, 4]] : tensor<2x2x5x3x1xf32> into tensor<2x2x5x3xf32>
    %extracted_slice_10 = tensor.extract_slice %1[0, 0, 0, 0, 1] [2, 2, 5, 3, 1] [1, 1, 1, 1, 1] : tensor<2x2x5x3x2xf32> to tensor<2x2x5x3x1xf32>
    %collapsed_11 = tensor.collapse_shape %extracted_slice_10 [[0], [1], [2], [3, 4]] : tensor<2x2x5x3x1xf32> into tensor<2x2x5x3xf32>
    %4 = tensor.empty() : tensor<2x2x5x3xf32>
    %5 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%collapsed : tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %68 = arith.mulf %in, %cst_0 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %6 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%5 : tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %68 = arith.addf %in, %cst_1 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %7 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%collapsed_11 : tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %68 = arith.mulf %in, %cst_2 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %8 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%7 : tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %68 = arith.addf %in, %cst_3 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %9 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%6 : tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %68 = math.floor %in : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %10 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%8 : tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %68 = math.floor %in : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %11 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%9 : tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %68 = arith.addf %in, %cst_4 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %12 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %68 = arith.addf %in, %cst_4 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %13 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11, %6 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.subf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %14 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%12, %8 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.subf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %15 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%13, %14 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.mulf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %16 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%6, %9 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.subf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %17 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%16, %14 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.mulf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %18 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%8, %10 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.subf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %19 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%13, %18 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.mulf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %20 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%16, %18 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.mulf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %21 = tensor.empty() : tensor<2x2x5x3xi1>
    %22 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%9 : tensor<2x2x5x3xf32>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: f32, %out: i1):
      %68 = arith.cmpf oge, %in, %cst_5 : f32
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %23 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%9 : tensor<2x2x5x3xf32>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: f32, %out: i1):
      %68 = arith.cmpf olt, %in, %cst_6 : f32
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %24 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<2x2x5x3xf32>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: f32, %out: i1):
      %68 = arith.cmpf oge, %in, %cst_5 : f32
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %25 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<2x2x5x3xf32>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: f32, %out: i1):
      %68 = arith.cmpf olt, %in, %cst_7 : f32
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %26 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%24, %25 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %27 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%23, %26 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %28 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%22, %27 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %29 = tensor.empty() : tensor<2x2x5x3xi64>
    %30 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%9 : tensor<2x2x5x3xf32>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: f32, %out: i64):
      %68 = arith.fptosi %in : f32 to i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %31 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<2x2x5x3xf32>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: f32, %out: i64):
      %68 = arith.fptosi %in : f32 to i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %32 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%28, %30, %cst_8 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi64>, tensor<i64>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: i1, %in_12: i64, %in_13: i64, %out: i64):
      %68 = arith.select %in, %in_12, %in_13 : i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %33 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%28, %31, %cst_8 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi64>, tensor<i64>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: i1, %in_12: i64, %in_13: i64, %out: i64):
      %68 = arith.select %in, %in_12, %in_13 : i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %34 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%28, %15, %cst : tensor<2x2x5x3xi1>, tensor<2x2x5x3xf32>, tensor<f32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: i1, %in_12: f32, %in_13: f32, %out: f32):
      %68 = arith.select %in, %in_12, %in_13 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %35 = linalg.generic {indexing_maps = [#map5, #map6, #map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded, %expanded_9, %33, %32 : tensor<2x1x1x1xi64>, tensor<1x2x1x1xi64>, tensor<2x2x5x3xi64>, tensor<2x2x5x3xi64>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: i64, %in_12: i64, %in_13: i64, %in_14: i64, %out: f32):
      %68 = arith.cmpi slt, %in, %c0_i64 : i64
      %69 = arith.addi %in, %c2_i64 : i64
      %70 = arith.select %68, %69, %in : i64
      %71 = arith.index_cast %70 : i64 to index
      %72 = arith.cmpi slt, %in_12, %c0_i64 : i64
      %73 = arith.addi %in_12, %c2_i64 : i64
      %74 = arith.select %72, %73, %in_12 : i64
      %75 = arith.index_cast %74 : i64 to index
      %76 = arith.cmpi slt, %in_13, %c0_i64 : i64
      %77 = arith.addi %in_13, %c9_i64 : i64
      %78 = arith.select %76, %77, %in_13 : i64
      %79 = arith.index_cast %78 : i64 to index
      %80 = arith.cmpi slt, %in_14, %c0_i64 : i64
      %81 = arith.addi %in_14, %c11_i64 : i64
      %82 = arith.select %80, %81, %in_14 : i64
      %83 = arith.index_cast %82 : i64 to index
      %extracted = tensor.extract %arg0[%71, %75, %79, %83] : tensor<2x2x9x11xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x2x5x3xf32>
    %36 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%35, %34 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.mulf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %37 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11 : tensor<2x2x5x3xf32>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: f32, %out: i1):
      %68 = arith.cmpf oge, %in, %cst_5 : f32
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %38 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11 : tensor<2x2x5x3xf32>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: f32, %out: i1):
      %68 = arith.cmpf olt, %in, %cst_6 : f32
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %39 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%38, %26 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %40 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%37, %39 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %41 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11 : tensor<2x2x5x3xf32>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: f32, %out: i64):
      %68 = arith.fptosi %in : f32 to i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %42 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%40, %41, %cst_8 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi64>, tensor<i64>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: i1, %in_12: i64, %in_13: i64, %out: i64):
      %68 = arith.select %in, %in_12, %in_13 : i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %43 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%40, %31, %cst_8 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi64>, tensor<i64>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: i1, %in_12: i64, %in_13: i64, %out: i64):
      %68 = arith.select %in, %in_12, %in_13 : i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %44 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%40, %17, %cst : tensor<2x2x5x3xi1>, tensor<2x2x5x3xf32>, tensor<f32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: i1, %in_12: f32, %in_13: f32, %out: f32):
      %68 = arith.select %in, %in_12, %in_13 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %45 = linalg.generic {indexing_maps = [#map5, #map6, #map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded, %expanded_9, %43, %42 : tensor<2x1x1x1xi64>, tensor<1x2x1x1xi64>, tensor<2x2x5x3xi64>, tensor<2x2x5x3xi64>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: i64, %in_12: i64, %in_13: i64, %in_14: i64, %out: f32):
      %68 = arith.cmpi slt, %in, %c0_i64 : i64
      %69 = arith.addi %in, %c2_i64 : i64
      %70 = arith.select %68, %69, %in : i64
      %71 = arith.index_cast %70 : i64 to index
      %72 = arith.cmpi slt, %in_12, %c0_i64 : i64
      %73 = arith.addi %in_12, %c2_i64 : i64
      %74 = arith.select %72, %73, %in_12 : i64
      %75 = arith.index_cast %74 : i64 to index
      %76 = arith.cmpi slt, %in_13, %c0_i64 : i64
      %77 = arith.addi %in_13, %c9_i64 : i64
      %78 = arith.select %76, %77, %in_13 : i64
      %79 = arith.index_cast %78 : i64 to index
      %80 = arith.cmpi slt, %in_14, %c0_i64 : i64
      %81 = arith.addi %in_14, %c11_i64 : i64
      %82 = arith.select %80, %81, %in_14 : i64
      %83 = arith.index_cast %82 : i64 to index
      %extracted = tensor.extract %arg0[%71, %75, %79, %83] : tensor<2x2x9x11xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x2x5x3xf32>
    %46 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%45, %44 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.mulf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %47 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%36, %46 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.addf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %48 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%12 : tensor<2x2x5x3xf32>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: f32, %out: i1):
      %68 = arith.cmpf oge, %in, %cst_5 : f32
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %49 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%12 : tensor<2x2x5x3xf32>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: f32, %out: i1):
      %68 = arith.cmpf olt, %in, %cst_7 : f32
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %50 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%48, %49 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %51 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%23, %50 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %52 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%22, %51 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %53 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%12 : tensor<2x2x5x3xf32>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: f32, %out: i64):
      %68 = arith.fptosi %in : f32 to i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %54 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%52, %30, %cst_8 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi64>, tensor<i64>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: i1, %in_12: i64, %in_13: i64, %out: i64):
      %68 = arith.select %in, %in_12, %in_13 : i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %55 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%52, %53, %cst_8 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi64>, tensor<i64>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: i1, %in_12: i64, %in_13: i64, %out: i64):
      %68 = arith.select %in, %in_12, %in_13 : i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %56 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%52, %19, %cst : tensor<2x2x5x3xi1>, tensor<2x2x5x3xf32>, tensor<f32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: i1, %in_12: f32, %in_13: f32, %out: f32):
      %68 = arith.select %in, %in_12, %in_13 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %57 = linalg.generic {indexing_maps = [#map5, #map6, #map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded, %expanded_9, %55, %54 : tensor<2x1x1x1xi64>, tensor<1x2x1x1xi64>, tensor<2x2x5x3xi64>, tensor<2x2x5x3xi64>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: i64, %in_12: i64, %in_13: i64, %in_14: i64, %out: f32):
      %68 = arith.cmpi slt, %in, %c0_i64 : i64
      %69 = arith.addi %in, %c2_i64 : i64
      %70 = arith.select %68, %69, %in : i64
      %71 = arith.index_cast %70 : i64 to index
      %72 = arith.cmpi slt, %in_12, %c0_i64 : i64
      %73 = arith.addi %in_12, %c2_i64 : i64
      %74 = arith.select %72, %73, %in_12 : i64
      %75 = arith.index_cast %74 : i64 to index
      %76 = arith.cmpi slt, %in_13, %c0_i64 : i64
      %77 = arith.addi %in_13, %c9_i64 : i64
      %78 = arith.select %76, %77, %in_13 : i64
      %79 = arith.index_cast %78 : i64 to index
      %80 = arith.cmpi slt, %in_14, %c0_i64 : i64
      %81 = arith.addi %in_14, %c11_i64 : i64
      %82 = arith.select %80, %81, %in_14 : i64
      %83 = arith.index_cast %82 : i64 to index
      %extracted = tensor.extract %arg0[%71, %75, %79, %83] : tensor<2x2x9x11xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x2x5x3xf32>
    %58 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%57, %56 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.mulf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %59 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%47, %58 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.addf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %60 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%38, %50 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %61 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%37, %60 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi1>) outs(%21 : tensor<2x2x5x3xi1>) {
    ^bb0(%in: i1, %in_12: i1, %out: i1):
      %68 = arith.andi %in, %in_12 : i1
      linalg.yield %68 : i1
    } -> tensor<2x2x5x3xi1>
    %62 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%61, %41, %cst_8 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi64>, tensor<i64>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: i1, %in_12: i64, %in_13: i64, %out: i64):
      %68 = arith.select %in, %in_12, %in_13 : i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %63 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%61, %53, %cst_8 : tensor<2x2x5x3xi1>, tensor<2x2x5x3xi64>, tensor<i64>) outs(%29 : tensor<2x2x5x3xi64>) {
    ^bb0(%in: i1, %in_12: i64, %in_13: i64, %out: i64):
      %68 = arith.select %in, %in_12, %in_13 : i64
      linalg.yield %68 : i64
    } -> tensor<2x2x5x3xi64>
    %64 = linalg.generic {indexing_maps = [#map3, #map3, #map4, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%61, %20, %cst : tensor<2x2x5x3xi1>, tensor<2x2x5x3xf32>, tensor<f32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: i1, %in_12: f32, %in_13: f32, %out: f32):
      %68 = arith.select %in, %in_12, %in_13 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %65 = linalg.generic {indexing_maps = [#map5, #map6, #map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded, %expanded_9, %63, %62 : tensor<2x1x1x1xi64>, tensor<1x2x1x1xi64>, tensor<2x2x5x3xi64>, tensor<2x2x5x3xi64>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: i64, %in_12: i64, %in_13: i64, %in_14: i64, %out: f32):
      %68 = arith.cmpi slt, %in, %c0_i64 : i64
      %69 = arith.addi %in, %c2_i64 : i64
      %70 = arith.select %68, %69, %in : i64
      %71 = arith.index_cast %70 : i64 to index
      %72 = arith.cmpi slt, %in_12, %c0_i64 : i64
      %73 = arith.addi %in_12, %c2_i64 : i64
      %74 = arith.select %72, %73, %in_12 : i64
      %75 = arith.index_cast %74 : i64 to index
      %76 = arith.cmpi slt, %in_13, %c0_i64 : i64
      %77 = arith.addi %in_13, %c9_i64 : i64
      %78 = arith.select %76, %77, %in_13 : i64
      %79 = arith.index_cast %78 : i64 to index
      %80 = arith.cmpi slt, %in_14, %c0_i64 : i64
      %81 = arith.addi %in_14, %c11_i64 : i64
      %82 = arith.select %80, %81, %in_14 : i64
      %83 = arith.index_cast %82 : i64 to index
      %extracted = tensor.extract %arg0[%71, %75, %79, %83] : tensor<2x2x9x11xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x2x5x3xf32>
    %66 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%65, %64 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.mulf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    %67 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%59, %66 : tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) outs(%4 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %in_12: f32, %out: f32):
      %68 = arith.addf %in, %in_12 : f32
      linalg.yield %68 : f32
    } -> tensor<2x2x5x3xf32>
    return %67 : tensor<2x2x5x3xf32>
  }
}
