#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d1, 0, 0)>
#map3 = affine_map<(d0, d1, d2, d3) -> (d0, d1, 0, 0)>
module {
  func.func @main(%arg0: tensor<2x3x9x11xf32>) -> tensor<2x3x9x11xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant dense_resource<torch_tensor_3_torch.float32> : tensor<3xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_3_10_1_1_torch.float32> : tensor<3x10x1x1xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_10_torch.float32_10> : tensor<10xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_10_10_1_1_torch.float32> : tensor<10x10x1x1xf32>
    %cst_5 = arith.constant dense_resource<torch_tensor_10_torch.float32_9> : tensor<10xf32>
    %cst_6 = arith.constant dense_resource<torch_tensor_10_torch.float32_8> : tensor<10xf32>
    %cst_7 = arith.constant dense_resource<torch_tensor_10_torch.float32_7> : tensor<10xf32>
    %cst_8 = arith.constant dense_resource<torch_tensor_10_torch.float32_6> : tensor<10xf32>
    %cst_9 = arith.constant dense_resource<torch_tensor_10_torch.float32_5> : tensor<10xf32>
    %cst_10 = arith.constant dense_resource<torch_tensor_10_1_5_5_torch.float32> : tensor<10x1x5x5xf32>
    %cst_11 = arith.constant dense_resource<torch_tensor_10_torch.float32_4> : tensor<10xf32>
    %cst_12 = arith.constant dense_resource<torch_tensor_10_torch.float32_3> : tensor<10xf32>
    %cst_13 = arith.constant 1.000000e-05 : f64
    %cst_14 = arith.constant dense_resource<torch_tensor_10_torch.float32_2> : tensor<10xf32>
    %cst_15 = arith.constant dense_resource<torch_tensor_10_torch.float32_1> : tensor<10xf32>
    %cst_16 = arith.constant dense_resource<torch_tensor_10_3_1_1_torch.float32> : tensor<10x3x1x1xf32>
    %cst_17 = arith.constant dense_resource<torch_tensor_10_torch.float32> : tensor<10xf32>
    %cst_18 = arith.constant 3.000000e+00 : f32
    %cst_19 = arith.constant 6.000000e+00 : f32
    %cst_20 = arith.constant 9.900000e+01 : f32
    %0 = tensor.empty() : tensor<2x10x9x11xf32>
    %broadcasted = linalg.broadcast ins(%cst_17 : tensor<10xf32>) outs(%0 : tensor<2x10x9x11xf32>) dimensions = [0, 2, 3] 
    %1 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%arg0, %cst_16 : tensor<2x3x9x11xf32>, tensor<10x3x1x1xf32>) outs(%broadcasted : tensor<2x10x9x11xf32>) -> tensor<2x10x9x11xf32>
    %2 = tensor.empty() : tensor<10xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%cst_14 : tensor<10xf32>) outs(%2 : tensor<10xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.truncf %cst_13 : f64 to f32
      %42 = arith.addf %in, %41 : f32
      linalg.yield %42 : f32
    } -> tensor<10xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%3 : tensor<10xf32>) outs(%2 : tensor<10xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = math.sqrt %in : f32
      linalg.yield %41 : f32
    } -> tensor<10xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%4 : tensor<10xf32>) outs(%2 : tensor<10xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.cmpf one, %in, %cst : f32
      cf.assert %41, "unimplemented: tensor with zero element"
      %42 = arith.divf %cst_0, %in : f32
      linalg.yield %42 : f32
    } -> tensor<10xf32>
    %expanded = tensor.expand_shape %cst_15 [[0, 1, 2]] output_shape [10, 1, 1] : tensor<10xf32> into tensor<10x1x1xf32>
    %expanded_21 = tensor.expand_shape %5 [[0, 1, 2]] output_shape [10, 1, 1] : tensor<10xf32> into tensor<10x1x1xf32>
    %6 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%1, %expanded : tensor<2x10x9x11xf32>, tensor<10x1x1xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.subf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %7 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%6, %expanded_21 : tensor<2x10x9x11xf32>, tensor<10x1x1xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.mulf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %expanded_22 = tensor.expand_shape %cst_12 [[0, 1, 2]] output_shape [10, 1, 1] : tensor<10xf32> into tensor<10x1x1xf32>
    %8 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%7, %expanded_22 : tensor<2x10x9x11xf32>, tensor<10x1x1xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.mulf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %expanded_23 = tensor.expand_shape %cst_11 [[0, 1, 2]] output_shape [10, 1, 1] : tensor<10xf32> into tensor<10x1x1xf32>
    %9 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%8, %expanded_23 : tensor<2x10x9x11xf32>, tensor<10x1x1xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.addf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%9 : tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.addf %in, %cst_18 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %11 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%10 : tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.cmpf ult, %in, %cst : f32
      %42 = arith.select %41, %cst, %in : f32
      linalg.yield %42 : f32
    } -> tensor<2x10x9x11xf32>
    %12 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11 : tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.cmpf ugt, %in, %cst_19 : f32
      %42 = arith.select %41, %cst_19, %in : f32
      linalg.yield %42 : f32
    } -> tensor<2x10x9x11xf32>
    %13 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%9, %12 : tensor<2x10x9x11xf32>, tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.mulf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %14 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%13 : tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.divf %in, %cst_19 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %padded = tensor.pad %14 low[0, 0, 2, 2] high[0, 0, 2, 2] {
    ^bb0(%arg1: index, %arg2: index, %arg3: index, %arg4: index):
      tensor.yield %cst : f32
    } : tensor<2x10x9x11xf32> to tensor<2x10x13x15xf32>
    %broadcasted_24 = linalg.broadcast ins(%cst_9 : tensor<10xf32>) outs(%0 : tensor<2x10x9x11xf32>) dimensions = [0, 2, 3] 
    %collapsed = tensor.collapse_shape %cst_10 [[0, 1], [2], [3]] : tensor<10x1x5x5xf32> into tensor<10x5x5xf32>
    %15 = linalg.depthwise_conv_2d_nchw_chw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%padded, %collapsed : tensor<2x10x13x15xf32>, tensor<10x5x5xf32>) outs(%broadcasted_24 : tensor<2x10x9x11xf32>) -> tensor<2x10x9x11xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%cst_7 : tensor<10xf32>) outs(%2 : tensor<10xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.truncf %cst_13 : f64 to f32
      %42 = arith.addf %in, %41 : f32
      linalg.yield %42 : f32
    } -> tensor<10xf32>
    %17 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%16 : tensor<10xf32>) outs(%2 : tensor<10xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = math.sqrt %in : f32
      linalg.yield %41 : f32
    } -> tensor<10xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%17 : tensor<10xf32>) outs(%2 : tensor<10xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.cmpf one, %in, %cst : f32
      cf.assert %41, "unimplemented: tensor with zero element"
      %42 = arith.divf %cst_0, %in : f32
      linalg.yield %42 : f32
    } -> tensor<10xf32>
    %expanded_25 = tensor.expand_shape %cst_8 [[0, 1, 2]] output_shape [10, 1, 1] : tensor<10xf32> into tensor<10x1x1xf32>
    %expanded_26 = tensor.expand_shape %18 [[0, 1, 2]] output_shape [10, 1, 1] : tensor<10xf32> into tensor<10x1x1xf32>
    %19 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%15, %expanded_25 : tensor<2x10x9x11xf32>, tensor<10x1x1xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.subf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %20 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%19, %expanded_26 : tensor<2x10x9x11xf32>, tensor<10x1x1xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.mulf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %expanded_27 = tensor.expand_shape %cst_6 [[0, 1, 2]] output_shape [10, 1, 1] : tensor<10xf32> into tensor<10x1x1xf32>
    %21 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%20, %expanded_27 : tensor<2x10x9x11xf32>, tensor<10x1x1xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.mulf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %expanded_28 = tensor.expand_shape %cst_5 [[0, 1, 2]] output_shape [10, 1, 1] : tensor<10xf32> into tensor<10x1x1xf32>
    %22 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%21, %expanded_28 : tensor<2x10x9x11xf32>, tensor<10x1x1xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.addf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %23 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%22 : tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.addf %in, %cst_18 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %24 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%23 : tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.cmpf ult, %in, %cst : f32
      %42 = arith.select %41, %cst, %in : f32
      linalg.yield %42 : f32
    } -> tensor<2x10x9x11xf32>
    %25 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%24 : tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.cmpf ugt, %in, %cst_19 : f32
      %42 = arith.select %41, %cst_19, %in : f32
      linalg.yield %42 : f32
    } -> tensor<2x10x9x11xf32>
    %26 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%22, %25 : tensor<2x10x9x11xf32>, tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.mulf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %27 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%26 : tensor<2x10x9x11xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.divf %in, %cst_19 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %28 = tensor.empty() : tensor<2x10x1x1xf32>
    %29 = linalg.fill ins(%cst : f32) outs(%28 : tensor<2x10x1x1xf32>) -> tensor<2x10x1x1xf32>
    %30 = linalg.generic {indexing_maps = [#map1, #map3], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%27 : tensor<2x10x9x11xf32>) outs(%29 : tensor<2x10x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.addf %in, %out : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x1x1xf32>
    %31 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%30 : tensor<2x10x1x1xf32>) outs(%28 : tensor<2x10x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.divf %in, %cst_20 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x1x1xf32>
    %broadcasted_29 = linalg.broadcast ins(%cst_3 : tensor<10xf32>) outs(%28 : tensor<2x10x1x1xf32>) dimensions = [0, 2, 3] 
    %32 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%31, %cst_4 : tensor<2x10x1x1xf32>, tensor<10x10x1x1xf32>) outs(%broadcasted_29 : tensor<2x10x1x1xf32>) -> tensor<2x10x1x1xf32>
    %33 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%32 : tensor<2x10x1x1xf32>) outs(%28 : tensor<2x10x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.addf %in, %cst_18 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x1x1xf32>
    %34 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%33 : tensor<2x10x1x1xf32>) outs(%28 : tensor<2x10x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.cmpf ult, %in, %cst : f32
      %42 = arith.select %41, %cst, %in : f32
      linalg.yield %42 : f32
    } -> tensor<2x10x1x1xf32>
    %35 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%34 : tensor<2x10x1x1xf32>) outs(%28 : tensor<2x10x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.cmpf ugt, %in, %cst_19 : f32
      %42 = arith.select %41, %cst_19, %in : f32
      linalg.yield %42 : f32
    } -> tensor<2x10x1x1xf32>
    %36 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%35 : tensor<2x10x1x1xf32>) outs(%28 : tensor<2x10x1x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %41 = arith.divf %in, %cst_19 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x1x1xf32>
    %37 = linalg.generic {indexing_maps = [#map1, #map3, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%27, %36 : tensor<2x10x9x11xf32>, tensor<2x10x1x1xf32>) outs(%0 : tensor<2x10x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.mulf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x10x9x11xf32>
    %38 = tensor.empty() : tensor<2x3x9x11xf32>
    %broadcasted_30 = linalg.broadcast ins(%cst_1 : tensor<3xf32>) outs(%38 : tensor<2x3x9x11xf32>) dimensions = [0, 2, 3] 
    %39 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%37, %cst_2 : tensor<2x10x9x11xf32>, tensor<3x10x1x1xf32>) outs(%broadcasted_30 : tensor<2x3x9x11xf32>) -> tensor<2x3x9x11xf32>
    %40 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg0, %39 : tensor<2x3x9x11xf32>, tensor<2x3x9x11xf32>) outs(%38 : tensor<2x3x9x11xf32>) {
    ^bb0(%in: f32, %in_31: f32, %out: f32):
      %41 = arith.addf %in, %in_31 : f32
      linalg.yield %41 : f32
    } -> tensor<2x3x9x11xf32>
    return %40 : tensor<2x3x9x11xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_3_torch.float32: "0x040000006CD984BEBCAC943EA29488BD",
      torch_tensor_3_10_1_1_torch.float32: "0x040000005DA801BE11240A3D0DECF93D53C571BD6E9BFFBDD1170E3ECF6C9DBE0447623E449216BD4E52613E49AE743E9C5E0A3D4FDDCC3D332737BE8802683E54873D3EF56E4BBDE26EFC3DB91A91BCC4FE7C3E384C053EF5136C3EE92B93BE7CC09D3EE94BF13D216F1D3ED84F903DD0AD543E9C6C983E62B0DCBC",
      torch_tensor_10_torch.float32_10: "0x04000000F9CB82BD02D2683E298F9BBE5FBBA53DAB1273BB3AEFCB3C53C05E3E8630BB3B7A5982BE0CE53CBE",
      torch_tensor_10_10_1_1_torch.float32: "0x04000000304FA0BE7D46D6BD74EE74BE187203BE8986763E74372D3E4B01C9BC8B4D0A3EF868C13D9FD7303E1D1C82BE3F30C83DB05799BEA3F654BEF857F1BD0065FCBC3FCB98BE47F1003C53CC4E3D178300BEF40FD23DC27A8D3E3A405DBD48752CBE5A6C8FBEC6736CBE691933BEC6636FBE229EFEBDD162323EBEA8CA3DA0EE913E1EC0A03EB437E9BD43A0FDBD4640313DC9EC80BE5E21303EA91E69BD1E9287BEDF7974BED7215FBEF400B23D8D3A783EC545803E5254B2BD57173CBEADB80FBEB2345DBE65F9A6BDFC3992BE5A142D3E3B6398BE976E49BE5750593EE03772BE98D39A3DF98B723E76989F3E22D9233E95CDADBD680A393E5BFD2ABC15B1C7BD5FFD863A3245913D3920593E47ED073EA09E1A3EDFC4413DCA6282BC47F8073E45C59B3DC4ED9ABEB369513DFBCD0FBE37B82BBEBB75FA3D136F843D5E585B3D119D19BEA6A0153EB0F0973E9E751E3DF018053E060C8EBEFE81403EFFFAE03D84E3113E2909073E0258AABD4E7F9BBCE59B9C3EDEF26C3EC31B68BE4E76803EF522A13EB1572A3DECA27CBE63137B3D",
      torch_tensor_10_torch.float32_9: "0x0400000000000000000000000000000000000000000000000000000000000000000000000000000000000000",
      torch_tensor_10_torch.float32_8: "0x040000000000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F",
      torch_tensor_10_torch.float32_7: "0x04000000D865DD3FD16FFF3FC719C63F0BF8AC3FDF5DE03F30F34E3F97E3B13F2F242B3F6EED3A3FE2D05C3F",
      torch_tensor_10_torch.float32_6: "0x0400000001ED73BF4452BE3E3143D13E06F1B53F87FB183E7CBD2BBF9D535BBE062BDDBE793735BF14FAD9BD",
      torch_tensor_10_torch.float32_5: "0x04000000E0031F3D57A01E3E078A3ABD5ADCE3BCADA34E3DA09473BD1D9F8BBD5FE748BE12491A3E9759393E",
      torch_tensor_10_1_5_5_torch.float32: "0x0400000058BF163EF7FBDC3D0338F13DF3D5B5BD8F181C3E9ABFECBCD33E54BDBD8ADC3D00A0073E2F3213BEC3F9423EE75CA5BC932F5A3D47ED4BBE4D65B63CBAB7CABDCF3B00BECA04ABBD003874BAED5F69BD953103BE37A2123E1AB6733D93983EBE73D72B3D5A3C493DCDD0F03B3AEC463D8D2C89BCB322B33DCF2C10BE5DA5AEBDBD6A193E8AC3FDBD70F6C83DEB7E3D3E75453BBE9A72B3BD63C52E3E672346BCA0B8213D272DE93CBACBA83DA7C4A8BD67B3D43C80810B3E40388ABC20E53BBE97948D3D5A2151BD4DD32CBDF09ED53D53910F3DD3C9F7BDAD04BDBD730DF9BC53654ABDA76C2DBD8FFB0BBECD5C143E706DD43D73AA213D007C393DF3CDBF3CCD22193E935E393DB394F93C6029E1BD9AA3883D97993FBEE02E813DBA8431BE9A85A9BD603ED83D73F6F3BDA713233EF74FE2BD15FC413EC07C7C3D7A80B1BD70CEF93D905E35BE2ABD01BE2A4F00BECDADD73C1AF6A03C632630BEBB9F453ECD6C48B99DB9DABD678A9C3B7AD2AFBDC002623D6D47943D0D6068BD00083F3C1DB7F33D553505BEFAAB36BD4DB4F1BC927F07BE7371853C9ADCF03B3F6C25BE530C283D8879433E1ADDD93DC02EDEBD93773B3E3FC70CBE6742D0BDF7ABB43D48ED223E1370433E3D51303E638BE1BD6D743B3DC89800BE9AB9903B85AD293E03AFC93D621B3DBED747B0BD55CC2CBE6AF3C03D9AFCCFBCA8B615BE9DE282BD876A863DB3AE973C532A403E67042EBBADD7803D672878BDCD81C33CCDC5EA3B5BEB2F3E70A0AB3D836DE9BD00FA35BECDDA42BEE7BF94BDC0C9D33C3DAB403EF3FAA0BC5A26A03D4A2BD03D7BE01CBEEB6929BE3A349B3D1AEBBE3D63B9BEBD1360003D9D8548BE6736253BFACD483D6722F83A130802BDD77CAA3DB32B61BDAB73183E786630BECA15EABD4AF92ABEBD3839BE45D4173ED3BA4ABD3BE020BEF3E8293D03161BBE8063293C6DB7C23DAD392DBDC790D23DED22283DFB5624BEBA3B213DC705043E20E83DBD0DD89A3C7304D13CB3E38C3C3AF3543D701644BE88621B3E1DA5B23DB353CA3CCD0F153D252A25BE13E669BDB3870EBC40BB423D93B0E0BD67D7AD3CA03C7EBDDA11153EDACA2FBE4044AB3C3BC00A3E83101FBECDD5BBBBED45BD3DB048A53D1AADC03C3393A53DF3C30EBE2D932A3E9A2A923B5F62043E2D39353D8D44B6BC7072AF3DB06A423EA7044A3EBF632CBE67BC463C9B1F13BE1DA7EE3D5806133E60CF0FBE80623DBC9BB70D3E856F073E9FFB19BE4882093EE00711BD3D2D2EBE132F233D30D1BE3D4DA5F53D8B3F0BBE455514BE739A09BE1720E83DC8FD32BE9A0DDDBA13BB70BD50D5B23DB3E0203D87D6CEBD40160F3D88783C3E47E0063D90F9CABD006ADB3B2FDA3BBE1D6603BE2D2A18BD303EFFBD7F6D2D3E",
      torch_tensor_10_torch.float32_4: "0x0400000000000000000000000000000000000000000000000000000000000000000000000000000000000000",
      torch_tensor_10_torch.float32_3: "0x040000000000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F",
      torch_tensor_10_torch.float32_2: "0x040000006CDEC23F9DB7EF3F413E8C3F82D6E73FC286903F7D28AA3FFCECF63F26E30D3FF420473F36B2873F",
      torch_tensor_10_torch.float32_1: "0x040000005C3FC53F503C96BE49710BC0B684113FA1D18ABF2D05B3BF7A83CE3EE588563F442138BF0B83CEBE",
      torch_tensor_10_3_1_1_torch.float32: "0x04000000D8A868BEE4C505BDB929D6BEB2A8CE3D1F8D283EB181B5BD5AE7E03EE1E8EDBE8DA49EBDA614A4BE5CC7013F5B61FA3EBC62113FECFB073FBE266A3E0759E2BE2F83C8BEDDB90D3E32F503BF3F24BB3EEA82803E050F0D3E2A0101BF3B09D73E62487ABDB91778BE61569A3E5ED7473D0C7F83BEAB5F0A3E",
      torch_tensor_10_torch.float32: "0x040000001C20C5BE735E093F3A8C013FB053883EE2619C3E5DEC12BF7B52A4BE85390EBFF9119ABEB913F5BE"
    }
  }
#-}
