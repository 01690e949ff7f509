#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> ()>
module {
  func.func @main(%arg0: tensor<2x5x9x11xf32>) -> tensor<2x5x5x6xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant dense<6.000000e+00> : tensor<f32>
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_2 = arith.constant dense_resource<torch_tensor_5_1_3_3_torch.float32> : tensor<5x1x3x3xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_5_torch.float32> : tensor<5xf32>
    %padded = tensor.pad %arg0 low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%arg1: index, %arg2: index, %arg3: index, %arg4: index):
      tensor.yield %cst : f32
    } : tensor<2x5x9x11xf32> to tensor<2x5x11x13xf32>
    %0 = tensor.empty() : tensor<2x5x5x6xf32>
    %broadcasted = linalg.broadcast ins(%cst_3 : tensor<5xf32>) outs(%0 : tensor<2x5x5x6xf32>) dimensions = [0, 2, 3] 
    %collapsed = tensor.collapse_shape %cst_2 [[0, 1], [2], [3]] : tensor<5x1x3x3xf32> into tensor<5x3x3xf32>
    %1 = linalg.depthwise_conv_2d_nchw_chw {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>} ins(%padded, %collapsed : tensor<2x5x11x13xf32>, tensor<5x3x3xf32>) outs(%broadcasted : tensor<2x5x5x6xf32>) -> tensor<2x5x5x6xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%1, %cst_1 : tensor<2x5x5x6xf32>, tensor<f32>) outs(%0 : tensor<2x5x5x6xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %4 = arith.cmpf ogt, %in, %in_4 : f32
      %5 = arith.select %4, %in, %in_4 : f32
      linalg.yield %5 : f32
    } -> tensor<2x5x5x6xf32>
    %3 = linalg.generic {indexing_maps = [#map1, #map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%cst_0, %2 : tensor<f32>, tensor<2x5x5x6xf32>) outs(%0 : tensor<2x5x5x6xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %4 = arith.cmpf olt, %in, %in_4 : f32
      %5 = arith.select %4, %in, %in_4 : f32
      linalg.yield %5 : f32
    } -> tensor<2x5x5x6xf32>
    return %3 : tensor<2x5x5x6xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_5_1_3_3_torch.float32: "0x0400000036C2CF3D7BA6A4BD4046EF3D884277BEBEB648BEF0412DBE33D89C3EDBB1B7BD56956EBADE5F25BEF65FAA3E5FAFA63EEBB680BEB65A8ABE385D81BE56B5D2BAB003AEBD136B5FBE80DAF4BD10FA803DF05732BE5B44973DDB8B9CBDCB6525BEB6933B3D03558C3EB6C466BE00987D3CD6BEFBBDEE79A73E1AECA1BE8C9CA3BE202CA83E4BF557BE16E2823D56ACEBBCFBCE8FBDDB7898BDA6E5583E8084823CDF29A6BE768249BEA6B8E8BDB8C32B3E68E35CBE",
      torch_tensor_5_torch.float32: "0x04000000CAECA03EC60C98BD762975BD2CBA853E888E2B3E"
    }
  }
#-}
