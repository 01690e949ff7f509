!a = !gpu.mma_matrix<16x8xf16, "AOp">
!b = !gpu.mma_matrix<8x16xf16, "BOp">
!c = !gpu.mma_matrix<16x16xf32, "COp">

module attributes {gpu.container_module} {
  gpu.module @kernels attributes {my.note} {
    gpu.func @ids(%f: f32 {my.note})
        workgroup(%w: memref<4xf32, #gpu.address_space<workgroup>> {my.size = 1})
        private(%p: memref<4xf32, #gpu.address_space<private>>)
        kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
      %0 = gpu.thread_id x upper_bound 4
      %1 = gpu.block_id y
      %2 = gpu.global_id z
      %3 = gpu.block_dim x
      %4 = gpu.grid_dim x
      %5 = gpu.cluster_id x
      %6 = gpu.cluster_dim x
      %7 = gpu.cluster_block_id x
      %8 = gpu.cluster_dim_blocks x
      %9 = gpu.subgroup_id : index
      %10 = gpu.subgroup_size upper_bound 64 : index
      %11 = gpu.num_subgroups : index
      %12 = gpu.lane_id
      %13 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      gpu.barrier
      gpu.printf "%f of %d\n", %f, %0 : f32, index
      gpu.return
    }
    gpu.func @exchange(%f: f32, %i: i32) -> f32 {
      %0 = gpu.all_reduce add %f uniform {} : (f32) -> f32
      %1 = gpu.all_reduce %f {
      ^bb0(%x: f32, %y: f32):
        gpu.yield %x : f32
      } : (f32) -> f32
      %2 = gpu.subgroup_reduce xor %i : (i32) -> i32
      %3 = gpu.subgroup_reduce add %f uniform cluster(size = 4, stride = 2) : (f32) -> f32
      %4:2 = gpu.shuffle xor %f, %i, %i : f32
      %5:2 = gpu.rotate %f, 1, 8 : f32
      %6 = gpu.subgroup_broadcast %f, specific_lane %i : f32
      gpu.return %6 : f32
    }
    gpu.func @matrices(%n: index, %f: f32, %h: memref<256xf16>, %m: memref<256xf32>) kernel {
      %a = gpu.subgroup_mma_load_matrix %h[%n] {leadDimension = 8 : index} : memref<256xf16> -> !a
      %b = gpu.subgroup_mma_load_matrix %h[%n] {leadDimension = 8 : index, transpose} : memref<256xf16> -> !b
      %c = gpu.subgroup_mma_constant_matrix %f : !c
      %0 = gpu.subgroup_mma_compute %a, %b, %c : !a, !b -> !c
      %1 = gpu.subgroup_mma_elementwise addf %0, %c : (!c, !c) -> !c
      %2 = gpu.subgroup_mma_extract_thread_local %1[%n] : !c -> f32
      %3 = gpu.subgroup_mma_insert_thread_local %2, %1[%n] : f32, !c -> !c
      gpu.subgroup_mma_store_matrix %3, %m[%n] {leadDimension = 16 : index} : !c, memref<256xf32>
      gpu.return
    }
  }

  func.func @host(%n: index, %i: i32, %f: f32, %any: memref<*xf32>) {
    gpu.launch_func @kernels::@ids blocks in (%n, %n, %n) threads in (%n, %n, %n) dynamic_shared_memory_size %i args(%f : f32)
    %ready = gpu.wait async
    %done = gpu.launch_func async [%ready] @kernels::@ids clusters in (%i, %i, %i) blocks in (%i, %i, %i) threads in (%i, %i, %i) : i32 args(%f : f32)
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
        threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n)
        dynamic_shared_memory_size %i module(@outlined) function(@body)
        workgroup(%w: memref<4xf32, 3>) private(%p: memref<4xf32, 5>) {
      "my.use"(%bx, %gy, %tz, %sx, %w) : (index, index, index, index, memref<4xf32, 3>) -> ()
      gpu.terminator
    } {my.note}
    %m, %made = gpu.alloc async [%done] (%n) : memref<?xf32>
    %shared = gpu.alloc host_shared () : memref<4xf32>
    gpu.memset %m, %f : memref<?xf32>, f32
    gpu.memcpy %m, %shared : memref<?xf32>, memref<4xf32>
    gpu.dealloc %m : memref<?xf32>
    gpu.wait [%made]
    gpu.host_register %any : memref<*xf32>
    gpu.host_unregister %any : memref<*xf32>
    gpu.set_default_device %i
    return
  }
}
func.func @warp(%lane: index, %v: vector<2xf32>) {
  %0 = gpu.warp_execute_on_lane_0(%lane)[32] args(%v : vector<2xf32>) -> (vector<2xf32>) {
  ^bb0(%whole: vector<64xf32>):
    gpu.yield %whole : vector<64xf32>
  }
  gpu.warp_execute_on_lane_0(%lane)[32] {}
  return
}
