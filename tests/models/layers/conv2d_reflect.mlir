#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0) -> ()>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, 0, 0, 0)>
#map3 = affine_map<(d0, d1, d2, d3) -> (d1, 0, 0)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d2, 0)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d3)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
module {
  func.func @main(%arg0: tensor<2x2x9x11xf32>) -> tensor<2x3x11x13xf32> {
    %c13_i64 = arith.constant 13 : i64
    %c-2_i64 = arith.constant -2 : i64
    %c11_i64 = arith.constant 11 : i64
    %c0_i64 = arith.constant 0 : i64
    %c9_i64 = arith.constant 9 : i64
    %cst = arith.constant dense_resource<torch_tensor_3_torch.float32> : tensor<3xf32>
    %cst_0 = arith.constant dense_resource<torch_tensor_3_2_3_3_torch.float32> : tensor<3x2x3x3xf32>
    %c2_i64 = arith.constant 2 : i64
    %cst_1 = arith.constant dense<10> : tensor<i64>
    %cst_2 = arith.constant dense<8> : tensor<i64>
    %0 = tensor.empty() : tensor<13xi64>
    %1 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%0 : tensor<13xi64>) {
    ^bb0(%out: i64):
      %23 = linalg.index 0 : index
      %24 = arith.index_cast %23 : index to i64
      %25 = arith.addi %24, %c-2_i64 : i64
      linalg.yield %25 : i64
    } -> tensor<13xi64>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%1 : tensor<13xi64>) outs(%0 : tensor<13xi64>) {
    ^bb0(%in: i64, %out: i64):
      %23 = math.absi %in : i64
      linalg.yield %23 : i64
    } -> tensor<13xi64>
    %3 = linalg.generic {indexing_maps = [#map1, #map, #map], iterator_types = ["parallel"]} ins(%cst_2, %2 : tensor<i64>, tensor<13xi64>) outs(%0 : tensor<13xi64>) {
    ^bb0(%in: i64, %in_6: i64, %out: i64):
      %23 = arith.subi %in, %in_6 : i64
      linalg.yield %23 : i64
    } -> tensor<13xi64>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%3 : tensor<13xi64>) outs(%0 : tensor<13xi64>) {
    ^bb0(%in: i64, %out: i64):
      %23 = math.absi %in : i64
      linalg.yield %23 : i64
    } -> tensor<13xi64>
    %5 = linalg.generic {indexing_maps = [#map1, #map, #map], iterator_types = ["parallel"]} ins(%cst_2, %4 : tensor<i64>, tensor<13xi64>) outs(%0 : tensor<13xi64>) {
    ^bb0(%in: i64, %in_6: i64, %out: i64):
      %23 = arith.subi %in, %in_6 : i64
      linalg.yield %23 : i64
    } -> tensor<13xi64>
    %6 = tensor.empty() : tensor<11xi64>
    %7 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%6 : tensor<11xi64>) {
    ^bb0(%out: i64):
      %23 = linalg.index 0 : index
      %24 = arith.index_cast %23 : index to i64
      linalg.yield %24 : i64
    } -> tensor<11xi64>
    %expanded = tensor.expand_shape %5 [[0, 1]] output_shape [13, 1] : tensor<13xi64> into tensor<13x1xi64>
    %8 = tensor.empty() : tensor<2xi64>
    %9 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%8 : tensor<2xi64>) {
    ^bb0(%out: i64):
      %23 = linalg.index 0 : index
      %24 = arith.index_cast %23 : index to i64
      linalg.yield %24 : i64
    } -> tensor<2xi64>
    %expanded_3 = tensor.expand_shape %9 [[0, 1, 2]] output_shape [2, 1, 1] : tensor<2xi64> into tensor<2x1x1xi64>
    %expanded_4 = tensor.expand_shape %9 [[0, 1, 2, 3]] output_shape [2, 1, 1, 1] : tensor<2xi64> into tensor<2x1x1x1xi64>
    %10 = tensor.empty() : tensor<2x2x13x11xf32>
    %11 = linalg.generic {indexing_maps = [#map2, #map3, #map4, #map5, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_4, %expanded_3, %expanded, %7 : tensor<2x1x1x1xi64>, tensor<2x1x1xi64>, tensor<13x1xi64>, tensor<11xi64>) outs(%10 : tensor<2x2x13x11xf32>) {
    ^bb0(%in: i64, %in_6: i64, %in_7: i64, %in_8: i64, %out: f32):
      %23 = arith.cmpi slt, %in, %c0_i64 : i64
      %24 = arith.addi %in, %c2_i64 : i64
      %25 = arith.select %23, %24, %in : i64
      %26 = arith.index_cast %25 : i64 to index
      %27 = arith.cmpi slt, %in_6, %c0_i64 : i64
      %28 = arith.addi %in_6, %c2_i64 : i64
      %29 = arith.select %27, %28, %in_6 : i64
      %30 = arith.index_cast %29 : i64 to index
      %31 = arith.cmpi slt, %in_7, %c0_i64 : i64
      %32 = arith.addi %in_7, %c9_i64 : i64
      %33 = arith.select %31, %32, %in_7 : i64
      %34 = arith.index_cast %33 : i64 to index
      %35 = arith.cmpi slt, %in_8, %c0_i64 : i64
      %36 = arith.addi %in_8, %c11_i64 : i64
      %37 = arith.select %35, %36, %in_8 : i64
      %38 = arith.index_cast %37 : i64 to index
      %extracted = tensor.extract %arg0[%26, %30, %34, %38] : tensor<2x2x9x11xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x2x13x11xf32>
    %12 = tensor.empty() : tensor<15xi64>
    %13 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%12 : tensor<15xi64>) {
    ^bb0(%out: i64):
      %23 = linalg.index 0 : index
      %24 = arith.index_cast %23 : index to i64
      %25 = arith.addi %24, %c-2_i64 : i64
      linalg.yield %25 : i64
    } -> tensor<15xi64>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%13 : tensor<15xi64>) outs(%12 : tensor<15xi64>) {
    ^bb0(%in: i64, %out: i64):
      %23 = math.absi %in : i64
      linalg.yield %23 : i64
    } -> tensor<15xi64>
    %15 = linalg.generic {indexing_maps = [#map1, #map, #map], iterator_types = ["parallel"]} ins(%cst_1, %14 : tensor<i64>, tensor<15xi64>) outs(%12 : tensor<15xi64>) {
    ^bb0(%in: i64, %in_6: i64, %out: i64):
      %23 = arith.subi %in, %in_6 : i64
      linalg.yield %23 : i64
    } -> tensor<15xi64>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%15 : tensor<15xi64>) outs(%12 : tensor<15xi64>) {
    ^bb0(%in: i64, %out: i64):
      %23 = math.absi %in : i64
      linalg.yield %23 : i64
    } -> tensor<15xi64>
    %17 = linalg.generic {indexing_maps = [#map1, #map, #map], iterator_types = ["parallel"]} ins(%cst_1, %16 : tensor<i64>, tensor<15xi64>) outs(%12 : tensor<15xi64>) {
    ^bb0(%in: i64, %in_6: i64, %out: i64):
      %23 = arith.subi %in, %in_6 : i64
      linalg.yield %23 : i64
    } -> tensor<15xi64>
    %18 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%0 : tensor<13xi64>) {
    ^bb0(%out: i64):
      %23 = linalg.index 0 : index
      %24 = arith.index_cast %23 : index to i64
      linalg.yield %24 : i64
    } -> tensor<13xi64>
    %expanded_5 = tensor.expand_shape %18 [[0, 1]] output_shape [13, 1] : tensor<13xi64> into tensor<13x1xi64>
    %19 = tensor.empty() : tensor<2x2x13x15xf32>
    %20 = linalg.generic {indexing_maps = [#map2, #map3, #map4, #map5, #map6], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_4, %expanded_3, %expanded_5, %17 : tensor<2x1x1x1xi64>, tensor<2x1x1xi64>, tensor<13x1xi64>, tensor<15xi64>) outs(%19 : tensor<2x2x13x15xf32>) {
    ^bb0(%in: i64, %in_6: i64, %in_7: i64, %in_8: i64, %out: f32):
      %23 = arith.cmpi slt, %in, %c0_i64 : i64
      %24 = arith.addi %in, %c2_i64 : i64
      %25 = arith.select %23, %24, %in : i64
      %26 = arith.index_cast %25 : i64 to index
      %27 = arith.cmpi slt, %in_6, %c0_i64 : i64
      %28 = arith.addi %in_6, %c2_i64 : i64
      %29 = arith.select %27, %28, %in_6 : i64
      %30 = arith.index_cast %29 : i64 to index
      %31 = arith.cmpi slt, %in_7, %c0_i64 : i64
      %32 = arith.addi %in_7, %c13_i64 : i64
      %33 = arith.select %31, %32, %in_7 : i64
      %34 = arith.index_cast %33 : i64 to index
      %35 = arith.cmpi slt, %in_8, %c0_i64 : i64
      %36 = arith.addi %in_8, %c11_i64 : i64
      %37 = arith.select %35, %36, %in_8 : i64
      %38 = arith.index_cast %37 : i64 to index
      %extracted = tensor.extract %11[%26, %30, %34, %38] : tensor<2x2x13x11xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x2x13x15xf32>
    %21 = tensor.empty() : tensor<2x3x11x13xf32>
    %broadcasted = linalg.broadcast ins(%cst : tensor<3xf32>) outs(%21 : tensor<2x3x11x13xf32>) dimensions = [0, 2, 3] 
    %22 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%20, %cst_0 : tensor<2x2x13x15xf32>, tensor<3x2x3x3xf32>) outs(%broadcasted : tensor<2x3x11x13xf32>) -> tensor<2x3x11x13xf32>
    return %22 : tensor<2x3x11x13xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_3_torch.float32: "0x0400000067FE4D3E13BF433EA3D132BE",
      torch_tensor_3_2_3_3_torch.float32: "0x04000000F1F9623EA9A904BD82663B3E08A894BDF348423E587969BE6A240BBD529329BD16719C3D3462BD3DD251393E25D60FBD4C2319BC1249253E4F9C82BD6295533E28B320BE81F0D0BC016B4FBCC764D73DEF02253E7B0619BD1BF647BEE12EEF3D7765903D57E8C13DFAE214BE71561B3EC09A643E648BA73CEC7061BE816E293EBEF432BE4AED5D3D8B4B0C3D05EEE1BD9114A83D25E157BE27E35B3D850219BEDACAD0BCB05DF83CE39F4D3E8D50E6BD949F1A3E4349F5BC9D41E5BDE92C52BE91735DBEC1B66B3E88C770BDBEE3403CF1DE823D400F243E"
    }
  }
#-}
