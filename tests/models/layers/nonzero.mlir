#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0) -> (d0, 0)>
#map2 = affine_map<(d0) -> ()>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (0, d1)>
#map5 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @main(%arg0: tensor<11xf32>) -> tensor<?x1xi64> {
    %c0 = arith.constant 0 : index
    %c-1 = arith.constant -1 : index
    %cst = arith.constant 0.000000e+00 : f32
    %c11_i64 = arith.constant 11 : i64
    %c11 = arith.constant 11 : index
    %c0_i64 = arith.constant 0 : i64
    %c1_i64 = arith.constant 1 : i64
    %cst_0 = arith.constant dense<11> : tensor<1xi64>
    %cst_1 = arith.constant dense<1> : tensor<1x1xi64>
    %cst_2 = arith.constant dense<0> : tensor<11xi64>
    %0 = tensor.empty() : tensor<11xi1>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg0 : tensor<11xf32>) outs(%0 : tensor<11xi1>) {
    ^bb0(%in: f32, %out: i1):
      %30 = arith.cmpf ogt, %in, %cst : f32
      linalg.yield %30 : i1
    } -> tensor<11xi1>
    %2 = tensor.empty() : tensor<11xi64>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%1 : tensor<11xi1>) outs(%2 : tensor<11xi64>) {
    ^bb0(%in: i1, %out: i64):
      %30 = arith.extui %in : i1 to i64
      linalg.yield %30 : i64
    } -> tensor<11xi64>
    %4 = linalg.fill ins(%c0_i64 : i64) outs(%2 : tensor<11xi64>) -> tensor<11xi64>
    %5 = tensor.empty() : tensor<i64>
    %6 = linalg.fill ins(%c0_i64 : i64) outs(%5 : tensor<i64>) -> tensor<i64>
    %7:2 = tm_tensor.scan dimension(0) inclusive(true) ins(%3 : tensor<11xi64>) outs(%4, %6 : tensor<11xi64>, tensor<i64>) {
    ^bb0(%arg1: i64, %arg2: i64):
      %30 = arith.addi %arg1, %arg2 : i64
      tm_tensor.yield %30 : i64
    } -> tensor<11xi64>, tensor<i64>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%7#0 : tensor<11xi64>) outs(%2 : tensor<11xi64>) {
    ^bb0(%in: i64, %out: i64):
      %30 = arith.subi %in, %c1_i64 : i64
      linalg.yield %30 : i64
    } -> tensor<11xi64>
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%8 : tensor<11xi64>) outs(%2 : tensor<11xi64>) {
    ^bb0(%in: i64, %out: i64):
      %30 = arith.maxsi %in, %c0_i64 : i64
      linalg.yield %30 : i64
    } -> tensor<11xi64>
    %10 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%2 : tensor<11xi64>) {
    ^bb0(%out: i64):
      %30 = linalg.index 0 : index
      %31 = arith.index_cast %30 : index to i64
      linalg.yield %31 : i64
    } -> tensor<11xi64>
    %11 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%10, %3 : tensor<11xi64>, tensor<11xi64>) outs(%2 : tensor<11xi64>) {
    ^bb0(%in: i64, %in_3: i64, %out: i64):
      %30 = arith.muli %in, %in_3 : i64
      linalg.yield %30 : i64
    } -> tensor<11xi64>
    %12 = tensor.empty() : tensor<11x1xi64>
    %13 = linalg.fill ins(%c0_i64 : i64) outs(%12 : tensor<11x1xi64>) -> tensor<11x1xi64>
    %14:2 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel"]} outs(%13, %4 : tensor<11x1xi64>, tensor<11xi64>) {
    ^bb0(%out: i64, %out_3: i64):
      %30 = linalg.index 0 : index
      %31 = arith.remsi %30, %c11 : index
      %extracted_4 = tensor.extract %9[%31] : tensor<11xi64>
      %extracted_5 = tensor.extract %11[%31] : tensor<11xi64>
      linalg.yield %extracted_4, %extracted_5 : i64, i64
    } -> (tensor<11x1xi64>, tensor<11xi64>)
    %15 = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false) ins(%14#1, %14#0 : tensor<11xi64>, tensor<11x1xi64>) outs(%cst_2 : tensor<11xi64>) {
    ^bb0(%arg1: i64, %arg2: i64):
      %30 = arith.addi %arg2, %arg1 : i64
      tm_tensor.yield %30 : i64
    } -> tensor<11xi64>
    %16 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["reduction"]} ins(%3 : tensor<11xi64>) outs(%6 : tensor<i64>) {
    ^bb0(%in: i64, %out: i64):
      %30 = arith.addi %in, %out : i64
      linalg.yield %30 : i64
    } -> tensor<i64>
    %extracted = tensor.extract %16[] : tensor<i64>
    %17 = arith.index_cast %extracted : i64 to index
    %18 = arith.cmpi slt, %17, %c0 : index
    %19 = arith.addi %17, %c11 : index
    %20 = arith.select %18, %19, %17 : index
    %21 = arith.cmpi slt, %20, %c0 : index
    %22 = arith.select %21, %c-1, %20 : index
    %23 = arith.minsi %22, %c11 : index
    %24 = arith.maxsi %23, %c0 : index
    %extracted_slice = tensor.extract_slice %15[0] [%24] [1] : tensor<11xi64> to tensor<?xi64>
    %expanded = tensor.expand_shape %extracted_slice [[0, 1]] output_shape [%24, 1] : tensor<?xi64> into tensor<?x1xi64>
    %25 = tensor.empty(%24) : tensor<?x1xi64>
    %26 = linalg.generic {indexing_maps = [#map3, #map4, #map3], iterator_types = ["parallel", "parallel"]} ins(%expanded, %cst_1 : tensor<?x1xi64>, tensor<1x1xi64>) outs(%25 : tensor<?x1xi64>) {
    ^bb0(%in: i64, %in_3: i64, %out: i64):
      %30 = arith.sitofp %in : i64 to f64
      %31 = arith.sitofp %in_3 : i64 to f64
      %32 = arith.divf %30, %31 : f64
      %33 = math.floor %32 : f64
      %34 = arith.fptosi %33 : f64 to i64
      linalg.yield %34 : i64
    } -> tensor<?x1xi64>
    %27 = linalg.generic {indexing_maps = [#map3, #map5, #map3], iterator_types = ["parallel", "parallel"]} ins(%26, %cst_0 : tensor<?x1xi64>, tensor<1xi64>) outs(%25 : tensor<?x1xi64>) {
    ^bb0(%in: i64, %in_3: i64, %out: i64):
      %30 = arith.remsi %in, %in_3 : i64
      %31 = arith.cmpi ne, %30, %c0_i64 : i64
      %32 = arith.cmpi slt, %in_3, %c0_i64 : i64
      %33 = arith.cmpi slt, %30, %c0_i64 : i64
      %34 = arith.xori %32, %33 : i1
      %35 = arith.andi %31, %34 : i1
      %36 = arith.addi %30, %in_3 : i64
      %37 = arith.select %35, %36, %30 : i64
      linalg.yield %37 : i64
    } -> tensor<?x1xi64>
    %28 = arith.index_cast %24 : index to i64
    %29 = arith.cmpi sle, %28, %c11_i64 : i64
    cf.assert %29, "Runtime assertion failed for expression u0 <= 11 on node 'le_1'"
    return %27 : tensor<?x1xi64>
  }
}
