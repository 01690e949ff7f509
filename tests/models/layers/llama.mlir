#map = affine_map<(d0, d1, d2) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d1)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d0, 0, 0, 0)>
#map6 = affine_map<(d0, d1, d2, d3) -> (0, 0, d2, 0)>
#map7 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map8 = affine_map<(d0, d1, d2, d3) -> (0, 0, 0, d3)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d1, 0, d3)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
#map11 = affine_map<(d0, d1, d2, d3) -> ()>
#map12 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map13 = affine_map<(d0, d1, d2) -> (d2)>
#map14 = affine_map<(d0, d1, d2, d3) -> (0, 0, d2, d3)>
#map15 = affine_map<(d0, d1, d2, d3) -> (0, d1, d2, d3)>
#map16 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map17 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map18 = affine_map<(d0, d1, d2, d3) -> (d0, 0, d2, d3)>
#map19 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map20 = affine_map<(d0, d1, d2) -> (d1, d2)>
module {
  func.func @main(%arg0: tensor<2x5xi64>) -> tensor<2x5x12xf32> {
    %c0_i64 = arith.constant 0 : i64
    %c2_i64 = arith.constant 2 : i64
    %c1_i64 = arith.constant 1 : i64
    %c5_i64 = arith.constant 5 : i64
    %c23 = arith.constant 23 : index
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %true = arith.constant true
    %cst_1 = arith.constant 1.000000e+00 : f32
    %cst_2 = arith.constant dense<0.000000e+00> : tensor<2x2x5x5xf32>
    %cst_3 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_4 = arith.constant dense<0xFF800000> : tensor<f32>
    %cst_5 = arith.constant dense<true> : tensor<i1>
    %cst_6 = arith.constant dense_resource<torch_tensor_12_torch.float32_2> : tensor<12xf32>
    %cst_7 = arith.constant dense_resource<torch_tensor_12_19_torch.float32> : tensor<12x19xf32>
    %cst_8 = arith.constant dense_resource<torch_tensor_19_12_torch.float32_1> : tensor<19x12xf32>
    %cst_9 = arith.constant dense_resource<torch_tensor_19_12_torch.float32> : tensor<19x12xf32>
    %cst_10 = arith.constant dense_resource<torch_tensor_12_torch.float32_1> : tensor<12xf32>
    %cst_11 = arith.constant dense_resource<torch_tensor_12_12_torch.float32_1> : tensor<12x12xf32>
    %cst_12 = arith.constant 0.63894310424627243 : f64
    %cst_13 = arith.constant 0xFFF0000000000000 : f64
    %cst_14 = arith.constant dense_resource<torch_tensor_6_12_torch.float32_1> : tensor<6x12xf32>
    %cst_15 = arith.constant dense_resource<torch_tensor_6_12_torch.float32> : tensor<6x12xf32>
    %cst_16 = arith.constant dense_resource<torch_tensor_12_12_torch.float32> : tensor<12x12xf32>
    %cst_17 = arith.constant dense_resource<torch_tensor_12_torch.float32> : tensor<12xf32>
    %cst_18 = arith.constant 9.9999999999999995E-7 : f64
    %cst_19 = arith.constant dense_resource<torch_tensor_3_torch.float32> : tensor<3xf32>
    %cst_20 = arith.constant dense_resource<torch_tensor_23_12_torch.float32> : tensor<23x12xf32>
    %cst_21 = arith.constant 1.200000e+01 : f32
    %0 = tensor.empty() : tensor<2x5x12xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<2x5xi64>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: i64, %out: f32):
      %130 = arith.index_cast %in : i64 to index
      %131 = linalg.index 2 : index
      %132 = arith.cmpi slt, %130, %c23 : index
      cf.assert %132, "index must be smaller than dim size"
      %133 = arith.cmpi sge, %in, %c0_i64 : i64
      cf.assert %133, "index must be larger or equal to 0"
      %extracted = tensor.extract %cst_20[%130, %131] : tensor<23x12xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x5x12xf32>
    %2 = tensor.empty() : tensor<5xi64>
    %3 = linalg.generic {indexing_maps = [#map2], iterator_types = ["parallel"]} outs(%2 : tensor<5xi64>) {
    ^bb0(%out: i64):
      %130 = linalg.index 0 : index
      %131 = arith.index_cast %130 : index to i64
      linalg.yield %131 : i64
    } -> tensor<5xi64>
    %4 = tensor.empty() : tensor<2x5xi64>
    %5 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<5xi64>) outs(%4 : tensor<2x5xi64>) {
    ^bb0(%in: i64, %out: i64):
      linalg.yield %in : i64
    } -> tensor<2x5xi64>
    %extracted_slice = tensor.extract_slice %5[0, 0] [2, 1] [1, 1] : tensor<2x5xi64> to tensor<2x1xi64>
    %6 = tensor.empty() : tensor<2x1xi64>
    %7 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice : tensor<2x1xi64>) outs(%6 : tensor<2x1xi64>) {
    ^bb0(%in: i64, %out: i64):
      %130 = arith.subi %in, %c1_i64 : i64
      linalg.yield %130 : i64
    } -> tensor<2x1xi64>
    %concat = tensor.concat dim(1) %7, %5 : (tensor<2x1xi64>, tensor<2x5xi64>) -> tensor<2x6xi64>
    %extracted_slice_22 = tensor.extract_slice %concat[0, 0] [2, 5] [1, 1] : tensor<2x6xi64> to tensor<2x5xi64>
    %extracted_slice_23 = tensor.extract_slice %concat[0, 1] [2, 5] [1, 1] : tensor<2x6xi64> to tensor<2x5xi64>
    %8 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_23, %extracted_slice_22 : tensor<2x5xi64>, tensor<2x5xi64>) outs(%4 : tensor<2x5xi64>) {
    ^bb0(%in: i64, %in_64: i64, %out: i64):
      %130 = arith.subi %in, %in_64 : i64
      linalg.yield %130 : i64
    } -> tensor<2x5xi64>
    %9 = tensor.empty() : tensor<2x5xi1>
    %10 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<2x5xi64>) outs(%9 : tensor<2x5xi1>) {
    ^bb0(%in: i64, %out: i1):
      %130 = arith.cmpi ne, %in, %c1_i64 : i64
      linalg.yield %130 : i1
    } -> tensor<2x5xi1>
    %11 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<2x5xi1>) outs(%4 : tensor<2x5xi64>) {
    ^bb0(%in: i1, %out: i64):
      %130 = arith.extui %in : i1 to i64
      linalg.yield %130 : i64
    } -> tensor<2x5xi64>
    %12 = linalg.fill ins(%c0_i64 : i64) outs(%4 : tensor<2x5xi64>) -> tensor<2x5xi64>
    %13 = tensor.empty() : tensor<2xi64>
    %14 = linalg.fill ins(%c0_i64 : i64) outs(%13 : tensor<2xi64>) -> tensor<2xi64>
    %15:2 = tm_tensor.scan dimension(1) inclusive(true) ins(%11 : tensor<2x5xi64>) outs(%12, %14 : tensor<2x5xi64>, tensor<2xi64>) {
    ^bb0(%arg1: i64, %arg2: i64):
      %130 = arith.addi %arg1, %arg2 : i64
      tm_tensor.yield %130 : i64
    } -> tensor<2x5xi64>, tensor<2xi64>
    %16 = linalg.generic {indexing_maps = [#map2], iterator_types = ["parallel"]} outs(%13 : tensor<2xi64>) {
    ^bb0(%out: i64):
      %130 = linalg.index 0 : index
      %131 = arith.index_cast %130 : index to i64
      linalg.yield %131 : i64
    } -> tensor<2xi64>
    %expanded = tensor.expand_shape %16 [[0, 1, 2, 3]] output_shape [2, 1, 1, 1] : tensor<2xi64> into tensor<2x1x1x1xi64>
    %expanded_24 = tensor.expand_shape %3 [[0, 1, 2, 3]] output_shape [1, 1, 5, 1] : tensor<5xi64> into tensor<1x1x5x1xi64>
    %expanded_25 = tensor.expand_shape %3 [[0, 1, 2, 3]] output_shape [1, 1, 1, 5] : tensor<5xi64> into tensor<1x1x1x5xi64>
    %17 = tensor.empty() : tensor<2x1x5x1xi64>
    %18 = linalg.generic {indexing_maps = [#map5, #map6, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded, %expanded_24 : tensor<2x1x1x1xi64>, tensor<1x1x5x1xi64>) outs(%17 : tensor<2x1x5x1xi64>) {
    ^bb0(%in: i64, %in_64: i64, %out: i64):
      %130 = arith.cmpi slt, %in, %c0_i64 : i64
      %131 = arith.addi %in, %c2_i64 : i64
      %132 = arith.select %130, %131, %in : i64
      %133 = arith.index_cast %132 : i64 to index
      %134 = arith.cmpi slt, %in_64, %c0_i64 : i64
      %135 = arith.addi %in_64, %c5_i64 : i64
      %136 = arith.select %134, %135, %in_64 : i64
      %137 = arith.index_cast %136 : i64 to index
      %extracted = tensor.extract %5[%133, %137] : tensor<2x5xi64>
      linalg.yield %extracted : i64
    } -> tensor<2x1x5x1xi64>
    %19 = tensor.empty() : tensor<2x1x1x5xi64>
    %20 = linalg.generic {indexing_maps = [#map5, #map8, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded, %expanded_25 : tensor<2x1x1x1xi64>, tensor<1x1x1x5xi64>) outs(%19 : tensor<2x1x1x5xi64>) {
    ^bb0(%in: i64, %in_64: i64, %out: i64):
      %130 = arith.cmpi slt, %in, %c0_i64 : i64
      %131 = arith.addi %in, %c2_i64 : i64
      %132 = arith.select %130, %131, %in : i64
      %133 = arith.index_cast %132 : i64 to index
      %134 = arith.cmpi slt, %in_64, %c0_i64 : i64
      %135 = arith.addi %in_64, %c5_i64 : i64
      %136 = arith.select %134, %135, %in_64 : i64
      %137 = arith.index_cast %136 : i64 to index
      %extracted = tensor.extract %5[%133, %137] : tensor<2x5xi64>
      linalg.yield %extracted : i64
    } -> tensor<2x1x1x5xi64>
    %21 = tensor.empty() : tensor<2x1x5x5xi1>
    %22 = linalg.generic {indexing_maps = [#map9, #map10, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%20, %18 : tensor<2x1x1x5xi64>, tensor<2x1x5x1xi64>) outs(%21 : tensor<2x1x5x5xi1>) {
    ^bb0(%in: i64, %in_64: i64, %out: i1):
      %130 = arith.cmpi sle, %in, %in_64 : i64
      linalg.yield %130 : i1
    } -> tensor<2x1x5x5xi1>
    %23 = linalg.generic {indexing_maps = [#map11, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_5, %22 : tensor<i1>, tensor<2x1x5x5xi1>) outs(%21 : tensor<2x1x5x5xi1>) {
    ^bb0(%in: i1, %in_64: i1, %out: i1):
      %130 = arith.andi %in, %in_64 : i1
      linalg.yield %130 : i1
    } -> tensor<2x1x5x5xi1>
    %24 = linalg.generic {indexing_maps = [#map5, #map6, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded, %expanded_24 : tensor<2x1x1x1xi64>, tensor<1x1x5x1xi64>) outs(%17 : tensor<2x1x5x1xi64>) {
    ^bb0(%in: i64, %in_64: i64, %out: i64):
      %130 = arith.cmpi slt, %in, %c0_i64 : i64
      %131 = arith.addi %in, %c2_i64 : i64
      %132 = arith.select %130, %131, %in : i64
      %133 = arith.index_cast %132 : i64 to index
      %134 = arith.cmpi slt, %in_64, %c0_i64 : i64
      %135 = arith.addi %in_64, %c5_i64 : i64
      %136 = arith.select %134, %135, %in_64 : i64
      %137 = arith.index_cast %136 : i64 to index
      %extracted = tensor.extract %15#0[%133, %137] : tensor<2x5xi64>
      linalg.yield %extracted : i64
    } -> tensor<2x1x5x1xi64>
    %25 = linalg.generic {indexing_maps = [#map5, #map8, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded, %expanded_25 : tensor<2x1x1x1xi64>, tensor<1x1x1x5xi64>) outs(%19 : tensor<2x1x1x5xi64>) {
    ^bb0(%in: i64, %in_64: i64, %out: i64):
      %130 = arith.cmpi slt, %in, %c0_i64 : i64
      %131 = arith.addi %in, %c2_i64 : i64
      %132 = arith.select %130, %131, %in : i64
      %133 = arith.index_cast %132 : i64 to index
      %134 = arith.cmpi slt, %in_64, %c0_i64 : i64
      %135 = arith.addi %in_64, %c5_i64 : i64
      %136 = arith.select %134, %135, %in_64 : i64
      %137 = arith.index_cast %136 : i64 to index
      %extracted = tensor.extract %15#0[%133, %137] : tensor<2x5xi64>
      linalg.yield %extracted : i64
    } -> tensor<2x1x1x5xi64>
    %26 = linalg.generic {indexing_maps = [#map10, #map9, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%24, %25 : tensor<2x1x5x1xi64>, tensor<2x1x1x5xi64>) outs(%21 : tensor<2x1x5x5xi1>) {
    ^bb0(%in: i64, %in_64: i64, %out: i1):
      %130 = arith.cmpi eq, %in, %in_64 : i64
      linalg.yield %130 : i1
    } -> tensor<2x1x5x5xi1>
    %27 = linalg.generic {indexing_maps = [#map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%23, %26 : tensor<2x1x5x5xi1>, tensor<2x1x5x5xi1>) outs(%21 : tensor<2x1x5x5xi1>) {
    ^bb0(%in: i1, %in_64: i1, %out: i1):
      %130 = arith.andi %in, %in_64 : i1
      linalg.yield %130 : i1
    } -> tensor<2x1x5x5xi1>
    %expanded_26 = tensor.expand_shape %3 [[0, 1, 2]] output_shape [1, 5, 1] : tensor<5xi64> into tensor<1x5x1xi64>
    %28 = tensor.empty() : tensor<1x5x1xf32>
    %29 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_26 : tensor<1x5x1xi64>) outs(%28 : tensor<1x5x1xf32>) {
    ^bb0(%in: i64, %out: f32):
      %130 = arith.sitofp %in : i64 to f32
      linalg.yield %130 : f32
    } -> tensor<1x5x1xf32>
    %30 = tensor.empty() : tensor<1x5x3xf32>
    %31 = linalg.generic {indexing_maps = [#map12, #map13, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%29, %cst_19 : tensor<1x5x1xf32>, tensor<3xf32>) outs(%30 : tensor<1x5x3xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<1x5x3xf32>
    %concat_27 = tensor.concat dim(2) %31, %31 : (tensor<1x5x3xf32>, tensor<1x5x3xf32>) -> tensor<1x5x6xf32>
    %32 = tensor.empty() : tensor<1x5x6xf32>
    %33 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%concat_27 : tensor<1x5x6xf32>) outs(%32 : tensor<1x5x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = math.cos %in : f32
      linalg.yield %130 : f32
    } -> tensor<1x5x6xf32>
    %34 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%concat_27 : tensor<1x5x6xf32>) outs(%32 : tensor<1x5x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = math.sin %in : f32
      linalg.yield %130 : f32
    } -> tensor<1x5x6xf32>
    %35 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<2x5x12xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %36 = tensor.empty() : tensor<2x5x1xf32>
    %37 = linalg.fill ins(%cst : f32) outs(%36 : tensor<2x5x1xf32>) -> tensor<2x5x1xf32>
    %38 = linalg.generic {indexing_maps = [#map1, #map12], iterator_types = ["parallel", "parallel", "reduction"]} ins(%35 : tensor<2x5x12xf32>) outs(%37 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.addf %in, %out : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x1xf32>
    %39 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%38 : tensor<2x5x1xf32>) outs(%36 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.divf %in, %cst_21 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x1xf32>
    %40 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%39 : tensor<2x5x1xf32>) outs(%36 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.truncf %cst_18 : f64 to f32
      %131 = arith.addf %in, %130 : f32
      linalg.yield %131 : f32
    } -> tensor<2x5x1xf32>
    %41 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%40 : tensor<2x5x1xf32>) outs(%36 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = math.rsqrt %in : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x1xf32>
    %42 = linalg.generic {indexing_maps = [#map1, #map12, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %41 : tensor<2x5x12xf32>, tensor<2x5x1xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %43 = linalg.generic {indexing_maps = [#map13, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_17, %42 : tensor<12xf32>, tensor<2x5x12xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %44 = tensor.empty() : tensor<12x12xf32>
    %transposed = linalg.transpose ins(%cst_16 : tensor<12x12xf32>) outs(%44 : tensor<12x12xf32>) permutation = [1, 0] 
    %collapsed = tensor.collapse_shape %43 [[0, 1], [2]] : tensor<2x5x12xf32> into tensor<10x12xf32>
    %45 = tensor.empty() : tensor<10x12xf32>
    %46 = linalg.fill ins(%cst : f32) outs(%45 : tensor<10x12xf32>) -> tensor<10x12xf32>
    %47 = linalg.matmul ins(%collapsed, %transposed : tensor<10x12xf32>, tensor<12x12xf32>) outs(%46 : tensor<10x12xf32>) -> tensor<10x12xf32>
    %expanded_28 = tensor.expand_shape %47 [[0, 1], [2, 3]] output_shape [2, 5, 2, 6] : tensor<10x12xf32> into tensor<2x5x2x6xf32>
    %48 = tensor.empty() : tensor<2x2x5x6xf32>
    %transposed_29 = linalg.transpose ins(%expanded_28 : tensor<2x5x2x6xf32>) outs(%48 : tensor<2x2x5x6xf32>) permutation = [0, 2, 1, 3] 
    %49 = tensor.empty() : tensor<12x6xf32>
    %transposed_30 = linalg.transpose ins(%cst_15 : tensor<6x12xf32>) outs(%49 : tensor<12x6xf32>) permutation = [1, 0] 
    %50 = tensor.empty() : tensor<10x6xf32>
    %51 = linalg.fill ins(%cst : f32) outs(%50 : tensor<10x6xf32>) -> tensor<10x6xf32>
    %52 = linalg.matmul ins(%collapsed, %transposed_30 : tensor<10x12xf32>, tensor<12x6xf32>) outs(%51 : tensor<10x6xf32>) -> tensor<10x6xf32>
    %expanded_31 = tensor.expand_shape %52 [[0, 1], [2, 3]] output_shape [2, 5, 1, 6] : tensor<10x6xf32> into tensor<2x5x1x6xf32>
    %53 = tensor.empty() : tensor<2x1x5x6xf32>
    %transposed_32 = linalg.transpose ins(%expanded_31 : tensor<2x5x1x6xf32>) outs(%53 : tensor<2x1x5x6xf32>) permutation = [0, 2, 1, 3] 
    %transposed_33 = linalg.transpose ins(%cst_14 : tensor<6x12xf32>) outs(%49 : tensor<12x6xf32>) permutation = [1, 0] 
    %54 = linalg.matmul ins(%collapsed, %transposed_33 : tensor<10x12xf32>, tensor<12x6xf32>) outs(%51 : tensor<10x6xf32>) -> tensor<10x6xf32>
    %expanded_34 = tensor.expand_shape %54 [[0, 1], [2, 3]] output_shape [2, 5, 1, 6] : tensor<10x6xf32> into tensor<2x5x1x6xf32>
    %transposed_35 = linalg.transpose ins(%expanded_34 : tensor<2x5x1x6xf32>) outs(%53 : tensor<2x1x5x6xf32>) permutation = [0, 2, 1, 3] 
    %expanded_36 = tensor.expand_shape %33 [[0], [1, 2], [3]] output_shape [1, 1, 5, 6] : tensor<1x5x6xf32> into tensor<1x1x5x6xf32>
    %expanded_37 = tensor.expand_shape %34 [[0], [1, 2], [3]] output_shape [1, 1, 5, 6] : tensor<1x5x6xf32> into tensor<1x1x5x6xf32>
    %55 = linalg.generic {indexing_maps = [#map7, #map14, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_29, %expanded_36 : tensor<2x2x5x6xf32>, tensor<1x1x5x6xf32>) outs(%48 : tensor<2x2x5x6xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x6xf32>
    %extracted_slice_38 = tensor.extract_slice %transposed_29[0, 0, 0, 0] [2, 2, 5, 3] [1, 1, 1, 1] : tensor<2x2x5x6xf32> to tensor<2x2x5x3xf32>
    %extracted_slice_39 = tensor.extract_slice %transposed_29[0, 0, 0, 3] [2, 2, 5, 3] [1, 1, 1, 1] : tensor<2x2x5x6xf32> to tensor<2x2x5x3xf32>
    %56 = tensor.empty() : tensor<2x2x5x3xf32>
    %57 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_39 : tensor<2x2x5x3xf32>) outs(%56 : tensor<2x2x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.negf %in : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x3xf32>
    %concat_40 = tensor.concat dim(3) %57, %extracted_slice_38 : (tensor<2x2x5x3xf32>, tensor<2x2x5x3xf32>) -> tensor<2x2x5x6xf32>
    %58 = linalg.generic {indexing_maps = [#map7, #map14, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat_40, %expanded_37 : tensor<2x2x5x6xf32>, tensor<1x1x5x6xf32>) outs(%48 : tensor<2x2x5x6xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x6xf32>
    %59 = linalg.generic {indexing_maps = [#map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%55, %58 : tensor<2x2x5x6xf32>, tensor<2x2x5x6xf32>) outs(%48 : tensor<2x2x5x6xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.addf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x6xf32>
    %60 = linalg.generic {indexing_maps = [#map7, #map15, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_32, %expanded_36 : tensor<2x1x5x6xf32>, tensor<1x1x5x6xf32>) outs(%53 : tensor<2x1x5x6xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x1x5x6xf32>
    %extracted_slice_41 = tensor.extract_slice %transposed_32[0, 0, 0, 0] [2, 1, 5, 3] [1, 1, 1, 1] : tensor<2x1x5x6xf32> to tensor<2x1x5x3xf32>
    %extracted_slice_42 = tensor.extract_slice %transposed_32[0, 0, 0, 3] [2, 1, 5, 3] [1, 1, 1, 1] : tensor<2x1x5x6xf32> to tensor<2x1x5x3xf32>
    %61 = tensor.empty() : tensor<2x1x5x3xf32>
    %62 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_42 : tensor<2x1x5x3xf32>) outs(%61 : tensor<2x1x5x3xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.negf %in : f32
      linalg.yield %130 : f32
    } -> tensor<2x1x5x3xf32>
    %concat_43 = tensor.concat dim(3) %62, %extracted_slice_41 : (tensor<2x1x5x3xf32>, tensor<2x1x5x3xf32>) -> tensor<2x1x5x6xf32>
    %63 = linalg.generic {indexing_maps = [#map7, #map15, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat_43, %expanded_37 : tensor<2x1x5x6xf32>, tensor<1x1x5x6xf32>) outs(%53 : tensor<2x1x5x6xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x1x5x6xf32>
    %64 = linalg.generic {indexing_maps = [#map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%60, %63 : tensor<2x1x5x6xf32>, tensor<2x1x5x6xf32>) outs(%53 : tensor<2x1x5x6xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.addf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x1x5x6xf32>
    %65 = tensor.empty() : tensor<2x1x2x5x6xf32>
    %66 = linalg.generic {indexing_maps = [#map16, #map17], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%64 : tensor<2x1x5x6xf32>) outs(%65 : tensor<2x1x2x5x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x1x2x5x6xf32>
    %collapsed_44 = tensor.collapse_shape %66 [[0], [1, 2], [3], [4]] : tensor<2x1x2x5x6xf32> into tensor<2x2x5x6xf32>
    %67 = linalg.generic {indexing_maps = [#map16, #map17], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%transposed_35 : tensor<2x1x5x6xf32>) outs(%65 : tensor<2x1x2x5x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x1x2x5x6xf32>
    %68 = tensor.empty() : tensor<2x1x5x5xf32>
    %69 = linalg.generic {indexing_maps = [#map7, #map11, #map11, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%27, %cst_3, %cst_4 : tensor<2x1x5x5xi1>, tensor<f32>, tensor<f32>) outs(%68 : tensor<2x1x5x5xf32>) {
    ^bb0(%in: i1, %in_64: f32, %in_65: f32, %out: f32):
      %130 = arith.select %in, %in_64, %in_65 : f32
      linalg.yield %130 : f32
    } -> tensor<2x1x5x5xf32>
    %70 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%59 : tensor<2x2x5x6xf32>) outs(%48 : tensor<2x2x5x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.truncf %cst_12 : f64 to f32
      %131 = arith.mulf %in, %130 : f32
      linalg.yield %131 : f32
    } -> tensor<2x2x5x6xf32>
    %71 = tensor.empty() : tensor<2x2x6x5xf32>
    %transposed_45 = linalg.transpose ins(%collapsed_44 : tensor<2x2x5x6xf32>) outs(%71 : tensor<2x2x6x5xf32>) permutation = [0, 1, 3, 2] 
    %72 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_45 : tensor<2x2x6x5xf32>) outs(%71 : tensor<2x2x6x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.truncf %cst_12 : f64 to f32
      %131 = arith.mulf %in, %130 : f32
      linalg.yield %131 : f32
    } -> tensor<2x2x6x5xf32>
    %collapsed_46 = tensor.collapse_shape %70 [[0, 1], [2], [3]] : tensor<2x2x5x6xf32> into tensor<4x5x6xf32>
    %collapsed_47 = tensor.collapse_shape %72 [[0, 1], [2], [3]] : tensor<2x2x6x5xf32> into tensor<4x6x5xf32>
    %73 = tensor.empty() : tensor<4x5x5xf32>
    %74 = linalg.fill ins(%cst : f32) outs(%73 : tensor<4x5x5xf32>) -> tensor<4x5x5xf32>
    %75 = linalg.batch_matmul ins(%collapsed_46, %collapsed_47 : tensor<4x5x6xf32>, tensor<4x6x5xf32>) outs(%74 : tensor<4x5x5xf32>) -> tensor<4x5x5xf32>
    %expanded_48 = tensor.expand_shape %75 [[0, 1], [2], [3]] output_shape [2, 2, 5, 5] : tensor<4x5x5xf32> into tensor<2x2x5x5xf32>
    %76 = tensor.empty() : tensor<2x2x5x5xf32>
    %77 = linalg.generic {indexing_maps = [#map7, #map18, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_48, %69 : tensor<2x2x5x5xf32>, tensor<2x1x5x5xf32>) outs(%76 : tensor<2x2x5x5xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.addf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x5xf32>
    %78 = tensor.empty() : tensor<2x2x5xi64>
    %79 = linalg.fill ins(%c0_i64 : i64) outs(%78 : tensor<2x2x5xi64>) -> tensor<2x2x5xi64>
    %80 = tensor.empty() : tensor<2x2x5xf32>
    %81 = linalg.fill ins(%cst_0 : f32) outs(%80 : tensor<2x2x5xf32>) -> tensor<2x2x5xf32>
    %82:2 = linalg.generic {indexing_maps = [#map7, #map19, #map19], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%77 : tensor<2x2x5x5xf32>) outs(%81, %79 : tensor<2x2x5xf32>, tensor<2x2x5xi64>) {
    ^bb0(%in: f32, %out: f32, %out_64: i64):
      %130 = linalg.index 3 : index
      %131 = arith.index_cast %130 : index to i64
      %132 = arith.maximumf %in, %out : f32
      %133 = arith.cmpf ogt, %in, %out : f32
      %134 = arith.select %133, %131, %out_64 : i64
      linalg.yield %132, %134 : f32, i64
    } -> (tensor<2x2x5xf32>, tensor<2x2x5xi64>)
    %expanded_49 = tensor.expand_shape %82#0 [[0], [1], [2, 3]] output_shape [2, 2, 5, 1] : tensor<2x2x5xf32> into tensor<2x2x5x1xf32>
    %83 = linalg.generic {indexing_maps = [#map7, #map10, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%77, %expanded_49 : tensor<2x2x5x5xf32>, tensor<2x2x5x1xf32>) outs(%76 : tensor<2x2x5x5xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.subf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x5xf32>
    %84 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%83 : tensor<2x2x5x5xf32>) outs(%76 : tensor<2x2x5x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = math.exp %in : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x5xf32>
    %85 = tensor.empty() : tensor<2x2x5x1xf32>
    %86 = linalg.fill ins(%cst : f32) outs(%85 : tensor<2x2x5x1xf32>) -> tensor<2x2x5x1xf32>
    %87 = linalg.generic {indexing_maps = [#map7, #map10], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%84 : tensor<2x2x5x5xf32>) outs(%86 : tensor<2x2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.addf %in, %out : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x1xf32>
    %88 = linalg.generic {indexing_maps = [#map7, #map10, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%84, %87 : tensor<2x2x5x5xf32>, tensor<2x2x5x1xf32>) outs(%76 : tensor<2x2x5x5xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.divf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x5xf32>
    %89 = tensor.empty() : tensor<2x2x5x5xi1>
    %90 = linalg.generic {indexing_maps = [#map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%77 : tensor<2x2x5x5xf32>) outs(%89 : tensor<2x2x5x5xi1>) {
    ^bb0(%in: f32, %out: i1):
      %130 = arith.extf %in : f32 to f64
      %131 = arith.cmpf oeq, %130, %cst_13 : f64
      linalg.yield %131 : i1
    } -> tensor<2x2x5x5xi1>
    %91 = tensor.empty() : tensor<2x2x5x1xi1>
    %92 = linalg.fill ins(%true : i1) outs(%91 : tensor<2x2x5x1xi1>) -> tensor<2x2x5x1xi1>
    %93 = linalg.generic {indexing_maps = [#map7, #map10], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%90 : tensor<2x2x5x5xi1>) outs(%92 : tensor<2x2x5x1xi1>) {
    ^bb0(%in: i1, %out: i1):
      %130 = arith.andi %in, %out : i1
      linalg.yield %130 : i1
    } -> tensor<2x2x5x1xi1>
    %94 = linalg.generic {indexing_maps = [#map10, #map7, #map7, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%93, %cst_2, %88 : tensor<2x2x5x1xi1>, tensor<2x2x5x5xf32>, tensor<2x2x5x5xf32>) outs(%76 : tensor<2x2x5x5xf32>) {
    ^bb0(%in: i1, %in_64: f32, %in_65: f32, %out: f32):
      %130 = arith.select %in, %in_64, %in_65 : f32
      linalg.yield %130 : f32
    } -> tensor<2x2x5x5xf32>
    %collapsed_50 = tensor.collapse_shape %94 [[0, 1], [2], [3]] : tensor<2x2x5x5xf32> into tensor<4x5x5xf32>
    %collapsed_51 = tensor.collapse_shape %67 [[0, 1, 2], [3], [4]] : tensor<2x1x2x5x6xf32> into tensor<4x5x6xf32>
    %95 = tensor.empty() : tensor<4x5x6xf32>
    %96 = linalg.fill ins(%cst : f32) outs(%95 : tensor<4x5x6xf32>) -> tensor<4x5x6xf32>
    %97 = linalg.batch_matmul ins(%collapsed_50, %collapsed_51 : tensor<4x5x5xf32>, tensor<4x5x6xf32>) outs(%96 : tensor<4x5x6xf32>) -> tensor<4x5x6xf32>
    %expanded_52 = tensor.expand_shape %97 [[0, 1], [2], [3]] output_shape [2, 2, 5, 6] : tensor<4x5x6xf32> into tensor<2x2x5x6xf32>
    %98 = tensor.empty() : tensor<2x5x2x6xf32>
    %transposed_53 = linalg.transpose ins(%expanded_52 : tensor<2x2x5x6xf32>) outs(%98 : tensor<2x5x2x6xf32>) permutation = [0, 2, 1, 3] 
    %collapsed_54 = tensor.collapse_shape %transposed_53 [[0], [1], [2, 3]] : tensor<2x5x2x6xf32> into tensor<2x5x12xf32>
    %transposed_55 = linalg.transpose ins(%cst_11 : tensor<12x12xf32>) outs(%44 : tensor<12x12xf32>) permutation = [1, 0] 
    %99 = tensor.empty() : tensor<2x12x12xf32>
    %100 = linalg.generic {indexing_maps = [#map20, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%transposed_55 : tensor<12x12xf32>) outs(%99 : tensor<2x12x12xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x12x12xf32>
    %101 = linalg.fill ins(%cst : f32) outs(%0 : tensor<2x5x12xf32>) -> tensor<2x5x12xf32>
    %102 = linalg.batch_matmul ins(%collapsed_54, %100 : tensor<2x5x12xf32>, tensor<2x12x12xf32>) outs(%101 : tensor<2x5x12xf32>) -> tensor<2x5x12xf32>
    %103 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %102 : tensor<2x5x12xf32>, tensor<2x5x12xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.addf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %104 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%103 : tensor<2x5x12xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %105 = linalg.generic {indexing_maps = [#map1, #map12], iterator_types = ["parallel", "parallel", "reduction"]} ins(%104 : tensor<2x5x12xf32>) outs(%37 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.addf %in, %out : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x1xf32>
    %106 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%105 : tensor<2x5x1xf32>) outs(%36 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.divf %in, %cst_21 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x1xf32>
    %107 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%106 : tensor<2x5x1xf32>) outs(%36 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.truncf %cst_18 : f64 to f32
      %131 = arith.addf %in, %130 : f32
      linalg.yield %131 : f32
    } -> tensor<2x5x1xf32>
    %108 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%107 : tensor<2x5x1xf32>) outs(%36 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = math.rsqrt %in : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x1xf32>
    %109 = linalg.generic {indexing_maps = [#map1, #map12, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%103, %108 : tensor<2x5x12xf32>, tensor<2x5x1xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %110 = linalg.generic {indexing_maps = [#map13, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_10, %109 : tensor<12xf32>, tensor<2x5x12xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %111 = tensor.empty() : tensor<12x19xf32>
    %transposed_56 = linalg.transpose ins(%cst_9 : tensor<19x12xf32>) outs(%111 : tensor<12x19xf32>) permutation = [1, 0] 
    %collapsed_57 = tensor.collapse_shape %110 [[0, 1], [2]] : tensor<2x5x12xf32> into tensor<10x12xf32>
    %112 = tensor.empty() : tensor<10x19xf32>
    %113 = linalg.fill ins(%cst : f32) outs(%112 : tensor<10x19xf32>) -> tensor<10x19xf32>
    %114 = linalg.matmul ins(%collapsed_57, %transposed_56 : tensor<10x12xf32>, tensor<12x19xf32>) outs(%113 : tensor<10x19xf32>) -> tensor<10x19xf32>
    %expanded_58 = tensor.expand_shape %114 [[0, 1], [2]] output_shape [2, 5, 19] : tensor<10x19xf32> into tensor<2x5x19xf32>
    %115 = tensor.empty() : tensor<2x5x19xf32>
    %116 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_58 : tensor<2x5x19xf32>) outs(%115 : tensor<2x5x19xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.negf %in : f32
      %131 = math.exp %130 : f32
      %132 = arith.addf %131, %cst_1 : f32
      %133 = arith.divf %cst_1, %132 : f32
      linalg.yield %133 : f32
    } -> tensor<2x5x19xf32>
    %117 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_58, %116 : tensor<2x5x19xf32>, tensor<2x5x19xf32>) outs(%115 : tensor<2x5x19xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x19xf32>
    %transposed_59 = linalg.transpose ins(%cst_8 : tensor<19x12xf32>) outs(%111 : tensor<12x19xf32>) permutation = [1, 0] 
    %118 = linalg.matmul ins(%collapsed_57, %transposed_59 : tensor<10x12xf32>, tensor<12x19xf32>) outs(%113 : tensor<10x19xf32>) -> tensor<10x19xf32>
    %expanded_60 = tensor.expand_shape %118 [[0, 1], [2]] output_shape [2, 5, 19] : tensor<10x19xf32> into tensor<2x5x19xf32>
    %119 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%117, %expanded_60 : tensor<2x5x19xf32>, tensor<2x5x19xf32>) outs(%115 : tensor<2x5x19xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x19xf32>
    %120 = tensor.empty() : tensor<19x12xf32>
    %transposed_61 = linalg.transpose ins(%cst_7 : tensor<12x19xf32>) outs(%120 : tensor<19x12xf32>) permutation = [1, 0] 
    %collapsed_62 = tensor.collapse_shape %119 [[0, 1], [2]] : tensor<2x5x19xf32> into tensor<10x19xf32>
    %121 = linalg.matmul ins(%collapsed_62, %transposed_61 : tensor<10x19xf32>, tensor<19x12xf32>) outs(%46 : tensor<10x12xf32>) -> tensor<10x12xf32>
    %expanded_63 = tensor.expand_shape %121 [[0, 1], [2]] output_shape [2, 5, 12] : tensor<10x12xf32> into tensor<2x5x12xf32>
    %122 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%103, %expanded_63 : tensor<2x5x12xf32>, tensor<2x5x12xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.addf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %123 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%122 : tensor<2x5x12xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %124 = linalg.generic {indexing_maps = [#map1, #map12], iterator_types = ["parallel", "parallel", "reduction"]} ins(%123 : tensor<2x5x12xf32>) outs(%37 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.addf %in, %out : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x1xf32>
    %125 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%124 : tensor<2x5x1xf32>) outs(%36 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.divf %in, %cst_21 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x1xf32>
    %126 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%125 : tensor<2x5x1xf32>) outs(%36 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = arith.truncf %cst_18 : f64 to f32
      %131 = arith.addf %in, %130 : f32
      linalg.yield %131 : f32
    } -> tensor<2x5x1xf32>
    %127 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%126 : tensor<2x5x1xf32>) outs(%36 : tensor<2x5x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %130 = math.rsqrt %in : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x1xf32>
    %128 = linalg.generic {indexing_maps = [#map1, #map12, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%122, %127 : tensor<2x5x12xf32>, tensor<2x5x1xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    %129 = linalg.generic {indexing_maps = [#map13, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%cst_6, %128 : tensor<12xf32>, tensor<2x5x12xf32>) outs(%0 : tensor<2x5x12xf32>) {
    ^bb0(%in: f32, %in_64: f32, %out: f32):
      %130 = arith.mulf %in, %in_64 : f32
      linalg.yield %130 : f32
    } -> tensor<2x5x12xf32>
    return %129 : tensor<2x5x12xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_12_torch.float32_2: "0x040000000000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F",
      torch_tensor_12_19_torch.float32: "0x04000000FBA9BABBF3FFAE3C79C0DCBC02B0203B266B243DC2DF6B3CCE28163D06B92ABCC742AC3CB46619BD9E4AC939CAFA703A96B608BC8EE7BEBA39E8C23BDF6290BCAE2C97BCF414B23B85790FBBF7396BBB9D66A3BB5E04DDBC96C192BC0562BB3CEE5E23BC2EEC69BC374D613CD71F063B2E43143CF08AEEBC7305FDBA304FA2BACFA7BCBCAF0C103B45DCA63B6B920EBDBAFE033C0648BEBCAFDC04BCFB53763C0096973A1D5327BCE8150ABDE44B86BACA55BDBCC52A18BB047D123D09359DBCA7ACE93CEB8505BDAC14F93BF617063C895B183B533868BCEFE944BCE7A4813CCED9C73C46E3653A808FABBC8227D53CE05B1EBC5725C93C172FCB3CB0F3B9BBAF6A5B3C156CA2BCD5A1F03CE6B9E13B4F701FBC991597BCA1D6D53C95FB343C52E227BB34DD24BDDD95C73CB79ACCBC6BF25EBCD4AF233CD777F43C398A3CBA26360DBCFA9809BC626FB73C7B7A9E3CE496C8BB184F103DE15A5A3C2DCAB5BCA535EC3B9E52283C1C6BFC3B16392ABC4AD53CBC47D92EBC520E603CB3EB73BCAA221BBB368605BCF362B43C8FC5973BE1C6F7BCE58A57BB6F9A2C3CF8DB263D782D71BCC10EEA3BF2F1A1BB33C6023DEE3B8D3B99E734BC40416D3B5B450FBD7E11F9BCA741243B340C863CF749A9BC1B0DC53C44AF8CBC1B6A34BB9BFFCBBC4222FEBC68B4883CBDBE8EBC9EB7183CFB9482BC244FBB3BAA080D3C4BE2423B1EF8B63C5FB60BBC6B3A25BDFD1E1A3DC22B113C0B6502BDADB7463CB5FECBBCC0DA073DD4CAD6BC6684A93C4563E7BBE462C2B927A299BC146E293C3B0E783C0DBF113C0F8926BCD2CDA83C1EDC0A3BCB7084BBF3092D3C04E8243C5D01F03B612CB9BC814083BCFF21893CC25911B89BFB1ABDEC8BE3BB570B163C2900E53C223E2C3C62922A3D897B03BC4B852D3DF32B83BA65060DBC765516BC77FA943B0ACAB9BBA49D233CC79EF03B599870BC3EBAC13CAEEFE13C8B40AF3CAEADBFBBA71073BC8170AFBB42141CBDCB00813ADE28A0BC4BDAF8BC1E754A3A07840DBD0ADC1BBC204EA2BC8D390E3CE7EAF2BBAF71013C8B2E593CC3C7973CBBFFDFBC4444AD3C3311C8BC25D0243D13A67BBCF8DAADBC94B7CCBC5E78903B829748BC4F210DBD428C0ABDE8C50DBDB745BEBC07E2A1BC3E72C63B07CF063CA27275BCFFCF8EBC5E450DBC4B03D5BB8AD2E13C609346BCCA194FBA44FF29BC4A050EBDA120643C33F8AFBC1311E9BC400172BC87FD1ABCEAAB123BB53D883C92D8223D7E9ADB3C36EF073D4DA10E3D5F4B993C",
      torch_tensor_19_12_torch.float32_1: "0x040000002B8B433C1D6367BC82B902BC522374BCAAFA6ABB6A406D3B79EB163C2112CEBB0DC8063CB59AC83CC1144D3C0090FDBB7CFBEBBCAEEB453C6ABA013D4D7ABA3CAE22943C985DFABC14A7183BE9D7403CB32E07BDA00A9FBA69BEBD3C0A2B553BCEBCECBCD2B8973C2244F6BA0C57F4BCCFB153BA520703BD2BA3353DE84DA1BCA42107BC992A69BCEB008A3C8025203D9B9438BCC0AED13BF8DDC9BC8B82333C040F383CAF1212BB16218F3B17B829BC0CAE0ABB943322BD7C22BFBCC9903C3DDB8D43BCC6E3913C7BA1333C469AE2BBF8A18B3C4B3AAA3C72E11FBC703F8B3C037CF9BB421534BC0984573C579CD0BCF3305A3CFEAAB7BC998FA1BC72E11A3CB2E9B23C23088CBC29F1CEBC6D35B7BC2634153CEC06DA3C17BF033D34F7F0BCD25F23BD9D8F013D44C51E3DE59B3C3C021831382FFCE6BB60A626BB774A15BC47B1763AAC9F633C771B3A3C2A6645BCEFE506BD817CC33CC6964B3B7E802A3C5CE9C9BC9D3A9E3AE456483BF371123DAF2BD9BB525980BAB385EC3C74FB963C34C0753C8008C13CF363733C9BD1993A69715C3CE0C9A6BCA7D2143C7E88383CE224803A65D77C3B65B496BC0BD340BC0F3172BCDBEAB5BBC51862387E2159BC53A2373CC7FD85BADEBF18BCA16A42BC9E985D3C6F1943BC7C298EBC4485A73CEE1C18BDCB29D3BBEC246E3C527866BC41C76ABC007BF53C302E833BC9D92A3A0FEAC1BCC468013DB02B25BBAA384E3CF7A92CBC4A0862BA43C91B3D342B21BC5DC6C73CB7DC0C3CA63132BD0F0058BD49DB043D198B7E3DC21C26BCBEB889BA18EA663BAA0D4BBCA7783D39AD9E19BB893B3537F7977B3AD0665E3C5CEFA83B13A535BC9CA5C83C26FC8B3BC02F88BBD0F160BCEB78F8BBEFCFD23BC90D06BD42A81E3C204E4C3C76830CBC986D7E3B425DA4BC28E31ABCDC8726BCF4BE0B3CA2631FBC33162C3DA77BA3BCEEE4FABC04842B3CACACF93C67C6473C38155BBCB36D1EBC0E6132BC3B13173B0B65823CEFE5BCBBE2C4DB3A7376BBBCA8778EBC49CD4FBCB67111BCAE381CBCF7C179BBB849BCBAF335D73CF7F7CF3C85DA193C7D2E44BC2A7FC63CE5535F3C780B0FBBA93C78BB9780BC3CBB22A1BBE606093C858650BCA1CF083BCAE9C1BBADE705BD9FCB0ABC9DE0183D181EA6BC28D7843BAF4045BCC0190F3D679D4C3CE48FCA3BCB61003D043D86BC6CB296BC404C8D3C800D0BBC1476943C5C055FBB7B7E953CE16BA73BA5CD2BBC7D075CBD7D5C13BDF22D063C5D79073DD33D363CFDD8A8BC",
      torch_tensor_19_12_torch.float32: "0x04000000E4B99F3C347C09BD32B4873C1505D5BBF95C10BDBA96A33CF61D11BCD9708DBBE13ABFBC0E8F49BC663520BDA32CE83BB21ADD3ACB6292BC2D4C893CA09EE33BD75C8F3C65DBE2BBAEFFC3BC12C17B3CF7204F3C4E5E683C602203BC6EFB8B3BDBAE0B3C16D114BCE517ED3C33789BBC92E6BABC0B09063D548752BBE9E4DF3B02DC9A3BDDF8CD3C72FCD4BC7FCA89BCFC1EBFBC9B5A4ABA7C0CB4BC6A9CCDBC5212F83C04140DBBCF92CBBBCFA1A43C1323803BC167013C715E85BBE799A33C78CAAB3C0D23873CD4510C3D7075ABBC80A6053CCD97853BE67536BB0BCE99BC30A1083BE4A13EBD9CC34C3CD0161FBCF26096BB895BAEBB004A01BC7ACB06BC1CFFDABB57FA14BDEF4974BB4ED9C63C1082D5BA2F830C3BD4DB04BD0EE13EBCF904F93CC255D8BC04A4633B74E0393C0FA2563C052E3FBD663C0B3C6A6C57BB003C8D3B4E101ABC5E99F6BCDD305C3C81556CBBB423633C7EC7693C0C6D653AE584D73A82A01CBC959552BC4AB0DABC972A28BC4774BD3BC233963BC4503ABD9E795CBACA313FBCABAC44BC4AA7BBBBC24CF73C80D6D8BC262A38BC9E0D30BC5495223B67DD933A469EB2BB803B5CBBA7FC363CFA7E0FBDA4C8A03B89489DBC1518C93B091BB9BA2D8E1ABC3124993BADD6BE3C66E46D3DABDBB53BF43BA73C1C67DD3BA9BBEE3B402E16BCFC86C43C84084B3D4E690DBC3BB1893C9B43DD39796A303DCF3298BB33C4F63CAE1692BCF28461BC85A09A3C62C9D03BA1AA7ABC877670BC7BA7413D9B6CA23BD3143EBC76178E3A262B91BCE44ABDBCF73C25BA153616BB95AA783C14D893BC6733303D53ABBCBC8E4CE5BC7293A3B988F01ABDE4FE973C5B37A8BC6F8B493BDBCFEABBB7CB9F3C56F297BA2EBE203C2A573EBD4070DA3BD3492A3D9ECE0DBD93CFABBB17D71EBD12628A3CFDAFA0BC82251CBB1823A53B8C9C883A4EB315BD46AA6C3C3E06BFBC206C15BD943534BDE95FEFB7EF39C93B52CE63BC37B483BCE2530E3C8BD3953B84AC083C869944BC8943033D7889F0BCB41C4ABCD82A9EBCF7FB8EBB12AE523C80AF213D0D4FA3BB7CCFFE3C501459BC5064903C7966083DAB842CBCB2442C3C529D23BC24C3153D6089F4BB5E216A3AE9B573BCE6C368BC076ABF3B00DA653C47FB093CE1B6AFBC27B5673B27DB84BCF75BD73C1894EABC30C526BC5FADA13CE75B083C2F48143D22AD3A3B82C8503D52D2563DF4DBF3397D2B4A3D30B5BABC3252463CCA30C53C0706943C43B78CBC69F891BCA4403ABCE005A4BC",
      torch_tensor_12_torch.float32_1: "0x040000000000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F",
      torch_tensor_12_12_torch.float32_1: "0x040000004560B33C3395303D641E10BCAFB2CB3CB409F6BC94BE923C773C07BCBFA08F3C84C69B3C74F7543B09B008BDB71FF2BC2DD9CABC0F0B083C169501BB65C598BCE4428CBC34F0143C975E9A3CA50DF8BB7589B63C24D5E5BB90A6793BC14A3BBAB2869E3C6B241F3B6A57EBBBA8F50F3CE10A2B3CEBB962BC01E115BB6276E73C0323F1BB2D318FBC575BB6BB140E77BCE0116C3B6DE92CBC8FA2F7BC6641C7BC62EE42BBA57150BC13DE6F3DD9727E3D4E00FC3C8DF3873C164BA0BC20E781BB54CB043CD8DB3BBD6EB0ABBCFFDB043DD243813C8EE0E03BE7E5D5BC6FDC63BD196DD5BC308D1BBC0A2E5F3C9BAC503C625B64BCFB6C08BC558FA2BC4A39763CCA96A1BC60A40FBC66B7583CE3A6A0BBDD6E7FBDA02506BC680222BC3B34CFBCB0C6D03CD2FA1CBC02020D3D7575F63B8CE5E0BB4CB14F3C2FF5373CF6981E3A64D2B33C23D57FB9536A383C5FE70EBDC11C533BE8C4203CE8A822BCA70EB6BBDBE5863C2B640BBDFE44093D0D958B3B00EE79BCE9ACF7BB53246DBC4600853BB8C2713C6A94483B54E685B9C43E033DE288023DB24C7E3C4447CC3BB73B90BBDBBA423C62B820BD821C89BC6F7D5F3C93AB2FBC77ED88BBBD6ABABC09FBF4BC6E971A3D0B0B56BC2C1A6FBC494C13BCAE472BBB81A841BBE2A92C3B144F3CBC055AD23A60AEA9BC6100A5BCB584B1BC52A3E2BB41C0A6BC109711BDA05AA3BCAE2603BC89E2523CE15F9F3C7EA564BC89A5B1BCC148C3BC25C08A3C6539CF3B0921413C508518BC901B0C3DE982E6BC453CD63AF0F3F63C01A4113C944B86BC",
      torch_tensor_6_12_torch.float32_1: "0x04000000FE48C83C789CA4BB93A4AEBC0107CC3CD0CB133C44413D3C4B5C1EBBD3AFA2BBF878623D9BF5BEBC2BBC1939B06C433BF9C4AEBB15D721BDD8252ABBEFC62ABD3391143BD841DD3CB9A6C6BCF95FF5BCF5CED6393976A6BCAB5D1ABD288B113C5B9C9E3B77ADFBBBF67A9BBC2221BB3CB1DA213BDB1F3BBCB47D91BC9E57BCBB5A8D0BBCD250AABC570EE5BC558EEBBC6D0D223C538C71BB256530BCEF9D4EBAF8DE943C2AA3C13C08C1983C03F0EA3BF329F1BBD3AEF6BC6C5C93BCB78742BCAF850EBD899BB0BA9745283C813BFABB600C4B3CFDD6D03C491433BD6973E8BC1738C73C94FEB53B12C50ABC946D363C90A5103DD5E37CBCF2F85A3B444E2C3C473D65BB3E5DCE3B041E0BBD67C40B3C6F48B3BC90E6CD3A545C83BCFDDAF13C",
      torch_tensor_6_12_torch.float32: "0x0400000082A9E23C3DBECABCCAFDC83C22183EBC52F0A6BB7CB4EF3B46EDBC3CD0A129BD2EAB2A3CA489933C6DA8453DEFBD27BCDC2CB4BC14A4F73CFB6C21BC03A36EBCE46FAFBB5D7704BBEE504DBC8201A83B2F95473C38B5B4BC5E2C0EBD3468C2BC2EFD223B4E06583BA797DABCFB72E23CC0A76B3BB645A83CAA2E61BC867D07BDE1470CBD13C22C3B523BD0BB0EA91ABB55C2E3BC5EEE62BC98C308BC8AECB13AAB7EC8BC2D0AACBC9426383C1944C2BC8F8ED53BAD384C3D2247183DEA0FC2BB1D43893C3EE61BBCF029C63C6FC328BCF472033D72262B3D174EB43CBBA5B63B40509E3CD8AAC5BBDFED0ABD0D3B353C2A630ABB2478E33B862E133BD8084C3DF5FE1BBDE400DF3C402A14BD62E4BDBCBFDA923C4E8AA33C8D02833BE9016A3B",
      torch_tensor_12_12_torch.float32: "0x040000008125E0BC0DABA93B4F3CB2BCDDA7BE3C9B80EA3B4E60C4BCA77B91BC0FE5523D9BA51D3CFF128C3A2BF999BCE071D6BB67DAA43C0DDD183CD9F4C03B32CF373C5DEEB1BB0B3B8DB965877ABC155109BC092B023D2BCB17BB7D02DCBCC1C0433C6F42EFBCF79C473C89B63EBCD7F282BC430E7FBCD052B3BB976BA0BB77F70C3D9D25CE3C4141CFBCF6E92EBC14CFAB3C3D26023D4A02593C443FCDBBE66E2E3D2709993C9D87DF3BC1E3303D922036BD404C9BBCF7A4B53CD0BF3CBCE28C05BDEBDB013CCE5658BCA9CDEFBBCBCBFD3A122739BCDBF2B03C29ACCF3C97659F3BC69F0D3C34190FBCEA0598BBD4D7913CAEA93ABC136E043DD81D393BB0CF743C0FF979BB24D9043D0FC2D3BCFEAF29BDCE2A42BC4A26B9BB337553BCBB8E773CEE7399BB74EF8FBCF29148BD504787BCC819103C5B04B9BC0717BA3BEDA9133CBD4080BB9C88263C5B5B193DCA4CAABC4529203CFBA3FFBB53F3B2BC176A403CB986C93C4AA835BD733F303CC52CF93BB1B002BC340178BC6197E63B211445BC031EEFBB759638BBD3247FBD4AFEC33C523992BBDCF565BBAC68E6BA6B47543C9D743EBCD7F4CD3C0FD113BC618AB33AFB784C3B576B1FBC0B9BE1BB1448E7BB16A61DBCBE3CF03A3287133D09AAFE3B2AD407BC9FB998BC41F6293DBA3590BC935BFDBCC64E27BC5EA1D8BA07AF02BC7E0B9C3C07E6E5BC50EB543CFB1F9D3CFB78D9BCF887F8BC7BDE11BB39FE403C3200F03BDA8205BD20CE0F3DE23763BC24A24FBC3D0F943CF58A15BD46AAB93C5969A13CEA55BB3C78ACADBCC9D229BC",
      torch_tensor_12_torch.float32: "0x040000000000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F",
      torch_tensor_3_torch.float32: "0x040000000000803F951E3E3D69310D3B",
      torch_tensor_23_12_torch.float32: "0x040000006242903A1714D03C372957BC0A9AB1BC865BAF3BF0BD79BC226127BC5BE5413DB73FBD3B4523C63C78F9483DD15C053CD118A23CA5977D3CCF82753C0ABFF2BC465A44BC856D36BCE510BABC5D9FA5BC6BA3DFBB327C4C3AE60078BB0FCE063BF3A5323C2557B8BC5C0B2DBBA655073CF68D07BCA0FDF8BC51A317BD0D28BD3CA0D8933C806219BCB9E8123C44478E3C72CA8E3C7043DFBB0C0E173C29CAE6B993A0AF3C50815F3C75FCD03C0A26493BF4F57A3C19DCE13C6BA1AB3CD08A06BCAECCA53B1DAB6D3B4D529DBC958CFDBA4A2ABFBC620AA5BC4EE984BC1A45003B5299FDBC19919539F4683EBC1B74B3BC453D8F3B4ED6D7BCE9E08D3B9DF685BDE2559B3B4B74283C391BCB3BFF188D3C3BE13F3B5B9CF6BC8FA6BA3C4EB48E3A441E29BCBBA3C0BC4FC95ABD8ACBFF3C0C8D603BAE6176BCC65445BC971E983C52C92EBCDCCFB73C4B389FBC2539333C85D40A3D9BA59F3BC83FA1BB122D77BC86BE163D9057013C251C9FBB13370FBCC48B3EBCA50FF53C8D6AAABBF64113BDF826753C97C5F8BB3240A13B3867563CE77FA7BCD4E5F73B58781A3D7D6DABBAB5DCF7BCB0D30B3C6EEB9DBB3F96053BEB99D43BBCE84B3C2AB62F3BAC049ABB3B5F0BBC88DF8EBCC5952CBC6141583C02F625BB53F49E3B1D3AD8BB7DA9B6BAA9593DBD6D77B93ABD1A6A3C9DC6143C4E29CE3BC92921BDA29CBBBCBB41B5BCBA1418BC30F9B43A72BA6DBC0BCCDE3B25FAB03B3468933C34D9C6BC6B1F0D3CFBB101BC86D96BBB35476F3C6B50A7BA1E88D7BCDC5DDD3CF266AEBC39BC96BB406E1EBCC08D59BCA432D0BC9E8AE33AFE5E1B3C465B073A6783473C892805BDA1FC793C4233DBBC2CDBD6BAC23EFC3C1F129D3C3E4C253CF362BABC22070FBCEDEC483C6262D23CD2684EBC7C5D823BB246C2BB009E0FBC0F843CBB810B9DBA0006EFBC7C041C3CAB2502BC8D16C0BC156AB7BC6494E7BC741FAFBB4981813CF37CD53C62FA06BD5B33143CF712EE3C8ACD5ABC0A2AC03CDF0E8E3BD16C983C9D3C87B9A7A8E7B99849D6BBDB72093D3E46EA3B0704213B5403AB3C606263BC86E1103C43C1F5BC4E37303CFE39B2BCDCBEADBC0445CDBBF48F2F3CA02B9C3CFDDC30BC1FF89BBC87B92EBCA8741C3D7643AE3B98FC983C5B84503D3865093CAF52AEBC09D2413D69AD933BC958A43C1BC0423AEEE1B53B38C237BCD51F173B06D50F3B92C21E3DC5B3D23C950EBABCA9E6A1BC2508AB3C8CF619BD3E84D5BB804E1FBC80F28A3BA649953B6C6956BC1BCC71BCEBC6923CBEA094BB65522C3B88C11C3C16E1023D398EF03BD2AD80BCC988B2BCE95D583C9E717D3C01623A3CA7C285BC754BBB3C028FDD3AD94A53BC0DEFB43CDC51E93CE52BE7BB652B44BC4B9A913ADEF4273CAAEE593C9D466ABD6C74993CAFD33EBC263CE3BCB4F61CBB046C953C2E15543C94F954BCFC417D3C19E7D93C260EF23B6402D33B9DEDCB3BCFC21F3D7F27963CC50AB43CC9959DBBAA28E53B4FB65EBB00B1EBBC6F31F8BB492544BC0DCA0BBB8D60C9BBD086A2BC"
    }
  }
#-}
