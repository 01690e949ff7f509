memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]> {alignment = 16}
memref.global @scratch : memref<2xf32> = uninitialized
memref.global constant @weights : memref<2xi16> = dense_resource<blob>
ml_program.global private mutable @seed(dense<4> : tensor<i64>) : tensor<i64>
ml_program.global public @fixed(dense<4> : tensor<i64>) : tensor<i64>

func.func @memref(%n: index, %f: f32, %m: memref<4x?xf32>, %s: memref<2x1x6xf32>, %bytes: memref<64xi8>, %shape: memref<1xi32>) {
  %0 = memref.alloc(%n) {alignment = 64} : memref<?xf32>
  %1 = memref.alloca() : memref<vector<4xf32>, #gpu.address_space<private>>
  %2 = memref.realloc %0 : memref<?xf32> to memref<8xf32>
  memref.dealloc %2 : memref<8xf32>
  %3 = memref.load %m[%n, %n] {nontemporal = true} : memref<4x?xf32>
  memref.store %3, %m[%n, %n] : memref<4x?xf32>
  %4 = memref.atomic_rmw maximumf %f, %m[%n, %n] : (f32, memref<4x?xf32>) -> f32
  %5 = memref.generic_atomic_rmw %m[%n, %n] : memref<4x?xf32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old : f32
  }
  memref.prefetch %m[%n, %n], read, locality<3>, data : memref<4x?xf32>
  %6 = memref.alloca_scope -> f32 {
    memref.alloca_scope.return %f : f32
  }
  %7 = memref.cast %m : memref<4x?xf32> to memref<*xf32>
  %8 = memref.cast %m : memref<4x?xf32> to memref<?x?xf32, affine_map<(d0, d1)[s0] -> (d0 * s0 + d1)>>
  %9 = memref.memory_space_cast %m : memref<4x?xf32> to memref<4x?xf32, 1>
  memref.copy %m, %7 : memref<4x?xf32> to memref<*xf32>
  %10 = memref.dim %m, %n : memref<4x?xf32>
  %11 = memref.rank %7 : memref<*xf32>
  %12 = memref.subview %s[1, 0, %n] [1, 1, 3] [1, 1, 2] : memref<2x1x6xf32> to memref<1x3xf32, strided<[6, 2], offset: ?>>
  %13 = memref.reinterpret_cast %m to offset: [0], sizes: [%n, 2], strides: [2, 1] : memref<4x?xf32> to memref<?x2xf32>
  %14 = memref.collapse_shape %s [[0, 1, 2]] : memref<2x1x6xf32> into memref<12xf32>
  %15 = memref.expand_shape %m [[0], [1, 2]] output_shape [4, %n, 2] : memref<4x?xf32> into memref<4x?x2xf32>
  %16 = memref.reshape %s(%shape) : (memref<2x1x6xf32>, memref<1xi32>) -> memref<12xf32>
  %17 = memref.transpose %m (i, j) -> (j, i) : memref<4x?xf32> to memref<?x4xf32, strided<[1, ?]>>
  %18 = memref.view %bytes[%n][%n] : memref<64xi8> to memref<?xf32>
  %19 = memref.assume_alignment %m, 16 : memref<4x?xf32>
  %20:2 = memref.distinct_objects %m, %s : memref<4x?xf32>, memref<2x1x6xf32>
  %21 = memref.extract_aligned_pointer_as_index %m : memref<4x?xf32> -> index
  %22:4 = memref.extract_strided_metadata %14 : memref<12xf32> -> memref<f32>, index, index, index
  %23 = memref.get_global @table : memref<2xf32>
  return
}

func.func @tensor(%n: index, %f: f32, %t: tensor<4x?xf32>, %v: tensor<4xf32>, %at: tensor<3x1xindex>, %shape: tensor<2xi64>) {
  %0 = tensor.empty(%n) : tensor<?x2xf32>
  %1 = tensor.splat %f[%n] : tensor<?xf32>
  %2 = tensor.cast %t : tensor<4x?xf32> to tensor<*xf32>
  %3 = tensor.bitcast %v : tensor<4xf32> to tensor<4xui32>
  %4 = tensor.dim %t, %n : tensor<4x?xf32>
  %5 = tensor.rank %2 : tensor<*xf32>
  %6 = tensor.extract %t[%n, %n] : tensor<4x?xf32>
  %7 = tensor.insert %f into %v[%n] : tensor<4xf32>
  %8 = tensor.from_elements %f, %6 : tensor<2x1xf32>
  %9 = tensor.extract_slice %t[0, %n] [4, 1] [1, 1] : tensor<4x?xf32> to tensor<4xf32>
  %10 = tensor.insert_slice %v into %t[0, 3] [4, 1] [1, %n] : tensor<4xf32> into tensor<4x?xf32>
  %11 = tensor.collapse_shape %t [[0, 1]] : tensor<4x?xf32> into tensor<?xf32>
  %12 = tensor.expand_shape %v [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  %13 = tensor.reshape %v(%shape) : (tensor<4xf32>, tensor<2xi64>) -> tensor<?x2xf32>
  %14 = tensor.concat dim(0) %v, %1 : (tensor<4xf32>, tensor<?xf32>) -> tensor<?xf32>
  %15 = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %f : f32
  } : tensor<?xf32>
  %16 = tensor.pad %t nofold low[1, %n] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %f : f32
  } : tensor<4x?xf32> to tensor<7x?xf32>
  %17 = tensor.gather %v[%at] gather_dims([0]) : (tensor<4xf32>, tensor<3x1xindex>) -> tensor<3xf32>
  %18 = tensor.scatter %17 into %v[%at] scatter_dims([0]) unique : (tensor<3xf32>, tensor<4xf32>, tensor<3x1xindex>) -> tensor<4xf32>
  return
}

func.func @borders(%n: index, %m: memref<4xf32>) {
  %0 = bufferization.alloc_tensor(%n) : tensor<?xf32>
  bufferization.dealloc_tensor %0 : tensor<?xf32>
  %1 = bufferization.to_tensor %m restrict writable : memref<4xf32> to tensor<4xf32>
  %2 = bufferization.to_buffer %1 read_only : tensor<4xf32> to memref<4xf32>
  %3 = bufferization.clone %2 : memref<4xf32> to memref<4xf32>
  bufferization.materialize_in_destination %1 in writable %3 : (tensor<4xf32>, memref<4xf32>) -> ()
  %4 = ml_program.global_load @seed : tensor<i64>
  %5 = ml_program.global_load_const @fixed : tensor<i64>
  ml_program.global_store @seed = %5 : tensor<i64>
  return
}

{-# dialect_resources: {builtin: {blob: "0x0200000001000200"}} #-}
func.func @ownership(%c: i1, %m: memref<2xf32>) {
  %0 = bufferization.dealloc (%m : memref<2xf32>) if (%c) retain (%m : memref<2xf32>)
  bufferization.dealloc (%m : memref<2xf32>) if (%0)
  return
}
