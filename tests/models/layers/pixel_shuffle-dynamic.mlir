#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
module {
  func.func @main(%arg0: tensor<?x8x?x?xf32>) -> tensor<?x2x?x?xf32> {
    %c2_i64 = arith.constant 2 : i64
    %c0_i64 = arith.constant 0 : i64
    %c1_i64 = arith.constant 1 : i64
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c8_i64 = arith.constant 8 : i64
    %dim = tensor.dim %arg0, %c0 : tensor<?x8x?x?xf32>
    %0 = arith.index_cast %dim : index to i64
    %dim_0 = tensor.dim %arg0, %c2 : tensor<?x8x?x?xf32>
    %1 = arith.index_cast %dim_0 : index to i64
    %dim_1 = tensor.dim %arg0, %c3 : tensor<?x8x?x?xf32>
    %2 = arith.index_cast %dim_1 : index to i64
    %3 = arith.muli %1, %c2_i64 : i64
    %4 = arith.muli %2, %c2_i64 : i64
    %5 = arith.cmpi slt, %0, %c0_i64 : i64
    %6 = arith.select %5, %c1_i64, %0 : i64
    %7 = arith.extui %5 : i1 to i64
    %8 = arith.muli %6, %c8_i64 : i64
    %9 = arith.muli %8, %1 : i64
    %10 = arith.addi %7, %c1_i64 : i64
    %11 = arith.cmpi slt, %1, %c0_i64 : i64
    %12 = arith.select %11, %8, %9 : i64
    %13 = arith.select %11, %10, %7 : i64
    %14 = arith.muli %12, %2 : i64
    %15 = arith.addi %13, %c1_i64 : i64
    %16 = arith.cmpi slt, %2, %c0_i64 : i64
    %17 = arith.select %16, %12, %14 : i64
    %18 = arith.select %16, %15, %13 : i64
    %19 = arith.cmpi sle, %18, %c1_i64 : i64
    cf.assert %19, "must have at most one inferred (negative) dimension"
    %20 = arith.muli %0, %c8_i64 : i64
    %21 = arith.muli %20, %1 : i64
    %22 = arith.muli %21, %2 : i64
    %23 = arith.divsi %22, %17 : i64
    %24 = arith.select %5, %23, %0 : i64
    %25 = arith.select %11, %23, %1 : i64
    %26 = arith.select %16, %23, %2 : i64
    %from_elements = tensor.from_elements %24, %c2_i64, %c2_i64, %c2_i64, %25, %26 : tensor<6xi64>
    %reshape = tensor.reshape %arg0(%from_elements) : (tensor<?x8x?x?xf32>, tensor<6xi64>) -> tensor<?x2x2x2x?x?xf32>
    %27 = arith.index_cast %24 : i64 to index
    %28 = arith.index_cast %25 : i64 to index
    %29 = arith.index_cast %26 : i64 to index
    %30 = tensor.empty(%27, %28, %29) : tensor<?x2x?x2x?x2xf32>
    %transposed = linalg.transpose ins(%reshape : tensor<?x2x2x2x?x?xf32>) outs(%30 : tensor<?x2x?x2x?x2xf32>) permutation = [0, 1, 4, 2, 5, 3] 
    %31 = arith.muli %6, %c2_i64 : i64
    %32 = arith.muli %31, %3 : i64
    %33 = arith.cmpi slt, %3, %c0_i64 : i64
    %34 = arith.select %33, %31, %32 : i64
    %35 = arith.select %33, %10, %7 : i64
    %36 = arith.muli %34, %4 : i64
    %37 = arith.addi %35, %c1_i64 : i64
    %38 = arith.cmpi slt, %4, %c0_i64 : i64
    %39 = arith.select %38, %34, %36 : i64
    %40 = arith.select %38, %37, %35 : i64
    %41 = arith.cmpi sle, %40, %c1_i64 : i64
    cf.assert %41, "must have at most one inferred (negative) dimension"
    %42 = arith.muli %24, %c2_i64 : i64
    %43 = arith.muli %42, %25 : i64
    %44 = arith.muli %43, %c2_i64 : i64
    %45 = arith.muli %44, %26 : i64
    %46 = arith.muli %45, %c2_i64 : i64
    %47 = arith.divsi %46, %39 : i64
    %48 = arith.select %5, %47, %0 : i64
    %49 = arith.select %33, %47, %3 : i64
    %50 = arith.select %38, %47, %4 : i64
    %from_elements_2 = tensor.from_elements %48, %c2_i64, %49, %50 : tensor<4xi64>
    %reshape_3 = tensor.reshape %transposed(%from_elements_2) : (tensor<?x2x?x2x?x2xf32>, tensor<4xi64>) -> tensor<?x2x?x?xf32>
    %51 = arith.index_cast %48 : i64 to index
    %52 = arith.index_cast %49 : i64 to index
    %53 = arith.index_cast %50 : i64 to index
    %54 = tensor.empty(%51, %52, %53) : tensor<?x2x?x?xf32>
    %55 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%reshape_3 : tensor<?x2x?x?xf32>) outs(%54 : tensor<?x2x?x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %56 = math.tanh %in : f32
      linalg.yield %56 : f32
    } -> tensor<?x2x?x?xf32>
    return %55 : tensor<?x2x?x?xf32>
  }
}
