#dot = {
  indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
  iterator_types = ["reduction"]
}

func.func @elements(%n: index, %f: f32, %v: vector<4xf32>, %w: vector<2x4xf32>) {
  %0 = vector.extract %w[-1, %n] : f32 from vector<2x4xf32>
  %1 = vector.insert %v, %w[1] : vector<4xf32> into vector<2x4xf32>
  %2 = vector.broadcast %f : f32 to vector<2x[4]xf32>
  %3 = vector.shape_cast %w : vector<2x4xf32> to vector<8xf32>
  %4 = vector.bitcast %w : vector<2x4xf32> to vector<2x8xf16>
  %5 = vector.transpose %w, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %6 = vector.shuffle %v, %3 [0, -1, 11] : vector<4xf32>, vector<8xf32>
  %7 = vector.interleave %v, %v : vector<4xf32> -> vector<8xf32>
  %8:2 = vector.deinterleave %w : vector<2x4xf32> -> vector<2x2xf32>
  %9 = vector.from_elements %f, %0 : vector<2xf32>
  %10:2 = vector.to_elements %9 : vector<2xf32>
  %11 = vector.extract_strided_slice %w {offsets = [1], sizes = [1], strides = [1]} : vector<2x4xf32> to vector<1x4xf32>
  %12 = vector.insert_strided_slice %9, %w {offsets = [1, 2], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  %13 = vector.step : vector<4xindex>
  %14 = vector.vscale
  %15 = vector.constant_mask [1, 3] : vector<2x4xi1>
  %16 = vector.create_mask %n : vector<4xi1>
  return
}

func.func @arithmetic(%f: f32, %v: vector<4xf32>, %w: vector<2x4xf32>, %k: vector<4xi1>) {
  %0 = vector.fma %v, %v, %v : vector<4xf32>
  %1 = vector.reduction <maximumf>, %v, %f fastmath<reassoc> : vector<4xf32> into f32
  %2 = vector.multi_reduction <mul>, %w, %v [0] : vector<2x4xf32> to vector<4xf32>
  %3:2 = vector.scan <add>, %w, %v {inclusive = true, reduction_dim = 0} : vector<2x4xf32>, vector<4xf32>
  %4 = vector.contract #dot %v, %v, %f : vector<4xf32>, vector<4xf32> into f32
  %5 = vector.outerproduct %v, %v : vector<4xf32>, vector<4xf32>
  %6 = vector.outerproduct %v, %f, %v {kind = #vector.kind<minnumf>} : vector<4xf32>, f32
  %7 = vector.mask %k { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  vector.print %f : f32
  vector.print str "x"
  vector.print punctuation <comma>
  return
}

func.func @memory(%n: index, %f: f32, %v: vector<4xf32>, %k: vector<4xi1>, %at: vector<4xi32>, %m: memref<4x?xf32>, %s: memref<4xf32>, %t: tensor<8xf32>) {
  %0 = vector.load %m[%n, %n] {alignment = 16} : memref<4x?xf32>, vector<4xf32>
  vector.store %0, %m[%n, %n] : memref<4x?xf32>, vector<4xf32>
  %1 = vector.maskedload %s[%n], %k, %v : memref<4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %s[%n], %k, %v : memref<4xf32>, vector<4xi1>, vector<4xf32>
  %2 = vector.expandload %s[%n], %k, %v : memref<4xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %s[%n], %k, %v : memref<4xf32>, vector<4xi1>, vector<4xf32>
  %3 = vector.gather %s[%n] [%at], %k, %v : memref<4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %s[%n] [%at], %k, %v : memref<4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %4 = vector.transfer_read %m[%n, %n], %f, %k : memref<4x?xf32>, vector<4xf32>
  %5 = vector.transfer_read %m[%n, %n], %f, %k {in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (0, d0)>} : memref<4x?xf32>, vector<2x4xf32>
  vector.transfer_write %v, %m[%n, %n] {in_bounds = [true], permutation_map = affine_map<(d0, d1) -> (d0)>} : vector<4xf32>, memref<4x?xf32>
  %6 = vector.transfer_write %v, %t[%n], %k : vector<4xf32>, tensor<8xf32>
  vector.mask %k { vector.transfer_write %v, %s[%n] : vector<4xf32>, memref<4xf32> } : vector<4xi1>
  %7 = vector.mask %k { vector.transfer_read %s[%n], %f : memref<4xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  %8 = vector.type_cast %s : memref<4xf32> to memref<vector<4xf32>>
  return
}
