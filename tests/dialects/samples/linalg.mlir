#km = affine_map<(m, n, k) -> (k, m)>
#kn = affine_map<(m, n, k) -> (k, n)>
#mn = affine_map<(m, n, k) -> (m, n)>
!half = tensor<4x4xf16>
!single = tensor<4x4xf32>
!bool = tensor<4x4xi1>
!complex = tensor<4x4xcomplex<f32>>

func.func @linalg(%h: !half, %s: !single, %b: !bool, %z: !complex, %v: tensor<4xf32>, %f: f32, %m: memref<4x?xf32>, %n: index, %tiles: tensor<2x4x?xf32>) {
  %0 = linalg.matmul ins(%h, %h : !half, !half) outs(%s : !single) -> !single
  %1 = linalg.matmul indexing_maps = [#km, #kn, #mn] {cast = #linalg.type_fn<cast_unsigned>} ins(%b, %b : !bool, !bool) outs(%s : !single) -> !single
  %2 = linalg.matmul ins(%b, %b : !bool, !bool) outs(%b : !bool) -> !bool
  %3 = linalg.contract indexing_maps = [#km, #kn, #mn] ins(%z, %z : !complex, !complex) outs(%z : !complex) -> !complex
  %4 = linalg.elementwise kind=#linalg.elementwise_kind<max_signed> ins(%s, %s : !single, !single) outs(%s : !single) -> !single
  %5 = linalg.map { arith.subf } ins(%s, %0 : !single, !single) outs(%s : !single) {my.note}
  %6 = linalg.map ins(%h : !half) outs(%s : !single) (%in: f16, %out: f32) {
    %wide = arith.extf %in : f16 to f32
    linalg.yield %wide : f32
  }
  %7 = linalg.reduce { arith.subf } ins(%s : !single) outs(%v : tensor<4xf32>) dimensions = [1]
  %8 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%s : !single) dimensions = [0]
  %9 = linalg.transpose ins(%s : !single) outs(%s : !single) permutation = [1, 0]
  linalg.fill ins(%f : f32) outs(%m : memref<4x?xf32>)
  %10 = linalg.copy ins(%s : !single) outs(%h : !half) -> !half
  %11 = linalg.select ins(%b, %s, %s : !bool, !single, !single) outs(%s : !single) -> !single
  %12 = linalg.generic {doc = "iota", indexing_maps = [affine_map<(d0) -> ()>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]}
      ins(%f : f32) outs(%v : tensor<4xf32>) attrs = {my.note} {
  ^bb0(%in: f32, %out: f32):
    %i = linalg.index 0 : index
    linalg.yield %in : f32
  } -> tensor<4xf32>
  %13 = linalg.softmax dimension(1) ins(%s : !single) outs(%s : !single) -> !single
  %14 = linalg.pack %s padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [%n] into %tiles : !single -> tensor<2x4x?xf32>
  %15 = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [%n] into %s : tensor<2x4x?xf32> -> !single
  return
}
