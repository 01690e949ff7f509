#map = affine_map<()[s0, s1] -> (s0 + s1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
module {
  func.func @main(%arg0: tensor<?x?x?xf32>) -> (tensor<?x?x?xf32>, tensor<?x?x?xf32>) {
    %c0_i64 = arith.constant 0 : i64
    %c-2_i64 = arith.constant -2 : i64
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c-1 = arith.constant -1 : index
    %c2 = arith.constant 2 : index
    %cst = arith.constant 0.000000e+00 : f32
    %c-2 = arith.constant -2 : index
    %c3_i64 = arith.constant 3 : i64
    %c3 = arith.constant 3 : index
    %dim = tensor.dim %arg0, %c1 : tensor<?x?x?xf32>
    %0 = arith.index_cast %dim : index to i64
    %1 = arith.addi %0, %c-2_i64 : i64
    %2 = arith.maxsi %1, %c0_i64 : i64
    %3 = arith.minsi %2, %0 : i64
    %4 = arith.index_cast %3 : i64 to index
    %dim_0 = tensor.dim %arg0, %c0 : tensor<?x?x?xf32>
    %dim_1 = tensor.dim %arg0, %c2 : tensor<?x?x?xf32>
    %5 = arith.subi %dim, %4 : index
    %6 = arith.maxsi %5, %c0 : index
    %extracted_slice = tensor.extract_slice %arg0[0, %4, 0] [%dim_0, %6, %dim_1] [1, 1, 1] : tensor<?x?x?xf32> to tensor<?x?x?xf32>
    %7 = arith.minsi %0, %c0_i64 : i64
    %8 = arith.index_cast %7 : i64 to index
    %9 = arith.addi %dim, %c-2 : index
    %10 = arith.cmpi slt, %9, %c0 : index
    %11 = arith.select %10, %c-1, %9 : index
    %12 = arith.minsi %11, %dim : index
    %13 = arith.subi %12, %8 : index
    %14 = arith.maxsi %13, %c0 : index
    %extracted_slice_2 = tensor.extract_slice %arg0[0, %8, 0] [%dim_0, %14, %dim_1] [1, 1, 1] : tensor<?x?x?xf32> to tensor<?x?x?xf32>
    %concat = tensor.concat dim(1) %extracted_slice, %extracted_slice_2 : (tensor<?x?x?xf32>, tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
    %15 = arith.index_cast %dim_1 : index to i64
    %16 = arith.minsi %15, %c3_i64 : i64
    %17 = arith.index_cast %16 : i64 to index
    %18 = affine.apply #map()[%6, %14]
    %19 = arith.subi %dim_1, %17 : index
    %20 = arith.maxsi %19, %c0 : index
    %extracted_slice_3 = tensor.extract_slice %concat[0, 0, %17] [%dim_0, %18, %20] [1, 1, 1] : tensor<?x?x?xf32> to tensor<?x?x?xf32>
    %21 = arith.minsi %15, %c0_i64 : i64
    %22 = arith.index_cast %21 : i64 to index
    %23 = arith.minsi %dim_1, %c3 : index
    %24 = arith.subi %23, %22 : index
    %25 = arith.maxsi %24, %c0 : index
    %extracted_slice_4 = tensor.extract_slice %concat[0, 0, %22] [%dim_0, %18, %25] [1, 1, 1] : tensor<?x?x?xf32> to tensor<?x?x?xf32>
    %concat_5 = tensor.concat dim(2) %extracted_slice_3, %extracted_slice_4 : (tensor<?x?x?xf32>, tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
    %26 = arith.subi %dim_0, %c1 : index
    %27 = arith.subi %dim_1, %c1 : index
    %28 = tensor.empty(%dim_0, %dim, %dim_1) : tensor<?x?x?xf32>
    %29 = linalg.fill ins(%cst : f32) outs(%28 : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
    %30 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<?x?x?xf32>) outs(%29 : tensor<?x?x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %31 = linalg.index 0 : index
      %32 = linalg.index 1 : index
      %33 = linalg.index 2 : index
      %34 = arith.subi %26, %31 : index
      %35 = arith.subi %27, %33 : index
      %extracted = tensor.extract %arg0[%34, %32, %35] : tensor<?x?x?xf32>
      linalg.yield %extracted : f32
    } -> tensor<?x?x?xf32>
    return %concat_5, %30 : tensor<?x?x?xf32>, tensor<?x?x?xf32>
  }
}
