#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
module {
  func.func @main(%arg0: tensor<?x3x?x?xf32>) -> tensor<?x3x?x?xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c1_i64 = arith.constant 1 : i64
    %c2_i64 = arith.constant 2 : i64
    %c2 = arith.constant 2 : index
    %c0_i64 = arith.constant 0 : i64
    %c-1_i64 = arith.constant -1 : i64
    %padded = tensor.pad %arg0 low[0, 0, 1, 1] high[0, 0, 3, 3] {
    ^bb0(%arg1: index, %arg2: index, %arg3: index, %arg4: index):
      tensor.yield %cst : f32
    } : tensor<?x3x?x?xf32> to tensor<?x3x?x?xf32>
    %dim = tensor.dim %arg0, %c0 : tensor<?x3x?x?xf32>
    %dim_0 = tensor.dim %arg0, %c3 : tensor<?x3x?x?xf32>
    %0 = arith.index_cast %dim_0 : index to i64
    %1 = arith.addi %0, %c-1_i64 : i64
    %2 = arith.ceildivsi %1, %c2_i64 : i64
    %3 = arith.addi %2, %c1_i64 : i64
    %4 = arith.muli %2, %c2_i64 : i64
    %5 = arith.addi %0, %c1_i64 : i64
    %6 = arith.cmpi uge, %4, %5 : i64
    %7 = arith.select %6, %2, %3 : i64
    %8 = arith.index_cast %7 : i64 to index
    %dim_1 = tensor.dim %arg0, %c2 : tensor<?x3x?x?xf32>
    %9 = arith.index_cast %dim_1 : index to i64
    %10 = arith.addi %9, %c-1_i64 : i64
    %11 = arith.ceildivsi %10, %c2_i64 : i64
    %12 = arith.addi %11, %c1_i64 : i64
    %13 = arith.muli %11, %c2_i64 : i64
    %14 = arith.addi %9, %c1_i64 : i64
    %15 = arith.cmpi uge, %13, %14 : i64
    %16 = arith.select %15, %11, %12 : i64
    %17 = arith.index_cast %16 : i64 to index
    %18 = tensor.empty(%dim, %17, %8) : tensor<?x3x?x?xf32>
    %19 = linalg.fill ins(%cst : f32) outs(%18 : tensor<?x3x?x?xf32>) -> tensor<?x3x?x?xf32>
    %20 = tensor.empty() : tensor<3x3xf32>
    %21 = linalg.pooling_nchw_sum {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>} ins(%padded, %20 : tensor<?x3x?x?xf32>, tensor<3x3xf32>) outs(%19 : tensor<?x3x?x?xf32>) -> tensor<?x3x?x?xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%21 : tensor<?x3x?x?xf32>) outs(%18 : tensor<?x3x?x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %23 = linalg.index 2 : index
      %24 = arith.index_cast %23 : index to i64
      %25 = arith.muli %24, %c2_i64 : i64
      %26 = arith.subi %25, %c1_i64 : i64
      %27 = arith.addi %25, %c2_i64 : i64
      %28 = arith.minsi %27, %14 : i64
      %29 = arith.minsi %28, %9 : i64
      %30 = arith.subi %c1_i64, %25 : i64
      %31 = arith.maxsi %30, %c0_i64 : i64
      %32 = arith.subi %29, %26 : i64
      %33 = arith.subi %32, %31 : i64
      %34 = arith.maxsi %33, %c0_i64 : i64
      %35 = linalg.index 3 : index
      %36 = arith.index_cast %35 : index to i64
      %37 = arith.muli %36, %c2_i64 : i64
      %38 = arith.subi %37, %c1_i64 : i64
      %39 = arith.addi %37, %c2_i64 : i64
      %40 = arith.minsi %39, %5 : i64
      %41 = arith.minsi %40, %0 : i64
      %42 = arith.subi %c1_i64, %37 : i64
      %43 = arith.maxsi %42, %c0_i64 : i64
      %44 = arith.subi %41, %38 : i64
      %45 = arith.subi %44, %43 : i64
      %46 = arith.maxsi %45, %c0_i64 : i64
      %47 = arith.muli %34, %46 : i64
      %48 = arith.sitofp %47 : i64 to f32
      %49 = arith.divf %in, %48 : f32
      linalg.yield %49 : f32
    } -> tensor<?x3x?x?xf32>
    return %22 : tensor<?x3x?x?xf32>
  }
}
